"""Users' arguments as plain arrays, and the errors for those that are not fit for use."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._errors import DomainError
from ._labels import check_aligned as check_aligned
from ._labels import is_lazy as is_lazy
from ._labels import pandas_index

Floats = NDArray[np.float64]
T = TypeVar("T")


def bad_entry(name: str, index: tuple[int, ...], value: object, rule: str) -> DomainError:
    """The error for one entry of an argument, as in "scale[3] is -1.0: it must be positive"."""
    subscript = f"[{', '.join(map(str, index))}]" if index else ""
    error = DomainError(f"{name}{subscript} is {value}: it {rule}")
    error.entry = name, index, value, rule
    return error


def require(holds: Any, name: str, values: Any, rule: str) -> None:
    """Refuse the first entry of `values` where `holds`, to which it broadcasts, is false."""
    if not np.all(holds):
        index = own_index(values, np.unravel_index(np.argmin(holds), np.shape(holds)))
        raise bad_entry(name, index, np.asarray(values)[index], rule)


def own_index(array: Any, record: tuple[Any, ...]) -> tuple[int, ...]:
    """The index in `array` of the entry that broadcasts to this record."""
    shape = np.shape(array)
    last_axes = record[len(record) - len(shape) :]
    return tuple(int(at) if length > 1 else 0 for at, length in zip(last_axes, shape, strict=True))


def as_array(name: str, value: Any) -> NDArray[Any]:
    """Real numbers in a type that the kernels read, not copied if they are in one already.

    Missing and masked entries become NaN, which every model refuses.
    """
    if type(value) is not np.ndarray:
        if isinstance(value, np.ma.MaskedArray):
            data = as_array(name, value.data)
            return np.where(value.mask, np.nan, data) if np.any(value.mask) else data
        if pandas_index(value) is not None and hasattr(value, "__array__"):
            value = value.__array__()  # NumPy's search for other protocols is slow in pandas.
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return _objects_as_floats(name, array)
    if array.dtype.char in "eg" or not (array.dtype.isnative and array.flags.aligned):
        return array.astype(np.float64)
    return array


def _objects_as_floats(name: str, array: NDArray[Any]) -> Floats:
    if array.dtype.kind not in "OUST":
        raise TypeError(f"{name} must hold real numbers, but its type is {array.dtype}")
    floats = np.empty(array.shape)
    for at, entry in enumerate(array.ravel().tolist()):
        if isinstance(entry, Real | Decimal | np.bool_):
            floats.flat[at] = entry
        elif entry is None or type(entry).__name__ == "NAType":
            floats.flat[at] = np.nan
        else:
            index = tuple(map(int, np.unravel_index(at, array.shape)))
            raise bad_entry(name, index, repr(entry), "must be a number")
    return floats


def check_shapes(
    shapes: Iterable[tuple[str, tuple[int, ...]]], square_is_meant: bool = False
) -> tuple[int, ...]:
    """The shape that these broadcast to. Refuses a column against a vector of the same length."""
    named = dict(shapes)
    distinct = set(named.values()) - {()}
    if len(distinct) == 1:
        return distinct.pop()
    try:
        common = np.broadcast_shapes(*named.values())
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in named.items() if shape)
        raise DomainError(f"the shapes do not broadcast: {listed}") from None
    square_is_meant |= common in named.values()
    if len(common) == 2 and common[0] == common[1] > 1 and not square_is_meant:
        n = common[0]
        by_shape = {shape: name for name, shape in reversed(named.items())}
        if (n, 1) in by_shape and (n,) in by_shape:
            raise DomainError(
                f"{by_shape[n, 1]} is a column of shape ({n}, 1) and {by_shape[n,]} has shape "
                f"({n},), which would pair every record with every other. For one value per "
                f"record, use .ravel(); for {n} draws, broadcast a parameter to ({n}, {n})."
            )
    return common


def choose(name: str, value: object, options: Mapping[str, T]) -> T:
    """The option that a string names, in any letter case."""
    if isinstance(value, str) and value.lower() in options:
        return options[value.lower()]
    raise ValueError(f"{name} is {value!r}: it must be one of {', '.join(map(repr, options))}")
