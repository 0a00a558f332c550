"""What random intercepts add to the records' own information (see fit/integrator.hpp)."""

from dataclasses import dataclass
from typing import NamedTuple

from .._fit import Floats, Grouping
from ._records import GROUP_SD, Records


class Integrals(NamedTuple):
    """The results of the quadrature. `totals` has a row per group: its log-likelihood, and two
    derivatives in the standard deviation σ. `sigma_cross` has the slopes' derivatives in σ."""

    modes: Floats
    totals: Floats
    terms: Floats
    sigma_cross: Floats
    factors: Floats
    reflected: Floats


@dataclass(frozen=True)
class Coupling:
    """`sigma_row` is the information's row for σ, less the base's entry."""

    records: Records
    grouping: Grouping
    factors: Floats
    reflected: Floats
    sigma_row: Floats

    def __call__(self, vector: Floats) -> Floats:
        product: Floats = self.sigma_row * vector[GROUP_SD]
        product[GROUP_SD] = self.sigma_row @ vector
        movements = self.records.movements(vector)
        slopes = self.records.compiled.couple(
            self.grouping.compiled, self.factors, self.reflected, movements
        )
        product[:GROUP_SD] += self.records.pull_back(slopes)
        return product
