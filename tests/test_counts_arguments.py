"""Binomial and Poisson: types, shapes, weights and bad input."""

import math
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

import stablelik as sl
from stablelik import binomial, poisson

rng = np.random.default_rng(4)
TRIALS = np.concatenate([np.ones(40, int), rng.choice([0, 1, 2, 30, 1023, 1024, 10**9], 660)])
P = rng.random(TRIALS.size)
COUNTS = rng.binomial(TRIALS, P)
ETA = rng.normal(size=TRIALS.size) * rng.choice([1, 1, 1, 30], TRIALS.size)
WEIGHTS = rng.uniform(0, 2, TRIALS.size)

FORMS = {
    "binomial-p": (binomial, (COUNTS, TRIALS), "p", P, {}),
    **{
        f"binomial-{link}": (binomial, (COUNTS, TRIALS), "eta", ETA, {"link": link})
        for link in ("logit", "probit", "loglog", "cloglog", "cauchit")
    },
    "poisson-mean": (poisson, (COUNTS,), "mean", TRIALS * P, {}),
    "poisson-eta": (poisson, (COUNTS,), "eta", ETA, {}),
}
every_form = pytest.mark.parametrize(
    ("module", "counts", "name", "values", "link"), FORMS.values(), ids=FORMS
)


@every_form
@pytest.mark.parametrize("constant", [True, False])
def test_every_route_to_a_field_gives_the_same_bits(module, counts, name, values, link, constant):
    options = {name: values, "constant": constant, **link}
    full = vars(module.derivatives(*counts, **options))
    assert list(full) == ["value", f"d_{name}", f"d2_{name}"]
    assert_array_equal(module.pointwise(*counts, **options), full["value"])
    choices = [{"order": 0}, {"order": 1}, {"fields": iter(list(full)[1:])}]
    for choice in (*choices, *({"fields": field} for field in full)):
        for field, found in vars(module.derivatives(*counts, **options, **choice)).items():
            assert_array_equal(found, full[field])
    for field, found in vars(module.derivatives(*counts, **options, weights=WEIGHTS)).items():
        assert_array_equal(found, WEIGHTS * full[field])


@every_form
def test_totals_sum_the_weighted_records_of_each_draw(module, counts, name, values, link):
    options = {name: values * np.array([[1.0], [0.5], [0.25]]), **link}
    for total, terms in (module.loglik, module.pointwise), (module.deviance, module.unit_deviance):
        expected = [math.fsum(row) for row in WEIGHTS * terms(*counts, **options)]
        assert total(*counts, **options, weights=WEIGHTS) == pytest.approx(expected, rel=3e-16)
        assert isinstance(total(*counts, **{name: values}, **link), float)
        assert total(*(each[:0] for each in counts), **{name: values[:0]}, **link) == 0


