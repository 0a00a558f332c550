"""The result of a censored regression."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import links
from .._arguments import check_aligned
from .._fit import (
    Encoder,
    Estimates,
    Floats,
    Summary,
    coefficient_rows,
    critical_value,
    format_number,
    read_probabilities,
    read_vector,
)
from ._likelihood import LOGARITHMIC

#: The distribution of Z in each family.
LINKS = {
    "normal": "probit",
    "logistic": "logit",
    "lognormal": "probit",
    "loglogistic": "logit",
    "weibull": "cloglog",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CensoredFit(Estimates):
    """A fitted censored regression. It holds none of the data, and can be pickled.

    Attributes:
        coef: The coefficients of eta, the intercept first.
        se, cov: Their standard errors and covariance matrix.
        names: Their names.
        scale, scale_se: The scale and its standard error; that of log(scale) is their ratio.
        joint_cov: The covariance matrix of the coefficients followed by the scale.
        loglik: The maximum log-likelihood, on the data's own scale.
        aic: −2 loglik + 2 (the number of coefficients + 1).
        n_iter: The number of Newton steps.
        dist: The name of the distribution.
        counts: The number of records of each kind, such as "exact", leaving out those of weight 0.
        total_weight: The sum of the weights.
        truncated: Whether the fit had a truncation range.

    >>> import stablelik as sl
    >>> obs = sl.Observations.right_censored([3.0, 5.0, 6.0, 9.0, 9.0], event=[1, 1, 1, 1, 0])
    >>> result = sl.censored.fit(obs, dist="weibull")
    >>> result.names, result.counts
    (['Intercept'], {'exact': 4, 'right-censored': 1})
    """

    scale: float
    scale_se: float
    joint_cov: Floats
    dist: str
    counts: dict[str, int]
    total_weight: float
    truncated: bool
    _encoder: Encoder
    # eta is formed about the covariates' means, so that a column of timestamps costs no digits.
    _centre: Floats
    _eta_at_centre: float

    def predict_eta(self, X: Any = None, *, offset: Any = None) -> Floats:
        """The linear predictor of each record: coef[0] + X @ coef[1:] + offset.

        X is of the kind that the fit took; a frame's columns are matched by name, and a formula
        is applied with the fit's levels and knots. The offset is 0 unless it is given here.

        >>> obs = sl.Observations.left_censored([1.0, 1.4, 2.9, 3.1], censored=[1, 0, 0, 0])
        >>> result = sl.censored.fit(obs, [1, 2, 3, 4], dist="lognormal")
        >>> result.predict_eta([1, 5]).round(3)
        array([-0.108,  1.751])
        """
        check_aligned([("X", X), ("offset", offset)])
        design = self._encoder.encode(X, n_records=1 if offset is None else np.size(offset))
        eta = design.times(self.coef[int(self._encoder.intercept) :], self._centre)
        eta += self._eta_at_centre
        shift = read_vector("offset", offset, design.n_records)
        return eta if shift is None else eta + shift

    def predict(self, X: Any = None, *, offset: Any = None) -> Floats:
        """The `prediction` of each record: eta, or exp(eta) in the log families.

        This is what `sl.censored.loglik`, `sl.residuals` and `sl.plot` take. It describes Y before
        censoring and truncation: the median, or for "weibull" the 63.2% point. Arguments are as
        in `predict_eta`.

        >>> obs = sl.Observations.left_censored([1.0, 1.4, 2.9, 3.1], censored=[1, 0, 0, 0])
        >>> result = sl.censored.fit(obs, [1, 2, 3, 4], dist="lognormal")
        >>> result.predict([1, 5]).round(3)
        array([0.898, 5.763])
        """
        eta = self.predict_eta(X, offset=offset)
        return np.exp(eta) if LOGARITHMIC[self.dist] else eta

    def predict_quantile(self, X: Any, q: Any, *, offset: Any = None) -> Floats:
        """Quantiles of Y before censoring and truncation: a row per record, a column per q.

        They are eta + scale × F⁻¹(q), or its exponential in the log families, for q in [0, 1].
        One number q gives a vector. Other arguments are as in `predict_eta`.

        >>> obs = sl.Observations.left_censored([1.0, 1.4, 2.9, 3.1], censored=[1, 0, 0, 0])
        >>> result = sl.censored.fit(obs, [1, 2, 3, 4], dist="lognormal")
        >>> result.predict_quantile([5], [0.25, 0.5]).round(3)
        array([[5.175, 5.763]])
        """
        spread = self.scale * getattr(links, LINKS[self.dist]).ppf(read_probabilities(q))
        quantiles: Floats = np.add.outer(self.predict_eta(X, offset=offset), spread)
        return np.exp(quantiles) if LOGARITHMIC[self.dist] else quantiles

    def summary(self, level: float = 0.95) -> Summary:
        """A report to print, or to show in a notebook, with intervals at this level.

        The interval for the scale is formed on its log, so it stays positive.

        >>> obs = sl.Observations.left_censored([1.0, 1.4, 2.9, 3.1], censored=[1, 0, 0, 0])
        >>> result = sl.censored.fit(obs, [1, 2, 3, 4], dist="lognormal")
        >>> result.summary().splitlines()[0]
        'Censored regression: lognormal'
        """
        n_records = sum(self.counts.values())
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.counts.items())
        facts = [("Records", f"{n_records:,} ({kinds})")]
        if self.total_weight != n_records:
            facts.append(("Total weight", f"{self.total_weight:,.10g}"))
        facts += [
            ("Log-likelihood", f"{self.loglik:.4f}"),
            ("AIC", f"{self.aic:.4f}"),
            ("Newton steps", str(self.n_iter)),
        ]
        factor = math.exp(min(critical_value(level) * self.scale_se / self.scale, 700))
        scale = [self.scale, self.scale_se, self.scale / factor, self.scale * factor]
        estimate, error, lower, upper = map(format_number, scale)
        rows = coefficient_rows(self.names, self.coef, self.se, level)
        rows.append(["(scale)", estimate, error, "", "", lower, upper])
        notes = ["The coefficients act on log Y."] if LOGARITHMIC[self.dist] else []
        title = f"Censored regression: {self.dist}{', truncated' if self.truncated else ''}"
        return Summary.build(title, facts, [rows], notes)

    def __repr__(self) -> str:
        return (
            f"<CensoredFit: {self.dist}, {len(self.coef)} coefficients, scale {self.scale:.5g}, "
            f"loglik {self.loglik:.4f}; see .summary()>"
        )
