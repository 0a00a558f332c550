"""The functions on Dask collections: each chunk goes through the same code as a NumPy array.

This package is imported only once an argument turns out to be lazy.
"""

from ._observations import observations_state, plain_blocks
from ._totals import intercept_gradient, model_total, sum
from ._values import model_fields

__all__ = [
    "intercept_gradient",
    "model_fields",
    "model_total",
    "observations_state",
    "plain_blocks",
    "sum",
]
