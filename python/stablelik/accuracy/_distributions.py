"""The five standard distributions in mpmath, by their textbook formulas.

Nothing here shares a method with the kernels. The precision is the caller's to set.
"""

from abc import ABC, abstractmethod

from mpmath import mp

from ._rows import Real
from ._units import bits_of


class Distribution(ABC):
    """A distribution's functions. All but `score` and `score_slope` take infinities."""

    @abstractmethod
    def finite_cdf(self, x: Real) -> Real: ...

    @abstractmethod
    def finite_logpdf(self, x: Real) -> Real: ...

    @abstractmethod
    def inner_ppf(self, p: Real) -> Real: ...

    @abstractmethod
    def score(self, x: Real) -> Real:
        """The derivative of `logpdf`."""

    @abstractmethod
    def score_slope(self, x: Real) -> Real:
        """The derivative of `score`."""

    def finite_sf(self, x: Real) -> Real:
        return self.finite_cdf(-x)

    def tail_bits(self, x: Real) -> int:
        """The precision that second derivatives of a log cell lose at x."""
        return 6 * bits_of(x)

    def cdf(self, x: Real) -> Real:
        return self.finite_cdf(x) if mp.isfinite(x) else mp.mpf(x > 0)

    def sf(self, x: Real) -> Real:
        return self.finite_sf(x) if mp.isfinite(x) else mp.mpf(x < 0)

    def logcdf(self, x: Real) -> Real:
        return mp.log(self.cdf(x)) if x <= 0 else mp.log1p(-self.sf(x))

    def logsf(self, x: Real) -> Real:
        return mp.log(self.sf(x)) if x >= 0 else mp.log1p(-self.cdf(x))

    def logpdf(self, x: Real) -> Real:
        return self.finite_logpdf(x) if mp.isfinite(x) else mp.ninf

    def pdf(self, x: Real) -> Real:
        return mp.exp(self.logpdf(x))

    def ppf(self, p: Real) -> Real:
        if 0 < p < 1:
            return self.inner_ppf(p)
        return mp.ninf if p == 0 else mp.inf if p == 1 else mp.nan


def _exponential_tail_bits(x: Real) -> int:
    """A curvature of exp(−|x|) is left by terms of size 1, and matters until it underflows."""
    return int(1.45 * min(abs(x), 800)) + 4 * bits_of(x)


class Logistic(Distribution):
    def finite_cdf(self, x: Real) -> Real:
        return 1 / (1 + mp.exp(-x))

    def finite_logpdf(self, x: Real) -> Real:
        return -abs(x) - 2 * mp.log1p(mp.exp(-abs(x)))

    def pdf(self, x: Real) -> Real:
        odds = mp.exp(-abs(x))
        return odds / (1 + odds) ** 2

    def inner_ppf(self, p: Real) -> Real:
        return mp.log(p / (1 - p))

    def score(self, x: Real) -> Real:
        return -mp.tanh(x / 2)

    def score_slope(self, x: Real) -> Real:
        return -2 * self.pdf(x)

    def tail_bits(self, x: Real) -> int:
        return _exponential_tail_bits(x)


def erfcx(x: Real) -> Real:
    """exp(x²) erfc(x). mpmath's erfc overflows for huge x, where the asymptotic series is exact."""
    if x < 1000:
        return mp.exp(x * x) * (mp.erfc(x) if x > -1000 else 2)
    total, term, k = mp.zero, mp.one, 1
    while abs(term) > mp.eps:
        total += term
        term *= -k / (2 * x * x)
        k += 2
    return total / (x * mp.sqrt(mp.pi))


