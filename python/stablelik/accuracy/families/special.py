"""The normal and the log-space functions of `stablelik.special`."""

import numpy as np
from mpmath import mp

from .._distributions import NORMAL, erfcx
from .._regions import (
    EDGE_VALUES,
    LARGEST,
    NEAR_ZERO,
    PROBABILITIES,
    SMALLEST,
    around,
    close_to,
    draw,
    either_sign,
    fixed,
    log_uniform,
    magnitudes,
    mixed,
    ulps_away,
    uniform,
)
from .._rows import OUTSIDE, SPECIAL, Array, Limit, Real, Sampler, elementwise
from .._units import in_ulps, in_units

ULP_2 = Limit(2, "ULP")
ULP_4 = Limit(4, "ULP")
UNITS_4 = Limit(4, "units")
LOG_2 = float(np.log(2))
#: The smallest tail in the table of quantiles.
_LEAST_TABULATED = 2.0**-15


def _erfcx(x: Real) -> Real:
    return erfcx(x) if mp.isfinite(x) else mp.zero if x > 0 else mp.inf


def _log1pexp(x: Real) -> Real:
    return max(x, 0) + mp.log1p(mp.exp(-abs(x)))


def _log1mexp(x: Real) -> Real:
    if x > 0:
        return mp.nan
    return mp.log(-mp.expm1(x)) if x > -1 else mp.log1p(-mp.exp(x))


def _logdiffexp(a: Real, b: Real) -> Real:
    return a if b == mp.ninf else a + _log1mexp(b - a)


def _both_signs(*points: float) -> list[float]:
    return [sign * point for point in points for sign in (1, -1)]


def _with_gap(first: Sampler, gap: Sampler) -> Sampler:
    def sample(rng: np.random.Generator, n: int) -> list[Array]:
        a = draw(first, rng, n)
        return [a, a - draw(gap, rng, n)]

    return sample


def _neighbours(rng: np.random.Generator, n: int) -> list[Array]:
    a = draw(either_sign(mixed(magnitudes(SMALLEST, 1e300), magnitudes(0.01, 1e3))), rng, n)
    return [a, ulps_away(a, -np.round(log_uniform(rng, n, 1, 1000)))]


def _difference_near_one(rng: np.random.Generator, n: int) -> list[Array]:
    a = log_uniform(rng, n, 1e-20, 30)
    return [a, np.log(np.expm1(a))]


def _joins(low: int, high: int, steps: int) -> Sampler:
    """Beside the points where two rows meet, in a table with `steps` rows in a unit."""
    return close_to(*(np.arange(low * steps, high * steps) + 0.5) / steps)


def _joins_by_binade(rng: np.random.Generator, n: int) -> Array:
    return draw(_joins(1, 2, 32), rng, n) * _LEAST_TABULATED * 2.0 ** rng.integers(14, size=n)


def _either_tail(sampler: Sampler) -> Sampler:
    def sample(rng: np.random.Generator, n: int) -> Array:
        tail = draw(sampler, rng, n)
        return np.where(rng.random(tail.size) < 0.5, tail, 1 - tail)

    return sample


_NORMAL_REGIONS: dict[str, Sampler] = {
    "below -1e6": magnitudes(-1e6, -LARGEST),
    "-1e6 to -39": magnitudes(-39, -1e6),
    "-39 to -37": uniform(-39, -37),
    "-37 to -8": uniform(-37, -8),
    "-8 to -1": uniform(-8, -1),
    "-1 to 1": uniform(-1, 1),
    "near 0": NEAR_ZERO,
    "1 to 8": uniform(1, 8),
    "8 to 37": uniform(8, 37),
    "37 to 39": uniform(37, 39),
    "above 39": mixed(magnitudes(39, 1e3), magnitudes(1e3, LARGEST)),
    "where x*x overflows": either_sign(magnitudes(1e153, 1e155)),
    "joins of the tables": mixed(
        _joins(-40, 39, 8), _joins(-8, 8, 64), either_sign(_joins(8, 10, 128))
    ),
    "switch points": around(-40, *_both_signs(8, 10, 39, 46.11, 2.0**32)),
    SPECIAL: fixed(*EDGE_VALUES),
}

_EXP_REGIONS: dict[str, Sampler] = {
    "below -700": mixed(uniform(-750, -700), magnitudes(-750, -LARGEST)),
    "-700 to -40": uniform(-700, -40),
    "-40 to -1": uniform(-40, -1),
    "-1 to 1": uniform(-1, 1),
    "near 0": NEAR_ZERO,
    "1 to 40": uniform(1, 40),
    "40 to 700": uniform(40, 700),
    "above 700": mixed(uniform(700, 711), magnitudes(711, LARGEST)),
    "joins of the tables": _joins(-38, 38, 16),
    "switch points": around(
        *_both_signs(0.02, LOG_2 / 2, LOG_2, 1.5 * LOG_2, 38, 40, 64, 709, 709.782712893384)
    ),
    SPECIAL: fixed(*EDGE_VALUES),
}

