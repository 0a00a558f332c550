"""Truncated fits: distant maxima, and records that cannot be meant."""

import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose
from scipy import stats

import stablelik as sl


def exact(y):
    return sl.Observations(y, y)


def test_a_distant_maximum_matches_mpmath():
    y = 10 * np.exp(np.random.RandomState(8).exponential(size=500))
    fit = sl.censored.fit(exact(y), dist="lognormal", truncation=(10, inf))
    expected = [-1089.21822937, 32.427895547, -2112.62039323]
    assert_allclose([fit.coef[0], fit.scale, fit.loglik], expected, rtol=1e-6)


@pytest.mark.parametrize("dist", ["lognormal", "weibull", "loglogistic"])
def test_a_pareto_tail_has_a_maximum_exactly_when_the_limit_is_not_one(dist):
    """The score at the Pareto limit says on which side of it the data lie."""
    for seed in range(60):
        excess = np.random.default_rng(seed).exponential(size=300)
        relative = excess / excess.mean()
        exists = np.exp(-relative).mean() < 0.5 if dist == "loglogistic" else relative.std() < 1
        arguments = {"obs": exact(10 * np.exp(excess)), "dist": dist, "truncation": (10, inf)}
        if exists:
            limit = stats.pareto(1 / excess.mean(), scale=10).logpdf(arguments["obs"].lower).sum()
            assert sl.censored.fit(**arguments).loglik > limit
            with pytest.raises(sl.ConvergenceError, match="max_iter was reached"):
                sl.censored.fit(**arguments, max_iter=2)
        else:
            with pytest.raises(sl.ConvergenceError, match="as flat or as skewed"):
                sl.censored.fit(**arguments)


@pytest.mark.parametrize(
    ("obs", "options", "message"),
    [
        (sl.Observations([1, 2, -3], [1, 2, inf]), {"dist": "weibull"}, "negative duration"),
        (
            sl.Observations([1, 2, 3], [1, 2, inf]),
            {"truncation": ([0, 0, 4], inf)},
            "before its entry",
        ),
        (
            sl.Observations([1, 2, -inf], [1, 2, 9]),
            {"truncation": (-inf, 5)},
            "beyond the upper end",
        ),
    ],
)
def test_records_that_cannot_be_meant(obs, options, message):
    with pytest.raises(sl.DomainError, match=f"at index 2, which .*{message}"):
        sl.censored.fit(obs, **options)


@pytest.mark.parametrize("dist", ["normal", "weibull"])
def test_weight_zero_leaves_out_a_record_that_could_not_be_seen(dist):
    y = np.random.default_rng(0).normal(1, 1, 200)
    options = {"dist": dist, "truncation": (0.2, inf)}
    fit = sl.censored.fit(exact(y), weights=y > 0.2, **options)
    assert_allclose(fit.coef, sl.censored.fit(exact(y[y > 0.2]), **options).coef)
    with pytest.raises(sl.DomainError, match=rf"\[{np.argmax((y > 0) & (y < 0.2))}\]"):
        sl.censored.fit(exact(y), weights=y > 0, **options)


def test_survival_is_that_of_the_distribution():
    rng = np.random.default_rng(1)
    x, at = rng.normal(size=100), np.array([-1, 0, 0.5, 3, 40, inf])
    y = np.exp(x) * rng.weibull(2, 100)
    for dist, law in [
        ("weibull", lambda centre, scale: stats.weibull_min(1 / scale, scale=centre)),
        ("logistic", stats.logistic),
    ]:
        fit = sl.censored.fit(exact(y), x, dist=dist)
        expected = law(fit.predict(x[:3])[:, None], fit.scale).sf(at)
        assert_allclose(fit.predict_survival(x[:3], at), expected, rtol=1e-10)
