"""Estimates and covariances of the ordinal fit, against a dense model in SciPy."""

import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import stablelik as sl
from ordinal_oracle import LINKS, Oracle, level_ranges, logit_information, simulate


def censor(y, rng):
    """Whole numbers 0..3, some of them known only as a range."""
    kind = rng.choice(4, len(y), p=[0.7, 0.1, 0.1, 0.1])
    lower = np.where((kind == 1) & (y < 3), -np.inf, y - ((kind == 2) & (y > 0)))
    upper = np.where((kind == 2) & (y > 0), np.inf, y + ((kind == 1) & (y < 3)) + (kind == 3))
    return lower, upper


@pytest.mark.parametrize(
    ("effects", "grouped", "censored", "extras"),
    list(itertools.product(["none", "free", "constrained"], *[[False, True]] * 3)),
)
def test_every_combination_is_the_maximum(effects, grouped, censored, extras):
    seed = len(effects) + 16 * grouped + 32 * censored + 64 * extras
    link, n = LINKS[(len(effects) + 2 * grouped + censored + extras) % 5], 240
    X, latent, rng = simulate(seed, n, link)
    groups = rng.integers(30, size=n)
    y = np.digitize(latent + grouped * rng.normal(0, 0.7, 30)[groups], [-1.2, 0, 1.2]) * 1.0
    X = X * [2, 0.5] + [1, -1]
    lower, upper = censor(y, rng) if censored else (y, y)

    oracle = Oracle(*level_ranges(np.arange(4), lower, upper), X, link)
    options = {}
    if extras:
        options["weights"] = oracle.weights = rng.choice([0, 0.5, 1, 2], n)
        options["offset"] = oracle.offset = rng.normal(1, 0.3, n)
        options["penalty"] = oracle.penalty = np.array([[3.0, 1.0], [1.0, 2.0]])
    if effects != "none":
        options["nonproportional"] = oracle.Z = rng.integers(2, size=(n, 1)) + 1.0
    if effects == "constrained":
        options["constraint"], oracle.shape = np.sqrt, np.sqrt([1, 2, 3])
    if grouped:
        options["groups"], oracle.groups = groups, groups
        options["nodes"] = oracle.nodes = 1 if censored else 4
    fit = sl.ordinal.fit(sl.Observations(lower, upper), X, link=link, closed="both", **options)

    if grouped:
        oracle.modes = np.bincount(fit.group_labels, fit.group_effects, 30)
    theta = oracle.pack(fit)
    step, cov = oracle.newton(theta)
    errors = np.sqrt(cov.diagonal())
    assert_allclose(fit.loglik, oracle.loglik(theta), atol=1e-5 if grouped else 1e-10)
    assert np.abs(step / errors).max() < 1e-3
    assert_allclose(fit.joint_cov([0, 1, 2]), cov[:5, :5], rtol=2e-3, atol=1e-4)
    effect_se = fit.gamma_se.ravel() if fit.constraint_se is None else fit.constraint_se
    found = [*fit.intercept_se, *fit.se, *effect_se, *([fit.group_sd_se] if grouped else [])]
    assert_allclose(found, errors, rtol=1e-3)
    shrinkage = np.trace(cov[3:5, 3:5] @ oracle.penalty) if extras else 0
    assert_allclose(fit.aic, 2 * (len(theta) - shrinkage - fit.loglik), atol=1e-3)
    if grouped:
        assert_allclose(fit.group_effects, oracle.modes[fit.group_labels], atol=1e-5)

    clusters = groups // 2
    scores = oracle.scores(theta) * (1 if grouped else np.reshape(oracle.weights, (-1, 1)))
    totals = pd.DataFrame(scores).groupby(np.arange(30) // 2 if grouped else clusters).sum()
    influence = totals.to_numpy() @ cov[:, 3:5]
    assert_allclose(fit.robust_cov(clusters), influence.T @ influence, rtol=3e-3, atol=1e-5)

    copy = pickle.loads(pickle.dumps(fit))
    assert str(copy.summary()) == str(fit.summary())
    assert_array_equal(copy.residuals(rng=1), fit.residuals(rng=1))


def test_continuous_outcome_has_exact_errors():
    X, y, _ = simulate(0, 300, coef=(1.0, -0.5, 0.2, 0.0, 2.0))
    X += 3
    fit = sl.ordinal.fit(y, X)
    rank = np.argsort(np.argsort(y))
    gradient, information = logit_information(rank, rank, X, fit.intercepts, fit.coef)
    cov = np.linalg.inv(information)
    assert_array_equal(fit.levels, np.sort(y))
    assert np.abs(cov @ gradient).max() < 1e-9
    assert_allclose(fit.intercept_se, np.sqrt(cov.diagonal()[:299]), rtol=1e-7)
    chosen = [7, 298, 0, *range(299, 304)]
    assert_allclose(fit.joint_cov([7, -1, 0]), cov[np.ix_(chosen, chosen)], rtol=1e-6)


@pytest.mark.parametrize("link", LINKS)
def test_without_covariates_it_is_the_empirical_distribution(link):
    y = np.random.default_rng(1).integers(400, size=1000)
    levels, counts = np.unique(y, return_counts=True)
    fit = sl.ordinal.fit(y, link=link)
    assert_array_equal(fit.levels, levels)
    assert_allclose(fit.predict_proba()[0], counts / 1000, rtol=1e-11)
    assert_allclose(fit.loglik, counts @ np.log(counts / 1000), rtol=1e-14)


@pytest.mark.parametrize("link", LINKS)
def test_converges_on_a_skewed_outcome_with_outliers(link):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(3000, 3))
    y = np.exp(X @ [3.0, 1.0, -2.0] + 0.3 * rng.normal(size=3000))
    y[X[:, 0].argsort()[[0, 1, -1, -2]]] = [1e12, 1e11, 1e-12, 1e-11]
    fit = sl.ordinal.fit(y, X, link=link)
    level = np.searchsorted(fit.levels, y)
    least = sl.ordinal.pointwise(level, fit.intercepts, X @ fit.coef, link=link).min()
    assert least < np.log(1e-13) or link == "cauchit"
    gradient = sl.ordinal.gradient(level, fit.intercepts, X @ fit.coef, link=link)
    assert np.abs(gradient.d_eta @ X * fit.se).max() < 1e-7
    assert np.abs(gradient.d_intercepts).max() < 1e-4
    assert_allclose(fit.loglik, gradient.value, rtol=1e-12)


