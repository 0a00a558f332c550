"""Values that differ only by rounding error, in outcomes, thresholds and limits."""

import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal

import stablelik as sl

rng = np.random.default_rng(0)


def test_ties_that_subtraction_broke_match_orm():
    rng, arm = np.random.RandomState(0), np.arange(200) % 2
    before = rng.normal(7.5, 1, 200).round(1)
    after = (before - 0.1 * arm + rng.normal(0, 0.15, 200)).round(1)
    fit = sl.ordinal.fit(after - before, arm)
    found = [len(fit.levels), fit.coef[0], fit.predict_exceedance([0], 0.1)[0]]
    assert_allclose(found, [9, -1.08928014, 0.305211718], rtol=1e-6)
    assert "13 merged" in fit.summary()
    assert len(sl.ordinal.fit(after - before, arm, merge_ties=False).levels) == 22


@pytest.mark.parametrize(
    ("mean", "dtype", "change"),
    [
        *((mean, np.float64, lambda d: d) for mean in (7.5, 200, 1e6)),
        *((mean, np.float32, lambda d: d) for mean in (7.5, 200)),
        (200, np.float64, lambda d: d / 12),
        (200, np.float64, lambda d: 2.54 * (d - 0.1)),
    ],
)
@pytest.mark.parametrize("n", [15, 3000])
def test_differences_fit_like_their_whole_steps(mean, dtype, change, n):
    rng = np.random.default_rng(n)
    before, steps = rng.normal(mean, mean / 5, n).round(1), rng.integers(-5, 6, n)
    y = change((before + steps / 10).round(1).astype(dtype) - before.astype(dtype))
    at = np.arange(-5, 6)
    for outcome in y, sl.Observations(y, y):
        fit = sl.ordinal.fit(outcome)
        assert len(fit.levels) == len(set(steps))
        assert_allclose(
            fit.predict_exceedance(None, change(at / 10))[0], (steps[:, None] >= at).mean(0)
        )
        assert_allclose(
            fit.predict_survival(None, change(at / 10))[0], (steps[:, None] > at).mean(0)
        )


DAYS = 1.7e9 + 86400 * np.arange(300)[:, None]


@pytest.mark.parametrize(
    "y",
    [
        10 ** -rng.uniform(0, 300, 2000),
        np.append(10.0 ** -np.arange(20, 301, 7), np.arange(100) / 100),
        1.7e9 + np.arange(2000) * 1e-3,
        1.7e9 + np.arange(2000) * 1e-6,
        (DAYS + np.arange(3) * 1e-3).ravel(),
        (1e6 * DAYS + np.arange(3)).ravel(),
        2.0 ** -np.arange(200),
        1 + np.arange(50) * 1e-15,
        rng.normal(size=100_000),
        rng.normal(size=5000).astype(np.float32),
        np.array([0, 1e-15, 1, 1 + 1e-12, 2]),
    ],
)
def test_distinct_values_stay_apart(y):
    fit, distinct = sl.ordinal.fit(y), np.unique(y)
    assert_array_equal(fit.levels, distinct)
    between = (distinct[:-1] + np.diff(distinct.astype(float)) / 2)[:20]
    assert_allclose(fit.predict_exceedance(None, between)[0], (y[:, None] >= between).mean(0))


def test_the_ends_of_intervals_and_limits_are_merged_too():
    low = np.arange(10) * 0.1
    fit = sl.ordinal.fit(sl.Observations(low, low + 0.1))
    assert_allclose(fit.predict_proba()[0], 0.1)
    # Censored at 0.3, so after the event then.
    obs = sl.Observations.right_censored([0.1 + 0.2, 0.3, 0.5, 0.9], event=[1, 0, 1, 1])
    assert_allclose(sl.ordinal.fit(obs).predict_survival(None, [0.3, 0.5])[0], [0.75, 0.375])


@pytest.mark.parametrize("merge_ties", [True, False])
def test_float32_levels_meet_their_thresholds(merge_ties):
    values = np.array([0.1, 0.4, 0.7, 1.0])
    y = rng.choice(values, 400)
    for data, at in (y.astype(np.float32), values), (y, values.astype(np.float32)):
        fit = sl.ordinal.fit(data, merge_ties=merge_ties)
        assert_allclose(fit.predict_exceedance(None, at)[0], (y[:, None] >= values).mean(0))
        assert_allclose(fit.predict_survival(None, at)[0], (y[:, None] > values).mean(0))


def test_float32_values_meet_their_limits():
    values = np.float32([0.7, 0.8, 0.9, 1.1])
    assert float(values[0]) < 0.7 < 1.1 < float(values[3])
    obs = sl.Observations.from_limits(values, lloq=0.7, below=0, uloq=1.1, above=0)
    assert_array_equal(obs.lower[[0, 3]], [0.7, 1.1])
    assert_array_equal(sl.Observations(values[3], 1.1).lower, 1.1)
    with pytest.raises(sl.DomainError, match="under lloq"):
        sl.Observations.from_limits(values, lloq=0.70001, below=0)

    single, double = (sl.Observations(y, y) for y in (values, [0.7, 0.8, 0.9, 1.1]))
    for call in (
        lambda obs: sl.censored.loglik(obs, 1.0, 0.3, truncation=(0.7, 1.1)),
        lambda obs: sl.residuals.quantile(obs, 1.0, 0.3, truncation=(0.7, inf)),
        lambda obs: sl.censored.fit(obs, truncation=(0.7, inf)).loglik,
    ):
        assert_allclose(call(single), call(double), rtol=1e-5)
