"""A record with a far covariate, which the model puts deep in a tail, changes no estimate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import stablelik as sl

rng = np.random.default_rng(0)
X = rng.normal(size=(100, 2))
Y = X[:, 0] + rng.normal(size=100)
FAR = [1e4, 999_999, 1e10]


def with_remote(far):
    return np.append(Y, -9), np.vstack([X, [-far, 0.5]])


def tobit(y, X, dist="normal", **options):
    obs = sl.Observations.left_censored(np.exp(np.maximum(y, 0)), censored=y < 0)
    return sl.censored.fit(obs, X, dist=dist, **options)


def in_levels(y, X, **options):
    return sl.ordinal.fit(np.digitize(y, [-1, 0, 1]), X, **options)


def assert_same(fit, expected):
    assert_allclose([fit.coef, fit.se], [expected.coef, expected.se], rtol=1e-7)
    assert_allclose(fit.loglik, expected.loglik, rtol=1e-10)


@pytest.mark.parametrize("far", FAR)
@pytest.mark.parametrize("dist", ["normal", "logistic", "weibull"])
def test_censored(dist, far):
    fit = tobit(*with_remote(far), dist)
    assert_same(fit, tobit(Y, X, dist))
    assert sum(fit.counts.values()) == 101


@pytest.mark.parametrize("far", FAR)
@pytest.mark.parametrize("link", ["logit", "probit", "loglog"])
@pytest.mark.parametrize("fit", [in_levels, sl.ordinal.fit])
def test_ordinal(fit, link, far):
    assert_same(fit(*with_remote(far), link=link), fit(Y, X, link=link))


@pytest.mark.parametrize("fit", [tobit, in_levels])
def test_weights_and_an_offset(fit):
    weights, offset = np.arange(101.0) % 3, np.linspace(-1, 1, 101)
    expected = fit(Y, X, weights=weights[:-1], offset=offset[:-1])
    assert_same(fit(*with_remote(1e8), weights=weights, offset=offset), expected)


@pytest.mark.parametrize("seed", range(5))
def test_a_heavy_tailed_covariate(seed):
    rng = np.random.default_rng(seed)
    x = np.exp(5 * rng.normal(size=1000))
    y = 1 - x + rng.normal(size=1000)
    for fit in tobit(y, x, "lognormal"), in_levels(y, x, link="probit"):
        assert abs(fit.coef[-1] + 1) < 4 * fit.se[-1] < 0.5


@pytest.mark.parametrize("fit", [tobit, in_levels])
@pytest.mark.parametrize(("far", "max_iter"), [(1e30, 100), (999_999, 2)])
def test_a_failure_names_the_value_and_no_separation(fit, far, max_iter):
    with pytest.raises(sl.ConvergenceError, match=r"'x0' of X is \S+ at index 100") as caught:
        fit(*with_remote(far), max_iter=max_iter)
    assert "separation" not in str(caught.value)
