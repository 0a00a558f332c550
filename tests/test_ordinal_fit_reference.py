"""The ordinal fit against R's orm, clm and clmm."""

import pandas as pd
from numpy.testing import assert_allclose

import stablelik as sl


def test_matches_r(reference_cases):
    cases = reference_cases("ordinal")
    assert {"z", "groups", "lower"} <= {key for case, _ in cases for key in case}
    for case, table in cases:
        print(case["name"])  # shown if it fails
        check(case, pd.DataFrame(table))


def check(case, data):
    y = (
        data[case["y"]]
        if "y" in case
        else sl.Observations(data[case["lower"]], data[case["upper"]])
    )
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
