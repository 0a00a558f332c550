"""The value and gradient of a total under JAX and PyTorch, beside the model in their own terms.

The peers are the usual unstable formulas, as a careful user writes them: what depends on the data
alone is worked out beforehand, so `log_ndtr` runs on the censored rows only, and the counts'
constant is left out on both sides. JAX's are jitted.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

import stablelik as sl
from harness import OURS, Call, Contenders, Feature

SIZES = (1_000, 1_000_000)
#: JAX is quicker with data of up to this size as constants than as arguments.
SMALL = 10_000
#: Data, parameters, and the total by stablelik and by hand, each from a framework's functions, the
#: data and the parameters.
Model = tuple[tuple[Any, ...], tuple[Any, ...], Callable[..., Any], Callable[..., Any]]


def censored(n: int, rng: np.random.Generator) -> Model:
    prediction = rng.uniform(5, 15, n)
    values, below = prediction + rng.normal(0, 0.6, n), rng.random(n) < 0.1
    obs = sl.Observations.left_censored(values, censored=below)

    def ours(f: Any, data: Any, prediction: Any, scale: Any) -> Any:
        return f.stablelik.censored_pointwise(data[:2], prediction, scale).sum()

    def by_hand(f: Any, data: Any, prediction: Any, scale: Any) -> Any:
        values, weights, rows = data[2:]
        z = (values - prediction) / scale
        densities = -0.5 * (weights * z * z).sum() - (n - len(rows)) * f.log(scale)
        return densities + f.log_ndtr(z[rows]).sum()

    data = obs.lower, obs.upper, values, 1.0 - below, np.flatnonzero(below)
    return data, (prediction, 0.4), ours, by_hand


def one_compartment(n: int, rng: np.random.Generator) -> Model:
    """Oral doses, an additive and a proportional error, and a tenth of the records BQL."""

    def predict(f: Any, times: Any, log_parameters: Any) -> tuple[Any, Any]:
        absorption, elimination, volume, additive, proportional = f.exp(log_parameters)
        height = 100 * absorption / (volume * (absorption - elimination))
        prediction = height * (f.exp(-elimination * times) - f.exp(-absorption * times))
        return prediction, additive + proportional * prediction

    truth, times = np.log([1.5, 0.2, 20, 0.05, 0.15]), rng.uniform(0.25, 24, n)
    values = rng.normal(*predict(np, times, truth))
    lloq = np.quantile(values, 0.1)
    below = values < lloq
    obs = sl.Observations.from_limits(values, lloq=lloq, below=below)

    def ours(f: Any, data: Any, log_parameters: Any) -> Any:
        return f.stablelik.censored_pointwise(data[:2], *predict(f, data[2], log_parameters)).sum()

    def by_hand(f: Any, data: Any, log_parameters: Any) -> Any:
        times, values, below_times = data[3:]
        prediction, scale = predict(f, times, log_parameters)
        z = (values - prediction) / scale
        densities = -(0.5 * z * z + f.log(scale)).sum()
        prediction, scale = predict(f, below_times, log_parameters)
        return densities + f.log_ndtr((lloq - prediction) / scale).sum()

    data = obs.lower, obs.upper, times, times[~below], values[~below], times[below]
    return data, (truth,), ours, by_hand


def log_ndtr(n: int, rng: np.random.Generator) -> Model:
    return (
        (),
        (rng.normal(0, 3, n),),
        lambda f, _, x: f.stablelik.log_ndtr(x).sum(),
        lambda f, _, x: f.log_ndtr(x).sum(),
    )


def ordinal(n: int, rng: np.random.Generator) -> Model:
    def ours(f: Any, data: Any, intercepts: Any, eta: Any) -> Any:
        return f.stablelik.ordinal_pointwise(data[0], intercepts, eta, link="probit").sum()

    def by_hand(f: Any, data: Any, intercepts: Any, eta: Any) -> Any:
        level, far = data
        ends = f.concatenate([far, intercepts, -far])
        return f.log(f.ndtr(ends[level] + eta) - f.ndtr(ends[level + 1] + eta)).sum()

    parameters = np.linspace(1.5, -1.5, 4), rng.normal(size=n)
    return (rng.integers(0, 5, n), np.array([1e3])), parameters, ours, by_hand


def binomial(n: int, rng: np.random.Generator) -> Model:
    def ours(f: Any, data: Any, eta: Any) -> Any:
        return f.stablelik.binomial_pointwise(*data, eta=eta, constant=False).sum()

    def by_hand(f: Any, data: Any, eta: Any) -> Any:
        y, trials = data
        return (y * eta - trials * f.log1p(f.exp(eta))).sum()

    trials = rng.integers(1, 50, n)
    return (1.0 * rng.binomial(trials, 0.4), 1.0 * trials), (rng.normal(size=n),), ours, by_hand


def poisson(n: int, rng: np.random.Generator) -> Model:
    eta = rng.normal(2, 1, n)
    return (
        (1.0 * rng.poisson(np.exp(eta)),),
        (eta,),
        lambda f, data, eta: f.stablelik.poisson_pointwise(*data, eta=eta, constant=False).sum(),
        lambda f, data, eta: (data[0] * eta - f.exp(eta)).sum(),
    )


class Functions:
    """One name space over a framework's modules."""

    def __init__(self, stablelik: Any, *modules: Any) -> None:
        self.stablelik = stablelik
        for name in "concatenate", "exp", "log", "log1p", "log_ndtr", "ndtr":
            setattr(self, name, next(getattr(m, name) for m in modules if hasattr(m, name)))


@contextmanager
def one_core() -> Iterator[None]:
    """XLA sizes its pool by the processors allowed when it starts, and its threads keep them."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


def in_jax(total: Callable[..., Any], data: Any, parameters: Any) -> Call:
    import jax

    import stablelik.jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    functions = Functions(stablelik.jax, jax.numpy, jax.scipy.special)
    with one_core():
        arguments = jax.device_put((parameters, data))
    both = jax.value_and_grad(lambda x, data: total(functions, data, *x))
    if max(map(np.size, data), default=0) <= SMALL:
        both, arguments = partial(both, data=arguments[1]), arguments[:1]
    call = jax.jit(both)
    call(*arguments)  # Compiles it; the harness gives a slow first call only one more turn.
    return lambda: jax.block_until_ready(call(*arguments))


def in_torch(total: Callable[..., Any], data: Any, parameters: Any) -> Call:
    import torch

    import stablelik.torch

    torch.set_num_threads(1)
    functions = Functions(stablelik.torch, torch, torch.special)
    tensors = tuple(torch.tensor(array) for array in data)
    leaves = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in parameters]
    return lambda: torch.autograd.grad(total(functions, tensors, *leaves), leaves)


def row(framework: str, prepare: Callable[..., Call], name: str, model: Any) -> Feature:
    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        data, parameters, ours, by_hand = model(n, rng)
        yield OURS, prepare(ours, data, parameters)
        yield framework, prepare(by_hand, data, parameters)

    sizes = (250, 10_000) if model is one_compartment else SIZES
    goals = {(framework, size): goal for size, goal in GOALS.get((framework, model), {}).items()}
    title = f"{framework}: {name}, value and gradient"
    return Feature("Other frameworks", title, contenders, sizes, goals=goals)


GOALS = {
    ("JAX", censored): {1_000_000: 4.0},
    ("JAX", one_compartment): {250: 1.2, 10_000: 1.2},
    ("PyTorch", censored): {1_000: 1.0},
}
MODELS = {
    "censored normal total": censored,
    "one-compartment model": one_compartment,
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
