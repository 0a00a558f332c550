"""Binomial and Poisson records in mpmath, by their textbook formulas at a precision that lasts."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from mpmath import mp

from ._distributions import LINKS
from ._rows import Exact, Real
from ._units import DERIVATIVE_FLOOR, bits_of, last_place, position_place, ulp

SATURATION_BITS = 170
"""What a deviance loses one ULP from saturation, less the margin in the base precision."""


class Terms(NamedTuple):
    """Everything about one record but its constant."""

    kernel: Real
    """The log-likelihood without its constant."""
    deviance: Real
    residual: Real
    slope: Real
    curvature: Real


def times(count: Real, value: Real) -> Real:
    """A count of 0 contributes 0."""
    return count * value if count else mp.zero


def over(count: Real, divisor: Real) -> Real:
    return count / divisor if divisor else times(count, mp.inf)


@lru_cache(maxsize=4096)
def _log_factorial(count: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return mp.loggamma(count + 1)


def log_factorial(count: Real) -> Real:
    return _log_factorial(count, mp.prec)


def log_binom(n: Real, k: Real) -> Real:
    return log_factorial(n) - log_factorial(k) - log_factorial(n - k)


def _terms(kernel: Real, saturated: Real, excess: Real, slope: Real, curvature: Real) -> Terms:
    deviance = 2 * (saturated - kernel) if excess else mp.zero
    return Terms(kernel, deviance, mp.sign(excess) * mp.sqrt(deviance), slope, curvature)


def _poisson(count: Real, mean: Real, log_mean: Real, slope: Real, curvature: Real) -> Terms:
    saturated = times(count, mp.log(count)) - count
    return _terms(times(count, log_mean) - mean, saturated, count - mean, slope, curvature)


def poisson_of_mean(count: Real, mean: Real) -> Terms:
    return _poisson(count, mean, mp.log(mean), over(count, mean) - 1, -over(count, mean**2))


def poisson_of_eta(count: Real, eta: Real) -> Terms:
    mean = mp.exp(eta)
    return _poisson(count, mean, eta, count - mean, -mean)


def _binomial(y: Real, n: Real, excess: Real, yes: Sequence[Real], no: Sequence[Real]) -> Terms:
    """`yes` and `no` are the log probability of each outcome, and its two derivatives."""
    kernel, slope, curvature = (times(y, a) + times(n - y, b) for a, b in zip(yes, no, strict=True))
    saturated = y * mp.log(y / n) + (n - y) * mp.log1p(-y / n) if 0 < y < n else mp.zero
    return _terms(kernel, saturated, excess, slope, curvature)


def _binomial_of_share(y: Real, n: Real, p: Real, excess: Real) -> Terms:
    yes = mp.log(p), over(1, p), -over(1, p**2)
    no = mp.log1p(-p), -over(1, 1 - p), -over(1, (1 - p) ** 2)
    return _binomial(y, n, excess, yes, no)


def binomial_of_p(y: Real, n: Real, p: Real) -> Terms:
    return _binomial_of_share(y, n, p, y - n * p)


def binomial_of_mean(y: Real, n: Real, mean: Real) -> Terms:
    return _binomial_of_share(y, n, over(mean, n), y - mean)


def link_curves(link: str, eta: Real) -> tuple[Sequence[Real], Sequence[Real]]:
    """log F and log(1 − F) at a finite eta, each with its two derivatives."""
    dist = LINKS[link]

    def curve(side: int, value: Real) -> Sequence[Real]:
        if (link, side) in (("cloglog", -1), ("loglog", 1)):
            return value, -side * value, value  # the log probability is −exp(∓eta)
        slope = side * mp.exp(dist.logpdf(eta) - value)
        return value, slope, slope * (dist.score(eta) - slope)

    with mp.extraprec(dist.tail_bits(eta)):
        return curve(1, dist.logcdf(eta)), curve(-1, dist.logsf(eta))


def binomial_of_eta(link: str, y: Real, n: Real, eta: Real) -> Terms:
    yes, no = link_curves(link, eta)
    # A floor far below the range of doubles keeps the tail's sign, and its exponential cheap.
    tail = mp.exp(max(min(yes[0], no[0]), -5000))
    return _binomial(y, n, y - n * tail if yes[0] < no[0] else n * tail - (n - y), yes, no)


def information(link: str, n: Real, eta: Real) -> Real:
    yes, no = link_curves(link, eta)
    return -n * yes[1] * no[1]


def measured(
    formula: Callable[..., Terms], constant: Callable[..., Real] | None, parameter: str
) -> Callable[..., list[Exact]]:
    """A row's reference: `Terms` and, with a constant, the whole log-likelihood before them.

    From p or a mean the values count in ULP, and all else in units. A deviance is least at
    saturation, so the parameter's last place is tried on both sides.
    """
    from_eta = parameter.endswith("eta")
    place = position_place if parameter == "link's eta" else last_place

    def outputs(data: Sequence[Real], value: Real) -> list[Real]:
        terms = formula(*data, value)
        return [*([terms.kernel + constant(*data)] if constant else []), *terms]

    def reference(*args: Real) -> list[Exact]:
        *data, value = args
        tiny_eta_bits = 2 * bits_of(over(1, value)) if from_eta else 0
        with mp.extraprec(SATURATION_BITS + bits_of(data[-1]) + tiny_eta_bits):
            exact = outputs(data, value)
            steps = (-place(value), place(value)) if from_eta else (-place(value),)
            moved = [outputs(data, value + step) for step in steps]
        results = []
        for at, (result, *others) in enumerate(zip(exact, *moved, strict=True)):
            if from_eta or at >= len(exact) - 2:
                change = max(abs(other - result) for other in others)
                unit = ulp(result, DERIVATIVE_FLOOR) + (change if mp.isfinite(change) else 0)
            else:
                unit = ulp(result)
            results.append(Exact(result, unit))
        return results

    return reference
