"""What the censored and ordinal fits share: designs, Newton's method and reports."""

from ._basis import Basis, find_basis
from ._columns import Floats, check_aligned, read_vector, read_weights
from ._design import Design, Encoder, read_design
from ._newton import DensePoint, Maximum, Point, Problem, Stop, maximize
from ._report import (
    Estimates,
    Summary,
    coefficient_rows,
    critical_value,
    format_number,
    format_p_value,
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
    "check_aligned",
    "coefficient_rows",
    "critical_value",
    "find_basis",
    "format_number",
    "format_p_value",
    "maximize",
    "read_design",
    "read_vector",
    "read_weights",
]
