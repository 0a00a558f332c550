"""The records of a censored regression, in the units that its compiled passes work in."""

import copy
import math
from typing import Any

from .. import _core
from .._errors import DomainError
from .._fit import Floats, unit_of_weight
from ._fit_data import Data
from ._likelihood import LOGARITHMIC

# Columns, with the centre and the spread that the compiled passes standardise them by.
Covariates = tuple[tuple[Floats, ...], Floats, Floats]

_KINDS = ("exact", "left-censored", "right-censored", "interval-censored", "unbounded")


class Outcome:
    """Checked records. The passes see (y − origin) / unit, which is exact and of moderate size.

    Attributes:
        counts: The number of records of each kind that occurs.
        weight_unit: What the user's weights were divided by.
        magnitude: What adds to the size of the coefficients in setting the rounding error of z.
        log_jacobian: What the change of unit takes from the log-likelihood.
    """

    def __init__(self, data: Data, dist: str) -> None:
        obs, offset, intercept = data.obs, data.offset, data.design.encoder.intercept
        self.weight_unit = unit_of_weight(data.weights)
        weights = data.weights
        if weights is not None and self.weight_unit != 1:
            weights = weights / self.weight_unit
        self.dist, self.logarithmic = dist, LOGARITHMIC[dist]
        self.truncated = data.truncation is not None
        low, high = data.truncation or (None, None)
        kernel = f"censored/{self.dist}/eta/2" + "/truncated" * self.truncated
        self._records: tuple[Any, ...]
        self._records = obs.lower, obs.upper, low, high, weights, offset, kernel, self.logarithmic
        counts, exact_weight, lowest_upper, highest_lower, largest_offset, index = (
            _core.censored_survey(self._records)
        )
        if index < len(obs):
            raise DomainError(
                f"obs is ({obs.lower[index]}, {obs.upper[index]}) at index "
                f"{data.design.rows.position(index)}, which has probability 0 under every "
                f"{'truncated ' * self.truncated}{self.dist} model."
            )
        self.counts = {kind: count for kind, count in zip(_KINDS, counts, strict=True) if count}
        self.weights = weights
        self.total_weight = float(len(obs) if weights is None else weights.sum())
        self._mostly_least_squares = (
            self.dist in ("normal", "lognormal")
            and not self.truncated
            and exact_weight > self.total_weight / 3
        )

        # Beyond these two values no record says more than "further out", however far its bounds.
        self._span = sorted([lowest_upper, highest_lower])
        if not all(map(math.isfinite, self._span)):
            self._span = [-math.inf, math.inf]
        self.origin, self.unit, self.magnitude = 0.0, 1.0, 1.0 + largest_offset
        if not self.logarithmic:
            self._choose_units(largest_offset, shift=intercept and offset is None)
        self.log_jacobian = -exact_weight * math.log(self.unit)

    def _choose_units(self, largest_offset: float, *, shift: bool) -> None:
        first, last = self._span
        # Doubles within a factor of 2 of each other subtract exactly.
        if shift and (0 < last / 2 < first or last < first / 2 < 0):
            self.origin = first
        size = max(abs(first - self.origin), abs(last - self.origin), largest_offset)
        if 0 < size < math.inf:
            self.unit = math.ldexp(0.5, math.frexp(size)[1])
        self.magnitude = 0.0

    def thinned(self, stride: int) -> "Outcome":
        """Every so many records, in the same units, for `newton_system` alone."""
        sample = copy.copy(self)
        *arrays, kernel, logarithmic = self._records
        arrays = [None if array is None else array[::stride] for array in arrays]
        sample._records = *arrays, kernel, logarithmic
        sample._mostly_least_squares = False  # the Gram matrix is that of all the records
        return sample

    def reweighted(self, weights: Floats | None) -> "Outcome":
        """These records in the same units, for passes that rely on no Gram matrix."""
        other = copy.copy(self)
        other._records = *self._records[:4], weights, *self._records[5:]
        other._mostly_least_squares = False
        return other

    def residual_moments(self, covariates: Covariates, coef: Floats) -> tuple[Floats, float]:
        """Weighted sums of (1, z) r and r², where r is a value, limit or midpoint minus eta."""
        sums = _core.censored_residual_moments(
            self._records, covariates, coef, self.origin, self.unit, *self._span
        )
        return sums[:-1], float(sums[-1])

    def newton_system(
        self, covariates: Covariates, gram: Floats, coef: Floats, scale: float
    ) -> tuple[float, Floats, Floats]:
        """The log-likelihood, and its gradient and information in Olsen's coordinates.

        `gram` is the weighted sum of (1, z) (1, z)'.
        """
        base = gram if self._mostly_least_squares else None
        return _core.censored_newton_system(
            self._records, covariates, coef, scale, self.origin, self.unit, base
        )
