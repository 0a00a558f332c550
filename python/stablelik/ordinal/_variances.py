"""The diagonal of an inverse that is known only through solves, to a checked accuracy.

The matrix is the intercepts' information: a skyline `base`, whose inverse has a cheap diagonal,
plus what groups or long intervals add. Solving for every variance would take quadratic time.

An intercept's variance is what two neighbouring knots explain of it, plus what remains given them.
The first part is exact from the knots' own solves. The second is local, and so nearly that of the
base. Each stretch between knots is tested where the second part is largest, and split there until
the test is met.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._fit import Floats

Solve = Callable[[Floats], Floats]

#: Up to this many intercepts, each variance is solved for.
ALL_SOLVED = 100
# The first knots are this far apart in the log odds of the intercepts' ranks.
_KNOT_SPACING = 0.5
# The relative error of a variance at which a stretch passes its test.
_TOLERANCE = 1e-3


class _Knot(NamedTuple):
    """An intercept, and its covariance with every other: a row for the matrix, one for the base."""

    at: int
    covariances: Floats


def inverse_diagonal(solve: Solve, solve_base: Solve, base_diagonal: Floats) -> Floats:
    size = len(base_diagonal)
    variances = np.empty(size)

    def knot_at(index: int) -> _Knot:
        unit = np.zeros(size)
        unit[index] = 1
        knot = _Knot(index, np.array([solve(unit), solve_base(unit)]))
        variances[index] = knot.covariances[0, index]
        return knot

    def parts(left: _Knot, right: _Knot) -> tuple[Floats, Floats]:
        """Between two knots: the variance that they explain, and what remains under the base."""
        a, b, between = left.at, right.at, slice(left.at + 1, right.at)
        first, second = left.covariances, right.covariances
        slope = first[:, [b]] / first[:, [a]]
        rest, rest_at_b = (
            second[:, between] - slope * first[:, between],
            second[:, [b]] - slope * first[:, [b]],
        )
        explained = first[:, between] ** 2 / first[:, [a]] + rest**2 / rest_at_b
        return explained[0], base_diagonal[between] - explained[1]

    def fill(left: _Knot, right: _Knot) -> None:
        pending = [right]
        while pending:
            right = pending[-1]
            if right.at - left.at > 1:
                explained, remaining = parts(left, right)
                at = int(np.argmax(remaining / (explained + remaining)))
                middle = knot_at(left.at + 1 + at)
                shortfall = variances[middle.at] - explained[at] - remaining[at]
                if not abs(shortfall) <= _TOLERANCE * variances[middle.at]:
                    pending.append(middle)
                    continue
                for start, end in ((left, middle), (middle, right)):
                    variances[start.at + 1 : end.at] = np.add(*parts(start, end))
            left = pending.pop()

    knots = np.arange(size)
    if size > ALL_SOLVED:
        log_odds = np.log((knots + 1) / (size - knots))
        grid = np.linspace(log_odds[0], log_odds[-1], int(2 * log_odds[-1] / _KNOT_SPACING))
        knots = np.unique(np.searchsorted(log_odds, grid))
    left = knot_at(0)
    for index in knots[1:].tolist():
        right = knot_at(index)
        fill(left, right)
        left = right
    return variances
