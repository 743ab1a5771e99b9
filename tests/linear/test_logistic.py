import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as peer
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier

from sevenfold import LogisticRegression
from sevenfold.core.errors import InputError
from sevenfold.optim import RULES
from tests.support import assert_path_contract, blobs


def exact(**settings):
    return peer.LogisticRegression(solver="newton-cg", tol=1e-10, **settings)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("shape", [(100, 5), (25, 80), (600, 150), (12_000, 4)])
def test_every_route_finds_scikit_learns_optimum(shape, n_classes, intercept):
    X, y = blobs(*shape, n_classes)
    X = X * np.geomspace(0.5, 2, shape[1]) + 0.3
    settings = {"C": 0.2, "fit_intercept": intercept, "class_weight": {0: 2}}
    weights = np.random.default_rng(0).uniform(0, 2, len(y))
    ours = LogisticRegression(**settings).fit(X, y, weights)
    theirs = exact(**settings).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=2e-3)


@given(st.integers(6, 40), st.integers(1, 60), st.integers(2, 4), st.sampled_from([0, 0.5, 1]))
def test_the_conditions_of_the_optimum_hold(n, p, n_classes, l1_ratio):
    X, y = blobs(n, p, n_classes, seed=n)
    X[-1] = X[0]
    model = LogisticRegression(C=3, l1_ratio=l1_ratio, tol=1e-8).fit(X + 5, y)
    errors = (model.predict_proba(X + 5) - np.eye(n_classes)[y])[:, -len(model.coef_) :]
    slopes, used = 3 * errors.T @ X + (1 - l1_ratio) * model.coef_, model.coef_ != 0
    assert_allclose(slopes[used], -l1_ratio * np.sign(model.coef_[used]), atol=1e-4)
    assert (np.abs(slopes[~used]) <= l1_ratio + 1e-4).all()
    assert_allclose(errors.sum(axis=0), 0, atol=1e-4)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_lasso_drops_the_columns_that_scikit_learn_drops(intercept):
    X, y = blobs(n_features=12)
    shared = {"C": 0.1, "fit_intercept": intercept}
    theirs = peer.LogisticRegression(l1_ratio=1, solver="saga", tol=1e-8, max_iter=5000, **shared)
    ours = LogisticRegression("l1", **shared).fit(X, y)
    assert_allclose(ours.coef_, theirs.fit(X, y).coef_, atol=1e-3)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


def test_one_versus_rest():
    X, y = blobs()
    ours = LogisticRegression(multi_class="ovr").fit(X, y)
    theirs = OneVsRestClassifier(exact()).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_without_a_penalty_units_offsets_and_redundant_columns_do_not_matter(n_classes):
    X, y = blobs(n_classes=n_classes, distance=1)
    odd = np.column_stack([X * [1e9, 1e-9, 1, 1] + [0, 0, 1e8, 0], X[:, 3], np.full(len(X), 0.1)])
    expected = exact(C=np.inf).fit(X, y).predict_proba(X)
    found = LogisticRegression(C=np.inf).fit(odd, y).predict_proba(odd)
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(60, 4, 2), (60, 4, 3), (20, 50, 3), (20_000, 4, 2)])
def test_separable_classes_without_a_penalty_give_finite_weights(shape):
    X, y = blobs(*shape, distance=40)
    model = LogisticRegression(C=np.inf).fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < 1e-4


def test_a_rare_column_in_a_long_table_gets_its_weight():
    X, y = blobs(30_000, 4, 2)
    X[:, 0] = 0
    X[np.flatnonzero(y)[:12], 0] = X[np.flatnonzero(y == 0)[:2], 0] = 50
    fits = [LogisticRegression(n_jobs=n_jobs).fit(X, y).coef_ for n_jobs in (1, 2)]
    assert_allclose(fits[0], exact().fit(X, y).coef_, atol=1e-3)
    assert_array_equal(*fits)


@pytest.mark.parametrize("shape", [(120, 4, 2), (120, 4, 3), (32, 60, 3)])
@pytest.mark.parametrize("settings", [{}, {"multi_class": "ovr"}, {"l1_ratio": 0.8, "tol": 1e-10}])
def test_path_contract(shape, settings):
    grid = [{"C": C} for C in (1, 0.1, 30, 1)] + [{"C": 2, "class_weight": "balanced"}]
    assert_path_contract(LogisticRegression(**settings), grid, blobs(*shape))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("n_classes", "batch_size"), [(2, None), (3, None), (3, 10)])
@pytest.mark.parametrize("solver", ["gd", "cg", *RULES])
def test_gradient_descent_nears_the_optimum(solver, n_classes, batch_size):
    X, y = blobs(200, n_classes=n_classes, distance=1)
    X = 10 * X + 30
    model = LogisticRegression(solver=solver, batch_size=batch_size, random_state=0).fit(X, y)
    best = log_loss(y, LogisticRegression().fit(X, y).predict_proba(X))
    assert log_loss(y, model.predict_proba(X)) == pytest.approx(best, rel=0.01)
    assert model.cost_curve_[0] == pytest.approx(np.log(n_classes))


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, "aaaa", r"only one class \(a\)"),
        ({"C": 0}, "aabb", "C must be"),
        ({"solver": "adam", "l1_ratio": 1}, "aabb", "cannot fit a lasso"),
    ],
)
def test_bad_input_is_named(settings, labels, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression(**settings).fit(np.eye(4), list(labels))


@pytest.mark.parametrize("intercept", [True, False])
def test_many_classes_on_correlated_columns_take_few_steps(intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4)) @ rng.normal(size=(4, 40)) + 0.3 * rng.normal(size=(1500, 40))
    y = (X @ rng.normal(size=(40, 15)) / 10 + rng.normal(size=(1500, 15))).argmax(axis=1)
    ours = LogisticRegression(fit_intercept=intercept).fit(X, y)
    theirs = exact(fit_intercept=intercept).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=2e-3)
    assert ours.n_iter_[0] < 60


def test_many_classes_on_independent_columns_take_few_steps():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 30))
    y = (X @ rng.normal(size=(30, 25)) / 3 + rng.normal(size=(2000, 25))).argmax(axis=1)
    ours = LogisticRegression().fit(X, y)
    assert_allclose(ours.predict_proba(X), exact().fit(X, y).predict_proba(X), atol=5e-3)
    assert ours.n_iter_[0] < 18


@pytest.mark.parametrize(("shape", "n_classes"), [((4000, 120), 2), ((3000, 30), 4)])
def test_redundant_columns_share_their_weight_as_the_penalty_asks(shape, n_classes):
    X, y = make_classification(*shape, n_informative=3, n_classes=n_classes, random_state=1)
    assert_allclose(LogisticRegression().fit(X, y).coef_, exact().fit(X, y).coef_, atol=2e-3)


@pytest.mark.parametrize("shape", [(1200, 300, 2), (600, 200, 5), (240, 1500, 3)])
def test_with_few_rows_a_weight_the_default_ends_near_the_least_cost(shape):
    X, y = make_classification(*shape[:2], n_informative=8, n_classes=shape[2], random_state=0)
    ours, least = (
        log_loss(y, model.fit(X, y).predict_proba(X), normalize=False) + (model.coef_**2).sum() / 2
        for model in (LogisticRegression(), exact())
    )
    assert ours == pytest.approx(least, rel=1e-3)
