"""Residuals, beside the textbook formulas in NumPy and SciPy."""

from typing import Any

import numpy as np
from scipy import special

import stablelik as sl
from harness import OURS, Contenders, Feature

BY_HAND = "NumPy and SciPy"
SIZES = (8, 1_000, 1_000_000)


def residual_row(function: str, dist: str, spread: float = 1.0) -> Feature:
    """A third of the records are BQL. `spread` is the true scale over the model's."""

    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        prediction, scale, lloq = rng.uniform(0.2, 3, n), rng.uniform(0.2, 0.6, n), 1.0
        noise = spread * scale * rng.normal(size=n)
        y = prediction + noise if dist == "normal" else prediction * np.exp(noise)
        below = y < lloq
        obs, exact = sl.Observations.from_limits(y, lloq=lloq, below=below), ~below

        def cdf(values: Any, where: Any = ...) -> Any:
            centre = prediction[where]
            z = (values - centre if dist == "normal" else np.log(values / centre)) / scale[where]
            return -np.expm1(-np.exp(z)) if dist == "weibull" else special.ndtr(z)

        def conditional() -> Any:
            scores, at_limit = np.full(n, np.nan), cdf(lloq, exact)
            scores[exact] = special.ndtri((cdf(y[exact], exact) - at_limit) / (1 - at_limit))
            return scores

        def randomized() -> Any:
            return special.ndtri(cdf(obs.upper) * np.where(below, rng.random(n), 1.0))

        ours = getattr(sl.residuals, function)
        options = {"rng": rng} if function == "randomized" else {}
        by_hand = {"conditional": conditional, "randomized": randomized}
        yield OURS, lambda: ours(obs, prediction, scale, dist=dist, **options)
        yield BY_HAND, by_hand.get(function, lambda: cdf(lloq))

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
