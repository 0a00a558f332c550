"""The catalogue's descriptions are true of the kernels."""

import pickle

import numpy as np
import pytest
from scipy import stats

import stablelik as sl
from stablelik.censored._likelihood import _model

PEERS = {
    "logit": stats.logistic,
    "probit": stats.norm,
    "loglog": stats.gumbel_r,
    "cloglog": stats.gumbel_l,
}


@pytest.mark.parametrize("name", [each["name"] for each in sl._core.links])
def test_a_link_is_the_reflection_of_its_mirror(name):
    link, x = getattr(sl.links, name), np.linspace(-3, 3, 13)
    np.testing.assert_allclose(link.cdf(x), link.mirror.sf(-x), rtol=1e-14)


@pytest.mark.parametrize("name", PEERS)
def test_a_link_knows_its_variance(name):
    assert sl.links.get(name).variance == pytest.approx(PEERS[name].var(), rel=1e-15)


def test_a_model_keeps_its_kind_on_the_way_to_another_process():
    """Only a truncated model moves its range onto a record that float32 has put outside it."""
    model = pickle.loads(pickle.dumps(_model("normal", "prediction", True)))
    y = np.float32([0.7])
    expected = stats.truncnorm.logpdf(y[0], y[0], np.inf)
    assert model.pointwise((y, y, 0.0, 1.0, 0.7, np.inf)) == pytest.approx(expected, rel=1e-6)
