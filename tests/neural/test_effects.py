"""What the controls of training do to a network."""

import numpy as np
import pytest
from sklearn import neural_network
from sklearn.datasets import load_digits, make_circles
from sklearn.model_selection import train_test_split

from sevenfold import LVQClassifier, MLPClassifier, MLPRegressor, RBFClassifier
from tests.support import blobs, curve


def size_of(model):
    return np.sqrt(sum((matrix**2).sum() for matrix in model.coefs_))


def test_equal_starting_weights_keep_hidden_neurons_equal():
    X, y = make_circles(200, noise=0.05, factor=0.4, random_state=0)
    options = {"solver": "sgd", "random_state": 0}
    equal = MLPClassifier(8, "tanh", init=0.3, **options).fit(X, y)
    assert np.ptp(equal.coefs_[0], axis=1).max() < 1e-4
    assert (
        equal.score(X, y) < 0.75 < 0.95 < MLPClassifier(8, "tanh", **options).fit(X, y).score(X, y)
    )


def test_multistart_beats_the_median_single_start():
    X = np.linspace(-3, 3, 60)[:, None]
    y = np.sin(3 * X[:, 0])

    def cost(seed, n_init):
        return MLPRegressor(8, solver="lbfgs", n_init=n_init, random_state=seed).fit(X, y).loss_

    median = np.median([cost(seed, 1) for seed in range(15)])
    assert max(cost(seed, 10) for seed in range(20, 23)) < 0.8 * median


def test_whitening_cuts_the_steps_on_ill_conditioned_data():
    rng = np.random.default_rng(0)
    sources = rng.normal(size=(200, 6))
    X = sources * np.geomspace(1, 0.03, 6) @ np.linalg.qr(rng.normal(size=(6, 6)))[0]

    def steps(whiten):
        options = {"solver": "sgd", "momentum": 0, "batch_size": None, "tol": 0, "max_iter": 8000}
        model = MLPRegressor(4, "identity", whiten=whiten, random_state=0, **options)
        costs = np.array(model.fit(X, sources.sum(axis=1)).loss_curve_)
        return np.count_nonzero(costs > 0.01)

    assert 20 * steps(True) < steps(False)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_soft_targets_keep_outputs_and_weights_moderate(loss):
    X, y = blobs(n_classes=2, distance=12)
    soft, hard = (
        MLPClassifier(3, "logistic", solver="lm", loss=loss, targets=pair, random_state=0).fit(X, y)
        for pair in [(0.1, 0.9), (0, 1)]
    )
    np.testing.assert_allclose(soft.predict_proba(X).max(axis=1), 0.9, atol=0.01)
    assert hard.predict_proba(X).max(axis=1).min() > 0.98
    assert size_of(soft) < size_of(hard)


def test_weight_decay_shrinks_weights_and_its_negative_grows_them():
    models = [MLPClassifier(5, alpha=alpha, random_state=0).fit(*blobs()) for alpha in (3, 0, -3)]
    sizes = [size_of(model) for model in models]
    assert sizes[0] < 0.8 * sizes[1] < 0.64 * sizes[2]


def test_input_noise_acts_as_a_ridge_penalty():
    X, y = curve(400, 1)
    model = MLPRegressor(
        (), scale=True, noise=1.0, learning_rate_init=0.003, n_iter_no_change=200, random_state=0
    )
    # Noise as large as the column's own spread halves the least-squares slope.
    slope = np.polyfit(X[:, 0], y, 1)[0]
    assert model.fit(X, y).coefs_[0].item() == pytest.approx(slope / 2, rel=0.05)


def test_dropout_reduces_overfitting():
    X, y = curve(1100, 5, noise=2.0)
    options = {"learning_rate_init": 0.01, "n_iter_no_change": 200, "random_state": 0}
    plain, dropped = (
        MLPRegressor(50, dropout=rate, **options).fit(X[:100], y[:100]) for rate in (0, 0.6)
    )
    assert dropped.score(X[100:], y[100:]) > plain.score(X[100:], y[100:]) + 0.1


def test_the_parametric_slope_is_learnt():
    X = np.linspace(-1, 1, 50)[:, None]
    model = MLPRegressor(1, "prelu", solver="lm", alpha=0, n_init=20, random_state=0)
    assert model.fit(X, np.abs(X[:, 0])).slopes_ == pytest.approx([-1], abs=1e-3)


@pytest.mark.parametrize("step", [1e-3, 1e3])
def test_the_success_rule_repairs_a_bad_step_and_never_climbs(step):
    X, y = curve()
    options = {"solver": "sgd", "momentum": 0, "batch_size": None, "max_iter": 400}
    model = MLPRegressor(8, "tanh", learning_rate="success", learning_rate_init=step, **options)
    assert model.set_params(random_state=0).fit(X, y).score(X, y) > 0.87
    assert (np.diff(model.loss_curve_) <= 0).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_defaults_on_the_digits():
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    peer, mlp, rbf, lvq = (
        kind(random_state=0).fit(X, y).score(X_test, y_test)
        for kind in (neural_network.MLPClassifier, MLPClassifier, RBFClassifier, LVQClassifier)
    )
    assert mlp >= peer - 0.01
    assert rbf >= peer - 0.015
    assert lvq >= 0.92
