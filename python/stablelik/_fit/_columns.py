"""Columns of users' tables as finite doubles, or an error that names the column."""

import datetime
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._arguments import Floats as Floats
from .._arguments import is_lazy
from .._errors import DomainError

_FACTOR_CURE = "to use it as a factor, give X as a formula and the table as data="


def is_table(value: object) -> bool:
    """Whether this is a data frame or a dictionary of columns."""
    if type(value).__name__ == "LazyFrame":
        raise DomainError("A polars LazyFrame holds no data yet: pass its .collect().")
    return hasattr(value, "columns") or isinstance(value, Mapping)


def labels_of(table: Any) -> list[Any]:
    """The labels of a table's columns."""
    return list(table if isinstance(table, Mapping) else table.columns)


def is_categorical(column: object) -> bool:
    """Whether this is a categorical column of pandas or polars."""
    return hasattr(getattr(column, "dtype", None), "categories")


def to_array(column: Any) -> NDArray[Any]:
    """A column as an array, with dates as seconds since 1970 (UTC) and durations as seconds."""
    if np.ma.isMaskedArray(column):
        return np.where(np.ma.getmaskarray(column), np.nan, to_array(column.data))
    if getattr(getattr(column, "dtype", None), "tz", None) is not None:
        column = np.asarray(column, dtype=f"datetime64[{column.dtype.unit}]")  # in UTC
    array = np.asarray(column)
    if array.dtype == object and array.size and isinstance(array.flat[0], datetime.date):
        naive = getattr(array.flat[0], "tzinfo", None) is None
        array = array.astype("datetime64[us]") if naive else array
    if array.dtype.kind == "M":
        array = array - np.datetime64(0, "s")
    if array.dtype.kind == "m":
        array = array / np.timedelta64(1, "s")
    return array


def refuse_entry(name: str, index: int, value: object) -> NoReturn:
    """Raise the error for a missing or infinite entry."""
    raise DomainError(
        f"{name} is {value} at index {index}: missing and infinite values are not allowed. "
        "No record is dropped silently, so remove it or fill it in."
    )


def check_finite(name: str, values: Floats) -> None:
    """Refuse a column with a NaN or an infinity."""
    finite = np.isfinite(values)
    if not finite.all():
        index = int(finite.argmin())
        refuse_entry(name, index, values[index])


def to_floats(name: str, column: Any) -> Floats:
    """One column as doubles, not copied if it holds doubles already."""
    if (
        type(column) is np.ndarray
        and column.dtype == np.float64
        and column.ndim == 1
        and column.flags.aligned
    ):
        return column
    if is_categorical(column):
        raise DomainError(f"{name} is categorical, and must be numeric: {_FACTOR_CURE}.")
    array = to_array(column)
    if array.ndim != 1:
        raise DomainError(f"{name} must have one value per record, but has shape {array.shape}.")
    if array.dtype.kind not in "biuf":
        _check_numbers(name, array)
    return np.require(array, np.float64, "A")


def _check_numbers(name: str, array: NDArray[Any]) -> None:
    """Refuse the first entry that is not a real number, preferring text that spells none."""
    first_text = None
    for index, entry in enumerate(array.tolist()):
        try:
            float(entry)
        except (TypeError, ValueError):
            if isinstance(entry, str) and entry.strip() not in (".", ""):
                raise DomainError(
                    f"{name} is {entry!r} at index {index}, and must be numeric: {_FACTOR_CURE}."
                ) from None
            if not isinstance(entry, str) and str(entry) not in ("None", "<NA>", "NaT"):
                raise DomainError(
                    f"{name} is {entry!r} at index {index}, and must be a real number."
                ) from None
            refuse_entry(name, index, repr(entry))
        if first_text is None and isinstance(entry, str):
            first_text = f"{name} is the text {entry!r} at index {index}"
    if first_text is not None:
        raise DomainError(f"{first_text}: convert the column to numbers, or, {_FACTOR_CURE}.")


def read_vector(name: str, values: Any, n_records: int) -> Floats | None:
    """A finite double for each record, from one number or a column. None stays None."""
    if values is None:
        return None
    refuse_column_name(name, values)
    if np.ndim(values) == 0:
        vector = np.broadcast_to(to_floats(name, np.reshape(values, 1)), n_records)
    else:
        vector = to_floats(name, values)
    if len(vector) != n_records:
        raise DomainError(f"{name} has {len(vector)} values, but there are {n_records} records.")
    check_finite(name, vector)
    return vector


def read_weights(values: Any, n_records: int) -> Floats | None:
    """Frequency weights: finite, not negative and not all 0. None stays None."""
    weights = read_vector("weights", values, n_records)
    if weights is None:
        return None
    if weights.min(initial=0.0) < 0:
        index = int((weights < 0).argmax())
        raise DomainError(f"weights is {weights[index]} at index {index}: it must be >= 0.")
    if not weights.any():
        raise DomainError("Every weight is 0, which leaves no record to fit.")
    return weights


def read_probabilities(q: Any) -> Floats:
    """The probabilities of quantiles, in any shape."""
    shares = np.asarray(q, np.float64)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise DomainError(f"q is {q}: it must lie between 0 and 1.")
    return shares


def refuse_column_name(name: str, value: object) -> None:
    """Only covariates are looked up in data=."""
    if isinstance(value, str):
        raise DomainError(f"{name} takes the column itself, such as data[{value!r}], not its name.")


def count_records(name: str, values: Any) -> int:
    """The length of an outcome, which must be a vector in memory."""
    if is_lazy(values):
        raise DomainError(
            f"{name} is lazy, and a fit needs its data in memory: pass its .compute()."
        )
    if values.ndim != 1 or values.size == 0:
        raise DomainError(f"{name} has shape {values.shape}: a fit needs a vector of records.")
    return len(values)
