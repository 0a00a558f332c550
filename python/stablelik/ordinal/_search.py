"""Newton's method on an ordinal objective: how it steps, and what it says when it fails."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import ConvergenceError
from .._fit import Floats, Problem, Stop, maximize
from ._coordinates import Coordinates
from ._crossing import crossing_in_fit
from ._information import Information
from ._objective import Objective, Point
from ._records import Flags

# A standard deviation this small has converged to 0.
_NO_SPREAD = 1e-7


@dataclass(frozen=True)
class Settings:
    tol: float
    max_iter: int
    progress: bool


@dataclass(frozen=True)
class Solution:
    """A maximum. `modes` are the groups' modes in standard deviations, if there are groups."""

    objective: Objective
    parameters: Floats
    loglik: float
    information: Information
    modes: Floats | None
    n_iter: int


class Search(Problem[Point]):
    """Without `coordinates`, a failure names no column and carries only the log-likelihood."""

    def __init__(self, objective: Objective, coordinates: Coordinates | None = None) -> None:
        self.objective = objective
        self.records = objective.records
        self.coordinates = coordinates
        self.total_weight = self.records.total_weight

    def run(self, start: Floats, settings: Settings) -> Solution:
        found = maximize(
            self, start, tol=settings.tol, max_iter=settings.max_iter, progress=settings.progress
        )
        point, parameters = found.point, found.parameters + found.step
        assert point.information is not None
        if self.objective.grouping is not None and abs(parameters[-1]) < _NO_SPREAD:
            parameters[-1] = 0
        # The penalty's slope makes the last step a first-order change in the log-likelihood.
        coef = self.records.coef_slice
        penalty = self.objective.penalty
        change = 0 if penalty is None else found.parameters[coef] @ penalty @ found.step[coef]
        loglik = float(point.loglik + change)
        modes = getattr(point, "modes", None)
        return Solution(self.objective, parameters, loglik, point.information, modes, found.n_iter)

    def failure(self, cause: str, parameters: Floats, n_iter: int = 0) -> ConvergenceError:
        last = self.last_iterate(parameters, self.evaluate(parameters))
        return ConvergenceError(f"No maximum found: {cause}.", last, n_iter)

    def evaluate(self, parameters: Floats) -> Point:
        return self.objective.evaluate(parameters)

    def last_iterate(self, parameters: Floats, point: Point) -> dict[str, Any]:
        if self.coordinates is None:
            return {"loglik": point.loglik}
        return self.coordinates.estimates(self.records, parameters) | {"loglik": point.loglik}

    def advance(self, parameters: Floats, step: Floats, linear: Flags | None = None) -> Floats:
        """A step along a curve that keeps the intercepts in order.

        A narrow level adds about log(gap) − c gap to the objective. Where Newton's method would
        multiply that gap by 1 + r, the maximum is at 1/(1 − r) times it, which is positive. So one
        level that must shrink a lot does not shorten the step for a million others. The gaps marked
        `linear` keep the straight step.
        """
        moved = parameters + step
        if self.records.n_z or self.records.n_intercepts < 2:
            return moved
        count = self.records.n_intercepts
        shrinkage = np.maximum(step[1:count] - step[: count - 1], 0)
        gaps = parameters[: count - 1] - parameters[1:count]
        gaps += shrinkage
        if linear is not None:
            shrinkage[linear] = 0
        np.square(shrinkage, out=shrinkage)
        np.divide(shrinkage, gaps, out=shrinkage, where=gaps > 0)
        regained = np.cumsum(shrinkage)
        moved[1:count] -= regained
        moved[:count] += regained[(count - 1) // 2]  # hold the middle still
        return moved

    def step_size(self, parameters: Floats, step: Floats) -> float:
        """Relative beyond 1: the outer intercepts of a cauchit fit are as large as n."""
        sizes = np.maximum(np.abs(parameters), 1)
        np.divide(step, sizes, out=sizes)
        return float(max(sizes.max(), -sizes.min()))

    def explain(self, stop: Stop, parameters: Floats, step: Floats) -> str | None:
        records = self.records
        if stop is Stop.START:
            return f"{stop.value}; start, the offset or the range of the weights is too extreme"
        if self.objective.grouping is not None and stop is not Stop.MAX_ITER:
            spreading = abs(step[-1]) > 1e-3 and abs(parameters[-1]) > 10
            if spreading or len(self.objective.grouping) == len(records.level):
                return (
                    "group_sd cannot be estimated, because y hardly varies within the groups, or "
                    "they have one record each"
                )
        if records.n_z:
            if stop is Stop.MAX_ITER and not self._is_recession(step):
                return None
            return self.explain_effects(parameters)
        direction = next((d for d in (step, parameters) if self._is_recession(d)), None)
        if direction is None and stop is not Stop.FLAT:
            return None
        coef = (step if direction is None else direction)[records.coef_slice]
        if not coef.any():
            return None
        columns = "the covariates" if self.coordinates is None else self.coordinates.x.leading(coef)
        return (
            f"there is separation: the levels of y can be told apart without error by {columns}, "
            "so the estimates grow without limit. Remove or merge those columns, or set penalty="
        )

    def explain_effects(self, parameters: Floats) -> str:
        cure = (
            "Use constraint= to tie the effects to a function of the level, or merge sparse levels"
            if self.records.shape is None
            else "Choose a flatter constraint=, or bound the nonproportional terms"
        )
        crossing = crossing_in_fit(self.records, parameters)
        if crossing is None:
            return (
                "the nonproportional effects cannot be estimated, because at some intercept the "
                f"terms separate the records above it from those below. {cure}"
            )
        return (
            "the maximum lies on the boundary where a level has a width of 0. Beyond it the "
            f"nonproportional curves cross, and some records have negative probabilities. {cure}"
        )

    def _is_recession(self, direction: Floats) -> bool:
        """Whether this direction widens some cells and narrows none, so the climb has no end."""
        records = self.records
        lower, upper, _ = records.movements(np.ascontiguousarray(direction))
        outward = np.concatenate(
            [upper[records.level > 0], -lower[records.highest < records.n_intercepts]]
        )
        size = np.abs(direction[records.coef_slice] if records.n_z == 0 else direction).max(
            initial=0
        )
        return bool(size > 1e-3 and outward.min() > -1e-3 * size)
