"""Writes docs/performance.md and its plot from the timings."""

import platform
import re
from importlib import metadata
from pathlib import Path

from matplotlib.figure import Figure

import stablelik as sl
from harness import OURS, Feature

#: feature -> size -> contender -> seconds
Results = dict[str, dict[str, dict[str, float]]]
DOCS = Path(__file__).parents[1] / "docs"
NOTES = Path(__file__).with_name("notes.md")
PEERS = ("numpy", "scipy", "mkl", "statsmodels", "jax", "torch", "edi-kernels")
PLOTTED_SIZE = "1000000"
PLOTTED_SECTIONS = ("Special functions", "Censored data")


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _duration(seconds: float) -> str:
    for unit, size in ("s", 1.0), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def _size(size: int) -> str:
    return (
        re.sub(r"e\+0?", "e", f"{size:.0e}") if re.fullmatch("10{3,}", str(size)) else f"{size:,}"
    )


def _ratio(feature: Feature, peer: str, size: int, seconds: dict[str, float]) -> str:
    if peer not in seconds:
        return ""
    ratio = seconds[peer] / seconds[OURS]
    return f"**{ratio:.2f}x**" if ratio < feature.goal(peer, size) else f"{ratio:.1f}x"


def _section(listed: list[Feature], results: Results) -> str:
    sizes = sorted({size for feature in listed for size in feature.sizes})
    rows = []
    for feature in listed:
        timings = [results[feature.name].get(str(size), {}) for size in sizes]
        rows.append([feature.name, OURS, *(_duration(t[OURS]) if t else "" for t in timings)])
        for peer in dict.fromkeys(name for t in timings for name in t if name != OURS):
            ratios = [_ratio(feature, peer, n, t) for n, t in zip(sizes, timings, strict=True)]
            rows.append(["", peer + " (for scale)" * (peer in feature.yardsticks), *ratios])
    return _table(["", "", *map(_size, sizes)], rows)


def _plot(listed: list[Feature], results: Results) -> None:
    bars = []
    for feature in listed:
        seconds = results[feature.name].get(PLOTTED_SIZE, {})
        peers = [name for name in seconds if name not in (OURS, *feature.yardsticks)]
        if feature.section in PLOTTED_SECTIONS and peers:
            fastest = min(peers, key=seconds.__getitem__)
            bars.append((feature.name, fastest, seconds[fastest] / seconds[OURS]))
    figure = Figure(figsize=(8, 1 + 0.24 * len(bars)), layout="constrained")
    axes = figure.subplots()
    names, fastest_peers, ratios = zip(*reversed(bars), strict=True)
    labels = [f"{ratio:.1f}x {peer}" for peer, ratio in zip(fastest_peers, ratios, strict=True)]
    axes.bar_label(axes.barh(names, ratios, color="#3b75af"), labels, padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlim=(0, 1.35 * max(ratios)), xlabel="times as fast as the fastest peer")
    axes.set_title(f"One million elements, one core, {sl.simd_target()}")
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "figures" / "performance.png", dpi=90)


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    installed = {d.name.lower().replace("_", "-"): d.version for d in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in PEERS if name in installed)
    return (
        f"Measured on {model[1] if model else platform.processor()} with {sl.simd_target()}, "
        f"Python {platform.python_version()}, {versions}."
    )


def write_page(features: list[Feature], results: Results) -> None:
    listed = [feature for feature in features if feature.name in results]
    _plot(listed, results)
    parts = [NOTES.read_text().replace("{machine}", _machine()).rstrip()]
    for section in dict.fromkeys(feature.section for feature in listed):
        parts += [f"## {section}", _section([f for f in listed if f.section == section], results)]
    (DOCS / "performance.md").write_text("\n\n".join(parts) + "\n")
