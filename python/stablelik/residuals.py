"""Residuals that respect censoring. No censored record is ever given a substitute value.

All take the arguments of `sl.censored.pointwise`, and parameters may add leading axes. Scores are
within 1e-11 × max(1, size) of the exact result, however far out a record or its limits lie.
"""

import operator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import check_aligned, check_shapes, is_lazy
from ._distributions import distribution_name
from ._errors import DomainError
from ._model import Inputs, Model
from ._observations import Observations
from ._random import LEAST_FRACTION, derived_seed, draw_fractions
from ._truncation import TruncatedModel, Truncation, read_truncation

__all__ = ["bql_probability", "conditional", "quantile", "randomized"]

_NEEDS_LIMITS = (
    "{} needs the limits of the quantified records too: build obs with "
    "sl.Observations.from_limits(values, lloq=..., below=...)"
)


def bql_probability(
    obs: Observations,
    prediction: ArrayLike,
    scale: ArrayLike,
    *,
    dist: str = "normal",
    truncation: Truncation | None = None,
    log: bool = False,
) -> Any:
    """P(Y < lloq) for every record, whether it was quantified or not; with ``log``, its log.

    ``obs`` must come from `Observations.from_limits`. Under truncation the
    probability is conditional on the range, and so 0 for a limit at or below it. The error is
    within 32 units; under truncation, that of the log is within 1e-11 × max(1, size).

    >>> obs = sl.Observations.from_limits([np.nan, 2.3], lloq=1.0, below=[True, False])
    >>> sl.residuals.bql_probability(obs, [2.0, 1.0], 0.5).round(5)
    array([0.02275, 0.5    ])
    """
    model = _model(dist, "log_probability" if log else "probability")
    inputs = _record_inputs(model, obs, prediction, scale, truncation)
    if obs._limits[0] is None:
        raise DomainError(_NEEDS_LIMITS.format("bql_probability"))
    return model.pointwise((*inputs, obs._limits[0]))


def conditional(
    obs: Observations,
    prediction: ArrayLike,
    scale: ArrayLike,
    *,
    dist: str = "normal",
    truncation: Truncation | None = None,
) -> Any:
    """The normal score of each quantified value y, given that it lies between its own limits:

        Φ⁻¹((F(y) − F(lloq)) / (F(uloq) − F(lloq)))

    Under a right model these are standard normal. The score is NaN for a censored record, −inf for
    a value at its lower limit and inf for one at its upper. ``obs`` must come from
    `Observations.from_limits`; a truncation range narrows the limits.

    >>> obs = sl.Observations.from_limits([1.8, np.nan, 0.5], lloq=0.5, below=[0, 1, 0])
    >>> sl.residuals.conditional(obs, 1.5, 0.4, dist="lognormal").round(4)
    array([0.4531,    nan,   -inf])
    """
    model = _model(dist, "conditional")
    inputs = _record_inputs(model, obs, prediction, scale, truncation)
    if obs._limits[0] is None:
        raise DomainError(_NEEDS_LIMITS.format("conditional"))
    return model.pointwise((*inputs, *obs._limits))


def quantile(
    obs: Observations,
    prediction: ArrayLike,
    scale: ArrayLike,
    *,
    fraction: ArrayLike = 0.5,
    dist: str = "normal",
    truncation: Truncation | None = None,
) -> Any:
    """Φ⁻¹(F(lower) + fraction × (F(upper) − F(lower))), for a fraction between 0 and 1.

    For an exact value that is Φ⁻¹(F(y)). For a censored record it is a quantile of the score that
    `randomized` draws, by default the median. F is conditional on the truncation range.

    >>> obs = sl.Observations([-np.inf, 1000.0], [0.0, 1000.0])
    >>> sl.residuals.quantile(obs, 0.0, 1.0).round(4).tolist()
    [-0.6745, 1000.0]
    """
    model = _model(dist, "quantile")
    inputs = _record_inputs(model, obs, prediction, scale, truncation, fraction)
    return model.pointwise((*inputs, fraction))


def randomized(
    obs: Observations,
    prediction: ArrayLike,
    scale: ArrayLike,
    *,
    dist: str = "normal",
    truncation: Truncation | None = None,
    rng: np.random.Generator | int | None = None,
    repeats: int | None = None,
) -> Any:
    """Φ⁻¹(U), with U = F(y) for an exact value, and else uniform from F(lower) to F(upper).

    Under a right model these are standard normal, whatever the censoring. F is conditional on the
    truncation range. ``rng`` is a seed or a NumPy Generator; the same one gives the same draws on
    any number of threads. Lazy Dask records get lazy draws, which differ from those in memory.
    ``repeats`` adds a leading axis of draws.

    >>> obs = sl.Observations([-np.inf, 1.0], [-40.0, 1.0])
    >>> sl.residuals.randomized(obs, 0.0, 1.0, rng=0, repeats=2).round(2)
    array([[-40.05,   1.  ],
           [-40.03,   1.  ]])
    """
    model = _model(dist, "quantile")
    inputs = _record_inputs(model, obs, prediction, scale, truncation)
    shape = obs.shape
    if not all(isinstance(each, float) or np.shape(each) == shape for each in inputs[2:]):
        shape = check_shapes(zip(model.names, map(np.shape, inputs), strict=False))
    if repeats is not None:
        if operator.index(repeats) < 0:
            raise DomainError(f"repeats is {repeats}: it must be at least 0")
        shape = (repeats, *shape)
    if is_lazy(*inputs):
        import dask.array

        generator = dask.array.random.default_rng(derived_seed(rng))
        fractions = np.maximum(generator.random(shape), LEAST_FRACTION)
    else:
        fractions = draw_fractions(rng, shape)
    return model.pointwise((*inputs, fractions))


@cache
def _model(dist: str, kind: str) -> Model:
    return TruncatedModel(f"residuals/{distribution_name(dist)}/{kind}")


def _record_inputs(
    model: Model, obs: Observations, prediction: Any, scale: Any, truncation: Any, *own: Any
) -> Inputs:
    if not isinstance(obs, Observations):
        raise TypeError("obs must be sl.Observations; exact values y are sl.Observations(y, y)")
    ends = (-np.inf, np.inf) if truncation is None else read_truncation(truncation)
    inputs = (obs._lower, obs._upper, prediction, scale, *ends)
    if obs._index is not None:
        check_aligned([("obs", obs), *zip(model.names, (*inputs, *own), strict=False)])
    return inputs