@pytest.mark.parametrize("n_columns", [1, 4, 7, 13, 30])
def test_two_threads_and_any_width_give_the_dense_answer(n_columns):
    X, latent, rng = simulate(3, 9000, coef=np.linspace(-0.5, 0.7, n_columns))
    y = np.clip(np.round(4 * latent), -12, 12)
    upper = y + np.where(rng.random(9000) < 0.1, rng.integers(9, size=9000), 0)
    threads = sl.get_num_threads()
    try:
        sl.set_num_threads(3)
        fit = sl.ordinal.fit(sl.Observations(y, upper), X, closed="both")
    finally:
        sl.set_num_threads(threads)
    ranges = level_ranges(fit.levels, y, upper)
    gradient, information = logit_information(*ranges, X, fit.intercepts, fit.coef)
    cov = np.linalg.inv(information)
    assert np.abs(cov @ gradient).max() < 1e-10
    assert_allclose(fit.joint_cov(range(24)), cov, rtol=1e-6, atol=1e-11)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(LINKS[:4]), st.booleans())
def test_a_weight_is_a_frequency(seed, link, grouped):
    X, y, rng = simulate(seed, 60, link)
    weights, groups = rng.integers(4, size=60), np.arange(60) % 6 if grouped else None
    weighted = sl.ordinal.fit(y, X, link=link, weights=weights, groups=groups)
    rows = rng.permutation(np.repeat(np.arange(60), weights))
    repeated = sl.ordinal.fit(y[rows], X[rows], link=link, groups=groups[rows] if grouped else None)
    assert_array_equal(weighted.levels, repeated.levels)
    for name in ("coef", "cov", "intercepts", "intercept_se", "loglik", "aic"):
        assert_allclose(getattr(weighted, name), getattr(repeated, name), rtol=1e-6, atol=1e-8)
    assert_allclose(weighted.robust_cov(), repeated.robust_cov(), rtol=1e-6, atol=1e-9)
    assert_allclose(weighted.lr_test(), repeated.lr_test(), rtol=1e-6)


