"""Randomized quantile residuals of an ordinal fit."""

from typing import Any

import numpy as np

from .. import links, special
from .._fit import Floats


def normal_scores(link_name: str, cells: Floats, uniform: Floats) -> Floats:
    """Φ⁻¹(P(Y < y) + uniform × P(Y = y)), from the smaller tail and in log space."""
    link: Any = getattr(links, link_name)
    lower, upper, width = cells
    log_cell = link.log_cell(lower, upper, width)
    below = np.logaddexp(link.logsf(upper), np.log(uniform) + log_cell)
    above = np.logaddexp(link.logcdf(lower), np.log1p(-uniform) + log_cell)
    scores: Floats = special.ndtri_exp(np.minimum(below, above))
    return np.where(below < above, scores, -scores)
