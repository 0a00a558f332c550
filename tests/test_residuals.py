"""sl.residuals: worked examples, limiting cases and distributions. The accuracy table has more."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from threadpoolctl import threadpool_limits

import stablelik as sl
from stablelik.residuals import bql_probability, conditional, quantile, randomized

from_limits = sl.Observations.from_limits
PEERS = {
    "normal": lambda prediction, scale: stats.norm(prediction, scale),
    "logistic": lambda prediction, scale: stats.logistic(prediction, scale),
    "lognormal": lambda prediction, scale: stats.lognorm(scale, scale=prediction),
    "loglogistic": lambda prediction, scale: stats.fisk(1 / scale, scale=prediction),
    "weibull": lambda prediction, scale: stats.weibull_min(1 / scale, scale=prediction),
}


@pytest.mark.parametrize(
    ("function", "value", "lloq", "prediction", "scale", "dist", "exact"),
    [
        (bql_probability, 1.8, 0.5, 1.5, 0.4, "lognormal", 0.003011462242941703195755264),
        (conditional, 1.8, 0.5, 1.5, 0.4, "lognormal", 0.4530816739147416546728822),
        (bql_probability, nan, 1.0, 2.0, 0.5, "normal", 0.02275013194817920720028264),
        (bql_probability, nan, 0.8, 1.0, 0.3, "lognormal", 0.2284951587761987652295062),
        (conditional, 0.55, 0.5, 1.0, 0.3, "lognormal", -2.230844771814883315438985),
    ],
)
def test_worked_examples(function, value, lloq, prediction, scale, dist, exact):
    obs = from_limits(value, lloq=lloq, below=np.isnan(value))
    assert function(obs, prediction, scale, dist=dist) == pytest.approx(exact, rel=1e-14, abs=0)


def study(dist, truncated, n=20_000):
    """Records from the model itself, with both limits varying by record."""
    rng = np.random.default_rng(2)
    prediction, scale = rng.uniform(0.5, 3, n), rng.uniform(0.3, 0.9, n)
    peer = PEERS[dist](prediction, scale)
    low, high = (rng.uniform(0.1, 0.6, n), 5.0) if truncated else (-inf, inf)
    y = peer.ppf(rng.uniform(peer.cdf(low), peer.cdf(high), n))
    lloq, uloq = rng.uniform(0.3, 1.5, n), rng.uniform(2.5, 6, n)
    obs = from_limits(y, lloq=lloq, below=y < lloq, uloq=uloq, above=y > uloq)
    return obs, prediction, scale, {"dist": dist, "truncation": (low, high) if truncated else None}


@pytest.mark.parametrize("truncated", [False, True])
@pytest.mark.parametrize("dist", PEERS)
def test_scores_of_a_right_model_are_standard_normal(dist, truncated):
    obs, prediction, scale, model = study(dist, truncated)
    scores = conditional(obs, prediction, scale, **model)
    assert_array_equal(np.isnan(scores), obs.below | obs.above)
    assert stats.kstest(scores[~np.isnan(scores)], "norm").pvalue > 1e-3
    assert stats.kstest(randomized(obs, prediction, scale, rng=1, **model), "norm").pvalue > 1e-3
    assert (
        stats.kstest(randomized(obs, prediction * 1.1, scale, rng=1, **model), "norm").pvalue < 1e-6
    )
    probability = bql_probability(obs, prediction, scale, **model)
    assert abs(probability.sum() - obs.below.sum()) < 4 * np.sqrt(probability @ (1 - probability))


def test_the_same_rng_gives_the_same_draws_on_any_number_of_threads():
    obs, prediction, scale, model = study("weibull", truncated=False, n=100_000)
    with threadpool_limits(1):
        serial = randomized(obs, prediction, scale, rng=7, repeats=3, **model)
    with threadpool_limits(3, "openmp"):
        threaded = randomized(
            obs, prediction, scale, rng=np.random.default_rng(7), repeats=3, **model
        )
    assert_array_equal(serial, threaded)
    assert_array_equal(serial[0] == serial[1], obs.lower == obs.upper)
    assert_array_equal(serial[0], randomized(obs, prediction, scale, rng=7, **model))


def test_the_seed_that_simulated_the_data_can_randomize_its_scores():
    time = np.random.default_rng(1).uniform(0, 24, 2000)
    obs = sl.Observations(-inf, np.zeros_like(time))
    assert abs(np.corrcoef(time, randomized(obs, 0.0, 1.0, rng=1))[0, 1]) < 0.1


@pytest.mark.parametrize("z", [0.0, -40.0, 1000.0, -1e9, 1e160, -1e300])
def test_an_exact_normal_record_scores_its_own_z(z):
    assert_allclose(randomized(sl.Observations(z, z), 0.0, 1.0), z, rtol=1e-13, atol=1e-15)
    obs = from_limits(z, lloq=-1e305, below=False)
    assert_allclose(conditional(obs, 0.0, 1.0), z, rtol=1e-13, atol=1e-15)


def test_a_far_bql_record_scores_just_below_its_limit():
    draws = randomized(from_limits(nan, lloq=0.0, below=True), 1000.0, 1.0, rng=0, repeats=2000)
    # The overshoot of a normal tail at z is exponential, with mean 1/z.
    assert stats.kstest(1000 * (-1000 - draws), "expon").pvalue > 1e-3


@pytest.mark.parametrize("dist", PEERS)
def test_a_value_at_its_limit_scores_infinity(dist):
    obs = from_limits([1.0, 3.0], lloq=1.0, below=False, uloq=3.0, above=False)
    assert_array_equal(conditional(obs, 2.0, 0.5, dist=dist), [-inf, inf])


@pytest.mark.parametrize("dist", ["lognormal", "loglogistic", "weibull"])
def test_a_prediction_of_zero_is_the_limiting_case(dist):
    obs = from_limits([nan, 2.0], lloq=1.0, below=[1, 0])
    assert_array_equal(bql_probability(obs, 0.0, 0.5, dist=dist), [1, 1])
    assert_allclose(quantile(obs, 0.0, 0.5, fraction=0.3, dist=dist), [stats.norm.ppf(0.3), inf])


def test_a_limit_outside_the_truncation_range():
    obs = from_limits([2.0, nan], lloq=[0.5, 9.0], below=[0, 1])
    assert_array_equal(bql_probability(obs, 2.0, 1.0, truncation=(1, 3)), [0, 1])
    assert_array_equal(bql_probability(obs, 2.0, 1.0, truncation=(1, 3), log=True), [-inf, 0])
    assert_allclose(conditional(obs, 2.0, 1.0, truncation=(1, 3)), [0, nan], atol=1e-15)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["normal", "logistic"]),
    st.floats(-1e4, 1e4),
    st.floats(1e-6, 1e3),
    st.floats(1e-3, 0.999),
)
def test_mirrored_records_have_mirrored_scores(dist, lower, width, fraction):
    obs = sl.Observations([lower, lower, -inf], [lower + width, inf, lower])
    mirror = sl.Observations(-obs.upper, -obs.lower)
    assert_allclose(
        quantile(obs, 0.0, 1.0, fraction=fraction, dist=dist),
        -quantile(mirror, 0.0, 1.0, fraction=1 - fraction, dist=dist),
        rtol=1e-11,
        atol=1e-11,
    )


def test_parameters_may_add_leading_axes():
    obs = from_limits([nan, 2.0, 3.0], lloq=1.0, below=[1, 0, 0])
    predictions = np.arange(1.0, 7.0).reshape(2, 3)
    assert_array_equal(conditional(obs, predictions, 1.0)[1], conditional(obs, predictions[1], 1.0))
    draws = randomized(obs, np.ones((2, 3)), 1.0, repeats=4, rng=0)
    assert draws.shape == (4, 2, 3)
    assert len(np.unique(draws[..., 0])) == 8


@pytest.mark.parametrize("function", [bql_probability, conditional])
def test_limits_are_never_guessed(function):
    with pytest.raises(ValueError, match="from_limits"):
        function(sl.Observations.left_censored([1.0, 2.0], censored=[1, 0]), 1.0, 1.0)


@pytest.mark.parametrize("function", [bql_probability, conditional, randomized, quantile])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prediction": [1, nan, 1]}, "prediction.*1.*nan"),
        ({"prediction": [nan, 1, 1]}, "prediction.*0.*nan"),
        ({"scale": [1, 1, 0]}, "scale.*2"),
        ({"prediction": -1, "dist": "weibull"}, "prediction"),
        ({"truncation": (2.5, inf)}, "truncation"),
        ({"truncation": (-inf, 2.5)}, "truncation"),
        ({"prediction": np.ones((3, 1))}, "column"),
        ({"prediction": pd.Series(1.0, [0, 1, 2]), "scale": pd.Series(1.0, [2, 1, 0])}, "index"),
    ],
)
def test_bad_input(function, arguments, message):
    obs = from_limits([nan, 2.0, 3.0], lloq=1.0, below=[1, 0, 0])
    with pytest.raises(ValueError, match=message):
        function(obs, **({"prediction": 1.0, "scale": 1.0} | arguments))


def test_limits_that_were_not_given_are_infinite():
    obs = sl.Observations.from_limits([1.0, 2.0])
    np.testing.assert_array_equal(bql_probability(obs, 0.0, 1.0), [0, 0])
    np.testing.assert_allclose(conditional(obs, 0.0, 1.0), [1, 2], rtol=1e-12)
