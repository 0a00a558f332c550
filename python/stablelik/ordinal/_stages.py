"""The order of a fit: parallel effects first, then the groups, each on its best support."""

import numpy as np

from .._fit import Floats
from ._coordinates import Coordinates
from ._groups import Grouping
from ._objective import Objective
from ._records import Flags
from ._search import Settings, Solution
from ._start import Start, default_start, with_group_sd
from ._support import Support, minimal_support, required_levels


def fit_parallel(
    objective: Objective,
    settings: Settings,
    coordinates: Coordinates | None = None,
    start: Start | None = None,
) -> tuple[Solution, Flags]:
    """The maximum without y-dependent effects, and which candidate levels it keeps."""
    records, grouping = objective.records, objective.grouping
    kept = required = np.ones(records.n_intercepts + 1, bool)
    if records.is_censored:
        required = required_levels(records)
        kept = minimal_support(records, required)
    support = Support(Objective(records, objective.penalty), required, kept, coordinates)
    if start is None or start.coef is None or coordinates is None:
        parameters = default_start(support.search.records)
    else:
        given = start.parameters(support.search.records, coordinates)
        parameters = _within_reach(support.search.objective, given)
    ungrouped, kept = _climb(support, parameters, settings), support.kept
    if grouping is None:
        return ungrouped, kept

    support = Support(objective, required, kept, coordinates)
    parameters = with_group_sd(support.search.records, grouping, ungrouped.parameters)
    if start is not None and start.group_sd:
        parameters[-1] = start.group_sd
    if reason := _why_no_group_sd(support.search.objective, grouping):
        cause = f"group_sd cannot be estimated, because {reason}"
        raise support.search.failure(cause, parameters, ungrouped.n_iter)
    if not support.search.evaluate(parameters).loglik > ungrouped.loglik - 1:
        parameters = np.append(ungrouped.parameters, parameters[-1] / 4)
    solution = _climb(support, parameters, settings, ungrouped.n_iter)
    shortfall = ungrouped.loglik - solution.loglik
    if objective.penalty is None and shortfall > 1e-8 * abs(solution.loglik):
        # That was a local maximum, and the one at a standard deviation of 0 is higher.
        support = Support(objective, required, kept, coordinates)
        solution = _climb(support, np.append(ungrouped.parameters, 0.0), settings, solution.n_iter)
    return solution, support.kept


def _climb(support: Support, start: Floats, settings: Settings, earlier_steps: int = 0) -> Solution:
    parameters, n_steps = support.settle(start)
    return support.search.run(parameters, settings, earlier_steps + n_steps)


def _within_reach(objective: Objective, start: Floats) -> Floats:
    """Move a start towards the default one while it is far worse than that.

    In the steep tail of loglog and cloglog, Newton's method gains only one unit of eta a step.
    """
    default = default_start(objective.records)
    floor = objective.loglik(default) - 5 * objective.records.total_weight
    for _ in range(50):
        if objective.loglik(start) >= floor:
            return start
        start = (start + default) / 2
    return default


def _why_no_group_sd(objective: Objective, grouping: Grouping) -> str | None:
    """Cases with no maximum, in which the error of the quadrature could still make one."""
    records, starts = objective.records, grouping.starts[:-1]
    floors = np.maximum.reduceat(records.level[grouping.members], starts)
    ceilings = np.minimum.reduceat(records.highest[grouping.members], starts)
    if (floors > ceilings).any():
        return None
    sizes = np.bincount(grouping.codes, records.weights)
    if (sizes >= 2).mean() > 0.5:
        return "y does not vary within any group"
    has_scale = records.offset is not None or objective.penalty is not None
    if records.link == "probit" and (sizes == 1).all() and not has_scale:
        return "the groups have one record each, and a normal intercept only rescales a probit"
    return None
