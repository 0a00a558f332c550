"""The accuracy table, on every instruction set that this CPU has."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import stablelik as sl
from stablelik.accuracy._check import warning_fault, worst_cases
from stablelik.accuracy._measure import DEFAULT_POINTS, DEFAULT_SEED, answers, truths
from stablelik.accuracy.families import table

ROWS = table()
LOWER_TARGETS = {"avx512": ["avx2", "baseline"], "avx2": ["baseline"], "neon": [], "baseline": []}

every_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)


def inputs_of(row, region):
    # A function of one or two arguments has a cheap reference, and gets more points.
    points = DEFAULT_POINTS * (4 if len(row.functions) == 1 else 1)
    return row.sample(region, DEFAULT_SEED, points)


def answer_table():
    def attempt(row, region):
        try:
            return answers(row, inputs_of(row, region))
        except Exception as error:  # Fails this row's test, not every row's.
            return repr(error)

    return {(row.name, region): attempt(row, region) for row in ROWS for region in row.regions}


@pytest.fixture(scope="module")
def by_target():
    """The answers on each instruction set. One is chosen at import, so the rest need processes."""
    results = {sl.simd_target(): answer_table()}
    for target in LOWER_TARGETS[sl.simd_target()]:
        environment = {**os.environ, "STABLELIK_SIMD": target}
        output = subprocess.check_output([sys.executable, __file__], env=environment)
        used, results[target] = pickle.loads(output)
        assert used == target
    return results


@every_row
def test_limits_hold(row, by_target):
    faults = []
    for region in row.regions:
        inputs = inputs_of(row, region)
        exact = truths(row, inputs)
        for target, results in by_target.items():
            result = results[row.name, region]
            assert not isinstance(result, str), f"{target}, {region}: raised {result}"
            given, messages = result
            cases = worst_cases(row, region, inputs, exact, given)
            faults += [f"{target}: {case}" for case in cases if not case.passed]
            if fault := warning_fault(row, region, messages):
                faults.append(f"{target}: {fault}")
    assert not faults, "\n".join(faults)


def bits(values):
    return np.where(np.isnan(values), np.nan, values).view(np.uint64)


def test_same_bits_with_fused_multiply_add(by_target):
    if "avx512" not in by_target:
        pytest.skip("this CPU has only one instruction set with fused multiply-add")
    for (name, region), (wide, _) in by_target["avx512"].items():
        narrow, _ = by_target["avx2"][name, region]
        for function in wide:
            assert np.array_equal(bits(wide[function]), bits(narrow[function])), (function, region)


@every_row
def test_a_result_does_not_depend_on_its_neighbours(row, by_target):
    """Shuffling all the regions together puts lanes of every kind in one vector."""
    inputs = np.hstack([inputs_of(row, region) for region in row.regions])
    order = np.random.default_rng(0).permutation(inputs.shape[1])
    shuffled, _ = answers(row, np.ascontiguousarray(inputs[:, order]))
    apart = [by_target[sl.simd_target()][row.name, region][0] for region in row.regions]
    for function in row.functions:
        expected = np.concatenate([each[function] for each in apart])[order]
        assert np.array_equal(bits(shuffled[function]), bits(expected)), function


if __name__ == "__main__":
    sys.stdout.buffer.write(pickle.dumps((sl.simd_target(), answer_table())))
