"""Likelihood-ratio tests, which refit the records with other terms."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._errors import DomainError
from .._fit import Floats
from ._coordinates import Coordinates
from ._effects import fit_effects
from ._objective import Objective
from ._records import pad_columns
from ._search import Settings, Solution
from ._stages import fit_parallel
from ._start import level_weights


class LikelihoodRatio(NamedTuple):
    """Twice the gain in log-likelihood, its degrees of freedom, and the chi-squared p-value.

    `OrdinalFit.lr_test` and `OrdinalFit.parallel_test` return these. The p-value is the upper tail,
    computed directly, and holds for large samples.

    >>> test = sl.ordinal.fit([3, 4, 3, 2, 3, 1, 2, 1], [1, 2, 3, 4, 5, 6, 7, 8]).lr_test()
    >>> test._fields, round(test.statistic, 3)
    (('statistic', 'df', 'p_value'), 7.145)
    """

    statistic: float
    df: float
    p_value: float


def likelihood_ratio(larger: float, smaller: float, df: float) -> LikelihoodRatio:
    from scipy.special import chdtrc

    statistic = 2 * (larger - smaller)
    # When the two fits agree, rounding may leave the statistic just below 0.
    return LikelihoodRatio(
        statistic, df, float(chdtrc(df, statistic)) if statistic > 0 < df else 1.0
    )


def null_loglik(objective: Objective, settings: Settings) -> float:
    """The maximum without covariates, for the same weights, offset and groups."""
    records = objective.records.without_covariates()
    if not records.is_censored and records.offset is None and objective.grouping is None:
        weights = level_weights(records)[0]
        return float(weights @ np.log(weights / records.total_weight))
    return fit_parallel(Objective(records, None, objective.grouping), settings)[0].loglik


@dataclass(frozen=True)
class Columns:
    """Centred covariates with parallel effects (`x`), and with y-dependent ones (`z`)."""

    x: Floats
    z: Floats


def nested_columns(
    fitted: Columns, coordinates: Coordinates, name: str, *, is_free: bool
) -> tuple[Columns, Columns]:
    """The model in which a column is parallel, and the one in which it is not."""
    x, z, x_names, z_names = fitted.x, fitted.z, coordinates.x.names, coordinates.z.names
    if name in z_names:
        index = z_names.index(name)
        with_column = np.column_stack([x, z[:, index]])
        return Columns(with_column, np.delete(z, index, 1)), Columns(
            x if is_free else with_column, z
        )
    if name not in x_names:
        raise DomainError(f"{name!r} is not among the columns {x_names + z_names}.")
    index = x_names.index(name)
    rest = np.delete(x, index, 1) if is_free else x
    return fitted, Columns(rest, np.column_stack([z, x[:, index]]))


def compare_terms(
    objective: Objective,
    larger: Columns,
    smaller: Columns,
    shape: Floats | None,
    settings: Settings,
    *,
    pool: bool,
) -> LikelihoodRatio:
    """Test one y-dependent term. If the larger model pools levels, the smaller one does too."""
    full = _refit(objective, larger, shape, settings, pool=pool)
    records = full.objective.records
    reduced = _refit(full.objective, smaller, records.shape, settings, pool=False)
    df = 1 if shape is not None else records.n_intercepts - 1
    return likelihood_ratio(full.loglik, reduced.loglik, df)


def _refit(
    objective: Objective, terms: Columns, shape: Floats | None, settings: Settings, *, pool: bool
) -> Solution:
    x = _orthonormal(terms.x)
    records = replace(objective.records.without_effects(), x=pad_columns(x), n_x=x.shape[1])
    parallel, kept = fit_parallel(Objective(records, None, objective.grouping), settings)
    if terms.z.shape[1] == 0:
        return parallel
    shape = None if shape is None else shape[np.flatnonzero(kept)[1:] - 1]
    records = parallel.objective.records.with_effects(_orthonormal(terms.z), shape)
    return fit_effects(parallel, records, None, settings, pool=pool).solution


def _orthonormal(columns: Floats) -> Floats:
    """Columns of mean square 1 that span the same space, without those that add nothing."""
    if columns.shape[1] == 0:
        return columns
    left, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(left[:, sizes > 1e-11 * sizes[0]] * math.sqrt(len(columns)))
