"""The supremum of a likelihood with y-dependent effects, where it lies on the boundary.

In a small sample the best curves often touch, or some intercept's effect is infinite. There are
then no estimates to report, but a likelihood-ratio test needs only the supremum. It is found by a
barrier method: the outermost records are repeated at every level with a small weight, which keeps
every probability positive and every estimate finite, and that weight is taken towards 0.
"""

from dataclasses import replace

import numpy as np

from .._errors import ConvergenceError
from .._fit import Floats, Indices
from ._objective import Objective
from ._records import Records
from ._search import Search, Settings

# The total weight of each level's repeats. The supremum is missed by about the last of these.
_BARRIERS = (1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7)
_MOST_REPEATS = 10**6
# With fewer records than this for each parameter, the chi-squared distribution would not hold.
_LEAST_RECORDS = 5


def supremum(objective: Objective, start: Floats, settings: Settings) -> float | None:
    """From a start at which no curves cross. None where the method does not apply."""
    records = objective.records
    outermost, n_levels = _outermost(records), records.n_intercepts + 1
    n_records = max(len(records.level), records.total_weight)
    if (
        len(outermost) * n_levels > _MOST_REPEATS
        or n_records < _LEAST_RECORDS * records.n_cut_parameters
    ):
        return None
    rows = np.concatenate([np.arange(len(records.level)), np.repeat(outermost, n_levels)])
    repeated = np.tile(np.arange(n_levels, dtype=np.int32), len(outermost))
    level, highest = (np.append(own, repeated) for own in (records.level, records.highest))
    order = np.argsort(np.where(level > 0, level - 1, highest), kind="stable")
    is_repeat, rows = order >= len(records.level), rows[order]

    extended = replace(records.take(rows), level=level[order], highest=highest[order])
    grouping = objective.grouping and objective.grouping.take(rows)
    weights = np.ones(len(rows)) if extended.weights is None else extended.weights
    unit = min(1.0, records.total_weight / len(records.level)) / len(outermost)
    parameters, settings = start, replace(settings, tol=1e-4, progress=False)
    for barrier in _BARRIERS:
        weighted = replace(extended, weights=np.where(is_repeat, barrier * unit, weights))
        try:
            parameters = (
                Search(Objective(weighted, None, grouping)).run(parameters, settings).parameters
            )
        except ConvergenceError:
            if barrier > 1e-5:
                return None
            break
    return objective.loglik(parameters)


def _outermost(records: Records) -> Indices:
    """Records among which any level is at its narrowest, since widths are linear in the terms."""
    z = records.effect_columns
    if z.shape[1] == 1:
        return np.array([z.argmin(), z.argmax()])
    return np.unique(z, axis=0, return_index=True)[1]
