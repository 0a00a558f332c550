"""The route that a public function's call takes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _framework_calls as calls
from .._observations import Observations
from ..links import Link
from ._eager import evaluate_plain
from ._general import evaluate_given


def evaluate(function: str, *arguments: Any) -> Tensor:
    """The value of each record, for the function of `calls` with this name."""
    if torch.compiler.is_dynamo_compiling():
        in_graph: Tensor = _evaluate_in_graph(function, *map(_for_graph, arguments))
        return in_graph
    formula, given = getattr(calls, function)(*arguments)
    value = evaluate_plain(formula, given)
    return evaluate_given(formula, given) if value is None else value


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
def _evaluate_in_graph(function: str, *arguments: Any) -> Tensor:
    return evaluate_given(*getattr(calls, function)(*arguments))
