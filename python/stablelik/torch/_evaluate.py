"""A public function's arguments as tensors, and the call that autograd records."""

import math
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._arguments import as_array
from .._autodiff import calls
from .._autodiff.formula import Operations
from .._observations import Observations
from ..links import Link
from ._autograd import Fields, Request, is_transformed


def evaluate(function: str, *arguments: Any) -> Tensor:
    """The value of each record, for the function of `calls` with this name."""
    if torch.compiler.is_dynamo_compiling():
        arguments = tuple(map(_for_graph, arguments))
    result: Tensor = _evaluate(function, *arguments)
    return result


def _for_graph(argument: Any) -> Any:
    """The argument in the types that a compiled graph holds."""
    if isinstance(argument, Observations):
        argument = argument._ends
    if isinstance(argument, tuple):
        return tuple(map(_for_graph, argument))
    if isinstance(argument, np.ndarray):
        return torch.from_numpy(argument)
    return argument.name if isinstance(argument, Link) else argument


@torch.compiler.allow_in_graph
def _evaluate(function: str, *arguments: Any) -> Tensor:
    formula, given = getattr(calls, function)(*arguments)
    given = tuple(map(_stacked, given))
    inputs = formula.arrange(list(map(_read, formula.names, given)))
    types = [x.dtype for x in formula.typed_parameters(given, inputs) if x.is_floating_point()]
    dtype = reduce(torch.promote_types, types or [torch.get_default_dtype()])
    request = Request(formula, ((),), dtype)

    transformed = is_transformed()
    if not (transformed or (torch.is_grad_enabled() and any(x.requires_grad for x in inputs))):
        return request.run(inputs)[0]
    tensors = (*inputs, *(handle.to(dtype) for handle in formula.handles(_OPERATIONS, inputs)))
    if not transformed:
        slopes = formula.derivatives((), [tensor.requires_grad for tensor in tensors])
        request = Request(formula, ((), *slopes.values()), dtype)
    value: Tensor = Fields.apply(request, *tensors)[0]
    return value


def _stacked(value: Any) -> Any:
    """A list that holds tensors as one tensor, so that their gradients pass through it."""
    if not isinstance(value, list | tuple):
        return value
    entries = list(map(_stacked, value))
    tensors = [entry for entry in entries if isinstance(entry, Tensor)]
    if not tensors:
        return value
    dtype = reduce(torch.promote_types, (x.dtype for x in tensors), torch.get_default_dtype())
    return torch.stack([torch.as_tensor(entry, dtype=dtype) for entry in entries])


def _read(name: str, value: Any) -> Tensor:
    """An input as a tensor that NumPy can view. Numbers and NumPy's arrays keep their doubles."""
    if isinstance(value, float | int | torch.SymInt | torch.SymFloat):
        return torch.scalar_tensor(value, dtype=torch.float64, device="cpu")
    if not isinstance(value, Tensor):
        array = as_array(name, value)
        if min(array.strides, default=0) < 0:
            array = array.copy()
        # DLPack shares a read-only array without a warning.
        return torch.from_numpy(array) if array.flags.writeable else torch.from_dlpack(array)
    if not value.is_cpu:
        raise NotImplementedError(
            f"{name} is on the device {value.device}, and stablelik.torch runs on the CPU only. "
            "Move it with .cpu(), which gradients pass through."
        )
    if value.is_complex():
        raise TypeError(f"{name} must hold real numbers, but its type is {value.dtype}")
    return value.float() if value.is_floating_point() and value.itemsize < 4 else value


def _pad(table: Tensor, before: int, after: int) -> Tensor:
    return torch.nn.functional.pad(table, (before, after))


def _pick(table: Tensor, index: Tensor) -> Tensor:
    """In double, because the backward pass adds the records' terms one by one."""
    *draws, count = table.shape
    # The kernel refuses a level that is out of range, with a better message.
    index = index.long().clamp(0, count - 1)
    if draws:
        index = index + count * torch.arange(math.prod(draws), device="cpu").reshape(draws)
    return table.double().flatten().index_select(0, index.flatten()).reshape(index.shape)


_OPERATIONS = Operations(torch.where, _pad, _pick)
