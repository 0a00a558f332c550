"""That the elementwise functions behave as NumPy's own do. Their digits are in test_accuracy.py."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import stablelik as sl

log_ndtr, logdiffexp = sl.special.log_ndtr, sl.special.logdiffexp
LINKS = [sl.links.get(name) for name in ("logit", "probit", "loglog", "cloglog", "cauchit")]
MEMBERS = ("cdf", "sf", "logcdf", "logsf", "pdf", "logpdf", "ppf")
UFUNCS = [getattr(sl.special, name) for name in sl.special.__all__]
UFUNCS += [getattr(link, member) for link in LINKS for member in MEMBERS]
SIZES = [1, 7, 32, 33, 513, 70_001]


def values(n):
    return np.random.default_rng(n).normal(0, 3, n)


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_is_a_ufunc_that_pickles_and_passes_nan_quietly(ufunc):
    assert isinstance(ufunc, np.ufunc)
    assert pickle.loads(pickle.dumps(ufunc)) is ufunc
    with np.errstate(all="raise"):
        for at in range(ufunc.nin):
            assert np.isnan(ufunc(*[np.nan if i == at else 0.5 for i in range(ufunc.nin)]))


@pytest.mark.parametrize("n", SIZES)
def test_an_element_depends_on_its_argument_alone(n):
    x = values(n)
    expected = log_ndtr(x)
    assert_array_equal(expected[:40], [log_ndtr(element) for element in x[:40]])
    assert_array_equal(log_ndtr(x[::-1]), expected[::-1])
    assert_array_equal(log_ndtr(x[1::3]), expected[1::3])
    assert_array_equal(log_ndtr(np.broadcast_to(x[0], n)), np.full(n, expected[0]))
    unaligned = np.empty(8 * n + 1, np.uint8)[1:].view(float)
    unaligned[:] = x
    assert_array_equal(log_ndtr(unaligned), expected)


@pytest.mark.parametrize("n", SIZES)
def test_out_and_where(n):
    x = values(n)
    expected, out = log_ndtr(x), np.full(2 * n + 2, 7.0)
    log_ndtr(x, out=out[1:-1:2])
    assert_array_equal(out[1:-1:2], expected)
    assert (out[::2] == 7).all()
    assert out[-1] == 7
    assert_array_equal(log_ndtr(x, out=np.zeros(n), where=x > 0), np.where(x > 0, expected, 0))


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize(
    ("source", "target"),
    [
        (np.s_[:], np.s_[:]),
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[::-1], np.s_[:]),
        (np.s_[-2::-1], np.s_[:0:-1]),
        (np.s_[:-1:2], np.s_[1::2]),
    ],
)
def test_overlap(n, source, target, on_threads):
    def overlapping():
        x = values(n)
        return log_ndtr(x[source], out=x[target])

    for result in on_threads(overlapping):
        assert_array_equal(result, log_ndtr(values(n)[source]))


def test_reduce_and_accumulate():
    terms = np.concatenate([[10.0], -np.abs(values(600))])
    running = [terms[0]]
    for term in terms[1:]:
        running.append(logdiffexp(running[-1], term))
    assert_array_equal(logdiffexp.accumulate(terms), running)
    assert logdiffexp.reduce(terms) == running[-1]


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int16, np.int64, np.float16, ">f8"])
def test_other_types_give_float64(dtype):
    x = (np.arange(20_000) % 2).astype(dtype)
    assert_array_equal(log_ndtr(x), log_ndtr(x.astype(float)), strict=True)


@pytest.mark.parametrize("n", SIZES)
def test_float32_is_rounded_once(n):
    x = values(n).astype(np.float32) * 8
    with np.errstate(under="ignore"):
        expected = log_ndtr(x.astype(float)).astype(np.float32)
    with np.errstate(all="raise"):
        assert_array_equal(log_ndtr(x), expected, strict=True)


@pytest.mark.parametrize("n", SIZES)
def test_invalid_is_reported_from_any_thread(n, on_threads):
    p = np.full(n, 0.3)
    p[-1] = 1.5

    def call():
        with pytest.warns(RuntimeWarning, match="invalid value encountered in ndtri"):
            return sl.special.ndtri(p)

    for result in on_threads(call):
        assert_array_equal(np.isnan(result), p > 1)


def test_labelled_arrays_pass_through():
    series = pd.Series([-40.0, 0.0], index=["a", "b"], name="z")
    expected = log_ndtr(series.to_numpy())
    pd.testing.assert_series_equal(log_ndtr(series), pd.Series(expected, series.index, name="z"))
    labelled = xr.DataArray(series.to_numpy(), coords={"time": [1, 2]})
    xr.testing.assert_identical(log_ndtr(labelled), labelled.copy(data=expected))


@given(st.floats(-1e150, 5))
def test_ndtri_exp_inverts_log_ndtr(x):
    assert sl.special.ndtri_exp(log_ndtr(x)) == pytest.approx(x, rel=4e-15, abs=1e-15)


@given(st.floats(allow_nan=False))
def test_the_two_tails_add_to_one(x):
    assert np.logaddexp(log_ndtr(x), log_ndtr(-x)) == pytest.approx(0, abs=5e-16)


@given(st.floats(-700, 700))
def test_log1mexp_undoes_log1pexp(x):
    assert sl.special.log1mexp(-sl.special.log1pexp(x)) == pytest.approx(
        -sl.special.log1pexp(-x), rel=2e-15 * max(1, abs(x)), abs=0
    )
