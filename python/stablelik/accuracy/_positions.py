"""Where each link's regions lie, and the cells that are drawn in them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ._regions import (
    SMALLEST,
    SMALLEST_NORMAL,
    close_to,
    draw,
    log_uniform,
    magnitudes,
    mixed,
    signs,
    ulps_away,
    uniform,
)
from ._rows import Array, Sampler


@dataclass(frozen=True)
class Tail:
    """One tail of a link, in distances from 0."""

    kind: Literal["exponential", "normal", "double exponential", "power"]
    edge: float
    """About where its probability underflows (a power tail's never does)."""
    reach: float
    """How far out cells are tested."""
    switches: tuple[float, ...]
    """Where the link's functions change their method."""

    def decay_length(self, distance: Array) -> Array:
        """About the width over which the density falls by a factor of e."""
        lengths = {
            "exponential": np.ones_like(distance),
            "normal": 1 / (1 + distance),
            "double exponential": np.exp(-distance),
            "power": 1 + distance,
        }
        return np.asarray(lengths[self.kind])


@dataclass(frozen=True)
class Positions:
    """Samplers of a link's positions."""

    left: Tail
    right: Tail

    @property
    def centre(self) -> Sampler:
        return uniform(-3, 3)

    @property
    def tails(self) -> Sampler:
        return mixed(magnitudes(-2, -self.left.edge), magnitudes(2, self.right.edge))

    @property
    def underflow(self) -> Sampler:
        left, right = self.left.edge, self.right.edge
        return mixed(uniform(-1.01 * left, -0.94 * left), uniform(0.94 * right, 1.01 * right))

    @property
    def far_tails(self) -> Sampler:
        left, right = self.left, self.right
        return mixed(magnitudes(-left.edge, -left.reach), magnitudes(right.edge, right.reach))

    @property
    def anywhere(self) -> Sampler:
        return mixed(self.centre, self.tails, self.far_tails)

    @property
    def switches(self) -> list[float]:
        return [*(-x for x in self.left.switches), *self.right.switches]

    def decay_length(self, x: Array) -> Array:
        return np.where(x < 0, self.left.decay_length(abs(x)), self.right.decay_length(abs(x)))


_EXPONENTIAL = Tail("exponential", 745, 1e6, (np.log(2) / 2, 38, 900 * np.log(2)))
_NORMAL = Tail("normal", 38.6, 1e6, (1, 8, 10, 39, 40, 44))
_DOUBLE_EXPONENTIAL = Tail("double exponential", 6.62, 709, (6, np.log(700)))
_POWER = Tail("power", 1e4, 1e12, (2**0.5 - 1, 1, 2, 2**0.5 + 1))

POSITIONS = {
    "logit": Positions(_EXPONENTIAL, _EXPONENTIAL),
    "probit": Positions(_NORMAL, _NORMAL),
    "loglog": Positions(_DOUBLE_EXPONENTIAL, _EXPONENTIAL),
    "cloglog": Positions(_EXPONENTIAL, _DOUBLE_EXPONENTIAL),
    "cauchit": Positions(_POWER, _POWER),
}

NARROW = magnitudes(1e-17, 0.01)
MODERATE = mixed(magnitudes(0.01, 10), uniform(0.1, 3))


def outward(inner: Array, width: Array) -> list[Array]:
    """Lower ends, upper ends and widths, from the end nearer to 0. The other end is rounded."""
    outer = inner + np.copysign(width, inner)
    return [np.minimum(inner, outer), np.maximum(inner, outer), width]


def cells(inner: Sampler, width: Sampler) -> Sampler:
    return lambda rng, n: outward(draw(inner, rng, n), draw(width, rng, n))


def _between(lower: Sampler, upper: Sampler) -> Sampler:
    def sample(rng: np.random.Generator, n: int) -> list[Array]:
        low, high = draw(lower, rng, n), draw(upper, rng, n)
        return [low, high, high - low]

    return sample


def open_cells(end: Sampler) -> Sampler:
    """Cells with one infinite end, on either side."""

    def sample(rng: np.random.Generator, n: int) -> list[Array]:
        finite, infinite = draw(end, rng, n), signs(rng, n) * np.inf
        return [np.minimum(finite, infinite), np.maximum(finite, infinite), np.full(n, np.inf)]

    return sample


def cell_regions(at: Positions) -> dict[str, Sampler]:
    """Cells as lower, upper and width, whose ends are seldom the same double."""

    def decay_widths(rng: np.random.Generator, n: int) -> list[Array]:
        inner = draw(at.anywhere, rng, n)
        return outward(inner, at.decay_length(inner) * log_uniform(rng, n, 0.01, 100))

    def few_ulps(rng: np.random.Generator, n: int) -> list[Array]:
        lower = draw(at.anywhere, rng, n)
        upper = ulps_away(lower, np.round(log_uniform(rng, n, 1, 1000)))
        return [lower, upper, upper - lower]

    def symmetric(rng: np.random.Generator, n: int) -> list[Array]:
        upper = log_uniform(rng, n, 1e-3, 30)
        lower = -upper * (1 + signs(rng, n) * log_uniform(rng, n, 1e-17, 0.1))
        return [lower, upper, upper - lower]

    def switches(rng: np.random.Generator, n: int) -> list[Array]:
        """Widths at which a series takes over, and ends at 0 or at a switch point."""
        inner = draw(mixed(at.centre, at.tails, close_to(0, *at.switches)), rng, n)
        size, multiple = np.abs(inner), draw(close_to(2.0**-7, 0.5, 1), rng, n)
        # The width w at which w × max(1, |midpoint|) is the multiple.
        by_midpoint = np.minimum(multiple, 2 * multiple / (size + np.sqrt(size**2 + 2 * multiple)))
        return outward(
            inner, np.where(rng.random(n) < 0.5, by_midpoint, multiple * at.decay_length(inner))
        )

    return {
        "switch points": switches,
        "ends a few ULP apart": few_ulps,
        "narrow, centre": cells(at.centre, NARROW),
        "narrow, tails": cells(mixed(at.tails, at.far_tails), magnitudes(1e-10, 0.01)),
        "moderate, centre": cells(at.centre, MODERATE),
        "moderate, tails": cells(mixed(at.tails, at.tails, at.underflow), MODERATE),
        "moderate, far tails": cells(at.far_tails, MODERATE),
        "about one decay length": decay_widths,
        "wide": cells(at.anywhere, mixed(magnitudes(10, 1e3), magnitudes(1e3, 1e300))),
        "one end open": open_cells(mixed(at.centre, at.tails, at.underflow, at.far_tails)),
        "straddling 0": _between(magnitudes(-1e-3, -5), magnitudes(1e-3, 5)),
        "nearly symmetric": symmetric,
        "near 1": _between(magnitudes(-2, -at.left.edge), magnitudes(2, at.right.edge)),
    }


def tiny_cells_at_zero(rng: np.random.Generator, n: int) -> list[Array]:
    """Tiny cells whose ends differ: near 0, on one side of it or across it."""
    size = draw(mixed(magnitudes(8 * SMALLEST, SMALLEST_NORMAL), magnitudes(1e-300, 1e-3)), rng, n)
    lower = size * rng.uniform(-2, 1, n)
    return [lower, lower + size, size]
