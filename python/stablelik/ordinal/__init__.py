"""Ordinal likelihoods and regression.

With K levels numbered 0 to K - 1 and K - 1 descending intercepts,
P(Y >= j) = F(intercepts[j - 1] + eta + effect_j). This is the convention of R's ``rms::orm``. R's
``clm`` and statsmodels write P(Y <= j) = F(θ_j - eta): there θ = -intercepts, and loglog and
cloglog swap.
"""

from .._fit import LikelihoodRatio
from ._fit import fit
from ._likelihood import derivatives, gradient, loglik, pointwise
from ._result import OrdinalFit

__all__ = ["LikelihoodRatio", "OrdinalFit", "derivatives", "fit", "gradient", "loglik", "pointwise"]
