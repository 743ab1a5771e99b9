import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import linear_model, neural_network
from sklearn.datasets import make_moons, make_multilabel_classification

from sevenfold import MLPClassifier, MLPRegressor, load, save
from sevenfold.core.errors import InputError
from sevenfold.neural.settings import SOLVERS
from sevenfold.neural.starts import STARTS, first_layers
from tests.support import assert_path_contract, blobs, curve

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
MOONS = make_moons(200, noise=0.1, random_state=0)


def standardised(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_from_the_same_weights_it_takes_scikit_learns_steps(solver, n_classes):
    X, y = blobs(n_classes=n_classes) if n_classes else map(standardised, curve())
    X, kind = standardised(X), MLPClassifier if n_classes else MLPRegressor
    options = {"solver": solver, "alpha": 0.5, "batch_size": 30, "learning_rate_init": 0.01}
    options |= {"shuffle": False, "warm_start": True, "max_iter": 1, "random_state": 0}
    ours = kind((7, 5), "tanh", **options).fit(X, y)
    peer = getattr(neural_network, kind.__name__)(
        hidden_layer_sizes=(7, 5), activation="tanh", **options
    ).fit(X, y)
    ours.coefs_ = [matrix.copy() for matrix in peer.coefs_]
    ours.intercepts_ = [biases.copy() for biases in peer.intercepts_]
    for model in (ours, peer):
        model.set_params(max_iter=8).fit(X, y)
    for own, theirs in zip(ours.coefs_, peer.coefs_, strict=True):
        np.testing.assert_allclose(own, theirs, atol=1e-4)
    np.testing.assert_allclose(ours.loss_curve_, peer.loss_curve_[1:], atol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_bends_the_boundary_with_its_default_step(solver):
    slow = solver in ("memetic", "lm")
    model = MLPClassifier(12, solver=solver, max_iter=40 if slow else 400, random_state=0)
    assert model.fit(*MOONS).score(*MOONS) > 0.94  # a line reaches 0.87


@pytest.mark.parametrize("solver", ["lbfgs", "cg", "lm"])
def test_without_hidden_layers_it_is_ridge_or_logistic_regression(solver):
    options = {"solver": solver, "alpha": 2.0, "tol": 1e-7, "random_state": 0}
    X, y = curve()
    X = standardised(X)
    ridge = linear_model.Ridge(2.0).fit(X, y)
    np.testing.assert_allclose(
        MLPRegressor((), **options).fit(X, y).predict(X), ridge.predict(X), atol=5e-3
    )
    X, y = blobs()
    X = standardised(X)
    logistic = linear_model.LogisticRegression(C=0.5, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(
        MLPClassifier((), **options).fit(X, y).predict_proba(X),
        logistic.predict_proba(X),
        atol=5e-3,
    )


@given(st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([0, 1e3, -1e7]), st.booleans())
def test_units_and_offsets_do_not_matter(x_power, y_power, offset, whiten):
    X, y = curve(40)
    units = 10.0 ** (x_power * np.array([1, -1, 0, 0.5]))
    model = MLPRegressor(
        5, "tanh", max_iter=10, scale=True, whiten=whiten, shuffle=False, random_state=0
    )
    plain = model.fit(X, y).predict(X)
    moved = model.fit((X + offset) * units, (y + offset) * 10.0**y_power)
    predicted = moved.predict((X + offset) * units) / 10.0**y_power - offset
    np.testing.assert_allclose(predicted, plain, atol=1e-4)


def test_by_default_only_awkward_columns_are_rescaled():
    X, y = curve()
    model = MLPRegressor(2).partial_fit(X * [1, 2, 3, 4], y)
    np.testing.assert_array_equal(model.scaling_.unit, 1)
    for _ in range(2):
        model.partial_fit(X * [1, 2, 3, 400], y)
        np.testing.assert_array_equal(model.scaling_.unit, model.scaling_.deviation)


def test_the_weights_apply_to_raw_inputs_with_the_present_activation():
    X, y = curve()
    X, y = 100 * X + 7, np.column_stack([y, 1000 - y])
    model = MLPRegressor(6, "logistic", max_iter=5, random_state=0).fit(X, y)
    (first, second), (first_biases, second_biases) = model.coefs_, model.intercepts_
    sums = X @ first + first_biases
    np.testing.assert_allclose(model.predict(X), expit(sums) @ second + second_biases, atol=1e-9)
    model.set_params(activation="threshold")
    np.testing.assert_allclose(model.predict(X), (sums > 0) @ second + second_biases)


def test_threshold_neurons_train_by_search_only():
    with pytest.raises(InputError, match="no gradient"):
        MLPClassifier(4, "threshold").fit(*MOONS)
    options = {"search_options": {"islands": 2, "population": 30}, "random_state": 0}
    model = MLPClassifier(8, "threshold", solver="genetic", max_iter=100, **options)
    assert model.fit(*MOONS).score(*MOONS) > 0.93


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dropout": 0.2, "noise": 0.1, "learning_rate": "invscaling"},
        {"learning_rate": "success", "solver": "sgd"},
        {"learning_rate": "adaptive", "tol": 0.02, "n_iter_no_change": 2},
        {"early_stopping": True, "n_iter_no_change": 2, "learning_rate_init": 0.1},
        {"n_init": 3},
        {"solver": "lbfgs"},
        {"solver": "lm", "early_stopping": True},
        {"solver": "genetic", "search_options": {"population": 6}},
    ],
)
@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_path(kind, options):
    grid = [{"max_iter": 30}, {"max_iter": 1}, {"max_iter": 7}, {"max_iter": 7, "alpha": 1.0}]
    assert_path_contract(kind(5, random_state=0, **options), grid, atol=1e-12)


def test_early_stopping_keeps_the_best_weights_and_helps_on_noise():
    X, y = curve(1100, 20, noise=2.0)
    stopped, full = (
        MLPRegressor(early_stopping=stop, validation_fraction=0.25, random_state=0).fit(
            X[:100], y[:100]
        )
        for stop in (True, False)
    )
    assert stopped.converged_
    assert stopped.score(X[100:], y[100:]) > full.score(X[100:], y[100:]) + 0.03
    at_best = stopped.predict(X)
    stopped.set_params(max_iter=int(np.argmax(stopped.validation_scores_)) + 1)
    np.testing.assert_array_equal(stopped.fit(X[:100], y[:100]).predict(X), at_best)


@pytest.mark.parametrize("chunk", [1, 50])
def test_partial_fit_learns_from_chunks_in_awkward_units(chunk):
    X, y = curve(600)
    X, y = X * [1e5, 1, 1e-4, 30] + 1e6, y * 1e4 + 5e7
    model = MLPRegressor(30, learning_rate_init=0.01, random_state=0)
    for start in np.arange(0, 500 if chunk == 1 else 5000, chunk) % 500:
        model.partial_fit(X[start : start + chunk], y[start : start + chunk])
    assert model.score(X[500:], y[500:]) > 0.8
    np.testing.assert_allclose(model.scaling_.deviation, X[:500].std(axis=0), rtol=1e-5)


def test_partial_fit_goes_on_where_it_was_even_from_a_file(tmp_path):
    X, y = blobs()
    whole = MLPClassifier(5, max_iter=3, shuffle=False, random_state=0).fit(X, y)
    model = MLPClassifier(5, shuffle=False, random_state=0)
    for _ in range(3):
        save(model.partial_fit(X, y, classes=[0, 1, 2]), tmp_path / f"{model.n_iter_}.sevenfold")
        model = load(tmp_path / f"{model.n_iter_}.sevenfold")
    np.testing.assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-6)
    with pytest.raises(InputError, match="knows"):
        model.partial_fit(X, y + 1)
    assert not hasattr(MLPClassifier(solver="lbfgs"), "partial_fit")


