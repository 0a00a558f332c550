"""The reference cases as files that any language can read: a CSV for each function."""

import csv
import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ._measure import Truth, truths
from ._rows import Array, Limit, Row

FORMAT = 1
INDEX = "index.csv"

_INSTRUCTIONS = """\
Reference cases of the stablelik accuracy benchmark: seed {seed}, {points} points in a region.

index.csv lists the functions. Each has a file, with a row for each case:

  version      identifies these cases; copy it into your answers
  case         the case's number; copy it too
  region       the kind of input
  x, x_hex...  each argument, as the shortest decimal that reads back as the same double, and in
               hexadecimal. Read the hexadecimal where a parser does not round correctly (R).
  exact        the exact result to 25 digits; 0 or inf beyond the range of doubles, nan outside
               the domain
  unit         the distance from the exact result that counts as an error of 1

To answer, make another folder. For each function that your program has, write a CSV of the same
name with the columns version, case and answer. Write 17 significant digits or hexadecimal, and the
word unsupported for a kind of input that the program does not take. Then run

  python -m stablelik.accuracy score THIS_FOLDER YOUR_FOLDER
"""


class BenchmarkError(ValueError):
    """A file of cases or answers that cannot be used. The message names the cause."""


@dataclass(frozen=True)
class Cases:
    """One function's cases. Case number i + 1 is at position i."""

    function: str
    version: str
    limit: Limit
    arguments: Sequence[str]
    regions: Sequence[str]
    inputs: Array
    truth: Truth


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def _version(function: str, inputs: Array) -> str:
    """Changes with the format and with any input. It reads as text even in a spreadsheet."""
    digest = hashlib.sha256(f"{function}{inputs.tolist()}".encode())
    return f"v{FORMAT}_{digest.hexdigest()[:8]}"


def export(
    rows: Sequence[Row],
    wanted: re.Pattern[str],
    folder: Path,
    seed: int,
    points: int,
    cache_dir: Path | None = None,
) -> int:
    """Writes the cases of the wanted functions, and returns how many functions those are."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / INDEX).unlink(missing_ok=True)  # An interrupted export must not pass for a whole one.
    index = []
    for row in tqdm(rows, desc="exact results", unit="row"):
        samples = {region: row.sample(region, seed, points) for region in row.regions}
        exact = [truths(row, inputs, cache_dir) for inputs in samples.values()]
        inputs = np.hstack(list(samples.values()))
        regions = [region for region, sample in samples.items() for _ in sample.T]
        written = [[*map(repr, point), *map(float.hex, point)] for point in inputs.T.tolist()]
        columns = [*row.arguments, *(f"{name}_hex" for name in row.arguments)]
        for function in filter(wanted.search, row.functions):
            version = _version(function, inputs)
            digits = [text for part in exact for text in part[function].digits]
            units = [unit for part in exact for unit in part[function].unit.tolist()]
            write_csv(
                folder / f"{function}.csv",
                ["version", "case", "region", *columns, "exact", "unit"],
                (
                    [version, i + 1, region, *written[i], digits[i], units[i]]
                    for i, region in enumerate(regions)
                ),
            )
            arguments = " ".join(row.arguments)
            index.append([function, version, len(regions), arguments, *row.functions[function]])
    (folder / "README.txt").write_text(_INSTRUCTIONS.format(seed=seed, points=points))
    header = ["function", "version", "cases", "arguments", "limit", "measure"]
    write_csv(folder / INDEX, header, index)
    return len(index)


def _read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


class CaseFolder:
    """A folder that `export` wrote."""

    def __init__(self, folder: Path) -> None:
        if not (folder / INDEX).is_file():
            raise BenchmarkError(f"{folder} has no {INDEX}: give the folder that 'export' wrote")
        self._folder = folder
        try:
            self._index = {entry["function"]: entry for entry in _read_csv(folder / INDEX)}
        except (KeyError, ValueError) as error:
            raise BenchmarkError(f"{folder / INDEX} is not as 'export' wrote it") from error

    @property
    def functions(self) -> list[str]:
        return list(self._index)

    def load(self, function: str) -> Cases:
        entry, path = self._index[function], self._folder / f"{function}.csv"
        changed = BenchmarkError(f"{path} is not as 'export' wrote it: export the cases again")
        try:
            if not entry["version"].startswith(f"v{FORMAT}_"):
                raise BenchmarkError(
                    f"{path} has version {entry['version']}, but this stablelik reads format "
                    f"v{FORMAT}: export the cases again"
                )
            rows, arguments = _read_csv(path), entry["arguments"].split()
            inputs = np.array([[float(row[name]) for row in rows] for name in arguments])
            truth = Truth.from_digits(
                [row["exact"] for row in rows], [float(row["unit"]) for row in rows]
            )
            limit = Limit(float(entry["limit"]), entry["measure"])
            regions = [row["region"] for row in rows]
        except BenchmarkError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise changed from error
        if _version(function, inputs) != entry["version"]:
            raise changed
        return Cases(function, entry["version"], limit, arguments, regions, inputs, truth)
