"""Columns that mostly hold one value give the trees that any other columns give."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree

from sevenfold import trees
from sevenfold.trees import rounds, sparse


def indicators(n_rows=2500):
    """One-hot columns, a mostly-one column, rare counts and two dense columns, with a target."""
    rng = np.random.default_rng(0)
    hot = np.eye(5)[rng.integers(5, size=(n_rows, 8))].reshape(n_rows, -1)
    rest = rng.random(n_rows) < 0.8, rng.poisson(0.4, n_rows), *rng.integers(50, size=(2, n_rows))
    X = np.column_stack([hot, *rest])
    y = X @ (rng.normal(size=X.shape[1]) / X.std(axis=0)) + rng.normal(size=n_rows)
    return X, y, rng.uniform(0.5, 2, n_rows)


def thirds(y):
    return np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))


@pytest.mark.parametrize(
    ("name", "target", "settings"),
    [
        ("DecisionTreeRegressor", lambda y: y, {}),
        ("DecisionTreeRegressor", lambda y: np.column_stack([y, abs(y)]), {}),
        ("DecisionTreeClassifier", lambda y: y > 0, {}),
        ("DecisionTreeClassifier", thirds, {}),
        ("DecisionTreeClassifier", thirds, {"criterion": "entropy"}),
    ],
)
def test_a_tree_is_scikit_learns(name, target, settings):
    X, y, weights = indicators()
    ours, peer = (
        getattr(home, name)(max_depth=4, min_samples_leaf=30, **settings).fit(X, target(y), weights)
        for home in (trees, tree)
    )
    assert_allclose(ours.predict(X), peer.predict(X))


@pytest.mark.parametrize("n_columns", [42, 44])
def test_boosting_is_scikit_learns_on_any_number_of_threads(monkeypatch, n_columns):
    monkeypatch.setattr(rounds, "thread_count", lambda n_jobs: n_jobs)  # even on two cores
    X, y, weights = indicators()
    X = X[:, :n_columns]
    settings = {"n_estimators": 8, "max_depth": 5, "min_samples_leaf": 20}
    one, *others = (
        trees.GradientBoostingRegressor(n_jobs=n_jobs, **settings).fit(X, y, weights).predict(X)
        for n_jobs in (1, 2, 5)
    )
    assert_array_equal([one, one], others)
    peer = ensemble.GradientBoostingRegressor(**settings).fit(X, y, weights)
    assert_allclose(one, peer.predict(X), atol=1e-9)


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
@pytest.mark.parametrize("max_features", [None, 0.3])
def test_gaps_and_categories_may_be_the_exception_or_the_rule(monkeypatch, strategy, max_features):
    X, y, weights = indicators()
    X[::9, 3], X[X[:, 7] == 0, 7] = np.nan, np.nan
    model = trees.GradientBoostingClassifier(
        n_estimators=5,
        max_depth=6,
        min_samples_leaf=10,
        subsample=0.8,
        max_features=max_features,
        multi_strategy=strategy,
        categorical_features=[41],
        random_state=0,
    )
    listed = model.fit(X, thirds(y), weights).decision_function(X)
    monkeypatch.setattr(sparse, "_MOST_BINS", 0)
    assert_allclose(listed, model.fit(X, thirds(y), weights).decision_function(X), atol=1e-9)


def test_exceptions_are_the_cells_that_differ_from_the_usual_code():
    codes = indicators(300)[0].T.astype(np.uint16)
    listed = sparse.list_exceptions(codes, codes.max(axis=1).astype(np.int64) + 1, 1.0, 1)
    assert listed.usual.tolist() == [*[0] * 40, 1, 0, -1, -1]
    unusual = (listed.usual != codes.T) & (listed.usual >= 0)
    assert_array_equal(np.diff(listed.starts), unusual.sum(axis=1))
    assert_array_equal(listed.entries, (codes.T + listed.first_bin)[unusual])


def test_a_table_of_constant_columns_gives_the_mean():
    X, y = np.ones((3000, 40)), np.arange(3000.0)
    assert_allclose(trees.GradientBoostingRegressor(n_estimators=2).fit(X, y).predict(X), y.mean())
