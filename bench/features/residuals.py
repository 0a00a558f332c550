"""Residuals, beside the textbook formulas in NumPy and SciPy."""

from typing import Any

import numpy as np
from scipy import special

import stablelik as sl
from harness import OURS, Contenders, Feature, floor

BY_HAND = "NumPy and SciPy"
SIZES = (8, 1_000, 1_000_000)


def residual_row(function: str, dist: str, spread: float = 1.0) -> Feature:
    """A third of the records are BQL. `spread` is the true scale over the model's."""

    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        prediction, scale, lloq = rng.uniform(0.2, 3, n), rng.uniform(0.2, 0.6, n), 1.0
        noise = spread * scale * rng.normal(size=n)
        y = prediction + noise if dist == "normal" else prediction * np.exp(noise)
        below = y < lloq
        obs = sl.Observations.from_limits(y, lloq=lloq, below=below)
        censored, exact = np.flatnonzero(below), np.flatnonzero(~below)
        seen = y[exact]

        def z(values: Any, centre: Any, scale: Any) -> Any:
            return (values - centre if dist == "normal" else np.log(values / centre)) / scale

        def cdf(z: Any) -> Any:
            return -np.expm1(-np.exp(z)) if dist == "weibull" else special.ndtr(z)

        def conditional() -> Any:
            scores, parameters = np.full(n, np.nan), (prediction[exact], scale[exact])
            at_limit = cdf(z(lloq, *parameters))
            scores[exact] = special.ndtri((cdf(z(seen, *parameters)) - at_limit) / (1 - at_limit))
            return scores

        def randomized() -> Any:
            """It draws for the censored records alone, and a normal error is its own score."""
            scores, draws = z(obs.upper, prediction, scale), rng.random(censored.size)
            if dist == "weibull":
                shares = cdf(scores)
                shares[censored] *= draws
                return special.ndtri(shares)
            scores[censored] = special.ndtri(cdf(scores[censored]) * draws)
            return scores

        ours = getattr(sl.residuals, function)
        options = {"rng": rng} if function == "randomized" else {}
        by_hand = {"conditional": conditional, "randomized": randomized}
        yield OURS, lambda: ours(obs, prediction, scale, dist=dist, **options)
        yield BY_HAND, by_hand.get(function, lambda: cdf(z(lloq, prediction, scale)))
        yield from floor(obs.lower, obs.upper, prediction, scale)

    name = f"{function}, {dist}" + ("" if spread == 1 else f", scale {spread:g} times too small")
    return Feature("Residuals", name, contenders, SIZES)


FEATURES = [
    *(
        residual_row(function, dist)
        for function in ("bql_probability", "conditional", "randomized")
        for dist in ("normal", "lognormal", "weibull")
    ),
    residual_row("conditional", "normal", spread=5),
]
