"""Where the entries of the intercepts' information go in a skyline matrix.

Exact and one-sided records make that block tridiagonal. An interval joins two intercepts further
apart. Near ones widen the skyline. Far ones would fill it in, and are left to conjugate gradients,
which converge quickly because a long interval is a weak edge.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import _core
from .._fit import Floats
from ._records import Indices, Records, Sums

# What a factorisation may cost, in multiplications: a fixed allowance and one for each intercept.
_FIXED_COST = 2e7
_COST_PER_INTERCEPT = 30
# This stands in for a curvature that has underflowed, far out on an intercept's plateau.
_LEAST_ROW_SUM = 1e-200


class Factor(NamedTuple):
    """A skyline matrix (see skyline.hpp). Elimination turns its row sums into `pivots` in place."""

    matrix: _core.Skyline
    pivots: Floats

    @classmethod
    def of(cls, starts: Indices, edges: Floats, row_sums: Floats) -> "Factor":
        return cls(_core.Skyline(starts, edges, row_sums), row_sums)


@dataclass(frozen=True)
class FarEdges:
    """The far edges, less `stand_ins`: what the skyline has in their place between neighbours."""

    top: Indices
    bottom: Indices
    edges: Floats
    stand_ins: Floats

    def __call__(self, vector: Floats) -> Floats:
        flow = self.edges * (vector[self.top] - vector[self.bottom])
        product = _net_flow(self.top, self.bottom, flow, len(vector))
        n_gaps = len(self.stand_ins)
        flow = self.stand_ins * np.diff(vector[: n_gaps + 1])
        product[:n_gaps] += flow
        product[1 : n_gaps + 1] -= flow
        return product


def _net_flow(source: Indices, sink: Indices, flow: Floats, size: int) -> Floats:
    return np.asarray(np.bincount(source, flow, size) - np.bincount(sink, flow, size), np.float64)


class Layout:
    """The skyline of one set of records, found once and filled at every step."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.near = self.far = records.skipping
        n_intercepts, size = records.n_intercepts, records.cut_size
        first = np.arange(-1, n_intercepts - 1)
        first[0] = 0
        if len(self.near):
            top, bottom = self._ends(self.near)
            longest = int((bottom - top).max())
            while True:
                is_near = bottom - top <= longest
                widened = first.copy()
                np.minimum.at(widened, bottom[is_near], top[is_near])
                if size > 1 or _cost(widened) <= _FIXED_COST + _COST_PER_INTERCEPT * n_intercepts:
                    break
                longest //= 4
            first, self.near, self.far = widened, self.near[is_near], self.far[~is_near]
        self.starts = np.zeros(records.n_cut_parameters + 1, np.intp)
        first = first if size == 1 else np.repeat(first * size, size)
        np.add.accumulate(np.arange(records.n_cut_parameters) - first, out=self.starts[1:])

    def _ends(self, rows: Indices) -> tuple[Indices, Indices]:
        top, bottom = self.records.level[rows] - 1, self.records.highest[rows]
        return top.astype(np.intp), bottom.astype(np.intp)

    def _position(self, row: Indices, column: Indices) -> Indices:
        return self.starts[row + 1] - (row - column)

    def assemble(self, sums: Sums) -> tuple[Factor, FarEdges | None]:
        """The skyline, not yet factored, and what it leaves out. This uses up `sums`."""
        if self.records.cut_size > 1:
            return self._assemble_blocks(sums), None
        row_sums, edges = sums.row_sums.ravel(), sums.edges.ravel()
        row_sums += _LEAST_ROW_SUM
        far = None
        if len(self.far):
            top, bottom = self._ends(self.far)
            far_edges = sums.record_edges[self.far]
            stand_ins = np.cumsum(_net_flow(top, bottom, far_edges, len(row_sums)))[:-1]
            far = FarEdges(top, bottom, far_edges, stand_ins)
            edges += stand_ins
        if len(self.near):
            top, bottom = self._ends(self.near)
            neighbours, edges = edges, np.zeros(self.starts[-1])
            edges[self.starts[2:] - 1] = neighbours
            np.add.at(edges, self._position(bottom, top), sums.record_edges[self.near])
        return Factor.of(self.starts, edges, row_sums), far

    def _assemble_blocks(self, sums: Sums) -> Factor:
        """With free effects, each edge and row sum is a matrix over the cuts' entries."""
        n_intercepts, size = self.records.n_intercepts, self.records.cut_size
        near_top, near_bottom = self._ends(self.near)
        top = np.concatenate([np.arange(n_intercepts - 1), near_top])
        bottom = np.concatenate([np.arange(1, n_intercepts), near_bottom])
        z = self.records.z[self.near, :size]
        near = np.einsum("i,ia,ib->iab", sums.record_edges[self.near], z, z)
        between = np.concatenate([sums.edges, near])

        edges = np.zeros(self.starts[-1])
        entries = np.arange(size)
        rows = bottom[:, None, None] * size + entries[:, None]
        np.add.at(edges, self._position(rows, top[:, None, None] * size + entries), between)
        diagonal = sums.row_sums.copy()
        np.add.at(diagonal, top, between)
        np.add.at(diagonal, bottom, between)
        row, column = np.tril_indices(size, -1)
        corners = np.arange(n_intercepts)[:, None] * size
        edges[self._position(corners + row, corners + column)] = -diagonal[:, row, column]
        return Factor.of(self.starts, edges, sums.row_sums.sum(axis=2).ravel())


def _cost(first: Indices) -> float:
    """The multiplications that factor a skyline whose rows start at these columns."""
    front = np.cumsum(np.bincount(first, minlength=len(first)) - 1.0)
    return float(front @ (front + 3) / 2)