@pytest.mark.parametrize("solver", ["adam", "lbfgs", "lm", "genetic"])
@pytest.mark.parametrize("frozen", [(0,), (1,), (0, -1)])
def test_frozen_layers_stay_exactly_while_the_others_learn(solver, frozen):
    X, y = curve()
    model = MLPRegressor((4, 3), "tanh", max_iter=3, warm_start=True, random_state=0).fit(X, y)
    before = [matrix.copy() for matrix in model.coefs_]
    X, y = X + 0.5, 2 - y
    score = model.score(X, y)
    model.set_params(solver=solver, frozen_layers=frozen, max_iter=10).fit(X, y)
    same = [np.array_equal(*pair) for pair in zip(before, model.coefs_, strict=True)]
    assert np.flatnonzero(same).tolist() == [index % 3 for index in frozen]
    assert model.score(X, y) > score


def test_several_labels_at_once():
    X, y = make_multilabel_classification(100, n_classes=4, random_state=0)
    model = MLPClassifier(solver="lbfgs", random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), y)
    np.testing.assert_array_equal(model.predict_proba(X) > 0.5, y)


@pytest.mark.parametrize("weights", [[1, 3], [0.01, 0.03], [1000, 3000]])
def test_weights_set_the_probabilities(weights):
    X, y = np.zeros((40, 1)), np.arange(40) % 2
    model = MLPClassifier(3, solver="lbfgs", random_state=0).fit(X, y, np.take(weights, y))
    np.testing.assert_allclose(model.predict_proba([[0], [50]]), [[0.25, 0.75]] * 2, atol=2e-3)


