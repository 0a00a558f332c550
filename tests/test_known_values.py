"""Worked examples, and inputs that have broken other libraries, with exact results from mpmath."""

import pytest
from numpy import exp, float32, inf, nan

from stablelik import Observations, censored, links, special

# The documented limits, as arguments of pytest.approx.
FEW_ULP, FLOAT32 = {"rel": 9e-16, "abs": 0}, {"rel": 6e-8, "abs": 0}
TRUNCATED = {"rel": 1e-11, "abs": 1e-11}
CASES = [
    (lambda: special.log_ndtr(-40.0), -804.6084420137538, FEW_ULP),
    (lambda: special.inverse_mills(-40.0), 40.02496884720726, FEW_ULP),
    (
        lambda: censored.loglik(Observations.from_limits(nan, lloq=0.01, below=True), 0.41, 0.01),
        -804.6084420137537,
        FEW_ULP,
    ),
    (
        lambda: censored.loglik(
            Observations.from_limits(nan, lloq=0.05, below=True), 0.2, 0.3, dist="lognormal"
        ),
        -13.168592199450861,
        FEW_ULP,
    ),
    (
        lambda: censored.loglik(Observations.left_censored([-10.0] * 100, censored=True), 0.0, 1.0),
        -5323.128515051247,
        FEW_ULP,
    ),
    (
        lambda: special.log_ndtr(0.27878723146048834),
        -0.49463089740403016,
        {"rel": 4.4e-16, "abs": 0},
    ),
    (
        lambda: special.log_ndtr(-0.2575319548546564),
        -0.9203387257780044,
        {"rel": 4.4e-16, "abs": 0},
    ),
    (
        lambda: (
            censored.derivatives(
                Observations(-9.170126984990619e-66, inf),
                eta=1.5688100471566487e-69,
                scale=1.232551913990874e-68,
                dist="logistic",
            ).d_eta
        ),
        5.506941782899885e-256,
        {"rel": 1e-12, "abs": 0},
    ),
    (
        lambda: (
            censored.derivatives(
                Observations(2823330.565196515, 2823330.565813159),
                9.384937307246362,
                0.01812805657428713,
                dist="weibull",
            ).d2_prediction_scale
        ),
        -3.595412928510636e307,
        {"rel": 1e-11},
    ),
    (
        lambda: (
            censored.derivatives(
                Observations(0.024935225370365733, 0.024935493606599544),
                0.021495775149108446,
                0.04356899835953545,
                dist="weibull",
                truncation=(0.02493483070981839, 0.024935859576357074),
            ).d2_prediction
        ),
        -618.0579573453224,
        TRUNCATED,
    ),
    (lambda: special.log_ndtr(7.5), -3.190891672910947e-14, FEW_ULP),
    (lambda: special.log_ndtr(8.0), -6.220960574271786e-16, FEW_ULP),
    (lambda: censored.loglik(Observations(40.0, inf), 0.0, 1.0), -804.6084420137538, FEW_ULP),
    (lambda: special.ndtr(-9.0), 1.1285884059538405e-19, FEW_ULP),
    (lambda: special.inverse_mills(float32(-20)), 20.04975306852785, FLOAT32),
    (lambda: special.inverse_mills(float32(-1e5)), 100000.00001, FLOAT32),
    (
        lambda: censored.derivatives(Observations(-inf, 0.0), 1e5, 1.0).d2_prediction,
        -0.9999999999,
        FEW_ULP,
    ),
    (lambda: censored.derivatives(Observations(-inf, inf), 0.0, 1.0).d_scale, 0.0, FEW_ULP),
    (lambda: special.ndtri_exp(-800.0), -39.88469483825668, FEW_ULP),
    (lambda: special.ndtri_exp(-1e5), -447.1978936785251, FEW_ULP),
    (lambda: links.probit.log_cell(0.0, 1e-20), -46.97064039308559, FEW_ULP),
    (lambda: links.probit.log_cell(0.0, 5e-324), -745.3590104545859, FEW_ULP),
    (lambda: censored.loglik(Observations(0.0, 1.0), -1e18, 1e8), -5e19, FEW_ULP),
    (lambda: links.probit.log_cell(9.0, 10.0), -43.628216632280825, FEW_ULP),
    (
        lambda: censored.loglik(Observations(-39.9, -39.9), 0.0, 1.0, truncation=(-40.0, -39.0)),
        -31.84078196882707,
        TRUNCATED,
    ),
    (lambda: links.logit.logsf(40.0), -40.0, FEW_ULP),
    (lambda: links.logit.log_cell(40.0, 41.0), -40.45867514538708, FEW_ULP),
    (lambda: links.logit.log_cell(-800.0, -799.0), -799.4586751453871, FEW_ULP),
    (lambda: links.cloglog.log_cell(4.0, 5.0), -54.598150033144236, FEW_ULP),
    (
        lambda: censored.loglik(Observations(-inf, 0.1), 5.0, 0.1, truncation=(0.0, inf)),
        -1205.3111748916651,
        TRUNCATED,
    ),
    (
        lambda: censored.loglik(Observations(-inf, 0.1), -1.0, 0.1, truncation=(0.0, inf)),
        -2.5075070654282087e-05,
        {"rel": 1e-13, "abs": 0},
    ),
    (
        lambda: censored.loglik(Observations(-inf, 0.1), 0.0, 0.01, truncation=(0.0, inf)),
        -1.523970604832105e-23,
        {"rel": 1e-13, "abs": 0},
    ),
    (
        lambda: censored.loglik(Observations(0.0, 1.0), exp(1.5), 0.75, dist="lognormal"),
        -3.783184333682032,
        FEW_ULP,
    ),
]


@pytest.mark.parametrize(
    ("call", "exact", "tolerance"), CASES, ids=[str(case[1]) for case in CASES]
)
def test_value(call, exact, tolerance):
    assert float(call()) == pytest.approx(exact, **tolerance)