class Normal(Distribution):
    def finite_cdf(self, x: Real) -> Real:
        if abs(x) < 1000:
            return mp.erfc(-x / mp.sqrt(2)) / 2
        tail = erfcx(abs(x) / mp.sqrt(2)) * mp.exp(-x * x / 2) / 2
        return tail if x < 0 else 1 - tail

    def finite_logpdf(self, x: Real) -> Real:
        return -x * x / 2 - mp.log(2 * mp.pi) / 2

    def pdf(self, x: Real) -> Real:
        return mp.exp(-x * x / 2) / mp.sqrt(2 * mp.pi)

    def inverse_mills(self, x: Real) -> Real:
        if mp.isinf(x):
            return mp.inf if x < 0 else mp.zero
        return mp.sqrt(2 / mp.pi) / erfcx(-x / mp.sqrt(2))

    def inner_ppf(self, p: Real) -> Real:
        return mp.zero if 2 * p == 1 else self.ppf_of_log(mp.log(p))

    def ppf_of_log(self, logp: Real) -> Real:
        """The quantile of exp(logp), by Newton's method from below on the concave log CDF."""
        if not mp.ninf < logp < 0:
            return mp.ninf if logp < 0 else mp.inf if logp == 0 else mp.nan
        if logp > -0.5:
            return -self.ppf_of_log(mp.log(-mp.expm1(logp)))
        x, step = -mp.sqrt(-2 * logp), mp.inf
        while abs(step) > mp.sqrt(mp.eps) * max(1, abs(x)):
            step = (logp - self.logcdf(x)) / self.inverse_mills(x)
            x += step
        return x

    def score(self, x: Real) -> Real:
        return -x

    def score_slope(self, x: Real) -> Real:
        return -mp.one


class SmallestExtreme(Distribution):
    """F = 1 − exp(−exp(x))."""

    # Beyond this the tail is nothing beside any whose log is a double, and too dear to evaluate.
    _END = 720

    def finite_cdf(self, x: Real) -> Real:
        return -mp.expm1(-mp.exp(x)) if x < 0 else 1 - self.finite_sf(x)

    def finite_sf(self, x: Real) -> Real:
        return mp.exp(-mp.exp(x)) if x < self._END else mp.zero

    def logsf(self, x: Real) -> Real:
        return -mp.exp(x)

    def finite_logpdf(self, x: Real) -> Real:
        return x - mp.exp(x) if x < self._END else mp.ninf

    def inner_ppf(self, p: Real) -> Real:
        return mp.log(-mp.log1p(-p))

    def score(self, x: Real) -> Real:
        return -mp.expm1(x)

    def score_slope(self, x: Real) -> Real:
        return -mp.exp(x)

    def tail_bits(self, x: Real) -> int:
        return _exponential_tail_bits(x) * (2 if x > 0 else 1)


class LargestExtreme(Distribution):
    """F = exp(−exp(−x))."""

    _mirror = SmallestExtreme()

    def finite_cdf(self, x: Real) -> Real:
        return self._mirror.sf(-x)

    def finite_sf(self, x: Real) -> Real:
        return self._mirror.cdf(-x)

    def logcdf(self, x: Real) -> Real:
        return self._mirror.logsf(-x)

    def finite_logpdf(self, x: Real) -> Real:
        return self._mirror.logpdf(-x)

    def inner_ppf(self, p: Real) -> Real:
        return -mp.log(-mp.log(p))

    def score(self, x: Real) -> Real:
        return -self._mirror.score(-x)

    def score_slope(self, x: Real) -> Real:
        return self._mirror.score_slope(-x)

    def tail_bits(self, x: Real) -> int:
        return self._mirror.tail_bits(-x)


class Cauchy(Distribution):
    def finite_cdf(self, x: Real) -> Real:
        return mp.atan2(1, -x) / mp.pi

    def finite_logpdf(self, x: Real) -> Real:
        return mp.log(self.pdf(x))

    def pdf(self, x: Real) -> Real:
        return 1 / (mp.pi * (1 + x * x))

    def inner_ppf(self, p: Real) -> Real:
        return -mp.cospi(p) / mp.sinpi(p)

    def score(self, x: Real) -> Real:
        return -2 * x / (1 + x * x)

    def score_slope(self, x: Real) -> Real:
        return 2 * (x * x - 1) / (1 + x * x) ** 2


NORMAL = Normal()

LINKS: dict[str, Distribution] = {
    "logit": Logistic(),
    "probit": NORMAL,
    "loglog": LargestExtreme(),
    "cloglog": SmallestExtreme(),
    "cauchit": Cauchy(),
}
