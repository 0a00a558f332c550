"""Covariates from an array, a data frame or a formula, at the fit and again at prediction."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from .._errors import DomainError
from ._columns import Floats, check_finite, is_table, labels_of, to_array, to_floats


@dataclass
class Encoder:
    """What a fit remembers of its covariates in order to read new ones. It holds no data."""

    argument: str
    names: tuple[str, ...]
    intercept: bool
    by_label: bool = False
    recipe: Any = None

    def encode(self, X: Any, *, n_records: int = 1) -> "Design":
        """The design of new records. X may be None, for `n_records`, if there is no covariate."""
        if X is None:
            if self.names:
                raise DomainError(f"{self.argument} is needed: the fit has {list(self.names)}.")
            return Design((), n_records, self)
        if not self.names and hasattr(X, "columns"):
            return Design((), len(X), self)
        X = self._as_records(X)
        if self.recipe is not None:
            from ._formula import apply_formula

            X = apply_formula(self.recipe, X)
        elif self.by_label and is_table(X):
            X = self._select(X)
        raw, _, n_records = _split(self.argument, X)
        if len(raw) != len(self.names):
            raise DomainError(
                f"{self.argument} has {len(raw)} columns, but the fit has {len(self.names)}: "
                f"{list(self.names)}."
            )
        return _assemble(raw, n_records, self)

    def _select(self, table: Any) -> Any:
        labels = _labels_by_name(self.argument, table)
        absent = [name for name in self.names if name not in labels]
        if absent:
            raise DomainError(f"{self.argument} lacks the fit's columns {absent}.")
        return {name: table[labels[name]] for name in self.names}

    def _as_records(self, X: Any) -> Any:
        """A table or array, also from one record: a number, a vector, a pandas row, or a dictionary
        of numbers."""
        labels = self.names if self.recipe is None else self.recipe.variables
        is_row = hasattr(X, "iloc") and X.ndim == 1 and len(labels) > 0
        if (
            self.by_label
            and is_row
            and X.name not in labels
            and all(name in X.index for name in labels)
        ):
            X = X.to_dict()
        if isinstance(X, Mapping):
            size = max((len(column) for column in X.values() if np.ndim(column)), default=1)
            return {
                label: column if np.ndim(column) else [column] * size for label, column in X.items()
            }
        if (
            not is_table(X)
            and np.ndim(X) < 2
            and np.size(X) == len(self.names)
            and self.recipe is None
        ):
            return to_array(X).reshape(1, -1)
        return X


@dataclass
class Design:
    """Finite covariates in the user's units, with no intercept column.

    The columns are views of the caller's data wherever that holds doubles: never write to them.
    `resolution` is the relative rounding error of the coarsest type that they came in.
    """

    columns: tuple[Floats, ...]
    n_records: int
    encoder: Encoder
    resolution: float = 2.0**-52
    _unweighted_summaries: Floats | None = field(default=None, init=False)

    @property
    def names(self) -> tuple[str, ...]:
        return self.encoder.names

    def summaries(self, weights: Floats | None = None) -> Floats:
        """A row per column: its least and greatest value that has weight, and its sum."""
        if weights is not None:
            return _core.column_summaries(self.columns, weights, self.n_records)
        if self._unweighted_summaries is None:
            self._unweighted_summaries = _core.column_summaries(self.columns, None, self.n_records)
        return self._unweighted_summaries

    def block(self, rows: slice) -> Floats:
        """These records as a new C-ordered array, with a row per column."""
        block = np.empty((len(self.columns), len(range(self.n_records)[rows])))
        for target, column in zip(block, self.columns, strict=True):
            target[:] = column[rows]
        return block

    def chunks(self) -> list[slice]:
        """The records, in runs whose blocks stay in the cache."""
        size = max(4 * len(self.columns), 65536 // max(1, len(self.columns)))
        return [slice(start, start + size) for start in range(0, self.n_records, size)]

    def times(self, coef: Floats, centre: Floats | None = None) -> Floats:
        """(X − centre) @ coef, for a vector or a matrix of coefficients."""
        product = np.empty((self.n_records, *coef.shape[1:]))
        for rows in self.chunks():
            block = self.block(rows).T
            product[rows] = (block if centre is None else block - centre) @ coef
        return product


def read_design(
    X: Any, data: Any, n_records: int, *, intercept: bool = True, argument: str = "X"
) -> Design:
    """Read a fit's covariates. A formula with "- 1" or "0 +" turns `encoder.intercept` off."""
    recipe = None
    if isinstance(X, str):
        from ._formula import evaluate_formula

        X, recipe, intercept = evaluate_formula(X, data, intercept=intercept)
    if X is None:
        return Design((), n_records, Encoder(argument, (), intercept))
    raw, names, n_rows = _split(argument, X)
    if n_rows != n_records:
        raise DomainError(f"{argument} has {n_rows} rows, but there are {n_records} records.")
    by_label = names is not None
    if names is None:
        names = [f"{argument[0].lower()}{index}" for index in range(len(raw))]
    return _assemble(raw, n_records, Encoder(argument, tuple(names), intercept, by_label, recipe))


def _labels_by_name(argument: str, table: Any) -> dict[str, Any]:
    labels: dict[str, Any] = {}
    for label in labels_of(table):
        if str(label) in labels:
            raise DomainError(f"{argument} has two columns named {str(label)!r}.")
        labels[str(label)] = label
    return labels


def _split(argument: str, X: Any) -> tuple[list[Any], list[str] | None, int]:
    """The columns as they came, their names if they have any, and the number of rows."""
    if is_table(X):
        labels = _labels_by_name(argument, X)
        columns = [X[label] for label in labels.values()]
        return columns, list(labels), len(columns[0] if columns else X)
    if hasattr(X, "toarray"):
        raise DomainError(f"{argument} is sparse, and must be dense: pass {argument}.toarray().")
    if np.ndim(X) == 1:
        name = getattr(X, "name", None)
        return [X], None if name in (None, "") else [str(name)], len(X)
    array = to_array(X)
    if array.ndim != 2:
        raise DomainError(
            f"{argument} must have a row per record and a column per covariate, "
            f"but has shape {array.shape}."
        )
    return list(array.T), None, len(array)


def _assemble(raw: list[Any], n_records: int, encoder: Encoder) -> Design:
    columns = []
    for name, source in zip(encoder.names, raw, strict=True):
        label = f"column {name!r} of {encoder.argument}"
        column = to_floats(label, source)
        if len(column) != n_records:
            raise DomainError(f"{label} has {len(column)} values, where {n_records} are needed.")
        columns.append(column)
    single = any(_is_single_precision(source) for source in raw)
    design = Design(tuple(columns), n_records, encoder, 2.0**-23 if single else 2.0**-52)
    if not math.isfinite(_core.largest(design.summaries())):
        for name, column in zip(encoder.names, columns, strict=True):
            check_finite(f"column {name!r} of {encoder.argument}", column)
    return design


def _is_single_precision(column: Any) -> bool:
    dtype = getattr(column, "dtype", None)
    return dtype == np.float32 if isinstance(dtype, np.dtype) else str(dtype) == "Float32"
