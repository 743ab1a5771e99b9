import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from sevenfold.core.errors import InputError
from sevenfold.optim import RULES, DivergenceError, largest_eigenvalue, minimize, safe_step
from tests.support import curve

X, Y = curve(n_rows=60)
BEST = np.linalg.lstsq(X, Y)[0]


def half_squared_error(weights, rows=slice(None)):
    residuals = X[rows] @ weights - Y[rows]
    return residuals @ residuals / 2 / len(residuals), residuals @ X[rows] / len(residuals)


@pytest.mark.parametrize("method", [*RULES, "cg", "lbfgs"])
def test_every_method_finds_least_squares(method):
    found = minimize(half_squared_error, np.zeros(4), method, schedule="success")
    assert found.converged
    assert_allclose(found.weights, BEST, atol=1e-3)
    assert found.costs[0] == half_squared_error(np.zeros(4))[0]
    assert (np.diff(found.costs) <= 0).all()


@pytest.mark.parametrize("method", ["cg", "lbfgs"])
def test_the_weights_keep_their_shape(method):
    found = minimize(lambda w: (rosen(w.ravel()), rosen_der(w.ravel())), np.zeros((2, 2)), method)
    assert_allclose(found.weights, np.ones((2, 2)), atol=1e-4)


@pytest.mark.parametrize("batch_size", [1, 16])
def test_small_batches_step_through_the_shuffled_rows(batch_size):
    settings = {"n_rows": 60, "batch_size": batch_size, "learning_rate": 0.02, "random_state": 1}
    found = minimize(half_squared_error, np.zeros(4), "sgd", max_iter=3, **settings)
    rng, weights = np.random.default_rng(1), np.zeros(4)
    for _ in range(3):
        order = rng.permutation(60)
        for start in range(0, 60, batch_size):
            weights -= 0.02 * half_squared_error(weights, order[start : start + batch_size])[1]
    assert_allclose(found.weights, weights)


def test_the_success_rule_grows_the_step_or_takes_it_back():
    weights, rate, costs = np.zeros(4), 5.0, [half_squared_error(np.zeros(4))[0]]
    for _ in range(12):
        trial = weights - rate * half_squared_error(weights)[1]
        if half_squared_error(trial)[0] <= costs[-1]:
            weights, rate = trial, rate * 1.07
        else:
            rate *= 0.7
        costs.append(half_squared_error(weights)[0])
    settings = {"learning_rate": 5.0, "schedule": "success", "max_iter": 12}
    assert_allclose(minimize(half_squared_error, np.zeros(4), "sgd", **settings).costs, costs)


def test_descent_converges_just_below_the_bound_and_diverges_just_above():
    bound = 2 * safe_step(X, intercept=False)
    found = minimize(half_squared_error, np.zeros(4), "sgd", learning_rate=0.99 * bound)
    assert_allclose(found.weights, BEST, atol=1e-3)
    for factor in (1.01, 1e200):
        with pytest.raises(DivergenceError, match=r"learning rate .* too large"):
            minimize(half_squared_error, np.zeros(4), "sgd", learning_rate=factor * bound)


@pytest.mark.parametrize("shape", [(50, 4), (4, 50), (260, 230)])
def test_the_largest_eigenvalue_counts_the_column_of_ones(shape):
    rows = np.random.default_rng(0).normal(0.3, size=shape)
    expected = np.linalg.norm(np.column_stack([rows, np.ones(len(rows))]), 2) ** 2 / len(rows)
    assert largest_eigenvalue(rows) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("method", ["adam", "lbfgs"])
def test_a_faulty_function_is_named(method):
    with pytest.raises(InputError, match="gradient has 1 values for 2 weights"):
        minimize(lambda w: (0.0, [1.0]), [0, 0], method)
    with pytest.raises(InputError, match="cost at the start is nan"):
        minimize(lambda w: (np.nan, w), [0, 0], method)
