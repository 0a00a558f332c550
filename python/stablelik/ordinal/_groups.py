"""Group labels, and the quadrature rule for a random intercept."""

import operator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._errors import DomainError
from .._fit import Floats, Rows, read_labels, refuse_column_name
from ._records import Indices, Records

MAX_NODES = 255


@dataclass(frozen=True)
class Grouping:
    """Group g holds the records members[starts[g]:starts[g + 1]]; `codes` is each record's g."""

    codes: Indices
    starts: Indices
    members: Indices
    nodes: Floats
    log_weights: Floats

    @classmethod
    def of(cls, codes: Indices, n_nodes: int) -> "Grouping":
        starts = np.concatenate([[0], np.cumsum(np.bincount(codes))])
        members = np.argsort(codes * len(codes) + np.arange(len(codes)))
        return cls(codes, starts, members, *_gauss_hermite(n_nodes))

    def with_nodes(self, n_nodes: int) -> "Grouping":
        nodes, log_weights = _gauss_hermite(n_nodes)
        return replace(self, nodes=nodes, log_weights=log_weights)

    def take(self, rows: Indices) -> "Grouping":
        return self.of(self.codes[rows], len(self.nodes))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def first_members(self) -> Indices:
        return self.members[self.starts[:-1]]

    @cached_property
    def modes(self) -> Floats:
        """Each group's latest mode, in standard deviations: where the next search starts."""
        return np.zeros(len(self))


@dataclass(frozen=True)
class Coupling:
    """What the groups add to the records' own information (see ordinal_groups.hpp).

    The last parameter is the standard deviation: `sigma_row` is its row, less the base's entry.
    """

    records: Records
    grouping: Grouping
    factors: Floats
    reflected: Floats
    sigma_row: Floats

    def __call__(self, vector: Floats) -> Floats:
        product: Floats = self.sigma_row * vector[-1]
        product[-1] = self.sigma_row @ vector
        movements = self.records.movements(vector)
        slopes = _core.ordinal_couple(self.grouping, self.factors, self.reflected, movements)
        product[:-1] += self.records.pull_back(slopes)
        return product


def read_groups(
    groups: Any, rows: Rows, order: Indices, n_nodes: int
) -> tuple[NDArray[Any], Grouping]:
    """The labels of the groups that have weight, and the grouping of the records in `order`."""
    if not 1 <= operator.index(n_nodes) <= MAX_NODES:
        raise DomainError(f"nodes is {n_nodes}: it must lie between 1 and {MAX_NODES}.")
    refuse_column_name("groups", groups)
    labels, codes = read_labels("groups", groups, rows)
    if len(labels) < 2:
        raise DomainError("groups has a single group: a random intercept needs at least two.")
    return labels, Grouping.of(codes[order], n_nodes)


@cache
def _gauss_hermite(n_nodes: int) -> tuple[Floats, Floats]:
    """Nodes, and log weights for integrals of f(x) dx / √(2π). Nodes of no weight are left in."""
    from scipy.special import roots_hermitenorm

    nodes, weights = roots_hermitenorm(n_nodes)
    with np.errstate(divide="ignore"):
        return nodes, np.log(weights / weights.sum()) + nodes**2 / 2
