"""Fitting y-dependent effects, from a fit without them.

With a constraint and about one record a level, the exact maximum is a poor estimate. A record's
density has the factor gap + z'γ Δf, and its own intercept absorbs that factor whatever γ is. So γ
loses the part of the likelihood that holds it back: it comes out two to three times too large,
however many records there are. Pooling neighbouring levels restores that part, and the pooled
outcome follows the same model exactly.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._errors import ConvergenceError, DomainError
from .._fit import Floats
from ._causes import effects_cause
from ._coordinates import Coordinates
from ._crossing import crossing_in_fit, effect_factors
from ._objective import Objective
from ._outcome import Scale
from ._records import Indices, Records
from ._search import Search, Settings, Solution
from ._start import level_weights, with_effects

# Up to this many levels, or up to 2√n, the exact maximum is tried first.
_ALWAYS_EXACT = 100
# Levels this few are categories that mean something, and are never pooled.
_NEVER_POOLED = 10
_SMALLEST_POOL = 20
# A level keeps this much of its part of a pool's spare width, so that curves cross only beyond
# the range of the data.
_LEAST_MARGIN = 0.1
_MAX_FREE_NODES = 20_000


@dataclass
class EffectsFit:
    """`solution` has the intercepts at `knots` alone, unless that is None.

    `objective` and `parameters` have them all, and `loglik` is the exact value there.
    """

    solution: Solution
    knots: Indices | None
    objective: Objective
    parameters: Floats
    loglik: float

    @classmethod
    def exact(cls, solution: Solution) -> "EffectsFit":
        return cls(solution, None, solution.objective, solution.parameters, solution.loglik)


def read_shape(constraint: Callable[[Any], Any], scale: Scale) -> tuple[Floats, float]:
    """The constraint at each intercept, as numbers of size 1 and their unit."""
    values = scale.numbers[1:]
    with np.errstate(all="ignore"):
        try:
            shape = np.array(constraint(values.copy()), np.float64)
        except (TypeError, ValueError):  # a function of one number, such as math.log
            shape = np.array([constraint(value) for value in values.tolist()], np.float64)
    if shape.ndim > 0 and shape.shape != values.shape:
        raise DomainError(f"constraint must give one number a level, but gave shape {shape.shape}.")
    if not np.isfinite(shape).all():
        index = int(np.isfinite(shape).argmin())
        raise DomainError(f"constraint is {shape.flat[index]} at the level {values[index]}.")
    if np.ptp(shape) == 0:
        raise DomainError(
            "constraint has the same value at every level above the lowest, so the effects would "
            "not depend on y: put the terms in X."
        )
    unit = float(np.abs(shape).max())
    return shape / unit, unit


def fit_effects(
    parallel: Solution,
    records: Records,
    coordinates: Coordinates | None,
    settings: Settings,
    *,
    pool: bool,
) -> EffectsFit:
    """`records` are those of `parallel`, with the effects' terms."""
    objective = replace(parallel.objective, records=records)
    start = with_effects(parallel.objective.records, records, parallel.parameters)
    if records.shape is None:
        _check_free_effects(Search(objective, coordinates), start)

    for knots in _poolings(records) if pool and records.shape is not None else [None]:
        if knots is None:
            search, initial = Search(objective, coordinates), start
        else:
            search = Search(replace(objective, records=records.pooled(knots)), coordinates)
            initial = np.concatenate([start[knots], start[records.n_intercepts :]])
        solution = search.run(initial, settings)
        if crossing_in_fit(search.records, solution.parameters) is not None:
            continue
        if knots is None:
            return EffectsFit.exact(solution)
        parameters = _fill_in(solution, knots, records, records.intercepts(start))
        return EffectsFit(solution, knots, objective, parameters, objective.loglik(parameters))
    cause = effects_cause(search.records, solution.parameters)
    raise search.failure(cause, solution.parameters, solution.n_iter)


