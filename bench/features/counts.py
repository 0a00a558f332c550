"""Binomial and Poisson likelihoods and deviances, beside SciPy, statsmodels, torch and NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats

import stablelik as sl
from harness import OURS, SIZES, Call, Contenders, Feature, floor, optional
from peers import torch_peer

BY_HAND = "NumPy and SciPy"
SOME_SIZES = (8, 1_000, 1_000_000)
ONE_SIZE = (1_000_000,)
BCE = "torch binary_cross_entropy_with_logits"
Generator = np.random.Generator
Maker = Callable[[int, Generator], Contenders]


def logs_from(chance: Any) -> tuple[Any, Any]:
    return np.log(chance), np.log(1 - chance)


def cloglog_logs(eta: Any) -> tuple[Any, Any]:
    log_survival = -np.exp(eta)
    return np.log(1 - np.exp(log_survival)), log_survival


#: Each link's log F and log(1 - F), by the quickest plain formula, which shares their work.
LINKS: dict[str, Callable[[Any], tuple[Any, Any]]] = {
    "probit": lambda eta: logs_from(special.ndtr(eta)),
    "cloglog": cloglog_logs,
    "cauchit": lambda eta: logs_from(0.5 + np.arctan(eta) / np.pi),
}
STATSMODELS_LINKS = {"logit": "Logit", "probit": "Probit", "cloglog": "CLogLog"}


def statsmodels_peer(family: str, use: Callable[[Any], Any], link: str = "") -> Contenders:
    def prepare() -> Call:
        from statsmodels.genmod import families

        arguments = [getattr(families.links, STATSMODELS_LINKS[link])()] if link else []
        model = getattr(families, family)(*arguments)
        return lambda: use(model)

    return optional("statsmodels", prepare)


def grouped(n: int, rng: Generator, most: int = 1000, dtype: Any = float) -> tuple[Any, Any, Any]:
    trials, p = rng.integers(1, most + 1, n), rng.uniform(0.02, 0.98, n)
    return rng.binomial(trials, p).astype(dtype), trials.astype(dtype), p


def counted(n: int, rng: Generator, most: float = 50, dtype: Any = float) -> tuple[Any, Any]:
    mean = rng.uniform(0.01, 1, n) * most
    return rng.poisson(mean).astype(dtype), mean


def binary(n: int, rng: Generator, spread: float = 2) -> tuple[Any, Any]:
    eta = rng.normal(0, spread, n)
    return (rng.random(n) < special.expit(eta)).astype(float), eta


def log_coefficient(y: Any, trials: Any) -> Any:
    return special.gammaln(trials + 1) - special.gammaln(y + 1) - special.gammaln(trials - y + 1)


def binomial_pointwise(most: int, dtype: Any = float) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        y, trials, p = grouped(n, rng, most, dtype)
        yield OURS, lambda: sl.binomial.pointwise(y, trials, p)
        yield "scipy.stats", lambda: stats.binom.logpmf(y, trials, p)
        yield (
            BY_HAND,
            lambda: log_coefficient(y, trials) + y * np.log(p) + (trials - y) * np.log1p(-p),
        )

    return contenders


def binomial_kernel(n: int, rng: Generator) -> Contenders:
    y, trials, p = grouped(n, rng)
    failures = trials - y
    yield OURS, lambda: sl.binomial.loglik(y, trials, p, constant=False)
    yield BY_HAND, lambda: y @ np.log(p) + failures @ np.log(1 - p)
    yield from floor(y, trials, p, results=0)


def binomial_of_eta(link: str, constant: bool) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        y, trials, p = grouped(n, rng)
        eta, failures = sl.links.get(link).ppf(p), trials - y

        def by_hand() -> Any:
            if link == "logit":
                kernel = y @ eta - trials @ np.log(1 + np.exp(eta))
            else:
                log_cdf, log_sf = LINKS[link](eta)
                kernel = y @ log_cdf + failures @ log_sf
            return kernel + log_coefficient(y, trials).sum() if constant else kernel

        yield OURS, lambda: sl.binomial.loglik(y, trials, eta=eta, link=link, constant=constant)
        yield BY_HAND, by_hand
        yield from floor(y, trials, eta, results=0)

    return contenders


def bernoulli_logit(dtype: Any = float, spread: float = 2) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        y, eta = binary(n, rng, spread)
        typed = y.astype(dtype)
        yield OURS, lambda: sl.binomial.loglik(typed, 1, eta=eta)
        yield BY_HAND, lambda: typed @ eta - np.log(1 + np.exp(eta)).sum()
        yield from floor(typed, eta, results=0)
        yield from torch_peer(
            BCE,
            lambda torch, eta, y: torch.nn.functional.binary_cross_entropy_with_logits(
                eta, y, reduction="sum"
            ),
            eta,
            y,
        )

    return contenders


def bernoulli(link: str) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        y, eta = binary(n, rng, 1)
        # The outcomes are data, so their signs and places are found beforehand.
        side, survived = 2 * y - 1, (1 - y if link == "cloglog" else y)
        events = np.flatnonzero(survived == 0)

        def extreme_value() -> Any:
            hazard = np.exp(eta if link == "cloglog" else -eta)
            return np.log(1 - np.exp(-hazard[events])).sum() - hazard @ survived

        by_hand = {
            "probit": lambda: np.log(special.ndtr(side * eta)).sum(),
            "cauchit": lambda: np.log(0.5 + np.arctan(side * eta) / np.pi).sum(),
        }
        yield OURS, lambda: sl.binomial.loglik(y, 1, eta=eta, link=link)
        yield BY_HAND, by_hand.get(link, extreme_value)
        yield from floor(y, eta, results=0)

    return contenders


def bernoulli_of_p(n: int, rng: Generator) -> Contenders:
    y, eta = binary(n, rng)
    p, flags = special.expit(eta), y > 0
    side, failed = 2 * y - 1, 1 - y
    yield OURS, lambda: sl.binomial.loglik(flags, 1, p)
    yield BY_HAND, lambda: np.log(failed + side * p).sum()
    yield from floor(flags, p, results=0)


def logit_slopes(n: int, rng: Generator) -> Contenders:
    y, eta = binary(n, rng)

    def by_hand() -> Any:
        p = 1 / (1 + np.exp(-eta))
        return y - p, p * (p - 1)

    yield OURS, lambda: sl.binomial.derivatives(y, 1, eta=eta, fields=("d_eta", "d2_eta"))
    yield BY_HAND, by_hand
    yield from floor(y, eta, results=2)


def probit_derivatives(n: int, rng: Generator) -> Contenders:
    y, eta = binary(n, rng, 1)
    side = 2 * y - 1

    def by_hand() -> Any:
        value = special.log_ndtr(side * eta)
        slope = side * np.exp(-0.5 * eta * eta - value) / np.sqrt(2 * np.pi)
        return value, slope, -slope * (slope + eta)

    yield OURS, lambda: sl.binomial.derivatives(y, 1, eta=eta, link="probit")
    yield BY_HAND, by_hand


def information(link: str) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        _, trials, p = grouped(n, rng)
        eta = sl.links.get(link).ppf(p)
        yield OURS, lambda: sl.binomial.information(trials, eta, link=link)
        yield from statsmodels_peer(
            "Binomial", lambda model: trials * model.weights(model.fitted(eta)), link
        )

    return contenders


def binomial_deviance(residuals: bool) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        y, trials, p = grouped(n, rng)
        share = y / trials
        ours = sl.binomial.deviance_residuals if residuals else sl.binomial.deviance
        yield OURS, lambda: ours(y, trials, p)
        method = "resid_dev" if residuals else "deviance"
        yield from statsmodels_peer(
            "Binomial", lambda model: getattr(model, method)(share, p, var_weights=trials)
        )

    return contenders


def poisson_pointwise(most: float, dtype: Any = float) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        y, mean = counted(n, rng, most, dtype)
        yield OURS, lambda: sl.poisson.pointwise(y, mean)
        yield "scipy.stats", lambda: stats.poisson.logpmf(y, mean)
        yield BY_HAND, lambda: y * np.log(mean) - mean - special.gammaln(y + 1)

    return contenders


def poisson_of_eta(constant: bool, draws: int = 1, dtype: Any = np.int64) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        y, mean = counted(max(n // draws, 1), rng, 10, dtype)
        eta = np.squeeze(np.log(mean) + rng.normal(0, 0.1, (draws, y.size)))

        def by_hand() -> Any:
            kernel = eta @ y.astype(float, copy=False) - np.exp(eta).sum(axis=-1)
            return kernel - special.gammaln(y + 1).sum() if constant else kernel

        yield OURS, lambda: sl.poisson.loglik(y, eta=eta, constant=constant)
        yield BY_HAND, by_hand
        yield from floor(eta, y, results=0)

    return contenders


def poisson_draws(n: int, rng: Generator) -> Contenders:
    y, mean = counted(n // 4000, rng, 10, np.int64)
    means = mean * rng.lognormal(0, 0.1, (4000, y.size))
    yield OURS, lambda: sl.poisson.pointwise(y, means)
    yield "scipy.stats", lambda: stats.poisson.logpmf(y, means)

    def by_hand() -> Any:
        terms = np.log(means)
        terms *= y.astype(float)
        terms -= means
        terms -= special.gammaln(y + 1)
        return terms

    yield BY_HAND, by_hand


def binomial_draws(n: int, rng: Generator) -> Contenders:
    y, trials, p = grouped(n // 4000, rng, 50, np.int64)
    chances = special.expit(special.logit(p) + rng.normal(0, 0.2, (4000, y.size)))
    yield OURS, lambda: sl.binomial.pointwise(y, trials, chances)
    yield "scipy.stats", lambda: stats.binom.logpmf(y, trials, chances)

    def by_hand() -> Any:
        successes, failures = y.astype(float), (trials - y).astype(float)
        terms, other = np.log(chances), 1 - chances
        terms *= successes
        np.log(other, out=other)
        other *= failures
        terms += other
        terms += log_coefficient(y, trials)
        return terms

    yield BY_HAND, by_hand


def poisson_deviance(residuals: bool) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        y, mean = counted(n, rng)
        ours = sl.poisson.deviance_residuals if residuals else sl.poisson.deviance
        yield OURS, lambda: ours(y, mean)
        method = "resid_dev" if residuals else "deviance"
        yield from statsmodels_peer("Poisson", lambda model: getattr(model, method)(y, mean))

    return contenders


def poisson_derivatives(n: int, rng: Generator) -> Contenders:
    y, mean = counted(n, rng)
    eta = np.log(mean)

    def by_hand() -> Any:
        fitted = np.exp(eta)
        return y * eta - fitted, y - fitted, -fitted

    yield OURS, lambda: sl.poisson.derivatives(y, eta=eta, constant=False)
    yield BY_HAND, by_hand
    yield from floor(y, eta, results=3)


def times_log(name: str, logarithm: np.ufunc) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        x, y = counted(n, rng, 5)
        ours, theirs = getattr(sl.special, name), getattr(special, name)
        yield OURS, lambda: ours(x, y)
        yield "SciPy", lambda: theirs(x, y)
        yield "NumPy", lambda: x * logarithm(y)
        yield from floor(x, y)

    return contenders


def log1pmx(n: int, rng: Generator) -> Contenders:
    x = rng.uniform(-0.9, 2, n)
    yield OURS, lambda: sl.special.log1pmx(x)
    yield "NumPy", lambda: np.log1p(x) - x
    yield from floor(x)


def log_binom(fractional: bool) -> Maker:
    def contenders(n: int, rng: Generator) -> Contenders:
        k, trials, p = grouped(n, rng)
        k = p if fractional else k
        yield OURS, lambda: sl.special.log_binom(trials, k)
        yield BY_HAND, lambda: log_coefficient(k, trials)

    return contenders


def row(
    name: str,
    contenders: Maker,
    sizes: tuple[int, ...] = ONE_SIZE,
    goals: dict[str, float] | None = None,
) -> Feature:
    """`goals` are least ratios to peers at 1e6 records."""
    sized = {(peer, 1_000_000): ratio for peer, ratio in (goals or {}).items()}
    return Feature("Counts", name, contenders, sizes, goals=sized)


FEATURES = [
    row("binomial, trials to 1,000", binomial_pointwise(1000), SIZES, {"scipy.stats": 8}),
    row("binomial, trials to 10, int64", binomial_pointwise(10, np.int64)),
    row("binomial, trials to 1e9", binomial_pointwise(10**9)),
    row("binomial, 4,000 draws", binomial_draws),
    row("binomial total without constant", binomial_kernel),
    row("binomial logit total", binomial_of_eta("logit", True), SOME_SIZES),
    *(
        row(f"binomial {link} total without constant", binomial_of_eta(link, False))
        for link in ("logit", "probit", "cloglog", "cauchit")
    ),
    row("Bernoulli logit total", bernoulli_logit(), SIZES, {BCE: 2.5, BY_HAND: 2.5}),
    row("Bernoulli logit total, booleans", bernoulli_logit(bool)),
    row("Bernoulli logit total, far tails", bernoulli_logit(spread=400)),
    *(
        row(f"Bernoulli {link} total", bernoulli(link))
        for link in ("probit", "cloglog", "loglog", "cauchit")
    ),
    row("Bernoulli total from p", bernoulli_of_p),
    row("Bernoulli logit d_eta and d2_eta", logit_slopes, SOME_SIZES, {BY_HAND: 2}),
    row("Bernoulli probit derivatives", probit_derivatives),
    *(row(f"binomial {link} information", information(link)) for link in STATSMODELS_LINKS),
    row("binomial deviance", binomial_deviance(False), SOME_SIZES),
    row("binomial deviance residuals", binomial_deviance(True)),
    row("Poisson, means to 50", poisson_pointwise(50), SIZES, {"scipy.stats": 6}),
    row("Poisson, means to 2, int32", poisson_pointwise(2, np.int32)),
    row("Poisson, means to 1e9", poisson_pointwise(1e9)),
    row("Poisson, 4,000 draws", poisson_draws),
    row("Poisson total from eta, int64", poisson_of_eta(True), SOME_SIZES),
    row("Poisson total from eta, 4,000 draws", poisson_of_eta(True, 4000)),
    row("Poisson total from eta without constant", poisson_of_eta(False, dtype=float)),
    row("Poisson total from eta without constant, int64", poisson_of_eta(False)),
    row("Poisson derivatives without constant", poisson_derivatives),
    row("Poisson deviance", poisson_deviance(False), SIZES, {"statsmodels": 2.5}),
    row("Poisson deviance residuals", poisson_deviance(True)),
    row("xlogy", times_log("xlogy", np.log), SIZES, {"SciPy": 4}),
    row("xlog1py", times_log("xlog1py", np.log1p), SOME_SIZES),
    row("log1pmx", log1pmx, SOME_SIZES),
    row("log_binom", log_binom(False), SOME_SIZES),
    row("log_binom, k below 1", log_binom(True)),
]
