"""Evaluates the references and stablelik on a region, and measures answers against references."""

import hashlib
import pickle
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import cache
from math import isfinite
from pathlib import Path

import numpy as np
from mpmath import mp, mpf

from ._regions import LARGEST, SMALLEST
from ._rows import Array, Exact, Real, Row
from ._units import BASE_BITS

DEFAULT_SEED = 1
DEFAULT_POINTS = 100

_DIGITS = 25
_OVERFLOW, _UNDERFLOW = mpf(2) ** 1024, mpf(2) ** -1100


@dataclass(frozen=True)
class Truth:
    """One function's exact results at some inputs, in a form that NumPy can measure against."""

    digits: list[str]
    """The exact results in decimal. Beyond the range of doubles they are 0 or infinite."""
    unit: Array
    nearest: Array
    remainder: Array
    """(exact − nearest)/unit."""

    @classmethod
    def of(cls, results: Sequence[Exact]) -> "Truth":
        return cls.from_digits([_digits(value) for value, _ in results], list(map(_unit, results)))

    @classmethod
    def from_digits(cls, digits: list[str], units: Sequence[float]) -> "Truth":
        nearest = [float(text) for text in digits]
        with localcontext(Context()):
            remainder = [
                float((Decimal(text) - Decimal(near)) / Decimal(unit)) if isfinite(near) else 0.0
                for text, near, unit in zip(digits, nearest, units, strict=True)
            ]
        return cls(digits, np.array(units), np.array(nearest), np.array(remainder))

    def errors(self, answers: Array) -> Array:
        """Each answer's error. An infinity or NaN is either right, or infinitely wrong."""
        with np.errstate(all="ignore"):
            error = np.abs((answers - self.nearest) / self.unit - self.remainder)
        same = (answers == self.nearest) | (np.isnan(answers) & np.isnan(self.nearest))
        return np.where(np.isnan(error), np.where(same, 0.0, np.inf), error)


def _digits(value: Real) -> str:
    if abs(value) >= _OVERFLOW:
        return "inf" if value > 0 else "-inf"
    with mp.workprec(BASE_BITS):
        return "0.0" if abs(value) < _UNDERFLOW else str(mp.nstr(+value, _DIGITS))


def _unit(result: Exact) -> float:
    return min(max(float(result.unit), SMALLEST), LARGEST) if abs(result.value) < _OVERFLOW else 1.0


def exact_results(row: Row, point: Sequence[float], bits: int = BASE_BITS) -> Sequence[Exact]:
    with mp.workprec(bits):
        return row.reference(*map(mpf, point))


def truths(row: Row, inputs: Array, cache_dir: Path | None = None) -> dict[str, Truth]:
    """The truth of each of the row's functions, kept in `cache_dir` if one is given."""
    if cache_dir is not None:
        key = hashlib.sha256(_source_digest() + row.name.encode() + inputs.tobytes())
        path = cache_dir / key.hexdigest()[:32]
        if not path.exists():
            computed = pickle.dumps(truths(row, inputs))
            cache_dir.mkdir(parents=True, exist_ok=True)
            path.write_bytes(computed)
        return dict(pickle.loads(path.read_bytes()))
    by_point = [exact_results(row, point) for point in inputs.T.tolist()]
    by_function = zip(*by_point, strict=True)
    return dict(zip(row.functions, map(Truth.of, by_function), strict=True))


@cache
def _source_digest() -> bytes:
    """Changes with any reference, so that a cache cannot go stale."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def answers(row: Row, inputs: Array) -> tuple[dict[str, Array], list[str]]:
    """stablelik's answers for each of the row's functions, and the warnings that it gave."""
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn"):
        warnings.simplefilter("always")
        results = [np.asarray(result) for result in row.call(*inputs)]
    return dict(zip(row.functions, results, strict=True)), [str(each.message) for each in caught]
