"""Lagged features against pandas' shift, and the continuation of a series."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sevenfold.auto.checks.preparation import prepare
from sevenfold.core.errors import InputError


def panel(n_steps=30, shops="ab", seed=0):
    rng = np.random.default_rng(seed)
    rows = [(step, shop) for step in range(n_steps) for shop in shops]
    table = pd.DataFrame(rows, columns=["step", "shop"])
    return table.assign(price=rng.normal(size=len(rows)), y=rng.normal(size=len(rows)))


def learn(table, lags=2, task="regression", **options):
    options = {"time": table.columns[0]} | options
    return prepare(table.drop(columns="y"), table["y"], task=task, lags=lags, **options)


def named(history, matrix):
    return pd.DataFrame(matrix, columns=history.feature_names)


@given(st.integers(1, 4), st.sampled_from(["a", "ab", "abcde"]), st.integers(0, 1000))
def test_features_are_the_earlier_rows_of_the_same_series(lags, shops, seed):
    table = panel(shops=shops, seed=seed)
    shuffled = table.sample(frac=1, random_state=seed)
    result = learn(shuffled, lags)
    features = named(result.history, result.matrix)
    assert len(features) == (30 - lags) * len(shops)
    for lag in range(1, lags + 1):
        earlier = table.groupby("shop").shift(lag).loc[shuffled.index[result.rows]]
        for name in "price", "y":
            np.testing.assert_array_equal(features[f"{name} (lag {lag})"], earlier[name])
    np.testing.assert_array_equal(result.matrix[:, result.last_feature], result.last_value)
    sources = [result.source_names[at] for at in result.layout.feature_column]
    assert sources == [name.split()[0] for name in features]


def test_a_row_sees_nothing_of_its_own_moment_or_later():
    table = panel()
    changed = table.copy()
    changed.loc[table["step"] >= 20, ["price", "y"]] += 1
    before, after = learn(table, group=None), learn(changed, group=None)
    upto = table["step"].to_numpy()[before.rows] <= 20
    np.testing.assert_array_equal(before.matrix[upto], after.matrix[upto])


def test_new_rows_continue_the_series_as_if_the_table_were_whole():
    table = panel()
    whole, history = learn(table), learn(table[:40]).history
    np.testing.assert_array_equal(history.matrix(table[40:]), whole.matrix[-20:])
    np.testing.assert_array_equal(
        history.matrix(table[::-1].astype(str))[::-1][4:].round(9), whole.matrix.round(9)
    )
    features = table[40:].drop(columns="y")
    np.testing.assert_array_equal(history.matrix(features, table["y"][40:]), whole.matrix[-20:])


def test_the_training_rows_need_no_target_to_be_predicted_again():
    table = panel()
    result = learn(table)
    np.testing.assert_array_equal(result.history.matrix(table.drop(columns="y"))[4:], result.matrix)


def test_forecasts_stand_in_for_missing_targets():
    table = panel()
    history = learn(table).history
    future = history.next_rows(steps=3)
    assert future.to_numpy().tolist() == [[step, shop] for shop in "ab" for step in (30, 31, 32)]
    matrix = history.matrix(future, predict=lambda rows: rows[:, history.last_feature] + 1)
    features, last = named(history, matrix), table[-2:]
    np.testing.assert_allclose(
        features["y (lag 1)"], np.add.outer(last["y"].to_numpy(), range(3)).ravel()
    )
    np.testing.assert_array_equal(features["price (lag 1)"], last["price"].repeat(3))
    assert not history.unusual(future).any()


def test_an_unseen_series_starts_without_a_past():
    history = learn(panel()).history
    new = panel(2, "z")
    np.testing.assert_array_equal(
        history.matrix(new)[:, history.last_feature], [np.nan, new["y"][0]]
    )


@pytest.mark.parametrize("frequency", ["h", "D", "W", "MS", "ME", "QE", "YS"])
def test_the_next_rows_keep_the_calendar(frequency):
    dates = pd.date_range("2001-01-01", periods=33, freq=frequency)
    history = learn(panel(shops="a").assign(step=dates[:30])).history
    assert history.next_rows(steps=3)["step"].tolist() == dates[30:].tolist()


def test_a_row_without_a_target_is_history_but_not_trained_on():
    table = panel(shops="a")
    table.loc[10, "y"] = np.nan
    result = learn(table, 1)
    row = named(result.history, result.matrix).iloc[result.rows.tolist().index(11)]
    assert 10 not in result.rows
    assert (row["price (lag 1)"], row["y (lag 1)"]) == (table["price"][10], table["y"][9])


def test_earlier_classes_are_categories():
    table = panel(shops="a").assign(y=["dry", "wet", "wet"] * 10)
    result = learn(table, task="classification")
    assert result.layout.categorical[result.last_feature]
    new = panel(32, "a")[30:].assign(y=["DRY", None])
    assert result.history.matrix(new)[:, result.last_feature].tolist() == [1, 0]


def test_a_lone_series_needs_no_other_column():
    y = pd.Series(np.sin(np.arange(40)), name="y")
    result = prepare(pd.DataFrame({"no": range(40)}), y, task="regression", lags=2, time=None)
    np.testing.assert_array_equal(result.matrix, np.column_stack([y[1:-1], y[:-2]]))
    new = result.history.matrix(result.history.next_rows())
    assert new.tolist() == [[y[39], y[38]]]


def test_new_rows_need_their_time_and_their_columns():
    table = panel()
    history = learn(table).history
    with pytest.raises(InputError, match="'step', but row 3 has none"):
        history.matrix(table.assign(step=table["step"].where(table.index != 3)))
    with pytest.raises(InputError, match="lacks the column 'price'"):
        history.matrix(table.drop(columns="price"))


def test_a_damaged_history_is_refused():
    history = learn(panel()).history
    history.check_state()
    with pytest.raises(InputError, match="series"):
        replace(history, series=history.series + 5).check_state()


@pytest.mark.parametrize("time", ["auto", "Year", "Month"])
@pytest.mark.parametrize("spelling", ["%m", "%b"])
def test_a_year_and_a_month_are_one_time(time, spelling):
    rng = np.random.default_rng(0)
    months = pd.date_range("2015-01-01", periods=72, freq="MS")
    table = pd.DataFrame({"Year": months.year, "Month": months.strftime(spelling)})
    table = table.assign(price=rng.normal(size=72), y=rng.normal(size=72).cumsum())
    shuffled = table.sample(frac=1, random_state=0)
    plain = learn(shuffled, None, time=time)
    np.testing.assert_array_equal(plain.plan.units, shuffled.index)
    history = learn(shuffled, time=time).history
    future = history.next_rows(steps=2)
    assert future.to_dict("list") == {"Year": [2021, 2021], "Month": [1, 2]}
    assert named(history, history.matrix(future))["y (lag 1)"][0] == table["y"].iloc[-1]


def test_a_year_and_a_week_are_one_time():
    weeks = pd.date_range("2019-01-07", "2020-12-21", freq="7D").isocalendar()
    table = weeks[["year", "week"]].astype(int).reset_index(drop=True)
    table["y"] = np.random.default_rng(0).normal(size=len(table)).cumsum()
    history = learn(table.sample(frac=1, random_state=0), time="week").history
    future = history.next_rows(steps=2)
    assert future.to_dict("list") == {"year": [2020, 2021], "week": [53, 1]}
    assert named(history, history.matrix(future))["y (lag 1)"][0] == table["y"].iloc[-1]
