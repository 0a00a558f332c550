"""Time every feature beside the peers that are installed, and write docs/performance.md.

Each module of bench/features lists FEATURES. Timings are kept in build/, so a part can be measured
again and the page still written whole.
"""

import argparse
import importlib
import json
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import features
import stablelik as sl
from harness import OURS, Feature, measure
from report import HEADLINES, Results, write_page

BUILD = Path(__file__).parents[1] / "build"
#: Holds stablelik and the peers that choose an instruction set to AVX2.
AVX2_ONLY = {
    "STABLELIK_SIMD": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def saved(target: str) -> Path:
    return BUILD / f"timings-{target}.json"


def load(target: str) -> Results:
    return json.loads(saved(target).read_text()) if saved(target).exists() else {}


def all_features() -> list[Feature]:
    modules = pkgutil.iter_modules(features.__path__, "features.")
    return [
        feature for module in modules for feature in importlib.import_module(module.name).FEATURES
    ]


def describe(feature: Feature, size: int, seconds: dict[str, float]) -> str:
    ratios = [
        f"{peer} {t / seconds[OURS]:.2f}x" + "!" * feature.falls_short(peer, size, seconds)
        for peer, t in seconds.items()
        if peer != OURS
    ]
    return f"{feature.name:46} {size:>9} {seconds[OURS] / size * 1e9:9.2f} ns  {', '.join(ratios)}"


def time_headlines_with_avx2() -> None:
    """An instruction set is chosen at import, so this takes another process."""
    pattern = f": ({'|'.join(map(re.escape, HEADLINES))})$"
    sizes = {str(size) for _, size in HEADLINES.values()}
    command = [sys.executable, __file__, pattern, "--sizes", *sizes]
    subprocess.run(command, env=os.environ | AVX2_ONLY, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for 'section: name'")
    parser.add_argument("--sizes", type=float, nargs="+", help="measure only at these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", action="store_true", help="write the page after a partial run")
    options = parser.parse_args()

    target = sl.simd_target()
    results = load(target)
    BUILD.mkdir(exist_ok=True)
    listed = all_features()
    for feature in listed:
        if not re.search(options.only, f"{feature.section}: {feature.name}"):
            continue
        for size in feature.sizes:
            if options.sizes is None or size in options.sizes:
                seconds = measure(feature, size, options.seed)
                results.setdefault(feature.name, {})[str(size)] = seconds
                saved(target).write_text(json.dumps(results))
                print(describe(feature, size, seconds), flush=True)
    if options.write or not (options.only or options.sizes):
        if target == "avx512":
            time_headlines_with_avx2()
        write_page(listed, results, load("avx2"))


if __name__ == "__main__":
    main()
