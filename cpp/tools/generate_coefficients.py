"""Write the coefficients' headers in math/; with --check, fail if a committed file differs."""

import argparse
import sys
import textwrap
from itertools import chain, zip_longest
from pathlib import Path

import mpmath as mp
from minimax import Approximation, chebyshev_nodes, fit

MATH = Path(__file__).parents[1] / "include/stablelik/math"


def constant(name: str, value: mp.mpf) -> str:
    return f"inline constexpr double {name} = {float(value).hex()};\n"


def split_constant(name: str, value: mp.mpf) -> str:
    """A high part that stays exact when multiplied by an exponent, and the rest."""
    high = mp.nint(value * 2**36) / 2**36
    return constant(f"{name}_high", high) + constant(f"{name}_low", value - high)


def polynomial(name: str, coefficients: list[float], form: str = "polynomial") -> str:
    result = "V" if form == "polynomial" else "Fraction<V>"
    terms = textwrap.fill(
        ", ".join(c.hex() for c in coefficients),
        width=100,
        initial_indent=" " * 6,
        subsequent_indent=" " * 6,
    )
    return (
        f"template <class V>\nSTABLELIK_INLINE {result} {name}(const V& x) noexcept {{\n"
        f"  return {form}(x,\n{terms});\n}}\n"
    )


def section(name: str, meaning: str, found: Approximation) -> str:
    comment = f"\n/// {meaning}\n/// Relative error that it leaves: {found.error:.1e}.\n"
    if len(found.denominator) == 1:
        return comment + polynomial(name, found.numerator)
    in_turn = chain.from_iterable(zip_longest(found.denominator, found.numerator))
    return comment + polynomial(name, [c for c in in_turn if c is not None], "rational")


