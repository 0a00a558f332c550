"""Observations whose chunks are built, and checked, when they are computed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ._blocks import Blocks


def observations_state(build: Callable[..., Any], **arguments: Any) -> tuple[Any, ...]:
    """The state of build(**arguments), with lazy arrays."""
    function = partial(_chunk_state, build, tuple(arguments))
    lower, upper, lloq, uloq = Blocks(arguments.items()).map_several(function, 4)
    limits = (lloq, uloq) if "lloq" in arguments else (None, None)
    return lower, upper, *limits, None


def plain_blocks(array: Any) -> Any:
    """The array with its chunks' pandas indexes dropped."""
    return array.map_blocks(np.asarray, meta=np.empty((0,) * array.ndim))


def _chunk_state(build: Callable[..., Any], names: tuple[str, ...], *blocks: Any) -> Any:
    obs = build(**dict(zip(names, blocks, strict=True)))
    lower: Any = obs.lower
    if obs.index is not None and lower.shape == obs.index.shape:
        import pandas as pd

        # The lower ends carry the chunk's index to the model, which compares it with the others.
        lower = pd.Series(lower, obs.index, copy=False)
    return lower, obs.upper, obs.lloq, obs.uloq
