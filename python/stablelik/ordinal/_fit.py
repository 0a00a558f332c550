"""Ordinal regression with an intercept for each distinct value."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import links
from .._arguments import check_aligned
from .._errors import DomainError
from .._fit import (
    Design,
    Encoder,
    Floats,
    fit_despite_remote,
    largest,
    read_design,
    read_vector,
    read_weights,
    serial_blas,
)
from ._coordinates import Coordinates, Terms
from ._effects import EffectsFit, fit_effects, read_shape
from ._groups import read_groups
from ._objective import Objective
from ._outcome import find_levels, read_outcome
from ._records import Records
from ._result import OrdinalFit, Source
from ._search import Settings
from ._stages import fit_parallel
from ._start import read_start


@serial_blas
def fit(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    link: links.Link | str = "logit",
    weights: Any = None,
    offset: Any = None,
    penalty: Any = 0.0,
    nonproportional: Any = None,
    constraint: Callable[[Any], Any] | None = None,
    groups: Any = None,
    nodes: int = 7,
    pool: bool = True,
    start: Any = None,
    tol: float = 1e-8,
    max_iter: int = 200,
    progress: bool = False,
) -> OrdinalFit:
    """Fit a cumulative probability model by maximum likelihood.

    With levels y_0 < ... < y_(K−1), the model for j = 1, ..., K−1 is

        P(Y >= y_j) = F(intercepts[j−1] + X @ coef + Z @ gamma[j−1] + offset + u_group).

    Every distinct value is a level, so a continuous outcome needs no binning or transformation:
    time and memory are linear in the number of levels. Standard errors come from the observed
    information of all the parameters together. Every cell keeps its exact width, so the search
    reaches the maximum to within `tol` however narrow the levels are.

    Args:
        y: Numbers (never rounded), an ordered categorical of pandas or a polars Enum, or
            `Observations`. There left-censored means Y < limit, right-censored Y > limit, and an
            interval is closed; the levels are those of Turnbull's ranges that get probability.
        X: The covariates, with no constant column: an array, a pandas or polars frame, or the
            right-hand side of a formula, such as ``"bs(age, df=4) + sex * dose"``.
        data: The frame in which formulas are evaluated.
        link: "logit", "probit", "loglog" (proportional hazards), "cloglog" or "cauchit".
        weights: Frequencies: a weight of 2 is the record twice, in its own group, and 0 leaves
            it out.
        offset: A term whose coefficient is 1.
        penalty: A number, a number for each coefficient, or a symmetric matrix P, in the units
            of X. The objective loses coef' P coef / 2.
        nonproportional: Z, given like X. Each column has a free effect at every intercept, and
            must then be left out of X.
        constraint: A function f of the level's value, such as ``numpy.log``. Each column of Z then
            has the effect γ f(y_j), and is usually in X too.
        groups: A label for each record. Each group has a normal random intercept.
        nodes: The number of adaptive Gauss–Hermite points for it, up to 100; 1 is Laplace.
        pool: With a constraint and many thinly filled levels, the exact maximum overstates γ two
            or three times. By default the estimates then come from the likelihood with
            neighbouring levels pooled, and the intercepts between are filled in. False gives
            the exact maximum.
        start: The coefficients, optionally after the intercepts; or an earlier fit, or the
            `last_iterate` of a ConvergenceError. Effects of Z always start at 0.
        tol: The largest Newton step that counts as converged, per standard deviation of a
            covariate. That step is still taken, so the estimates are much closer than this.
        max_iter: The most steps for each stage: parallel effects, then groups, then Z.
        progress: Whether to show a progress bar (needs tqdm).

    Raises:
        DomainError: For missing values, constant or collinear columns, a single level, or an
            outcome with no order.
        ConvergenceError: For separation, curves that cross, or a maximum that was not reached.

    >>> dose = [1, 2, 3, 4, 5, 6, 7, 8]
    >>> pain = [3, 4, 3, 2, 3, 1, 2, 1]
    >>> result = sl.ordinal.fit(pain, dose)
    >>> result.levels, result.coef.round(3), result.se.round(3)
    (array([1, 2, 3, 4]), array([-1.052]), array([0.515]))
    """
    _check_arguments(X, data, nonproportional, constraint)
    given = {"y": y, "X": X, "data": data, "weights": weights, "offset": offset}
    check_aligned([*given.items(), ("nonproportional", nonproportional), ("groups", groups)])
    link_name = links.get(link).name
    values = read_outcome(y)
    n_records = len(values[0] if isinstance(values, tuple) else values.lower)
    weights = read_weights(weights, n_records)
    offset = read_vector("offset", offset, n_records)
    x = read_design(X, data, n_records)
    z = read_design(nonproportional, data, n_records, argument="nonproportional")
    penalty = _read_penalty(penalty, len(x.names))

    outcome = find_levels(values, weights)
    order = outcome.order

    def attempt(bulk: Floats | None) -> tuple[OrdinalFit, float]:
        coordinates = Coordinates(
            Terms.of(x, weights if bulk is None else bulk, check_rank=penalty is None),
            Terms.of(z, weights),
            0.0 if offset is None else float(np.average(offset, weights=weights)),
        )
        if constraint is None and penalty is None:
            _check_apart(x, z, weights)
        records = Records(
            link=link_name,
            n_intercepts=len(outcome.scale) - 1,
            level=outcome.level,
            highest=outcome.highest,
            weights=None if weights is None else weights[order],
            offset=None if offset is None else offset[order] - coordinates.offset_centre,
            x=coordinates.x.standardize(x, order),
            n_x=len(x.names),
            z=np.zeros((len(order), 0)),
        )
        basis = coordinates.x.basis
        curvature = None if penalty is None else basis.transform.T @ penalty @ basis.transform
        labels, grouping = (
            (None, None) if groups is None else read_groups(groups, order, n_records, nodes)
        )

        candidates, settings = (
            Objective(records, curvature, grouping),
            Settings(tol, max_iter, progress),
        )
        first = read_start(start, list(x.names), records.n_intercepts)
        parallel, kept = fit_parallel(candidates, settings, coordinates, first)
        scale = (
            outcome.scale if parallel.objective.records is records else outcome.scale.select(kept)
        )

        found, shape_unit = EffectsFit.exact(parallel), 1.0
        if z.columns:
            shape, shape_unit = (None, 1.0) if constraint is None else read_shape(constraint, scale)
            columns = coordinates.z.standardize(z, order)[:, : len(z.columns)]
            records = parallel.objective.records.with_effects(columns, shape)
            found = fit_effects(parallel, records, coordinates, settings, pool=pool)
        source = Source(
            candidates, scale, order, n_records, labels, shape_unit, Settings(tol, max_iter, False)
        )
        result = OrdinalFit.of(source, coordinates, parallel, found)
        return result, largest(result.se * basis.spread) * math.sqrt(records.total_weight)

    return fit_despite_remote(attempt, x, weights)


def _check_arguments(X: Any, data: Any, nonproportional: Any, constraint: Any) -> None:
    if data is not None and not isinstance(X, str) and not isinstance(nonproportional, str):
        raise DomainError("data= goes with a formula: give one as X, or pass the covariates as X.")
    if constraint is not None and nonproportional is None:
        raise DomainError("constraint= shapes the effects of nonproportional=, which is not given.")
    if constraint is not None and not callable(constraint):
        raise TypeError("constraint must be a function of the level's value, such as numpy.log.")


def _check_apart(x: Design, z: Design, weights: Floats | None) -> None:
    """Free effects include a parallel one, so X must not have it too."""
    if not (x.columns and z.columns):
        return
    encoder = Encoder("nonproportional", x.names + z.names, True)
    try:
        Terms.of(Design(x.columns + z.columns, x.n_records, encoder, x.resolution), weights)
    except DomainError as error:
        raise DomainError(
            f"{error} A term with a free effect at every intercept must be left out of X; with "
            "constraint= it may be in both."
        ) from None


def _read_penalty(penalty: Any, size: int) -> Floats | None:
    """A positive semidefinite matrix, or None for no penalty."""
    if penalty is None or (isinstance(penalty, float) and penalty == 0):
        return None
    given = np.array(penalty, np.float64)
    if given.shape not in ((), (size,), (size, size)):
        raise DomainError(
            f"penalty has shape {given.shape}: it must be a number, or have a row and a column "
            f"for each of the {size} coefficients."
        )
    if not np.isfinite(given).all() or (given.ndim < 2 and (given < 0).any()):
        raise DomainError(f"penalty is {penalty}: it must be finite, and not negative.")
    if size == 0 or not given.any():
        return None
    if given.ndim < 2:
        return np.diag(np.broadcast_to(given, size))
    sizes = np.sqrt(np.abs(given.diagonal()))
    scaled = given / np.outer(*[np.where(sizes > 0, sizes, 1)] * 2)
    if np.abs(scaled - scaled.T).max() > 1e-8 or np.linalg.eigvalsh(scaled)[0] < -1e-8:
        raise DomainError("penalty must be a symmetric matrix with no negative eigenvalue.")
    return (given + given.T) / 2
