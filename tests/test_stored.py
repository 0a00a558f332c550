"""Pickles: those of every earlier format still open, and today's name no private class."""

import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import stablelik as sl

STORED = Path(__file__).parent / "stored"
SAMPLES = [
    pytest.param(folder / f"{name}.pickle", answers, id=f"{folder.name}/{name}")
    for folder in sorted(STORED.glob("format-*"))
    for name, answers in json.loads((folder / "answers.json").read_text()).items()
]
PUBLIC = {
    "stablelik Observations",
    "stablelik.ordinal OrdinalFit",
    "stablelik.ordinal LikelihoodRatio",
    "stablelik.censored CensoredFit",
    "stablelik.binomial BinomialFit",
    "stablelik.poisson PoissonFit",
}


def named_in(stored):
    return {name for code, name, _ in pickletools.genops(stored) if code.name == "GLOBAL"}


@pytest.mark.parametrize(("path", "answers"), SAMPLES)
def test_a_stored_result_gives_its_answers(path, answers):
    if pd.__version__ < "3" and b"StringDtype" in path.read_bytes():
        pytest.skip("it holds an index of pandas 3, which an older pandas cannot open")
    opened = sl.load(path)
    stored_again = pickle.dumps(opened, protocol=2)
    for it in opened, pickle.loads(stored_again):
        for question, answer in answers.items():
            assert_allclose(eval(question, {"it": it}), answer, 1e-8, 1e-11, err_msg=question)
    assert getattr(opened, "summary", opened.__repr__)()
    foreign = {name for name in named_in(stored_again) if not name.startswith(("numpy", "_"))}
    assert foreign
    assert foreign <= PUBLIC


def test_a_newer_format_is_refused():
    obs = sl.Observations(1, 2)
    with pytest.raises(ValueError, match="format 99, by a newer release"):
        obs.__setstate__(obs.__getstate__() | {"format": 99})


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(6, 0, -2),
        pd.Index(["a", "c", "b"], name="id"),
        pd.MultiIndex.from_arrays([[1, 1, 2], ["a", "b", "a"]]),
        pd.date_range("2020", periods=3, tz="UTC"),
        pd.CategoricalIndex(["b", "a", "a"]),
    ],
)
def test_observations_keep_their_labels(index):
    y = pd.Series([1.0, 2.0, 3.0], index)
    for values in [y] if index.nlevels > 1 else [y, xr.DataArray(y)]:
        obs = pickle.loads(pickle.dumps(sl.Observations(values, values)))
        assert sl.censored.loglik(obs, values, 1.0) < 0
        with pytest.raises(sl.DomainError, match="different"):
            sl.censored.loglik(obs, values[::-1], 1.0)


def test_a_censored_fit_stores_its_records_only_if_asked():
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    weights = np.ones(5000)
    fit = sl.censored.fit(sl.Observations(x + noise, x + noise + 1), x, weights=weights)
    scores, whole = fit.residuals(rng=0), fit.with_data()
    assert len(pickle.dumps(fit)) < 2000
    with pytest.raises(sl.DomainError, match=r"stored without them.*with_data"):
        pickle.loads(pickle.dumps(fit)).residuals()
    for array, changed in (x, x[::-1].copy()), (weights, 1 + (x > 2)):
        before, array[:] = array.copy(), changed
        with pytest.raises(sl.DomainError, match="changed since the fit"):
            fit.residuals()
        assert_array_equal(pickle.loads(pickle.dumps(whole)).residuals(rng=0), scores)
        array[:] = before
    assert_array_equal(fit.residuals(rng=0), scores)
