"""The command line: python -m stablelik.accuracy."""

import argparse
import re
import sys
from pathlib import Path

from ._check import Worst, warning_fault, worst_cases
from ._measure import DEFAULT_POINTS, DEFAULT_SEED, answers, truths
from .families import table


def _check(options: argparse.Namespace) -> int:
    wanted, failures, checked = options.functions.search, 0, 0
    for row in table():
        if not any(map(wanted, row.functions)):
            continue
        found: list[Worst] = []
        for region in filter(options.regions.search, row.regions):
            inputs = row.sample(region, options.seed, options.points)
            try:
                given, messages = answers(row, inputs)
            except Exception as error:
                fault: str | None = f"FAIL {row.name}, {region}: raised {error!r}"
            else:
                found += worst_cases(row, region, inputs, truths(row, inputs, options.cache), given)
                fault = warning_fault(row, region, messages)
            if fault:
                print(fault)
                failures += 1
        for function in filter(wanted, row.functions):
            cases = [case for case in found if case.function == function]
            if options.brief and cases:
                cases = [max(cases, key=lambda case: case.error)]
            for case in cases:
                checked += 1
                failures += not case.passed
                if not (options.failures and case.passed):
                    print(case, flush=True)
    print(f"{checked} checked, {failures} failed")
    return int(failures > 0 or checked == 0)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m stablelik.accuracy")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    check = commands.add_parser("check", help="hold the installed stablelik to its limits")
    check.set_defaults(run=_check)
    check.add_argument("functions", nargs="?", type=re.compile, default="", help="a regex")
    check.add_argument("--regions", type=re.compile, default="", help="a regex")
    check.add_argument("--seed", type=int, default=DEFAULT_SEED)
    check.add_argument("--points", type=int, default=DEFAULT_POINTS, help="points in a region")
    check.add_argument("--cache", type=Path, metavar="DIR", help="keep the references here")
    check.add_argument("--brief", action="store_true", help="only each function's worst region")
    check.add_argument("--failures", action="store_true", help="only what is over its limit")
    return parser


def main() -> int:
    options = _parser().parse_args()
    return int(options.run(options))


if __name__ == "__main__":
    sys.exit(main())
