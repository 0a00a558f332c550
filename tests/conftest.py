import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import stablelik as sl

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"


@pytest.fixture
def reference_cases():
    """Gives a model's reference results from R, each with its data set's columns."""
    if not REFERENCE.exists():
        pytest.skip("the reference results from R (../shared/reference) are not here")

    def cases(model):
        listed = json.loads((REFERENCE / "fits.json").read_text())
        return [
            (case, np.genfromtxt(REFERENCE / "data" / case["data"], delimiter=",", names=True))
            for case in listed
            if case["model"] == model
        ]

    return cases


@pytest.fixture
def on_threads():
    """Gives a call's results on 1, 2 and 5 threads."""
    before = sl.get_num_threads()

    def results(call):
        found = []
        for threads in 1, 2, 5:
            sl.set_num_threads(threads)
            found.append(call())
        return found

    yield results
    sl.set_num_threads(before)
