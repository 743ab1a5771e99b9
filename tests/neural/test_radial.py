import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sevenfold import LVQClassifier, MLPClassifier, RBFClassifier, RBFRegressor
from sevenfold.core.errors import InputError
from tests.support import assert_path_contract, blobs, curve


def bump():
    X = np.random.default_rng(0).uniform(-3, 3, (300, 1))
    return X, 5 * np.exp(-(((X[:, 0] - 1) / 0.8) ** 2))


@pytest.mark.parametrize("solver", ["adam", "lbfgs", "lm"])
def test_training_finds_the_centre_and_width_of_a_bump(solver):
    X, y = bump()
    model = RBFRegressor(1, solver=solver, alpha=0, tol=1e-7, random_state=0).fit(X, y)
    found = model.centers_.item(), model.widths_.item() * X.std(), model.coef_.item()
    assert found == pytest.approx((1, 0.8, 5), abs=0.02)


def test_placed_neurons_stay_placed_and_fit_worse():
    X, y = bump()
    placed = RBFRegressor(1, train_centers=False, train_widths=False, random_state=0).fit(X, y)
    assert placed.centers_.item() == pytest.approx(X.mean(), abs=1e-6)
    assert placed.score(X, y) < 0.5


@pytest.mark.parametrize("normalize", [False, True])
def test_the_fitted_attributes_give_the_prediction(normalize):
    X, y = curve()
    X = X * [1, 100, 1e-3, 5] + 40
    model = RBFRegressor(7, normalize=normalize, max_iter=5, random_state=0).fit(X, y)
    distances = cdist(X, model.centers_, "seuclidean", V=X.var(axis=0))
    responses = np.exp(-((distances / model.widths_) ** 2))
    responses /= responses.sum(axis=1, keepdims=True) if normalize else 1
    expected = responses @ model.coef_[0] + model.intercept_
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-8)


def test_a_class_of_one_row_gets_a_centre_of_its_own():
    X, y = blobs(n_classes=2)
    X[0], y[0] = 9, 2
    model = RBFClassifier(6, train_centers=False, random_state=0).fit(X, y)
    assert model.centers_.shape == (6, 4)
    np.testing.assert_allclose(model.centers_[-1], 9, atol=1e-5)


def test_lvq1_makes_kohonens_moves():
    X, y = blobs(60)
    options = {"solver": "sgd", "batch_size": 1, "shuffle": False, "scale": False, "max_iter": 2}
    model = LVQClassifier(1, method="lvq1", learning_rate="constant", **options)
    model.set_params(learning_rate_init=0.05).fit(X, y)
    prototypes = np.array([X[y == label].mean(axis=0) for label in range(3)])
    for row, label in [*zip(X, y, strict=True)] * 2:
        nearest = ((prototypes - row) ** 2).sum(axis=1).argmin()
        prototypes[nearest] += (0.05 if nearest == label else -0.05) * (row - prototypes[nearest])
    np.testing.assert_allclose(model.prototypes_, prototypes, atol=1e-5)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_generalised_lvq_improves_on_the_class_means(solver):
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X = rng.normal(size=(600, 2)) @ [[3, 3], [-0.3, 0.3]] + np.outer(y, [2, 0])
    means = [X[y == label].mean(axis=0) for label in (0, 1)]
    assert np.mean(cdist(X, means).argmin(axis=1) == y) < 0.7
    assert LVQClassifier(1, solver=solver, random_state=0).fit(X, y).score(X, y) > 0.93


def test_lvq_predicts_and_scores_by_the_nearest_prototypes():
    X, y = blobs(30_000)
    model = LVQClassifier([1, 3, 2], max_iter=1, random_state=0).fit(X, np.take(list("abc"), y))
    assert model.prototype_classes_.tolist() == list("abbbcc")
    distances = cdist(X, model.prototypes_, "seuclidean", V=X.var(axis=0)) ** 2
    np.testing.assert_array_equal(model.predict(X), model.prototype_classes_[distances.argmin(1)])
    own, other = distances[:, 1:4].min(axis=1), distances[:, [0, 4, 5]].min(axis=1)
    np.testing.assert_allclose(
        model.decision_function(X)[:, 1], (other - own) / (other + own), atol=1e-9
    )


def test_lvq1_refuses_solvers_that_need_a_cost():
    with pytest.raises(InputError, match="solver"):
        LVQClassifier(method="lvq1", solver="lbfgs").fit(*blobs())


@pytest.mark.parametrize(
    "model", [RBFClassifier(), RBFRegressor(), LVQClassifier(), LVQClassifier(method="lvq1")]
)
def test_path(model):
    grid = [{"max_iter": 20}, {"max_iter": 1}, {"max_iter": 5}, {"max_iter": 5, "scale": False}]
    assert_path_contract(model.set_params(random_state=0), grid, atol=1e-12)


@pytest.mark.parametrize("kind", [MLPClassifier, RBFClassifier, LVQClassifier])
@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        (np.repeat([[0.0, 7], [1, 7]], 30, axis=0), [0] * 30 + [1] * 30, None),
        (np.random.default_rng(0).normal(size=(5, 300)), list("abcde"), None),
        (1e12 + np.arange(20.0)[:, None], [False] * 10 + [True] * 10, None),
        (np.arange(4.0)[:, None], ["only"] * 4, None),
        (np.ones((30, 2)), [0] * 25 + [1] * 5, [0] * 30),
    ],
)
def test_degenerate_tables(kind, X, y, expected):
    model = kind(random_state=0).fit(X, y)
    assert model.predict(X).tolist() == (expected or y)
    scores = model.predict_path(X, y, np.vstack([X, X + 1e6]), [{}], scores=True)[0]
    assert np.isfinite(scores).all()
