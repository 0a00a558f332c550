"""How many quadrature nodes a fit with groups needs.

A fit is checked against a rule with about twice its nodes. One Newton step under that rule tells
how far the estimates would move, and the step's length in the metric of the information bounds
that movement, in standard errors, for every estimate and every combination of them.
"""

import math
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np

from .._errors import ConvergenceError
from ._columns import Floats
from ._grouping import MAX_NODES, Grouping

FIRST_NODES = 7
# 0.05 standard errors are promised. The rest is left for the error of the finer rule itself.
_MOVEMENT = 0.02
# Likelihood-ratio tests subtract log-likelihoods, so more nodes are taken for those too.
_LOGLIK_ERROR = 0.05
# Beyond this standard deviation, the ripples of a rule's error can make a maximum on a likelihood
# that is level or still rising. The finer rule then disagrees about its variance.
_WIDE, _VARIANCE_ERROR = 2.0, 0.05
# Too few nodes can leave the approximation without a maximum. More than this do not cure that.
_MOST_NODES_TO_RETRY = 63


class GroupedMaximum(Protocol):
    loglik: float
    n_iter: int

    @property
    def group_sd(self) -> float: ...

    def under(self, grouping: Grouping) -> Any:
        """The point, with its `loglik` and `gradient`, at these estimates under another rule."""

    def solve(self, gradient: Floats, point: Any = None) -> Floats | None:
        """The Newton step for a gradient, with this maximum's information or with a point's."""


M = TypeVar("M", bound=GroupedMaximum)


def with_enough_nodes(
    climb: Callable[[Grouping, M | None], M], grouping: Grouping, choose: bool
) -> M:
    """The maximum under the given rule or, if the number of nodes is to be chosen, one that passes.

    `climb` finds the maximum under a rule, from the one under a coarser rule if there is one.
    """
    if not choose:
        return climb(grouping, None)
    found = None
    while True:
        finer = grouping.with_nodes(2 * grouping.n_nodes + 1)
        try:
            found = climb(grouping, found)
        except ConvergenceError:
            if finer.n_nodes > _MOST_NODES_TO_RETRY:
                raise
        else:
            if found.group_sd == 0 or _agrees(found, finer):  # at 0 every rule is exact
                return found
            if finer.n_nodes > MAX_NODES:
                raise ConvergenceError(
                    f"No maximum found: with {grouping.n_nodes} quadrature nodes the estimates "
                    "still depend on their number, because y hardly varies within the groups, or "
                    "the covariates separate it there. A number for nodes= gives the maximum of "
                    "that approximation, which may be far off.",
                    {},
                    found.n_iter,
                )
        grouping = finer


def _agrees(found: GroupedMaximum, finer: Grouping) -> bool:
    point = found.under(finer)
    allowed = _LOGLIK_ERROR * (max(1, len(finer) / 10) if finer.n_nodes > MAX_NODES else 1)
    if not abs(point.loglik - found.loglik) < allowed:
        return False
    step = found.solve(point.gradient)
    if step is None or not math.sqrt(abs(point.gradient @ step)) <= _MOVEMENT:
        return False
    if found.group_sd < _WIDE:
        return True
    along_sd = np.eye(1, len(step), len(step) - 1).ravel()
    coarse, fine = found.solve(along_sd), found.solve(along_sd, point)
    return (
        coarse is not None and fine is not None and abs(fine[-1] / coarse[-1] - 1) < _VARIANCE_ERROR
    )
