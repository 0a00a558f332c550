"""Counts under many draws, where what depends on the data alone is worked out once."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import stablelik as sl

DRAWS = 80
RNG = np.random.default_rng(0)


def records(shape, least_trials):
    trials = RNG.choice([least_trials, 1, 2, 30, 1023, 1024, 10**9], shape)
    return RNG.binomial(trials, RNG.uniform(size=shape)), trials


def models(successes, trials, shape):
    """Each model with its data, its parameter's name and draws of it, and its options."""
    # Far values are rare, so that most packs of records have none.
    spread = RNG.choice([0.1, 3, 900], (DRAWS, *shape), p=[0.5, 0.498, 0.002])
    eta = spread * RNG.normal(size=spread.shape)
    p = np.exp(-np.abs(eta))
    yield sl.poisson, (successes,), "mean", (successes + 0.5) * p, {}
    yield sl.poisson, (successes,), "eta", np.log1p(successes) + eta, {}
    yield sl.binomial, (successes, trials), "p", p, {}
    for link in "logit", "probit", "loglog", "cloglog", "cauchit":
        yield sl.binomial, (successes, trials), "eta", eta, {"link": link}


@pytest.mark.parametrize(("shape", "least"), [((131,), 0), ((512,), 1), ((1501,), 1), ((9, 21), 1)])
def test_each_draw_has_the_bits_of_its_own_call(shape, least):
    for model, data, name, draws, options in models(*records(shape, least), shape):
        calls = [
            model.pointwise,
            lambda *data, model=model, **given: model.loglik(*data, weights=data[0] % 3, **given),
            lambda *data, model=model, **given: model.derivatives(*data, **given).value,
            lambda *data, model=model, **given: model.derivatives(*data, order=1, **given).value,
        ]
        for call in calls:
            together = call(*data, **{name: draws}, **options)
            apart = [call(*data, **{name: draw}, **options) for draw in draws]
            assert_array_equal(together, apart)


@pytest.mark.parametrize("trials", [40, np.arange(40, 60), np.arange(40, 70)[:, None]])
@pytest.mark.parametrize("successes", [3, np.arange(600, dtype=np.int16).reshape(30, 20) % 41])
def test_data_that_repeat_at_different_rates(successes, trials):
    p = RNG.uniform(size=(DRAWS, 30, 20))
    spelt_out = [np.broadcast_to(each, p.shape).copy() for each in (successes, trials)]
    expected = sl.binomial.pointwise(*spelt_out, p)
    assert_array_equal(sl.binomial.pointwise(successes, trials, p), expected)


@pytest.mark.parametrize(
    ("call", "bad"),
    [
        (lambda x: sl.poisson.pointwise(np.ones(200), x), [-1, np.inf, np.nan]),
        (lambda x: sl.poisson.pointwise(np.ones(200), eta=x), [np.nan]),
        (lambda x: sl.binomial.pointwise(np.ones(200), 3, x), [-1e-9, 1 + 1e-9, np.inf, np.nan]),
    ],
)
def test_a_bad_parameter_is_found_in_any_lane(call, bad):
    for value in bad:
        for record in range(0, 200, 7):
            draws = np.full((DRAWS, 200), 0.5)
            draws[41, record] = value
            with pytest.raises(sl.DomainError, match=rf"\[41, {record}\]"):
                call(draws)


def test_the_first_bad_entry_is_named():
    counts, mean, weights = np.ones(200), np.ones((DRAWS, 200)), np.ones((DRAWS, 200))
    weights[70, 5] = -1
    with pytest.raises(sl.DomainError, match=r"weights\[70, 5\] is -1"):
        sl.poisson.loglik(counts, mean, weights=weights)
    mean[60, 199] = -2
    with pytest.raises(sl.DomainError, match=r"mean\[60, 199\] is -2"):
        sl.poisson.loglik(counts, mean, weights=weights)
    totals = sl.poisson.loglik(counts, mean, invalid="-inf")
    assert_array_equal(totals, np.where(np.arange(DRAWS) == 60, -np.inf, -200))
    counts[150] = 0.5
    with pytest.raises(sl.DomainError, match=r"counts\[150\] is 0.5"):
        sl.poisson.loglik(counts, mean, invalid="-inf")
