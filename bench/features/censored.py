"""Censored likelihoods, beside the same model written by hand in NumPy and SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import stablelik as sl
from harness import OURS, SHARE_OF_GOAL, Contenders, Feature

BY_HAND = "NumPy and SciPy"
LOG_SQRT_2PI = 0.5 * np.log(2 * np.pi)
SOME_SIZES = (8, 1_000, 1_000_000)


def bql_data(n: int, rng: np.random.Generator, share: float = 0.3) -> tuple[Any, Any, Any, Any]:
    """Positive values or limits, their flags in random order, predictions, and a scale for each."""
    prediction = rng.uniform(5, 15, n)
    scale = rng.uniform(0.2, 0.6, n)
    return prediction + scale * rng.normal(0, 1.5, n), rng.random(n) < share, prediction, scale


def total_by_hand(
    log_cdf: Callable[[Any], Any], log_pdf: Callable[[Any], Any], logarithmic: bool
) -> Callable[..., Any]:
    """Each function is evaluated only on the records that need it."""

    def total(values: Any, below: Any, exact: Any, prediction: Any, scale: Any) -> Any:
        z = (np.log(values / prediction) if logarithmic else values - prediction) / scale
        jacobian = (scale * values if logarithmic else scale)[exact]
        density = log_pdf(z[..., exact]) - np.log(jacobian)
        return log_cdf(z[..., below]).sum(axis=-1) + density.sum(axis=-1)

    return total


NORMAL = special.log_ndtr, lambda z: -0.5 * z * z - LOG_SQRT_2PI
LOGISTIC = special.log_expit, lambda z: -z - 2 * np.log1p(np.exp(-z))
TOTALS = {
    "normal": total_by_hand(*NORMAL, False),
    "lognormal": total_by_hand(*NORMAL, True),
    "logistic": total_by_hand(*LOGISTIC, False),
    "loglogistic": total_by_hand(*LOGISTIC, True),
    "weibull": total_by_hand(
        lambda z: np.log(-np.expm1(-np.exp(z))), lambda z: z - np.exp(z), True
    ),
}


def total_row(
    name: str,
    dist: str = "normal",
    share: float = 0.3,
    arrange: Callable[..., tuple[Any, ...]] = lambda *arrays: arrays,
    **options: Any,
) -> Feature:
    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        values, below, prediction, scale = arrange(*bql_data(n, rng, share))
        obs, exact = sl.Observations.left_censored(values, censored=below), ~below
        yield OURS, lambda: sl.censored.loglik(obs, prediction, scale, dist=dist)
        yield BY_HAND, lambda: TOTALS[dist](values, below, exact, prediction, scale)

    return Feature("Censored data", name, contenders, **{"sizes": SOME_SIZES, **options})


def in_draws(values: Any, below: Any, prediction: Any, scale: Any) -> tuple[Any, ...]:
    return values[:8], below[:8], prediction.reshape(-1, 8), scale[:8]


def in_columns(values: Any, below: Any, prediction: Any, scale: Any) -> tuple[Any, ...]:
    """The parameters are the float32 columns of one matrix."""
    return values, below, *np.column_stack([prediction, scale]).astype(np.float32).T


def from_frame(n: int, rng: np.random.Generator) -> Contenders:
    columns = [pd.Series(column) for column in bql_data(n, rng)]
    obs = sl.Observations.left_censored(columns[0], censored=columns[1])

    def by_hand() -> Any:
        values, below, prediction, scale = (column.to_numpy() for column in columns)
        return TOTALS["normal"](values, below, ~below, prediction, scale)

    yield OURS, lambda: sl.censored.loglik(obs, columns[2], columns[3])
    yield BY_HAND, by_hand


def derivatives(n: int, rng: np.random.Generator) -> Contenders:
    values, below, prediction, scale = bql_data(n, rng)
    obs = sl.Observations.left_censored(values, censored=below)

    def by_hand() -> tuple[Any, ...]:
        z = (values - prediction) / scale
        value = NORMAL[1](z) - np.log(scale)
        value[below] = special.log_ndtr(z[below])
        slope = -z
        slope[below] = np.exp(NORMAL[1](z[below]) - value[below])
        return value, -slope / scale, (-slope * z - ~below) / scale

    yield OURS, lambda: sl.censored.derivatives(obs, prediction, scale, order=1)
    yield BY_HAND, by_hand


def intervals(n: int, rng: np.random.Generator) -> Contenders:
    lower, _, prediction, scale = bql_data(n, rng)
    upper = lower + 10 ** rng.uniform(-6, 0.5, n)
    obs = sl.Observations(lower, upper)
    yield OURS, lambda: sl.censored.loglik(obs, prediction, scale)

    def by_hand() -> Any:
        cdf = [special.ndtr((end - prediction) / scale) for end in (lower, upper)]
        return np.log(cdf[1] - cdf[0]).sum()

    yield BY_HAND, by_hand


def m4(n: int, rng: np.random.Generator) -> Contenders:
    values, below, prediction, scale = bql_data(n, rng)
    scale = 10 * scale
    obs = sl.Observations.left_censored(values, censored=below)
    yield OURS, lambda: sl.censored.loglik(obs, prediction, scale, truncation=(0.0, np.inf))

    def by_hand() -> Any:
        z, outside = (values - prediction) / scale, special.ndtr(-prediction / scale)
        terms = NORMAL[1](z) - np.log(scale)
        terms[below] = np.log(special.ndtr(z[below]) - outside[below])
        return (terms - np.log1p(-outside)).sum()

    yield BY_HAND, by_hand


FEATURES = [
    total_row(
        "normal total, 30% BQL",
        sizes=(8, 16, 1_000, 1_000_000, 10_000_000),
        goals={(BY_HAND, 16): 3, (BY_HAND, 1_000_000): 10 * SHARE_OF_GOAL},
    ),
    total_row("normal total, none BQL", share=0.0),
    total_row("normal total, half BQL", share=0.5),
    total_row("normal total, all BQL", share=1.0),
    total_row(
        "normal total, half BQL, sorted", "normal", 0.5, lambda v, b, *rest: (v, np.sort(b), *rest)
    ),
    total_row("normal total, draws of 8 records", arrange=in_draws),
    total_row("normal total, strided float32", arrange=in_columns),
    Feature("Censored data", "normal total, pandas columns", from_frame, SOME_SIZES),
    *(total_row(f"{dist} total, 30% BQL", dist) for dist in TOTALS if dist != "normal"),
    Feature("Censored data", "normal value and gradient", derivatives, SOME_SIZES),
    Feature("Censored data", "normal total, intervals", intervals, SOME_SIZES),
    Feature("Censored data", "normal total, M4", m4, SOME_SIZES),
]
