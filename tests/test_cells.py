"""Properties of cells, and the ordinal likelihood on them. Their digits are in test_accuracy.py."""

import math
import pickle

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import stablelik as sl

MIRROR = {
    "logit": "logit",
    "probit": "probit",
    "cauchit": "cauchit",
    "loglog": "cloglog",
    "cloglog": "loglog",
}
links = st.sampled_from(list(MIRROR)).map(sl.links.get)
positions = st.floats(-40, 40) | st.floats(-1e6, 1e6)
widths = st.floats(-300, 3).map(lambda exponent: 10**exponent) | st.floats(0.01, 5)
every_link = pytest.mark.parametrize("link", [sl.links.get(name) for name in MIRROR], ids=repr)


@given(links, st.lists(positions, max_size=12))
def test_the_cells_of_a_partition_sum_to_one(link, cuts):
    ends = np.array([-inf, *sorted(cuts), inf])
    assert math.fsum(link.cell(ends[:-1], ends[1:])) == pytest.approx(1, abs=1e-15)
    assert math.fsum(np.exp(link.log_cell(ends[:-1], ends[1:]))) == pytest.approx(1, abs=2e-15)


@given(links, positions, widths)
def test_mirror_images_agree(link, lower, width):
    here = link.cell_derivatives(lower, lower + width, width)
    there = sl.links.get(MIRROR[link.name]).cell_derivatives(-(lower + width), -lower, width)
    assert_allclose(
        [here.value, here.d_lower, here.d_shift, here.d2_lower, here.d2_shift],
        [there.value, -there.d_upper, -there.d_shift, there.d2_upper, there.d2_shift],
        rtol=1e-13,
        atol=1e-280,
        equal_nan=False,
    )


@given(links, positions, widths)
def test_the_value_has_the_same_bits_at_every_order(link, lower, width):
    cell = (lower, lower + width, width)
    for order in 0, 1, 2:
        assert link.cell_derivatives(*cell, order=order).value == link.log_cell(*cell)


@every_link
def test_no_cell_of_extreme_ends_has_a_nan(link):
    sizes = [0, 5e-324, 1e-300, 1e-20, 1, 30, 709, 710, 750, 1e6, 1e154, 1e200, 1.7e308, inf]
    ends = np.array(sizes + [-size for size in sizes])
    lower, upper = np.meshgrid(ends, ends)
    lower, upper = lower[lower <= upper], upper[lower <= upper]
    assert not np.isnan(link.cell(lower, upper)).any()
    for name, field in vars(link.cell_derivatives(lower, upper)).items():
        assert not np.isnan(field).any(), (name, lower[np.isnan(field)], upper[np.isnan(field)])
        for end, values in ("lower", lower), ("upper", upper):
            assert end not in name or not field[np.isinf(values)].any(), name


@every_link
def test_members_follow_numpy(link):
    for member in link.cell, link.log_cell, lambda *cell: link.cell_derivatives(*cell).d2_shift:
        for cell in (nan, 1.0), (0.0, nan), (-inf, inf, nan), (nan, inf):
            assert np.isnan(member(*cell))
        for cell in (1.0, 0.0), (1.0, 0.0, 1.0), (0.0, 1.0, -1.0), (inf, 0.0):
            with pytest.warns(RuntimeWarning, match="invalid value"):
                assert np.isnan(member(*cell))
    assert pickle.loads(pickle.dumps(link)) is link is sl.links.get(link.name.upper())


def test_effects_stay_apart_from_eta():
    effects = [0.0, 8e-16]
    assert 10 + effects[0] == 10 + effects[1]
    terms = sl.ordinal.pointwise(1, [1e-5, 0.0], 10.0, effect_upper=effects)
    with mp.workdps(60):
        cells = [mp.sigmoid(mp.mpf(10) + 1e-5 + effect) - mp.sigmoid(10) for effect in effects]
        assert_allclose(terms, [float(mp.log(cell)) for cell in cells], rtol=4e-16)
    assert terms[0] < terms[1]


@every_link
def test_ordinal_records_are_cells(link):
    intercepts, eta = np.array([1.5, 0.25, -1.0]), np.array([0.5, -0.25, 0.0, 2.0, 1.0])
    level, highest = [0, 1, 3, 1, 0], [0, 1, 3, 2, 3]
    cells = link.cell_derivatives(
        np.add([1.5, 0.25, -inf, -1, -inf], eta), np.add([inf, 1.5, -1, 1.5, inf], eta)
    )
    terms = sl.ordinal.derivatives(level, intercepts, eta, link=link, highest=highest)
    assert list(vars(terms)) == [name.replace("shift", "eta") for name in vars(cells)]
    assert_array_equal(list(vars(terms).values()), list(vars(cells).values()))


