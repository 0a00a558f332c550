"""Fit a one-compartment model to simulated concentrations, some below the quantification limit.

The M3 method gives a BQL record the probability of falling below the limit. The residual error is
additive plus proportional. From a poor start, the textbook log(cdf(z)) is -inf and the optimiser
cannot move; stablelik's value and gradient are finite, and lead it home.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

import stablelik as sl

Floats = NDArray[np.float64]
DOSE, LLOQ = 100.0, 0.1
TRUTH = {"clearance": 4.0, "volume": 20.0, "additive error": 0.05, "proportional error": 0.15}
START = [0.5, 20.0, 0.03, 0.01]
TIMES = np.tile([0.5, 1, 2, 4, 8, 12, 16, 24, 36], 60)


def model(log_parameters: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The prediction and the residual scale, each with its Jacobian in the log parameters."""
    clearance, volume, additive, proportional = np.exp(log_parameters)
    decay = clearance / volume * TIMES
    prediction = DOSE / volume * np.exp(-decay)
    zero = np.zeros_like(prediction)
    d_prediction = np.array([-decay * prediction, (decay - 1) * prediction, zero, zero])
    scale = np.hypot(additive, proportional * prediction)
    d_scale = proportional**2 * prediction * d_prediction / scale
    d_scale[2:] = additive**2 / scale, (proportional * prediction) ** 2 / scale
    return prediction, d_prediction, scale, d_scale


def simulate(rng: np.random.Generator) -> sl.Observations:
    prediction, _, scale, _ = model(np.log(list(TRUTH.values())))
    measured = rng.normal(prediction, scale)
    below = measured < LLOQ
    return sl.Observations.from_limits(np.where(below, np.nan, measured), lloq=LLOQ, below=below)


def objective(log_parameters: Floats, obs: sl.Observations) -> tuple[float, Floats]:
    """Minus the log-likelihood, and its gradient by the chain rule."""
    prediction, d_prediction, scale, d_scale = model(log_parameters)
    terms = sl.censored.derivatives(obs, prediction, scale, order=1)
    return -sl.sum(terms.value), -(d_prediction @ terms.d_prediction + d_scale @ terms.d_scale)


def naive_objective(log_parameters: Floats, obs: sl.Observations) -> float:
    prediction, _, scale, _ = model(log_parameters)
    normal = stats.norm(prediction, scale)
    terms = np.where(obs.below, np.log(normal.cdf(LLOQ)), normal.logpdf(obs.upper))
    return float(-terms.sum())


def main() -> tuple[Any, Any]:
    obs, start = simulate(np.random.default_rng(1)), np.log(START)
    stable = optimize.minimize(objective, start, (obs,), method="L-BFGS-B", jac=True)
    with np.errstate(all="ignore"):
        naive = optimize.minimize(naive_objective, start, (obs,), method="L-BFGS-B")
        at_start = -objective(start, obs)[0], -naive_objective(start, obs)

    print(f"{len(obs)} records, {obs.below.sum()} of them below the limit of {LLOQ}\n")
    print(f"{'':24}{'truth':>10}{'stablelik':>12}{'naive':>12}")
    print(f"{'log-likelihood at start':34}{at_start[0]:12.1f}{at_start[1]:12.1f}")
    print(f"{'log-likelihood at end':34}{-stable.fun:12.1f}{-naive.fun:12.1f}")
    for name, found, stuck in zip(TRUTH, np.exp(stable.x), np.exp(naive.x), strict=True):
        print(f"{name:24}{TRUTH[name]:10.3f}{found:12.3f}{stuck:12.3f}")
    return stable, naive


if __name__ == "__main__":
    main()
