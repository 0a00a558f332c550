"""Y-dependent effects in the ordinal fit."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import stablelik as sl
from ordinal_oracle import LINKS, Oracle, simulate


def spread_by_z(seed, n, gamma):
    """P(Y >= y) = F(−y + 0.5 x + 0.3 z + gamma z y), for z of 0 or 1."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=n), rng.integers(2, size=n)])
    return X, (X @ [0.5, 0.3] + rng.logistic(size=n)) / (1 - gamma * X[:, 1])


def identity(values):
    return values


@pytest.mark.parametrize("link", LINKS)
def test_a_free_binary_term_is_two_empirical_distributions(link):
    counts = np.array([[5, 1, 9, 3], [2, 7, 1, 12]])
    z, y = np.indices(counts.shape).reshape(2, -1)
    fit = sl.ordinal.fit(y, nonproportional=z, weights=counts.ravel() * 1.0, link=link)
    shares = counts / counts.sum(axis=1, keepdims=True)
    assert_allclose(fit.predict_proba(nonproportional=[0, 1]), shares, rtol=1e-12)
    assert fit.gamma.shape == fit.gamma_se.shape == (3, 1)


def test_a_free_term_that_misses_a_level_is_on_the_boundary():
    z, y = np.indices((2, 3)).reshape(2, -1)
    with pytest.raises(sl.ConvergenceError, match=r"boundary.*constraint=") as caught:
        sl.ordinal.fit(y, nonproportional=z, weights=[5, 5, 5, 5, 0, 5])
    assert caught.value.last_iterate["gamma"].shape == (2, 1)
    with pytest.raises(sl.ConvergenceError, match=r"cannot be estimated.*constraint="):
        sl.ordinal.fit(y, nonproportional=z, weights=[5, 5, 5, 5, 5, 0])


def test_curves_that_cross_within_the_data_are_refused():
    rng = np.random.default_rng(0)
    z = rng.normal(size=3000)
    y = (rng.logistic(size=(3000, 1)) > np.array([-0.4, 0.4]) + np.outer(z, [-0.3, 0.3])).sum(
        axis=1
    )
    for constraint in (None, identity):
        with pytest.raises(sl.ConvergenceError, match=r"boundary.*cross"):
            sl.ordinal.fit(y, z if constraint else None, nonproportional=z, constraint=constraint)


def test_free_effects_of_a_continuous_outcome_are_refused():
    X, y, _ = simulate(1, 500)
    with pytest.raises(sl.ConvergenceError, match=r"cannot be estimated.*constraint="):
        sl.ordinal.fit(y, X[:, 0], nonproportional=X[:, 1])


def test_a_constraint_may_take_one_number_at_a_time():
    X, y = spread_by_z(2, 400, -0.3)
    y = np.digitize(y, [-1, 0, 1, 2]) + 1
    fit = sl.ordinal.fit(y, X, nonproportional=X[:, 1], constraint=np.log)
    scalar = sl.ordinal.fit(y, X, nonproportional=X[:, 1], constraint=math.log)
    assert_allclose(scalar.gamma, np.outer(np.log([2, 3, 4, 5]), fit.constraint_coef))
    assert_allclose(fit.gamma_se, np.outer(np.log([2, 3, 4, 5]), fit.constraint_se))
    assert fit.pooled_levels is None


@pytest.mark.parametrize("constraint", [None, identity])
def test_parallel_test_compares_the_nested_fits(constraint):
    X, y = spread_by_z(3, 900, -0.4)
    X[:, 0] = np.clip(X[:, 0], -1, 1)
    y, df = np.digitize(y, [-1, 0, 1]), 1 if constraint else 2

    def fit(columns):
        parallel = X if constraint else np.delete(X, columns, 1)
        terms = {"nonproportional": X[:, columns], "constraint": constraint} if columns else {}
        return sl.ordinal.fit(y, parallel, **terms)

    def expected(larger, smaller):
        statistic = 2 * (fit(larger).loglik - fit(smaller).loglik)
        return [statistic, df, stats.chi2.sf(statistic, df)]

    assert_allclose(fit([]).parallel_test(constraint=constraint)["x1"], expected([1], []))
    both = fit([0, 1]).parallel_test()
    assert_allclose(both["n0"], expected([0, 1], [1]), rtol=1e-7)
    assert_allclose(both["n1"], expected([0, 1], [0]), rtol=1e-7)
    assert_allclose(fit([1]).parallel_test(["x0"])["x0"], both["n0"], rtol=1e-7)


