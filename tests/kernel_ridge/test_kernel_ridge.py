import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import kernel_ridge as peer
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, ParameterGrid, cross_val_predict

from sevenfold import KernelRidge, KernelRidgeClassifier
from sevenfold.core.errors import InputError
from tests.support import assert_path_contract, blobs, curve


@pytest.mark.filterwarnings("ignore:Singular matrix")
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "laplacian", "sigmoid"])
@pytest.mark.parametrize("alpha", [0.3, [20.0, 50.0]])
def test_matches_scikit_learn(kernel, alpha):
    X, y = curve()
    y, weights = np.column_stack([y, X[:, 1]]), np.linspace(0.5, 2, len(y))
    ours = KernelRidge(alpha, kernel=kernel).fit(X, y, weights)
    theirs = peer.KernelRidge(alpha, kernel=kernel).fit(X, y, weights)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-7)
    np.testing.assert_allclose(ours.predict(X + 0.3), theirs.predict(X + 0.3), atol=1e-7)


@given(st.integers(2, 40), st.integers(1, 50), st.sampled_from([0, 1e6]), st.booleans())
def test_linear_kernel_with_intercept_is_ridge(n_rows, n_features, offset, low_rank):
    X, y = curve(n_rows, n_features)
    X, weights = X + offset, np.linspace(1, 3, n_rows)
    ours = KernelRidge(fit_intercept=True, n_components=n_features if low_rank else None)
    expected = Ridge().fit(X, y, weights).predict(X + 1)
    np.testing.assert_allclose(ours.fit(X, y, weights).predict(X + 1), expected, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_linear_classifier_is_the_ridge_classifier(n_classes):
    X, y = blobs(n_classes=n_classes)
    ours = KernelRidgeClassifier(kernel="linear", class_weight={0: 3}).fit(X, y)
    theirs = RidgeClassifier(class_weight={0: 3}).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("estimator", [KernelRidge, KernelRidgeClassifier])
@pytest.mark.parametrize("n_components", [None, 30])
@pytest.mark.parametrize("n_alphas", [2, 9])
def test_path(estimator, n_components, n_alphas):
    grid = {
        "kernel": ["rbf", "linear", "exponential", "laplacian"],
        "gamma": [None, 0.6],
        "alpha": np.geomspace(1e-2, 10, n_alphas).tolist(),
    }
    model = estimator(fit_intercept=True, n_components=n_components)
    assert_path_contract(model, list(ParameterGrid(grid)))


def test_low_rank_is_ridge_on_whitened_landmark_features():
    X, y = curve(2500)
    weights = np.linspace(0.5, 2, len(y))
    model = KernelRidge(0.1, kernel="rbf", gamma=0.5, fit_intercept=True, n_components=40)
    basis = model.fit(X, y, weights).X_fit_
    factor = np.linalg.cholesky(rbf_kernel(basis, gamma=0.5))
    features = np.linalg.solve(factor, rbf_kernel(basis, X, gamma=0.5)).T
    expected = Ridge(0.1).fit(features, y, weights).predict(features)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-7)
    alone = model.predict(X)
    np.testing.assert_allclose(model.set_params(n_jobs=1).fit(X, y, weights).predict(X), alone)


def test_low_rank_survives_dependent_landmarks_in_bounded_memory():
    X, y = curve(60_000, 1)
    model = KernelRidge(1e-3, kernel="rbf", fit_intercept=True, n_components=200)
    model.fit(X[:300], y[:300])
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 200 * 8 / 4
    assert np.std(model.predict(X) - y) == pytest.approx(0.3, abs=0.005)


@pytest.mark.parametrize(
    "model",
    [
        KernelRidge(0.1, kernel="rbf"),
        KernelRidge(0.1, kernel="exponential", fit_intercept=True),
        KernelRidge(fit_intercept=True, n_components=10),
        KernelRidge(n_components=10),
    ],
)
def test_left_out_equals_the_loop(model):
    X, y = curve(30)
    loop = cross_val_predict(model, X, y, cv=LeaveOneOut())
    np.testing.assert_allclose(model.predict_left_out(X, y), loop, atol=1e-8)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("counts", [(28, 9), (20, 10, 6, 1)])
def test_left_out_classes_equal_the_loop(class_weight, counts):
    y = np.repeat(list("abcd")[: len(counts)], counts)
    X = curve(len(y))[0] + (y == "b")[:, None]
    model = KernelRidgeClassifier(class_weight=class_weight)
    loop = cross_val_predict(model, X, y, cv=LeaveOneOut())
    np.testing.assert_array_equal(model.predict_left_out(X, y), loop)


@pytest.mark.parametrize("n_features", [4, 50])
def test_linear_kernel_without_penalty_is_least_squares(n_features):
    X, y = curve(30, n_features)
    expected = LinearRegression().fit(X, y).predict(X + 1)
    model = KernelRidge(0, fit_intercept=True)
    np.testing.assert_allclose(model.fit(X, y).predict(X + 1), expected, atol=1e-8)


def test_no_penalty_on_duplicates_gives_their_mean():
    X, y = np.array([[0.0], [0], [1], [3]]), np.array([1.0, 3, 5, 7])
    model = KernelRidge(0, kernel="rbf")
    np.testing.assert_allclose(model.fit(X, y).predict(X), [2, 2, 5, 7])
    with pytest.raises(InputError, match="larger alpha"):
        model.predict_left_out(X, y)


@pytest.mark.parametrize("alpha", [1e-8, 1e-2])
def test_single_precision_rows_give_the_same_fit(alpha):
    X, y = curve(300, 2)
    X = X.astype(np.float32)
    model = KernelRidge(alpha, kernel="rbf", fit_intercept=True)
    single = model.fit(X, y + 1e6).predict(X)
    np.testing.assert_allclose(single, model.fit(X.astype(float), y + 1e6).predict(X), 0, 2e-3)


@pytest.mark.parametrize(
    "bad", [{"alpha": -1}, {"alpha": [1, 2]}, {"kernel": "gauss"}, {"n_components": "all"}]
)
def test_bad_parameter_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        KernelRidge(**bad).fit(*curve())


def test_altered_state_is_refused():
    model = KernelRidgeClassifier().fit(*blobs())
    model.check_state()
    model.X_fit_ = model.X_fit_[:, :2]
    with pytest.raises(InputError, match="X_fit_"):
        model.check_state()


@pytest.mark.parametrize("alpha", [0.1, 0.0])  # without a penalty the copies make it singular
def test_factorising_in_panels_changes_nothing_but_rounding(monkeypatch, alpha):
    X, y = (np.concatenate([part, part[:5]]) for part in curve())
    model = KernelRidge(alpha, kernel="laplacian")
    whole = model.fit(X, y).predict(X + 0.3)
    for name, value in {"FEWEST_ROWS_FOR_PANELS": 0, "PANEL_COLUMNS": 16, "TILE_ROWS": 9}.items():
        monkeypatch.setattr(f"sevenfold.kernel_ridge.shifted._{name}", value)
    one, two = (model.set_params(n_jobs=n_jobs).fit(X, y).predict(X + 0.3) for n_jobs in (1, 2))
    np.testing.assert_allclose(one, whole, atol=1e-8)
    np.testing.assert_array_equal(one, two)
