"""A call on no records still checks the arguments that do hold values."""

import sys
from typing import Any

import numpy as np

#: For each input, a value that is valid whatever the other inputs are, where that is not 0.
_ALWAYS_VALID = {
    "obs.lower": -np.inf,
    "obs.upper": np.inf,
    "obs.lloq": -np.inf,
    "obs.uloq": np.inf,
    "truncation[0]": -np.inf,
    "truncation[1]": np.inf,
    "scale": 1.0,
    "trials": sys.float_info.max,
    "effect_lower": -sys.float_info.max,
    "effect_upper": sys.float_info.max,
}


def with_stand_ins(named: dict[str, Any]) -> tuple[Any, ...]:
    """The arrays, with a valid number in the place of each one that is empty."""
    valid = _ALWAYS_VALID | {"highest": named.get("the number of intercepts")}
    return tuple(x if x.size else valid.get(name, 0.0) for name, x in named.items())
