"""The Newton driver, on objectives whose maxima are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import stablelik as sl
from stablelik._fit import DensePoint, Problem, largest, maximize


class Function(Problem):
    total_weight = 1.0

    def __init__(self, derivatives):
        self.derivatives = derivatives

    def evaluate(self, parameters):
        value, gradient, hessian = self.derivatives(*parameters)
        return DensePoint(value, np.atleast_1d(gradient), -np.atleast_2d(hessian))

    def last_iterate(self, parameters, point):
        return {"x": parameters}


def climb(derivatives, *start):
    return maximize(Function(derivatives), np.array(start), tol=1e-10, max_iter=100).parameters


def double_well(x, y):
    """Maxima at (±1, 0), and a saddle at the origin."""
    return (
        -((x * x - 1) ** 2) - y * y,
        [4 * x * (1 - x * x), -2 * y],
        [[4 - 12 * x * x, 0], [0, -2]],
    )


def test_crosses_a_region_where_the_hessian_is_indefinite():
    assert_allclose(climb(double_well, 0.01, 3.0), [1, 0], atol=1e-9)


def test_leaves_a_saddle_in_a_few_steps():
    found = maximize(Function(double_well), np.array([1e-9, 0.0]), tol=1e-10, max_iter=12)
    assert_allclose(found.parameters, [1, 0], atol=1e-9)


def test_a_saddle_is_not_a_maximum():
    with pytest.raises(sl.ConvergenceError):
        climb(double_well, 0.0, 0.0)


def test_halves_a_step_that_overshoots():
    def cone(x):
        root = np.hypot(1, x)
        return -root, -x / root, -1 / root**3

    assert_allclose(climb(cone, 30.0), 0, atol=1e-9)


def test_halves_a_step_that_leaves_the_domain():
    def gamma(x):
        return np.log(x) - x if x > 0 else -np.inf, 1 / x - 1, -1 / x**2

    assert_allclose(climb(gamma, 50.0), 1)
    with pytest.raises(sl.ConvergenceError, match="starting values"):
        climb(gamma, -1.0)


def test_a_vanishing_gradient_is_not_enough():
    with pytest.raises(sl.ConvergenceError, match="levelled off") as caught:
        climb(lambda x: (-np.exp(-x), np.exp(-x), -np.exp(-x)), 0.0)
    assert caught.value.last_iterate["x"][0] > 25


@pytest.mark.parametrize("size", [1, 7, 8, 19])
def test_largest_sees_every_entry_and_anything_not_finite(size):
    for place in range(size):
        for value, expected in [(-3, 3), (-np.inf, np.nan), (np.nan, np.nan)]:
            values = np.ones(size)
            values[place] = value
            np.testing.assert_equal(largest(values), expected)
