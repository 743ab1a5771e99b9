import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize
from sklearn import svm as peer
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

from sevenfold import SVC, SVR
from sevenfold.core.errors import InputError
from sevenfold.svm import pairs
from tests.support import assert_path_contract, blobs, curve


def dual_objective(model, targets):
    coefs, vectors = model.dual_coef_[0], model.support_vectors_
    settings = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    matrix = pairwise_kernels(vectors, metric=model.kernel, filter_params=True, **settings)
    tube = getattr(model, "epsilon", 0) * abs(coefs).sum()
    return targets[model.support_] @ coefs - tube - coefs @ matrix @ coefs / 2


# A small cache forces working sets, and with many features it is used and overflows.
@pytest.mark.parametrize(
    ("n_rows", "n_features", "settings"),
    [
        (300, 4, {"kernel": "linear", "C": 10}),
        (300, 4, {"kernel": "poly", "coef0": 1}),
        (300, 4, {"C": 300}),
        (1200, 4, {"C": 10, "cache_size": 1}),
        (800, 4, {"cache_size": 1, "shrinking": False}),
        (800, 4, {"cache_size": 1, "kernel": "linear"}),
        (900, 40, {"cache_size": 1, "C": 3}),
    ],
)
@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_objective_matches_scikit_learn(name, n_rows, n_features, settings):
    X, y = blobs(n_rows, n_features, 2) if name == "SVC" else curve(n_rows, n_features)
    targets, weights = 2 * y - 1 if name == "SVC" else y, np.linspace(0.5, 1.5, n_rows)
    settings = {"gamma": 1 / n_features, **settings}
    ours = {"SVC": SVC, "SVR": SVR}[name](**settings).fit(X, y, weights)
    theirs = getattr(peer, name)(**settings).fit(X, y, weights)
    assert dual_objective(ours, targets) == pytest.approx(dual_objective(theirs, targets), rel=1e-5)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=0.01)
    assert abs(ours.dual_coef_.sum()) < 1e-8


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_attributes_and_answers_match_scikit_learn(kernel, n_classes):
    X, codes = blobs(240, n_classes=n_classes)
    y, new = np.array(list("dcba"))[codes], blobs(300, seed=1)[0]
    settings = {"kernel": kernel, "tol": 1e-7, "class_weight": {"c": 2}}
    ours, theirs = SVC(**settings).fit(X + 3, y), peer.SVC(**settings).fit(X + 3, y)
    names = ["support_", "n_support_", "support_vectors_", "dual_coef_", "intercept_"]
    for name in names + ["coef_"] * (kernel == "linear"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3)
    for change in {}, {"break_ties": True}, {"break_ties": False, "decision_function_shape": "ovo"}:
        ours.set_params(**change), theirs.set_params(**change)
        expected = theirs.decision_function(new + 3)
        np.testing.assert_allclose(ours.decision_function(new + 3), expected, atol=1e-3)
        np.testing.assert_array_equal(ours.predict(new + 3), theirs.predict(new + 3))


@given(st.integers(2, 60), st.sampled_from([0.01, 1, 100]), st.sampled_from([0, 0.3]))
def test_regression_meets_the_optimality_conditions(n_rows, C, epsilon):
    X, y = curve(n_rows, 2, seed=n_rows)
    X = X.round()  # copies with different targets
    model = SVR(C=C, epsilon=epsilon).fit(X, y)
    coefs, errors = np.zeros(n_rows), y - model.predict(X)
    coefs[model.support_] = model.dual_coef_[0]
    assert (abs(errors)[abs(coefs) < C] <= epsilon + 2e-3).all()
    assert ((errors * np.sign(coefs))[coefs != 0] >= epsilon - 2e-3).all()


def test_hard_margin_is_half_the_gap_between_the_classes():
    X = np.array([[0, 0], [4, 0], [2, -1], [-1, -3], [1, 3], [0, 5], [4, 6]])
    model = SVC(kernel="linear", C=np.inf, tol=1e-9).fit(X, [0, 0, 0, 0, 1, 1, 1])
    np.testing.assert_allclose(model.margin_, [1.5])
    np.testing.assert_allclose(model.coef_, [[0, 2 / 3]], atol=1e-8)
    assert model.support_.tolist() == [0, 1, 4]


