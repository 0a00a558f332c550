"""The well-conditioned coordinates that a fit works in, and the check that they exist."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from .._errors import DomainError
from ._columns import Floats
from ._dense import cholesky, interruptible, inverse_root, product
from ._design import Design

# Columns are decorrelated when one keeps less than this share of its spread, given the earlier
# ones. Above it, forming X'WX costs at most about five digits.
_DECORRELATE_BELOW = 1e-2
# Below this share a column counts as a combination of the earlier ones.
_COLLINEAR_BELOW = 1e-10


@dataclass
class Basis:
    """Internal covariates Z = ((X − centre) / spread) @ rotation, of weighted mean square 1.

    `rotation` is upper triangular, or None for the identity, which it is unless the columns are
    nearly collinear. `gram` is the weighted mean of (1, z) (1, z)' before any rotation.
    """

    centre: Floats
    spread: Floats
    rotation: Floats | None
    gram: Floats

    def standardize(self, design: Design) -> Floats:
        """Z', as a new C-ordered array with a row per column."""
        block = design.block(slice(None))
        block -= self.centre[:, np.newaxis]
        block /= self.spread[:, np.newaxis]
        if self.rotation is not None:
            for rows in design.chunks():
                block[:, rows] = product(self.rotation.T, block[:, rows])
        return block

    def widened(self, stiffness: Floats) -> "Basis":
        """Unrotated coordinates in which a penalty of stiffness² for each unit of weight is at most
        1, so that a column which it holds still does not dwarf the others' curvature."""
        spread = np.hypot(self.spread, stiffness)
        ratio = np.append(1.0, self.spread / spread)
        return Basis(self.centre, spread, None, self.gram * np.outer(ratio, ratio))

    def to_plain(self) -> dict[str, Floats | None]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def transform(self) -> Floats:
        """T in coef = T @ internal. The user's intercept is the internal one − centre @ coef."""
        return self.to_user(np.eye(len(self.spread)))

    def to_user(self, internal: Floats) -> Floats:
        """`transform` @ a vector or a matrix of internal coefficients."""
        rotated = internal if self.rotation is None else product(self.rotation, internal)
        return (rotated.T / self.spread).T

    def to_internal(self, coef: Floats) -> Floats:
        """The internal coefficients for the user's."""
        scaled = coef * self.spread
        if self.rotation is None:
            return scaled
        return np.asarray(interruptible(np.linalg.solve, self.rotation, scaled), np.float64)

    def leading_columns(self, names: Sequence[str], direction: Floats) -> list[str]:
        """The names of the columns that carry an internal direction, the largest share first."""
        shares = np.abs(direction if self.rotation is None else self.rotation @ direction)
        order = np.argsort(-shares)
        return [names[j] for j in order if shares[j] > 0.02 * shares[order[0]]]


_NO_COLUMNS = Basis(np.zeros(0), np.ones(0), None, np.ones((1, 1)))


def find_basis(design: Design, weights: Floats | None, *, check_rank: bool = True) -> Basis:
    """Centre (if the design has an intercept) and scale, refusing constant or collinear columns.

    A penalised fit, which needs no full rank, passes `check_rank=False`.
    """
    if not design.columns:
        return _NO_COLUMNS
    n_used = design.n_records if weights is None else np.count_nonzero(weights)
    n_coefficients = len(design.columns) + design.encoder.intercept
    if check_rank and 1 < n_used < n_coefficients:
        raise DomainError(f"{n_used} records cannot determine {n_coefficients} coefficients.")
    total = float(design.n_records if weights is None else weights.sum())
    summaries = design.summaries(weights)
    scaling = design.compiled.scaling(summaries, weights, total, design.encoder.intercept)
    centre, spread, gram, first_constant = (
        scaling[key] for key in ("centre", "spread", "gram", "first_constant")
    )
    if check_rank and first_constant < len(design.columns):
        _refuse_constant(design, first_constant, summaries[:, 0])
    if not check_rank or _is_well_conditioned(gram[1:, 1:]):
        return Basis(centre, spread, None, gram)

    triangle = _triangular_factor(design, weights, centre, spread) / np.sqrt(total)
    magnitude = np.abs(summaries[:, :2]).max(axis=1)
    _check_rank(design, triangle, design.resolution * magnitude / spread)
    return Basis(centre, spread, inverse_root(triangle.T), gram)


def _is_well_conditioned(gram: Floats) -> bool:
    factor = cholesky(gram)
    return factor is not None and min(factor.diagonal().tolist()) > _DECORRELATE_BELOW


def _triangular_factor(
    design: Design, weights: Floats | None, centre: Floats, spread: Floats
) -> Floats:
    """R of a QR decomposition, a chunk at a time: unlike X'X it loses no digits to squaring."""
    triangle = np.zeros((len(centre), len(centre)))
    for rows in design.chunks():
        block = design.block(rows) - centre[:, np.newaxis]
        if weights is not None:
            block *= np.sqrt(weights[rows])
        block /= spread[:, np.newaxis]
        triangle[:] = interruptible(np.linalg.qr, np.vstack([triangle, block.T]), mode="r")
    return triangle


def _refuse_constant(design: Design, index: int, values: Floats) -> None:
    reason = (
        "the model has its own intercept, so remove the column"
        if design.encoder.intercept and values[index] != 0
        else "its coefficient cannot be estimated, so remove the column"
    )
    raise DomainError(
        f"column {design.names[index]!r} of {design.encoder.argument} is constant "
        f"({values[index]:g} in every record that has weight): {reason}."
    )


def _check_rank(design: Design, triangle: Floats, noise: Floats) -> None:
    """Refuse the first column that the earlier ones explain, up to the data's own rounding."""
    inverse = np.zeros_like(triangle)
    for j, name in enumerate(design.names):
        combination = inverse[:j, :j] @ triangle[:j, j]
        rounding = noise[j] + np.abs(combination) @ noise[:j]
        if j > 0 and abs(triangle[j, j]) <= max(_COLLINEAR_BELOW, rounding):
            shares = np.abs(combination)
            others = [repr(design.names[k]) for k in np.flatnonzero(shares > 1e-4 * shares.max())]
            constant = " (up to a constant)" if design.encoder.intercept else ""
            raise DomainError(
                f"column {name!r} of {design.encoder.argument} is collinear with "
                f"{', '.join(others)}{constant}: remove one of them."
            )
        inverse[:j, j] = -combination / triangle[j, j]
        inverse[j, j] = 1 / triangle[j, j]