@every_link
def test_gradient_is_the_slope_of_the_total(link):
    rng = np.random.default_rng(3)
    level = rng.integers(0, 5, 700)
    intercepts, eta = np.array([2.0, 0.7, -0.3, -1.5]), rng.normal(size=700)
    options = {
        "link": link,
        "highest": np.minimum(level + rng.integers(0, 2, 700), 4),
        "effect_lower": rng.uniform(-0.1, 0.1, 700),
        "weights": rng.integers(0, 3, 700),
    }
    found = sl.ordinal.gradient(level, intercepts, eta, **options)
    assert found.value == sl.ordinal.loglik(level, intercepts, eta, **options)
    assert_array_equal(found.d_eta, sl.ordinal.derivatives(level, intercepts, eta, **options).d_eta)
    steps = 1e-5 * np.eye(4)
    up, down = (sl.ordinal.loglik(level, intercepts + s, eta, **options) for s in (steps, -steps))
    assert_allclose(found.d_intercepts, (up - down) / 2e-5, rtol=1e-6)


@pytest.mark.parametrize("draws", [2, 3])
def test_intercepts_may_have_leading_axes(draws):
    level, eta = np.array([0, 2, 1]), np.array([0.1, 0.2, 0.3])
    intercepts = np.array([1.0, -1.0]) + np.arange(draws)[:, None]
    for layout in intercepts, np.asfortranarray(intercepts), intercepts.astype(np.int8):
        together = sl.ordinal.gradient(level, layout, eta)
        assert_array_equal(sl.ordinal.loglik(level, layout, eta), together.value)
        for draw, row in enumerate(intercepts):
            for name, field in vars(sl.ordinal.gradient(level, row, eta)).items():
                assert_array_equal(vars(together)[name][draw], field)


def test_ties_single_levels_and_invalid_draws():
    assert sl.ordinal.pointwise(1, [0.0, 0.0], 0.0) == -inf
    assert sl.ordinal.loglik([0, 0], [], 0.3) == 0
    intercepts = [[1, 0, -1], [1, -1, 0], [nan, 0, -1]]
    totals = sl.ordinal.loglik([0, 1], intercepts, 0.0, invalid="-inf")
    assert_array_equal(np.isneginf(totals), [False, True, True])
    assert sl.ordinal.loglik(1, [1, 0], 0.0, effect_lower=2.0, invalid="-inf") == -inf
    with pytest.raises(sl.DomainError, match=r"level\[1\] is 7"):
        sl.ordinal.loglik([0, 7], [0, 1], 0.0, invalid="-inf")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"level": [0, bad]}, r"level\[1\] is") for bad in (-1, 3, 0.5, nan, inf, 2**62, 1e300)),
        ({"highest": [0, 0]}, r"highest\[1\] is 0"),
        ({"highest": [3, 1]}, r"highest\[0\] is 3"),
        ({"intercepts": [-1.0, 1.0]}, r"intercepts\[1\] is 1.0.*descend"),
        ({"intercepts": [[1, 0], [0, 1]]}, r"intercepts\[1, 1\] is 1"),
        ({"intercepts": [inf, 0.0]}, r"intercepts\[0\] is inf"),
        ({"intercepts": [1.0, nan, 0.0]}, r"intercepts\[1\] is nan"),
        ({"intercepts": [nan]}, r"intercepts\[0\] is nan"),
        ({"intercepts": 1.0}, "must be an array"),
        ({"eta": [0.0, nan]}, r"eta\[1\] is nan"),
        ({"eta": np.zeros((2, 1))}, "eta is a column"),
        ({"effect_lower": [0.0, 2.5]}, "negative width"),
        ({"effect_upper": [0.0, nan]}, r"effect_upper\[1\] is nan"),
    ],
)
def test_bad_ordinal_input(arguments, message):
    for verb in sl.ordinal.pointwise, sl.ordinal.gradient:
        with pytest.raises(sl.DomainError, match=message):
            verb(**{"level": [0, 1], "intercepts": [1.0, -1.0], "eta": 0.0, **arguments})


def test_cell_derivatives_broadcast_like_a_ufunc():
    lower, upper = np.zeros((3, 1)), np.arange(1.0, 4.0)
    terms = sl.links.logit.cell_derivatives(lower, upper)
    np.testing.assert_array_equal(terms.value, sl.links.logit.log_cell(lower, upper), strict=True)


def test_a_nan_effect_is_refused_at_an_open_end_too():
    with pytest.raises(sl.DomainError, match=r"effect_lower\[2\] is nan"):
        sl.ordinal.loglik([0, 1, 2], [1, 0], 0, effect_lower=[0, 0, np.nan])
