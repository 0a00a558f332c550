"""Which of Turnbull's candidate levels have probability at the maximum.

A level that is the only one open to some record must have it. Any other is optional, and with
interval censoring most end up with none. They are found by support reduction: take Newton steps on
a small set of levels, drop a level when its gap closes, and add one when opening its gap would
raise the likelihood. The result satisfies the Karush–Kuhn–Tucker conditions on all the candidates.
"""

from dataclasses import replace

import numpy as np

from .._fit import Floats, ascent_direction
from ._coordinates import Coordinates
from ._objective import Objective, Point
from ._records import Flags, Records
from ._search import Search

# Relative to the total weight: a gain too small to pursue, and the rounding of the objective.
_NO_GAIN = 1e-17
_NOISE = 1e-13
# A slope this small beside the terms it is made of is rounding.
_NO_SLOPE = 1e-8
_MAX_ROUNDS = 2000


def required_levels(records: Records) -> Flags:
    required = np.zeros(records.n_intercepts + 1, bool)
    required[records.level[records.level == records.highest]] = True
    return required


def minimal_support(records: Records, required: Flags) -> Flags:
    """The required levels, and enough others to leave every record one."""
    below = np.concatenate([[0], np.cumsum(required)])
    unserved = np.flatnonzero(below[records.level] == below[records.highest + 1])
    unserved = unserved[np.argsort(records.highest[unserved])]
    kept, last = required.copy(), -1
    ranges = zip(records.level[unserved].tolist(), records.highest[unserved].tolist(), strict=True)
    for level, highest in ranges:
        if level > last:
            kept[highest], last = True, highest
    return kept


class Support:
    """The levels in use, among the candidates that `objective` has, and the search on them."""

    def __init__(
        self,
        objective: Objective,
        required: Flags,
        kept: Flags,
        coordinates: Coordinates | None,
        modes: Floats | None = None,
    ) -> None:
        self.objective = objective
        self.required = required
        self.coordinates = coordinates
        self._keep(kept, modes)

    def _keep(self, kept: Flags, modes: Floats | None) -> None:
        objective = self.objective
        if not kept.all():
            objective = replace(objective, records=objective.records.on_support(kept))
        self.kept, self.search = kept, Search(objective, self.coordinates, modes)

    def settle(self, parameters: Floats) -> tuple[Floats, int, bool]:
        """Change the support until it is the best, or no step gains. Returns the parameters on
        it, the number of steps, and whether it is the best."""
        if self.required.all():
            return parameters, 0, True
        n_steps, is_near, is_best, last_optimum = 0, False, False, -np.inf
        for _ in range(_MAX_ROUNDS):
            search = self.search
            point = search.evaluate(parameters)
            direction = ascent_direction(point) if np.isfinite(point.value) else None
            if direction is None:
                break
            step = direction[0]
            gaps, changes = (-np.diff(search.records.intercepts(v)) for v in (parameters, step))
            optional = ~self.required[self.kept][1:-1]
            stuck = optional & (gaps == 0) & (changes <= 0)
            if stuck.any():
                parameters = self._drop(parameters, stuck)
                continue

            size = abs(point.value) + search.total_weight
            is_optimum = point.gradient @ step <= _NO_GAIN * size
            if is_optimum and point.value <= last_optimum + _NOISE * size:
                is_best = True
                break
            if is_optimum or is_near:
                is_near, last_optimum = False, point.value if is_optimum else last_optimum
                entering = self._entering(point)
                if entering.any():
                    parameters = self._add(parameters, entering)
                    continue
                if is_optimum:
                    is_best = True
                    break

            moved = _projected_step(search, point, step, optional)
            if moved is None:
                break
            parameters, closed, is_near = moved
            parameters = self._drop(parameters, closed)
            n_steps += 1
        gaps = -np.diff(parameters[: self.kept.sum() - 1])
        closed = (gaps == 0) & ~self.required[self.kept][1:-1]
        return self._drop(parameters, closed), n_steps, is_best

    def _drop(self, parameters: Floats, gaps: Flags) -> Floats:
        """Gap j lies between intercepts j and j + 1, and belongs to level j + 1."""
        dropped = np.flatnonzero(gaps) + 1
        if len(dropped) == 0:
            return parameters
        kept = self.kept.copy()
        kept[np.flatnonzero(kept)[dropped]] = False
        self._keep(kept, self.search.modes)
        return np.delete(parameters, dropped)

    def _add(self, parameters: Floats, entering: Flags) -> Floats:
        """A new level splits the intercept that it lies in, with a gap of 0."""
        split = np.cumsum(self.kept)[entering] - 1
        self._keep(self.kept | entering, self.search.modes)
        return np.insert(parameters, split, parameters[split])

    def _entering(self, point: Point) -> Flags:
        """Between each two levels in use, the one whose gap most wants to open, if any does."""
        records, n_levels = self.objective.records, len(self.kept)
        d_lower, d_upper = point.slopes()
        # Candidate k opens if the ends above it rise, or those below it fall. Only the ends that
        # share its intercept move, and both ways must gain, or the gain is just that intercept's.
        raising = np.bincount(records.level, d_upper, n_levels + 1)
        lowering = np.bincount(records.highest + 1, d_lower, n_levels + 1)
        up_to = np.cumsum(raising + lowering)[:-1]
        in_use, unused = np.flatnonzero(self.kept), np.flatnonzero(~self.kept)
        intercept = np.cumsum(self.kept)[unused] - 1
        before, after = in_use[intercept], in_use[intercept + 1]
        slopes = up_to[unused] - np.maximum(up_to[before], up_to[after])
        magnitude = np.cumsum(raising - lowering)
        slopes /= magnitude[after] - magnitude[before]

        ranking = np.lexsort((-slopes, intercept))
        best = ranking[np.diff(intercept[ranking], prepend=-1) > 0]
        entering = np.zeros(n_levels, bool)
        entering[unused[best[slopes[best] > _NO_SLOPE]]] = True
        return entering


def _projected_step(
    search: Search, point: Point, step: Floats, optional: Flags
) -> tuple[Floats, Flags, bool] | None:
    """The new parameters, the gaps that closed, and whether the whole step was taken as it is.

    Shorter and shorter steps are tried, with gaps that would turn negative held at 0. The one that
    just closes the first of them is always among these, so a nearly closed gap cannot block it.
    """
    records, parameters = search.records, point.parameters
    count = records.n_intercepts
    gaps, changes = -np.diff(parameters[:count]), -np.diff(step[:count])
    closing = np.full(len(gaps), np.inf)
    np.divide(gaps, -changes, out=closing, where=optional & (changes < 0))
    first_closing = closing.min(initial=np.inf)
    noise = _NOISE * (abs(point.value) + search.total_weight)

    fraction = search.longest_step(parameters, step)
    for _ in range(100):
        closed = closing <= fraction
        moved = search.advance(parameters, fraction * step, linear=optional)
        if closed.any():
            regained = np.cumsum(np.where(closed, -(gaps + fraction * changes), 0))
            moved[1:count] -= regained
            moved[:count] += regained[-1] / 2
            source = np.where(np.append(False, closed), 0, np.arange(count))
            moved[:count] = moved[np.maximum.accumulate(source)]
        if search.evaluate(moved).value > point.value - (noise if fraction <= first_closing else 0):
            return moved, closed, fraction == 1 and not closed.any()
        fraction = max(fraction / 2, first_closing) if fraction > first_closing else fraction / 2
    return None
