"""What the censored and ordinal fits share: designs, Newton's method and reports."""

from .._core import largest
from ._basis import Basis, find_basis
from ._blas import scipy_linalg, serial_blas
from ._columns import Floats, count_records, read_probabilities, read_vector, read_weights
from ._design import Design, Encoder, read_design
from ._newton import DensePoint, Maximum, Point, Problem, Stop, ascent_direction, maximize
from ._remote import fit_despite_remote
from ._report import (
    Estimates,
    Summary,
    coefficient_rows,
    critical_value,
    format_number,
    format_p_value,
    list_names,
)

__all__ = [
    "Basis",
    "DensePoint",
    "Design",
    "Encoder",
    "Estimates",
    "Floats",
    "Maximum",
    "Point",
    "Problem",
    "Stop",
    "Summary",
    "ascent_direction",
    "coefficient_rows",
    "count_records",
    "critical_value",
    "find_basis",
    "fit_despite_remote",
    "format_number",
    "format_p_value",
    "largest",
    "list_names",
    "maximize",
    "read_design",
    "read_probabilities",
    "read_vector",
    "read_weights",
    "scipy_linalg",
    "serial_blas",
]