def test_reversing_the_outcome_mirrors_the_link():
    X, y, _ = simulate(4, 200, "loglog")
    fit, mirrored = sl.ordinal.fit(y, X, link="loglog"), sl.ordinal.fit(-y, X, link="cloglog")
    assert_allclose(mirrored.coef, -fit.coef, rtol=1e-11)
    assert_allclose(mirrored.intercepts, -fit.intercepts[::-1], atol=1e-11)


def test_units_and_origins_change_nothing():
    X, y, _ = simulate(5, 500)
    X = np.round(X * 1024) / 1024
    units, origins = np.array([1e-200, 1.0]), np.array([0, 2.0**31])
    fit = sl.ordinal.fit(y, X)
    moved = sl.ordinal.fit(y, X * units + origins, offset=np.full(500, 1e12))
    assert_allclose(moved.coef * units, fit.coef, rtol=1e-10)
    assert_allclose(moved.se * units, fit.se, rtol=1e-8)
    probabilities = moved.predict_proba(X[:3] * units + origins, offset=1e12)
    assert_allclose(probabilities, fit.predict_proba(X[:3]), rtol=1e-9)


def test_nearly_collinear_columns_keep_their_digits():
    X, y, _ = simulate(6, 400)
    mixing = np.array([[1, 1], [0, 2.0**-20]])
    fit, mixed = sl.ordinal.fit(y, X), sl.ordinal.fit(y, X @ mixing)
    assert_allclose(mixing @ mixed.coef, fit.coef, rtol=1e-8)
    assert_allclose(mixed.intercept_se, fit.intercept_se, rtol=1e-6)


def test_every_double_can_be_kept():
    y = [1.0, np.nextafter(1.0, 2), 1.0, 0.0, -0.0]
    assert len(sl.ordinal.fit(y, merge_ties=False).levels) == 3
    assert sl.ordinal.fit(np.array([0, 1, 1]) + 2**60).levels.tolist() == [2**60, 2**60 + 1]


def test_categoricals_keep_their_order_and_lose_unused_levels():
    X, latent, _ = simulate(7, 200)
    codes = np.digitize(latent, [-1, 1])
    names, labels = ["none", "mild", "unused", "bad"], np.array(["none", "mild", "bad"])[codes]
    expected = sl.ordinal.fit(codes, X)
    for y in (
        pd.Categorical(labels, names, ordered=True),
        pd.Series(pd.Categorical(labels, names, ordered=True)),
        pl.Series(labels, dtype=pl.Enum(names)),
    ):
        fit = sl.ordinal.fit(y, X)
        assert fit.levels.tolist() == ["none", "mild", "bad"]
        assert_allclose(fit.coef, expected.coef, rtol=1e-12)
        found = fit.predict_exceedance(X, ["mild", "unused", "bad"])
        assert_allclose(found, expected.predict_exceedance(X, [1, 2, 2]), rtol=1e-12)
        assert_array_equal(
            fit.predict_quantile(X, 0.5), fit.levels[expected.predict_quantile(X, 0.5)]
        )
        assert_allclose(fit.predict_mean(X, values=[0, 1, 2]), expected.predict_mean(X))
        assert "y >= bad" in fit.summary()
        with pytest.raises(sl.DomainError, match="values="):
            fit.predict_mean(X)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_formulas_are_applied_again_at_prediction(frame):
    X, latent, rng = simulate(8, 300)
    site, z = rng.choice(["a", "b", "c"], 300), rng.integers(2, size=300)
    data = frame({"age": X[:, 0], "site": site, "z": z, "y": np.digitize(latent, [-1, 0, 1])})
    fit = sl.ordinal.fit(data["y"], "center(age) + site", data=data, nonproportional="z")
    columns = np.column_stack([X[:, 0] - X[:, 0].mean(), site == "b", site == "c"])
    expected = sl.ordinal.fit(data["y"], columns, nonproportional=z)
    assert fit.names == ["center(age)", "site[T.b]", "site[T.c]"]
    probabilities = expected.predict_proba(columns[:2], nonproportional=z[:2])
    copy = pickle.loads(pickle.dumps(fit))
    for terms in (None, "z", data[:2]):
        assert_allclose(copy.predict_proba(data[:2], nonproportional=terms), probabilities)


