"""The three verbs of every model, written once: shapes, types, weights and bad input."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from . import _core
from ._arguments import Floats, as_array, bad_entry, check_aligned, check_shapes, is_lazy, own_index
from ._derivatives import Derivatives, select_fields
from ._empty import with_stand_ins

Invalid = Literal["raise", "-inf"]
Inputs = tuple[Any, ...]
_SCORES = {"raise": None, "-inf": -np.inf}


@dataclass
class Model:
    """A family of kernels, one for each order of derivative, with the names that users know.

    The inputs of a call go to the extension as they are. Only if it declines them are they
    converted and checked here, which keeps a call on a few records quick.
    """

    #: The kernels' name, with ``{}`` for the order if there is more than order 0.
    kernel: str
    #: The name of each input.
    names: tuple[str, ...]
    #: The inputs that are data. A total sums over their axes.
    data: tuple[str, ...]
    #: The name of each output at the highest order.
    fields: tuple[str, ...] = ("value",)
    #: Inputs whose shape cannot be a slip: it is not the user's doing, or NumPy's rules hold.
    any_shape: tuple[str, ...] = ()
    kernels: list[object] = field(init=False)
    data_bits: int = field(init=False)

    def __post_init__(self) -> None:
        orders = range(3 if "{}" in self.kernel else 1)
        self.kernels = [_core.kernel(self.kernel.format(order)) for order in orders]
        self.data_bits = sum(1 << at for at, name in enumerate(self.names) if name in self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.kernel, self.names, self.data, self.fields, self.any_shape)

    def spells_out_draws(self, named: Iterable[tuple[str, Any]]) -> bool:
        """Whether a column among these inputs is meant as draws."""
        return bool(self.any_shape) and any(
            np.ndim(value) for name, value in named if name in self.any_shape
        )

    def pointwise(
        self, inputs: Inputs, invalid: Invalid = "raise", table: Floats | None = None
    ) -> Any:
        """The first output of each record."""
        return self._run(_core.map, 0, inputs, None, invalid, table, (1,))[0]

    def total(
        self,
        inputs: Inputs,
        weights: Any = None,
        invalid: Invalid = "raise",
        table: Floats | None = None,
    ) -> Any:
        """The weighted sum of the first output over the data's axes."""
        options = (self.data_bits, 0, False)
        return self._run(_core.total, 0, inputs, weights, invalid, table, options)

    def derivatives(
        self,
        inputs: Inputs,
        weights: Any = None,
        order: int = 2,
        fields: Iterable[str] | None = None,
        table: Floats | None = None,
    ) -> Derivatives:
        """The outputs wanted, each times its record's weight."""
        order, wanted, names = select_fields(self.fields, order, fields)
        arrays = self._run(_core.map, order, inputs, weights, "raise", table, (wanted,))
        return Derivatives(**dict(zip(names, arrays, strict=True)))

    def _run(
        self,
        routine: Callable[..., Any],
        order: int,
        inputs: Inputs,
        weights: Any,
        invalid: str,
        table: Floats | None,
        options: tuple[Any, ...],
    ) -> Any:
        if invalid not in _SCORES:
            raise ValueError(f"invalid is {invalid!r}: it must be 'raise' or '-inf'")
        kernel, score = self.kernels[order], _SCORES[invalid]
        try:
            result = routine(kernel, inputs, weights, score, table, False, *options)
            if result is None:
                if is_lazy(*inputs, weights):
                    from . import _dask

                    if routine is _core.total:
                        return _dask.model_total(self, inputs, weights, invalid, table)
                    return _dask.model_fields(self, order, inputs, weights, invalid, table, options)
                inputs, weights = self._convert(inputs, weights)
                self._check_if_empty(inputs, weights, score, table)
                result = routine(kernel, inputs, weights, score, table, True, *options)
            return result
        except _core.BadRecord as bad:
            position, record, rule = bad.args
        values = np.asarray((*inputs, weights)[position])
        index = own_index(values, record)
        raise bad_entry((*self.names, "weights")[position], index, values[index], rule)

    def _check_if_empty(
        self, inputs: Inputs, weights: Any, score: float | None, table: Floats | None
    ) -> None:
        """With no records the kernel would not run, and so a bad scale would pass."""
        empty = {name for name, x in zip(self.names, inputs, strict=True) if not x.size}
        if weights is not None and not weights.size:
            empty, weights = empty | {"weights"}, None
        if empty and self.data and "intercepts" not in empty:
            records = with_stand_ins(dict(zip(self.names, inputs, strict=True)))
            _core.map(self.kernels[0], records, weights, score, table, True, 1)

    def _convert(self, inputs: Inputs, weights: Any) -> tuple[Inputs, Any]:
        named = list(zip(self.names, inputs, strict=True))
        if weights is not None:
            named.append(("weights", weights))
        check_aligned(named)
        arrays = [(name, as_array(name, value)) for name, value in named]
        check_shapes([(name, array.shape) for name, array in arrays], self.spells_out_draws(arrays))
        converted = tuple([array for _, array in arrays])
        return converted[: len(inputs)], None if weights is None else converted[-1]
