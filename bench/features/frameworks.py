"""The value and gradient of a total under JAX and PyTorch, beside the model in their own terms.

The peers are the usual unstable formulas, and get plain flags and levels. JAX's are jitted.
"""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np

import stablelik as sl
from harness import OURS, Call, Contenders, Feature

LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
SIZES = (1_000, 1_000_000)
#: Data, parameters, and the terms by stablelik and by hand, each from a framework's functions, the
#: data and the parameters.
Model = tuple[tuple[Any, ...], tuple[Any, ...], Callable[..., Any], Callable[..., Any]]


def censored(n: int, rng: np.random.Generator) -> Model:
    prediction = rng.uniform(5, 15, n)
    values, below = prediction + rng.normal(0, 0.6, n), rng.random(n) < 0.3
    obs = sl.Observations.left_censored(values, censored=below)

    def ours(f: Any, data: Any, prediction: Any, scale: Any) -> Any:
        return f.stablelik.censored_pointwise(data[2:], prediction, scale)

    def by_hand(f: Any, data: Any, prediction: Any, scale: Any) -> Any:
        z = (data[0] - prediction) / scale
        return f.where(data[1], f.log_ndtr(z), -0.5 * z * z - LOG_SQRT_2PI - f.log(scale))

    return (values, below, obs.lower, obs.upper), (prediction, 0.4), ours, by_hand


def log_ndtr(n: int, rng: np.random.Generator) -> Model:
    return (
        (),
        (rng.normal(0, 3, n),),
        lambda f, _, x: f.stablelik.log_ndtr(x),
        lambda f, _, x: f.log_ndtr(x),
    )


def ordinal(n: int, rng: np.random.Generator) -> Model:
    def ours(f: Any, data: Any, intercepts: Any, eta: Any) -> Any:
        return f.stablelik.ordinal_pointwise(data[0], intercepts, eta, link="probit")

    def by_hand(f: Any, data: Any, intercepts: Any, eta: Any) -> Any:
        level, far = data
        ends = f.concatenate([far, intercepts, -far])
        return f.log(f.ndtr(ends[level] + eta) - f.ndtr(ends[level + 1] + eta))

    parameters = np.linspace(1.5, -1.5, 4), rng.normal(size=n)
    return (rng.integers(0, 5, n), np.array([1e3])), parameters, ours, by_hand


def binomial(n: int, rng: np.random.Generator) -> Model:
    def ours(f: Any, data: Any, eta: Any) -> Any:
        return f.stablelik.binomial_pointwise(*data, eta=eta)

    def by_hand(f: Any, data: Any, eta: Any) -> Any:
        y, trials = data
        constant = f.gammaln(trials + 1) - f.gammaln(y + 1) - f.gammaln(trials - y + 1)
        return constant + y * eta - trials * f.log1p(f.exp(eta))

    trials = rng.integers(1, 50, n)
    return (1.0 * rng.binomial(trials, 0.4), 1.0 * trials), (rng.normal(size=n),), ours, by_hand


def poisson(n: int, rng: np.random.Generator) -> Model:
    eta = rng.normal(2, 1, n)
    return (
        (1.0 * rng.poisson(np.exp(eta)),),
        (eta,),
        lambda f, data, eta: f.stablelik.poisson_pointwise(*data, eta=eta),
        lambda f, data, eta: data[0] * eta - f.exp(eta) - f.gammaln(data[0] + 1),
    )


class Functions:
    """One name space over a framework's modules."""

    def __init__(self, stablelik: Any, *modules: Any) -> None:
        self.stablelik = stablelik
        for name in "concatenate", "exp", "gammaln", "log", "log1p", "log_ndtr", "ndtr", "where":
            setattr(self, name, next(getattr(m, name) for m in modules if hasattr(m, name)))


@contextmanager
def one_core() -> Iterator[None]:
    """XLA sizes its pool by the processors allowed when it starts, and its threads keep them."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


def in_jax(terms: Callable[..., Any], data: Any, parameters: Any) -> Call:
    import jax

    import stablelik.jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    functions = Functions(stablelik.jax, jax.numpy, jax.scipy.special)
    with one_core():
        arguments = jax.device_put((parameters, data))
    call = jax.jit(jax.value_and_grad(lambda x, data: terms(functions, data, *x).sum()))
    return lambda: jax.block_until_ready(call(*arguments))


def in_torch(terms: Callable[..., Any], data: Any, parameters: Any) -> Call:
    import torch

    import stablelik.torch

    torch.set_num_threads(1)
    functions = Functions(stablelik.torch, torch, torch.special)
    tensors = tuple(torch.tensor(array) for array in data)
    leaves = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in parameters]
    return lambda: torch.autograd.grad(terms(functions, tensors, *leaves).sum(), leaves)


def row(framework: str, prepare: Callable[..., Call], name: str, model: Any) -> Feature:
    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        data, parameters, ours, by_hand = model(n, rng)
        yield OURS, prepare(ours, data, parameters)
        yield framework, prepare(by_hand, data, parameters)

    goals = {(framework, 1_000_000): 5} if model is censored else {}
    title = f"{framework}: {name}, value and gradient"
    return Feature("Other frameworks", title, contenders, SIZES, goals=goals)


MODELS = {
    "censored normal total": censored,
    "log_ndtr total": log_ndtr,
    "ordinal probit total": ordinal,
    "binomial logit total": binomial,
    "Poisson total": poisson,
}
FEATURES = [
    row(framework, prepare, name, model)
    for framework, package, prepare in (("JAX", "jax", in_jax), ("PyTorch", "torch", in_torch))
    if find_spec(package)
    for name, model in MODELS.items()
]
