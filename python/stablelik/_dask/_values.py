"""A model's outputs for every record, as lazy arrays."""

from dataclasses import replace
from functools import partial
from typing import Any

from dask.tokenize import normalize_token

from .. import _core
from .._arguments import Floats
from .._model import Inputs, Model
from ._blocks import Blocks


def _describe(model: Model) -> Any:
    """Dask would give the kernels' capsules a new random token in each call."""
    return normalize_token(model.__reduce__())


normalize_token.register(Model, _describe)


def owned(table: Floats | None) -> Floats | None:
    """The caller may change the intercepts before the result is computed."""
    return None if table is None else table.copy()


def model_blocks(model: Model, inputs: Inputs, weights: Any) -> tuple[Model, Blocks]:
    """The model to run on each chunk, and the chunks of its inputs and weights."""
    named = list(zip((*model.names, "weights"), (*inputs, weights), strict=True))
    blocks = Blocks(named, model.spells_out_draws(named))
    # Shapes are judged whole: a chunk that happens to be square is no slip.
    return replace(model, any_shape=model.names), blocks


def model_fields(
    model: Model,
    order: int,
    inputs: Inputs,
    weights: Any,
    invalid: str,
    table: Floats | None,
    options: tuple[Any, ...],
) -> list[Any]:
    """What `_core.map` returns."""
    model, blocks = model_blocks(model, inputs, weights)
    function = partial(_fields, model, order, invalid, owned(table), options)
    return blocks.map_several(function, options[0].bit_count())


def _fields(
    model: Model, order: int, invalid: str, table: Floats | None, options: Any, *blocks: Any
) -> Any:
    return model._run(_core.map, order, blocks[:-1], blocks[-1], invalid, table, options)
