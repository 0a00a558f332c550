"""Without its constant, a Poisson term may be finite though its two parts overflow."""

import pytest
from mpmath import mp, mpf

import stablelik as sl


@pytest.mark.parametrize(
    ("count", "eta"), [(3.3e305, 709.78), (6e305, 710.5), (1e308, 716.0), (1e308, 1e4)]
)
def test_from_eta(count, eta):
    with mp.workprec(200):
        exact = float(mpf(count) * eta - mp.exp(eta))
    assert sl.poisson.pointwise(count, eta=eta, constant=False) == pytest.approx(exact, rel=1e-13)


def test_from_the_mean():
    count, mean = 3.3e305, 1.7e308
    with mp.workprec(200):
        exact = float(count * mp.log(mean) - mean)
    assert sl.poisson.pointwise(count, mean, constant=False) == pytest.approx(exact, rel=1e-14)
