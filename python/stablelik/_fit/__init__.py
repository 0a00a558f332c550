"""What the censored and ordinal fits share: designs, Newton's method and reports."""

from .._core import largest
from ._basis import Basis, find_basis
from ._blas import scipy_linalg, serial_blas
from ._columns import (
    BLANKS,
    Floats,
    Indices,
    Rows,
    check_frequencies,
    count_records,
    find_levels,
    match_levels,
    read_clusters,
    read_labels,
    read_new_offset,
    read_probabilities,
    read_thresholds,
    read_vector,
    read_weights,
    refuse_column_name,
    to_numbers,
    unit_of_weight,
)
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
from ._tables import Column, read_column, read_table
from ._tests import LikelihoodRatio, likelihood_ratio

__all__ = [
    "BLANKS",
    "Basis",
    "Column",
    "DensePoint",
    "Design",
    "Encoder",
    "Estimates",
    "Floats",
    "Indices",
    "LikelihoodRatio",
    "Maximum",
    "Point",
    "Problem",
    "Rows",
    "Stop",
    "Summary",
    "ascent_direction",
    "check_frequencies",
    "coefficient_rows",
    "count_records",
    "critical_value",
    "find_basis",
    "find_levels",
    "fit_despite_remote",
    "format_number",
    "format_p_value",
    "largest",
    "likelihood_ratio",
    "list_names",
    "match_levels",
    "maximize",
    "read_clusters",
    "read_column",
    "read_design",
    "read_labels",
    "read_new_offset",
    "read_probabilities",
    "read_table",
    "read_thresholds",
    "read_vector",
    "read_weights",
    "refuse_column_name",
    "scipy_linalg",
    "serial_blas",
    "to_numbers",
    "unit_of_weight",
]
