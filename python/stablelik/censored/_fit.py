"""Censored regression by maximum likelihood."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import DomainError
from .._fit import (
    Floats,
    count_records,
    fit_despite_remote,
    maximize,
    read_design,
    read_vector,
    read_weights,
    serial_blas,
)
from .._labels import check_rows_aligned
from .._observations import Observations
from ._fit_data import Data, read_records
from ._fit_outcome import Outcome
from ._fit_problem import CensoredProblem
from ._fit_result import CensoredFit
from ._likelihood import distribution_name
from ._truncation import read_truncation


@serial_blas
def fit(
    obs: Observations,
    X: Any = None,
    *,
    data: Any = None,
    dist: str = "normal",
    weights: Any = None,
    offset: Any = None,
    truncation: tuple[Any, Any] | None = None,
    intercept: bool = True,
    start: Any = None,
    tol: float = 1e-8,
    max_iter: int = 100,
    progress: bool = False,
) -> CensoredFit:
    """Fit a censored (Tobit, or accelerated failure time) regression by maximum likelihood.

    The model is Y = eta + scale × Z, or log Y = eta + scale × Z in the log families, with
    eta = coef[0] + X @ coef[1:] + offset. Records may be exact, left-, right- or
    interval-censored, in any mix. Standard errors come from the observed information of the
    coefficients and the scale together, and the estimates are within `tol` of the maximum.

    Args:
        obs: The outcomes, one-dimensional.
        X: The covariates, with no constant column: an array, a data frame, or the
            right-hand side of a formula, such as ``"bs(age, df=4) + sex * dose"``.
        data: The frame in which a formula is evaluated.
        dist: "normal", "logistic", "lognormal", "loglogistic" or "weibull" (of shape 1/scale).
        weights: Frequencies: a weight of 2 is the record twice, and 0 leaves it out,
            whatever it holds.
        offset: A term of eta whose coefficient is 1.
        truncation: (low, high), numbers or one per record: the range outside which a record
            would not have been seen.
        intercept: Whether eta has an intercept. A formula with "- 1" also removes it.
        start: The coefficients, optionally followed by the scale; or an earlier fit, or the
            `last_iterate` of a ConvergenceError. By default, least squares, or a fit of a
            sample of many untruncated records.
        tol: The largest Newton step that counts as converged, in scales per standard deviation
            of a covariate. That step is still taken, so the estimates are much closer than this.
        max_iter: The most steps to take.
        progress: Whether to show a progress bar (needs tqdm).

    Raises:
        DomainError: For missing values, constant or collinear columns, or records that cannot be
            meant, such as a negative duration or one censored before its entry.
        ConvergenceError: If the likelihood has no maximum, or it was not reached.

    >>> import stablelik as sl
    >>> dose = [1, 2, 3, 4, 5, 6, 7, 8]
    >>> level = [1.0, 1.0, 1.4, 1.0, 2.9, 3.1, 4.4, 4.6]
    >>> obs = sl.Observations.left_censored(level, censored=[1, 1, 0, 1, 0, 0, 0, 0])
    >>> result = sl.censored.fit(obs, dose)
    >>> result.coef.round(3), round(result.scale, 3)
    (array([-1.447,  0.782]), 0.495)
    """
    if not isinstance(obs, Observations):
        raise TypeError(
            f"obs must be an sl.Observations, not {type(obs).__name__}: build one with "
            "Observations.from_limits, left_censored or right_censored."
        )
    n_records = count_records("obs", obs.lower)
    if data is not None and not isinstance(X, str):
        raise DomainError("data= goes with a formula: give one as X, or pass the covariates as X.")
    dist = distribution_name(dist)
    truncation = None if truncation is None else read_truncation(truncation)
    low, high = truncation or (None, None)
    given = {"obs": obs, "X": X, "data": data, "weights": weights, "offset": offset}
    check_rows_aligned(given | {"truncation[0]": low, "truncation[1]": high})
    rows, weights = read_weights(weights, n_records)
    offset = read_vector("offset", offset, rows)
    design = read_design(X, data, rows, intercept=intercept)
    obs, truncation = read_records(obs, rows, dist, truncation)
    records = Data(obs, design, weights, offset, truncation)
    outcome = Outcome(records, dist)

    def attempt(bulk: Floats | None) -> tuple[CensoredFit, float]:
        problem = CensoredProblem(outcome, design, bulk)
        problem.refuse_one_sided()
        parameters, point = problem.start(*_read_start(start, problem.names))
        maximum = maximize(
            problem, parameters, at_start=point, tol=tol, max_iter=max_iter, progress=progress
        )
        return problem.result(maximum, records)

    return fit_despite_remote(attempt, design, outcome.weights)


def _read_start(start: Any, names: list[str]) -> tuple[Floats | None, float | None]:
    if start is None:
        return None, None
    if isinstance(start, CensoredFit):
        start = [start.coef, start.scale]
    elif isinstance(start, Mapping):
        start = [start["coef"], start["scale"]]
    values = np.hstack([[], *np.atleast_1d(np.array(start, dtype=object))]).astype(np.float64)
    coef, rest = values[: len(names)], values[len(names) :]
    if len(coef) < len(names) or len(rest) > 1:
        raise DomainError(
            f"start has {len(values)} values: it needs one for each of {names}, and may end with "
            "the scale."
        )
    if not np.isfinite(values).all() or (rest <= 0).any():
        raise DomainError(f"start is {values}: it must be finite, and its scale positive.")
    return coef, float(rest[0]) if len(rest) else None