def elementary() -> str:
    exp = fit(
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / abs(mp.expm1(r)),
        chebyshev_nodes(-0.3467, 0.3467),
        9,
    )
    log = fit(
        lambda z: (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        chebyshev_nodes(0, 0.161),
        6,
    )
    atan = fit(
        lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        chebyshev_nodes(0, 0.1716),
        10,
    )
    langevin = fit(
        lambda z: mp.re((mp.sqrt(z) * mp.coth(mp.sqrt(z)) - 1) / z),
        lambda z: mp.mpf(3),
        chebyshev_nodes(-0.617, 0.25),
        9,
    )
    return (
        section("exp_remainder", "(exp(x) - 1 - x) / x^2 for |x| <= log(2) / 2.", exp)
        + section("log_remainder", "(2 atanh(s / 2) - s) / s^3 in x = s^2 <= 0.161.", log)
        + section("atan_remainder", "(atan(t) - t) / t^3 in x = t^2 <= tan(pi / 8)^2.", atan)
        + section("coth_remainder", "(y coth(y) - 1) / y^2 in x = y^2, -0.617 to 0.25.", langevin)
    )


def hazard(x: mp.mpf) -> mp.mpf:
    return mp.npdf(x) / mp.ncdf(-x)


def hazard_excess(
    name: str, meaning: str, stretch: mp.mpf, degree: int, weight: float, level: float
) -> str:
    """The error of x + K counts in full, and that of K alone with `weight`."""

    def excess(x: mp.mpf) -> mp.mpf:
        return hazard(stretch * x) / stretch - x

    # Near 0 the constant terms' rounding errors reach the result undamped. So the denominator's is
    # near `level`, which keeps the parts clear of the bottoms of their binades, and is one whose
    # product with K(0) is all but exactly a double.
    at_zero = excess(mp.mpf(0))
    constant_term = min(
        (level + i * 2.0**-52 for i in range(256)),
        key=lambda d: abs(d * at_zero - float(d * at_zero)),
    )
    found = fit(
        excess,
        lambda x: 1 / (x + excess(x)) + weight / excess(x),
        [4 * t / (1 - t) for t in chebyshev_nodes(0, 1)],
        degree,
        degree + 1,
        constant_term,
    )
    return section(name, meaning, found)


def near_zero() -> str:
    ndtr = fit(
        lambda z: mp.erf(mp.sqrt(z / 2)) / (2 * mp.sqrt(z)),
        lambda z: 2 * mp.sqrt(z),
        chebyshev_nodes(0, 1 / 64),
        5,
    )
    erfcx = fit(
        lambda x: (mp.exp(x * x) * mp.erfc(x) - 1) / x, abs, chebyshev_nodes(-1 / 8, 1 / 8), 10
    )
    return section("central_ndtr", "(Phi(t) - 1/2) / t in x = t^2 <= 1/64.", ndtr) + section(
        "central_erfcx", "(erfcx(x) - 1) / x for |x| <= 1/8.", erfcx
    )


def upper_quantile(t: mp.mpf) -> mp.mpf:
    """The x with log Phi(-x) = -t^2 / 2."""
    return mp.findroot(lambda x: mp.log(mp.ncdf(-x)) + t**2 / 2, t - 1 / t, tol=mp.mpf(10) ** -80)


def quantiles() -> str:
    edge = mp.mpf(3) / 16

    def central_ratio(x: mp.mpf) -> mp.mpf:
        q = mp.sqrt(edge - x)
        return mp.sqrt(2) * mp.erfinv(2 * q) / q

    central = fit(
        lambda x: (central_ratio(x) - mp.sqrt(2 * mp.pi)) / (edge - x),
        lambda x: (edge - x) / central_ratio(x),
        chebyshev_nodes(0, 3 / 16),
        7,
        7,
    )
    tail = fit(
        lambda x: x + 2 - upper_quantile(x + 2),
        lambda x: 1 / (x + 1),
        [mp.exp(t) - 2 for t in chebyshev_nodes(0.83, 3.67)],
        10,
        10,
    )
    return section(
        "central_quantile",
        "(ndtri(1/2 + q) / q - sqrt(2 pi)) / q^2 in x = 3/16 - q^2 >= 0.",
        central,
    ) + section("tail_quantile", "t + ndtri_exp(-t^2 / 2) in x = t - 2, for 2.3 <= t <= 39.", tail)


def common() -> str:
    log_sqrt_two_pi = mp.log(2 * mp.pi) / 2
    constants = {
        "pi": +mp.pi,
        "inverse_pi": 1 / mp.pi,
        "log_pi": mp.log(mp.pi),
        "inverse_sqrt_pi": 1 / mp.sqrt(mp.pi),
        "sqrt_half": mp.sqrt(0.5),
        "sqrt_two_pi": mp.sqrt(2 * mp.pi),
        "inverse_sqrt_two_pi": 1 / mp.sqrt(2 * mp.pi),
        "sqrt_two_over_pi_less_one": mp.sqrt(2 / mp.pi) - 1,
        "log_sqrt_two_pi": log_sqrt_two_pi,
        "log_two": mp.log(2),
        "inverse_log_two": 1 / mp.log(2),
        "tan_eighth_pi": mp.tan(mp.pi / 8),
    }
    return (
        "".join(constant(name, value) for name, value in constants.items())
        + split_constant("log_two", mp.log(2))
        + split_constant("log_sqrt_two_pi", log_sqrt_two_pi)
        + elementary()
        + hazard_excess(
            "hazard_excess", "K(x) = phi(x) / Phi(-x) - x for x >= 0.", mp.mpf(1), 10, 1 / 16, 1.58
        )
        + hazard_excess(
            "erfcx_excess", "1 / (sqrt(pi) erfcx(x)) - x for x >= 0.", mp.sqrt(2), 9, 1e-6, 1.25
        )
        + near_zero()
        + quantiles()
    )


def counts() -> str:
    atanh = fit(
        lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: mp.sqrt(z) / 2,
        chebyshev_nodes(0, 0.25),
        12,
    )
    shift = fit(
        lambda x: mp.exp(2 * (mp.loggamma(x + 1) - x * mp.log(x) + x)) / (2 * mp.pi) - x,
        lambda x: 1 / x,
        [1 / t for t in chebyshev_nodes(0, 1)],
        7,
        7,
    )
    return (
        constant("sqrt_two", mp.sqrt(2))
        + section("atanh_remainder", "2 (atanh(t) - t) / t^3 in x = t^2 <= 1/4.", atanh)
        + section(
            "stirling_shift", "The r in x! = sqrt(2 pi (x + r)) (x / e)^x, for x >= 1.", shift
        )
    )


def table(name: str, meaning: str, values: list[mp.mpf]) -> str:
    """Inside a function, where device code can reach it too."""
    entries = textwrap.fill(
        ", ".join(float(value).hex() for value in values),
        width=100,
        initial_indent=" " * 4,
        subsequent_indent=" " * 4,
    )
    return (
        f"\n/// {meaning}\nSTABLELIK_INLINE const double* {name}() noexcept {{\n"
        f"  static constexpr double entries[] = {{\n{entries}}};\n  return entries;\n}}\n"
    )


def count_tables() -> str:
    counts, offset = range(1024), 3
    logs = [mp.log(max(count, 1)) for count in counts]
    peaks = [count * logs[count] - count - mp.loggamma(count + 1) + offset for count in counts]
    return (
        constant("last_tabulated", counts[-1])
        + "/// It brings the peaks near 0, where doubles are finest, for their differences.\n"
        + constant("peak_offset", offset)
        + table("peak_table", "log(n^n exp(-n) / n!) + peak_offset.", peaks)
        + table("log_table", "log n, and 0 for n = 0.", logs)
    )


def header(body: str) -> str:
    return (
        "// Written by cpp/tools/generate_coefficients.py. Change that script, not this file.\n"
        '#pragma once\n\n#include "stablelik/math/polynomial.hpp"\n\n'
        "// clang-format off\nnamespace stablelik::STABLELIK_TARGET {\n\n"
        + body
        + "\n}  // namespace stablelik::STABLELIK_TARGET\n// clang-format on\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    bodies = {
        "coefficients.hpp": common,
        "count_coefficients.hpp": counts,
        "count_tables.hpp": count_tables,
    }
    for name, body in bodies.items():
        with mp.workdps(200):
            text = header(body())
        if not check:
            (MATH / name).write_text(text)
        elif (MATH / name).read_text() != text:
            sys.exit(f"{name} differs from what {Path(__file__).name} writes")


if __name__ == "__main__":
    main()
