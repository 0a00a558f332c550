"""Why a censored regression has no maximum. A cause is named only on evidence."""

import numpy as np

from .._fit import Basis, Design, Floats, Stop, list_names
from ._fit_outcome import Outcome


def scale_cause(
    outcome: Outcome, stop: Stop, loglik: float, growth: float, shrinkage: float
) -> str | None:
    """A scale that runs off. It is `growth` times that of least squares, and the next step would
    divide it by about 1 + `shrinkage`."""
    if "exact" not in outcome.counts and loglik > -1e-9 * outcome.total_weight:
        return (
            "complete separation: some coefficients put every record's prediction within its "
            "bounds, so the likelihood rises for ever as the scale goes to 0"
        )
    if stop is Stop.MAX_ITER and growth > 1e-20:  # the likelihood may yet turn down
        return None
    if shrinkage > 0.1 and (growth < 1e-6 or stop is Stop.BOUNDARY):
        return (
            "the scale goes to 0, because some coefficients reproduce every exact value and "
            "contradict no censored record"
        )
    if growth > 30 and shrinkage < 0 and (stop is Stop.BOUNDARY or not outcome.truncated):
        reason = (
            _too_skewed(outcome)
            if outcome.truncated
            else "the records are no more often below a high limit than below a low one"
        )
        return f"the scale grows without bound, because {reason}"
    return None


def flat_cause(
    outcome: Outcome, design: Design, basis: Basis, information: Floats, stop: Stop, growth: float
) -> str | None:
    """The parameters along which the log-likelihood has no curvature."""
    if stop is Stop.MAX_ITER or not np.isfinite(information).all():
        return None
    if outcome.truncated and growth > 30:
        return (
            f"the likelihood is level, to within rounding, from {growth:,.0f} times the data's own "
            f"spread on. The data are as flat or as skewed as a truncated {outcome.dist} "
            "distribution can be, and do not fix its scale"
        )
    curvatures, axes = np.linalg.eigh(information)
    # In the steep Weibull tail, the gains vanish while some curvature is left.
    least = (1e-5 if stop is Stop.FLAT else 1e-9) * max(curvatures[-1], outcome.total_weight)
    flat = axes[:, np.abs(curvatures) <= least]
    if flat.size == 0:
        return None
    if np.abs(flat[-1]).max() > 1e-3 and "exact" not in outcome.counts:
        return (
            "the scale cannot be estimated: no record is exact, and some coefficients put every "
            "prediction within its record's bounds or on one of them, as when all records share "
            "one limit"
        )
    columns = [
        name
        for axis in flat[int(design.encoder.intercept) : -1].T
        if np.abs(axis).max(initial=0.0) > 1e-3
        for name in basis.leading_columns(design.names, axis)
    ]
    # Once every record is far out in a tail, no coefficient has a curvature.
    if not columns or (outcome.truncated and np.abs(information[:-1, :-1]).max() <= least):
        return (
            f"the intercept runs off, because {_too_skewed(outcome)}" if outcome.truncated else None
        )
    which = "this coefficient" if len(set(columns)) == 1 else "these coefficients"
    piled = ", or piled against their truncation limit" if outcome.truncated else ""
    return (
        f"separation in {list_names(columns)}: the records that would fix {which} are all censored "
        f"on one side{piled}, so the estimate is infinite. Remove the term, or merge its level "
        "with another"
    )


def _too_skewed(outcome: Outcome) -> str:
    return f"no truncated {outcome.dist} distribution is as flat or as skewed as the data"
