"""The special functions, the links' functions and the sum."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

import stablelik as sl
from harness import OURS, SHARE_OF_GOAL, Contenders, Feature, floor
from peers import MKL_DIRECT, mkl, torch_peer

Draw = Callable[[int, np.random.Generator], Any]


def wide_normal(n: int, rng: np.random.Generator) -> Any:
    return rng.normal(0, 3, n)


def negative(n: int, rng: np.random.Generator) -> Any:
    return -np.abs(wide_normal(n, rng))


def probability(n: int, rng: np.random.Generator) -> Any:
    return rng.random(n)


def ufunc_row(
    section: str,
    ours: np.ufunc,
    draw: Draw,
    peers: dict[str, Callable[[Any], Any]],
    others: Callable[[Any], Contenders] | None = None,
    **options: Any,
) -> Feature:
    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        x = draw(n, rng)
        yield OURS, partial(ours, x)
        for name, function in peers.items():
            yield name, partial(function, x)
        if others is not None:
            yield from others(x)
        if isinstance(x, np.ndarray) and x.dtype == np.float64:
            yield from floor(x)

    # On a few elements, NumPy's choice of a loop is most of any ufunc's time.
    options["goals"] = {("SciPy", 8): 0.8, ("NumPy", 8): 0.8} | options.get("goals", {})
    return Feature(section, options.pop("name", ours.__name__), contenders, **options)


def normal_peers(name: str, *mkl_functions: str) -> Callable[[Any], Contenders]:
    def others(x: Any) -> Contenders:
        if mkl_functions:
            yield from mkl(list(mkl_functions), x)
        yield from torch_peer("PyTorch", lambda torch, t: getattr(torch.special, name)(t), x)

    return others


def logdiffexp(n: int, rng: np.random.Generator) -> Contenders:
    a = wide_normal(n, rng)
    b = a + negative(n, rng)
    yield OURS, lambda: sl.special.logdiffexp(a, b)
    yield "NumPy, naive", lambda: np.log(np.exp(a) - np.exp(b))
    yield from floor(a, b)


def sum_row(name: str, shape: Callable[[int], Any], axis: int | None, **options: Any) -> Feature:
    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        x = wide_normal(n, rng).reshape(shape(n))
        yield OURS, lambda: sl.sum(x, axis)
        yield "np.sum", lambda: np.sum(x, axis)
        yield from floor(x, results=0)

    return Feature("Sums", name, contenders, **options)


OVER_MKL = {MKL_DIRECT: 1.5 * SHARE_OF_GOAL, (MKL_DIRECT, 1_000_000): 1.5 * SHARE_OF_GOAL}
row = partial(ufunc_row, "Special functions")
FEATURES = [
    row(
        sl.special.log_ndtr,
        wide_normal,
        {"SciPy": special.log_ndtr},
        normal_peers("log_ndtr", "vdCdfNorm", "vdLn"),
        goals={
            ("SciPy", 1_000_000): 10 * SHARE_OF_GOAL,
            (MKL_DIRECT, 1_000_000): 2 if SHARE_OF_GOAL == 1 else 1.5,
        },
    ),
    row(
        sl.special.erfcx,
        wide_normal,
        {"SciPy": special.erfcx},
        normal_peers("erfcx", "vdErfcx"),
        goals={("SciPy", 1_000_000): 10 * SHARE_OF_GOAL},
    ),
    row(
        sl.special.ndtr,
        wide_normal,
        {"SciPy": special.ndtr},
        normal_peers("ndtr", "vdCdfNorm"),
        goals=OVER_MKL,
    ),
    row(
        sl.special.inverse_mills,
        wide_normal,
        {"SciPy, naive": lambda x: np.exp(-0.5 * x * x) / special.ndtr(x) * 0.3989422804014327},
    ),
    row(
        sl.special.ndtri,
        probability,
        {"SciPy": special.ndtri},
        normal_peers("ndtri", "vdCdfNormInv"),
        goals=OVER_MKL,
    ),
    row(
        sl.special.ndtri_exp,
        negative,
        {"SciPy": special.ndtri_exp},
        goals={("SciPy", 1_000_000): 4 * SHARE_OF_GOAL},
    ),
    row(
        sl.special.expm1,
        wide_normal,
        {"NumPy": np.expm1},
        normal_peers("expm1", "vdExpm1"),
    ),
    row(sl.special.expm1_kahan, wide_normal, {"np.expm1": np.expm1}, yardsticks=("np.expm1",)),
    row(sl.special.log1pexp, wide_normal, {"NumPy, naive": lambda x: np.log1p(np.exp(x))}),
    row(sl.special.log1mexp, negative, {"NumPy, naive": lambda x: np.log(1 - np.exp(x))}),
    Feature("Special functions", "logdiffexp", logdiffexp),
    sum_row("sum", lambda n: n, None),
    sum_row("sum, rows of 8", lambda n: (-1, 8), 1),
    sum_row("sum, columns of 8", lambda n: (8, -1), 0),
    sum_row("sum, 1,000 columns", lambda n: (-1, 1000), 0, sizes=(1_000_000, 10_000_000)),
]

# The quickest way to write each with NumPy and SciPy, however inaccurate in the tails.
PLAIN: dict[str, tuple[Callable[[Any], Any], ...]] = {
    "logit": (
        lambda x: 1 / (1 + np.exp(-x)),
        lambda x: 0.25 / np.cosh(0.5 * x) ** 2,
        lambda p: np.log(p / (1 - p)),
    ),
    "probit": (special.ndtr, lambda x: np.exp(-0.5 * x * x) * 0.3989422804014327, special.ndtri),
    "loglog": (
        lambda x: np.exp(-np.exp(-x)),
        lambda x: np.exp(-x - np.exp(-x)),
        lambda p: -np.log(-np.log(p)),
    ),
    "cloglog": (
        lambda x: 1 - np.exp(-np.exp(x)),
        lambda x: np.exp(x - np.exp(x)),
        lambda p: np.log(-np.log(1 - p)),
    ),
    "cauchit": (
        lambda x: 0.5 + np.arctan(x) / np.pi,
        lambda x: (1 / np.pi) / (1 + x * x),
        lambda p: np.tan(np.pi * (p - 0.5)),
    ),
}
#: Where a logarithm simplifies.
PLAIN_LOGS: dict[str, Callable[[Any], Any]] = {
    "logit.logcdf": lambda x: -np.log1p(np.exp(-x)),
    "probit.logpdf": lambda x: -0.5 * x * x - 0.9189385332046727,
    "loglog.logcdf": lambda x: -np.exp(-x),
    "loglog.logpdf": lambda x: -x - np.exp(-x),
    "cloglog.logpdf": lambda x: x - np.exp(x),
    "cauchit.logpdf": lambda x: -1.1447298858494002 - np.log(1 + x * x),
}


def link_rows(name: str) -> list[Feature]:
    link, (cdf, pdf, ppf) = sl.links.get(name), PLAIN[name]
    logcdf = PLAIN_LOGS.get(f"{name}.logcdf", lambda x: np.log(cdf(x)))
    logpdf = PLAIN_LOGS.get(f"{name}.logpdf", lambda x: np.log(pdf(x)))
    link_row = partial(ufunc_row, "Links", sizes=(8, 1_000, 1_000_000))
    return [
        link_row(link.cdf, wide_normal, {"naive": cdf}),
        link_row(link.logcdf, wide_normal, {"naive": logcdf}),
        link_row(link.pdf, wide_normal, {"naive": pdf}),
        link_row(link.logpdf, wide_normal, {"naive": logpdf}),
        link_row(link.ppf, probability, {"naive": ppf}),
    ]


FEATURES += [feature for name in PLAIN for feature in link_rows(name)]
