"""The result of a censored regression."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .. import links, residuals
from .._errors import DomainError
from .._fit import (
    Design,
    Encoder,
    Estimates,
    Floats,
    Summary,
    coefficient_rows,
    critical_value,
    format_number,
    read_new_offset,
    read_probabilities,
    read_thresholds,
)
from .._labels import check_rows_aligned
from .._stored import FORMAT, read_state
from ._fit_data import Data
from ._likelihood import LOGARITHMIC

#: The distribution of Z in each family.
LINKS = {
    "normal": "probit",
    "logistic": "logit",
    "lognormal": "probit",
    "loglogistic": "logit",
    "weibull": "cloglog",
}


class Borrowed(NamedTuple):
    """Data that may be the caller's own arrays, and the check that they have not changed."""

    data: Data
    is_unchanged: Callable[[], bool]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CensoredFit(Estimates):
    """A fitted censored regression. Its pickle holds no records, unless from `with_data`.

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

    __module__ = "stablelik.censored"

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
    _has_offset: bool
    _borrowed: Borrowed | None = None
    _owned: Data | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "estimates": self._public_members(),
            "encoder": self._encoder.to_plain(),
            "centre": self._centre,
            "eta_at_centre": self._eta_at_centre,
            "has_offset": self._has_offset,
            "data": self._owned and self._owned.to_plain(),
        }

    def __setstate__(self, state: Any) -> None:
        state = read_state("CensoredFit", state)
        encoder = Encoder.from_plain(state["encoder"])
        vars(self).update(
            state["estimates"],
            _encoder=encoder,
            _centre=state["centre"],
            _eta_at_centre=state["eta_at_centre"],
            _has_offset=state["has_offset"],
            _owned=state["data"] and Data.from_plain(state["data"], encoder),
        )

    def with_data(self) -> Self:
        """This fit with its own copy of the records, which its pickle then holds too.

        >>> import pickle
        >>> obs = sl.Observations.left_censored([1.0, 1.4, 2.9, 3.1], censored=[1, 0, 0, 0])
        >>> stored = pickle.dumps(sl.censored.fit(obs, [1, 2, 3, 4]).with_data())
        >>> pickle.loads(stored).residuals(rng=0).shape
        (4,)
        """
        return replace(self, _owned=self._data("with_data").copy(), _borrowed=None)

    def _data(self, method: str) -> Data:
        if self._owned is not None:
            return self._owned
        if self._borrowed is None:
            raise DomainError(
                f"{method}() needs the fitted records, and this fit was stored without them. "
                "Pickle fit.with_data() to keep them."
            )
        if not self._borrowed.is_unchanged():
            raise DomainError(
                f"{method}() needs the fitted records, which have been changed since the fit. "
                "Fit again, or keep fit.with_data() before changing them."
            )
        return self._borrowed.data

    def residuals(self, *, rng: Any = None, repeats: int | None = None) -> Floats:
        """`sl.residuals.randomized` of the fitted records: standard normal under the model.

        They are NaN where the weight is 0. `rng` is a seed or a NumPy generator; `repeats` adds a
        leading axis of independent draws.

        >>> obs = sl.Observations.left_censored([1.0, 1.4, 2.9, 3.1], censored=[1, 0, 0, 0])
        >>> sl.censored.fit(obs, [1, 2, 3, 4]).residuals(rng=0)[1:].round(2)
        array([-0.46,  1.52, -0.86])
        """
        data = self._data("residuals")
        eta = self._eta(data.design) + (0 if data.offset is None else data.offset)
        prediction = np.exp(eta) if LOGARITHMIC[self.dist] else eta
        options = {"dist": self.dist, "truncation": data.truncation, "rng": rng, "repeats": repeats}
        scores = residuals.randomized(data.obs, prediction, self.scale, **options)
        return data.design.rows.spread(scores)

    def _eta(self, design: Design) -> Floats:
        eta = design.times(self.coef[int(self._encoder.intercept) :], self._centre)
        eta += self._eta_at_centre
        return eta

    def predict_eta(self, X: Any = None, *, offset: Any = None) -> Floats:
        """The linear predictor of each record: coef[0] + X @ coef[1:] + offset.

        X is of the kind that the fit took; a frame's columns are matched by name, and a formula
        is applied with the fit's levels and knots. A fit that had an offset needs one here.

        >>> obs = sl.Observations.left_censored([1.0, 1.4, 2.9, 3.1], censored=[1, 0, 0, 0])
        >>> result = sl.censored.fit(obs, [1, 2, 3, 4], dist="lognormal")
        >>> result.predict_eta([1, 5]).round(3)
        array([-0.108,  1.751])
        """
        check_rows_aligned({"X": X, "offset": offset})
        design = self._encoder.encode(X, n_records=1 if offset is None else np.size(offset))
        return self._eta(design) + read_new_offset(
            offset, design.n_records, needed=self._has_offset
        )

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

    def predict_survival(self, X: Any, y: Any, *, offset: Any = None) -> Floats:
        """P(Y > y) before censoring and truncation: a row per record, a column per y.

        One y gives a vector. Other arguments are as in `predict_eta`.

        >>> obs = sl.Observations.left_censored([1.0, 1.4, 2.9, 3.1], censored=[1, 0, 0, 0])
        >>> result = sl.censored.fit(obs, [1, 2, 3, 4], dist="lognormal")
        >>> result.predict_survival([5], [5, 6]).round(3)
        array([[0.813, 0.4  ]])
        """
        values = read_thresholds(y).astype(np.float64)
        if LOGARITHMIC[self.dist]:
            values = np.log(values, out=np.full(values.shape, -np.inf), where=values > 0)
        z = np.add.outer(-self.predict_eta(X, offset=offset), values) / self.scale
        survival: Floats = getattr(links, LINKS[self.dist]).sf(z)
        return survival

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
