"""Which columns are left out, which raise a warning, and which are left in peace."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sevenfold.auto.checks.preparation import prepare
from sevenfold.core.errors import InputError

N = 150
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(N, 3)), columns=["a", "b", "c"])
NUMBERS = np.exp(X["a"].to_numpy() + rng.normal(size=N))
LABELS = np.array(["high", "low", "mid"])[np.arange(N) // 50]  # sorted by class
NOISE = rng.normal(size=N)


def with_column(values, y, name="extra", **options):
    task = "regression" if y is NUMBERS else "classification"
    return prepare(X.assign(**{name: values}), y, task=task, **options)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ("A", "constant"),
        (np.nan, "empty"),
        (np.arange(N), "a row number"),
        (10 * np.arange(N)[::-1] + 1e9, "a row number"),
        (rng.permutation(2 * N)[:N], "a row number"),
        (np.arange(N) % 50 + 1000 * (np.arange(N) // 50), "a row number"),
        (np.minimum(np.arange(N), N - 5), "a row number"),
        (np.where(np.arange(N) % 20, np.arange(N), np.nan), "a row number"),
        (np.cumsum(rng.integers(1, 200, N)), "an identifier"),
        ([f"case-{min(row, N - 8)}" for row in range(N)], "an identifier"),
        (pd.date_range("2020-01-01", periods=N), "sorted by class"),
        (pd.Series(LABELS).map({"high": "K1", "low": "K3", "mid": "K2"}), "a copy of the target"),
        (pd.Series(LABELS).map({"high": 0.5, "low": -2, "mid": 9}), "a copy of the target"),
        (np.where(NOISE > 0, LABELS, None), "a copy of the target"),
    ],
)
def test_left_out_beside_classes(values, reason):
    result = with_column(values, LABELS)
    assert not result.columns[-1].used
    assert reason in result.columns[-1].reason
    assert "'extra'" in result.notes[-1]
    assert result.plan.scheme == "folds"
    np.testing.assert_array_equal(result.matrix, X)


@pytest.mark.parametrize(
    "values",
    [32 - 1.8 * NUMBERS, np.log(NUMBERS), (NUMBERS * 2.2).round(1), NUMBERS * 1e200, 1 / NUMBERS],
)
def test_a_rescaled_target_is_a_copy(values):
    assert with_column(values, NUMBERS).columns[-1].reason == "a copy of the target"


def test_a_name_decides_where_long_numbers_could_be_amounts():
    values = (rng.lognormal(size=N) * 1e6).round()
    assert with_column(values, LABELS, "income").columns[-1].used
    assert not with_column(values, LABELS, "InvoiceNo").columns[-1].used


@pytest.mark.parametrize(("name", "used"), [("Age", True), ("depth_m", True), ("dose_no", False)])
def test_a_quantity_may_run_in_even_steps(name, used):
    assert with_column(np.arange(N), NUMBERS, name).columns[-1].used == used


@pytest.mark.parametrize(
    ("values", "y"),
    [
        (np.log(NUMBERS) + 0.5 * NOISE, NUMBERS),
        ((5e5 + 5e4 * np.log(NUMBERS) + 5e4 * NOISE).round(), NUMBERS),
        (np.sort(5e4 + 9e3 * NOISE).round(), NUMBERS),
        (NUMBERS > 1, NUMBERS),
        (np.arange(N) // 50 + 0.4 * NOISE, LABELS),
        (np.where(NOISE > 0, "ticked", None), LABELS),
        (rng.integers(18, 90, N), LABELS),
        ([f"seen on ward {row % 7} for check {row}" for row in range(N)], LABELS),
    ],
)
def test_honest_columns_stay_without_a_word(values, y):
    result = with_column(values, y)
    assert result.columns[-1].used
    assert not result.warnings


@pytest.mark.parametrize(
    ("values", "y"),
    [
        (np.log(NUMBERS) + 0.05 * NOISE, NUMBERS),
        (np.arange(N) // 50 + 0.1 * NOISE, LABELS),
        (np.where(np.arange(N) == 7, "mid", LABELS), LABELS),
        (np.where(LABELS == "low", NOISE, np.nan), LABELS == "low"),
    ],
)
def test_an_almost_perfect_column_stays_and_heads_the_report(values, y):
    result = with_column(values, y)
    assert result.columns[-1].used
    assert result.warnings[0].startswith("'extra' alone predicts")


AMOUNTS = pd.DataFrame(rng.lognormal(3, 0.5, (N, 8)).round(2), columns=list("pqrstuvw"))


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("p + q", "'p', 'q'"),
        ("(s - t - 2 * w) / 3", "'s', 't', 'w'"),
        ("p * v", "'p', 'v'"),
        ("1000 * r / u**2", "'r', 'u'"),
    ],
)
def test_a_target_that_was_worked_out_from_columns_heads_the_report(formula, terms):
    y = AMOUNTS.eval(formula).round(1)
    result = prepare(AMOUNTS.mask(np.eye(N, 8, dtype=bool)), y, task="regression")
    assert f"worked out from {terms}." in result.warnings[0].replace(" and ", ", ")
    noisy = y + 0.2 * y.std() * NOISE
    assert not prepare(AMOUNTS, noisy, task="regression").warnings


def test_a_strong_column_does_not_hide_the_other_term():
    table = AMOUNTS.assign(discount=1 + 0.03 * NOISE)
    warnings = prepare(table, table.p * table.discount, task="regression").warnings
    assert "'p' alone" in warnings[0]
    assert "'discount'" in warnings[1]


def test_columns_that_tick_one_class_each_head_the_report():
    ticks = pd.get_dummies(LABELS, drop_first=True)
    (warning,) = prepare(X.join(ticks), LABELS, task="classification").warnings
    assert "worked out from 'low', 'mid'" in warning


def test_one_huge_row_makes_no_formula():
    table = AMOUNTS.copy()
    table.iloc[0] *= 1e4
    assert not prepare(table.iloc[:, 1:], table.p, task="regression").warnings


def test_in_a_series_a_clock_and_a_lag_are_not_suspected_but_a_leak_is():
    steps, noise = np.random.default_rng(1).normal(size=(2, 2_000))
    y = pd.Series(steps.cumsum())
    table = pd.DataFrame({"day": range(len(y)), "population": 1.001**y.index, "lag": y.shift()})
    assert not prepare(table, y, task="regression").warnings
    (warning,) = prepare(table.assign(late=y + 0.2 * noise), y, task="regression").warnings
    assert warning.startswith("'late' alone")


def test_keep_and_ignore_override():
    result = with_column(LABELS, LABELS, keep="EXTRA", ignore=[0, "b"])
    assert result.schema.names == ["c", "extra"]
    assert result.warnings


def test_the_only_column_is_used_even_if_it_counts_the_rows():
    x = np.arange(40)
    result = prepare(x[:, None], np.sin(x / 5), task="regression")
    assert result.columns[0].used


def test_chance_finds_no_copy_among_thousands_of_columns():
    wide = np.random.default_rng(0).integers(2, size=(12, 5000))
    result = prepare(wide, np.arange(12) % 2, task="classification")
    assert {use.reason for use in result.columns} == {"", "constant"}
    assert not result.warnings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "extar"}, "did you mean 'extra'"),
        ({"ignore": "a", "keep": "a"}, "both kept and ignored"),
        ({"ignore": ["a", "b", "c"]}, "no column is left"),
        ({"group": "extra"}, "1 different value"),
        ({"time": "extra"}, "1 different value"),
        ({"group": 9}, "position"),
        ({"lags": 0}, "lags must be"),
        ({"lags": 10**9}, "too few rows"),
    ],
)
def test_impossible_options_get_one_line(options, message):
    with pytest.raises(InputError, match=message):
        with_column(1, LABELS, **options)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.integers(8, 60), st.integers(0, 10**6), st.sampled_from([None, 1]))
def test_any_untidy_table_gives_a_plan_whose_splits_work(n_rows, seed, lags):
    rng = np.random.default_rng(seed)
    n_rows += 8 * bool(lags)
    table = pd.DataFrame(
        {
            "id": rng.integers(n_rows // 2, size=n_rows),
            "huge": rng.normal(size=n_rows) * 10.0 ** rng.integers(-300, 300),
            "word": rng.choice(list("abc"), n_rows),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.permutation(n_rows), unit="D"),
        }
    ).mask(rng.random((n_rows, 4)) < rng.choice([0, 0.1]))
    y = np.cumsum(rng.normal(size=n_rows))
    task, y = ("regression", y) if seed % 2 else ("classification", y > np.median(y))
    result = prepare(table, y, task=task, lags=lags)
    assert result.matrix.shape == (len(result.rows), len(result.layout.categorical))
    for train, test in result.plan.splits(3, rng):
        assert len(train)
        assert not set(result.plan.units[train]) & set(result.plan.units[test])
