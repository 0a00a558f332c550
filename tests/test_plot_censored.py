"""sl.plot.censored_diagnostics: what it draws, and where."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import stablelik as sl


def study(n):
    rng = np.random.default_rng(4)
    prediction = rng.uniform(0, 3, n)
    y = prediction + 0.5 * rng.normal(size=n)
    y[:2] = 1.0, 60.0  # One value at its limit, and one outlier.
    return sl.Observations.from_limits(y, lloq=1.0, below=y < 1), prediction


def draw(obs, prediction, **options):
    return sl.plot.censored_diagnostics(obs, prediction, 0.5, rng=3, figure=Figure(), **options)


def marks(axes):
    return [np.asarray(collection.get_offsets()) for collection in axes.collections]


def line(axes, label):
    return next(each for each in axes.lines if each.get_label() == label).get_xydata()


def test_each_panel_shows_its_residual():
    obs, prediction = study(300)
    probability, conditional, randomized, qq = draw(obs, prediction).axes
    expected = np.column_stack([prediction, stats.norm.cdf(1, prediction, 0.5)])
    assert_allclose(marks(probability)[0], expected[~obs.below])
    assert_allclose(marks(probability)[1], expected[obs.below])
    assert line(probability, "observed share")[:, 1].mean() == pytest.approx(obs.below.mean(), 0.02)

    scores = sl.residuals.conditional(obs, prediction, 0.5)
    (quantified,) = marks(conditional)
    assert_array_equal(quantified[:, 1], scores[np.isfinite(scores)])
    assert_array_equal(
        line(conditional, "score −∞ (1)"), [[prediction[0], conditional.get_ylim()[0]]]
    )

    draws = sl.residuals.randomized(obs, prediction, 0.5, rng=3)
    assert "Randomized" in randomized.get_title()
    assert_array_equal(marks(randomized)[1][:, 1], draws[obs.below])
    assert_array_equal(line(qq, "first draw")[:, 1], np.sort(draws))


def test_many_records_are_merged_but_an_outlier_stays():
    obs, prediction = study(200_000)
    _, conditional, randomized, qq = draw(obs, prediction, repeats=2).axes
    outlier = (60 - prediction[1]) / 0.5
    assert sum(map(len, marks(randomized))) < 5000
    assert_allclose(marks(randomized)[0][:, 1].max(), outlier)
    assert_allclose(line(qq, "first draw")[-1, 1], outlier)
    fifth = line(conditional, "5th, 50th and 95th percentiles")[:, 1]
    assert_allclose(fifth, stats.norm.ppf(0.05), atol=0.4)


def test_without_limits_only_the_randomized_panels_remain():
    obs = sl.Observations([1, 2, -np.inf, 1], [1, np.inf, 0, 2])
    scores, _ = draw(obs, 1.0).axes
    labels = [text.get_text() for text in scores.get_legend().get_texts()]
    assert labels[:4] == [
        f"{kind} (1)" for kind in ("exact", "left-censored", "right-censored", "interval-censored")
    ]


@pytest.mark.parametrize(
    ("against", "ticks"),
    [
        (pd.Series(["$b", "a$", "$\\x$"] * 20, name="$cost_$"), ["\\$\\x\\$", "\\$b", "a\\$"]),
        (pd.Series(pd.Categorical(["hi", "lo"] * 30, ["lo", "mid", "hi"])), ["lo", "hi"]),
        (pl.Series(["b", "a"] * 30, dtype=pl.Categorical), ["a", "b"]),
        (
            pd.date_range("2020-01-01", periods=60, freq="MS", tz="UTC").to_series(range(60)),
            ["2020", "2021", "2022"],
        ),
    ],
)
def test_factors_dates_and_users_text(against, ticks):
    figure = draw(*study(60), against=against, label="$\\nonsense$")
    figure.savefig(io.BytesIO(), format="raw", dpi=20)
    assert " ".join(ticks) in " ".join(tick.get_text() for tick in figure.axes[0].get_xticklabels())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": np.ones(5)}, "against has 5 values"),
        ({"against": [np.nan] * 60}, "against is nan at index 0"),
        ({"against": np.zeros(60), "log_x": True}, "positive"),
        ({"repeats": 0}, "repeats"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(sl.DomainError, match=message):
        draw(*study(60), **options)


def test_each_nominal_time_has_its_own_share():
    obs, prediction = study(60)
    time = np.tile([0.5, 1, 2, 24], 15)
    shares = line(draw(obs, prediction, against=time).axes[0], "observed share")
    assert_allclose(shares, np.column_stack([time[:4], obs.below.reshape(15, 4).mean(axis=0)]))
