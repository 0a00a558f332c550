"""The right-hand side of a formula as columns, through formulaic."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from .._errors import DomainError
from ._columns import is_categorical, is_table, labels_of, refuse_entry, to_array

try:
    import formulaic
    import pandas as pd
    from formulaic.errors import DataMismatchWarning, FormulaicError
except ImportError as error:
    raise ImportError("Formulas need formulaic: pip install 'stablelik[formula]'.") from error


@dataclass(frozen=True)
class Recipe:
    """formulaic's record of levels, knots and centres, and the variables that it reads."""

    spec: Any
    variables: tuple[str, ...]
    factors: tuple[str, ...]
    #: A column that cannot be made again, because it depends on the other records.
    unrepeatable: str | None


def evaluate_formula(text: str, data: Any, *, intercept: bool) -> tuple[Any, Recipe, bool]:
    """A formula's columns, the recipe that makes them again, and whether it has an intercept."""
    if not is_table(data):
        raise DomainError(f"The formula {text!r} needs data=, a data frame with its variables.")
    try:
        formula = formulaic.Formula(text if intercept else f"{text} - 1")
    except FormulaicError as error:
        reason = str(error).splitlines()[0]
        raise DomainError(f"The formula {text!r} cannot be read: {reason}") from error
    if not isinstance(formula, formulaic.SimpleFormula):
        raise DomainError(
            f"The formula {text!r} must be a right-hand side alone, such as 'age + sex': "
            "the outcome is the fit's first argument."
        )
    table = _as_pandas(data, _mentioned_labels(text, data))
    _check_text(text, table)
    columns = _materialize(formula, table)
    # formulaic reports "ph" for the name ph.ecog, and nothing for a name in Q("...").
    required = {str(name).partition(".")[0] for name in columns.model_spec.required_variables}
    variables = tuple(
        label
        for label in table.columns
        if label.partition(".")[0] in required or re.search(rf"Q\(.{re.escape(label)}.\)", text)
    )
    _check_complete(table, variables)
    factors = tuple(name for name in variables if not pd.api.types.is_numeric_dtype(table[name]))
    for term in columns.model_spec.structure:
        if term.scoped_terms and not term.columns:
            raise DomainError(f"The term {str(term.term)!r} is constant: a factor has one level.")
    has_code = "(" in text or "{" in text
    unrepeatable = _unrepeatable_column(columns, table) if has_code else None
    recipe = Recipe(columns.model_spec, variables, factors, unrepeatable)
    has_intercept = any(term.degree == 0 for term in formula)
    return _without_intercept(columns), recipe, has_intercept


def apply_formula(recipe: Recipe, data: Any) -> Any:
    """The same columns for new records: the fit's levels, knots and centres are kept."""
    if not is_table(data):
        raise DomainError("The fit used a formula, so it needs a data frame with its variables.")
    if recipe.unrepeatable is not None:
        raise DomainError(
            f"The term {recipe.unrepeatable!r} depends on all of the fit's records, so it would "
            "mean something else for new ones. Use center(), scale() or a ready-made column."
        )
    variables = list(recipe.variables)
    absent = [name for name in variables if name not in labels_of(data)]
    if absent:
        raise DomainError(f"The formula needs the columns {absent}, which the data lack.")
    table = _as_pandas(data, variables)
    _check_complete(table, variables)
    for name in recipe.factors:
        # Given numbers for a factor, formulaic would copy them into each of its columns.
        if pd.api.types.is_numeric_dtype(table[name]):
            table[name] = table[name].astype("category")
    return _without_intercept(_materialize(recipe.spec, table))


def _mentioned_labels(text: str, data: Any) -> list[str]:
    """The labels that stand in the text as whole names. A column named C must not hide C()."""
    found = []
    for label in sorted((each for each in labels_of(data) if isinstance(each, str)), key=len)[::-1]:
        text, count = re.subn(rf"(?<![\w.]){re.escape(label)}(?!\w|\s*\()", " ", text)
        if count:
            found.append(label)
    return found


def _check_text(text: str, table: Any) -> None:
    """Refuse numbers that were read as text, as a "." elsewhere in their file makes them."""
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column) or is_categorical(column):
            continue
        # Before formulaic makes a column for each of the distinct numbers.
        _check_complete(table, [name])
        if re.search(rf"C\(\s*`?{re.escape(name)}\b", text):
            continue
        if pd.to_numeric(pd.Series(column.unique()), errors="coerce").notna().all():
            raise DomainError(
                f"column {name!r} holds numbers as text, such as {column[0]!r}: convert it to "
                f"numbers or, for a factor, write C({name})."
            )


def _unrepeatable_column(columns: Any, table: Any) -> str | None:
    """A column that changes when it is made from the first records alone, as x - x.mean() does."""
    try:
        again = _materialize(columns.model_spec, table[:2])
    except DomainError:
        return str(columns.model_spec.formula)
    same = np.isclose(
        np.asarray(again, float),
        np.asarray(columns[:2], float),
        rtol=1e-9,
        atol=1e-12,
        equal_nan=True,
    )
    return None if same.all() else str(columns.columns[same.all(axis=0).argmin()])


def _as_pandas(data: Any, labels: list[Any]) -> Any:
    """These columns in plain types, so that every kind of table gives the same design."""
    columns = {}
    for label in labels:
        column = data[label]
        if isinstance(getattr(column, "dtype", None), pd.CategoricalDtype):
            columns[label] = pd.Categorical(column).remove_unused_categories()
        elif is_categorical(column) and str(column.dtype).startswith("Enum"):
            levels = list(column.dtype.categories)
            columns[label] = pd.Categorical(to_array(column), levels).remove_unused_categories()
        else:
            plain = pd.Series(to_array(column), copy=False).infer_objects()
            decimal = plain.dtype == object and len(plain) and isinstance(plain[0], Decimal)
            columns[label] = plain.astype(float) if decimal else plain
    n_records = len(data[labels_of(data)[0]])
    if any(len(column) != n_records for column in columns.values()):
        raise DomainError("The columns of data differ in length.")
    return pd.DataFrame(columns, index=pd.RangeIndex(n_records), copy=False)


def _check_complete(table: Any, variables: Iterable[str]) -> None:
    """Refuse missing entries, among them the "." that would make a factor of a numeric column."""
    for name in variables:
        column = table[name]
        missing = column.isna()
        if not pd.api.types.is_numeric_dtype(column):
            missing |= column.isin([".", ""])
        if missing.any():
            index = int(missing.argmax())
            entry = column.iloc[index]
            refuse_entry(
                f"column {name!r}", index, repr(entry) if isinstance(entry, str) else entry
            )


def _materialize(formula: Any, table: Any) -> Any:
    # A transform that gives NaN or an infinity is reported afterwards, with its column and record.
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("error", DataMismatchWarning)
        try:
            return formula.get_model_matrix(table, context={}, na_action="ignore")
        except DataMismatchWarning as warning:
            levels = str(warning).partition(". They")[0]
            raise DomainError(f"A factor has a level that the fit has not seen. {levels}") from None
        except FormulaicError as error:
            raise DomainError(f"The formula cannot be evaluated: {error}") from error


def _without_intercept(columns: Any) -> Any:
    constant = [
        name
        for term in columns.model_spec.structure
        if term.term.degree == 0
        for name in term.columns
    ]
    return pd.DataFrame(columns.__wrapped__).drop(columns=constant)
