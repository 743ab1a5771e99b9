import numpy as np
import pytest
from sklearn import neighbors as peer
from sklearn.model_selection import LeaveOneOut, ParameterGrid, cross_val_predict

from sevenfold import KNeighborsClassifier, KNeighborsRegressor
from sevenfold.core.errors import InputError
from tests.support import assert_path_contract, blobs, curve

SETTINGS = [
    {},
    {"weights": "distance", "p": 1},
    {"weights": lambda distances: np.exp(-distances), "metric": "chebyshev"},
    {"n_neighbors": 4, "p": 1.5, "algorithm": "kd_tree"},
    {"metric": "cosine", "weights": "distance"},
]


@pytest.mark.parametrize("settings", SETTINGS)
def test_classifier_matches_scikit_learn(settings):
    X, y = blobs(300)
    ours = KNeighborsClassifier(**settings).fit(X[:200], y[:200])
    theirs = peer.KNeighborsClassifier(**settings).fit(X[:200], y[:200])
    np.testing.assert_allclose(ours.predict_proba(X[200:]), theirs.predict_proba(X[200:]))
    np.testing.assert_array_equal(ours.predict(X[200:]), theirs.predict(X[200:]))
    np.testing.assert_allclose(ours.kneighbors(), theirs.kneighbors())
    graphs = [model.kneighbors_graph(X[200:], 3, "distance").toarray() for model in (ours, theirs)]
    np.testing.assert_allclose(*graphs)
    assert ours.effective_metric_ == theirs.effective_metric_


@pytest.mark.parametrize("settings", SETTINGS)
def test_regressor_matches_scikit_learn_on_several_targets(settings):
    X, y = curve(300)
    y = np.column_stack([y, X[:, 1]])
    ours = KNeighborsRegressor(**settings).fit(X[:200], y[:200])
    theirs = peer.KNeighborsRegressor(**settings).fit(X[:200], y[:200])
    np.testing.assert_allclose(ours.predict(X[200:]), theirs.predict(X[200:]))


def test_exact_matches_take_all_the_weight():
    model = KNeighborsRegressor(3, weights="distance").fit([[0], [0], [1]], [1, 3, 100])
    assert model.predict([[0]]) == [2]


@pytest.mark.parametrize("estimator", [KNeighborsClassifier, KNeighborsRegressor])
def test_path(estimator):
    grid = {"n_neighbors": [9, 1, 4], "weights": ["uniform", "distance"], "p": [1, 2]}
    assert_path_contract(estimator(), list(ParameterGrid(grid)))


@pytest.mark.parametrize("estimator", [KNeighborsClassifier, KNeighborsRegressor])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_left_out_equals_the_loop_despite_ties(estimator, weights):
    X, y = blobs(50, 2)
    model = estimator(4, weights=weights)
    loop = cross_val_predict(model, X.round(), y, cv=LeaveOneOut())
    np.testing.assert_allclose(model.predict_left_out(X.round(), y), loop)
    assert not hasattr(model, "n_features_in_")


def test_later_changes_to_the_data_leave_the_model_alone():
    X, y = curve()
    model, new = KNeighborsRegressor().fit(X, y), X + 0.1
    before = model.predict(new)
    X[:], y[:] = 0, 0
    np.testing.assert_array_equal(model.predict(new), before)


@pytest.mark.parametrize(
    "bad", [{"n_neighbors": 0}, {"weights": "near"}, {"metric": "hamming"}, {"p": 0.5}]
)
def test_bad_parameter_is_named(bad):
    with pytest.raises(InputError, match=f"^{next(iter(bad))} must"):
        KNeighborsClassifier(**bad).fit(*blobs())


def test_altered_state_is_refused():
    model = KNeighborsClassifier().fit(*blobs())
    model.check_state()
    model.codes_[0] = 3
    with pytest.raises(InputError, match="codes_"):
        model.check_state()


def test_weights_of_another_shape_are_refused():
    X, y = blobs()
    with pytest.raises(InputError, match="weights must return shape"):
        KNeighborsClassifier(weights=lambda distances: distances[:, :2]).fit(X, y).predict(X)
