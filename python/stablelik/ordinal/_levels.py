"""The levels of an ordinal outcome: what each holds, and where a value falls among them."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._errors import DomainError
from .._fit import Floats, Indices, match_levels, read_column, read_thresholds
from .._ties import Flags, Ties, meet_levels


@dataclass
class Levels:
    """Ascending levels, each from `low` to `high`.

    The two are equal for a value; for a category they are its position among all the `categories`,
    used or not. They differ where censoring leaves a range that no record divides. A finite range
    has its probability spread evenly. An open one starts at the double next to its limit, unless
    it holds the limit.

    `ties` tells how values that differed by rounding were merged, and is None if they were not.
    """

    low: NDArray[Any]
    high: NDArray[Any]
    categories: NDArray[Any] | None = None
    ties: Ties | None = None
    #: The value that names each range, where that is not just `high`.
    tops: Floats | None = None

    def __len__(self) -> int:
        return len(self.high)

    def to_plain(self) -> dict[str, Any]:
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        return plain | {"ties": self.ties and asdict(self.ties)}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        ties: Any = plain["ties"] and Ties(**plain["ties"])
        return cls(**plain | {"ties": ties})

    def select(self, kept: Flags) -> Self:
        tops = None if self.tops is None else self.tops[kept]
        return replace(self, low=self.low[kept], high=self.high[kept], tops=tops)

    @cached_property
    def is_range(self) -> Flags:
        """Which levels are finite ranges."""
        return np.asarray((self.low < self.high) & np.isfinite(self.low) & np.isfinite(self.high))

    @cached_property
    def labels(self) -> NDArray[Any]:
        """Each level in the user's terms. A range counts as its upper end, if it has one."""
        if self.categories is not None:
            return np.take(self.categories, self.high)
        tops = self.high if self.tops is None else self.tops
        return np.append(tops[:-1], self.low[-1]) if tops[-1] == np.inf else tops

    @property
    def is_numeric(self) -> bool:
        return self.categories is None or self.categories.dtype.kind in "biuf"

    @property
    def cuts(self) -> Floats:
        """The y of each intercept's P(Y >= y); a position, for categories that are not numbers."""
        is_labelled = self.categories is not None and self.is_numeric
        return np.array(self.labels[1:] if is_labelled else self.low[1:], np.float64)

    @property
    def means(self) -> Floats:
        """Each level's value, the midpoint of a finite range, or the limit of an open one."""
        means = np.array(self.labels, np.float64)
        means[self.is_range] = self.low[self.is_range] / 2 + self.high[self.is_range] / 2
        return means

    def locate(self, y: Any, *, strict: bool) -> tuple[Indices, Floats]:
        """For each y, the lowest level that counts towards Y >= y (Y > y if `strict`), and the
        share of that level which counts. An open level counts in full, as in a Kaplan–Meier curve.
        """
        values = self._thresholds(y) if self.categories is None else self._category_positions(y)
        level = np.asarray(np.searchsorted(self.high, values, "right" if strict else "left"))
        share = np.ones(level.shape)
        inside = np.minimum(level, len(self) - 1)
        is_cut = self.is_range[inside] & (level == inside) & (values > self.low[inside])
        low, high = self.low[level[is_cut]] / 2, self.high[level[is_cut]] / 2
        share[is_cut] = (high - values[is_cut] / 2) / (high - low)
        return level, share

    def _thresholds(self, y: Any) -> NDArray[Any]:
        values = read_thresholds(y)
        if values.dtype.kind != "f" and self.high.dtype.kind != "f":
            return values
        values = values.astype(np.float64)
        if self.low is self.high:
            return meet_levels(values, self.high.astype(np.float64, copy=False), self.ties)
        # The double next to an open level's limit stands for that level, and not for the limit.
        ends = np.column_stack([self.low, self.high]).ravel().astype(np.float64)
        stands_for_open = np.zeros(values.shape, bool)
        for outer, inner, inwards in ((0, 1, np.inf), (-1, -2, -np.inf)):
            if np.isinf(ends[outer]):
                stands_for_open |= values == ends[inner]
                ends[inner] = np.nextafter(ends[inner], inwards)
        ends = ends[np.isfinite(ends) & np.append(True, ends[1:] > ends[:-1])]
        return np.where(stands_for_open, values, meet_levels(values, ends, self.ties))

    def _category_positions(self, y: Any) -> Indices:
        assert self.categories is not None
        column = read_column(y)
        labels = column.values if column.categories is None else column.categories[column.values]
        positions = match_levels(labels, self.categories)
        if (positions < 0).any():
            raise DomainError(
                f"y is {labels[positions < 0].tolist()[0]!r}, not one of the categories "
                f"{self.categories.tolist()}."
            )
        return positions

    def at(self, level: Indices, share_below: Floats | None) -> NDArray[Any]:
        """The values that lie this far through these levels. In an open one there is none."""
        if self.categories is not None or self.low.dtype.kind != "f":
            return self.labels[level]
        low, high = self.low[level], self.high[level]
        values = np.where(low == -np.inf, low, high)
        if share_below is not None:
            cut = self.is_range[level]
            values[cut] = (1 - share_below[cut]) * low[cut] + share_below[cut] * high[cut]
        return values
