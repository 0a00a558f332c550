"""Censored regression, standard errors included, beside R's survreg and a hand-written Newton."""

from typing import Any

import numpy as np
from scipy import special

import stablelik as sl
from harness import OURS, Call, Contenders, Feature, optional
from r_session import RSession

SURVREG = "R survreg"
BY_HAND = "NumPy and SciPy"


def regression_data(
    n: int, rng: np.random.Generator, p: int, dist: str = "normal", intervals: bool = False
) -> tuple[sl.Observations, Any]:
    """30% are censored: on the left for a normal model, and otherwise on the right."""
    X = rng.normal(size=(n, p))
    noise = np.log(rng.exponential(size=n)) if dist == "weibull" else rng.normal(size=n)
    y = 1 + X @ rng.normal(size=p) / np.sqrt(p) + noise
    if dist == "normal":
        limit = np.quantile(y, 0.3)
        return sl.Observations.left_censored(np.maximum(y, limit), censored=y < limit), X
    y = np.exp(y)
    limit = np.quantile(y, 0.7)
    lower, upper = (np.floor(4 * y) / 4, np.floor(4 * y + 1) / 4) if intervals else (y, y)
    lower = np.where(lower > 0, np.minimum(lower, limit), -np.inf)
    return sl.Observations(lower, np.where(y > limit, np.inf, upper)), X


def tobit_by_hand(values: Any, below: Any, X: Any) -> tuple[float, Any]:
    """The log-likelihood and covariance, by Newton's method in Olsen's parameters."""
    design = np.column_stack([np.ones(len(X)), X, -values])
    gram = design.T @ design
    start = np.append(-np.linalg.solve(gram[:-1, :-1], gram[:-1, -1]), 1.0)
    theta = start / np.std(design @ start)
    exact, censored = design[~below], design[below]
    exact_gram = exact.T @ exact
    while True:
        z = -censored @ theta
        log_cdf = special.log_ndtr(z)
        mills = np.exp(-0.5 * z * z - log_cdf) / np.sqrt(2 * np.pi)
        gradient = -exact_gram @ theta - mills @ censored
        information = exact_gram + (censored.T * (mills * (mills + z))) @ censored
        gradient[-1] += len(exact) / theta[-1]
        information[-1, -1] += len(exact) / theta[-1] ** 2
        step = np.linalg.solve(information, gradient)
        if np.abs(step).max() < 1e-8:
            constant = len(exact) * np.log(theta[-1] / np.sqrt(2 * np.pi))
            loglik = log_cdf.sum() - theta @ exact_gram @ theta / 2 + constant
            return loglik, np.linalg.inv(information)
        theta += step


def fit_row(
    name: str,
    p: int,
    sizes: tuple[int, ...],
    dist: str = "normal",
    intervals: bool = False,
    **options: Any,
) -> Feature:
    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        obs, X = regression_data(n, rng, p, dist, intervals)
        loglik = sl.censored.fit(obs, X, dist=dist).loglik
        yield OURS, lambda: sl.censored.fit(obs, X, dist=dist)

        def survreg() -> Call:
            ends = "ifelse(is.finite(lower), lower, NA), ifelse(is.finite(upper), upper, NA)"
            setup = (
                f'library(survival); options(digits = 15); y <- Surv({ends}, type = "interval2")'
            )
            r = RSession(setup, X=X, lower=obs.lower, upper=obs.upper)
            call = f'fit <- survreg(y ~ X, dist = "{"gaussian" if dist == "normal" else dist}")'
            assert np.isclose(r.number(f"{call}; fit$loglik[2]"), loglik, rtol=1e-8)
            return lambda: r.time(call)

        yield from optional(SURVREG, survreg)
        if dist == "normal":
            below = obs.below
            assert np.isclose(tobit_by_hand(obs.upper, below, X)[0], loglik, rtol=1e-10)
            yield BY_HAND, lambda: tobit_by_hand(obs.upper, below, X)

    return Feature("Censored regression", name, contenders, sizes, **options)


FEATURES = [
    fit_row("Tobit fit, 10 covariates", 10, (5_000, 250_000), goals={(SURVREG, 250_000): 12}),
    fit_row("Tobit fit, 2 covariates", 2, (50, 1_000)),
    fit_row("Tobit fit, 200 covariates", 200, (10_000,)),
    fit_row("Weibull fit, 10 covariates", 10, (100_000,), "weibull"),
    fit_row("lognormal fit of intervals, 10 covariates", 10, (100_000,), "lognormal", True),
]
