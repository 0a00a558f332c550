"""The plot of a score: each program's median and worst error against the limit."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ._cases import BenchmarkError
from ._score import Score

_MOST_REGIONS = 90
"""With more regions than this, the plot has a line for each function."""

# Errors are drawn as multiples of the limit. The axis is cut at both ends.
_LEFT, _RIGHT, _NOT_FINITE = 1e-3, 1e15, 1e17


def _position(error: float, bound: float) -> float:
    return _NOT_FINITE if np.isinf(error) else min(max(error / bound, _LEFT), _RIGHT)


def plot_scores(scores: Sequence[Score], programs: Sequence[str], path: Path) -> None:
    by_region = len({(each.function, each.region) for each in scores}) <= _MOST_REGIONS
    lines: dict[str, list[Score]] = {}
    for each in scores:
        label = f"{each.function}: {each.region}" if by_region else each.function
        lines.setdefault(label, []).append(each)

    height = 1.6 + len(lines) * max(0.2, 0.06 * len(programs))
    figure = Figure(figsize=(10, height), layout="constrained")
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise BenchmarkError(f"{path} is not an image's name: end it in .png, .pdf or .svg")
    axes = figure.subplots()
    handles = []
    for k, program in enumerate(programs):
        heights, medians, worsts = [], [], []
        for i, group in enumerate(lines.values()):
            if own := [each for each in group if each.program == program]:
                bound = own[0].limit.bound
                heights.append(i + 0.8 * ((k + 0.5) / len(programs) - 0.5))
                medians.append(_position(sorted(s.median for s in own)[len(own) // 2], bound))
                worsts.append(_position(max(s.worst for s in own), bound))
        axes.hlines(heights, medians, worsts, color=f"C{k}", linewidth=1)
        axes.plot(medians, heights, "|", color=f"C{k}", markersize=4)
        handles += axes.plot(worsts, heights, "o", color=f"C{k}", markersize=3.5)

    for i in range(0, len(lines), 2):
        axes.axhspan(i - 0.5, i + 0.5, color="0.95", zorder=0, linewidth=0)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(_LEFT / 3, _NOT_FINITE * 5), ylim=(max(len(lines), 1) - 0.5, -0.5))
    ticks = {_LEFT: "≤ 0.001", 1: "limit", 1e3: "1e3", 1e6: "1e6", 1e9: "1e9", 1e12: "1e12"}
    ticks |= {_RIGHT: "≥ 1e15", _NOT_FINITE: "∞"}
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_yticks(range(len(lines)), list(lines), fontsize=8, parse_math=False)
    axes.tick_params(top=True, labeltop=True)
    axes.minorticks_off()
    typical = "median" if by_region else "median of the middle region"
    axes.set_xlabel(f"error as a multiple of stablelik's limit: {typical} (|) to worst (●)")
    legend = figure.legend(handles, programs, loc="outside upper center", ncols=7, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.savefig(path, dpi=min(100, 60000 / height))
