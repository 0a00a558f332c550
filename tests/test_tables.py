"""Every row of the kernels' tables, at both of its ends, where its error peaks."""

import numpy as np
import pytest

from stablelik.accuracy._measure import answers, truths
from stablelik.accuracy.families import table

ROWS = {row.name: row for row in table()}


def halfway(low, high, steps):
    return (np.arange(low * steps, high * steps) + 0.5) / steps


NORMAL = np.concatenate(
    [
        halfway(-40, 0, 8),
        halfway(0, 8, 64),
        halfway(8, 10, 128),
        halfway(10, 39, 8),
        [-40, 8, 10, 39],
    ]
)
JOINS = {
    "special.log_ndtr": NORMAL,
    "special.inverse_mills": NORMAL,
    "special.ndtr": -NORMAL[NORMAL > 0],
    "special.ndtri": np.outer(2.0 ** np.arange(-15, -1), halfway(1, 2, 32)).ravel(),
    "special.log1pexp": np.append(halfway(-38, 0, 16), -38),
}


def beside(points):
    return np.concatenate([np.nextafter(points, -np.inf), np.nextafter(points, np.inf)])


def assert_within_limit(row, inputs, limit=None):
    errors = truths(row, inputs)[row.name].errors(answers(row, inputs)[0][row.name])
    assert errors.max() <= (limit or row.functions[row.name].bound), inputs[:, errors.argmax()]


@pytest.mark.parametrize("name", JOINS)
def test_both_sides_of_every_join(name):
    assert_within_limit(ROWS[name], beside(JOINS[name])[np.newaxis])


@pytest.mark.parametrize("exponent", [-1060, -1022, -1, 0, 1, 1019, 1023])
def test_the_logarithm_at_the_joins_of_its_table(exponent):
    x = beside(np.ldexp(halfway(1, 2, 16), exponent))
    assert_within_limit(ROWS["special.xlogy"], np.array([np.ones_like(x), x]), limit=1.5)
