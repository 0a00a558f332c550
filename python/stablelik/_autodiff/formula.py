"""A model's kernels as automatic differentiation sees them.

A kernel gives derivatives along a few *directions*, which need not be its inputs: an ordinal
record's are its two ends and eta. Each direction has a *handle*, an array that is linear in the
inputs and is formed with the framework's own operations. A value is computed from the inputs alone,
and its derivatives flow through the handles alone. So a rounded handle costs no digits, and the
framework carries the derivatives back to intercepts and broadcast parameters.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

from .._arguments import check_aligned, check_shapes
from .._errors import DomainError

#: A field, as the handles that the value is differentiated by: () is the value itself.
Field = tuple[int, ...]


class Operations(NamedTuple):
    """What forming a handle needs from a framework."""

    where: Callable[[Any, Any, Any], Any]
    #: pad(table, before, after) adds zeros along the last axis.
    pad: Callable[[Any, int, int], Any]
    #: pick(table, index) takes from the last axis; the other axes broadcast against the index.
    pick: Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Formula:
    """A family of kernels, and how their fields are the derivatives in its inputs."""

    #: As in `Model`.
    kernel: str
    names: tuple[str, ...]
    fields: tuple[str, ...]
    #: The inputs that have derivatives.
    parameters: tuple[str, ...]
    directions: tuple[str, ...]
    #: The directions' handles, from the operations and the inputs. By default, the parameters.
    form_handles: Callable[..., tuple[Any, ...]] | None = None

    @cached_property
    def table(self) -> int:
        """The position of the input whose last axis holds intercepts, or -1."""
        return self.names.index("intercepts") if "intercepts" in self.names else -1

    @cached_property
    def text(self) -> str:
        """All but `form_handles`, as a stored graph can hold it."""
        return json.dumps([self.kernel, self.names, self.fields, self.parameters, self.directions])

    @staticmethod
    @cache
    def from_text(text: str) -> "Formula":
        kernel, *tuples = json.loads(text)
        names, fields, parameters, directions = map(tuple, tuples)
        return Formula(kernel, names, fields, parameters, directions)

    def check_labels(self, given: Sequence[Any]) -> None:
        """Refuses records whose labels differ. The intercepts' labels are of another kind."""
        named = zip(self.names, given, strict=True)
        check_aligned((name, value) for name, value in named if name != "intercepts")

    def handles(self, operations: Operations, inputs: Sequence[Any]) -> tuple[Any, ...]:
        if self.form_handles is None:
            return tuple(inputs[self.names.index(name)] for name in self.parameters)
        return self.form_handles(operations, *inputs)

    def derivatives(self, field: Field, moves: Sequence[bool]) -> dict[int, Field]:
        """The field's derivative in each handle that moves.

        `moves` tells, of each input and then of each handle, whether it is being differentiated.
        """
        for name, moving in zip(self.names, moves, strict=False):
            if moving and name not in self.parameters:
                raise NotImplementedError(
                    f"{name} is data, and stablelik has no derivative with respect to it. Hold it "
                    "constant, with jax.lax.stop_gradient or Tensor.detach."
                )
        if len(field) == 2:
            raise NotImplementedError("stablelik has first and second derivatives, but no third")
        handles = enumerate(moves[len(self.names) :])
        return {handle: tuple(sorted((*field, handle))) for handle, moving in handles if moving}

    def position(self, field: Field) -> int:
        """The field's place among the kernel's outputs."""
        along = "_".join(self.directions[handle] for handle in sorted(set(field)))
        return self.fields.index(("value", f"d_{along}", f"d2_{along}")[len(field)])

    def fields_in(self, wanted: int) -> list[Field]:
        """The fields whose bits `select` sets, in the kernel's order."""
        handles = range(len(self.directions))
        fields = (f for order in range(3) for f in combinations_with_replacement(handles, order))
        return sorted((f for f in fields if wanted >> self.position(f) & 1), key=self.position)

    def select(self, fields: Sequence[Field]) -> tuple[str, int]:
        """The cheapest kernel that has these fields, and a bit for each among its outputs."""
        return self.kernel.format(max(map(len, fields))), sum(1 << self.position(f) for f in fields)

    def arrange(self, inputs: Sequence[Any]) -> list[Any]:
        """The inputs, checked, with the intercepts' leading axes put before those of the data."""
        shapes = [tuple(array.shape) for array in inputs]
        arranged = list(inputs)
        has_draws = False
        if self.table >= 0:
            if not shapes[self.table]:
                raise DomainError(
                    "intercepts must be an array, with one fewer than there are levels"
                )
            *draws, count = shapes[self.table]
            has_draws = bool(draws)
            shapes[self.table] = (*draws, *[1] * max(len(shapes[0]), len(shapes[1])) * has_draws)
            arranged[self.table] = inputs[self.table].reshape((*shapes[self.table], count))
        # A length that is symbolic, as a compiler may have it, is left to the framework.
        if all(type(length) is int for shape in shapes for length in shape):
            check_shapes(zip(self.names, shapes, strict=True), has_draws)
        return arranged
