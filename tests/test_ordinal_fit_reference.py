"""The ordinal fit against R's orm, clm and clmm on public data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import stablelik as sl

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"
if not REFERENCE.is_dir():
    pytest.skip("../shared/reference is absent", allow_module_level=True)
CASES = json.loads((REFERENCE / "fits.json").read_text())


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["model"] == "ordinal"], ids=lambda case: case["name"]
)
def test_matches_r(case):
    data = pd.DataFrame(np.genfromtxt(REFERENCE / "data" / case["data"], delimiter=",", names=True))
    y = data[case["y"]] if "y" in case else sl.Observations(data["lower"], data["upper"])
    arguments = {
        "weights": "weights",
        "offset": "offset",
        "groups": "groups",
        "z": "nonproportional",
    }
    options = {name: data[case[key]] for key, name in arguments.items() if key in case}
    X = data[case["x"]]
    fit = sl.ordinal.fit(y, X, link=case["link"], nodes=case.get("nodes", 7), **options)

    expected, tolerance = case["expected"], case["tolerance"]
    assert len(fit.levels) == expected["n_levels"]
    assert_allclose(fit.loglik, expected["loglik"], rtol=0, atol=tolerance["loglik"])
    assert_allclose(fit.se, expected["se"], rtol=tolerance["se"])
    for key in {"coef", "intercepts", "gamma", "sigma"} & set(expected):
        found = fit.group_sd if key == "sigma" else getattr(fit, key)
        assert_allclose(found, expected[key], rtol=0, atol=tolerance["coef"])
    if "predictions" in expected:
        predictions, limit = expected["predictions"], tolerance["predictions"]
        rows = X.iloc[predictions["rows"]]
        found = fit.predict_exceedance(rows, predictions["at"])
        assert_allclose(found, predictions["exceedance"], rtol=0, atol=limit)
        if "mean" in predictions:
            assert_allclose(fit.predict_mean(rows), predictions["mean"], rtol=0, atol=limit)
