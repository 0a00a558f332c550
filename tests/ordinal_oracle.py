"""A slow, dense statement of the ordinal model in SciPy, which shares no code with the fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import special

LINKS = ["logit", "probit", "loglog", "cloglog", "cauchit"]
CDF = {
    "logit": special.expit,
    "probit": special.ndtr,
    "loglog": lambda x: np.exp(-np.exp(-x)),
    "cloglog": lambda x: -np.expm1(-np.exp(x)),
    "cauchit": lambda x: 0.5 + np.arctan(x) / np.pi,
}
NOISE = {
    "logit": lambda rng, n: rng.logistic(size=n),
    "probit": lambda rng, n: rng.normal(size=n),
    "loglog": lambda rng, n: -rng.gumbel(size=n),
    "cloglog": lambda rng, n: rng.gumbel(size=n),
    "cauchit": lambda rng, n: rng.standard_cauchy(size=n),
}


def simulate(seed, n, link="logit", coef=(0.8, -0.5)):
    """Covariates, and a continuous outcome whose intercept at y is −y."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, len(coef)))
    return X, X @ np.array(coef) + NOISE[link](rng, n), rng


def level_ranges(levels, lower, upper):
    """The first and last level in each record: limits are excluded, and intervals are closed."""
    first = np.where(
        upper == np.inf, np.searchsorted(levels, lower, "right"), np.searchsorted(levels, lower)
    )
    last = np.where(
        lower == -np.inf, np.searchsorted(levels, upper), np.searchsorted(levels, upper, "right")
    )
    return first, last - 1


@dataclass
class Oracle:
    """Parameters are the intercepts, coef, the effects (by rows if free) and the groups' SD."""

    first: Any
    last: Any
    X: Any
    link: str = "logit"
    weights: Any = 1.0
    offset: Any = 0.0
    Z: Any = None
    shape: Any = None
    groups: Any = None
    nodes: int = 7
    penalty: Any = None
    modes: Any = 0.0

    @staticmethod
    def pack(fit):
        effects = fit.gamma.ravel() if fit.constraint_coef is None else fit.constraint_coef
        sd = [] if fit.group_sd is None else [fit.group_sd]
        return np.concatenate([fit.intercepts, fit.coef, effects, sd])

    def split(self, theta):
        count, p = self.last.max(), self.X.shape[1]
        return theta[:count], theta[count : count + p], theta[count + p :]

    def ends(self, theta):
        """Each record's lower and upper end."""
        intercepts, coef, rest = self.split(theta)
        rest = rest if self.groups is None else rest[:-1]
        eta = self.X @ coef + self.offset
        found = []
        for index in (self.last, self.first - 1):
            inside = np.clip(index, 0, len(intercepts) - 1)
            end = intercepts[inside] + eta
            if self.shape is not None:
                end = end + self.shape[inside] * (self.Z @ rest)
            elif self.Z is not None:
                end = end + (rest.reshape(len(intercepts), -1)[inside] * self.Z).sum(axis=1)
            found.append(np.where(index < 0, np.inf, np.where(index > inside, -np.inf, end)))
        return found

    def terms(self, theta):
        """The log-likelihood of each record before weighting, or of each group."""
        lower, upper = self.ends(theta)
        cdf = CDF[self.link]
        if self.groups is None:
            return np.log(cdf(upper) - cdf(lower))

        def posterior(v):
            shift = theta[-1] * v[self.groups]
            cells = cdf(upper + shift) - cdf(lower + shift)
            with np.errstate(divide="ignore"):
                return np.bincount(self.groups, self.weights * np.log(cells)) - v**2 / 2

        mode, h = np.zeros(self.groups.max() + 1) + self.modes / (theta[-1] or 1), 0.03
        for _ in range(5):
            far_left, left, centre, right, far_right = (
                posterior(mode + k * h) for k in range(-2, 3)
            )
            curvature = (30 * centre - 16 * (left + right) + far_left + far_right) / (12 * h * h)
            mode = mode + (8 * (right - left) - far_right + far_left) / (12 * h) / curvature
        self.modes = theta[-1] * mode
        nodes, weights = hermegauss(self.nodes)
        values = np.array([posterior(mode + x / np.sqrt(curvature)) + x * x / 2 for x in nodes])
        shares = (weights / weights.sum())[:, None]
        return special.logsumexp(values, b=shares, axis=0) - np.log(curvature) / 2

    def loglik(self, theta):
        return float(np.sum(self.terms(theta) * (self.weights if self.groups is None else 1)))

    def objective(self, theta):
        coef = self.split(theta)[1]
        return self.loglik(theta) - (0 if self.penalty is None else coef @ self.penalty @ coef / 2)

    def scores(self, theta, h=1e-5):
        steps = h * np.eye(len(theta))
        return np.array([self.terms(theta + d) - self.terms(theta - d) for d in steps]).T / (2 * h)

    def newton(self, theta, h=1e-3):
        """The remaining Newton step and the covariance, by central differences."""
        f, steps = self.objective, h * np.eye(len(theta))
        centre = f(theta)
        up, down = (np.array([f(theta + sign * d) for d in steps]) for sign in (1, -1))
        bends = up + down - 2 * centre
        hessian = np.diag(bends)
        for i, j in zip(*np.tril_indices(len(theta), -1), strict=True):
            both = f(theta + steps[i] + steps[j]) + f(theta - steps[i] - steps[j]) - 2 * centre
            hessian[i, j] = hessian[j, i] = (both - bends[i] - bends[j]) / 2
        cov = np.linalg.inv(-hessian / h**2)
        return cov @ (up - down) / (2 * h), cov


def logit_information(first, last, X, intercepts, coef):
    """The exact gradient and dense information of a logit fit with parallel effects."""
    count, n = len(intercepts), len(X)
    ends = np.concatenate([[np.inf], intercepts, [-np.inf]])
    indicators = np.eye(count + 2)[:, 1:-1]
    slopes, bends = [], np.zeros((count + len(coef),) * 2)
    upper, lower = (special.expit(ends[slot] + X @ coef) for slot in (first, last + 1))
    for slot, cdf, sign in ((first, upper, 1), (last + 1, lower, -1)):
        design = np.hstack([indicators[slot], X])
        slope = sign * cdf * (1 - cdf) / (upper - lower)
        slopes.append(slope.reshape(n, 1) * design)
        bends += slopes[-1].T @ ((1 - 2 * cdf).reshape(n, 1) * design)
    scores = slopes[0] + slopes[1]
    return scores.sum(axis=0), scores.T @ scores - bends
