"""What censored terms mean. Their digits are in test_accuracy.py."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import stablelik as sl
from stablelik import Observations
from stablelik.censored import derivatives, loglik, pointwise

SCIPY = {
    "normal": stats.norm(2.0, 0.5),
    "logistic": stats.logistic(2.0, 0.5),
    "lognormal": stats.lognorm(0.5, scale=2.0),
    "loglogistic": stats.fisk(2, scale=2.0),
    "weibull": stats.weibull_min(2, scale=2.0),
}
LOG_FAMILIES = ["lognormal", "loglogistic", "weibull"]


def test_bql_totals_match_the_references(reference_cases):
    cases = reference_cases("bql")
    for case, data in cases:
        obs = Observations.from_limits(data["dv"], lloq=data["lloq"], below=data["bql"])
        for weights, name in (None, "loglik"), (data["bql"], "loglik_censored_rows"):
            total = loglik(obs, data["pred"], case["scale"], dist=case["dist"], weights=weights)
            assert total == pytest.approx(case["expected"][name], abs=case["tolerance"]["loglik"])


@pytest.mark.parametrize("dist", SCIPY)
def test_agrees_with_scipy_where_that_is_accurate(dist):
    law, obs = SCIPY[dist], Observations([1.5, -inf, 2.5, 1.0], [1.5, 1.2, inf, 3.0])
    expected = np.log([law.pdf(1.5), law.cdf(1.2), law.sf(2.5), law.cdf(3) - law.cdf(1)])
    assert_allclose(pointwise(obs, 2.0, 0.5, dist=dist), expected, rtol=1e-13)
    between = np.array([law.pdf(1.5), *np.diff(law.cdf([1.1, 1.2, 2.5, 2.8]))[::2], 0])
    mass = between[3] = law.cdf(2.8) - law.cdf(1.1)
    truncated = pointwise(obs, 2.0, 0.5, dist=dist, truncation=(1.1, 2.8))
    assert_allclose(truncated, np.log(between / mass), rtol=1e-12)


@given(
    st.sampled_from(list(SCIPY)),
    st.lists(st.floats(1.0, 50.0), min_size=3, max_size=8, unique=True),
    st.floats(0.01, 1000.0),
    st.floats(0.05, 10.0),
)
def test_a_partition_of_the_truncation_range_sums_to_one(dist, cuts, prediction, scale):
    cuts = np.sort(cuts)
    obs = Observations(cuts[:-1], cuts[1:])
    terms = pointwise(obs, prediction, scale, dist=dist, truncation=(cuts[0], cuts[-1]))
    assert math.fsum(np.exp(terms)) == pytest.approx(1, abs=1e-11)


@pytest.mark.parametrize("dist", LOG_FAMILIES)
@pytest.mark.parametrize("truncation", [None, (0, inf)])
def test_a_prediction_of_zero_is_the_limiting_case(dist, truncation):
    obs = Observations([-inf, 0.0, -1.0, -inf, 1.0, 1.0, 1.0], [0.1, 0.1, 0.1, inf, 1.0, 2.0, inf])
    for location in {"prediction": 0.0}, {"prediction": -0.0}, {"eta": -inf}:
        terms = derivatives(obs, scale=0.3, dist=dist, truncation=truncation, **location)
        value, d_location, d_scale, *second = vars(terms).values()
        assert_array_equal(value[4:], -inf)
        assert (d_location[4:] > 0).all()
        assert_array_equal(d_scale[4:], inf)
        for field in value, d_location, d_scale, *second:
            assert_array_equal(field[:4], 0)
            assert not np.isnan(field).any()


def test_a_prediction_of_zero_below_a_truncation_range():
    obs = Observations([1.0, 2.0, 2.0], [1.5, 3.0, 2.0])
    for dist in "lognormal", "weibull":
        terms = derivatives(obs, 0.0, 0.5, dist=dist, truncation=(1, inf))
        assert_array_equal(terms.value, [0, -inf, -inf])
        assert not np.isnan(list(vars(terms).values())).any()
    pareto = stats.pareto(2)
    expected = np.log([pareto.cdf(1.5), pareto.cdf(3) - pareto.cdf(2), pareto.pdf(2)])
    assert_allclose(pointwise(obs, 0.0, 0.5, dist="loglogistic", truncation=(1, inf)), expected)


@pytest.mark.parametrize("dist", SCIPY)
def test_a_width_that_underflows_when_standardised(dist):
    y, scale = 1e-300, 1e30
    narrow = derivatives(Observations(y, np.nextafter(y, 1)), 1.0, scale, dist=dist)
    exact = derivatives(Observations(y, y), 1.0, scale, dist=dist)
    assert narrow.value == pytest.approx(exact.value + math.log(np.spacing(y)), rel=1e-14)
    assert narrow.d_scale == pytest.approx(exact.d_scale, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("obs", "arguments", "message"),
    [
        (Observations([1, 0], [1, 0]), {"dist": "weibull"}, r"obs.upper\[1\] is 0.0.*above 0"),
        (Observations(1, 1), {"dist": "lognormal", "prediction": -1e-300}, "prediction is -1e-300"),
        (Observations(1, 1), {"prediction": inf}, "prediction is inf"),
        (Observations([3, 1], [3, 1]), {"truncation": (2, inf)}, r"obs.upper\[1\].*wholly below"),
        (Observations(-inf, 2), {"truncation": (2, inf)}, "wholly below"),
        (Observations(5, 6), {"truncation": (0, 4)}, "obs.lower is 5.0.*wholly above"),
        (Observations(1, 1), {"truncation": (1, 1)}, r"truncation\[1\] is 1"),
        (Observations(1, 1), {"truncation": (np.nan, 2)}, r"truncation\[0\] is nan"),
    ],
)
def test_outside_the_domain(obs, arguments, message):
    with pytest.raises(sl.DomainError, match=message):
        loglik(obs, **{"prediction": 1.0, "scale": 1.0, **arguments})


@pytest.mark.parametrize("dist", ["normal", "logistic", "lognormal", "loglogistic", "weibull"])
def test_a_truncated_probability_is_at_most_one(dist):
    rng = np.random.default_rng(3)
    prediction, scale = rng.uniform(0.1, 5, 2000), rng.uniform(0.05, 1, 2000)
    obs = sl.Observations(-np.inf, 20.0)
    terms = sl.censored.pointwise(obs, prediction, scale, dist=dist, truncation=(0.05, np.inf))
    assert (terms <= 0).all()


def test_derivatives_overflow_to_their_limits():
    bql, narrow = sl.Observations(-np.inf, 0.3), sl.Observations(-1.0000000000000002, -1.0)
    assert sl.censored.derivatives(bql, 1.0, 1e-160, dist="lognormal").d2_prediction == np.inf
    assert sl.censored.derivatives(narrow, 1e6, 1e-160).d_scale == np.inf
