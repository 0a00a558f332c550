"""The exceptions that stablelik raises."""

from typing import Any


class DomainError(ValueError):
    """An argument is outside the domain of a model.

    The message names the argument, the first bad index, its value and the rule that it breaks.

    >>> import stablelik as sl
    >>> issubclass(sl.DomainError, ValueError)
    True
    """

    __module__ = "stablelik"
    #: If one entry is at fault: the argument's name, the index, the value and the rule.
    entry: tuple[str, tuple[int, ...], object, str] | None = None


class ConvergenceError(RuntimeError):
    """A fit has not reached a maximum. The message names the cause.

    Attributes:
        last_iterate: Where the search stopped, in the data's units and under the names that the
            result would have had (``"coef"``, ``"scale"``, ``"loglik"`` and so on).
        n_iter: The number of steps taken.

    >>> import stablelik as sl
    >>> obs = sl.Observations.left_censored([1.0, 2.0, 3.0], censored=True)
    >>> try:
    ...     sl.censored.fit(obs)
    ... except sl.ConvergenceError as error:
    ...     sorted(error.last_iterate)
    ['coef', 'loglik', 'scale']
    """

    __module__ = "stablelik"

    def __init__(
        self, message: str, last_iterate: dict[str, Any] | None = None, n_iter: int = 0
    ) -> None:
        super().__init__(message)
        self.last_iterate = {} if last_iterate is None else last_iterate
        self.n_iter = n_iter
