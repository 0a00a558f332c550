"""A call on no records still checks the arguments that hold values."""

import numpy as np
import pytest

import stablelik as sl

NONE = np.zeros(0)
OBS = sl.Observations.from_limits(NONE, lloq=0.5, below=NONE)

#: The argument, a valid and a bad value for it, and the call.
CALLS = [
    ("scale", 1.0, -1.0, lambda x: sl.censored.loglik(OBS, NONE, x)),
    ("scale", 1.0, 0.0, lambda x: sl.censored.pointwise(OBS, 1.0, x, truncation=(NONE, 5))),
    (
        "scale",
        [[1.0], [2.0]],
        [[1.0], [np.nan]],
        lambda x: sl.censored.derivatives(OBS, 0, x).value,
    ),
    ("scale", 1.0, -1.0, lambda x: sl.censored.loglik(sl.Observations([1], [1]), NONE[:, None], x)),
    ("prediction", 1.0, -1.0, lambda x: sl.censored.loglik(OBS, x, NONE, dist="weibull")),
    ("truncation", 2.0, 0.0, lambda x: sl.censored.loglik(OBS, 0.0, 1.0, truncation=(1, x))),
    ("weights", 1.0, -1.0, lambda x: sl.censored.loglik(OBS, 0.0, 1.0, weights=x)),
    ("scale", 1.0, -1.0, lambda x: sl.censored.loglik(OBS, 0.0, x, weights=NONE)),
    ("scale", 1.0, -1.0, lambda x: sl.residuals.conditional(OBS, NONE, x)),
    ("scale", 1.0, -1.0, lambda x: sl.residuals.randomized(OBS, NONE, x, rng=0)),
    ("mean", 1.0, -1.0, lambda x: sl.poisson.deviance([], x)),
    ("p", 1.0, 1.5, lambda x: sl.binomial.loglik([], [], x)),
    ("trials", 3, -3, lambda x: sl.binomial.loglik([], x, eta=NONE)),
    ("mean", 1e300, -1.0, lambda x: sl.binomial.deviance([], [], mean=x)),
    ("eta", 0.0, np.inf, lambda x: sl.ordinal.loglik([], [1.0, 0.0], x)),
    ("level", 1, 3, lambda x: sl.ordinal.loglik(x, [1.0, 0.0], NONE, effect_upper=NONE)),
]


@pytest.mark.parametrize(("name", "valid", "bad", "call"), CALLS)
def test_a_bad_argument_is_refused(name, valid, bad, call):
    assert np.sum(call(valid)) == 0
    with pytest.raises(sl.DomainError, match=f"^{name}"):
        call(bad)


def test_a_sampler_gets_an_empty_total():
    assert sl.censored.loglik(OBS, NONE, -1.0, invalid="-inf") == 0


def test_no_draws_of_intercepts():
    assert sl.ordinal.loglik([0, 2], np.zeros((0, 2)), 0.0).shape == (0,)
