"""From table to estimate: the traps do not flatter the model."""

import numpy as np
import pandas as pd
import pytest

import sevenfold
from sevenfold import AutoClassifier, AutoRegressor

QUICK = {"effort": "quick", "random_state": 0}


def coin_flips(n_rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(n_rows, 4))).add_prefix("m"), np.arange(n_rows) % 2


def test_row_numbers_and_copied_targets_earn_nothing():
    X, y = coin_flips(120)
    y = np.sort(y)
    X = X.assign(no=range(120), code=np.where(y, "K1", "K2"))
    assert AutoClassifier(**QUICK).fit(X, y).estimate_.value > 0.35
    assert AutoClassifier(keep=["code"], **QUICK).fit(X, y).estimate_.value < 0.05


def test_copies_earn_nothing_and_do_not_narrow_the_interval():
    X, y = coin_flips(50)
    estimate = AutoClassifier(**QUICK).fit(X.loc[X.index.repeat(4)], y.repeat(4)).estimate_
    assert estimate.value > 0.3
    assert estimate.high - estimate.low > 0.22


def test_recognising_a_subject_earns_nothing():
    X, y = coin_flips(40)
    X = X.loc[X.index.repeat(6)] + 0.05 * np.random.default_rng(1).normal(size=(240, 4))
    X["unit"] = X.index
    assert AutoClassifier(**QUICK).fit(X, y.repeat(6)).estimate_.value > 0.3
    assert AutoClassifier(group=None, **QUICK).fit(X, y.repeat(6)).estimate_.value < 0.15


def test_nothing_beats_the_last_value_of_a_random_walk():
    walks = np.random.default_rng(0).normal(size=(300, 4)).cumsum(axis=0)
    X = pd.DataFrame(walks[:, 1:]).assign(day=pd.date_range("2021-01-01", periods=300))
    summary = AutoRegressor(**QUICK).fit(X, walks[:, 0]).summary_
    assert summary.baseline == pytest.approx(1, abs=0.15)
    assert not summary.beats_baseline


def test_a_forecast_uses_a_leading_column_and_continues_the_series(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"day": pd.date_range("2021-01-01", periods=260), "orders": rng.normal(size=260)}
    )
    table["sales"] = 3 * table["orders"].shift(2, fill_value=0) + 0.3 * rng.normal(size=260)
    X, y = table.drop(columns="sales"), table["sales"]
    model = AutoRegressor(time="day", lags=3, **QUICK).fit(X[:200], y[:200])
    assert model.estimate_.value == pytest.approx(0.3, abs=0.12)
    sevenfold.save(model, tmp_path / "model")
    model = sevenfold.load(tmp_path / "model")
    for new in table[200:], X[200:]:
        assert np.sqrt(np.mean((model.predict(new) - y[200:]) ** 2)) < 0.45
    np.testing.assert_allclose(model.predict(model.history_.next_rows(steps=2)), y[200:202], atol=1)
