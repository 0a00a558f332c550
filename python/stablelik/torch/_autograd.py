"""The derivatives of the custom operator.

They are autograd Functions because the operator's own registration has no forward mode, and does
not work under torch.func.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._backends.autodiff import Field, Formula, formula_of
from ._operator import chain_product, run


def is_transformed() -> bool:
    """Whether derivatives may be taken that `requires_grad` does not show."""
    return bool(torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0)


@dataclass(frozen=True)
class Request:
    """Fields of a formula, in the kernel's order."""

    formula: Formula
    fields: tuple[Field, ...]
    dtype: torch.dtype

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        _, wanted = self.formula.select(self.fields)
        results: list[Tensor] = run(self.formula.kernel, wanted, self.dtype, tensors)
        return results


class Fields(torch.autograd.Function):
    """The fields requested, from the inputs and then the handles.

    Only the first field is differentiable. Any others are its derivatives, which come from the
    same pass and serve a plain backward.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(request: Request, *tensors: Tensor) -> tuple[Tensor, ...]:
        with torch._C._AutoDispatchBelowAutograd():
            return tuple(request.run(tensors[: len(request.formula.names)]))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        ctx.request, *tensors = inputs
        ctx.shapes = [tensor.shape for tensor in tensors]
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*output[1:])
        ctx.save_for_backward(*output[1:], *tensors)
        ctx.save_for_forward(*output[1:], *tensors)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
        gradients: list[Tensor | None] = [None] * len(ctx.needs_input_grad)
        if cotangent is not None:
            first_handle = 1 + len(ctx.request.formula.names)
            # The cotangent of a sum or a mean is one number, which can multiply a broadcast
            # parameter's slopes after they are added up.
            uniform = (
                _is_last_derivative() and cotangent.numel() > 1 and not any(cotangent.stride())
            )
            if uniform:
                cotangent = cotangent[(0,) * cotangent.ndim]
            for handle, slope in _slopes(ctx, ctx.needs_input_grad[1:]).items():
                at = first_handle + handle
                slopes = slope.sum_to_size(ctx.shapes[at - 1]) if uniform else slope
                gradients[at] = _chain(cotangent, slopes)
        return tuple(gradients)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> tuple[Tensor | None, ...]:
        first_handle = len(ctx.request.formula.names)
        slopes = _slopes(ctx, [tangent is not None for tangent in tangents])
        factors = (x for at, slope in slopes.items() for x in (tangents[first_handle + at], slope))
        return _chain(*factors), *[None] * (len(ctx.request.fields) - 1)


@torch.library.impl("stablelik::run", "Autograd")
def _run_in_graph(
    name: str, wanted: int, dtype: torch.dtype, tensors: list[Tensor]
) -> list[Tensor]:
    """The operator's derivatives, for an exported graph, which holds no Function."""
    formula = formula_of(name)
    moves = torch.is_grad_enabled() and any(x.requires_grad for x in tensors)
    if not (moves or any(forward_ad.unpack_dual(x).tangent is not None for x in tensors)):
        with torch._C._AutoDispatchBelowAutograd():
            results: list[Tensor] = run(name, wanted, dtype, tensors)
        return results
    if len(tensors) == len(formula.names):
        raise NotImplementedError("this graph was traced without stablelik's derivatives")
    requests = (Request(formula, (field,), dtype) for field in formula.fields_in(wanted))
    return [Fields.apply(request, *tensors)[0] for request in requests]


def _is_last_derivative() -> bool:
    return not (torch.is_grad_enabled() or is_transformed())


def _slopes(ctx: Any, moves: Sequence[bool]) -> dict[int, Tensor]:
    """The first field's derivative in each handle that moves."""
    formula, dtype = ctx.request.formula, ctx.request.dtype
    field, *spare = ctx.request.fields
    saved = ctx.saved_tensors
    known = dict(zip(spare, saved, strict=False)) if _is_last_derivative() else {}
    slopes = {}
    for handle, slope in formula.derivatives(field, moves).items():
        if slope not in known:
            (known[slope],) = Fields.apply(Request(formula, (slope,), dtype), *saved[len(spare) :])
        slopes[handle] = known[slope]
    return slopes


def _chain(*factors: Tensor) -> Tensor:
    result: Tensor = (_Chain.forward if _is_last_derivative() else _Chain.apply)(*factors)
    return result


class _Chain(torch.autograd.Function):
    """The sum of the chain products of consecutive pairs of factors.

    The sum is in here because an outer forward mode does not see plain operations in a `jvp`.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(*factors: Tensor) -> Tensor:
        return reduce(torch.add, map(chain_product, factors[::2], factors[1::2]))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        partners = [inputs[at ^ 1] for at in range(len(inputs))]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*partners)
        ctx.save_for_forward(*partners)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor | None) -> tuple[Tensor | None, ...]:
        return tuple(
            _chain(cotangent, partner) if needed and cotangent is not None else None
            for needed, partner in zip(ctx.needs_input_grad, ctx.saved_tensors, strict=True)
        )

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Tensor:
        pairs = zip(tangents, ctx.saved_tensors, strict=True)
        return _chain(*(factor for pair in pairs if pair[0] is not None for factor in pair))
