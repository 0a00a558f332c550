"""The ordinal fit's approximations keep their promises, and its tests reach the boundary."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import stablelik as sl
from ordinal_oracle import simulate


def test_the_default_quadrature_reaches_the_exact_integral():
    rng = np.random.default_rng(0)
    group, x = np.repeat(np.arange(1000), 2), rng.normal(size=2000)
    y = x - 1 + 6 * rng.normal(size=1000)[group] + rng.logistic(size=2000) > 0
    fit, grid = sl.ordinal.fit(y, x, groups=group), np.linspace(-7, 7, 281)

    def deviance(theta):  # by the trapezoidal rule, which is exact to rounding here
        eta = theta[0] + theta[1] * x[:, None] + theta[2] * grid
        pairs = special.expit(np.where(y[:, None], eta, -eta)).reshape(1000, 2, -1).prod(axis=1)
        return -np.log(pairs @ stats.norm.pdf(grid) * 0.05).sum()

    found = np.array([*fit.intercepts, *fit.coef, fit.group_sd])
    exact = optimize.minimize(deviance, found)
    assert np.abs((found - exact.x) / [*fit.intercept_se, *fit.se, fit.group_sd_se]).max() < 0.05
    assert_allclose(fit.loglik, -exact.fun, atol=0.1)
    assert_allclose(sl.ordinal.fit(y, x, groups=group, nodes=fit.nodes).coef, fit.coef, rtol=1e-7)
    assert sl.ordinal.fit(y, x, groups=group, nodes=7).nodes == 7 < fit.nodes
    null = sl.ordinal.fit(y, groups=group)
    assert_allclose(fit.lr_test().statistic, 2 * (fit.loglik - null.loglik), atol=0.2)


@pytest.mark.parametrize(("n_groups", "sd"), [(5, 8), (20, 30), (None, 8)])
def test_every_intercept_error_is_within_one_per_cent(n_groups, sd):
    X, y, rng = simulate(1, 700)
    if n_groups is None:
        reach = rng.exponential(sd, (2, 700)) * (rng.random(700) < 0.4)
        fit = sl.ordinal.fit(sl.Observations(y - reach[0], y + reach[1]), X)
    else:
        group = rng.integers(n_groups, size=700)
        fit = sl.ordinal.fit(y + sd * rng.normal(size=n_groups)[group], X, groups=group)
    exact = np.sqrt(fit.joint_cov(np.arange(len(fit.intercepts))).diagonal()[:-2])
    assert_allclose(fit.intercept_se, exact, rtol=0.01)


@pytest.mark.parametrize("n", [80, 1000])
def test_a_pooled_fit_is_no_worse_than_the_parallel_one(n):
    for seed in range(10):
        x, z, noise = np.random.default_rng(seed).normal(size=(3, n))
        y, X = x + 0.3 * z + noise, np.column_stack([x, np.sign(z)])
        plain = sl.ordinal.fit(y, X)
        tied = sl.ordinal.fit(y, X, nonproportional=X[:, 1], constraint=np.tanh)
        assert tied.pooled_levels is not None
        assert tied.loglik >= plain.loglik
        for test in tied.parallel_test()["n0"], plain.parallel_test(constraint=np.tanh)["x1"]:
            assert_allclose(test.statistic, 2 * (tied.loglik - plain.loglik), atol=1e-7)


@pytest.mark.parametrize("empty", [(0, 0), (1, 2), (1, 3)])
def test_a_test_reaches_the_supremum_where_an_arm_misses_a_level(empty):
    counts = np.array([[9, 14, 11, 6], [4, 8, 13, 15]])
    counts[empty] = 0
    arm, y = np.indices(counts.shape).reshape(2, -1)
    fit = sl.ordinal.fit(y, arm, weights=counts.ravel())
    saturated = special.xlogy(counts, counts / counts.sum(axis=1, keepdims=True)).sum()
    test = fit.parallel_test()["x0"]
    assert_allclose(test.statistic, 2 * (saturated - fit.loglik), atol=1e-4)
    assert (test.df, test.reason) == (2, None)


def test_one_term_does_not_cost_the_others_their_test():
    rng = np.random.RandomState(2)
    score, group = rng.normal(0.65, 0.12, 80), np.arange(80) % 2
    grade = np.digitize(15 * score + 0.5 * group + rng.logistic(size=80), [8.3, 10, 11.5])
    data = {"score": score, "group": group, "site": np.arange(80) // 8}
    tests = sl.ordinal.fit(grade, "score + group", data=data).parallel_test()
    assert_allclose(tests["group"].statistic, 2.5329497, atol=1e-5)  # SciPy, on both likelihoods
    tests = sl.ordinal.fit(grade, "score + C(site)", data=data).parallel_test()
    assert np.isnan([tests["C(site)"].statistic, tests["C(site)"].p_value]).all()
    assert "nonproportional" in tests["C(site)"].reason
    assert tests["score"].statistic > 0


def test_a_factor_is_one_term():
    X, latent, rng = simulate(2, 900)
    data, y = {"x": X[:, 0], "arm": rng.choice(list("abc"), 900)}, np.digitize(latent, [-1, 0, 1])
    fit = sl.ordinal.fit(y, "x + arm", data=data)
    tests, free = fit.parallel_test(), sl.ordinal.fit(y, "x", nonproportional="arm", data=data)
    assert list(tests) == ["x", "arm"]
    assert_allclose(tests["arm"][:2], [2 * (free.loglik - fit.loglik), 4])
    assert_allclose(free.parallel_test()["arm"], tests["arm"])
    X = {"x": X[:, 0], "b": data["arm"] == "b", "c": data["arm"] == "c"}
    assert_allclose(tests["arm[T.b]"], sl.ordinal.fit(y, X).parallel_test()["b"])


def test_weights_that_are_not_whole_need_their_units_named():
    X, y, rng = simulate(3, 200)
    weights = rng.uniform(0.5, 2, 200)
    fit = sl.ordinal.fit(y, X, weights=weights)
    with pytest.raises(sl.DomainError, match='clusters="records"'):
        fit.robust_cov()
    assert_allclose(fit.robust_cov("records"), fit.robust_cov(np.arange(200)))
    rescaled = sl.ordinal.fit(y, X, weights=1e-200 * weights)
    assert_allclose(rescaled.robust_cov("records"), fit.robust_cov("records"), rtol=1e-7)


@pytest.mark.parametrize("as_generator", [False, True])
def test_residuals_with_the_seed_that_made_the_data(as_generator):
    y = np.digitize(np.random.default_rng(0).logistic(size=20_000), [-1, 1])
    rng = np.random.default_rng(0) if as_generator else 0
    scores = sl.ordinal.fit(y).residuals(rng=rng)
    assert abs(scores.std() - 1) < 0.03
    assert abs(np.corrcoef(scores[1:], scores[:-1])[0, 1]) < 0.03


def test_running_out_of_steps_is_not_given_another_cause():
    rng = np.random.default_rng(0)
    group = np.arange(1200) // 6
    y = 15 * rng.normal(size=200)[group] + rng.logistic(size=1200)
    for max_iter in range(5):
        with pytest.raises(sl.ConvergenceError, match="max_iter was reached"):
            sl.ordinal.fit(y, groups=group, link="cauchit", max_iter=max_iter)
