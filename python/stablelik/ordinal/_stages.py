"""The order of a fit: parallel effects first, then the groups, each on its best support."""

from dataclasses import replace

import numpy as np

from .._fit import Floats
from ._coordinates import Coordinates
from ._groups import Grouping
from ._objective import Objective
from ._records import Flags
from ._search import Search, Settings, Solution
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
    support = Support(replace(objective, grouping=None), required, kept)

    def climb(parameters: Floats, earlier_steps: int) -> Solution:
        parameters, n_steps = support.settle(parameters)
        solution = Search(support.restricted(), coordinates).run(parameters, settings)
        return replace(solution, n_iter=solution.n_iter + n_steps + earlier_steps)

    restricted = support.restricted().records
    if start is None or start.coef is None or coordinates is None:
        solution = climb(default_start(restricted), 0)
    else:
        given = start.parameters(restricted, coordinates)
        solution = climb(_within_reach(support.restricted(), given), 0)
    if grouping is None:
        return solution, support.kept

    parameters = with_group_sd(solution.objective.records, grouping, solution.parameters)
    if start is not None and start.group_sd:
        parameters[-1] = start.group_sd
    if reason := _why_no_group_sd(solution.objective, grouping):
        cause = f"group_sd cannot be estimated, because {reason}"
        search = Search(replace(solution.objective, grouping=grouping), coordinates)
        raise search.failure(cause, parameters, solution.n_iter)
    ungrouped, support.objective = solution, objective
    ungrouped_levels = support.kept
    solution = climb(parameters, solution.n_iter)
    if objective.penalty is None and solution.loglik < ungrouped.loglik - 1e-8 * abs(
        solution.loglik
    ):
        # That was a local maximum, and the one at a standard deviation of 0 is higher.
        support.kept = ungrouped_levels
        solution = climb(np.append(ungrouped.parameters, 0.0), solution.n_iter)
    return solution, support.kept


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