def _check_free_effects(search: Search, start: Floats) -> None:
    records = search.records
    if records.n_nodes > min(len(records.level), _MAX_FREE_NODES):
        raise ConvergenceError(
            f"Free nonproportional effects cannot be estimated at each of {records.n_intercepts:,} "
            f"intercepts from {len(records.level):,} records (the limit is one parameter a record, "
            f"and {_MAX_FREE_NODES:,} in all). Use constraint= to tie the effects to a function of "
            "the level.",
            search.last_iterate(start, search.evaluate(start)),
        )


def _poolings(records: Records) -> list[Indices | None]:
    """The sets of knots to try, finest first: curves that cross by chance need a coarser one."""
    n_levels = records.n_intercepts + 1
    if n_levels <= _NEVER_POOLED:
        return [None]
    assert records.shape is not None
    below = np.cumsum(level_weights(records)[0])
    below *= max(1, len(records.level) / records.total_weight)  # weights may be shares of 1
    total = float(below[-1])
    tried: list[Indices | None] = []
    if n_levels <= max(_ALWAYS_EXACT, 2 * math.sqrt(total)):
        tried.append(None)
    for growth in (1, 3, 9):
        n_pools = max(4, int(total / (growth * max(_SMALLEST_POOL, math.sqrt(total)))))
        ends = np.searchsorted(below, total * (np.arange(1, n_pools) / n_pools - 1e-12))
        knots = np.unique(np.minimum(ends, n_levels - 2))
        if len(knots) < records.n_intercepts and np.ptp(records.shape[knots]) > 0:
            tried.append(knots)
    return tried or [None]


def _fill_in(pooled: Solution, knots: Indices, records: Records, parallel: Floats) -> Floats:
    """Parameters with every intercept, which agree with the pooled fit at the knots.

    A level's own records should get the share of their pool that they have in the `parallel` fit's
    intercepts. The gap that gives them this is kept wide enough that no record's width is negative.
    """
    assert records.shape is not None
    at_knots = pooled.parameters[: len(knots)]
    scores = effect_factors(pooled.objective.records, pooled.parameters)[1][:, 0]
    rises, shares = np.diff(records.shape), -np.diff(parallel)
    needed = np.maximum(rises * scores.min(), rises * scores.max())

    bounds = np.concatenate([[0], knots, [len(rises)]])
    sizes = np.diff(bounds)

    def by_pool(values: Floats) -> Floats:
        totals = np.zeros(len(sizes))
        totals[sizes > 0] = np.add.reduceat(values, bounds[:-1][sizes > 0])
        return totals

    pool_needs, pool_shares = by_pool(needed), by_pool(shares)
    spare = np.zeros(len(sizes))
    spare[1:-1] = -np.diff(at_knots) - pool_needs[1:-1]
    # The end pools are open, and follow their neighbours.
    spare[[0, -1]] = pool_shares[[0, -1]] * spare[[1, -2]] / pool_shares[[1, -2]]
    if (spare[1:-1] <= 0).any():
        raise ConvergenceError(
            "No maximum found: constraint= rises and falls so quickly between neighbouring levels "
            "that the nonproportional curves cross. Choose a smoother constraint=."
        )

    def shared_out(totals: Floats, weights: Floats) -> Floats:
        sums = by_pool(weights)
        np.divide(totals, sums, out=sums, where=sizes > 0)
        return np.asarray(weights * np.repeat(sums, sizes), np.float64)

    unevenness = rises - shared_out(by_pool(rises), shares)
    wanted = shared_out(spare + pool_needs, shares) + unevenness * _level_means(records, scores)
    margins = np.maximum(wanted - needed, shared_out(_LEAST_MARGIN * spare, shares))
    intercepts = np.append(0.0, -np.cumsum(needed + shared_out(spare, margins)))
    intercepts += at_knots[0] - intercepts[knots[0]]
    return np.concatenate([intercepts, pooled.parameters[len(knots) :]])


def _level_means(records: Records, values: Floats) -> Floats:
    """The mean over the records that lie in each inner level alone, or 0 if there are none."""
    weights = (records.level == records.highest) * (
        1.0 if records.weights is None else records.weights
    )
    totals, sizes = (
        np.bincount(records.level, terms, records.n_intercepts + 1)[1:-1]
        for terms in (weights * values, weights)
    )
    return np.asarray(totals / np.where(sizes > 0, sizes, 1), np.float64)
