"""Data with no maximum, and bad arguments, get an error that names the cause."""

import numpy as np
import pytest

import stablelik as sl

DISTS = ["normal", "logistic", "lognormal", "loglogistic", "weibull"]
N = 120
rng = np.random.default_rng(5)
x = rng.normal(size=N)
y = np.exp(1 + 0.3 * x + 0.3 * rng.normal(size=N))
obs = sl.Observations.left_censored(np.maximum(y, 2), censored=y < 2)


def sides(limit, below):
    """Records known only to lie on one side of a limit."""
    return sl.Observations(np.where(below, -np.inf, limit), np.where(below, limit, np.inf))


@pytest.mark.parametrize("dist", DISTS)
class TestNoMaximum:
    @pytest.mark.parametrize("side", ["left", "right"])
    def test_all_censored(self, dist, side):
        with pytest.raises(sl.ConvergenceError, match=f"all records are {side}-censored"):
            sl.censored.fit(sides(y, side == "left"), x, dist=dist)

    @pytest.mark.parametrize("side", ["left", "right"])
    def test_a_group_that_is_all_censored(self, dist, side):
        placebo = np.arange(N) < 9
        group = sides(y, side == "left")
        records = sl.Observations(
            np.where(placebo, group.lower, obs.lower), np.where(placebo, group.upper, obs.upper)
        )
        with pytest.raises(sl.ConvergenceError, match="separation in 'placebo':") as caught:
            sl.censored.fit(records, {"x": x, "placebo": placebo}, dist=dist)
        assert (caught.value.last_iterate["coef"][2] < 0) == (side == "left")

    def test_a_line_through_every_interval(self, dist):
        records = sl.Observations(10 + x - 0.8, 10 + x + 0.8)
        with pytest.raises(sl.ConvergenceError, match="complete separation"):
            sl.censored.fit(records, x, dist=dist)

    def test_a_line_through_every_exact_value(self, dist):
        line = 1 + x if dist in ("normal", "logistic") else np.exp(x)
        records = sl.Observations.left_censored(np.maximum(line, 1), censored=line < 1)
        with pytest.raises(sl.ConvergenceError, match="scale goes to 0"):
            sl.censored.fit(records, x, dist=dist)

    @pytest.mark.parametrize("values", [[3.0], [1.0, 1.0, 1.0]])
    def test_one_distinct_value(self, dist, values):
        with pytest.raises(sl.ConvergenceError, match="scale goes to 0"):
            sl.censored.fit(sl.Observations(values, values), dist=dist)

    def test_binary_outcomes_at_one_limit(self, dist):
        with pytest.raises(sl.ConvergenceError, match="scale cannot be estimated"):
            sl.censored.fit(sides(2.5, y < 2.5), x, dist=dist)

    def test_two_intervals_that_touch(self, dist):
        with pytest.raises(sl.ConvergenceError, match="scale cannot be estimated"):
            sl.censored.fit(sl.Observations([1, 1, 2], [2, 2, 3]), dist=dist)

    def test_records_that_are_below_the_low_limits_and_above_the_high_ones(self, dist):
        with pytest.raises(sl.ConvergenceError, match="scale grows without bound"):
            sl.censored.fit(sides(y, x < 0), dist=dist)


@pytest.mark.parametrize("dist", ["normal", "logistic"])
def test_data_too_skewed_for_any_truncated_distribution(dist):
    values = y**6
    with pytest.raises(sl.ConvergenceError, match=f"no truncated {dist} distribution"):
        sl.censored.fit(sl.Observations(values, values), dist=dist, truncation=(0, np.inf))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": x[1:]}, "119 rows, but there are 120"),
        ({"weights": -y}, "weights is .* at index 0"),
        ({"weights": 0}, "Every weight is 0"),
        ({"weights": y[:, None]}, "one value per record"),
        ({"offset": np.where(np.arange(N) == 7, np.nan, 0)}, "offset is nan at index 7"),
        ({"dist": "gamma"}, "gamma"),
        ({"truncation": (3, np.inf)}, "truncation"),
        ({"start": [1, 2, 3]}, "start has 3 values"),
        ({"start": [1, -2]}, "scale positive"),
        ({"tol": 0}, "tol is 0"),
        ({"data": {"x": x}}, "goes with a formula"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        sl.censored.fit(obs, **arguments)


def test_records_that_no_model_of_the_family_can_produce():
    at_zero = sl.Observations.left_censored([2.0, 0.0, 1.0], censored=[0, 1, 0])
    with pytest.raises(sl.DomainError, match=r"\[1\]"):
        sl.censored.fit(at_zero, dist="lognormal")
    with pytest.raises(sl.DomainError, match=r"\[2\]"):
        sl.censored.fit(sl.Observations([1, 2, -1], [1, 2, -1]), dist="weibull")


def test_outcomes_must_be_a_vector_of_observations():
    with pytest.raises(TypeError, match="Observations"):
        sl.censored.fit(y)
    with pytest.raises(sl.DomainError, match="vector of records"):
        sl.censored.fit(obs[:0])


def test_separation_by_one_record_among_many_is_named_in_the_weibull_tail():
    y = np.random.default_rng(0).weibull(2, 40_000)
    obs = sl.Observations.left_censored(np.maximum(y, 0.5), censored=y < 0.5)
    with pytest.raises(sl.ConvergenceError, match="separation in 'marker'"):
        sl.censored.fit(obs, {"marker": y == y.min()}, dist="weibull")
