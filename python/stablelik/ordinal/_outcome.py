"""The levels of an ordinal outcome, and the range of levels that each record lies in."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import DomainError
from .._fit import Floats, count_records
from .._fit._columns import (
    check_finite,
    is_categorical,
    refuse_column_name,
    refuse_entry,
    to_array,
    to_floats,
)
from .._observations import Observations
from ._records import Flags, Indices, Levels

_ORDER_CURE = (
    "state the order with pandas.Categorical(y, categories=[lowest, ..., highest], ordered=True) "
    "or polars.Enum, or pass numbers"
)


@dataclass
class Scale:
    """The levels of an outcome, in ascending order.

    A level of a censored outcome is the closed range `low`..`high`; otherwise the two are equal to
    its value. For a categorical they are its position among all the `categories`, used or not.
    """

    low: NDArray[Any]
    high: NDArray[Any]
    categories: NDArray[Any] | None = None

    def __len__(self) -> int:
        return len(self.high)

    def select(self, kept: Flags) -> "Scale":
        return replace(self, low=self.low[kept], high=self.high[kept])

    @property
    def labels(self) -> NDArray[Any]:
        """Each level in the user's terms. A range counts as its upper end, if it has one."""
        if self.categories is not None:
            return np.take(self.categories, self.high)
        if self.high[-1] == np.inf:
            return np.append(self.high[:-1], self.low[-1])
        return self.high

    @property
    def is_numeric(self) -> bool:
        return self.categories is None or self.categories.dtype.kind in "biuf"

    @property
    def numbers(self) -> Floats:
        """The levels' values, or their positions among the categories if they are not numbers."""
        return np.array(self.labels if self.is_numeric else self.high, np.float64)

    def first_at_or_above(self, y: Any) -> Indices:
        """For each y, the lowest level that counts towards Y >= y."""
        if self.categories is None:
            thresholds = to_array(y)
            if thresholds.dtype.kind not in "biuf" or np.isnan(thresholds).any():
                raise DomainError(f"y is {y!r}: it must be numbers, none of them missing.")
            return np.asarray(np.searchsorted(self.high, thresholds))
        positions = {label: index for index, label in enumerate(self.categories.tolist())}
        labels = np.asarray(y, dtype=object)
        for label in labels.flat:
            if label not in positions:
                raise DomainError(f"y is {label!r}, not one of the categories {list(positions)}.")
        codes = np.reshape([positions[label] for label in labels.flat], labels.shape)
        return np.asarray(np.searchsorted(self.high, codes))


@dataclass
class Outcome:
    """The records that have weight, in the order that the fit keeps them.

    `order` holds their positions in the caller's data. Each lies in `level`..`highest`.
    """

    scale: Scale
    order: Indices
    level: Levels
    highest: Levels


def read_outcome(y: Any) -> Observations | tuple[NDArray[Any], NDArray[Any] | None]:
    """Observations as they are; anything else as sortable values, and any categories."""
    if isinstance(y, Observations):
        _check_size(y.lower)
        return y
    if is_categorical(y):
        return _read_categorical(y)
    if hasattr(y, "columns"):
        raise DomainError("y is a table: pass one column of it.")
    refuse_column_name("y", y)
    values = to_array(y)
    _check_size(values)
    if values.dtype.kind in "biu":  # a double cannot hold every integer
        return values, None
    if values.dtype.kind in "OSTU":
        text = next((entry for entry in values.tolist() if isinstance(entry, str | bytes)), None)
        if text is not None:
            raise DomainError(f"y holds text such as {text!r}, which has no order: {_ORDER_CURE}.")
    values = to_floats("y", values)
    check_finite("y", values)
    return values, None


def _check_size(values: Any) -> None:
    if count_records("y", values) >= 2**30:
        raise DomainError(f"y has {len(values):,} records, and a fit takes fewer than 2**30.")


def _read_categorical(y: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    is_polars = hasattr(y, "to_physical")
    if not (str(y.dtype).startswith("Enum") if is_polars else y.dtype.ordered):
        raise DomainError(f"y is an unordered categorical: {_ORDER_CURE}.")
    if is_polars:
        codes = y.to_physical().cast(int).fill_null(-1).to_numpy()
    else:
        codes = np.asarray(getattr(y, "array", y).codes)
    _check_size(codes)
    if codes.min() < 0:
        refuse_entry("y", int(codes.argmin()), "missing")
    return codes, np.array(y.dtype.categories)


def find_levels(
    y: Observations | tuple[NDArray[Any], NDArray[Any] | None], weights: Floats | None
) -> Outcome:
    """Sort the records that have weight into levels."""
    used = None if weights is None or weights.all() else np.flatnonzero(weights)
    rows = slice(None) if used is None else used
    if isinstance(y, Observations):
        outcome = _turnbull_levels(y.lower[rows], y.upper[rows])
    else:
        outcome = _distinct_levels(y[0][rows], y[1])
    if len(outcome.scale) == 1:
        cause = (
            "one value could explain every censored record, so y has a single level"
            if (outcome.scale.low != outcome.scale.high).any()
            else f"y has a single level, {outcome.scale.labels.tolist()[0]!r}"
        )
        among = "" if used is None else ", among the records that have weight"
        raise DomainError(f"A fit needs at least two levels, but {cause}{among}.")
    return outcome if used is None else replace(outcome, order=used[outcome.order])


def _distinct_levels(values: NDArray[Any], categories: NDArray[Any] | None) -> Outcome:
    order = values.argsort()
    ascending = values[order]
    is_new = np.empty(len(values), bool)
    is_new[0] = True
    np.not_equal(ascending[1:], ascending[:-1], out=is_new[1:])
    level = np.add.accumulate(is_new, dtype=np.int32)
    level -= 1
    distinct = ascending[is_new]
    return Outcome(Scale(distinct, distinct, categories), order, level, level)


def _turnbull_levels(lower: Floats, upper: Floats) -> Outcome:
    """The levels are the innermost ranges: from a lower end to the very next upper end.

    Probability anywhere else could be moved into one of these at no loss to any record.
    """
    # Among doubles, Y > limit is Y >= the next double, which makes every range closed.
    low, high = lower.copy(), upper.copy()
    np.nextafter(low, np.inf, out=low, where=(upper == np.inf) & (lower > -np.inf))
    np.nextafter(high, -np.inf, out=high, where=(lower == -np.inf) & (upper < np.inf))
    by_low, by_high = np.argsort(low), np.argsort(high)
    lows, highs = low[by_low], high[by_high]

    lows_reached = np.searchsorted(lows, highs, side="right")
    closes_level = np.diff(lows_reached, prepend=0) > 0
    last_low = lows_reached[closes_level] - 1
    level, highest = np.empty((2, len(low)), np.int32)
    level[by_low] = np.cumsum(np.bincount(last_low + 1, minlength=len(low) + 1)[:-1])
    highest[by_high] = np.cumsum(closes_level) - 1

    first_intercept = np.where(level > 0, level - 1, highest)
    order = by_low[np.argsort(first_intercept[by_low], kind="stable")]
    scale = Scale(lows[last_low], highs[closes_level])
    return Outcome(scale, order, level[order], highest[order])
