"""The yardsticks that errors are counted in.

A ULP is the spacing of doubles at the exact result. A unit is one ULP plus what a last-place
change in each real argument does to the result, found by evaluating the reference again.
"""

from collections.abc import Callable, Iterable, Sequence

from mpmath import mp, mpf

from ._rows import Exact, Real

BASE_BITS = 128
"""The working precision of a formula that does not cancel."""

DERIVATIVE_FLOOR = 1e-280
"""A derivative below this counts as this size."""

_SMALLEST_NORMAL = mpf(2) ** -1022
_JUST_UNDER_ONE = mp.fsub(1, mpf(2) ** -90, exact=True)


def last_place(x: Real) -> Real:
    """The value of the 53rd bit of x. A subnormal argument is given no more slack than another."""
    return mp.ldexp(1, int(mp.mag(x)) - 53) if x and mp.isfinite(x) else mp.zero


def position_place(x: Real) -> Real:
    """The last place of a link's position: one below 1 in size counts as known to 2⁻⁵²."""
    return last_place(max(abs(x), mp.one))


def ulp(value: Real, floor: Real = 0) -> Real:
    """The spacing of doubles at `value`, which counts as at least `floor` in size.

    At a power of two it is the spacing below: no precision can tell 1 from every number under it.
    """
    return last_place(max(abs(value) * _JUST_UNDER_ONE, mpf(floor), _SMALLEST_NORMAL))


def bits_of(x: Real) -> int:
    """The bits in the whole part of x: those lost when terms of this size cancel."""
    return max(0, int(mp.mag(x))) if x and mp.isfinite(x) else 0


def spread(values: Sequence[Real], moved: Iterable[Sequence[Real]]) -> list[Real]:
    """For each output, the summed distance from its value to its values at moved arguments."""
    totals = [mp.zero] * len(values)
    for others in moved:
        for i, (value, other) in enumerate(zip(values, others, strict=True)):
            if mp.isfinite(value) and mp.isfinite(other):
                totals[i] += abs(other - value)
    return totals


def argument_spread(
    formula: Callable[..., Sequence[Real]],
    args: Sequence[Real],
    values: Sequence[Real],
    real: Iterable[int],
    place: Callable[[Real], Real] = last_place,
) -> list[Real]:
    """What a last-place change in each of the arguments numbered `real` does to each output.

    An argument moves down, or up where that would leave the domain.
    """

    def moved(i: int) -> Sequence[Real]:
        for step in (-place(args[i]), place(args[i])):
            others = formula(*args[:i], args[i] + step, *args[i + 1 :])
            if mp.isfinite(others[0]):
                break
        return others

    return spread(values, (moved(i) for i in real if place(args[i])))


def in_units(
    formula: Callable[..., Real],
    *,
    real: Sequence[int] | None = None,
    place: Callable[[Real], Real] = last_place,
    floor: float | Sequence[float] = 0.0,
    bits: Callable[..., int] = lambda *args: 0,
) -> Callable[..., list[Exact]]:
    """A row's reference, measured in units, from a formula in mpmath.

    `formula` gives one number or a list of them, and NaN outside its domain; it never sees a NaN.
    `real` numbers the arguments that are not exact (by default, all). A result counts as at least
    `floor` in size (one number, or one for each output). `bits` gives, for a point, the precision
    that the formula loses there.
    """

    def outputs(*args: Real) -> list[Real]:
        result = formula(*args)
        return [mpf(each) for each in (result if isinstance(result, Sequence) else [result])]

    def reference(*args: Real) -> list[Exact]:
        if any(map(mp.isnan, args)):
            return [Exact(mp.nan, mp.zero)]
        with mp.extraprec(bits(*args)):
            values = outputs(*args)
            inexact = range(len(args)) if real is None else real
            changes = argument_spread(outputs, args, values, inexact, place)
        floors = floor if isinstance(floor, Sequence) else [floor] * len(values)
        return with_units(values, changes, floors)

    return reference


def in_ulps(
    formula: Callable[..., Real], *, bits: Callable[..., int] = lambda *args: 0
) -> Callable[..., list[Exact]]:
    """A row's reference, measured in ULP. See `in_units`."""
    return in_units(formula, real=(), bits=bits)


def with_units(
    values: Sequence[Real], changes: Sequence[Real], floors: Sequence[float]
) -> list[Exact]:
    """Each value with its unit, given what the arguments' last places do to it."""
    return [
        Exact(value, ulp(value, floor) + change)
        for value, change, floor in zip(values, changes, floors, strict=True)
    ]


def relative(value: Real, scale: Real = 1) -> Exact:
    """A value whose error counts relative to max(1, size), once both are multiplied by `scale`."""
    return Exact(value, max(abs(value), 1 / mpf(scale)))
