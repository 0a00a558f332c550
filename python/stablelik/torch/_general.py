"""Any call: its arguments as tensors, and the operator, which a compiler or transformation sees."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from .._arguments import as_array
from .._backends.autodiff import Formula, Operations
from ._autograd import Fields, Request, is_transformed


def evaluate_given(formula: Formula, given: Sequence[Any]) -> Tensor:
    """The value of each record."""
    formula.check_labels(given)
    inputs = list(map(_read, formula.names, map(_stacked, given)))
    types = [
        dtype
        for at in map(formula.names.index, formula.parameters)
        for dtype in _types(given[at], inputs[at])
        if dtype.is_floating_point
    ]
    dtype = reduce(torch.promote_types, types or [torch.get_default_dtype()], torch.float32)
    inputs = formula.arrange(inputs)
    request = Request(formula, ((),), dtype)

    transformed = is_transformed()
    # A stored graph may be differentiated later, whatever its example inputs were.
    stored = torch.compiler.is_exporting() or torch._C._is_tracing()
    moves = torch.is_grad_enabled() and any(x.requires_grad for x in inputs)
    if not (transformed or stored or moves):
        return request.run(inputs)[0]
    tensors = (*inputs, *(handle.to(dtype) for handle in formula.handles(_OPERATIONS, inputs)))
    if stored:
        return request.run(tensors)[0]
    if not transformed:
        slopes = formula.derivatives((), [tensor.requires_grad for tensor in tensors])
        request = Request(formula, ((), *slopes.values()), dtype)
    value: Tensor = Fields.apply(request, *tensors)[0]
    return value


def _tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for entry in value for tensor in _tensors_in(entry)]
    return [value] if isinstance(value, Tensor) else []


def _types(given: Any, read: Tensor) -> list[torch.dtype]:
    """The types that an argument brings to the result's. Plain numbers bring none."""
    return [read.dtype] if hasattr(given, "dtype") else [x.dtype for x in _tensors_in(given)]


def _stacked(value: Any) -> Any:
    """A list that holds tensors as one, so that their gradients pass through it. It is in double,
    or large counts and the plain numbers beside them would be rounded."""
    if isinstance(value, Tensor) or not _tensors_in(value):
        return value
    entries = [torch.as_tensor(_stacked(entry), dtype=torch.float64) for entry in value]
    return torch.stack(entries)


def _read(name: str, value: Any) -> Tensor:
    """An input as a tensor that NumPy can view. Numbers and NumPy's arrays keep their doubles."""
    if isinstance(value, float | int | torch.SymInt | torch.SymFloat):
        number = float(value) if isinstance(value, int) else value
        return torch.scalar_tensor(number, dtype=torch.float64, device="cpu")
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