def test_row_order_and_threads_do_not_change_the_network():
    X, y = blobs(3000)
    order = np.random.default_rng(0).permutation(len(y))
    first = MLPClassifier(n_init=3, max_iter=2, random_state=0, n_jobs=1).fit(X, y)
    second = MLPClassifier(n_init=3, max_iter=2, random_state=0, n_jobs=2).fit(X[order], y[order])
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(X), atol=1e-6)


def test_starts_have_their_defining_sizes():
    rng, varies = np.random.default_rng(0), np.ones(200, bool)
    start = {
        init: first_layers([200, 100, 1], ["tanh"] * 2, varies, init, 1, rng)[0].matrix
        for init in STARTS
    }
    assert start["xavier"].var() == pytest.approx(2 / 300, rel=0.05)
    assert start["he"].var() == pytest.approx(2 / 200, rel=0.05)
    assert np.abs(start["uniform"]).max() == pytest.approx(0.1, rel=0.01)
    np.testing.assert_allclose(start["orthogonal"].T @ start["orthogonal"], np.eye(100), atol=1e-9)
    lengths = np.linalg.norm(start["nguyen_widrow"], axis=0)
    np.testing.assert_allclose(lengths, 0.7 * 100 ** (1 / 200))


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_memory_is_far_below_the_data(solver):
    X, y = blobs(30_000, 100, 20)
    model = MLPClassifier(64, solver=solver, max_iter=1).fit(X[:100], y[:100])
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "lm", "hidden_layer_sizes": (100, 100)}, "too large"),
        ({"solver": "sgd", "learning_rate_init": 100}, "diverged"),
        ({"solver": "sgd", "alpha": -1000}, "without bound"),
        ({"solver": "lbfgs", "dropout": 0.5}, "dropout"),
        ({"hidden_layer_sizes": (3, 0)}, "hidden_layer_sizes"),
        ({"activation": ["relu", "tanh"]}, "2 names for 1"),
        ({"frozen_layers": (2,)}, "from 0 to 1"),
        ({"frozen_layers": (0, 1)}, "nothing to train"),
        ({"learning_rate": 0.1}, "learning_rate must be one of"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        MLPRegressor(random_state=0, **options).fit(*curve())


def test_weights_of_the_wrong_shape_never_reach_a_kernel():
    model = MLPRegressor(3, max_iter=1, warm_start=True).fit(*curve())
    model.coefs_[1] = np.ones((2, 1))
    with pytest.raises(InputError):
        model.check_state()
    with pytest.raises(InputError, match="Layer 1"):
        model.fit(*curve())
