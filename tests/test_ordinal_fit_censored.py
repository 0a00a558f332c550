"""The ordinal fit of censored outcomes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import stablelik as sl
from ordinal_oracle import LINKS, level_ranges, logit_information, simulate


@pytest.mark.parametrize("link", LINKS)
def test_right_censoring_gives_kaplan_meier(link):
    rng = np.random.default_rng(0)
    times, censored = rng.integers(1, 60, 200) * 1.0, rng.random(200) < 0.4
    times[:3], censored[:3] = [60, 60, 0.5], [False, True, True]
    fit = sl.ordinal.fit(sl.Observations.right_censored(times, censored=censored), link=link)
    curve = stats.ecdf(stats.CensoredData.right_censored(times, censored)).sf
    assert_array_equal(fit.levels[:-1], np.unique(times[~censored]))
    assert fit.level_bounds[-1, 1] == np.inf
    grid = np.arange(0.25, 62)
    assert_allclose(fit.predict_exceedance(None, grid)[0], curve.evaluate(grid), rtol=1e-12)


def test_left_censoring_is_strict_and_mirrors_right_censoring():
    X, y, rng = simulate(1, 150)
    y, censored = np.round(y), rng.random(150) < 0.3
    censored[y.argmin()] = True
    left = sl.ordinal.fit(sl.Observations.left_censored(y, censored=censored), X)
    right = sl.ordinal.fit(sl.Observations.right_censored(-y, censored=censored), X)
    assert left.levels[0] < y.min()
    assert_array_equal(left.levels, -right.levels[::-1])
    assert_allclose(left.coef, -right.coef, rtol=1e-10)
    assert_allclose(left.intercept_se, right.intercept_se[::-1], rtol=1e-7)


def test_closed_intervals_share_their_ends():
    fit = sl.ordinal.fit(sl.Observations([0, 1, 1, 3], [1, 1, 2, 4]), closed="both")
    assert fit.level_bounds.tolist() == [[1, 1], [3, 4]]
    assert_allclose(fit.predict_proba(), [[0.75, 0.25]])


def inspected(y, rng, spacing):
    """Intervals between inspections that have nothing to do with y."""
    visits = np.cumsum(rng.exponential(spacing, (len(y), 40)), axis=1) - 4
    visits = np.pad(visits, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    last = (visits < y[:, None]).sum(axis=1) - 1
    return visits[np.arange(len(y)), last], visits[np.arange(len(y)), last + 1]


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("exact_share", [0, 0.2])
def test_interval_censoring_gives_turnbull(link, exact_share):
    rng = np.random.default_rng(2)
    y = rng.logistic(size=500)
    lower, upper = np.where(rng.random(500) < exact_share, y, inspected(y, rng, 1.0))
    fit = sl.ordinal.fit(sl.Observations(lower, upper), link=link)
    mass = fit.predict_proba()[0]
    first, last = level_ranges(fit.levels, lower, upper)
    cells = np.array([mass[a : b + 1].sum() for a, b in zip(first, last, strict=True)])
    assert mass.min() > 1e-6
    assert_allclose(fit.loglik, np.log(cells).sum(), rtol=1e-12)
    # A mixture is the maximum if and only if no point's mean likelihood ratio exceeds 1.
    ends = np.unique(np.concatenate([lower, upper]))[1:-1]
    points = np.concatenate([ends[:-1] + np.diff(ends) / 2, y])[:, None]
    assert (((lower <= points) & (points <= upper)) / cells).mean(axis=1).max() < 1 + 1e-7


def test_current_status_data_give_isotonic_regression():
    rng = np.random.default_rng(3)
    visits = np.sort(rng.normal(size=2000))
    happened = rng.normal(size=2000) < visits
    obs = sl.Observations(np.where(happened, -np.inf, visits), np.where(happened, visits, np.inf))
    survival = sl.ordinal.fit(obs).predict_exceedance(None, visits)[0]
    assert_allclose(1 - survival, optimize.isotonic_regression(happened).x, atol=1e-10)


@pytest.mark.parametrize("link", LINKS)
def test_covariates_change_which_levels_have_mass(link):
    X, y, rng = simulate(4, 400, link, coef=(1.5, -1.0))
    lower, upper = inspected(y, rng, 1.0)
    fit = sl.ordinal.fit(sl.Observations(lower, upper), X, link=link)
    # With a level at every gap between ends, no move of the intercepts in order can gain.
    ends = np.unique(np.concatenate([lower, upper]))[1:-1]
    fine = np.nextafter(ends, -np.inf)
    fine = np.append(fine[(fine >= fit.levels[0]) & (fine < fit.levels[-1])], fit.levels[-1])
    intercepts = fit.intercepts[np.searchsorted(fit.levels, fine[1:]) - 1]
    first, last = level_ranges(fine, lower, upper)
    found = sl.ordinal.gradient(first, intercepts, X @ fit.coef, link=link, highest=last)
    assert_allclose(found.value, fit.loglik, rtol=1e-12)
    assert np.cumsum(found.d_intercepts).max() < 1e-5
    assert np.abs(found.d_eta @ X).max() < 1e-7
    assert np.abs((fit.coef - [1.5, -1.0]) / fit.se).max() < 3.5
    null = sl.ordinal.fit(sl.Observations(lower, upper), link=link)
    assert_allclose(fit.lr_test().statistic, 2 * (fit.loglik - null.loglik))


@pytest.mark.parametrize(
    ("n", "reach", "rtol"), [(1500, 8, 1e-7), (950, 900, 1e-7), (1800, 900, 2e-3)]
)
def test_intervals_off_the_band(n, reach, rtol):
    X, y, rng = simulate(5, n)
    rank = np.argsort(np.argsort(y))
    spans = rng.integers(reach, size=(2, n)) * (rng.random(n) < 0.35)
    lower, upper = rank - spans[0] * 1.0, rank + spans[1] * 1.0
    fit = sl.ordinal.fit(sl.Observations(lower, upper), X, closed="both")
    ranges = level_ranges(fit.levels, lower, upper)
    gradient, information = logit_information(*ranges, X, fit.intercepts, fit.coef)
    cov, count = np.linalg.inv(information), len(fit.intercepts)
    assert np.abs(cov @ gradient).max() < 1e-8
    chosen = [3, 400, count, count + 1]
    assert_allclose(fit.joint_cov([3, 400]), cov[np.ix_(chosen, chosen)], rtol=1e-6)
    assert_allclose(fit.intercept_se, np.sqrt(cov.diagonal()[:count]), rtol=rtol)
