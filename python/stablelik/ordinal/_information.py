"""Solves with the information matrix, which is never formed.

It is [[A, B], [B', C]] over the nodes and the border. Both classes give what inference needs:
`border_cov` = (C − B' A⁻¹ B)⁻¹, `regression` = −A⁻¹ B (how the nodes' estimates follow the
border's), and entries of A⁻¹ (the nodes' covariance, given the border).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from .. import _core
from .._errors import ConvergenceError
from .._fit import Floats, scipy_linalg
from ._layout import Factor
from ._variances import inverse_diagonal

Operator = Callable[[Floats], Floats]

_STEP_TOLERANCE = 1e-4
_COVARIANCE_TOLERANCE = 1e-10
_VARIANCE_TOLERANCE = 1e-7
_MAX_CG_STEPS = 5000


@dataclass
class DirectInformation:
    """A factored skyline with a dense border: `reduced` is L⁻¹ B, and `root` the lower Cholesky
    factor of C − B' A⁻¹ B."""

    factor: Factor
    reduced: Floats
    root: Floats

    @cached_property
    def border_cov(self) -> Floats:
        identity = np.eye(len(self.root))
        return scipy_linalg().lapack.dpotrs(self.root.T, identity)[0] if len(identity) else identity

    @property
    def pivots(self) -> Floats:
        return self.factor.pivots

    @property
    def border_pivots(self) -> Floats:
        return self.root.diagonal() ** 2

    def solve(self, vector: Floats) -> Floats:
        return _core.skyline_solve(self.factor, self.reduced, self.root, vector)

    def regression(self) -> Floats:
        rows = -self.reduced
        _core.skyline_backward_rows(self.factor, rows)
        return rows

    def solve_nodes(self, vector: Floats) -> Floats:
        return _core.skyline_solve(self.factor, None, None, vector)

    def node_variances(self) -> Floats:
        return _core.skyline_inverse_diagonal(self.factor)


def eliminate(factor: Factor, border: Floats, corner: Floats) -> DirectInformation | None:
    """Factor in place, or return None if the matrix is not positive definite."""
    if not _core.skyline_eliminate(factor, border, corner):
        return None
    if len(corner) == 0:
        return DirectInformation(factor, border, corner)
    upper, failed = scipy_linalg().lapack.dpotrf(corner.T)
    if failed or not math.isfinite(upper[-1, -1]):
        return None
    return DirectInformation(factor, border, upper.T)


@dataclass(frozen=True)
class IterativeInformation:
    """`base` plus the `corrections`, by conjugate gradients with `base` as the preconditioner.

    The border may end in further parameters, for which the base is the diagonal `extra`.
    """

    base: DirectInformation
    corrections: tuple[Operator, ...]
    extra: Floats

    @property
    def pivots(self) -> Floats:
        return self.base.pivots

    @property
    def border_pivots(self) -> Floats:
        return self.base.border_pivots

    @property
    def _n_nodes(self) -> int:
        return len(self.base.reduced)

    @property
    def _size(self) -> int:
        return self._n_nodes + len(self.base.root) + len(self.extra)

    def _correct(self, vector: Floats) -> Floats:
        return sum((term(vector) for term in self.corrections[1:]), self.corrections[0](vector))

    def _correct_nodes(self, nodes: Floats) -> Floats:
        vector = np.zeros(self._size)
        vector[: len(nodes)] = nodes
        return self._correct(vector)[: len(nodes)]

    def _precondition(self, vector: Floats) -> Floats:
        split = len(vector) - len(self.extra)
        return np.concatenate([self.base.solve(vector[:split]), vector[split:] / self.extra])

    def solve(self, vector: Floats, damping: float = 0.0, restraint: float = 0.0) -> Floats | None:
        """A Newton step, or None at negative curvature.

        The base counts 1 + `damping` times, and the last parameter's curvature gains `restraint`.
        """

        def correct(direction: Floats) -> Floats:
            product = self._correct(direction)
            product[-1] += restraint * direction[-1]
            return product

        return _conjugate_gradients(self._precondition, correct, vector, _STEP_TOLERANCE, damping)

    @cached_property
    def _border_columns(self) -> Floats:
        columns = np.zeros((self._size - self._n_nodes, self._size))
        for index, column in enumerate(columns):
            column[self._n_nodes + index] = 1
            column[:] = _solve_closely(self._precondition, self._correct, column)
        return columns

    @property
    def border_cov(self) -> Floats:
        cov = self._border_columns[:, self._n_nodes :]
        return (cov + cov.T) / 2

    def regression(self) -> Floats:
        return self._border_columns[:, : self._n_nodes].T @ np.linalg.inv(self.border_cov)

    def solve_nodes(self, vector: Floats, tolerance: float = _COVARIANCE_TOLERANCE) -> Floats:
        return _solve_closely(self.base.solve_nodes, self._correct_nodes, vector, tolerance)

    def node_variances(self) -> Floats:
        """The diagonal of A⁻¹, within 0.1% or so."""
        solve = partial(self.solve_nodes, tolerance=_VARIANCE_TOLERANCE)
        return inverse_diagonal(solve, self.base.solve_nodes, self.base.node_variances())


Information = DirectInformation | IterativeInformation


def _solve_closely(
    precondition: Operator,
    correct: Operator,
    vector: Floats,
    tolerance: float = _COVARIANCE_TOLERANCE,
) -> Floats:
    solution = _conjugate_gradients(precondition, correct, vector, tolerance)
    if solution is None:
        raise ConvergenceError("The information is singular at the estimates: no maximum is there.")
    return solution


@np.errstate(over="ignore", invalid="ignore")
def _conjugate_gradients(
    precondition: Operator,
    correct: Operator,
    vector: Floats,
    tolerance: float,
    damping: float = 0.0,
) -> Floats | None:
    """Solve ((1 + damping) M + E) x = vector, given products with M⁻¹ and with E.

    A product with M would cancel its large links. None is needed: M times each search direction
    obeys the direction's own recurrence.
    """
    solution = np.zeros_like(vector)
    residual, based = vector.copy(), vector.copy()
    direction = precondition(residual)
    size = float(residual @ direction)
    target = tolerance**2 * size
    for _ in range(_MAX_CG_STEPS if math.isfinite(size) else 0):
        if size <= target:
            return solution
        product = correct(direction)
        product += (1 + damping) * based
        curvature = float(direction @ product)
        if not curvature > 0:
            return None
        solution += size / curvature * direction
        residual -= size / curvature * product
        preconditioned = precondition(residual)
        size, previous = float(residual @ preconditioned), size
        direction = preconditioned + size / previous * direction
        based = residual + size / previous * based
    return None
