"""Numbers that differ only by rounding error, such as 7.6 − 7.5 and 6.3 − 6.2.

No tolerance alone can tell these from distinct values: timestamps a millisecond apart are closer,
for their size, than many a split tie. So a merge needs two kinds of evidence. The values must be
within reach of rounding, and they must be so much closer to each other than to their neighbours
that chance cannot explain it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Floats

Flags = NDArray[np.bool_]

# The relative error of some hundred operations in double, and of a few in float32. A millisecond is
# more than the first of a timestamp.
_DOUBLE_ERROR, _SINGLE_ERROR = 2.0**-42, 2.0**-21
# No one writes down a number whose last binary digit is this fine: it came from rounding.
_DOUBLE_QUANTUM, _SINGLE_QUANTUM = 2.0**-20, 2.0**-10
# A difference that has lost more of its digits than this says too little to be matched.
_MOST_CANCELLED = 2.0**-10
# The share of merges that chance alone may cause, in the sense of Benjamini and Hochberg (1995).
_FALSE_DISCOVERY_RATE = 1e-2
# A threshold meets a level only within this share of the distance to the next one.
_APART = 1e-3


@np.errstate(over="ignore")
def _is_single(values: Floats) -> Flags:
    return np.asarray(values.astype(np.float32) == values)


def _quantum(values: Floats) -> Floats:
    """The place value of each number's last binary 1, where that looks like rounding, and else 0.

    A difference is a multiple of its operands' unit in the last place, so this is its own error.
    """
    fraction, exponent = np.frexp(np.where(np.isfinite(values), values, 0))
    digits = np.ldexp(np.abs(fraction), 53).astype(np.int64)
    last = np.ldexp((digits & -digits).astype(np.float64), exponent - 53)
    return np.where(last <= np.where(_is_single(values), _SINGLE_QUANTUM, _DOUBLE_QUANTUM), last, 0)


@np.errstate(over="ignore", invalid="ignore")
def equal_in_float32(a: Floats, b: Floats) -> Flags:
    """Whether one is the other rounded to float32, as 0.7 is in a float32 column."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    rounded = [(x == y.astype(np.float32)) & (x * 32 % 1 != 0) for x, y in ((a, b), (b, a))]
    return np.asarray(rounded[0] | rounded[1])


