"""log_ndtr on kinds of input that it was not tuned to, and on two threads."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import stablelik as sl
from harness import OURS, SHARE_OF_GOAL, Contenders, Feature

from .censored import bql_data
from .special import Draw, ufunc_row, wide_normal


def scattered(n: int, rng: np.random.Generator) -> Any:
    x = wide_normal(n, rng)
    return np.where(rng.random(n) < 0.05, rng.choice([np.nan, np.inf, -np.inf], n), x)


KINDS: dict[str, Draw] = {
    "far lower tail": lambda n, rng: -(10 ** rng.uniform(1.5, 6, n)),
    "upper tail": lambda n, rng: rng.uniform(6, 37, n),
    "subnormal results": lambda n, rng: rng.uniform(37.6, 38.4, n),
    "mixed regions": lambda n, rng: rng.choice([-1, 1], n) * 10 ** rng.uniform(-3, 3, n),
    "sorted": lambda n, rng: np.sort(wide_normal(n, rng)),
    "5% NaN and infinities": scattered,
    "float32": lambda n, rng: wide_normal(n, rng).astype(np.float32),
    "int64": lambda n, rng: rng.integers(-9, 9, n),
    "every third element": lambda n, rng: wide_normal(3 * n, rng)[::3],
    "Fortran order": lambda n, rng: wide_normal(n, rng).reshape(-1, 8).T,
    "broadcast": lambda n, rng: np.broadcast_to(wide_normal(n // 8, rng), (8, n // 8)),
    "pandas column": lambda n, rng: pd.Series(wide_normal(n, rng)),
}
#: A call on a few elements is mostly NumPy's own work, and may take 1.25 times SciPy's time.
NEARLY_LEVEL = 0.8
SECTION = "Other kinds of input"
FEATURES = [
    ufunc_row(
        SECTION,
        sl.special.log_ndtr,
        draw,
        {"SciPy": special.log_ndtr},
        name=f"log_ndtr, {kind}",
        sizes=(8, 1_000, 1_000_000),
        goals={"SciPy": 4 * SHARE_OF_GOAL, ("SciPy", 8): NEARLY_LEVEL},
    )
    for kind, draw in KINDS.items()
]
FEATURES.append(
    ufunc_row(
        SECTION,
        sl.special.log_ndtr,
        lambda n, rng: rng.normal(),
        {"SciPy": special.log_ndtr},
        name="log_ndtr, a Python float",
        sizes=(1,),
        goals={("SciPy", 1): NEARLY_LEVEL},
    )
)


def threads_row(name: str, prepare: Any) -> Feature:
    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        call = prepare(n, rng)

        def on(threads: int) -> None:
            sl.set_num_threads(threads)
            call()

        yield OURS, lambda: on(2)
        yield "one thread", lambda: on(1)

    sizes = (1_000_000, 10_000_000)
    return Feature("Two threads", name, contenders, sizes, threads=2, goals={"one thread": 1.7})


def log_ndtr_call(n: int, rng: np.random.Generator) -> Any:
    x = wide_normal(n, rng)
    return lambda: sl.special.log_ndtr(x)


def total_call(n: int, rng: np.random.Generator) -> Any:
    values, below, prediction, scale = bql_data(n, rng)
    obs = sl.Observations.left_censored(values, censored=below)
    return lambda: sl.censored.loglik(obs, prediction, scale)


FEATURES += [
    threads_row("log_ndtr on two threads", log_ndtr_call),
    threads_row("censored total on two threads", total_call),
]
