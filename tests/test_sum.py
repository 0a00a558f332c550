import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import stablelik as sl


def ill_conditioned(rng, n):
    """Terms over many magnitudes that nearly cancel."""
    half = rng.normal(size=n // 2) * 10 ** rng.uniform(-8, 8, n // 2)
    return rng.permutation(np.concatenate([half, -half * (1 + 2e-16), np.ones(n % 2)]))


def assert_within_limit(total, terms):
    exact = math.fsum(terms)
    assert abs(total - exact) <= np.spacing(abs(exact)) + 1e-24 * np.abs(terms).sum()


@pytest.mark.parametrize("n", [0, 1, 15, 16, 17, 511, 512, 513, 8192, 8193, 300_001])
def test_meets_its_limit(n):
    rng = np.random.default_rng(n)
    x, weights = ill_conditioned(rng, n), rng.integers(0, 3, n)
    assert_within_limit(sl.sum(x), x)
    assert_within_limit(sl.sum(x, weights=weights), x * weights)


@given(st.lists(st.floats(-1e300, 1e300), max_size=80))
def test_any_terms(terms):
    assert_within_limit(sl.sum(terms), np.array(terms))


@pytest.mark.parametrize(
    "shape", [(3, 5), (7, 40), (16, 33), (100, 300), (513, 17), (9000, 13), (17000, 2), (0, 20)]
)
def test_an_axis_gives_the_bits_of_each_line_alone(shape):
    x = ill_conditioned(np.random.default_rng(1), math.prod(shape)).reshape(shape)
    expected = [sl.sum(column.copy()) for column in x.T]
    for layout in x, np.asfortranarray(x), x[::-1].copy()[::-1]:
        np.testing.assert_array_equal(sl.sum(layout, axis=0), expected)
        np.testing.assert_array_equal(sl.sum(layout.T, axis=-1), expected)
        np.testing.assert_array_equal(sl.sum(layout, 0, weights=np.ones(len(x))), expected)
        assert sl.sum(layout) == sl.sum(x.ravel())


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2), (2, 1), (), (0, 1, 2)])
@pytest.mark.parametrize(
    "dtype", [np.int8, np.uint16, np.int64, np.float16, np.float32, ">f8", bool]
)
def test_axes_and_types(axis, dtype):
    x = np.random.default_rng(2).integers(0, 100, (4, 5, 14)).astype(dtype)
    total = sl.sum(x, axis)
    np.testing.assert_array_equal(total, x.astype(float).sum(axis), strict=True)


def test_float32_is_summed_in_double():
    assert sl.sum(np.ones((20_000_000, 2), np.float32), axis=0)[0] == 20_000_000


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ([1.0, np.inf], np.inf),
        ([1.0] * 1000 + [-np.inf], -np.inf),
        ([np.inf, -np.inf], np.nan),
        ([np.nan] + [1.0] * 600, np.nan),
        ([1e308] * 40, np.inf),
        ([1e308, -1e308] * 100, 0.0),
    ],
)
def test_non_finite_as_a_plain_sum(terms, expected):
    np.testing.assert_equal(sl.sum(terms), expected)
    np.testing.assert_array_equal(sl.sum(np.outer(terms, np.ones(20)), axis=0), [expected] * 20)


def test_weights():
    assert sl.sum([1.0, -np.inf, np.nan], weights=[2, 0, 0]) == 2
    square = np.array([[1.0, 2.0], [3.0, 4.0]])
    np.testing.assert_array_equal(sl.sum(square, 0, weights=[1, 10]), [31, 42])
    np.testing.assert_array_equal(sl.sum(square, 1, weights=[1, 10]), [21, 43])
    assert sl.sum(square, weights=0.5) == 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sl.sum(np.ones((3, 2)), 0, weights=[1, 1, -2]), r"weights\[2\] is -2"),
        (lambda: sl.sum(np.ones((2, 2)), 0, weights=[[1, np.nan], [1, 1]]), r"weights\[0, 1\]"),
        (lambda: sl.sum([1, 2, 3], weights=[1, 2]), "do not broadcast"),
        (lambda: sl.sum(np.ones((3, 1)), weights=np.ones(3)), "column"),
        (lambda: sl.sum(np.ma.array([1, 2], mask=[0, 1])), r"x\[1\] is masked"),
        (lambda: sl.sum(pd.Series([1, 2]), weights=pd.Series([1, 2], [1, 0])), "indexes"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sl.DomainError, match=message):
        call()


def test_a_vector_of_weights_is_aligned_with_the_axis_that_it_lies_along():
    frame = pd.DataFrame([[1.0, 2.0], [3.0, 4.0]], index=["r", "s"], columns=["a", "b"])
    rows, columns = pd.Series([1, 10], frame.index), pd.Series([1, 10], frame.columns)
    for convert in lambda same: same, xr.DataArray:
        x, by_row = (
            convert(frame.rename_axis(index="row", columns="column")),
            rows.rename_axis("row"),
        )
        by_row, by_column = convert(by_row), convert(columns.rename_axis("column"))
        assert sl.sum(x, 0, weights=by_row).tolist() == [31, 42]
        assert sl.sum(x, 1, weights=by_column).tolist() == [21, 43]
        for axis, weights in (0, by_column), (1, by_row), (0, by_row[::-1]):
            with pytest.raises(sl.DomainError, match="matched by position"):
                sl.sum(x, axis, weights=weights)
