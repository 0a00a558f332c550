"""The custom operators: one that runs any kernel on tensors, and the chain rule's product."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._arguments import bad_entry, own_index
from .._ufunc import make_ufunc
from ..ordinal._likelihood import _NO_INTERCEPTS, _row_starts

# `names` has a line for each input, `table` is the position of the intercepts or -1, and `wanted`
# has a bit for each output.
torch.library.define(
    "stablelik::run",
    "(str kernel, str names, int table, int wanted, ScalarType dtype, Tensor[] inputs) -> Tensor[]",
)
# a * b, but 0 if either is 0, though the other be infinite or NaN. So a record that is masked out
# adds nothing to a gradient, even if it is impossible.
torch.library.define("stablelik::chain_product", "(Tensor a, Tensor b) -> Tensor")
run = torch.ops.stablelik.run.default
chain_product = torch.ops.stablelik.chain_product.default
_multiply = make_ufunc("chain_product", __name__, "_multiply", "The chain rule's product.")
_find_kernel = cache(_core.kernel)


@torch.library.impl("stablelik::run", "cpu")
def _run(
    kernel: str, names: str, table: int, wanted: int, dtype: torch.dtype, inputs: Sequence[Tensor]
) -> list[Tensor]:
    arrays: list[Any] = [tensor.numpy(force=True) for tensor in inputs]
    intercepts = None
    if table >= 0:
        intercepts = arrays[table] if arrays[table].size else _NO_INTERCEPTS
        arrays[table] = _row_starts(arrays[table], 0, "nan")
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            results = _core.map(
                _find_kernel(kernel), tuple(arrays), None, np.nan, intercepts, True, wanted
            )
    except _core.BadRecord as bad:
        position, record, rule = bad.args
    else:
        if results is None:
            raise ValueError(f"the shapes do not broadcast: {[tuple(x.shape) for x in inputs]}")
        return [torch.from_numpy(np.asarray(result)).to(dtype) for result in results]
    index = own_index(arrays[position], record)
    raise bad_entry(names.split("\n")[position], index, arrays[position][index], rule)


@torch.library.register_fake("stablelik::run")
def _describe_results(
    kernel: str, names: str, table: int, wanted: int, dtype: torch.dtype, inputs: Sequence[Tensor]
) -> list[Tensor]:
    shapes = (x.shape[:-1] if at == table else x.shape for at, x in enumerate(inputs))
    shape = torch.broadcast_shapes(*shapes)
    return [inputs[0].new_empty(shape, dtype=dtype) for _ in range(wanted.bit_count())]


@torch.library.register_vmap("stablelik::run")
def _run_batch(
    _: Any,
    batch_axes: Any,
    kernel: str,
    names: str,
    table: int,
    wanted: int,
    dtype: torch.dtype,
    inputs: Sequence[Tensor],
) -> tuple[list[Tensor], list[int]]:
    results = run(kernel, names, table, wanted, dtype, _batch_first(inputs, batch_axes[-1], table))
    return results, [0] * len(results)


@torch.library.impl("stablelik::chain_product", "cpu")
def _chain_product(a: Tensor, b: Tensor) -> Tensor:
    product = _multiply(a.numpy(force=True), b.numpy(force=True), order="C")
    return torch.from_numpy(np.asarray(product))


@torch.library.register_fake("stablelik::chain_product")
def _describe_product(a: Tensor, b: Tensor) -> Tensor:
    return torch.empty_like(a * b, memory_format=torch.contiguous_format)


@torch.library.register_vmap("stablelik::chain_product")
def _chain_product_batch(_: Any, batch_axes: Any, *factors: Tensor) -> tuple[Tensor, int]:
    return chain_product(*_batch_first(factors, batch_axes)), 0


def _batch_first(tensors: Sequence[Tensor], axes: Sequence[Any], table: int = -1) -> list[Tensor]:
    """The batch becomes a leading axis, before all the axes that any tensor has."""
    ranks = [x.ndim - (axes[at] is not None) - (at == table) for at, x in enumerate(tensors)]
    return [
        x if axis is None else x.movedim(axis, 0)[(slice(None), *[None] * (max(ranks) - rank))]
        for x, axis, rank in zip(tensors, axes, ranks, strict=True)
    ]
