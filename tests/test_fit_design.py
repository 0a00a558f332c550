"""Covariates from arrays, frames and formulas, at the fit and at prediction."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import stablelik as sl

N = 90
rng = np.random.default_rng(11)
COLUMNS = {
    "age": rng.uniform(20, 80, N),
    "visits": rng.integers(0, 9, N),
    "smoker": rng.random(N) < 0.4,
    "when": np.datetime64("2024-01-01", "us") + rng.integers(0, 10**6, N) * np.timedelta64(1, "s"),
    "arm": rng.choice(["high", "low", "placebo"], N),
}
NUMERIC = ["age", "visits", "smoker", "when"]
SECONDS = COLUMNS["when"].astype(np.int64) / 1e6
MATRIX = np.column_stack([COLUMNS["age"], COLUMNS["visits"], COLUMNS["smoker"], SECONDS])
FRAME = pd.DataFrame(COLUMNS)
y = 0.03 * COLUMNS["age"] + (COLUMNS["arm"] == "high") + rng.normal(size=N)
OBS = sl.Observations.left_censored(np.maximum(y, 1), censored=y < 1)

TABLES = {
    "dict": COLUMNS,
    "pandas": FRAME,
    "pandas, odd index": FRAME.set_axis(rng.choice(list("abc"), N)),
    "pandas, nullable": FRAME.convert_dtypes(),
    "pandas, objects": FRAME.astype({"age": object, "arm": object, "smoker": object}),
    "pandas, time zone": FRAME.assign(
        when=FRAME.when.dt.tz_localize("UTC").dt.tz_convert("+05:00")
    ),
    "pandas, nanoseconds": FRAME.astype({"when": "datetime64[ns]"}),
    "pandas, categorical": FRAME.astype(
        {"arm": pd.CategoricalDtype(["high", "unused", "low", "placebo"])}
    ),
    "polars": pl.DataFrame(COLUMNS),
    "polars, categorical": pl.DataFrame(COLUMNS).cast({"arm": pl.Categorical}),
    "polars, enum": pl.DataFrame(COLUMNS).cast({"arm": pl.Enum(["high", "x", "low", "placebo"])}),
}


def select(table, names):
    return {name: table[name] for name in names} if isinstance(table, dict) else table[names]


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_every_kind_of_table_gives_the_fit_of_its_matrix(table):
    expected = sl.censored.fit(OBS, MATRIX)
    fit = sl.censored.fit(OBS, select(table, NUMERIC))
    assert fit.names == ["Intercept", *NUMERIC]
    assert_allclose(fit.coef, expected.coef, rtol=1e-9)
    assert_allclose(fit.predict(select(table, ["arm", *NUMERIC[::-1]])), expected.predict(MATRIX))

    dummies = np.column_stack([MATRIX, COLUMNS["arm"] == "low", COLUMNS["arm"] == "placebo"])
    expected = sl.censored.fit(OBS, dummies)
    fit = sl.censored.fit(OBS, "age + visits + smoker + when + arm", data=table)
    assert_allclose(fit.coef, expected.coef, rtol=1e-9)
    assert_allclose(fit.predict(FRAME), expected.predict(dummies))


@pytest.mark.parametrize(
    "formula",
    [
        "bs(age, df=4) + arm * smoker",
        "scale(age) + C(visits > 3) + poly(visits, 2)",
        "0 + arm",
        "1",
    ],
)
def test_a_formula_keeps_its_levels_and_knots_through_pickling(formula):
    fit = sl.censored.fit(OBS, formula, data=FRAME)
    fitted = fit.predict(FRAME)
    assert sl.censored.loglik(OBS, fitted, fit.scale) == pytest.approx(fit.loglik, rel=1e-12)
    few = np.flatnonzero(COLUMNS["arm"] == "low")[:3]
    restored = pickle.loads(pickle.dumps(fit))
    assert_allclose(restored.predict(FRAME.iloc[few, ::-1]), fitted[few])
    assert_allclose(restored.predict(TABLES["polars"][few]), fitted[few])


def test_without_an_intercept_a_factor_has_all_its_levels():
    fit = sl.censored.fit(OBS, "arm", data=FRAME, intercept=False)
    assert fit.names == ["arm[high]", "arm[low]", "arm[placebo]"]
    assert fit.loglik == pytest.approx(sl.censored.fit(OBS, "arm", data=FRAME).loglik)


def test_a_row_of_a_frame_is_matched_by_name():
    fit = sl.censored.fit(OBS, FRAME[["age", "visits"]])
    assert_allclose(fit.predict(FRAME[["visits", "age"]].iloc[4]), fit.predict(FRAME)[4:5])


def with_gap(name, gap, dtype):
    column = FRAME[name].astype(dtype)
    column.iloc[7] = gap
    return FRAME.assign(**{name: column})


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("age", with_gap("age", np.nan, float)),
        ("age", with_gap("age", np.inf, float)),
        ("age", with_gap("age", None, object)),
        ("age", with_gap("age", ".", str)),
        ("visits", with_gap("visits", pd.NA, "Int64")),
        ("smoker", with_gap("smoker", pd.NA, "boolean")),
        ("when", with_gap("when", pd.NaT, "datetime64[us]")),
        ("smoker", pl.DataFrame({"smoker": [True] * 7 + [None] + [False] * (N - 8)})),
        ("age", {"age": np.ma.masked_array(COLUMNS["age"], np.arange(N) == 7)}),
    ],
)
def test_a_missing_entry_is_named(name, table):
    with pytest.raises(sl.DomainError, match=f"'{name}'.* at index 7: missing"):
        sl.censored.fit(OBS, select(table, [name]))
    with pytest.raises(sl.DomainError, match=f"'{name}'.* at index 7: missing"):
        sl.censored.fit(OBS, name, data=table)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME[["age"]].assign(one=1), "'one' of X is constant"),
        (FRAME[NUMERIC].assign(mix=2 * FRAME.age - FRAME.visits + 5), "'mix'.* 'age', 'visits' "),
        ({"start": SECONDS, "age": FRAME.age, "end": SECONDS + FRAME.age}, "'end'.* collinear"),
        (np.float32(np.outer(FRAME.age, [1, 0.1])), "'x1' of X is collinear with 'x0'"),
        (pd.get_dummies(FRAME.arm), "'placebo' of X is collinear with 'high', 'low'"),
        (rng.normal(size=(N, N)), "90 records cannot determine 91 coefficients"),
        (FRAME[["age", "age"]], "two columns named 'age'"),
        (FRAME, "'arm'.* formula"),
        (FRAME[["visits"]].astype("category"), "'visits' of X is categorical"),
        (MATRIX * 1j, "'x0'"),
        ("age", "needs data="),
    ],
)
def test_unusable_columns_are_named(X, message):
    with pytest.raises(sl.DomainError, match=message):
        sl.censored.fit(OBS, X)


def test_a_column_is_constant_if_it_varies_only_where_the_weight_is_zero():
    with pytest.raises(sl.DomainError, match="'smoker' of X is constant"):
        sl.censored.fit(OBS, FRAME[NUMERIC], weights=FRAME.smoker)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ age", "right-hand side"),
        ("age +", "cannot be read"),
        ("age + height", "height"),
        ("log(visits)", r"'log\(visits\)' of X is -inf"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(sl.DomainError, match=message):
        sl.censored.fit(OBS, formula, data=FRAME)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (FRAME.assign(arm="medium"), "level that the fit has not seen.*medium"),
        (FRAME.assign(arm=1), "level that the fit has not seen"),
        (with_gap("arm", None, object), "'arm'.* at index 7"),
        (FRAME.drop(columns="age"), r"\['age'\]"),
        (MATRIX, "needs a data frame"),
    ],
)
def test_bad_new_data(new, message):
    fit = sl.censored.fit(OBS, "age + arm", data=FRAME)
    with pytest.raises(sl.DomainError, match=message):
        fit.predict(new)


def test_pandas_objects_must_share_their_index():
    weights = FRAME.age.sort_values()
    with pytest.raises(sl.DomainError, match="index"):
        sl.censored.fit(OBS, FRAME[NUMERIC], weights=weights)
    shuffled = sl.Observations(weights, weights)
    with pytest.raises(sl.DomainError, match="index"):
        sl.censored.fit(shuffled, "visits", data=FRAME)


def test_column_names_that_a_formula_could_mistake():
    table = FRAME.assign(**{"C": None, "ph": np.nan, "ph.age": FRAME.age, "in 2024": FRAME.smoker})
    fit = sl.censored.fit(OBS, "C(arm) + ph.age + `in 2024` + Q('visits')", data=table)
    expected = sl.censored.fit(OBS, "arm + age + smoker + visits", data=FRAME)
    assert_allclose(fit.predict(table.drop(columns="ph")), expected.predict(FRAME))


def test_numbers_held_as_text_are_no_factor_unless_the_formula_says_so():
    table = FRAME.astype({"visits": str})
    with pytest.raises(sl.DomainError, match="'visits' holds numbers as text"):
        sl.censored.fit(OBS, "visits", data=table)
    assert len(sl.censored.fit(OBS, "C(visits)", data=table).names) == 9


def test_decimals_are_numbers():
    table = TABLES["polars"].cast({"visits": pl.Decimal(6, 2)})
    assert sl.censored.fit(OBS, "visits", data=table).names == ["Intercept", "visits"]


def test_a_factor_of_one_level_is_constant():
    with pytest.raises(sl.DomainError, match="'arm' is constant"):
        sl.censored.fit(OBS, "age + arm", data=FRAME.assign(arm="low"))


def test_a_term_that_depends_on_other_records_is_refused_at_prediction():
    fit = sl.censored.fit(OBS, "visits + I(age - age.mean())", data=FRAME)
    with pytest.raises(sl.DomainError, match=r"age.mean\(\)\)' depends on all"):
        fit.predict(FRAME[:3])


def test_one_record_in_any_form():
    fit = sl.censored.fit(OBS, "age + arm", data=FRAME)
    expected = fit.predict(FRAME[:1])
    assert_allclose(fit.predict(FRAME.iloc[0]), expected)
    assert_allclose(fit.predict({"age": [FRAME.age[0]] * 2, "arm": FRAME.arm[0]}), [*expected] * 2)
    line = sl.censored.fit(OBS, FRAME.age)
    assert_allclose(line.predict(50), [line.coef @ [1, 50]])