def test_a_weight_of_zero_drops_an_impossible_record():
    assert binomial.loglik([1, 1], 1, [0.0, 0.5], weights=[0, 2]) == pytest.approx(-math.log(4))
    assert poisson.deviance([1, 0], [0.0, 3.0], weights=[0, 1]) == 6


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.int32, np.int64, np.float32])
def test_counts_of_any_type_are_read_without_a_copy(dtype):
    n = 400_000
    counts, trials, eta = (np.arange(n) % 3 == 0).astype(dtype), np.ones(n, dtype), np.ones(n)
    column = pd.Series(counts)

    def totals(counts, trials):
        return binomial.loglik(counts, trials, eta=eta), poisson.deviance(counts, eta)

    tracemalloc.start()
    found = totals(counts, trials), totals(column, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n // 4
    assert found == (totals(counts.astype(float), 1.0),) * 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: binomial.pointwise(1, 2, [0.5, 1 + 2**-52]),
            "p[1] is 1.0000000000000002: it must",
        ),
        (lambda: binomial.loglik(1, 1, [0.5, -5e-324]), "p[1] is -5e-324: it must be from 0 to 1"),
        (lambda: binomial.deviance(1, 1, [[0.5], [nan]]), "p[1, 0] is nan"),
        (lambda: binomial.loglik([1, 3], [2, 2], 0.5), "successes[1] is 3: it must not exceed"),
        (lambda: binomial.loglik([1, 2], 1, eta=0.0), "successes[1] is 2: it must not exceed"),
        (lambda: binomial.deviance([0, -1], 1, 0.5), "successes[1] is -1: it must be finite and"),
        (lambda: binomial.loglik([1, 0.25], 4, 0.5), "successes[1] is 0.25: it must be a whole"),
        (lambda: binomial.loglik([1, 0.25], 1, 0.5), "not a proportion"),
        (lambda: binomial.derivatives(0.25, 1, 0.5, fields="d_p"), "not a proportion"),
        (lambda: binomial.loglik(1, [2, 2.5], 0.5), "trials[1] is 2.5: it must be a whole"),
        (lambda: binomial.loglik(0, [2, -2], 0.5), "trials[1] is -2: it must be finite and"),
        (lambda: binomial.loglik(0, [2, inf], 0.5), "trials[1] is inf"),
        (lambda: binomial.loglik([1, None], 2, 0.5), "successes[1] is nan"),
        (lambda: binomial.derivatives(1, 1, eta=[0, nan]), "eta[1] is nan: it must be a number"),
        (
            lambda: binomial.deviance(1, 2, mean=[1, 2.5]),
            "mean[1] is 2.5: it must be from 0 to its",
        ),
        (lambda: binomial.deviance_residuals(1, 2, mean=-1), "mean is -1"),
        (lambda: binomial.information([1, -1], 0.0), "trials[1] is -1"),
        (lambda: binomial.information(1, [0, nan]), "eta[1] is nan"),
        (lambda: poisson.pointwise([1, -3], 1.0), "counts[1] is -3: it must be finite and"),
        (lambda: poisson.loglik([1, -1e300, nan], eta=1.0), "counts[1] is -1e+300"),
        (lambda: poisson.loglik([1, 1023.75], eta=1.0), "counts[1] is 1023.75: it must be a whole"),
        (lambda: poisson.loglik(np.ma.masked_equal([1, 9], 9), 1.0), "counts[1] is nan"),
        (lambda: poisson.deviance(1, [1.0, -5e-324]), "mean[1] is -5e-324"),
        (lambda: poisson.derivatives(1, [1.0, inf]), "mean[1] is inf"),
        (lambda: poisson.deviance_residuals(1, eta=nan), "eta is nan"),
        (lambda: poisson.deviance([1, 2], 1.0, weights=[1, -1]), "weights[1] is -1"),
        (lambda: poisson.loglik(np.ones(3), np.ones((3, 1))), ".ravel()"),
        (lambda: poisson.loglik(pd.Series([1, 2]), pd.Series([1, 2], [1, 0])), "pandas indexes"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(sl.DomainError, match=re.escape(message)):
        call()


def test_the_first_bad_record_is_named_among_many():
    successes = np.ones(100_000, np.int8)
    successes[[70_001, 99_999]] = 2
    with pytest.raises(sl.DomainError, match=re.escape("successes[70001] is 2")):
        binomial.loglik(successes, 1, eta=0.0)


def test_a_bad_parameter_can_score_minus_infinity_but_bad_data_cannot():
    found = binomial.pointwise(1, 2, [0.5, 1.5, nan], invalid="-inf")
    assert found == pytest.approx([-math.log(2), -inf, -inf])
    assert_array_equal(
        poisson.loglik([0, 0], [[1.0, 2.0], [1.0, -2.0]], invalid="-inf"), [-3, -inf]
    )
    with pytest.raises(sl.DomainError, match="successes is 3"):
        binomial.loglik(3, 2, 1.5, invalid="-inf")


@pytest.mark.parametrize(
    "call",
    [
        lambda: binomial.pointwise(1, 2),
        lambda: binomial.loglik(1, 2, 0.5, eta=0.0),
        lambda: binomial.deviance(1, 2, 0.5, mean=1.0),
        lambda: poisson.derivatives(1),
        lambda: poisson.deviance(1, 1.0, eta=0.0),
    ],
)
def test_exactly_one_parameter_form_is_given(call):
    with pytest.raises(TypeError, match="exactly one"):
        call()


def test_a_link_is_an_object_or_any_spelling_of_its_name():
    spellings = [sl.links.cauchit, "cauchit", "Cauchy"]
    values = [binomial.pointwise(1, 1, eta=1.0, link=link) for link in spellings]
    assert values == pytest.approx([math.log(0.75)] * 3)
    with pytest.raises(ValueError, match="link is 'log'"):
        binomial.pointwise(1, 2, 0.5, link="log")


@pytest.mark.parametrize("name", ["unit_deviance", "deviance", "deviance_residuals"])
def test_deviances_take_the_likelihoods_arguments(name):
    for module, arguments in (sl.binomial, (1, 3, 0.5)), (sl.poisson, (1, 3.0)):
        function = getattr(module, name)
        assert function(*arguments, constant=False) == function(*arguments)
