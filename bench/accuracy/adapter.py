"""What the Python adapters share: read the cases, call the functions, write the answers.

An adapter is run as `python answer_NAME.py CASES RESULTS`, and prints its library's version.
"""

import csv
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

Functions = dict[str, Callable[..., Any]]


def _read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def answer(
    version: str,
    functions: Mapping[str, Callable[..., Any]],
    to_array: Callable[..., Any] = np.array,
) -> None:
    """Answers the cases of `functions`. A masked result is an input that is not supported."""
    cases, results = map(Path, sys.argv[1:])
    results.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for entry in _read(cases / "index.csv"):
        name = entry["function"]
        if name not in functions:
            continue
        rows = _read(cases / f"{name}.csv")
        columns = [[float(row[column]) for row in rows] for column in entry["arguments"].split()]
        values = np.ma.asarray(functions[name](*(to_array(np.array(each)) for each in columns)))
        with (results / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["version", "case", "answer"])
            for row, value in zip(rows, values.tolist(), strict=True):
                text = "unsupported" if value is None else float(value).hex()
                writer.writerow([row["version"], row["case"], text])
    print(version)
