"""What a row of the accuracy table is made of."""

import importlib
import operator
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Real: TypeAlias = Any  # an mpmath.mpf
Sampler: TypeAlias = Callable[[np.random.Generator, int], Array | Sequence[Array]]

# Two region names with a meaning of their own. In the first, zeros and ones must be met exactly.
# In the second, and nowhere else, a call must give NumPy's "invalid" warning.
SPECIAL = "special values"
OUTSIDE = "outside the domain"


class Limit(NamedTuple):
    """The worst error allowed, and what it is counted in."""

    bound: float
    measure: str
    """One of "ULP", "units" and "relative"."""

    def __str__(self) -> str:
        return f"{self.bound:g} {self.measure}"


class Exact(NamedTuple):
    """An exact result, and the distance from it that counts as an error of 1."""

    value: Real
    unit: Real


@dataclass(frozen=True)
class Row:
    """One function, or several that share their arguments and one reference evaluation."""

    functions: Mapping[str, Limit]
    """The name and limit of each output."""
    arguments: Sequence[str]
    reference: Callable[..., Sequence[Exact]]
    """Takes one point, as mpmath numbers, and gives a result for each output."""
    call: Callable[..., Sequence[Array]]
    """Takes an array for each argument, and gives stablelik's array for each output."""
    regions: Mapping[str, Sampler]

    @property
    def name(self) -> str:
        return next(iter(self.functions))

    def sample(self, region: str, seed: int, points: int) -> Array:
        """The region's inputs, a row for each argument. They depend on no other region."""
        rng = np.random.default_rng([seed, zlib.crc32(f"{self.name}/{region}".encode())])
        with np.errstate(all="ignore"):
            drawn = self.regions[region](rng, points)
        return np.array(drawn, dtype=np.float64).reshape(len(self.arguments), -1)


def public(path: str) -> Any:
    """A public name of stablelik, such as "special.erfcx". Rows look it up when they are called."""
    return operator.attrgetter(path)(importlib.import_module("stablelik"))


def elementwise(
    path: str,
    limit: Limit,
    reference: Callable[..., Sequence[Exact]],
    regions: Mapping[str, Sampler],
    arguments: Sequence[str] = ("x",),
) -> Row:
    """The row of a function with positional arguments and one output."""
    return Row({path: limit}, arguments, reference, lambda *args: [public(path)(*args)], regions)
