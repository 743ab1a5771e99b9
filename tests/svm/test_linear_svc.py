import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import svm as peer
from sklearn.exceptions import ConvergenceWarning

from sevenfold import LinearSVC
from sevenfold.core.errors import InputError
from sevenfold.optim import RULES
from tests.support import blobs


def objective(model, X, y, weights=1):
    signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    short = (1 - signs * model.decision_function(X).reshape(signs.shape)).clip(min=0)
    loss = (weights * (short if model.loss == "hinge" else short**2).sum(axis=1)).sum()
    all_weights = np.append(model.coef_, model.intercept_ / model.intercept_scaling)
    penalty = abs(all_weights).sum() if model.penalty == "l1" else all_weights @ all_weights / 2
    return penalty + model.C * loss


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dual": True, "C": 0.1},
        {"loss": "hinge", "intercept_scaling": 3},
        {"loss": "hinge", "fit_intercept": False},
        {"penalty": "l1", "C": 0.05},
    ],
)
@pytest.mark.parametrize(("n_rows", "n_features", "n_classes"), [(200, 5, 2), (40, 60, 3)])
def test_objective_matches_scikit_learn(settings, n_rows, n_features, n_classes):
    X, y = blobs(n_rows, n_features, n_classes)
    weights = np.linspace(0.5, 2, n_rows)
    ours = LinearSVC(**settings, random_state=0).fit(X, y, weights)
    theirs = peer.LinearSVC(**settings, random_state=0, max_iter=100_000).fit(X, y, weights)
    assert objective(ours, X, y, weights) == pytest.approx(objective(theirs, X, y, weights), 1e-4)
    np.testing.assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


@given(st.integers(4, 80), st.sampled_from([1e-3, 1, 1e3]), st.sampled_from([0.01, 1, 100]))
def test_newton_reaches_a_zero_gradient(n_rows, scale, C):
    X, y = blobs(n_rows, 3, 2, seed=n_rows)
    X, signs = X * [scale, 1, 1], 2 * y - 1
    model = LinearSVC(C=C, fit_intercept=False, tol=1e-8).fit(X, y)
    short = (1 - signs * model.decision_function(X)).clip(min=0)
    np.testing.assert_allclose(model.coef_[0], 2 * C * (signs * short) @ X, atol=1e-5)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("solver", RULES)
def test_descent_comes_near_the_optimum(solver, loss):
    X, y = blobs(1500, 5, 2)
    best = objective(LinearSVC(loss=loss, random_state=0).fit(X, y), X, y)
    model = LinearSVC(loss=loss, solver=solver, random_state=0).fit(X, y)
    assert objective(model, X, y) < 1.02 * best


def test_hard_margin_and_its_rows():
    X = np.array([[-3, 1], [-2, 0], [-6, 2], [2, 0], [4, -1]])
    model = LinearSVC(loss="hinge", C=1e3, tol=1e-9, random_state=0).fit(X, [0, 0, 0, 1, 1])
    np.testing.assert_allclose(model.margin_, [2])
    assert model.support_.tolist() == [1, 3]


def test_stopping_early_is_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        LinearSVC(loss="hinge", max_iter=1).fit(*blobs())


@pytest.mark.parametrize("bad", [{"C": -1}, {"solver": "best"}, {"penalty": "l1", "loss": "hinge"}])
def test_bad_parameter_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        LinearSVC(**bad).fit(*blobs())