def test_a_continuous_outcome_keeps_every_level():
    X, y = spread_by_z(4, 20_000, -0.4)
    z = X[:, 1]
    fit = sl.ordinal.fit(y, X, nonproportional=z, constraint=identity)
    assert_array_equal(fit.levels, np.sort(y))
    assert_allclose(fit.gamma[:, 0], fit.constraint_coef * fit.levels[1:])
    assert f"{fit.pooled_levels} pools" in fit.summary()

    # The pooled model, times the parallel fit's probability of each level given its pool.
    rank, knots = np.argsort(np.argsort(y)), fit._fitted.found.knots
    pool, parallel = np.searchsorted(knots, rank), sl.ordinal.fit(y, X)
    pooled = Oracle(pool, pool, X, Z=z[:, None], shape=fit.levels[1:][knots])
    shares = parallel.loglik - sl.ordinal.fit(pool, X).loglik
    estimates = np.concatenate([fit.intercepts[knots], fit.coef, fit.constraint_coef])
    assert_allclose(fit.loglik, pooled.loglik(estimates) + shares, rtol=1e-10)

    at = np.array([-3.0, 0.0, 3.0])
    found = fit.predict_exceedance([[0, 0], [0, 1]], at, nonproportional=[0, 1])
    assert_allclose(found, special.expit([-at, 0.3 - 1.4 * at]), atol=0.015)
    assert_allclose(np.sqrt(fit.joint_cov([5, 7000]).diagonal()[:2]), fit.intercept_se[[5, 7000]])
    assert stats.kstest(fit.residuals(rng=0), "norm").pvalue > 0.01


def test_the_exact_maximum_of_thin_levels_overstates_the_effect():
    X, y = spread_by_z(5, 5000, -0.4)
    options = {"nonproportional": X[:, 1], "constraint": identity}
    pooled = sl.ordinal.fit(y, X, **options)
    assert abs(pooled.constraint_coef + 0.4) < 2.5 * pooled.constraint_se
    with pytest.raises(sl.ConvergenceError, match="curves cross") as caught:
        sl.ordinal.fit(y, X, pool=False, **options)
    exact = caught.value.last_iterate
    assert exact["loglik"] > pooled.loglik
    assert exact["gamma"][-1] / y.max() < 2 * -0.4


def test_pooling_can_be_turned_off():
    X, y = spread_by_z(6, 30_000, -0.2)
    y = np.clip(np.round(y * 100), -200, 200)
    options = {"nonproportional": X[:, 1], "constraint": identity}
    pooled, exact = (sl.ordinal.fit(y, X, pool=pool, **options) for pool in (True, False))
    assert exact.pooled_levels is None
    assert pooled.pooled_levels < len(exact.levels) == len(pooled.levels)
    assert abs(exact.loglik - pooled.loglik) < 20
    assert_allclose(pooled.constraint_coef, exact.constraint_coef, rtol=0.03)
    assert_allclose(pooled.intercept_se, exact.intercept_se, rtol=0.01)


@pytest.mark.parametrize(("gamma", "cuts"), [(-0.4, None), (0.0, None), (-0.4, [-1, 0, 1])])
def test_intervals_cover(gamma, cuts):
    scores = []
    for seed in range(200):
        X, y = spread_by_z(seed, 1500, gamma)
        if cuts is None:
            fit = sl.ordinal.fit(y, X, nonproportional=X[:, 1], constraint=identity)
            index = np.searchsorted(fit.levels, 1.0) - 1
            errors = [fit.constraint_coef[0] - gamma, fit.intercepts[index] + 1.0]
            sizes = [fit.constraint_se[0], fit.intercept_se[index]]
        else:
            fit = sl.ordinal.fit(np.digitize(y, cuts), X[:, 0], nonproportional=X[:, 1])
            errors, sizes = fit.gamma[:, 0] - 0.3 - gamma * np.array(cuts), fit.gamma_se[:, 0]
        scores.append([(fit.coef[0] - 0.5) / fit.se[0], *np.divide(errors, sizes)])
    assert np.abs(np.mean(scores, axis=0)).max() < 0.35
    assert_allclose((np.abs(scores) < 1.96).mean(axis=0), 0.95, atol=0.04)


@pytest.mark.parametrize("is_binary", [True, False])
def test_a_pooled_fit_gains_what_its_test_says(is_binary):
    rng = np.random.default_rng(7)
    z = rng.integers(2, size=20_000) if is_binary else rng.random(20_000)
    y = rng.logistic(size=20_000) / (1 + 0.2 * z)
    fit = sl.ordinal.fit(y, z, nonproportional=z, constraint=identity)
    gain = 2 * (fit.loglik - sl.ordinal.fit(y, z).loglik)
    assert_allclose(gain, fit.parallel_test()["n0"].statistic, rtol=1e-8)
    assert fit.predict_proba([z.min(), z.max()], nonproportional=[z.min(), z.max()]).min() > 0
