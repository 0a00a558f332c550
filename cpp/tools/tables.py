"""The headers of math/tables. math/piecewise.hpp describes how their rows are read."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import mpmath as mp
from headers import constant, header, pair_table, piecewise_table, table
from minimax import Function

#: A row of this many coefficients fills one cache line.
TERMS = 8
#: A pair table's column fills two AVX-512 registers.
PAIRS = 16
LANE = "simd/lane.hpp"


@dataclass(frozen=True)
class Span:
    """Consecutive rows that approximate one function, each about one of the `points`."""

    function: Function
    points: list[mp.mpf]
    #: The function is added to this, so its error counts relative to the sum.
    added_to: float = 0


def evenly(low: int, high: int, steps: int) -> list[mp.mpf]:
    """`steps` points in each unit, with both ends."""
    return [mp.mpf(i) / steps for i in range(low * steps, high * steps + 1)]


@cache
def _interpolation(below: mp.mpf, above: mp.mpf) -> tuple[list[mp.mpf], list[list[mp.mpf]]]:
    """Chebyshev's nodes between two offsets, and the matrix from values there to coefficients."""
    middle, radius = (below + above) / 2, (above - below) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * TERMS)) for i in range(TERMS)]
    return nodes, (mp.matrix([[x**k for k in range(TERMS)] for x in nodes]) ** -1).tolist()


def piecewise(name: str, meaning: str, *spans: Span) -> str:
    """Each row interpolates its function up to halfway to its neighbours, where errors peak."""
    rows, worst = [], mp.mpf(0)
    for span in spans:
        points = span.points
        joins = [points[0], *((a + b) / 2 for a, b in pairwise(points)), points[-1]]
        for point, ends in zip(points, pairwise(joins), strict=True):
            nodes, inverse = _interpolation(ends[0] - point, ends[1] - point)
            values = [span.function(point + offset) for offset in nodes]
            row = [mp.fdot(weights, values) for weights in inverse]
            for x in ends:
                exact = span.function(x)
                error = (mp.polyval(row[::-1], x - point) - exact) / (exact + span.added_to)
                worst = max(worst, abs(error))
            rows.append([float(c) for c in row])
    return piecewise_table(name, meaning, rows, float(worst))


def constants(**values: float) -> str:
    return "".join(f"inline constexpr double {name} = {x!r};\n" for name, x in values.items())


def _with_bits_added(value: float, amount: int) -> float:
    [bits] = struct.unpack("q", struct.pack("d", value))
    return float(struct.unpack("d", struct.pack("q", bits + amount))[0])


def _log_pair(j: int) -> tuple[mp.mpf, mp.mpf]:
    """Gal's method: of many short logarithms, the one whose inverse is nearest to 51 bits."""
    whole = mp.log(2) * j / PAIRS
    nearest = int(mp.nint((mp.log1p(mp.mpf(j) / PAIRS) - whole) * 2**40))

    def candidate(step: int) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
        rest = mp.ldexp(nearest + step, -40)
        inverse = mp.ldexp(mp.exp(-(whole + rest)), 51)
        return abs(inverse - mp.nint(inverse)), mp.ldexp(mp.nint(inverse), -51), rest

    _, inverse, rest = min(map(candidate, range(-(2**23), 2**23, 2047) if j else [0]))
    return _with_bits_added(float(inverse), (1023 * PAIRS + j) << 48), rest


def logarithm() -> str:
    meaning = "For a c near a = 1 + j / 16: 1 / c with a's bits added, and log(c / 2^(j / 16))."
    return header(pair_table("log_pairs", meaning, list(map(_log_pair, range(PAIRS)))), LANE)


def counts() -> str:
    counts, offset = range(1024), 3
    logs = [mp.log(max(count, 1)) for count in counts]
    peaks = [count * logs[count] - count - mp.loggamma(count + 1) + offset for count in counts]
    body = (
        constant("last_tabulated", counts[-1])
        + "/// It brings the peaks near 0, where doubles are finest, for their differences.\n"
        + constant("peak_offset", offset)
        + table("peak_table", "log(n^n exp(-n) / n!) + peak_offset.", peaks)
    )
    return header(body, LANE)


def normal() -> str:
    """Three tables on one grid. It is fine where Phi(-x) itself, which falls fast, is tabulated."""
    low, steep, split, high, coarse, fine = -40, 8, 10, 39, 8, 64
    below, far = evenly(low, 0, coarse), evenly(split, high, coarse)
    above = evenly(0, steep, fine), evenly(steep, split, 2 * fine)
    cdf = cache(mp.ncdf)

    def log_cdf(x: mp.mpf) -> mp.mpf:
        return mp.log1p(-cdf(-x)) if x > 0 else mp.log(cdf(x))

    def slope(x: mp.mpf) -> mp.mpf:
        return mp.npdf(x) / cdf(x)

    body = (
        constants(normal_low=low, normal_steep=steep, normal_split=split, normal_high=high)
        + "/// Points in a unit: fine from 0, twice that where steep, elsewhere coarse.\n"
        + constants(normal_coarse=coarse, normal_fine=fine)
        + piecewise(
            "log_ndtr_rows",
            "log Phi(x), and from the split the m in log Phi(x) = -phi(x) (1 + m) / x.",
            Span(log_cdf, below),
            *(Span(log_cdf, points) for points in above),
            Span(lambda x: -x * log_cdf(x) / mp.npdf(x) - 1, far, added_to=1),
        )
        + piecewise(
            "normal_slope_rows",
            "s = phi(x) / Phi(x): s + x below 0, s up to the split, and then s / phi(x).",
            Span(lambda x: slope(x) + x, below),
            *(Span(slope, points) for points in above),
            Span(lambda x: 1 / cdf(x), far),
        )
        + piecewise(
            "normal_tail_rows",
            "Phi(-x) from 0, and from the split Phi(-x) / phi(x).",
            *(Span(lambda x: cdf(-x), points) for points in above),
            Span(lambda x: cdf(-x) / mp.npdf(x), far),
        )
    )
    return header(body, LANE)


def normal_quantile() -> str:
    first, steps = -15, 32

    def ratio(p: mp.mpf) -> mp.mpf:
        offset = p - 0.5
        return mp.sqrt(2) * mp.erfinv(2 * offset) / offset if offset else mp.sqrt(2 * mp.pi)

    points = [mp.ldexp(m, e) for e in range(first, -1) for m in evenly(1, 2, steps)[:-1]]
    body = constants(quantile_low=2.0**first, quantile_steps=steps) + piecewise(
        "normal_quantile_rows",
        "ndtri(p) / (p - 1/2) up to 1/2, at quantile_steps points in each binade.",
        Span(ratio, [*points, mp.mpf(0.5)]),
    )
    return header(body, LANE)


def logistic() -> str:
    high, steps = 38, 16
    body = constants(logistic_high=high, logistic_steps=steps) + piecewise(
        "log1p_decay_rows",
        "log(1 + exp(-x)) from 0, at logistic_steps points in each unit.",
        Span(lambda x: mp.log1p(mp.exp(-x)), evenly(0, high, steps)),
    )
    return header(body, LANE)


TABLES: dict[str, Callable[[], str]] = {
    "counts.hpp": counts,
    "logarithm.hpp": logarithm,
    "logistic.hpp": logistic,
    "normal.hpp": normal,
    "normal_quantile.hpp": normal_quantile,
}
