"""Kernels as NumPy ufuncs."""

import inspect
from typing import Any

import numpy as np

from . import _core


def make_ufunc(kernel: str, module: str, name: str, doc: str) -> np.ufunc:
    """A ufunc that pickles as the attribute `name`, which may be dotted, of `module`."""
    ufunc: Any = _core.make_ufunc(kernel, name, inspect.cleandoc(doc))
    ufunc.__module__, ufunc.__qualname__ = module, name
    typed: np.ufunc = ufunc
    return typed