@np.errstate(over="ignore", invalid="ignore")
def within_rounding(a: Floats, b: Floats, most_cancelled: float = 2.0**-24) -> Flags:
    """Whether rounding could have made these two from one number."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    gap, size = np.abs(a - b), np.maximum(np.abs(a), np.abs(b))
    quanta = _quantum(a), _quantum(b)
    is_single = _is_single(a) & _is_single(b)
    is_near = gap <= size * np.where(is_single, _SINGLE_ERROR, _DOUBLE_ERROR)
    is_near &= (a % 1 != 0) | (b % 1 != 0)  # whole numbers are exact
    is_near &= ~is_single | (quanta[0] + quanta[1] > 0)
    cancelled = (np.minimum(*quanta) > 0) & (gap <= 4 * (quanta[0] + quanta[1]))
    cancelled &= gap <= most_cancelled * size
    return np.asarray(np.isfinite(gap) & (is_near | cancelled | equal_in_float32(a, b)))


@dataclass(frozen=True)
class Ties:
    """How a set of values was merged: how many went, and the widest spread of one tie."""

    n_merged: int = 0
    noise: float = 0.0

    @np.errstate(over="ignore", invalid="ignore")
    def reaches(self, a: Floats, b: Floats, span: tuple[float, float]) -> Flags:
        """`within_rounding`, for two of a set of values that runs over this span."""
        gap, size = np.abs(a - b), np.maximum(np.abs(a), np.abs(b))
        # What is left of a sum that should be 0 has a few binary digits, where a p-value has all.
        is_residue = (np.abs(a) <= 64 * _quantum(a)) & (np.abs(b) <= 64 * _quantum(b))
        largest = max(-span[0], span[1])
        crosses_zero = min(-span[0], span[1]) > 4 * self.noise
        like_others = (gap <= 4 * self.noise) & (
            (gap <= _MOST_CANCELLED * size) | is_residue | crosses_zero
        )
        near_zero = is_residue & (gap <= _DOUBLE_ERROR * largest)
        return np.asarray(within_rounding(a, b, _MOST_CANCELLED) | like_others | near_zero)


def merge_ties(distinct: Floats) -> tuple[Floats, NDArray[np.intp] | None, Ties]:
    """Merge distinct finite values, which ascend.

    Returns the values that remain, the position of each given one among them (None if nothing was
    merged), and what thresholds need in order to be compared in the same way.
    """
    ties = Ties()
    is_graded = len(distinct) < 100 and all(each % 1 == 0 for each in distinct.tolist())
    if len(distinct) < 3 or is_graded:
        return distinct, None, ties
    with np.errstate(over="ignore"):
        gaps = np.diff(distinct)
    span = distinct.item(0), distinct.item(-1)
    # A tie's outermost gap is far narrower than the next, and few gaps of other data are.
    narrow = _FALSE_DISCOVERY_RATE * gaps
    edges = np.flatnonzero(
        np.append(gaps[:-1] < narrow[1:], False) | np.append(False, gaps[1:] < narrow[:-1])
    )
    if len(edges) == 0 or not ties.reaches(distinct[edges], distinct[edges + 1], span).any():
        return distinct, None, ties

    # The ties that show by themselves tell how large the errors are, and so reveal the others.
    joined = np.zeros(len(gaps), bool)
    for _ in range(2):
        joined |= _isolated_runs(gaps, ties.reaches(distinct[:-1], distinct[1:], span))
        starts = np.flatnonzero(np.append(True, ~joined))
        widths = np.maximum.reduceat(distinct, starts) - distinct[starts]
        ties = Ties(int(joined.sum()), float(widths.max()))
    if ties.n_merged == 0:
        return distinct, None, ties
    positions = np.cumsum(np.append(False, ~joined))
    return _roundest(distinct, starts, positions, widths), positions, ties


def _isolated_runs(gaps: Floats, suspect: Flags) -> Flags:
    """The runs of suspect gaps that are too narrow, beside the gaps around them, for chance.

    Among unrelated values a gap is under r times its neighbour with a probability of about r.
    """
    runs = np.cumsum(np.append(False, ~suspect))
    widths = np.bincount(runs[1:], np.where(suspect, gaps, 0))
    between = np.concatenate([[np.inf], gaps[~suspect], [np.inf]])
    ratios = widths / np.minimum(between[:-1], between[1:])
    ascending = np.sort(ratios[widths > 0])
    allowed = _FALSE_DISCOVERY_RATE * np.arange(1, len(ascending) + 1) / len(widths)
    limit = ascending[ascending <= allowed].max(initial=-1) if len(widths) > 1 else -1
    return np.asarray(suspect & (ratios[runs[1:]] <= limit))


def _roundest(values: Floats, starts: Any, positions: Any, widths: Floats) -> Floats:
    """The member of each tie that is nearest to a short decimal: 0.3, not 0.30000000000000004."""
    with np.errstate(all="ignore"):
        step = (10 ** np.ceil(np.log10(widths) + 1))[positions]
        distance = np.abs(values - np.round(values / step) * step)
    return np.asarray(values[np.lexsort((distance, positions))[starts]])


def meet_levels(thresholds: Floats, levels: Floats, ties: Ties | None) -> Floats:
    """Thresholds, with any that stands for one of these ascending finite levels replaced by it.

    Without `ties`, only float32 is allowed for.
    """
    if len(levels) == 0:
        return thresholds
    after = np.searchsorted(levels, thresholds).clip(max=len(levels) - 1)
    before = (after - 1).clip(min=0)
    with np.errstate(over="ignore"):
        nearest = np.where(thresholds - levels[before] < levels[after] - thresholds, before, after)
        gaps = np.concatenate([[np.inf], np.diff(levels), [np.inf]])
        level, spacing = levels[nearest], np.minimum(gaps[nearest], gaps[nearest + 1])
        meets = equal_in_float32(thresholds, level)
        if ties is not None:
            is_apart = np.abs(thresholds - level) <= _APART * spacing
            meets |= is_apart & ties.reaches(thresholds, level, (levels.item(0), levels.item(-1)))
    return np.where(meets, level, thresholds)
