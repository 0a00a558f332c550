"""Seeded samplers, from which the named regions are put together."""

import sys
from collections.abc import Sequence

import numpy as np

from ._rows import Array, Sampler

SMALLEST = 5e-324
SMALLEST_NORMAL = sys.float_info.min
LARGEST = sys.float_info.max

EDGE_VALUES = (
    *(
        sign * size
        for size in (0.0, SMALLEST, SMALLEST_NORMAL, LARGEST, np.inf)
        for sign in (1, -1)
    ),
    np.nan,
)


def draw(sampler: Sampler, rng: np.random.Generator, n: int) -> Array:
    """A sampler's points as one array."""
    return np.asarray(sampler(rng, n), dtype=np.float64)


def signs(rng: np.random.Generator, n: int) -> Array:
    return rng.choice([-1.0, 1.0], n)


def log_uniform(rng: np.random.Generator, n: int, start: float, stop: float) -> Array:
    """Points between two numbers of one sign, spread evenly over the orders of magnitude."""
    low, high = sorted((abs(start), abs(stop)))
    sizes = np.exp2(rng.uniform(np.log2(low), np.log2(high), n))
    # A large exponent leaves few random digits in its power, so the last ones are drawn again.
    sizes *= 1 + rng.uniform(-1e-9, 1e-9, n)
    return np.asarray(np.copysign(np.clip(sizes, low, high), start))


def ulps_away(x: Array, steps: Array) -> Array:
    return np.asarray(x + steps * np.abs(np.spacing(x)))


def uniform(low: float, high: float) -> Sampler:
    return lambda rng, n: rng.uniform(low, high, n)


def magnitudes(start: float, stop: float) -> Sampler:
    """`log_uniform` as a sampler."""
    return lambda rng, n: log_uniform(rng, n, start, stop)


def either_sign(sampler: Sampler) -> Sampler:
    return lambda rng, n: draw(sampler, rng, n) * signs(rng, n)


def mixed(*samplers: Sampler) -> Sampler:
    """Each point from one of several samplers, so that a vector holds lanes of every kind."""

    def sample(rng: np.random.Generator, n: int) -> Array:
        choice = rng.integers(len(samplers), size=n)
        return np.asarray(np.choose(choice, [draw(each, rng, n) for each in samplers]))

    return sample


def around(*points: float) -> Sampler:
    """Both sides of switch points: each point, its two neighbours, and more up to 2% away."""

    def sample(rng: np.random.Generator, n: int) -> Array:
        exact = np.array(points, dtype=np.float64)
        below, above = np.nextafter(exact, -np.inf), np.nextafter(exact, np.inf)
        return np.concatenate([exact, below, above, draw(close_to(*points), rng, n)])

    return sample


def close_to(*points: float) -> Sampler:
    """Exactly n points, each within 2% of one of these."""
    return lambda rng, n: (
        rng.choice(points, n) * (1 + signs(rng, n) * log_uniform(rng, n, 1e-16, 0.02))
    )


def fixed(*points: float | Sequence[float]) -> Sampler:
    """Just these points; for several arguments, each is a tuple."""
    return lambda rng, n: np.array(points, dtype=np.float64).T


def together(*samplers: Sampler) -> Sampler:
    """Independent arguments, a sampler for each."""
    return lambda rng, n: [draw(each, rng, n) for each in samplers]


NEAR_ZERO = either_sign(mixed(magnitudes(SMALLEST, 1e-17), magnitudes(1e-17, 0.1)))

PROBABILITIES: dict[str, Sampler] = {
    "subnormal": magnitudes(SMALLEST, SMALLEST_NORMAL),
    "1e-308 to 1e-10": magnitudes(SMALLEST_NORMAL, 1e-10),
    "1e-10 to 0.1": magnitudes(1e-10, 0.1),
    "0.01 to 0.99": uniform(0.01, 0.99),
    "near 1/2": lambda rng, n: 0.5 + signs(rng, n) * log_uniform(rng, n, 1e-16, 0.1),
    "near 1": lambda rng, n: 1 - log_uniform(rng, n, 1e-16, 0.1),
}
