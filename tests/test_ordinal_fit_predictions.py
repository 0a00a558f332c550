"""Predictions, residuals and the plot of an ordinal fit."""

import tracemalloc

import matplotlib
import mpmath
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import stablelik as sl
from ordinal_oracle import CDF, LINKS, simulate

matplotlib.use("agg")


def check_predictions(fit, exceedance, X, **terms):
    """`exceedance` is the expected P(Y >= level), from the second level on."""
    padded = np.pad(exceedance, [(0, 0), (1, 1)], constant_values=(1, 0))
    probabilities = -np.diff(padded)
    assert_allclose(fit.predict_proba(X, **terms), probabilities, atol=1e-13)
    between = np.concatenate([[-np.inf], fit.levels[:-1] + np.diff(fit.levels) / 2, [np.inf]])
    assert_allclose(fit.predict_exceedance(X, between, **terms), padded, atol=1e-13)
    assert_allclose(fit.predict_exceedance(X, fit.levels, **terms), padded[:, :-1], atol=1e-13)
    assert_allclose(fit.predict_mean(X, **terms), probabilities @ fit.levels, atol=1e-11)
    q = np.array([0.01, 0.3, 0.5, 0.99])
    expected = fit.levels[(1 - padded[:, 1:, None] < q).sum(axis=1)]
    assert_array_equal(fit.predict_quantile(X, q, **terms), expected)
    assert (fit.predict_quantile(X, [0, 1], **terms) == fit.levels[[0, -1]]).all()


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("n_new", [3, 3000])
def test_predictions_follow_the_model(link, n_new):
    X, y, rng = simulate(0, 150, link)
    fit = sl.ordinal.fit(y, X + 2, link=link, offset=rng.normal(1, 0.2, 150))
    new, offset = rng.normal(2, 1, (n_new, 2)), rng.normal(size=n_new)
    ends = fit.intercepts + (new @ fit.coef + offset)[:, None]
    check_predictions(fit, CDF[link](ends), new, offset=offset)


@pytest.mark.parametrize("constraint", [None, np.sqrt])
def test_predictions_with_effects_and_groups(constraint):
    X, latent, rng = simulate(1, 800)
    Z, codes = rng.integers(2, size=(800, 2)), rng.integers(20, size=800)
    y = np.digitize(latent + rng.normal(size=20)[codes], [-2, -1, 0, 1, 2])
    groups = np.array([f"site {code:02}" for code in codes])
    fit = sl.ordinal.fit(y, X, nonproportional=Z, constraint=constraint, groups=groups)
    ends = fit.intercepts + (X @ fit.coef)[:, None] + Z @ fit.gamma.T
    check_predictions(fit, CDF["logit"](ends), X, nonproportional=Z)
    check_predictions(fit, CDF["logit"](ends), X, nonproportional=Z, groups="a new site")
    ends += fit.group_effects[codes, None]
    check_predictions(fit, CDF["logit"](ends), X, nonproportional=Z, groups=list(groups))
    with pytest.raises(sl.DomainError, match="those of the fit are like 'site 00'"):
        fit.predict_mean(X, nonproportional=Z, groups=codes)
    far = np.array([[0, 1], [1e3, 0], [-1e3, 0]])
    for predict in (fit.predict_proba, fit.predict_mean):
        with pytest.raises(sl.DomainError, match=r"curves cross for the record at index [12]"):
            predict(X[:3], nonproportional=far)


def test_far_probabilities_keep_their_digits():
    X, y, _ = simulate(2, 40, "probit")
    fit = sl.ordinal.fit(y, X, link="probit")
    with mpmath.workdps(40):
        tails = [mpmath.ncdf(-mpmath.mpf(a) - 30) for a in fit.intercepts]
        expected = [float(tail) for tail in np.diff([0, *tails])]
    assert_allclose(fit.predict_proba([[0, 0]], offset=30)[0, :-1], expected, rtol=1e-11)


def test_predictions_need_little_memory():
    X, y, _ = simulate(3, 20_000)
    fit = sl.ordinal.fit(y, X)
    tracemalloc.start()
    means = fit.predict_mean(X)
    fit.predict_quantile(X, [0.1, 0.9])
    fit.predict_exceedance(X, [0.0, 1.0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert_allclose(means[:5], fit.predict_proba(X[:5]) @ fit.levels, atol=1e-13)
    assert fit.predict_mean(X[:0]).shape == (0,)


@pytest.mark.parametrize("link", LINKS)
def test_residuals_are_standard_normal(link):
    X, latent, rng = simulate(4, 3000, link)
    y, limits = np.digitize(latent, [-1, 0, 1]) * 1.0, rng.integers(6, size=3000)
    obs = sl.Observations.right_censored(np.minimum(y, limits), censored=y > limits)
    scores = sl.ordinal.fit(obs, X, link=link).residuals(rng=0, repeats=2)
    assert scores.shape == (2, 3000)
    assert stats.kstest(scores[0], "norm").pvalue > 0.01
    assert abs(np.corrcoef(scores[1], X[:, 0])[0, 1]) < 0.04


def test_residuals_far_out_and_without_weight():
    y, offset = np.tile([0, 1], 1000), np.zeros(2000)
    weights = np.ones(2000)
    offset[:2], weights[:3] = [100, -100], [1e-9, 1e-9, 0]
    scores = sl.ordinal.fit(y, link="probit", offset=offset, weights=weights).residuals(rng=0)
    assert_allclose(scores[:2], [-100, 100], atol=0.1)
    assert np.isnan(scores).tolist() == (weights == 0).tolist()


def test_plot_draws_the_predictions():
    X, y, _ = simulate(5, 10_000)
    fit = sl.ordinal.fit(y, X)
    figure = sl.plot.exceedance(fit, X[:2], labels=["_a $5", "b $^"], xlabel="cost in $ or $^")
    figure.canvas.draw()
    positions, heights = figure.axes[0].lines[1].get_data()
    assert len(positions) < 6001
    assert_array_equal(positions[[0, -1]], fit.levels[[0, -1]])
    assert_allclose(heights, fit.predict_exceedance(X[1:2], positions)[0])
    assert len(figure.axes[0].get_legend().get_texts()) == 2

    y = pd.Categorical(["$^$", "a", "a"], ["a", "$^$"], ordered=True)
    axes = pyplot.figure().subplots()
    sl.plot.exceedance(sl.ordinal.fit(y), ax=axes).canvas.draw()
    assert_allclose(axes.lines[0].get_ydata(), [1, 1 / 3])
    pyplot.close("all")
