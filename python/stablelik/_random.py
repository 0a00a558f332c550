"""The uniform draws of randomized residuals."""

from typing import Any

import numpy as np

from ._arguments import Floats

#: A draw of 0 would score -inf. It is moved here, to the middle of its step of 2^-53.
LEAST_FRACTION = 2.0**-54


def derived_seed(rng: Any) -> int:
    """A seed for a stream that has nothing in common with that of a seed or a Generator.

    People simulate data and randomize scores with one seed. From the same stream, a record's draw
    would be the very number that made its own noise or its neighbour's.
    """
    return int(np.random.default_rng(rng).random() * 2**53)


def draw_fractions(rng: Any, shape: tuple[int, ...]) -> Floats:
    """Uniform draws that are never 0 or 1."""
    fractions = np.random.default_rng(derived_seed(rng)).random(shape)
    np.maximum(fractions, LEAST_FRACTION, out=fractions)
    return fractions
