"""Reads a program's answers, as R, Julia, C and spreadsheets write them."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._cases import BenchmarkError, Cases
from ._rows import Array

UNSUPPORTED = "unsupported"

_COLUMNS = ("version", "case", "answer")
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?")
# R writes these in full, however few digits it gives every other number.
_LONG_WHOLE = re.compile(r"[+-]?\d{16,}")
_HEXADECIMAL = re.compile(r"[+-]?0x([0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(p[+-]?\d+)?")
_INFINITY = re.compile(r"[+-]?(inf|infinity|∞|1\.#inf0*)")
_NOT_A_NUMBER = re.compile(
    r"|n/?a|missing|[+-]?(nan(\(\w*\))?|1\.#(ind|qnan)0*)|#(num!|div/0!|n/a|value!)|err:\d+"
)


class Answers(NamedTuple):
    values: Array
    supported: NDArray[np.bool_]


def _records(path: Path) -> Iterator[tuple[int, str, str, str]]:
    """The line number, version, case and answer of each row under the header."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise BenchmarkError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error
    for start, line in enumerate(lines):
        for delimiter in ",;\t":
            header = [name.strip().strip('"').lower() for name in line.split(delimiter)]
            if not set(_COLUMNS) <= set(header):
                continue
            if any(header.count(name) > 1 for name in _COLUMNS):
                raise BenchmarkError(f"{path}, line {start + 1}: a column name is repeated")
            reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
            for fields in reader:
                number = start + 1 + reader.line_num
                if not "".join(fields).strip():
                    continue
                if len(fields) < len(header) or "".join(fields[len(header) :]).strip():
                    raise BenchmarkError(
                        f"{path}, line {number}: {len(fields)} fields under a header of "
                        f"{len(header)}, in {lines[number - 1][:80]!r}"
                    )
                version, case, answer = (fields[header.index(name)].strip() for name in _COLUMNS)
                yield number, version, case, answer
            return
    raise BenchmarkError(
        f"{path} has no header with the columns version, case and answer, separated by commas, "
        "semicolons or tabs"
    )


def _spelling(answer: str) -> str:
    """An answer in lower case, with a plain minus, a decimal point and e for Fortran's d."""
    text = answer.lower().replace("−", "-").replace(",", ".")
    return re.sub(r"^([-+.\d]+)d", r"\1e", text)


def _number(text: str) -> float | None:
    if _DECIMAL.fullmatch(text):
        return float(text)
    if _HEXADECIMAL.fullmatch(text):
        try:
            return float.fromhex(text)
        except OverflowError:  # A long double's range is wider.
            text = text[0] + "inf" if text[0] in "+-" else "inf"
    if _INFINITY.fullmatch(text):
        return -math.inf if text[0] == "-" else math.inf
    return math.nan if text == UNSUPPORTED or _NOT_A_NUMBER.fullmatch(text) else None


def _digit_shortage(texts: Sequence[str], nearest: Array) -> str | None:
    """How the answers were cut short in writing, if they were.

    Some doubles have few digits by chance. The file is refused when the chance is negligible that
    none of its inexact answers needs more digits, or more decimal places, than its longest has.
    """
    written = [
        (Decimal(text), best)
        for text, best in zip(texts, nearest.tolist(), strict=True)
        if _DECIMAL.fullmatch(text)
        and 0 < abs(float(text)) < math.inf
        and not _LONG_WHOLE.fullmatch(text)
    ]
    inexact = {number for number, best in written if float(number) != best}
    if len(inexact) < 5:
        return None
    lengths = [len(bytes(number.as_tuple().digits).rstrip(b"\0")) for number, _ in written]
    digits = max(lengths)
    places = max(n - 1 - number.adjusted() for n, (number, _) in zip(lengths, written, strict=True))
    log_chance = 0.0
    for number in inexact:
        last_written = max(number.adjusted() + 1 - digits, -places)
        log_chance += min(0.0, math.log10(math.ulp(float(number))) - last_written)
    if log_chance > -10:
        return None
    return f"{digits} significant digits" if digits < 17 else f"{places} decimal places"


def _listed(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - 5} more" if len(numbers) > 5 else ""
    return ", ".join(map(str, numbers[:5])) + more


def read_answers(path: Path, cases: Cases) -> Answers:
    """The answers in the order of the cases. Raises unless there is exactly one for each."""
    count = len(cases.regions)
    found: dict[int, tuple[str, float]] = {}
    for line, version, case, answer in _records(path):
        where = f"{path}, line {line}"
        if version != cases.version:
            raise BenchmarkError(
                f"{where}: wrong version {version!r}; the cases of {cases.function} have version "
                f"{cases.version}. Answer the cases in the folder that you score against"
            )
        label = _number(_spelling(case))
        if not (label and label.is_integer() and 1 <= label <= count):
            raise BenchmarkError(f"{where}: no case {case!r}; they are numbered 1 to {count}")
        if (number := int(label)) in found:
            raise BenchmarkError(f"{where}: case {number} is answered twice")
        if (value := _number(text := _spelling(answer))) is None:
            raise BenchmarkError(f"{where}: the answer {answer!r} to case {number} is not a number")
        found[number] = text, value
    if missing := [number for number in range(1, count + 1) if number not in found]:
        raise BenchmarkError(
            f"{path}: missing row for case {_listed(missing)}. Answer every case, with NaN or "
            f"the word {UNSUPPORTED} where the program has no result"
        )
    texts, values = zip(*(found[number] for number in sorted(found)), strict=True)
    if not any(texts):
        raise BenchmarkError(f"{path}: the answer column is empty")
    if shortage := _digit_shortage(texts, cases.truth.nearest):
        raise BenchmarkError(
            f"{path}: too few digits; no answer has more than {shortage}, so the score would "
            "measure the writing, not the program. Write doubles with %.17g, or %a for hexadecimal"
        )
    return Answers(np.array(values), np.array(texts) != UNSUPPORTED)
