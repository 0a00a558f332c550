"""The text of generated C++ headers."""

import struct
import textwrap
from collections.abc import Iterable
from itertools import chain, zip_longest

import mpmath as mp
from minimax import Approximation


def header(body: str, include: str) -> str:
    return (
        "// Written by cpp/tools/generate_coefficients.py. Change that script, not this file.\n"
        f'#pragma once\n\n#include "stablelik/{include}"\n\n'
        "// clang-format off\nnamespace stablelik::STABLELIK_TARGET {\n\n"
        + body.lstrip("\n")
        + "\n}  // namespace stablelik::STABLELIK_TARGET\n// clang-format on\n"
    )


def _filled(items: Iterable[str], indent: int) -> str:
    margin = " " * indent
    return textwrap.fill(", ".join(items), 100, initial_indent=margin, subsequent_indent=margin)


def numbers(values: Iterable[mp.mpf], indent: int) -> str:
    return _filled((float(value).hex() for value in values), indent)


def constant(name: str, value: mp.mpf) -> str:
    return f"inline constexpr double {name} = {float(value).hex()};\n"


def section(name: str, meaning: str, found: Approximation, *, squared: bool = False) -> str:
    """A function that evaluates a polynomial or a rational. If `squared`, it is given x^2 too."""
    result, call, terms = "V", "polynomial(x", found.numerator
    if len(found.denominator) > 1:
        in_turn = chain.from_iterable(zip_longest(found.denominator, found.numerator))
        result, call, terms = "Fraction<V>", "rational(x", [c for c in in_turn if c is not None]
    parameters = "const V& x"
    if squared:
        parameters, call = "const V& x, const V& square", "polynomial_given_square(x, square"
    return (
        f"\n/// {meaning}\n/// Relative error that it leaves: {found.error:.1e}.\n"
        f"template <class V>\nSTABLELIK_INLINE {result} {name}({parameters}) noexcept {{\n"
        f"  return {call},\n{numbers(terms, 6)});\n}}\n"
    )


def table(name: str, meaning: str, values: list[mp.mpf]) -> str:
    """Inside a function, where device code can reach it too."""
    return (
        f"\n/// {meaning}\nSTABLELIK_INLINE const double* {name}() noexcept {{\n"
        f"  static constexpr double entries[] = {{\n{numbers(values, 4)}}};\n"
        "  return entries;\n}\n"
    )


def pair_table(name: str, meaning: str, pairs: list[tuple[mp.mpf, mp.mpf]]) -> str:
    columns = [list(map(float, column)) for column in zip(*pairs, strict=True)]
    words = [struct.unpack(f"<{2 * len(c)}I", struct.pack(f"<{len(c)}d", *c)) for c in columns]
    halves = (f"{word:#010x}" for each in words for word in each[::2] + each[1::2])
    return (
        f"\n/// {meaning}\nSTABLELIK_INLINE const PairTable& {name}() noexcept {{\n"
        f"  static constexpr PairTable table{{{{\n{numbers(chain(*columns), 4)}}}, {{\n"
        f"{_filled(halves, 4)}}}}};\n  return table;\n}}\n"
    )


def piecewise_table(name: str, meaning: str, rows: list[list[float]], error: float) -> str:
    """A polynomial on each line."""
    lines = "\n".join(",".join(c.hex() for c in row) + "," for row in rows)
    return (
        f"\n/// {meaning}\n"
        f"/// Its error in the result, before the coefficients are rounded: {error:.1e}.\n"
        f"STABLELIK_INLINE const double* {name}() noexcept {{\n"
        f"  alignas(64) static constexpr double entries[] = {{\n{lines}\n"
        "  };\n  return entries;\n}\n"
    )
