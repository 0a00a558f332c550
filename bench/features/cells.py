"""Cells and ordinal likelihoods. The yardstick is scipy.special.log_ndtr on as many elements."""

from typing import Any

import numpy as np
from scipy import special, stats

import stablelik as sl
from harness import OURS, SHARE_OF_GOAL, Contenders, Feature, floor

from .special import PLAIN, wide_normal

expit = PLAIN["logit"][0]
YARDSTICK = "SciPy log_ndtr"
NAIVE = "naive log(cdf - cdf)"
#: The ratios to the yardstick that the total and the derivatives aim at with AVX-512.
AIMS = {
    "logit": (5, 2.5),
    "probit": (3, 1.8),
    "loglog": (4, 2),
    "cloglog": (4, 2),
    "cauchit": (6, 2),
}


def ordinal_row(link: str, verb: str, levels: int | None) -> Feature:
    cdf = PLAIN[link][0]

    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        count = levels or n
        intercepts = sl.links.get(link).ppf(1 - np.arange(1, count) / count)
        level = rng.integers(0, count, n) if levels else rng.permutation(n)
        eta, x = rng.normal(0, 1, n), wide_normal(n, rng)
        ends = np.concatenate([[np.inf], intercepts, [-np.inf]])
        yield OURS, lambda: getattr(sl.ordinal, verb)(level, intercepts, eta, link=link)
        yield YARDSTICK, lambda: special.log_ndtr(x)
        if verb == "loglik":
            yield NAIVE, lambda: np.log(cdf(ends[level] + eta) - cdf(ends[1:][level] + eta)).sum()
        fields = vars(sl.ordinal.derivatives(0, [0.0], 0.0))
        yield from floor(eta, level, results=0 if verb == "loglik" else len(fields))

    name = f"ordinal.{verb}, {link}, " + (f"{levels} levels" if levels else "a level per record")
    goals = {(YARDSTICK, 250_000): AIMS[link][verb == "derivatives"] * SHARE_OF_GOAL}
    sizes = (8, 1_000, 250_000) if levels else (250_000,)
    return Feature(
        "Ordinal likelihoods", name, contenders, sizes, yardsticks=(YARDSTICK,), goals=goals
    )


def cell_row(link: str) -> Feature:
    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        lower = rng.normal(0, 1.5, n)
        upper = lower + 10 ** rng.uniform(-8, 1, n)
        cdf = PLAIN[link][0]
        yield OURS, lambda: sl.links.get(link).log_cell(lower, upper)
        yield NAIVE, lambda: np.log(cdf(upper) - cdf(lower))
        yield from floor(lower, upper)
        if link == "probit":
            normal: Any = stats.Normal()
            yield "SciPy Normal().logcdf(a, b)", lambda: normal.logcdf(lower, upper)

    return Feature(
        "Cells", f"{link}.log_cell, narrow and wide mixed", contenders, (8, 1_000, 250_000)
    )


def logit_cell(n: int, rng: np.random.Generator) -> Contenders:
    lower = rng.normal(0, 1.5, n)
    upper = lower + 10 ** rng.uniform(-8, 1, n)
    yield OURS, lambda: sl.links.logit.cell(lower, upper)
    yield "naive cdf - cdf", lambda: expit(upper) - expit(lower)
    yield from floor(lower, upper)


def logit_gradient(n: int, rng: np.random.Generator) -> Contenders:
    level, intercepts, eta = rng.integers(0, 6, n), np.linspace(2, -2, 5), rng.normal(0, 1, n)
    ends = np.concatenate([[np.inf], intercepts, [-np.inf]])

    def by_hand() -> tuple[Any, ...]:
        upper, lower = expit(ends[level] + eta), expit(ends[1:][level] + eta)
        cell = upper - lower
        rise, fall = upper * (1 - upper) / cell, lower * (1 - lower) / cell
        slopes = np.bincount(level, rise, 6)[1:] - np.bincount(level, fall, 6)[:-1]
        return np.log(cell).sum(), slopes, rise - fall

    yield OURS, lambda: sl.ordinal.gradient(level, intercepts, eta)
    yield "NumPy and SciPy", by_hand


FEATURES = [cell_row(link) for link in AIMS] + [
    Feature("Cells", "logit.cell, narrow and wide mixed", logit_cell, (8, 1_000, 250_000)),
    Feature(
        "Ordinal likelihoods",
        "ordinal.gradient, logit, 6 levels",
        logit_gradient,
        (8, 1_000, 250_000),
    ),
]
FEATURES += [
    ordinal_row(link, verb, levels)
    for link in AIMS
    for verb in ("loglik", "derivatives")
    for levels in (6, None)
]
