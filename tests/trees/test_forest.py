import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble

from sevenfold.core.errors import InputError
from sevenfold.trees import DecisionTreeRegressor, RandomForestClassifier, RandomForestRegressor
from tests.support import assert_path_contract, blobs, curve

EXTRA = {"splitter": "random", "bootstrap": False}


@pytest.mark.parametrize(
    ("ours", "peer", "data"),
    [
        (RandomForestClassifier(), ensemble.RandomForestClassifier(), blobs(1500, 8, 2)),
        (RandomForestClassifier(), ensemble.RandomForestClassifier(), blobs(1500, 8, 9, 4)),
        (RandomForestClassifier(**EXTRA), ensemble.ExtraTreesClassifier(), blobs(1500, 8, 9, 4)),
        (RandomForestRegressor(), ensemble.RandomForestRegressor(), curve(1500)),
        (RandomForestRegressor(**EXTRA), ensemble.ExtraTreesRegressor(), curve(1500)),
    ],
)
def test_is_as_accurate_as_scikit_learn(ours, peer, data):
    X, y = data
    scores = [
        model.set_params(random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:])
        for model in (ours, peer)
    ]
    assert scores[0] > scores[1] - 0.02
    assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=0.05)


def test_random_thresholds_interpolate_linearly():
    forest = RandomForestRegressor(4000, **EXTRA, random_state=0).fit([[0], [1], [11]], [0, 2, 3])
    assert_allclose(forest.predict([[0.25], [3], [9]]), [0.5, 2.2, 2.8], atol=0.05)


def test_without_randomness_it_is_one_tree():
    X, y = curve()
    y = np.column_stack([y, y**2])
    forest = RandomForestRegressor(3, bootstrap=False, max_depth=3).fit(X, y)
    assert_allclose(forest.predict(X), DecisionTreeRegressor(max_depth=3).fit(X, y).predict(X))
    assert forest.apply(X).shape == (len(X), 3)


def test_out_of_bag_predictions_never_see_their_row():
    X, _ = blobs(300)
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, np.arange(300) // 2)
    alone = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, np.eye(300)[:, :30])
    assert not np.diag(alone.oob_prediction_).any()
    assert_allclose(forest.oob_decision_function_.sum(axis=1), 1)
    assert forest.oob_score_ < 0.05


def test_out_of_bag_score_estimates_the_test_score():
    X, y = curve(3000)
    weights = np.arange(1000) % 10 > 0
    forest = RandomForestRegressor(oob_score=True, random_state=0).fit(X[:1000], y[:1000], weights)
    assert forest.oob_score_ == pytest.approx(forest.score(X[1000:], y[1000:]), abs=0.015)
    assert_allclose(forest.oob_prediction_[::10], forest.predict(X[:1000:10]))


def test_max_samples_bounds_a_trees_rows():
    forest = RandomForestRegressor(5, max_samples=10).fit(*curve())
    assert np.diff(forest.trees_.roots).max() <= 19
    with pytest.raises(InputError, match="bootstrap"):
        forest.set_params(bootstrap=False).fit(*curve())


def test_class_weight_shifts_the_shares():
    X, y = np.zeros((40, 1)), np.arange(40) < 4
    forest = RandomForestClassifier(2, bootstrap=False, class_weight="balanced").fit(X, y)
    assert_allclose(forest.predict_proba(X), 0.5)


def test_a_pure_leaf_stores_one_class():
    trees = RandomForestClassifier(5).fit(*blobs(400, n_classes=26)).trees_
    assert len(trees.value) == np.sum(trees.jump == 0)


@pytest.mark.parametrize("settings", [{}, EXTRA])
def test_threads_change_nothing(settings):
    X, y = blobs(3000, n_classes=4)
    X[:, 0] = np.abs(X[:, 0] * 3).round()
    fits = [
        RandomForestClassifier(
            20, categorical_features=[0], random_state=0, n_jobs=n_jobs, **settings
        ).fit(X, y)
        for n_jobs in (1, 2)
    ]
    assert_array_equal(fits[0].predict_proba(X), fits[1].predict_proba(X))
    assert_array_equal(fits[0].predict_proba(X[:1]), fits[1].predict_proba(X)[:1])
    assert_array_equal(fits[0].feature_importances_, fits[1].feature_importances_)


@pytest.mark.parametrize("model", [RandomForestClassifier, RandomForestRegressor])
def test_path_contract(model):
    grid = [{"n_estimators": count} | settings for count in (7, 1, 20) for settings in ({}, EXTRA)]
    assert_path_contract(model(random_state=0), grid)


def test_a_bootstrap_draws_in_proportion_to_the_weights():
    weights = np.array([0.1, 0, 0.2, 0.3, 0.4])
    forest = RandomForestClassifier(2000, random_state=0).fit(np.zeros((5, 1)), range(5), weights)
    assert_allclose(forest.predict_proba([[0]])[0], weights, atol=0.02)


def test_the_single_trees_average_to_the_forest():
    X, y = curve()
    forest = RandomForestRegressor(6).fit(X, y)
    answers = [tree.predict(X) for tree in forest.estimators_]
    assert_allclose(np.mean(answers, axis=0), forest.predict(X))
    assert np.std(answers, axis=0).any()


@pytest.mark.parametrize("n_classes", [1, 2, 5])
@pytest.mark.parametrize("min_samples_leaf", [1, 7])
def test_rows_that_are_decided_early_get_the_most_probable_class(n_classes, min_samples_leaf):
    X, y = blobs(6000, 5, 5, distance=3)
    forest = RandomForestClassifier(30, min_samples_leaf=min_samples_leaf, random_state=0)
    forest.fit(X[:500], y[:500] % n_classes)
    assert_array_equal(forest.predict(X), forest.predict_proba(X).argmax(axis=1))
