"""Records in groups that have normal random intercepts, and the quadrature rule for those."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from .. import _core, links
from ._columns import Floats, Indices

MAX_NODES = 255
#: A standard deviation this small, in units of eta or of the scale, has converged to 0.
NO_SPREAD = 1e-7


@dataclass(frozen=True)
class Grouping:
    """Group g holds the records members[starts[g]:starts[g + 1]]; `codes` is each record's g."""

    codes: Indices
    starts: Indices
    members: Indices
    n_nodes: int

    @classmethod
    def of(cls, codes: Indices, n_nodes: int) -> Self:
        starts = np.concatenate([[0], np.cumsum(np.bincount(codes))])
        return cls(codes, starts, _core.members_by_group(codes, starts), n_nodes)

    def with_nodes(self, n_nodes: int) -> Self:
        return self if n_nodes == self.n_nodes else replace(self, n_nodes=n_nodes)

    def take(self, rows: Indices) -> Self:
        return self.of(self.codes[rows], self.n_nodes)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def first_members(self) -> Indices:
        return self.members[self.starts[:-1]]

    @cached_property
    def compiled(self) -> _core.Grouping:
        nodes, log_weights = _gauss_hermite(self.n_nodes)
        return _core.Grouping(
            starts=self.starts, members=self.members, nodes=nodes, log_weights=log_weights
        )

    def variance_step(self, slopes: Floats, curvatures: Floats) -> float:
        """One scoring step in the intercepts' variance from 0, given the records' two derivatives
        in eta. Large groups count less than their information, as they will at the maximum."""
        score, information = (
            np.bincount(self.codes, slopes),
            np.abs(np.bincount(self.codes, curvatures)),
        )
        precision = 1 / (1 + information)
        excess = ((score**2 - information) * precision**2).sum()
        return float(excess / max(((information * precision) ** 2).sum(), 1e-300))

    def why_no_spread(self, weights: Floats | None, lacks_scale: bool) -> str | None:
        """Given that one value could explain all the records of each group: why the standard
        deviation has no maximum, although the error of the quadrature could make one."""
        sizes = np.bincount(self.codes, weights)
        if (sizes >= 2).mean() > 0.5:
            return "y does not vary within any group"
        if lacks_scale and (sizes == 1).all():
            return "the groups have one record each, so it would only rescale the coefficients"
        return None


def stretch_for_groups(variance: float, link: str) -> tuple[float, float]:
    """How much larger a link's coefficients are given the groups, and the standard deviation then,
    if a fit without groups suggests this variance."""
    share = min(max(variance / links.get(link).variance, 0.003), 0.8)
    stretch = 1 / math.sqrt(1 - share)
    return stretch, stretch * math.sqrt(share * links.get(link).variance)


@cache
def _gauss_hermite(n_nodes: int) -> tuple[Floats, Floats]:
    """Nodes, and log weights for integrals of f(x) dx / √(2π)."""
    from scipy.special import roots_hermitenorm

    # The usual weights underflow at the outer nodes. Times exp(x²/2), they are the reciprocal of
    # the sum of squares of the orthonormal Hermite functions, which are of moderate size.
    nodes = roots_hermitenorm(n_nodes)[0]
    before, function = np.zeros(n_nodes), np.exp(-(nodes**2) / 4)
    squares = function**2
    for degree in range(1, n_nodes):
        before, function = (
            function,
            (nodes * function - math.sqrt(degree - 1) * before) / math.sqrt(degree),
        )
        squares += function**2
    return nodes, -np.log(squares)
