"""Holds stablelik's answers to the table's limits."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ._measure import Truth, answers, truths
from ._rows import OUTSIDE, SPECIAL, Array, Limit, Row


class Worst(NamedTuple):
    """A function's worst case in a region."""

    function: str
    region: str
    error: float
    limit: Limit
    case: str

    @property
    def passed(self) -> bool:
        return self.error <= self.limit.bound

    def __str__(self) -> str:
        verdict = "ok  " if self.passed else "FAIL"
        size = f"{self.error:9.3g} of {self.limit}"
        return f"{verdict} {self.function:<46} {self.region:<30} {size:<22} {self.case}"


def describe(arguments: Sequence[str], point: Sequence[float]) -> str:
    return ", ".join(f"{name}={float(x)!r}" for name, x in zip(arguments, point, strict=True))


def worst_cases(
    row: Row, region: str, inputs: Array, exact: Mapping[str, Truth], given: Mapping[str, Array]
) -> Iterator[Worst]:
    for function, limit in row.functions.items():
        truth, answer = exact[function], given[function]
        errors = truth.errors(answer)
        if region == SPECIAL:
            whole = np.isin(truth.nearest, (-1, 0, 1)) & (truth.remainder == 0)
            errors[whole & (answer != truth.nearest)] = np.inf
        i = int(np.argmax(errors))
        outcome = f"{float(answer[i])!r}, exact {truth.digits[i]}"
        case = f"{describe(row.arguments, inputs[:, i].tolist())} -> {outcome}"
        yield Worst(function, region, float(errors[i]), limit, case)


def warning_fault(row: Row, region: str, messages: Sequence[str]) -> str | None:
    """What is wrong with the warnings of a call, if anything."""
    if region != OUTSIDE:
        return f"FAIL {row.name}, {region}: warned {messages[0]!r}" if messages else None
    if messages and all("invalid" in message for message in messages):
        return None
    return f"FAIL {row.name}, {region}: expected an 'invalid' warning alone, got {messages}"


def check_row(
    row: Row, regions: re.Pattern[str], seed: int, points: int, cache_dir: Path | None
) -> tuple[list[Worst], list[str]]:
    """The worst cases of a row, function by function, and the calls that raised or warned amiss."""
    found: list[Worst] = []
    faults = []
    for region in filter(regions.search, row.regions):
        inputs = row.sample(region, seed, points)
        try:
            given, messages = answers(row, inputs)
        except Exception as error:
            faults.append(f"FAIL {row.name}, {region}: raised {error!r}")
            continue
        found += worst_cases(row, region, inputs, truths(row, inputs, cache_dir), given)
        if fault := warning_fault(row, region, messages):
            faults.append(fault)
    order = list(row.functions)
    return sorted(found, key=lambda case: order.index(case.function)), faults
