"""Time every feature beside the peers that are installed, and write docs/performance.md.

Each module of bench/features lists FEATURES. Timings are kept in build/, so a part can be measured
again and the page still written whole.
"""

import argparse
import importlib
import json
import pkgutil
import re
from pathlib import Path

import features
from harness import OURS, Feature, measure
from report import Results, write_page

SAVED = Path(__file__).parents[1] / "build" / "timings.json"


def all_features() -> list[Feature]:
    modules = pkgutil.iter_modules(features.__path__, "features.")
    return [
        feature for module in modules for feature in importlib.import_module(module.name).FEATURES
    ]


def describe(feature: Feature, size: int, seconds: dict[str, float]) -> str:
    ratios = [
        f"{peer} {t / seconds[OURS]:.2f}x" + "!" * (t / seconds[OURS] < feature.goal(peer, size))
        for peer, t in seconds.items()
        if peer != OURS
    ]
    return f"{feature.name:46} {size:>9} {seconds[OURS] / size * 1e9:9.2f} ns  {', '.join(ratios)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for 'section: name'")
    parser.add_argument("--sizes", type=float, nargs="+", help="measure only at these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", action="store_true", help="write the page after a partial run")
    options = parser.parse_args()

    results: Results = json.loads(SAVED.read_text()) if SAVED.exists() else {}
    SAVED.parent.mkdir(exist_ok=True)
    listed = all_features()
    for feature in listed:
        if not re.search(options.only, f"{feature.section}: {feature.name}"):
            continue
        for size in feature.sizes:
            if options.sizes is None or size in options.sizes:
                seconds = measure(feature, size, options.seed)
                results.setdefault(feature.name, {})[str(size)] = seconds
                SAVED.write_text(json.dumps(results))
                print(describe(feature, size, seconds), flush=True)
    if options.write or not (options.only or options.sizes):
        write_page(listed, results)


if __name__ == "__main__":
    main()
