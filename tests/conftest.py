import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import stablelik as sl

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"
FROM_R = Path(__file__).parent / "from_r"


@pytest.fixture(params=["simulated", "public"])
def reference_cases(request):
    """Gives a model's results from R, each with its data set's columns.

    Those for simulated data are in from_r/. Those for public data are read where they exist.
    """
    is_public = request.param == "public"
    if is_public and not REFERENCE.exists():
        pytest.skip("R's results for public data (../shared/reference) are not here")
    folder, data = (REFERENCE, REFERENCE / "data") if is_public else (FROM_R, FROM_R)

    def columns(case):
        table = np.genfromtxt(data / case["data"], delimiter=",", names=True)
        own = {name: np.array(values) for name, values in case.get("columns", {}).items()}
        return {name: table[name] for name in table.dtype.names} | own

    def cases(model):
        listed = json.loads((folder / "fits.json").read_text())
        found = [(case, columns(case)) for case in listed if case["model"] == model]
        assert found
        return found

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
