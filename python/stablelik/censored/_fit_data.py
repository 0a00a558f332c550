"""The caller's records as a censored regression reads them, and what its result keeps of them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._arguments import bad_entry
from .._errors import DomainError
from .._fit import Design, Encoder, Floats, Rows, refuse_column_name, to_numbers
from .._observations import Observations
from .._ties import within_rounding
from ._likelihood import LOGARITHMIC, loglik
from ._truncation import meet_records


@dataclass(frozen=True)
class Data:
    """The records that have weight. The arrays may be the caller's own: never write to them."""

    obs: Observations
    design: Design
    weights: Floats | None
    offset: Floats | None
    truncation: tuple[Floats, Floats] | None

    def copy(self) -> Self:
        def owned(array: Floats | None) -> Any:
            return None if array is None else array.copy()

        design = replace(self.design, columns=tuple(map(owned, self.design.columns)))
        truncation = self.truncation and (owned(self.truncation[0]), owned(self.truncation[1]))
        return type(self)(self.obs, design, owned(self.weights), owned(self.offset), truncation)

    def to_plain(self) -> dict[str, Any]:
        design = self.design
        return vars(self) | {
            "design": {"columns": design.columns, "resolution": design.resolution},
            "rows": vars(design.rows),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any], encoder: Encoder) -> Self:
        design = Design(rows=Rows(**plain["rows"]), encoder=encoder, **plain["design"])
        return cls(plain["obs"], design, plain["weights"], plain["offset"], plain["truncation"])


def read_records(
    obs: Observations, rows: Rows, dist: str, truncation: tuple[Any, Any] | None
) -> tuple[Observations, tuple[Floats, Floats] | None]:
    """The used records and their ranges, checked against each other and against the family."""
    obs = rows.take(obs)
    limits = None
    if truncation is not None:
        low, high = (_read_limit(end, rows) for end in truncation)
        limits = meet_records(obs.lower, obs.upper, low, high, within_rounding)
    try:
        # One evaluation makes every check that the likelihood has.
        loglik(obs, eta=0.0, scale=1.0, dist=dist, truncation=limits)
    except DomainError as error:
        if error.entry is None or rows.used is None:
            raise
        name, index, value, rule = error.entry
        raise bad_entry(name, tuple(rows.position(at) for at in index), value, rule) from None

    # The likelihood takes these as open-ended, so they would be fitted as if they said nothing.
    if LOGARITHMIC[dist] and obs.lower.min() < 0:
        is_negative = obs.above & (obs.lower < 0)
        _refuse(obs, rows, is_negative, f"is a negative duration, and a {dist} outcome is positive")
    if limits is not None:
        early, late = obs.above & (obs.lower < limits[0]), obs.below & (obs.upper > limits[1])
        _refuse(obs, rows, early, "is censored before its entry, the lower end of its truncation")
        _refuse(obs, rows, late, "is censored beyond the upper end of its truncation")
    return obs, limits


def _read_limit(end: Any, rows: Rows) -> Floats:
    refuse_column_name("truncation", end)
    numbers = to_numbers("truncation", rows.read("truncation", end), rows)
    return np.require(numbers, np.float64, "A")


def _refuse(obs: Observations, rows: Rows, is_wrong: Any, reason: str) -> None:
    if is_wrong.any():
        index = int(is_wrong.argmax())
        raise DomainError(
            f"obs is ({obs.lower[index]}, {obs.upper[index]}) at index {rows.position(index)}, "
            f"which {reason}."
        )
