"""The functions that read tables, on the inputs where tables are at their worst."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

import stablelik as sl
from harness import OURS, Contenders, Feature, Seconds

from .special import Draw, probability, ufunc_row, wide_normal

SECTION = "Tables at their worst"
#: Larger than the caches that one core can use.
SWEPT_BYTES = 64 << 20


def between(low: float, high: float) -> Draw:
    return lambda n, rng: rng.uniform(low, high, n)


def powers_of_ten(low: float, high: float) -> Draw:
    return lambda n, rng: 10 ** rng.uniform(low, high, n)


def log1pexp(x: Any) -> Any:
    return np.log1p(np.exp(x))


def cold_row(ours: np.ufunc, peer: str, theirs: Callable[[Any], Any], draw: Draw) -> Feature:
    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        x, swept = draw(n, rng), np.zeros(SWEPT_BYTES // 8)

        def cold(function: Callable[[Any], Any]) -> Seconds:
            """The median of some calls, each after a sweep of the caches."""
            times = []
            for _ in range(5):
                np.add(swept, 1, out=swept)
                start = time.perf_counter()
                function(x)
                times.append(time.perf_counter() - start)
            return Seconds(np.median(times))

        yield OURS, partial(cold, ours)
        yield peer, partial(cold, theirs)

    return Feature(SECTION, f"{ours.__name__}, a cold cache", contenders, (250,))


def rows(
    ours: np.ufunc, peer: str, theirs: Callable[[Any], Any], usual: Draw, whole: Draw, beyond: Draw
) -> list[Feature]:
    row = partial(ufunc_row, SECTION, ours, peers={peer: theirs}, sizes=(1_000_000,))
    return [
        row(whole, name=f"{ours.__name__}, over the whole range"),
        row(beyond, name=f"{ours.__name__}, beyond its table"),
        cold_row(ours, peer, theirs, usual),
    ]


FEATURES = [
    *rows(
        sl.special.log_ndtr,
        "SciPy",
        special.log_ndtr,
        wide_normal,
        between(-60, 60),
        between(-1000, -40),
    ),
    *rows(sl.special.ndtr, "SciPy", special.ndtr, wide_normal, between(-40, 40), between(-37, -8)),
    *rows(
        sl.special.ndtri,
        "SciPy",
        special.ndtri,
        probability,
        powers_of_ten(-10, 0),
        powers_of_ten(-300, -5),
    ),
    *rows(
        sl.special.log1pexp,
        "NumPy, naive",
        log1pexp,
        wide_normal,
        between(-80, 80),
        between(-700, -40),
    ),
]
