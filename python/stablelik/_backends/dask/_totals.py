"""Lazy totals. A chunk gives its sum and what rounding left out of it, and both are terms of the
next sum, so chunking costs no digits."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..._arguments import check_aligned
from ..._errors import DomainError
from ._blocks import Blocks, read

#: add(x, axes, weights) gives a NumPy array's sums, and what rounding left out of them.
Adder = Callable[[Any, tuple[int, ...], Any], Any]


def sum(x: Any, weights: Any, summed_axes: Callable[[int], Sequence[int]], add: Adder) -> Any:
    """What `stablelik.sum` returns. `summed_axes` takes the number of x's axes."""
    check_aligned([("x", x), ("weights", weights)])
    terms = read("x", x)
    summed = summed_axes(np.ndim(terms))
    weights = read("weights", weights)
    along_axis = np.ndim(weights) == 1 and len(summed) == 1
    if along_axis and summed[0] < terms.ndim - 1:
        weights = weights[(slice(None), *[None] * (terms.ndim - summed[0] - 1))]
    blocks = Blocks([("x", terms), ("weights", weights)])
    lengths = zip(np.shape(terms), blocks.chunks, strict=False)
    if blocks.ndim > np.ndim(terms) or any(own == 1 and all_ != (1,) for own, all_ in lengths):
        raise DomainError(f"weights has shape {np.shape(weights)}, more than x's {np.shape(terms)}")
    return total(blocks, partial(_array_sums, add, tuple(summed), along_axis), summed, add)


def sum_of_vectors(
    blocks: Blocks, function: Callable[..., Any], axes: int, length: int, add: Adder
) -> Any:
    """For a function that reduces a chunk's last `axes` axes to a vector of this length."""
    summed = tuple(range(blocks.ndim - axes, blocks.ndim))
    chunks = (*_one_per_chunk(blocks, summed), (length,))
    vectors = blocks.map(partial(_chunk_vector, function, summed), chunks)
    return sum(vectors, None, lambda _: summed, add)


def total(blocks: Blocks, function: Callable[..., Any], summed: Sequence[int], add: Adder) -> Any:
    """Adds up, in a tree, the sums and errors that the function gives for each chunk."""
    chunks = (*_one_per_chunk(blocks, summed), (2,))
    pairs = blocks.map(partial(_chunk_pair, function, tuple(summed)), chunks)
    return da.reduction(
        pairs,
        _unchanged,
        partial(_finish, add),
        axis=(*summed, blocks.ndim),
        dtype=np.float64,
        split_every=32,
        combine=partial(_combine, add),
        meta=np.empty((0,) * (blocks.ndim - len(summed))),
        name="stablelik-total",
    )


def _one_per_chunk(blocks: Blocks, summed: Sequence[int]) -> list[tuple[Any, ...]]:
    return [(1,) * len(c) if axis in summed else c for axis, c in enumerate(blocks.chunks)]


def _array_sums(add: Adder, summed: tuple[int, ...], along_axis: bool, x: Any, weights: Any) -> Any:
    return add(x, summed, weights.ravel() if along_axis and weights.ndim > 1 else weights)


def _chunk_vector(function: Callable[..., Any], summed: tuple[int, ...], *blocks: Any) -> Any:
    return np.expand_dims(function(*blocks), summed)


def _chunk_pair(function: Callable[..., Any], summed: tuple[int, ...], *blocks: Any) -> Any:
    return np.expand_dims(np.stack(function(*blocks), axis=-1), summed)


def _unchanged(pairs: Any, axis: Any, keepdims: bool) -> Any:
    return pairs


def _combine(add: Adder, pairs: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return _chunk_pair(add, axis[:-1], pairs, axis, None)


def _finish(add: Adder, pairs: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return np.asarray(add(pairs, axis, None)[0])[()]
