"""The likelihood-ratio test."""

import math
from typing import NamedTuple, Self


class _Test(NamedTuple):
    statistic: float
    df: float
    p_value: float


class LikelihoodRatio(_Test):
    """Twice the gain in log-likelihood, its degrees of freedom, and the chi-squared p-value.

    The p-value is the upper tail, computed directly, and holds for large samples. Where there is no
    test, it and the statistic are NaN, and `reason` says why; else `reason` is None.

    >>> test = sl.ordinal.fit([3, 4, 3, 2, 3, 1, 2, 1], [1, 2, 3, 4, 5, 6, 7, 8]).lr_test()
    >>> test._fields, round(test.statistic, 3)
    (('statistic', 'df', 'p_value'), 7.145)
    """

    __module__ = "stablelik.ordinal"
    reason: str | None = None

    @classmethod
    def untested(cls, df: float, reason: str) -> Self:
        test = cls(math.nan, df, math.nan)
        test.reason = reason
        return test

    def __repr__(self) -> str:
        text = super().__repr__()
        return text if self.reason is None else f"{text[:-1]}, reason={self.reason!r})"


def likelihood_ratio(larger: float, smaller: float, df: float) -> LikelihoodRatio:
    from scipy.special import chdtrc

    statistic = 2 * (larger - smaller)
    # When the two fits agree, rounding may leave the statistic just below 0.
    return LikelihoodRatio(
        statistic, df, float(chdtrc(df, statistic)) if statistic > 0 < df else 1.0
    )
