"""The order of a fit: parallel effects first, then the groups, each on its best support."""

from dataclasses import replace

import numpy as np

from .._fit import Floats
from ._coordinates import Coordinates
from ._groups import Grouping
from ._objective import Objective
from ._quadrature import with_enough_nodes
from ._records import Flags
from ._search import Settings, Solution
from ._start import Start, default_start, with_group_sd
from ._support import Support, minimal_support, required_levels

_MAX_RESTARTS = 5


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

    coarsest, found_on = Support(objective, required, kept, coordinates), kept

    def climb_groups(rule: Grouping | None, coarser: Solution | None) -> Solution:
        nonlocal found_on
        grouped = replace(objective, grouping=rule)
        if coarser is None:
            support = (
                coarsest if rule is grouping else Support(grouped, required, kept, coordinates)
            )
            parameters, earlier = first, ungrouped
        else:
            support, parameters, earlier = (
                Support(grouped, required, found_on, coordinates),
                coarser.parameters,
                coarser,
            )
        solution = _climb(support, parameters, settings, earlier.n_iter)
        if objective.penalty is None and ungrouped.loglik - solution.loglik > 1e-8 * abs(
            solution.loglik
        ):
            # That was a local maximum, and the one at a standard deviation of 0 is higher.
            support = Support(grouped, required, kept, coordinates)
            solution = _climb(
                support, np.append(ungrouped.parameters, 0.0), settings, solution.n_iter
            )
        found_on = support.kept
        return solution

    search = coarsest.search
    first = with_group_sd(search.records, grouping, ungrouped.parameters)
    if start is not None and start.group_sd:
        first[-1] = start.group_sd
    if reason := _why_no_group_sd(search.objective, grouping):
        cause = f"group_sd cannot be estimated, because {reason}"
        raise search.failure(cause, first, ungrouped.n_iter)
    if not search.evaluate(first).loglik > ungrouped.loglik - 1:
        first = np.append(ungrouped.parameters, first[-1] / 4)
    return with_enough_nodes(climb_groups, grouping, settings), found_on


def _climb(support: Support, start: Floats, settings: Settings, n_steps: int = 0) -> Solution:
    """A search for the support may be cut short, where a step fails. The maximum on the levels
    that it has reached is then its next start."""
    for _ in range(_MAX_RESTARTS):
        start, more_steps, is_best = support.settle(start)
        solution = support.search.run(start, settings, n_steps + more_steps)
        if is_best:
            return solution
        start, n_steps = solution.parameters, solution.n_iter
    raise support.search.failure("the levels that have probability keep changing", start, n_steps)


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
