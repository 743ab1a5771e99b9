import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sevenfold import AutoClassifier, AutoRegressor, load, save
from sevenfold.auto.levels import LevelEffects
from sevenfold.auto.sample import Sample


def test_a_thousand_postcodes_bring_the_error_near_the_noise(tmp_path):
    rng = np.random.default_rng(0)
    place, size = rng.integers(1_000, size=14_000), rng.normal(size=14_000)
    X = pd.DataFrame({"postcode": [f"P{at}" for at in place], "size": size})
    y = rng.normal(size=1_000)[place] + 3 * size + 0.5 * rng.normal(size=14_000)
    model = AutoRegressor(families=["linear", "forest"], group=None).fit(X[:10_000], y[:10_000])
    save(model, tmp_path / "model")
    model = load(tmp_path / "model")
    error = np.std(model.predict(X[10_000:]) - y[10_000:])
    assert error < 1.1 * 0.5 * (1 + 1 / 10) ** 0.5  # each effect is a mean of ten rows
    assert model.estimate_.value == pytest.approx(error, rel=0.06)
    new = pd.DataFrame({"postcode": ["elsewhere", None], "size": [1.0, 1.0]})
    np.testing.assert_allclose(model.predict(new), 3, atol=0.3)


def test_a_long_tables_postcodes_keep_their_importance():
    rng = np.random.default_rng(3)
    place, size = rng.integers(8_000, size=100_000), rng.normal(size=100_000)
    X = pd.DataFrame({"postcode": pd.Categorical(place), "size": size})
    y = rng.normal(size=8_000)[place] + size + rng.normal(size=100_000)
    importance = AutoRegressor(families="linear", group=None).fit(X, y).diagnose().importance
    assert importance["postcode"] == pytest.approx(importance["size"], rel=0.25)


def test_levels_that_say_nothing_are_not_learnt_by_heart():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"shop": [f"S{at}" for at in rng.integers(600, size=4_000)]})
    X["size"] = rng.normal(size=4_000)
    y = np.digitize(X["size"] + 0.3 * rng.normal(size=4_000), [-0.5, 0.5])
    model = AutoClassifier(families="boosting", effort="quick").fit(X[:2_000], y[:2_000])
    best = np.mean(np.digitize(X["size"], [-0.5, 0.5])[2_000:] != y[2_000:])
    assert 1 - model.score(X[2_000:], y[2_000:]) < best + 0.02


def test_two_categories_that_go_together_get_their_own_effects():
    rng = np.random.default_rng(2)
    buyer = rng.integers(150, size=9_000)
    seller = np.where(rng.random(9_000) < 0.4, buyer, rng.integers(150, size=9_000))
    truths = rng.normal(size=(2, 150))
    y = truths[0, buyer] + truths[1, seller] + 0.1 * rng.normal(size=9_000)
    sample = Sample(1.0 * np.column_stack([buyer, seller]), np.ones(2, bool), y, 1)
    for table, truth in zip(LevelEffects.learn(sample)[0].tables, truths, strict=True):
        assert np.corrcoef(table[1:151, 1], truth)[0, 1] > 0.995


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 1_000), st.sampled_from([0, 1e-200, 1, 1e200]), st.sampled_from([1, 2, 9]))
def test_any_sample_gets_finite_effects_and_few_codes(seed, scale, n_outputs):
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(3, 400)
    matrix = np.column_stack([rng.integers(100, 300, n_rows), rng.normal(size=n_rows)])
    matrix[1:][rng.random((n_rows - 1, 2)) < rng.choice([0, 0.3])] = np.nan
    y = scale * rng.normal(size=n_rows) if n_outputs == 1 else rng.integers(n_outputs, size=n_rows)
    effects, seen = LevelEffects.learn(Sample(matrix, np.array([True, False]), y, n_outputs))
    new = effects.transform(np.array([[np.nan, 0], [0, 0], [5_000, 0]]))
    assert np.isfinite(seen.matrix[:, 2:]).all()
    assert np.nanmax(seen.matrix[:, 0]) <= 32
    assert not new[1:, 2:].any()
