"""Covariates from an array, a data frame or a formula, at the fit and again at prediction."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .. import _core
from .._errors import DomainError
from ._columns import Floats, Rows, to_numbers
from ._dense import product
from ._recipe import Recipe, check_size
from ._tables import Table, read_column, read_table

_DOUBLE_RESOLUTION = 2.0**-52


@dataclass
class Encoder:
    """What a fit remembers of its covariates in order to read new ones. It holds no data.

    `terms` has the columns of each term of a formula. Without one, every column is a term.
    """

    argument: str
    names: tuple[str, ...]
    intercept: bool
    by_label: bool = False
    recipe: Recipe | None = None
    terms: dict[str, list[str]] | None = None

    def to_plain(self) -> dict[str, Any]:
        return vars(self) | {"recipe": None if self.recipe is None else vars(self.recipe)}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        recipe: Any = plain["recipe"] and Recipe(**plain["recipe"])
        return cls(**plain | {"recipe": recipe})

    @property
    def term_columns(self) -> dict[str, list[str]]:
        return self.terms or {name: [name] for name in self.names}

    def encode(self, X: Any, *, n_records: int = 1) -> "Design":
        """The design of new records. X may be None, for `n_records`, if there is no covariate."""
        if X is None:
            if self.names:
                raise DomainError(f"{self.argument} is needed: the fit has {list(self.names)}.")
            return Design((), Rows(n_records), self)
        table = read_table(self.argument, self._row_as_dictionary(X))
        if table is not None and not self.names:
            return Design((), Rows(table.n_rows), self)
        if self.recipe is not None:
            from ._formula import apply_formula

            columns = apply_formula(self.recipe, table).columns
            raw = [columns[name] for name in self.names]
            return _assemble(raw, Rows(len(raw[0])), self)
        if table is not None and self.by_label:
            absent = [name for name in self.names if name not in table.labels]
            if absent:
                raise DomainError(f"{self.argument} lacks the fit's columns {absent}.")
            return _assemble([table[name] for name in self.names], Rows(table.n_rows), self)
        if table is None and np.ndim(X) < 2 and np.size(X) == len(self.names):
            X = read_column(X).numbers().reshape(1, -1)
        raw, _, n_records = _split(self.argument, X, table)
        if len(raw) != len(self.names):
            raise DomainError(
                f"{self.argument} has {len(raw)} columns, but the fit has {len(self.names)}: "
                f"{list(self.names)}."
            )
        return _assemble(raw, Rows(n_records), self)

    def _row_as_dictionary(self, X: Any) -> Any:
        """A row of a pandas frame is a Series that has the columns' names as its index."""
        labels = self.names if self.recipe is None else self.recipe.variables
        if not (self.by_label and labels and hasattr(X, "iloc") and X.ndim == 1):
            return X
        is_row = X.name not in labels and all(name in X.index for name in labels)
        return X.to_dict() if is_row else X


@dataclass
class Design:
    """Finite covariates of the used records in the user's units, with no intercept column.

    The columns are views of the caller's data wherever that holds doubles: never write to them.
    `resolution` is the relative rounding error of the coarsest type that they came in.
    """

    columns: tuple[Floats, ...]
    rows: Rows
    encoder: Encoder
    resolution: float = 2.0**-52
    _unweighted_summaries: Floats | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.n_records = len(self.rows)
        self.compiled = _core.Covariates(columns=self.columns, size=self.n_records)

    @property
    def names(self) -> tuple[str, ...]:
        return self.encoder.names

    def summaries(self, weights: Floats | None = None) -> Floats:
        """A row per column: its least and greatest value that has weight, and its sum."""
        if weights is not None:
            return self.compiled.summaries(weights)
        if self._unweighted_summaries is None:
            self._unweighted_summaries = self.compiled.summaries(None)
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
        result = np.empty((self.n_records, *coef.shape[1:]))
        for rows in self.chunks():
            block = self.block(rows).T
            result[rows] = product(block if centre is None else block - centre, coef)
        return result


def read_design(
    X: Any, data: Any, rows: Rows, *, intercept: bool = True, argument: str = "X"
) -> Design:
    """Read a fit's covariates. A formula with "- 1" or "0 +" turns `encoder.intercept` off."""
    if X is None:
        return Design((), rows, Encoder(argument, (), intercept))
    if isinstance(X, str):
        return _read_formula(X, read_table("data", data), rows, intercept, argument)
    raw, names, n_rows = _split(argument, X, read_table(argument, X))
    if n_rows != rows.total:
        raise DomainError(f"{argument} has {n_rows} rows, but there are {rows.total} records.")
    by_label = names is not None
    if names is None:
        names = [f"{argument[0].lower()}{index}" for index in range(len(raw))]
    return _assemble(raw, rows, Encoder(argument, tuple(names), intercept, by_label))


def _read_formula(
    text: str, table: Table | None, rows: Rows, intercept: bool, argument: str
) -> Design:
    from ._formula import evaluate_formula

    found, recipe = evaluate_formula(text, table, rows, intercept=intercept)
    _check_width(argument, len(rows), len(found.columns))
    encoder = Encoder(
        argument, tuple(found.columns), found.has_intercept, True, recipe, found.terms
    )
    return _finite(Design(tuple(found.columns.values()), rows, encoder, found.resolution))


def _check_width(argument: str, n_rows: int, n_columns: int) -> None:
    transposed = ". It needs a row for each record" if n_columns > n_rows else ""
    check_size(n_columns, f"{argument} has {n_columns:,} columns and {n_rows:,} rows{transposed}")


def _split(argument: str, X: Any, table: Table | None) -> tuple[list[Any], list[str] | None, int]:
    """The columns as they came, their names if they have any, and the number of rows."""
    if table is not None:
        _check_width(argument, table.n_rows, len(table.labels))
        return [table[name] for name in table.labels], list(table.labels), table.n_rows
    if hasattr(X, "toarray"):
        raise DomainError(f"{argument} is sparse, and must be dense: pass {argument}.toarray().")
    if np.ndim(X) == 1:
        name = getattr(X, "name", None)
        return [X], None if name in (None, "") else [str(name)], len(X)
    array = read_column(X).values
    if array.ndim != 2:
        raise DomainError(
            f"{argument} must be a data frame, or have a row per record and a column per "
            f"covariate, but is a {type(X).__name__} of shape {array.shape}."
        )
    _check_width(argument, *array.shape)
    return list(array.T), None, len(array)


def _assemble(raw: list[Any], rows: Rows, encoder: Encoder) -> Design:
    columns, resolution = [], _DOUBLE_RESOLUTION
    for name, column in zip(encoder.names, raw, strict=True):
        is_ready = type(column) is np.ndarray and column.dtype == np.float64
        if not (
            is_ready
            and rows.used is None
            and column.shape == (rows.total,)
            and column.flags.aligned
        ):
            label = f"column {name!r} of {encoder.argument}"
            numbers = to_numbers(label, rows.read(label, column), rows)
            if numbers.dtype.kind == "f":
                resolution = max(resolution, float(np.finfo(numbers.dtype).eps))
            column = np.require(numbers, np.float64, "A")
        columns.append(column)
    return _finite(Design(tuple(columns), rows, encoder, resolution))


def _finite(design: Design) -> Design:
    if not math.isfinite(_core.largest(design.summaries())):
        for name, column in zip(design.names, design.columns, strict=True):
            design.rows.check_finite(f"column {name!r} of {design.encoder.argument}", column)
    return design
