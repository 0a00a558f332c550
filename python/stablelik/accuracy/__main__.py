"""The command line: python -m stablelik.accuracy."""

import argparse
import itertools
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from ._cases import BenchmarkError, CaseFolder, export, write_csv
from ._check import check_row
from ._measure import DEFAULT_POINTS, DEFAULT_SEED
from ._rows import Row
from ._score import Score, score, table_lines
from .families import table

_EXPORTED_POINTS = 25


def _rows(wanted: re.Pattern[str]) -> list[Row]:
    rows = [row for row in table() if any(map(wanted.search, row.functions))]
    if not rows:
        raise BenchmarkError(f"no function's name matches {wanted.pattern!r}")
    return rows


def _check(options: argparse.Namespace) -> int:
    checked = failed = 0
    for row in _rows(options.functions):
        cases, faults = check_row(row, options.regions, options.seed, options.points, options.cache)
        cases = [case for case in cases if options.functions.search(case.function)]
        checked += len(cases)
        failed += len(faults) + sum(not case.passed for case in cases)
        if options.brief:
            by_function = itertools.groupby(cases, key=lambda case: case.function)
            cases = [max(group, key=lambda case: case.error) for _, group in by_function]
        for line in [*faults, *(case for case in cases if not (options.failures and case.passed))]:
            print(line, flush=True)
    print(f"{checked} checked, {failed} failed")
    return int(failed > 0 or checked == 0)


def _export(options: argparse.Namespace) -> int:
    wanted, folder = options.functions, options.folder
    count = export(_rows(wanted), wanted, folder, options.seed, options.points, options.cache)
    print(f"Wrote the cases of {count} functions. {folder / 'README.txt'} says how to answer them.")
    return 0


def _score(options: argparse.Namespace) -> int:
    from ._plot import plot_scores  # matplotlib is slow to import, and only this command needs it.

    results = {str(path): path for path in options.results}
    short = {path.resolve().name: path for path in options.results}
    results = short if len(short) == len(results) else results
    folder = CaseFolder(options.folder)
    scores = score(folder, results)
    print(*table_lines(scores, list(results), folder.functions), sep="\n")
    if options.csv:
        write_csv(options.csv, Score._fields, scores)
    plot_scores(scores, list(results), options.plot)
    print(f"Wrote the plot to {options.plot}")
    return 0


def _regex(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regex: {error}") from error


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _count(text: str) -> int:
    if _whole(text) == 0:
        raise argparse.ArgumentTypeError("there must be at least 1")
    return int(text)


def _add_sampling(command: argparse.ArgumentParser, points: int) -> None:
    command.add_argument(
        "functions", nargs="?", type=_regex, default="", help="a regex of names (default: all)"
    )
    command.add_argument("--seed", type=_whole, default=DEFAULT_SEED)
    command.add_argument(
        "--points", type=_count, default=points, help="in a region (default: %(default)s)"
    )
    command.add_argument("--cache", type=Path, metavar="DIR", help="keep the references here")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m stablelik.accuracy")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("export", help="write the reference cases, a CSV a function")
    command.set_defaults(run=_export)
    command.add_argument("folder", type=Path, metavar="DIR")
    _add_sampling(command, _EXPORTED_POINTS)

    command = commands.add_parser("score", help="score programs' answers to the cases")
    command.set_defaults(run=_score)
    command.add_argument("folder", type=Path, metavar="DIR", help="the folder that export wrote")
    command.add_argument(
        "results",
        nargs="+",
        type=Path,
        metavar="RESULTS",
        help="for each program, a folder of CSVs (or one CSV) named as the cases are, with the "
        "columns version, case and answer",
    )
    command.add_argument("--plot", type=Path, default="score.png", help="default: %(default)s")
    command.add_argument("--csv", type=Path, help="also write the table here")

    command = commands.add_parser("check", help="hold the installed stablelik to its limits")
    command.set_defaults(run=_check)
    _add_sampling(command, DEFAULT_POINTS)
    command.add_argument("--regions", type=_regex, default="", help="a regex (default: all)")
    command.add_argument("--brief", action="store_true", help="only each function's worst region")
    command.add_argument("--failures", action="store_true", help="only what is over its limit")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return int(options.run(options))
    except (BenchmarkError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
