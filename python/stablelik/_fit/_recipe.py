"""What a fit remembers of a formula, as plain data, and the limit on a model's size."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from .._errors import DomainError

#: The information matrix is dense, so memory grows as the square of this and time as its cube.
MAX_COEFFICIENTS = 5000


@dataclass(frozen=True)
class Recipe:
    """Enough to make a formula's columns again for new records.

    An expression is one operand of a term, such as ``age`` or ``bs(dose, df=4)``.
    """

    #: Each term's expressions, with whether each is a "lookup", "python" code or a "literal".
    terms: list[list[tuple[str, str]]]
    #: The type of each variable: "boolean", "integer", "real", "factor", or None if it is unknown.
    variables: dict[str, str | None]
    #: The categories of the variables that are ordered.
    orders: dict[str, NDArray[Any]]
    #: The levels of the expressions that are factors.
    levels: dict[str, NDArray[Any]]
    #: The knots, centres and so on of formulaic's transforms.
    transforms: dict[str, Any]
    #: An expression that cannot be evaluated again, because it depends on the other records.
    unrepeatable: str | None


def check_size(n_coefficients: int, cause: str) -> None:
    if n_coefficients > MAX_COEFFICIENTS:
        raise DomainError(f"A fit takes at most {MAX_COEFFICIENTS:,} coefficients, but {cause}.")
