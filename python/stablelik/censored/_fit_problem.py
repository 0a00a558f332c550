"""The censored log-likelihood as a problem for Newton's method.

The parameters are the coefficients of the standardised covariates, followed by the scale. Steps
are taken in Olsen's coordinates, coef/scale and 1/scale, in which an untruncated log-likelihood is
concave. Those coordinates are set up afresh about each iterate, which changes no Newton step but
avoids cancellation when the scale is small beside the coefficients. A step (δ, t) leads to

    scale' = scale / (1 + t),    coef' = coef + scale' δ.

Truncated records may have their maximum far along a ridge, on which the scale grows while the
location falls away from the data. The ridge is curved in Olsen's coordinates, so the search would
crawl. It is straight in the coordinates in which the limiting model is log-linear:

    normal:   coef/scale² and 1/scale², so scale' = scale/√(1 + 2t), coef' = coef + δ scale'²/scale
    Weibull:  the log hazard and 1/scale, so that the intercept also gains scale' (log(1 + t) − t).

All three agree to first order, so the gradient is the same and the information nearly so.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._errors import ConvergenceError, DomainError
from .._fit import (
    DensePoint,
    Design,
    Floats,
    Maximum,
    Problem,
    Stop,
    find_basis,
    largest,
    maximize,
    scipy_linalg,
)
from ._fit_causes import flat_cause, scale_cause
from ._fit_data import Data
from ._fit_outcome import Outcome
from ._fit_result import LINKS, Borrowed, CensoredFit

_EPSILON = 2.0**-52
# The mean and standard deviation of Z, which turn least squares into starting values.
_MOMENTS = {
    "probit": (0.0, 1.0),
    "logit": (0.0, math.pi / math.sqrt(3)),
    "cloglog": (-np.euler_gamma, math.pi / math.sqrt(6)),
}
# A scale is as good as 0 when rounding moves eta by this fraction of it, and as good as infinite
# at this multiple of its least-squares value.
_COARSEST_RESOLUTION = 1e-3
_WIDEST_SCALE = 1e9
# On the ridge of a truncated fit, the scale counts as infinite from this multiple on, if the Newton
# step still points beyond every scale. Much further out, rounding hides the ridge.
_END_OF_RIDGE = {"probit": 30.0, "cloglog": 1e4}
# The share of 1/scale, or of its square, that a step must leave.
_LEAST_KEPT = 0.1
# A direction with this share of the largest curvature is flat to within rounding.
_SINGULAR = 1e-13
# A large fit starts from a sample. The stride is prime, so that it shares no period with a design.
_SAMPLE_STRIDE = 61
_SAMPLE_PER_PARAMETER = 100


@dataclass
class RidgePoint(DensePoint):
    """A point whose step has t >= `least_t`. A step that is held there is the best such step, so
    the coefficients keep to the ridge while the scale grows."""

    least_t: float

    def solve(self, damping: float) -> Floats | None:
        step = super().solve(damping)
        if step is None or damping > 0 or step[-1] >= self.least_t:
            return step
        slope = self.gradient[:-1] - self.information[:-1, -1] * self.least_t
        return np.append(np.linalg.solve(self.information[:-1, :-1], slope), self.least_t)


class CensoredProblem(Problem[DensePoint]):
    """With the weights of a `bulk`, the coordinates and the start come from those records."""

    def __init__(self, outcome: Outcome, design: Design, bulk: Floats | None) -> None:
        weights = outcome.weights if bulk is None else bulk
        weight = outcome.total_weight if bulk is None else float(bulk.sum())
        self.outcome = outcome if bulk is None else outcome.reweighted(outcome.weights)
        self.design = design
        self.basis = basis = find_basis(design, weights)
        self.total_weight, self.omitted_constant = outcome.total_weight, outcome.log_jacobian
        self.weight_unit = outcome.weight_unit
        self.intercept = design.encoder.intercept
        link = LINKS[outcome.dist]
        self.ridge = link if outcome.truncated and link in _END_OF_RIDGE else None
        #: Steps are linear in 1/scale to this power.
        self.power = 2 if self.ridge == "probit" else 1
        self.names = ["Intercept"] * self.intercept + list(design.names)
        if basis.rotation is None:
            self.covariates = (design.columns, basis.centre, basis.spread)
            self.gram = basis.gram * weight
        else:
            ones = np.ones_like(basis.spread)
            self.covariates = (tuple(basis.standardize(design)), 0 * ones, ones)
            self.gram = _core.design_gram(self.covariates, weights, design.n_records)
        # The compiled passes always have a constant column; a fit without an intercept skips it.
        self.used = slice(0 if self.intercept else 1, None)
        self.rough_coef, self.rough_scale = self._least_squares(
            outcome if bulk is None else outcome.reweighted(bulk), weight
        )

    def _least_squares(self, outcome: Outcome, weight: float) -> tuple[Floats, float]:
        """A regression on each record's value, limit or midpoint. It only starts the search."""
        gram = self.gram[self.used, self.used]
        coef, solve = np.zeros(len(self.names)), scipy_linalg().lapack.dgesv
        # The sum of squares cancels when the fit is close; the residuals' own regression does not.
        for _ in range(3):
            products, squares = outcome.residual_moments(self.covariates, self._padded(coef))
            correction = solve(gram, products[self.used])[2] if len(coef) else coef
            coef += correction
            variance = squares - float(correction.dot(products[self.used]))
            if variance > 1e-10 * squares:
                break
        mean, deviation = _MOMENTS[LINKS[self.outcome.dist]]
        floor = 8 * self._rounding(coef.tolist()) / _COARSEST_RESOLUTION
        scale = math.sqrt(max(variance, 0.0) / weight) / deviation
        scale = max(scale, floor) if "exact" in self.outcome.counts or scale > floor else 1.0
        if self.intercept:
            coef[0] -= mean * scale
        return coef, scale or 1.0

    def _padded(self, coef: Floats) -> Floats:
        return coef if self.intercept else np.concatenate([[0.0], coef])

    def _rounding(self, coef: list[float]) -> float:
        """A bound on the rounding error of a typical record's eta."""
        return _EPSILON * (sum(map(abs, coef)) + self.outcome.magnitude)

    def start(self, coef: Floats | None, scale: float | None) -> tuple[Floats, DensePoint]:
        """The first iterate, from the user's values where there are any."""
        parameters = np.array([*self.rough_coef.tolist(), self.rough_scale])
        if coef is not None:
            slopes = coef[int(self.intercept) :]
            parameters[int(self.intercept) : -1] = self.basis.to_internal(slopes)
            if self.intercept:
                parameters[0] = coef[0] + self.basis.centre @ slopes - self.outcome.origin
            parameters[:-1] /= self.outcome.unit
        elif self._starts_from_sample:
            parameters = self._fit_sample(parameters)
        if scale is not None:
            parameters[-1] = scale / self.outcome.unit
        # Newton's method walks down an exponential tail one scale at a time, so the scale is
        # widened until no record lies that far out.
        for _ in range(100):
            point = self.evaluate(parameters)
            if point.gradient[-1] > -10 * self.total_weight and math.isfinite(point.value):
                break
            parameters[-1] *= 4
        return parameters, point

    @property
    def _starts_from_sample(self) -> bool:
        """Not under truncation, where the start may decide which maximum is found."""
        least = _SAMPLE_STRIDE * _SAMPLE_PER_PARAMETER * (len(self.names) + 1)
        return self.design.n_records >= least and not self.outcome.truncated

    def _fit_sample(self, parameters: Floats) -> Floats:
        """The maximum for a sample of the records, if it has one, which saves whole passes."""
        sample = copy.copy(self)
        sample.outcome = self.outcome.thinned(_SAMPLE_STRIDE)
        columns, centre, spread = self.covariates
        sample.covariates = tuple(column[::_SAMPLE_STRIDE] for column in columns), centre, spread
        try:
            found = maximize(sample, parameters, tol=1e-3, max_iter=8)
        except ConvergenceError:
            return parameters
        return self.advance(found.parameters, found.step)

    def evaluate(self, parameters: Floats) -> DensePoint:
        value, gradient, information = self.outcome.newton_system(
            self.covariates, self.gram, self._padded(parameters[:-1]), parameters.item(-1)
        )
        if not self.intercept:
            gradient, information = gradient[1:], information[1:, 1:]
        if self.ridge is None:
            return DensePoint(value, gradient, information)
        if self.ridge == "probit":
            information[-1] += gradient
            information[:-1, -1] = information[-1, :-1]
        else:
            information[-1, -1] += gradient[:-1] @ self._constant
        return RidgePoint(value, gradient, information, (_LEAST_KEPT - 1) / self.power)

    @cached_property
    def _constant(self) -> Floats:
        """The coefficients that add 1 to every eta, or come nearest without an intercept."""
        gram = self.gram[self.used]
        return np.asarray(np.linalg.solve(gram[:, self.used], gram[:, 0]), np.float64)

    def advance(self, parameters: Floats, step: Floats) -> Floats:
        scale, t = parameters.item(-1), step.item(-1)
        kept = 1 + self.power * t
        moved: Floats = parameters + scale / kept * step
        moved[-1] = scale / kept ** (1 / self.power)
        if self.ridge == "cloglog":
            moved[:-1] += moved[-1] * (math.log1p(t) - t) * self._constant
        return moved

    def resolution(self, parameters: Floats) -> float:
        *coef, scale = parameters.tolist()
        return min(self._rounding(coef) / scale, _COARSEST_RESOLUTION)

    def longest_step(self, parameters: Floats, step: Floats) -> float:
        t = step.item(-1)
        if t > 0 and self.resolution(parameters) >= _COARSEST_RESOLUTION:
            return 0.0
        if t < 0 and parameters.item(-1) > _WIDEST_SCALE * self.rough_scale:
            return 0.0
        if self._is_beyond_every_scale(parameters, t):
            return 0.0
        # The scale grows at most tenfold. Eta moves by at most 1,000 scales, or its own size.
        size = largest(step)
        reach = 1000 if size <= 1000 else max(1000, largest(parameters) / parameters.item(-1))
        return 1 / max(1.0, self.power * t / (_LEAST_KEPT - 1), size / reach)

    def _is_beyond_every_scale(self, parameters: Floats, t: float) -> bool:
        """Whether, at the end of a ridge, the Newton step would make 1/scale negative."""
        if self.ridge is None or self.power * t > _LEAST_KEPT - 1:
            return False
        if parameters.item(-1) < _END_OF_RIDGE[self.ridge] * self.rough_scale:
            return False
        step = DensePoint.solve(self.evaluate(parameters), 0.0)
        return step is not None and self.power * step.item(-1) <= -1

    def explain(self, stop: Stop, parameters: Floats, step: Floats) -> str | None:
        if stop is Stop.START:
            return None
        point, growth = self.evaluate(parameters), parameters[-1] / self.rough_scale
        return scale_cause(self.outcome, stop, point.value, growth, step[-1]) or flat_cause(
            self.outcome, self.design, self.basis, point.information, stop, growth
        )

    def _to_user(self, parameters: Floats) -> tuple[Floats, float, float]:
        """The user's coefficients and scale, and eta at the centre of the covariates."""
        coef = parameters[:-1] * self.outcome.unit
        slopes = coef[int(self.intercept) :]
        slopes[:] = self.basis.to_user(slopes)
        eta_at_centre = 0.0
        if self.intercept:
            eta_at_centre = coef.item(0) + self.outcome.origin
            coef[0] = eta_at_centre - self.basis.centre.dot(slopes)
        return coef, parameters.item(-1) * self.outcome.unit, eta_at_centre

    def last_iterate(self, parameters: Floats, point: DensePoint) -> dict[str, Any]:
        coef, scale, _ = self._to_user(parameters)
        return {"coef": coef, "scale": scale, "loglik": self._loglik(point)}

    def _loglik(self, point: DensePoint) -> float:
        return (point.value + self.outcome.log_jacobian) * self.weight_unit

    def refuse_one_sided(self) -> None:
        """With an intercept, records that are all open on one side have no maximum."""
        kinds = set(self.outcome.counts) - {"unbounded"}
        if not kinds:
            raise DomainError("No record has a finite bound, so there is nothing to fit.")
        if self.intercept and kinds in ({"left-censored"}, {"right-censored"}):
            raise ConvergenceError(
                f"No maximum exists: all records are {kinds.pop()}, so the likelihood rises for "
                "ever as the predictions move past the limits.",
                self.last_iterate(*self.start(None, None)),
            )

    def _as_found(self, maximum: Maximum[DensePoint]) -> Callable[[], bool]:
        """Tells whether the records still give, to the bit, the sums that they gave the fit."""
        parameters, point, summaries = maximum.parameters, maximum.point, self.design.summaries()

        def is_unchanged() -> bool:
            again = self.evaluate(parameters)
            return (
                again.value == point.value
                and np.array_equal(again.gradient, point.gradient)
                and np.array_equal(replace(self.design).summaries(), summaries)
            )

        return is_unchanged

    def result(self, maximum: Maximum[DensePoint], data: Data) -> tuple[CensoredFit, float]:
        """The fit, and the size of its largest internal standard error for a unit of weight."""
        point = maximum.point
        lapack = scipy_linalg().lapack
        # The covariance is root @ root'. Standard errors are the norms of root's rows, which can
        # be held even where the units are so extreme that variances cannot.
        root, failed = lapack.dtrtri(lapack.dpotrf(point.information)[0])
        error = largest(root.ravel("K"))
        condition = error * math.sqrt(largest(point.information.ravel()))
        if failed or not condition <= _SINGULAR**-0.5:
            growth = maximum.parameters[-1] / self.rough_scale
            cause = (
                flat_cause(
                    self.outcome, self.design, self.basis, point.information, Stop.STALLED, growth
                )
                or "the information matrix is singular"
            )
            last = self.last_iterate(maximum.parameters, point)
            raise ConvergenceError(f"No unique maximum exists: {cause}.", last, maximum.n_iter)
        coef, scale, eta_at_centre = self._to_user(self.advance(maximum.parameters, maximum.step))

        root *= scale / math.sqrt(self.weight_unit)
        slopes = root[int(self.intercept) : -1]
        slopes[:] = self.basis.to_user(slopes)
        if self.intercept:
            root[0] -= self.basis.centre.dot(slopes)
        root[-1] *= -1
        errors = np.hypot.reduce(root, axis=1, initial=0.0)
        with np.errstate(over="ignore", invalid="ignore"):
            joint_cov = root.dot(root.T)

        loglik = self._loglik(point)
        fit = CensoredFit(
            coef=coef,
            se=errors[:-1],
            cov=joint_cov[:-1, :-1].copy(),
            names=self.names,
            loglik=loglik,
            aic=2 * len(errors) - 2 * loglik,
            n_iter=maximum.n_iter,
            scale=scale,
            scale_se=float(errors[-1]),
            joint_cov=joint_cov,
            dist=self.outcome.dist,
            counts=self.outcome.counts,
            total_weight=self.total_weight * self.weight_unit,
            truncated=self.outcome.truncated,
            _encoder=self.design.encoder,
            _centre=self.basis.centre,
            _eta_at_centre=eta_at_centre,
            _has_offset=data.offset is not None,
            _borrowed=Borrowed(data, self._as_found(maximum)),
        )
        return fit, error * math.sqrt(self.total_weight)
