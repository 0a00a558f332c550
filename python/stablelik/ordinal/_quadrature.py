"""How many quadrature nodes a fit with groups needs.

A fit is checked against a rule with about twice its nodes. One Newton step under that rule tells
how far the estimates would move, and the step's length in the metric of the information bounds
that movement, in standard errors, for every estimate and every combination of them.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from .._errors import ConvergenceError
from .._fit import Floats
from ._groups import MAX_NODES, Grouping
from ._objective import Objective
from ._search import Settings, Solution

FIRST_NODES = 7
# 0.05 standard errors are promised. The rest is left for the error of the finer rule itself.
_MOVEMENT = 0.02
# Likelihood-ratio tests subtract log-likelihoods, so more nodes are taken for those too.
_LOGLIK_ERROR = 0.05
# Too few nodes can leave the approximation without a maximum. More than this do not cure that.
_MOST_NODES_TO_RETRY = 63

Climb = Callable[[Grouping | None, Solution | None], Solution]


def with_enough_nodes(climb: Climb, grouping: Grouping | None, settings: Settings) -> Solution:
    """The maximum, with the given rule if the user chose it, and else with one that passes.

    `climb` finds the maximum under a rule, from the one under a coarser rule if there is one.
    """
    if grouping is None or not settings.choose_nodes:
        return climb(grouping, None)
    solution = None
    while True:
        finer = grouping.with_nodes(2 * len(grouping.nodes) + 1)
        try:
            solution = climb(grouping, solution)
        except ConvergenceError:
            if len(finer.nodes) > _MOST_NODES_TO_RETRY:
                raise
        else:
            if _agrees(solution, replace(solution.objective, grouping=finer)):
                return solution
            if len(finer.nodes) > MAX_NODES:
                raise ConvergenceError(
                    f"No maximum found: with {len(grouping.nodes)} quadrature nodes the estimates "
                    f"still depend on their number. group_sd is about "
                    f"{abs(solution.parameters[-1]):.3g}, so large that y hardly varies within the "
                    "groups. A number for nodes= gives the maximum of that approximation.",
                    {"loglik": solution.loglik},
                    solution.n_iter,
                )
        grouping = finer


def _agrees(solution: Solution, finer: Objective) -> bool:
    if solution.parameters[-1] == 0:  # every rule is exact
        return True
    assert finer.grouping is not None
    finer.grouping.modes[:] = solution.modes
    point = finer.evaluate(solution.parameters)
    is_last = len(finer.grouping.nodes) > MAX_NODES
    if not abs(point.loglik - solution.loglik) < (math.inf if is_last else _LOGLIK_ERROR):
        return False
    step: Floats | None = solution.information.solve(point.gradient)
    return step is not None and math.sqrt(abs(point.gradient @ step)) <= _MOVEMENT
