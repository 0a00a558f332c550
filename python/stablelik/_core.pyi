"""The compiled extension.

``map`` and ``total`` run a kernel over broadcast inputs. They return None, having done nothing, if
an input is not a plain array or number, if shapes do not fit, or, unless ``checked``, if the result
is square. ``score`` is what a record with a bad parameter gets, or None to raise ``BadRecord``.
``table`` holds what the kernel looks up. ``wanted`` and ``data`` have a bit for each output to
return and for each input whose axes are summed; at least the last ``summed`` axes are. With
``with_errors``, ``total`` returns the sums and what their rounding left out.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")

class BadRecord(Exception):
    """Its arguments are the input's position, the record's index and the rule."""

version: str
compiler: str
xsimd_version: tuple[int, int, int]
simd_target: str
has_openmp: bool
xla_handler: object | None

def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
def in_default_arithmetic(function: Callable[[], _T], /) -> _T: ...
def make_ufunc(kernel: str, name: str, doc: str, /) -> np.ufunc: ...
def kernel(name: str, /) -> object: ...
def map(
    kernel: object,
    inputs: tuple[Any, ...],
    weights: Any,
    score: float | None,
    table: NDArray[np.float64] | None,
    checked: bool,
    wanted: int,
    /,
) -> list[Any] | None: ...
def total(
    kernel: object,
    inputs: tuple[Any, ...],
    weights: Any,
    score: float | None,
    table: NDArray[np.float64] | None,
    checked: bool,
    data: int,
    summed: int,
    with_errors: bool,
    /,
) -> Any: ...
def sum_columns(identity: object, terms: NDArray[Any], summed: int, /) -> Any: ...
def descends(intercepts: NDArray[Any]) -> bool: ...
def intercept_gradient(
    level: NDArray[Any],
    highest: NDArray[Any],
    d_lower: NDArray[np.float64],
    d_upper: NDArray[np.float64],
    intercepts: int,
    /,
) -> NDArray[np.float64]: ...

# The passes of a regression; see cpp/bindings/fit/regression.cpp for the parts of the tuples.
_Floats = NDArray[np.float64]
_Covariates = tuple[tuple[_Floats, ...], _Floats, _Floats]

def largest(values: _Floats, /) -> float:
    """The greatest absolute value in a contiguous array; NaN unless all are finite."""

def design_scaling(
    columns: tuple[_Floats, ...],
    summaries: _Floats,
    weights: _Floats | None,
    n: int,
    total_weight: float,
    centred: bool,
    /,
) -> tuple[_Floats, _Floats, _Floats, int]: ...
def column_summaries(
    columns: tuple[_Floats, ...], weights: _Floats | None, n: int, /
) -> _Floats: ...
def design_gram(covariates: _Covariates, weights: _Floats | None, n: int, /) -> _Floats: ...
def censored_survey(
    records: tuple[Any, ...], /
) -> tuple[list[int], float, float, float, float, int]: ...
def censored_residual_moments(
    records: tuple[Any, ...],
    covariates: _Covariates,
    coef: _Floats,
    origin: float,
    unit: float,
    first: float,
    last: float,
    /,
) -> _Floats: ...
def censored_newton_system(
    records: tuple[Any, ...],
    covariates: _Covariates,
    coef: _Floats,
    scale: float,
    origin: float,
    unit: float,
    gram: _Floats | None,
    /,
) -> tuple[float, _Floats, _Floats]: ...

# The ordinal fit's passes: see cpp/bindings/fit/ordinal_bindings.cpp.
def ordinal_gather_rows(covariates: tuple[Any, ...], place: Any, rows: Any, /) -> None: ...
def ordinal_cells(records: object, parameters: Any, movements: bool, /) -> NDArray[np.float64]: ...
def ordinal_sums(
    records: object, parameters: Any, terms: Any, reflect: bool, ridge: float, keep_links: bool, /
) -> Any: ...
def ordinal_integrate(
    records: object, grouping: object, cells: Any, sigma: float, modes: Any, /
) -> tuple[NDArray[np.float64], ...] | None: ...
def ordinal_couple(
    grouping: object, factors: Any, reflected: Any, movements: Any, /
) -> NDArray[np.float64]: ...
def ordinal_advance(
    parameters: _Floats, step: _Floats, n_intercepts: int, linear: Any, /
) -> _Floats: ...
def skyline_eliminate(matrix: object, border: _Floats, corner: _Floats, /) -> bool: ...
def skyline_solve(
    factored: object, reduced: _Floats | None, root: _Floats | None, vector: _Floats, /
) -> _Floats: ...
def skyline_inverse_diagonal(factored: object, /) -> _Floats: ...
def skyline_backward_rows(factored: object, border: Any, /) -> None: ...