@pytest.mark.parametrize("seed", range(5))
def test_hard_margin_equals_the_primal_quadratic_programme(seed):
    X, y = blobs(50, 10, 2, distance=6, seed=seed)
    rows = np.column_stack([X, np.ones(len(X))]) * (2 * y - 1)[:, None]
    outside = LinearConstraint(rows, lb=1)
    primal = minimize(lambda w: w[:-1] @ w[:-1], np.zeros(11), constraints=outside, tol=1e-12).x
    model = SVC(kernel="linear", C=np.inf, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(np.append(model.coef_, model.intercept_), primal, atol=1e-5)
    assert model.margin_[0] == pytest.approx(1 / np.linalg.norm(primal[:-1]), rel=1e-5)


def test_a_fit_lost_in_rounding_is_refused():
    X, y = curve(30)
    with pytest.raises(InputError, match="too large for the poly kernel"):
        SVR(kernel="poly", max_iter=1000).fit(X + 1e9, y)


def test_margin_in_the_kernel_space():
    model = SVC(gamma=0.5).fit(*blobs(n_classes=2))
    coefs = model.dual_coef_[0]
    norm = np.sqrt(coefs @ rbf_kernel(model.support_vectors_, gamma=0.5) @ coefs)
    assert model.margin_[0] == pytest.approx(1 / norm, rel=1e-4)


@pytest.mark.parametrize(
    "model",
    [SVR(), SVC(), SVC(kernel="linear"), SVC(probability=True, random_state=0, break_ties=True)],
)
def test_path(model):
    grid = [{"C": 10}, {"C": 0.01}, {}, {"C": 3, "gamma": 1.0}, {"C": 0.1}]
    assert_path_contract(model.set_params(tol=1e-9), grid, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_approach_the_true_ones(n_classes):
    rng = np.random.default_rng(0)
    y, centres = np.arange(3000) % n_classes, 1.5 * np.eye(n_classes)
    X = centres[y] + rng.normal(size=(len(y), n_classes))
    model = SVC(kernel="linear", probability=True, random_state=0).fit(X[:600], y[:600])
    true = np.exp(X @ centres) / np.exp(X @ centres).sum(axis=1, keepdims=True)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, true) + 0.01
    assert not hasattr(SVC(), "predict_proba")


def test_coupling_recovers_consistent_probabilities():
    shares = np.random.default_rng(0).dirichlet(np.ones(4), 5)
    logits = np.log(shares) @ pairs.pair_signs(4).T
    np.testing.assert_allclose(pairs.probabilities(logits, np.tile([1.0, 0], (6, 1)), 4), shares)


def test_classes_with_one_row_or_no_weight():
    X, y = blobs(60, n_classes=4)
    y[0] = 4
    model = SVC(probability=True, class_weight={0: 0, 1: 0}, random_state=0).fit(X, y)
    assert set(model.predict(X)) <= {2, 3, 4}
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_offsets_change_nothing(kernel):
    X, y = curve()
    model = SVR(kernel=kernel, tol=1e-6)
    expected = model.fit(X, y).predict(X)
    shifted = model.fit(X + 1e8, y + 1e9).predict(X + 1e8)
    np.testing.assert_allclose(shifted - 1e9, expected, atol=1e-3)


def test_memory_is_bounded_and_threads_change_nothing():
    X, y = blobs(12_000, 3, 2, distance=8)
    alone = SVC(n_jobs=1).fit(X, y)
    tracemalloc.start()
    threaded = SVC().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 * 4 / 10
    np.testing.assert_array_equal(threaded.dual_coef_, alone.dual_coef_)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "laplacian"])
def test_a_tube_around_all_rows_needs_no_support_vector(kernel):
    X, y = curve()
    model = SVR(kernel=kernel, epsilon=100).fit(X, y)
    assert model.n_support_ == [0]
    np.testing.assert_allclose(model.predict(X), (y.min() + y.max()) / 2)


def test_stopping_early_is_reported():
    with pytest.warns(ConvergenceWarning, match="5 steps"):
        assert SVR(max_iter=5).fit(*curve()).fit_status_ == 1


@pytest.mark.parametrize("bad", [{"C": 0}, {"gamma": "wide"}, {"kernel": "gauss"}, {"tol": 0}])
def test_bad_parameter_is_named(bad):
    with pytest.raises(InputError, match=f"^{next(iter(bad))} must"):
        SVC(**bad).fit(*blobs())


def test_altered_state_is_refused():
    model = SVC().fit(*blobs())
    model.check_state()
    model.support_vectors_ = model.support_vectors_[:, :2]
    with pytest.raises(InputError, match="support_vectors_"):
        model.check_state()
