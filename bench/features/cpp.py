"""The C++ headers, built as a consumer would: scalar calls, and array calls beside Python's."""

import ctypes
import os
import subprocess
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import stablelik as sl
from harness import OURS, Call, Contenders, Feature

Draw = Callable[[int, np.random.Generator], tuple[Any, Any]]

ROOT = Path(__file__).resolve().parents[2]
LIBM, BOOST, PYTHON = "C library", "Boost.Math", "from Python"


@cache
def library() -> ctypes.CDLL:
    """The compiled loops. They are built again only when a source is newer."""
    source, built = ROOT / "bench/cpp_loops.cpp", ROOT / "build/cpp_loops.so"
    newest = max(path.stat().st_mtime for path in (source, *ROOT.glob("cpp/include/**/*.hpp")))
    if not built.exists() or built.stat().st_mtime < newest:
        built.parent.mkdir(exist_ok=True)
        # The instruction set and the tuning are those that the Python package uses here.
        flags = ["-std=c++17", "-O2", "-march=native", "-mtune=generic", "-fopenmp"]
        flags += ["-shared", "-fPIC", f"-I{ROOT / 'cpp/include'}", f"-I{sl.get_include()}"]
        # A build in place has no copy of xsimd, and took it from pythran.
        if (pythran := find_spec("pythran")) and pythran.origin:
            flags += ["-idirafter", str(Path(pythran.origin).parent)]
        compiler = os.environ.get("CXX", "c++")
        subprocess.run([compiler, *flags, str(source), "-o", str(built)], check=True)
    return ctypes.CDLL(str(built))


def loop(name: str, x: Any, y: Any, out: Any) -> Call:
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in (x, y, out)]
    return partial(getattr(library(), name), ctypes.c_size_t(len(x)), *pointers)


def positions(n: int, rng: np.random.Generator) -> tuple[Any, Any]:
    lower = rng.normal(0, 3, n)
    return lower, lower + rng.uniform(0.1, 2, n)


def probabilities(n: int, rng: np.random.Generator) -> tuple[Any, Any]:
    return rng.random(n), np.zeros(n)


def counts(n: int, rng: np.random.Generator) -> tuple[Any, Any]:
    mean = rng.uniform(1, 100, n)
    return rng.poisson(mean).astype(float), mean


def bql_records(n: int, rng: np.random.Generator) -> tuple[Any, Any]:
    values = rng.normal(0, 3, n)
    return np.where(rng.random(n) < 0.3, -np.inf, values), values


def scalar_row(title: str, name: str, draw: Draw, naive: bool = False) -> Feature:
    """A `naive` peer is the textbook formula on that library's functions."""
    labels = {"libm": LIBM + ", naive" * naive, "boost": BOOST + ", naive" * naive}

    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        x, y = draw(n, rng)
        for prefix, label in {"ours": OURS, **labels}.items():
            if hasattr(library(), f"{prefix}_{name}"):
                yield label, loop(f"{prefix}_{name}", x, y, np.empty(n))

    return Feature("C++ scalar calls", f"{title}, scalar", contenders, (100_000,))


def array_row(title: str, name: str, draw: Draw, python: Callable[..., Call]) -> Feature:
    def contenders(n: int, rng: np.random.Generator) -> Contenders:
        arrays = (*draw(n, rng), np.empty(n))
        yield OURS, loop(f"array_{name}", *arrays)
        yield PYTHON, python(*arrays)

    sizes = (1_000, 1_000_000)
    return Feature("C++ array calls", f"{title}, array", contenders, sizes, goals={PYTHON: 0.95})


FEATURES = [
    scalar_row("expm1", "expm1", positions),
    scalar_row("ndtr", "ndtr", positions),
    scalar_row("ndtri", "ndtri", probabilities),
    scalar_row("log_ndtr", "log_ndtr", positions, naive=True),
    scalar_row("log1pexp", "log1pexp", positions, naive=True),
    scalar_row("probit log_cell", "log_cell", positions, naive=True),
    scalar_row("Poisson pointwise", "poisson", counts, naive=True),
    array_row(
        "log_ndtr", "log_ndtr", positions, lambda x, y, out: partial(sl.special.log_ndtr, x, out)
    ),
    array_row(
        "probit log_cell",
        "log_cell",
        positions,
        lambda x, y, out: partial(sl.links.probit.log_cell, x, y),
    ),
    array_row(
        "Poisson loglik", "poisson", counts, lambda x, y, out: partial(sl.poisson.loglik, x, y)
    ),
    array_row(
        "censored normal loglik",
        "censored",
        bql_records,
        lambda x, y, out: partial(sl.censored.loglik, sl.Observations(x, y), 0.5, 2.0),
    ),
]
