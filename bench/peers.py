"""Ways to call other libraries as their users would, on one thread."""

import ctypes
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import stablelik as sl
from harness import Call, Contenders, optional

MKL_DIRECT = "MKL's kernels, called directly"
#: MKL's names for its high-accuracy kernels of an instruction set.
MKL_KERNELS = {"avx512": "Z0HAynn", "avx2": "L9HAynn"}


def _load_mkl(part: str, mode: int) -> ctypes.CDLL:
    found = sorted(Path(sys.prefix, "lib").glob(f"libmkl_{part}.so*"))
    return ctypes.CDLL(str(found[0]) if found else f"libmkl_{part}.so", mode)


def _in_turn(steps: list[Any], x: Any) -> Call:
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


def mkl(functions: list[str], x: Any) -> Contenders:
    """Intel MKL's vector functions, each applied to the result of the last.

    MKL runs its wide kernels only on Intel's processors, so they are also called directly.
    """
    target = sl.simd_target()

    def public() -> Call:
        library = _load_mkl("rt", os.RTLD_GLOBAL)
        library.MKL_Set_Num_Threads(1)
        return _in_turn([getattr(library, name) for name in functions], x)

    def direct() -> Call:
        public()()  # loads what the kernels need
        library = _load_mkl(f"vml_{target}", os.RTLD_LAZY)
        names = [f"mkl_vml_kernel_{name[1:]}_{MKL_KERNELS[target]}" for name in functions]
        return _in_turn([getattr(library, name) for name in names], x)

    yield from optional("MKL " + " + ".join(functions), public)
    if target in MKL_KERNELS and "vdErfcx" not in functions:  # which has just one kernel
        yield from optional(MKL_DIRECT, direct)


def torch_peer(name: str, function: Callable[..., Any], *arrays: Any) -> Contenders:
    """function(torch, *tensors)"""

    def prepare() -> Call:
        import torch

        torch.set_num_threads(1)
        tensors = [torch.from_numpy(array) for array in arrays]
        return lambda: function(torch, *tensors)

    return optional(name, prepare)