def test_likelihood_ratio_and_intervals():
    X, latent, rng = simulate(9, 150, coef=(0.3, 0.0))
    y, offset = np.digitize(latent, [-1, 1]), rng.normal(size=150)
    for options in ({}, {"offset": offset}, {"groups": np.arange(150) % 10}):
        fit = sl.ordinal.fit(y, X, **options)
        statistic = 2 * (fit.loglik - sl.ordinal.fit(y, **options).loglik)
        assert_allclose(fit.lr_test(), [statistic, 2, stats.chi2.sf(statistic, 2)], rtol=1e-9)
    assert_allclose(fit.conf_int(0.9)[:, 1], fit.coef + special.ndtri(0.95) * fit.se)


def test_robust_covariance_counts_each_record():
    X, latent, _ = simulate(10, 200, "cauchit")
    y = np.digitize(latent, [-1, 1])
    fit, oracle = sl.ordinal.fit(y, X, link="probit"), Oracle(y, y, X, "probit")
    influence = oracle.scores(oracle.pack(fit)) @ oracle.newton(oracle.pack(fit))[1][:, 2:]
    assert_allclose(fit.robust_cov(), influence.T @ influence, rtol=1e-4)


def test_a_penalty_gives_a_maximum_where_there_was_none():
    X = np.repeat(np.arange(8.0)[:, None], 2, axis=1)
    y = np.arange(8) // 3
    fit = sl.ordinal.fit(y, X, penalty=0.5)
    oracle = Oracle(y, y, X, penalty=0.5 * np.eye(2))
    assert np.abs(oracle.newton(oracle.pack(fit))[0]).max() < 1e-4
    assert_allclose(sl.ordinal.fit(y, X, penalty=[0.5, 0.5]).coef, fit.coef)


@pytest.mark.parametrize("link", LINKS[:4])
def test_starting_values(link):
    X, y, _ = simulate(11, 100, link)
    fit = sl.ordinal.fit(y, X, link=link)
    assert sl.ordinal.fit(y, X, link=link, start=fit).n_iter == 0
    assert sl.ordinal.fit(y, X, link=link, start=[*fit.intercepts, *fit.coef]).n_iter == 0
    assert_allclose(sl.ordinal.fit(y, X, link=link, start=[-9, 9]).coef, fit.coef, rtol=1e-10)
    with pytest.raises(sl.ConvergenceError, match="max_iter") as caught:
        sl.ordinal.fit(y, X, link=link, max_iter=1)
    resumed = sl.ordinal.fit(y, X, link=link, start=caught.value.last_iterate)
    assert resumed.n_iter == fit.n_iter - 1


def test_many_levels_make_a_short_summary_and_leave_the_data_alone():
    X, y, _ = simulate(12, 50_000)
    X.flags.writeable = y.flags.writeable = False
    fit = sl.ordinal.fit(y, X)
    assert np.abs((fit.coef - [0.8, -0.5]) / fit.se).max() < 3.5
    assert np.abs((fit.intercepts + fit.levels[1:]) / fit.intercept_se)[50:-50].max() < 4
    assert len(fit.summary().splitlines()) < 25
    assert "5 of 49,999 intercepts" in fit.summary()


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("n", [20, 5000])
def test_a_strong_skewed_covariate_leaves_intercepts_in_straight_tails(link, n):
    for seed in range(40 if n == 20 else 2):
        X, _, rng = simulate(seed, n)
        X[:, 0] = np.exp(1.5 * X[:, 0])
        offset = rng.normal(size=n)
        level = np.argsort(np.argsort(X @ [2, 1] * n**0.3 / 2 + rng.logistic(size=n)))
        fit = sl.ordinal.fit(level, X, link=link, offset=offset, max_iter=70)
        found = sl.ordinal.gradient(level, fit.intercepts, X @ fit.coef + offset, link=link)
        assert_allclose(found.value, fit.loglik, rtol=1e-9)
        assert np.abs(found.d_intercepts).max() < 1e-6 * n
        assert np.abs(found.d_eta @ X).max() < 1e-6 * n


def test_joint_cov_takes_a_tuple_of_indices():
    fit = sl.ordinal.fit([0, 0, 1, 1, 2, 2])
    np.testing.assert_array_equal(fit.joint_cov((0, 1)), fit.joint_cov([0, 1]))
