"""Lazy totals. A chunk gives its sum and what rounding left out of it, and both are terms of the
next sum, so chunking costs no digits."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from .. import _core, _sum
from .._arguments import Floats, check_aligned
from .._errors import DomainError
from .._model import Inputs, Model
from ..ordinal._likelihood import _intercept_gradient
from ._blocks import Blocks, read
from ._values import model_blocks, owned


def model_total(
    model: Model, inputs: Inputs, weights: Any, invalid: str, table: Floats | None
) -> Any:
    """What `Model.total` returns."""
    model, blocks = model_blocks(model, inputs, weights)
    function = partial(_model_sums, model, invalid, owned(table))
    # A total is over the data's axes, and a weight belongs to a record.
    named = zip(model.names, blocks.arguments, strict=False)
    axes = [np.ndim(x) for name, x in named if name in model.data]
    summed = max(*axes, min(np.ndim(blocks.arguments[-1]), 1))
    return _total(blocks, function, range(blocks.ndim - summed, blocks.ndim))


def sum(x: Any, axis: Any, weights: Any) -> Any:
    """What `stablelik.sum` returns."""
    check_aligned([("x", x), ("weights", weights)])
    terms = read("x", x)
    summed = _sum._summed_axes(axis, np.ndim(terms))
    weights = read("weights", weights)
    along_axis = np.ndim(weights) == 1 and len(summed) == 1
    if along_axis and summed[0] < terms.ndim - 1:
        weights = weights[(slice(None), *[None] * (terms.ndim - summed[0] - 1))]
    blocks = Blocks([("x", terms), ("weights", weights)])
    lengths = zip(np.shape(terms), blocks.chunks, strict=False)
    if blocks.ndim > np.ndim(terms) or any(own == 1 and all_ != (1,) for own, all_ in lengths):
        raise DomainError(f"weights has shape {np.shape(weights)}, more than x's {np.shape(terms)}")
    return _total(blocks, partial(_array_sums, tuple(summed), along_axis), summed)


def intercept_gradient(arrays: Sequence[Any], record_axes: int, count: int) -> Any:
    """What `_intercept_gradient` returns."""
    blocks = Blocks(zip(("level", "highest", "d_lower", "d_upper"), arrays, strict=True))
    summed = tuple(range(blocks.ndim - record_axes, blocks.ndim))
    function = partial(_chunk_gradient, summed, count)
    return sum(blocks.map(function, (*_one_per_chunk(blocks, summed), (count,))), summed, None)


def _total(blocks: Blocks, function: Callable[..., Any], summed: Sequence[int]) -> Any:
    """Adds up the chunks' sums and errors, which lie along an extra last axis, in a tree."""
    chunks = (*_one_per_chunk(blocks, summed), (2,))
    pairs = blocks.map(partial(_chunk_pair, function, tuple(summed)), chunks)
    return da.reduction(
        pairs,
        _unchanged,
        _finish,
        axis=(*summed, blocks.ndim),
        dtype=np.float64,
        split_every=32,
        combine=_combine,
        meta=np.empty((0,) * (blocks.ndim - len(summed))),
        name="stablelik-total",
    )


def _one_per_chunk(blocks: Blocks, summed: Sequence[int]) -> list[tuple[Any, ...]]:
    return [(1,) * len(c) if axis in summed else c for axis, c in enumerate(blocks.chunks)]


def _model_sums(model: Model, invalid: str, table: Floats | None, *blocks: Any) -> Any:
    options = (model.data_bits, 0, True)
    return model._run(_core.total, 0, blocks[:-1], blocks[-1], invalid, table, options)


def _array_sums(summed: tuple[int, ...], along_axis: bool, x: Any, weights: Any) -> Any:
    if along_axis and weights.ndim > 1:
        weights = weights.ravel()
    return _sum._checked_sum(x, summed, weights, True)


def _chunk_gradient(summed: tuple[int, ...], count: int, *blocks: Any) -> Any:
    return np.expand_dims(_intercept_gradient(blocks, len(summed), count), summed)


def _chunk_pair(function: Callable[..., Any], summed: tuple[int, ...], *blocks: Any) -> Any:
    return np.expand_dims(np.stack(function(*blocks), axis=-1), summed)


def _unchanged(pairs: Any, axis: Any, keepdims: bool) -> Any:
    return pairs


def _combine(pairs: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return _chunk_pair(partial(_array_sums, axis, False), axis[:-1], pairs, None)


def _finish(pairs: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return np.asarray(_sum.sum(pairs, axis))[()]
