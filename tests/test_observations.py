import pickle

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

import stablelik as sl
from stablelik import Observations


def assay():
    return Observations.from_limits(
        [nan, 0.5, 2.0, 99.0],
        lloq=[0.4, 0.5, 0.5, 0.5],
        below=[1, 0, 0, 0],
        uloq=9,
        above=[0, 0, 0, 1],
    )


def test_from_limits():
    obs = assay()
    assert_array_equal(obs.lower, [-inf, 0.5, 2, 9])
    assert_array_equal(obs.upper, [0.4, 0.5, 2, inf])
    assert_array_equal(obs.below, [True, False, False, False], strict=True)
    assert_array_equal(obs.above, [False, False, False, True], strict=True)
    assert_array_equal(obs.lloq, [0.4, 0.5, 0.5, 0.5])
    assert_array_equal(obs.uloq, [9.0] * 4, strict=True)


def test_one_sided_constructors():
    left = Observations.left_censored([1, 2], censored=[True, False])
    assert (left.lower.tolist(), left.upper.tolist(), left.lloq) == ([-inf, 2], [1, 2], None)
    for flags in {"censored": [1.0, 0.0]}, {"event": [False, True]}:
        right = Observations.right_censored([1, 2], **flags)
        assert (right.lower.tolist(), right.upper.tolist()) == ([1, 2], [inf, 2])


def test_a_flagged_value_may_be_missing_in_any_way():
    for values in pd.array([None, 1.0], "Float64"), [None, 1.0], np.ma.array([5, 1.0], mask=[1, 0]):
        assert_array_equal(Observations.from_limits(values, lloq=0.1, below=[1, 0]).upper, [0.1, 1])


def test_owns_its_data_and_never_changes():
    values, limits = np.array([1.0, 2.0]), np.array([0.5, 0.5])
    made = [
        Observations(values, values),
        Observations.from_limits(values, lloq=limits, below=False),
    ]
    values[0] = limits[0] = -5
    made += [made[1][:], made[1][[0, 1]], pickle.loads(pickle.dumps(made[1]))]
    for obs in made:
        assert_array_equal(obs.lower, [1, 2])
        with pytest.raises(ValueError, match="read-only"):
            obs.upper[0] = 0
        with pytest.raises(AttributeError):
            obs.lower = values
    for obs in made[1:]:
        assert_array_equal(obs.lloq, [0.5, 0.5])


@pytest.mark.parametrize("key", [1, np.s_[1:], [3, 0], np.array([True, False, True, False]), None])
def test_indexing(key):
    obs = assay()
    for name in "lower", "upper", "below", "above", "lloq", "uloq":
        assert_array_equal(getattr(obs[key], name), getattr(obs, name)[key])


def test_the_pandas_index_follows_the_records():
    frame = pd.DataFrame({"dv": [1.0, 2.0, 3.0], "bql": [1, 0, 0]}, index=[30, 10, 20])
    obs = Observations.left_censored(frame.dv, censored=frame.bql)
    kept = frame.dv > 1
    expected = sl.censored.loglik(Observations([2, 3], [2, 3]), [2, 3], 1.0)
    assert sl.censored.loglik(obs[kept], frame.dv[kept], 1.0) == expected
    with pytest.raises(sl.DomainError, match="obs and prediction have different pandas indexes"):
        sl.censored.loglik(obs, frame.dv.sort_index(), 1.0)
    with pytest.raises(sl.DomainError, match="different pandas indexes"):
        obs[kept.sort_index()]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Observations([0, nan], 1), r"lower\[1\] is nan"),
        (lambda: Observations(0, [1, nan]), r"upper\[1\] is nan"),
        (lambda: Observations([0, 2], 1), r"lower\[1\] is 2: it must not exceed upper"),
        (lambda: Observations(inf, inf), "lower is inf"),
        (lambda: Observations(-inf, -inf), "upper is -inf"),
        (lambda: Observations(np.ones((3, 1)), np.ones(3)), "column"),
        (lambda: Observations([1, 2], [1, 2, 3]), r"lower \(2,\), upper \(3,\)"),
        (lambda: Observations(["1.5", "."], 2), r"lower\[0\] is '1.5': it must be a number"),
        (lambda: Observations.left_censored([1, nan], censored=True), r"values\[1\] is nan"),
        (lambda: Observations.right_censored([1, 2], event=[1, 2]), r"event\[1\] is 2"),
        (lambda: Observations.left_censored([1, 2], censored=[0, nan]), r"censored\[1\] is nan"),
        (lambda: Observations.from_limits([1, 0.1], lloq=0.5, below=0), r"values\[1\].*under lloq"),
        (lambda: Observations.from_limits([1, 7], uloq=5, above=0), r"values\[1\].*over uloq"),
        (lambda: Observations.from_limits([nan], lloq=0.5, below=0), r"values\[0\] is nan"),
        (lambda: Observations.from_limits(1, lloq=nan, below=0), "lloq is nan"),
        (lambda: Observations.from_limits(1, lloq=-inf, below=1), "lloq is -inf"),
        (lambda: Observations.from_limits(1, lloq=2, below=1, uloq=1, above=0), "above lloq"),
        (lambda: Observations.from_limits(1, lloq=0, below=1, uloq=2, above=1), "where below is"),
    ],
)
def test_bad_data(make, message):
    with pytest.raises(sl.DomainError, match=message):
        make()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Observations.from_limits([1], lloq=0.5), "never guessed"),
        (lambda: Observations.from_limits([1], above=[0]), "uloq= and above="),
        (lambda: Observations.right_censored([1]), "exactly one"),
        (lambda: Observations.right_censored([1], censored=1, event=0), "exactly one"),
        (lambda: Observations([1j], 2), "real numbers"),
    ],
)
def test_bad_calls(make, message):
    with pytest.raises(TypeError, match=message):
        make()
