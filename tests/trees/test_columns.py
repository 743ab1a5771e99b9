"""Binning, gaps and categories, which all three kinds of model share."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sevenfold.core.errors import InputError
from sevenfold.trees import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sevenfold.trees.binning import bin_columns
from tests.support import blobs, curve

FOREST = partial(RandomForestClassifier, 15, random_state=0)
MODELS = [
    DecisionTreeClassifier,
    FOREST,
    partial(FOREST, splitter="random", bootstrap=False),
    partial(GradientBoostingClassifier, n_estimators=30, subsample=0.7, random_state=0),
]


@given(seed=st.integers(0, 999), spread=st.floats(0.5, 500), max_bins=st.integers(2, 300))
def test_bins_are_ordered_and_exact_when_they_can_be(seed, spread, max_bins):
    rng = np.random.default_rng(seed)
    values = np.round(rng.laplace(size=700) * spread) * (rng.random(700) < 0.7)
    values[::13] = np.nan
    bins = bin_columns(values[:, None], np.zeros(1, np.int64), max_bins, 1)
    codes, used, present = bins.codes[0], bins.n_bins[0] - 1, ~np.isnan(values)
    assert_array_equal(codes > 0, present)
    assert_array_equal(np.unique(codes), np.arange(used + 1))
    lowest, highest = bins.lowest, bins.highest
    assert ((lowest[codes] <= values) & (values <= highest[codes]))[present].all()
    assert (highest[1:-1] < lowest[2:]).all()
    distinct = len(np.unique(values[present]))
    assert used == distinct if distinct <= max_bins else max_bins // 2 <= used <= max_bins


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_thresholds_never_cut_through_a_bin(splitter):
    X, y = curve(500)
    tree = DecisionTreeRegressor(splitter=splitter, max_bins=6, random_state=0).fit(X, y)
    leaves = tree.apply(X)
    means = np.bincount(leaves, y)[leaves] / np.bincount(leaves)[leaves]
    assert_allclose(tree.predict(X), means)


def test_gaps_go_where_scikit_learn_sends_them():
    X, y = curve(500)
    X = X.astype(np.float32)
    X[np.random.default_rng(0).random(X.shape) < 0.15] = np.nan
    y[np.isnan(X[:, 1])] += 5
    ours = DecisionTreeRegressor(max_depth=4, min_samples_leaf=5).fit(X, y)
    peer = sklearn.tree.DecisionTreeRegressor(max_depth=4, min_samples_leaf=5).fit(X, y)
    assert_allclose(ours.predict(X), peer.predict(X))


def test_a_first_gap_follows_the_majority():
    X = np.arange(5.0)[:, None]
    for y in [0, 0, 0, 0, 1], [1, 0, 0, 0, 0]:
        assert DecisionTreeClassifier().fit(X, y).predict([[np.nan]]) == 0


@pytest.mark.parametrize("model", MODELS)
def test_learns_from_a_gap_alone(model):
    X = np.column_stack([np.ones(60), np.where(np.arange(60) % 3, 1.0, np.nan)])
    assert model().fit(X, np.isnan(X[:, 1])).predict([[1, np.nan], [1, 9]]).tolist() == [
        True,
        False,
    ]


@given(seed=st.integers(0, 999))
def test_a_category_split_is_the_best_of_all_subsets(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(6, size=80)
    y = rng.normal(size=6)[codes] + rng.normal(size=80)
    X = np.where(codes == 5, np.nan, codes)[:, None]
    stump = DecisionTreeRegressor(max_depth=1, categorical_features=[True]).fit(X, y)
    sides = (np.array(subset)[codes] for subset in product([False, True], repeat=6))
    best = min(s.sum() * y[s].var() + (~s).sum() * y[~s].var() for s in sides if 0 < s.sum() < 80)
    assert np.sum((stump.predict(X) - y) ** 2) == pytest.approx(best)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_many_categories_with_any_numbers_as_codes(model, n_classes):
    rng = np.random.default_rng(0)
    levels = rng.integers(90, size=2000)
    y = rng.integers(n_classes, size=90)[levels]
    X = np.column_stack([levels, levels * 1000.5 - 7])
    for column in 0, 1:
        fitted = model(categorical_features=[0], max_depth=8).fit(X[:, [column]], y)
        assert fitted.score(X[:, [column]], y) > 0.99
        unknown = fitted.predict_proba([[np.nan], [90], [-1], [2.5], [1e300]])
        assert (unknown == unknown[0]).all()


@pytest.mark.parametrize("model", MODELS)
def test_pandas_categories_are_matched_by_label(model):
    colours = ["red", "green", "blue", None] * 20
    frame = pd.DataFrame({"size": 1.0, "colour": pd.Categorical(colours), "shape": ["a"] * 80})
    y = [colour in ("red", "blue") for colour in colours]
    fitted = model(categorical_features=["shape"]).fit(frame, y)
    new = ["blue", "green", "red", "pink", None]
    for column in new, pd.Categorical(new, categories=["red", "pink", "green", "blue"]):
        predicted = fitted.predict(pd.DataFrame({"size": 1.0, "colour": column, "shape": "b"}))
        assert predicted.tolist() == [True, False, True, False, False]
    assert frame["colour"].dtype == "category"


@pytest.mark.parametrize("model", MODELS)
def test_useless_columns_give_the_class_shares(model):
    X = np.column_stack([np.ones(400), np.full(400, np.nan), np.full(400, np.nan)])
    fitted = model(categorical_features=[2]).fit(X, np.arange(400) % 4 == 0)
    assert_allclose(fitted.predict_proba(X[:1]), [[0.75, 0.25]], atol=0.03)
    assert not fitted.feature_importances_.any()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("field", "wrong"),
    [
        ("jump", -1),
        ("jump", 2**31 - 1),
        ("jump", 0),
        ("feature", 4),
        ("roots", 5),
        ("value_start", 10**6),
        ("value_output", 3),
        ("n_categories", 5000),
        ("gap_right", 2),
    ],
)
def test_altered_trees_are_refused(model, field, wrong):
    X, y = blobs()
    X[:, 0] = y
    fitted = model(categorical_features=[0]).fit(X, y)
    fitted.check_state()
    getattr(fitted.trees_, field)[0] = wrong
    with pytest.raises(InputError, match="does not fit"):
        fitted.check_state()


@pytest.mark.parametrize("model", MODELS)
def test_infinity_is_refused(model):
    X, y = blobs()
    fitted = model().fit(X, y)
    X[-1, -1] = -np.inf
    for call in fitted.predict, partial(model().fit, y=y):
        with pytest.raises(ValueError, match="infinity"):
            call(X)


@pytest.mark.parametrize("model", [*MODELS, partial(DecisionTreeClassifier, oblique=True)])
@pytest.mark.parametrize("dtype", [np.float32, np.int16, bool])
def test_rows_of_any_type_and_order_get_the_same_answers(model, dtype):
    X, y = blobs(9000)
    X = np.asfortranarray(X.round(), dtype)
    fitted, plain = model().fit(X[:200], y[:200]), np.ascontiguousarray(X, np.float64)
    assert_array_equal(fitted.predict_proba(X), fitted.predict_proba(plain))
    assert_array_equal(fitted.predict(X), fitted.predict(plain))