_LOG_PROBABILITIES: dict[str, Sampler] = {
    "below -750": mixed(magnitudes(-750, -1e6), magnitudes(-1e6, -LARGEST)),
    "-750 to -700": uniform(-750, -700),
    "-700 to -3": magnitudes(-3, -700),
    "-3 to -0.1": uniform(-3, -0.1),
    "near log(1/2)": around(-LOG_2),
    "-0.1 to -1e-17": magnitudes(-1e-17, -0.1),
    "switch points": around(
        *(-(2.0**64), -760.5, -11, -LOG_2 / 2, -1.5 * LOG_2),
        *(np.log(_LEAST_TABULATED), np.log1p(-_LEAST_TABULATED), -2 * _LEAST_TABULATED),
    ),
    "above -1e-17": magnitudes(-SMALLEST, -1e-17),
    SPECIAL: fixed(*(x for x in EDGE_VALUES if not x > 0)),
    OUTSIDE: fixed(SMALLEST, 1, np.inf),
}

QUANTILE_REGIONS: dict[str, Sampler] = {
    **PROBABILITIES,
    "joins of the tables": _either_tail(_joins_by_binade),
    "switch points": _either_tail(around(0.25, _LEAST_TABULATED)),
    SPECIAL: fixed(0, -0.0, SMALLEST, 0.5, 1 - 2**-53, 1, np.nan),
    OUTSIDE: fixed(-np.inf, -1, -SMALLEST, 1 + 2**-52, np.inf),
}

_ERFCX_REGIONS: dict[str, Sampler] = {
    "below -26": mixed(uniform(-27, -26), magnitudes(-27, -LARGEST)),
    "-26 to -1": uniform(-26, -1),
    "-1 to 1": uniform(-1, 1),
    "near 0": NEAR_ZERO,
    "1 to 8": uniform(1, 8),
    "8 to 1e6": magnitudes(8, 1e6),
    "above 1e6": mixed(magnitudes(1e6, 1e300), magnitudes(1e300, LARGEST)),
    "switch points": around(-26.628735713751, -0.125, 0.125, 2.0**32, 2.0**31.5),
    SPECIAL: fixed(*EDGE_VALUES),
}

_LOGDIFFEXP_REGIONS: dict[str, Sampler] = {
    "a few ULP apart": _neighbours,
    "close": _with_gap(uniform(-10, 10), magnitudes(1e-12, 0.1)),
    "moderate": _with_gap(uniform(-10, 10), magnitudes(0.1, 40)),
    "far apart": _with_gap(mixed(NEAR_ZERO, uniform(-10, 10)), magnitudes(40, 1e4)),
    "large": _with_gap(either_sign(magnitudes(700, 1e12)), magnitudes(0.01, 1e3)),
    "result near 0": _difference_near_one,
    SPECIAL: fixed(
        *[(0, 0), (1, 1), (SMALLEST, 0), (LARGEST, -LARGEST), (0, -np.inf), (1, -np.inf)],
        *[(-np.inf, -np.inf), (np.inf, 0), (np.inf, -np.inf), (np.nan, 0), (0, np.nan)],
    ),
    OUTSIDE: fixed((0, SMALLEST), (1, 2), (-np.inf, 0), (0, np.inf)),
}

ROWS = [
    elementwise("special.erfcx", ULP_4, in_ulps(_erfcx), _ERFCX_REGIONS),
    elementwise("special.ndtr", ULP_4, in_ulps(NORMAL.cdf), _NORMAL_REGIONS),
    elementwise("special.log_ndtr", ULP_2, in_ulps(NORMAL.logcdf), _NORMAL_REGIONS),
    elementwise("special.inverse_mills", ULP_4, in_ulps(NORMAL.inverse_mills), _NORMAL_REGIONS),
    elementwise("special.ndtri", UNITS_4, in_units(NORMAL.ppf), QUANTILE_REGIONS, ["p"]),
    elementwise(
        "special.ndtri_exp", UNITS_4, in_units(NORMAL.ppf_of_log), _LOG_PROBABILITIES, ["logp"]
    ),
    elementwise("special.expm1", ULP_4, in_ulps(mp.expm1), _EXP_REGIONS),
    elementwise("special.expm1_kahan", ULP_4, in_ulps(mp.expm1), _EXP_REGIONS),
    elementwise("special.log1pexp", ULP_4, in_ulps(_log1pexp), _EXP_REGIONS),
    elementwise("special.log1mexp", ULP_4, in_ulps(_log1mexp), _LOG_PROBABILITIES),
    elementwise(
        "special.logdiffexp", UNITS_4, in_units(_logdiffexp), _LOGDIFFEXP_REGIONS, ["a", "b"]
    ),
]
