"""The exact cell, P(lower < Z <= upper), its derivatives and its unit.

The cell is a plain difference of CDFs, at a precision that outlasts the cancellation.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from mpmath import mp

from ._distributions import Distribution
from ._rows import Exact, Real
from ._units import DERIVATIVE_FLOOR, bits_of, last_place, position_place, spread, with_units


class Cell(NamedTuple):
    """A cell's probability, its log, and the log's derivatives."""

    probability: Real
    value: Real
    d_lower: Real
    d_upper: Real
    d_shift: Real
    d2_lower: Real
    d2_upper: Real
    d2_lower_upper: Real
    d2_lower_shift: Real
    d2_upper_shift: Real
    d2_shift: Real


class _End(NamedTuple):
    tail: Real
    """The probability beyond the end, on the side away from 0."""
    density: Real
    slope: Real


@lru_cache(maxsize=16)
def _end(dist: Distribution, x: Real, precision: int) -> _End:
    """Cached, since finding a unit moves one end at a time."""
    density = dist.pdf(x)
    slope = density * dist.score(x) if density else mp.zero
    return _End(dist.sf(x) if x > 0 else dist.cdf(x), density, slope)


def cell(dist: Distribution, lower: Real, upper: Real) -> Cell:
    """The cell between two ends, lower < upper, at a precision raised by `cell_bits`."""
    low, high = _end(dist, lower, mp.prec), _end(dist, upper, mp.prec)
    if lower <= 0 < upper:
        outside = low.tail + high.tail
        probability = 1 - outside
        value = mp.log1p(-outside) if outside < 0.5 else mp.log(probability)
    else:
        probability = abs(high.tail - low.tail)
        value = mp.log(probability)
    d_lower, d_upper = -low.density / probability, high.density / probability
    d2_lower = -low.slope / probability - d_lower**2
    d2_upper = high.slope / probability - d_upper**2
    d2_both = -d_lower * d_upper
    return Cell(
        probability=probability,
        value=value,
        d_lower=d_lower,
        d_upper=d_upper,
        d_shift=d_lower + d_upper,
        d2_lower=d2_lower,
        d2_upper=d2_upper,
        d2_lower_upper=d2_both,
        d2_lower_shift=d2_lower + d2_both,
        d2_upper_shift=d2_upper + d2_both,
        d2_shift=d2_lower + 2 * d2_both + d2_upper,
    )


def cell_bits(dist: Distribution, lower: Real, upper: Real) -> int:
    """The precision that `cell` loses: to its tail, and to sums of terms of size 1/width²."""
    narrowness = bits_of(1 / (upper - lower))
    nearest = min(max(mp.zero, lower), upper)
    # The probability itself loses the narrowness once, but that error is common to all the terms.
    return 2 * narrowness + dist.tail_bits(nearest)


def cell_spread(
    formula: Callable[[Real, Real], Sequence[Real]],
    lower: Real,
    upper: Real,
    values: Sequence[Real],
    known_to: Real = 0,
) -> list[Real]:
    """What last-place changes in a cell do to each output of `formula(lower, upper)`.

    The cell counts as its two ends or as its midpoint and width, whichever is stricter.
    `known_to` is the last place of the terms, if any, that were added up to give its position.
    """

    def place(x: Real) -> Real:
        return max(position_place(x), known_to)

    ends = []
    if mp.isfinite(lower):
        ends.append(formula(lower - place(lower), upper))
    if mp.isfinite(upper):
        ends.append(formula(lower, upper + place(upper)))
    by_ends = spread(values, ends)
    if len(ends) < 2:
        return by_ends
    shift, stretch = place((lower + upper) / 2), last_place(upper - lower) / 2
    if shift > 1:  # So coarse a midpoint cannot be the stricter, and may move an end out of reach.
        return by_ends
    moved = [formula(lower - shift, upper - shift), formula(lower - stretch, upper + stretch)]
    return [min(pair) for pair in zip(by_ends, spread(values, moved), strict=True)]


def exact_sum(*terms: Real) -> Real:
    total = mp.zero
    for term in terms:
        total = mp.fadd(total, term, exact=True)
    return total


def cell_reference(dist: Distribution, lower: Real, upper: Real, known_to: Real = 0) -> list[Exact]:
    """The fields of `Cell` with their units. An empty cell's derivatives are their limits."""
    if not lower <= upper:
        return [Exact(mp.nan, mp.zero)] * len(Cell._fields)
    if lower == upper:
        all_but_empty = cell_reference(dist, lower, exact_sum(upper, mp.ldexp(1, -1200)), known_to)
        return [all_but_empty[0], Exact(mp.ninf, mp.zero), *all_but_empty[2:]]
    with mp.extraprec(cell_bits(dist, lower, upper)):
        values = cell(dist, lower, upper)
        changes = cell_spread(lambda a, b: cell(dist, a, b), lower, upper, values, known_to)
    return with_units(values, changes, [0.0, 0.0] + [DERIVATIVE_FLOOR] * 9)
