"""Ways to call other libraries as their users would, on one thread."""

import ctypes
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harness import Call, Contenders, optional


def mkl(functions: list[str], x: Any) -> Contenders:
    """Intel MKL's vector functions, each applied to the result of the last."""

    def prepare() -> Call:
        found = sorted(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))
        library = ctypes.CDLL(str(found[0]) if found else "libmkl_rt.so")
        library.MKL_Set_Num_Threads(1)
        steps = [getattr(library, name) for name in functions]
        for step in steps:
            step.argtypes, step.restype = (ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p), None

        def call() -> Any:
            out = np.empty_like(x)
            source, target = x.ctypes.data, out.ctypes.data
            for step in steps:
                step(x.size, source, target)
                source = target
            return out

        return call

    return optional("MKL " + " + ".join(functions), prepare)


def torch_peer(name: str, function: Callable[..., Any], *arrays: Any) -> Contenders:
    """function(torch, *tensors)"""

    def prepare() -> Call:
        import torch

        torch.set_num_threads(1)
        tensors = [torch.from_numpy(array) for array in arrays]
        return lambda: function(torch, *tensors)

    return optional(name, prepare)
