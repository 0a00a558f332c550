"""Scores programs' answers to the exported cases, region by region."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ._answers import Answers, read_answers
from ._cases import INDEX, BenchmarkError, CaseFolder, Cases
from ._check import describe
from ._rows import Limit


class Score(NamedTuple):
    """One program's errors for one function in one region."""

    program: str
    function: str
    region: str
    limit: Limit
    answered: int
    unsupported: int
    worst: float
    median: float
    non_finite: float
    """The share of the answers that are infinite or NaN although the exact result is finite."""
    worst_input: str
    worst_ulp: float
    """The worst error in ULP, whatever the function's limit is counted in."""


def _answer_files(results: Path, functions: Sequence[str]) -> dict[str, Path]:
    """The file for each function that is answered, in a folder or as a single file."""
    if not results.exists():
        raise BenchmarkError(f"{results} does not exist")
    paths = sorted(results.iterdir()) if results.is_dir() else [results]
    files = {
        path.stem: path
        for path in paths
        if path.suffix.lower() == ".csv" and path.name != INDEX and path.name[0] not in ".~"
    }
    if not files:
        raise BenchmarkError(
            f"{results} holds no answers: write a CSV for each function, such as {functions[0]}.csv"
        )
    for name, path in files.items():
        if name not in functions:
            [closest] = difflib.get_close_matches(name, functions, n=1, cutoff=0)
            raise BenchmarkError(
                f"{path}: the cases have no function {name!r}; name each file after its cases, "
                f"as in {closest}.csv"
            )
    return files


def _score_regions(program: str, cases: Cases, answers: Answers) -> Iterator[Score]:
    errors = cases.truth.errors(answers.values)
    with np.errstate(all="ignore"):
        ulps = errors * np.fmax(1, cases.truth.unit / np.spacing(abs(cases.truth.nearest)))
    ulps[errors == 0] = 0
    non_finite = np.isfinite(cases.truth.nearest) & ~np.isfinite(answers.values)
    regions = np.array(cases.regions)
    for region in dict.fromkeys(cases.regions):
        chosen = np.flatnonzero((regions == region) & answers.supported)
        if chosen.size:
            worst = chosen[np.argmax(errors[chosen])]
            yield Score(
                program,
                cases.function,
                region,
                cases.limit,
                answered=chosen.size,
                unsupported=cases.regions.count(region) - chosen.size,
                worst=float(errors[worst]),
                median=float(np.quantile(errors[chosen], 0.5, method="lower")),
                non_finite=float(non_finite[chosen].mean()),
                worst_input=describe(cases.arguments, cases.inputs[:, worst].tolist()),
                worst_ulp=float(ulps[chosen].max()),
            )


def score(folder: CaseFolder, results: Mapping[str, Path]) -> list[Score]:
    """The scores of each program, given by name with the place of its answers."""
    files = {name: _answer_files(path, folder.functions) for name, path in results.items()}
    scores: list[Score] = []
    for function in folder.functions:
        if programs := [name for name in results if function in files[name]]:
            cases = folder.load(function)
            for name in programs:
                scores += _score_regions(name, cases, read_answers(files[name][function], cases))
    return scores


def grouped(scores: Sequence[Score]) -> dict[str, dict[str, dict[str, Score]]]:
    """The scores by function, region and program."""
    groups: dict[str, dict[str, dict[str, Score]]] = {}
    for each in scores:
        groups.setdefault(each.function, {}).setdefault(each.region, {})[each.program] = each
    return groups


def format_error(error: float) -> str:
    if 1 <= error < 1e5:
        return f"{error:.1f}" if error < 100 else f"{error:.0f}"
    return f"{error:.2g}"


def table_lines(
    scores: Sequence[Score], programs: Sequence[str], functions: Sequence[str]
) -> Iterator[str]:
    """The scores as text, with what each program leaves unanswered."""
    name_width = max(map(len, [*programs, "program"]))
    region_width = max((len(each.region) for each in scores), default=0)

    def line(region: str, program: str, *figures: object, note: str = "") -> str:
        numbers = "".join(f"{figure:>11}" for figure in figures)
        return f"  {region:<{region_width}}  {program:<{name_width}}{numbers}  {note}".rstrip()

    limits = {each.function: each.limit for each in scores}
    for function, regions in grouped(scores).items():
        yield f"{function} (stablelik's limit: {limits[function]})"
        yield line(
            "region", "program", "cases", "worst", "median", "non-finite", note="worst input"
        )
        present = {program for by_program in regions.values() for program in by_program}
        for program in programs:
            if program not in present:
                yield line("all", program, "missing")
        for region, by_program in regions.items():
            for program in filter(present.__contains__, programs):
                if (each := by_program.get(program)) is None:
                    yield line(region, program, "missing")
                    continue
                skipped = f" ({each.unsupported} more unsupported)" if each.unsupported else ""
                errors = map(format_error, (each.worst, each.median))
                share = f"{each.non_finite:.1%}"
                yield line(
                    region, program, each.answered, *errors, share, note=each.worst_input + skipped
                )
        yield ""
    for program in programs:
        answered = {each.function for each in scores if each.program == program}
        missing = [function for function in functions if function not in answered]
        names = ", ".join(missing[:6]) + (f" and {len(missing) - 6} more" * (len(missing) > 6))
        yield f"{program}: {len(answered)} of {len(functions)} functions answered" + (
            f"; missing: {names}" if missing else ""
        )
