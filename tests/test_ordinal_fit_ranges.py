"""The ends of intervals in the ordinal fit, and predictions from levels that are ranges."""

import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal

import stablelik as sl
from ordinal_oracle import simulate

# Months between which the breast was seen to retract, after radiotherapy alone and with
# chemotherapy. From Finkelstein and Wolfe (1985), Biometrics 41, 933-945.
COSMESIS = (
    "0-5 0-7 0-8 4-11 5-11 5-12 6-10 7-14 7-16 11-15 11-18 17-25 17-25 19-26 19-35 25-37 26-40 "
    "27-34 36-44 36-48 37-44 15- 17- 18- 22- 24- 24- 32- 33- 34- 36- 36- 37- 37- 37- 38- 40- 45- "
    "46- 46- 46- 46- 46- 46- 46- 46-",
    "0-5 0-22 4-8 4-9 5-8 8-12 8-21 10-17 10-35 11-13 11-17 11-20 12-20 13-39 14-17 14-19 15-22 "
    "16-20 16-24 16-24 16-60 17-23 17-26 17-27 18-24 18-25 19-32 22-32 24-30 24-31 30-34 30-36 "
    "33-40 35-39 44-48 11- 11- 13- 13- 13- 21- 23- 31- 32- 34- 34- 35- 48-",
)


@pytest.mark.parametrize("closed", [None, "right", "left"])
def test_proportional_hazards_of_the_cosmesis_data_match_icenreg(closed):
    rows = [
        (*(float(end or inf) for end in entry.split("-")), arm)
        for arm, entries in enumerate(COSMESIS)
        for entry in entries.split()
    ]
    lower, upper, arm = np.transpose(rows)
    fit = sl.ordinal.fit(sl.Observations(lower, upper), arm, link="loglog", closed=closed)
    assert_allclose(fit.loglik, -133.034249, atol=5e-7, rtol=0)


def test_visits_that_share_their_ends():
    last_clear = np.repeat([0.0, 1, 2, 3, 4], [30, 25, 20, 10, 15])
    fit = sl.ordinal.fit(
        sl.Observations(last_clear, np.where(last_clear == 4, inf, last_clear + 1))
    )
    at, by_counting = [0, 0.5, 1, 2, 3, 4], [1, 0.85, 0.70, 0.45, 0.25, 0.15]
    assert_allclose(fit.predict_survival(None, at)[0], by_counting)
    assert_allclose(fit.predict_exceedance(None, at)[0], by_counting)
    assert_allclose(fit.predict_quantile(None, [0, 0.15, 0.5, 0.85, 0.9])[0], [0, 0.5, 1.8, 4, inf])
    assert_allclose(fit.predict_mean(), 0.15 + 0.25 * 1.5 + 0.2 * 2.5 + 0.1 * 3.5 + 0.15 * 4)
    along, heights = sl.plot.exceedance(fit).axes[0].lines[0].get_data()
    assert_allclose(np.interp(at, along, heights), by_counting)


@pytest.mark.parametrize("constraint", [None, np.tanh])
def test_brackets_fit_like_their_lower_ends(constraint):
    X, y, _ = simulate(0, 3000)
    low, z = np.floor(y / 3) * 3, X[:, 0] > 0
    options = {"nonproportional": z, "constraint": constraint} if constraint else {}
    fit, labels = (sl.ordinal.fit(y, X, **options) for y in (sl.Observations(low, low + 3), low))
    assert_allclose([*fit.coef, *fit.gamma.flat], [*labels.coef, *labels.gamma.flat], rtol=1e-9)
    new = {"X": X[:4]} | ({"nonproportional": z[:4]} if constraint else {})
    assert_allclose(fit.predict_mean(**new), labels.predict_mean(**new) + 1.5)
    q = np.array([1e-9, 0.2, 0.5, 0.9])
    quantiles = fit.predict_quantile(q=q, **new)
    assert_allclose(fit.predict_survival(y=quantiles[2], **new)[2], 1 - q, rtol=1e-10)


def test_an_exact_value_on_the_end_of_an_interval():
    obs = sl.Observations([0, 1, 1, 1, 3, -inf], [1, 1, 2, 2, 3, 1])
    with pytest.raises(sl.DomainError, match=r"from 0 to 1 at index 0.*closed="):
        sl.ordinal.fit(obs)
    for closed, bounds, sixths in [
        ("right", [[1, 1], [1, 2], [3, 3]], [3, 2, 1]),
        ("left", [[0, 1], [1, 1], [3, 3]], [2, 3, 1]),
        ("both", [[0, 1], [1, 1], [3, 3]], [1.25, 3.75, 1]),
    ]:
        fit = sl.ordinal.fit(obs, closed=closed)
        assert fit.level_bounds.tolist() == bounds
        assert (np.diff(fit.levels) > 0).all()
        assert_allclose(6 * fit.predict_proba()[0], sixths)
    assert len(sl.ordinal.fit(obs, weights=[1, 0, 1, 1, 1, 1]).levels) == 3
    with pytest.raises(ValueError, match="closed is 'open'"):
        sl.ordinal.fit(obs, closed="open")


def test_a_quantile_in_an_open_level_is_not_reached():
    times, event = np.array([3, 5, 8, 9, 12, 14, 15, 20, 22, 24]), [1, 0, 1, 0, 0, 1, 0, 0, 0, 0]
    fit = sl.ordinal.fit(sl.Observations.right_censored(times, event=event))
    assert_array_equal(fit.predict_quantile(None, [0.1, 0.3, 0.5]), [[3, 14, inf]])
    assert_allclose(fit.predict_survival(None, [2, 3, 8, 24])[0], [1, 0.9, 0.7875, 0.63])
    mirrored = sl.ordinal.fit(sl.Observations.left_censored(-times, censored=np.equal(event, 0)))
    assert_array_equal(mirrored.predict_quantile(None, [0.5, 0.7]), [[-inf, -14]])


@pytest.mark.parametrize("exact_share", [0, 0.5])
def test_a_constraint_is_refused_with_intervals_on_many_levels(exact_share):
    X, y, rng = simulate(1, 2000)
    phase = rng.uniform(0, 3, 2000)
    low = np.floor((y - phase) / 3) * 3 + phase
    obs = sl.Observations(*np.where(rng.random(2000) < exact_share, y, [low, low + 3]))
    with pytest.raises(sl.DomainError, match="constraint= is not offered with interval"):
        sl.ordinal.fit(obs, X, nonproportional=X[:, 0] > 0, constraint=np.tanh)
    with pytest.raises(sl.DomainError, match="constraint= is not offered with interval"):
        sl.ordinal.fit(obs, X).parallel_test(constraint=np.tanh)
