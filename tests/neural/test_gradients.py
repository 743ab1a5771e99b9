"""The compiled passes, run in float64, against NumPy and central differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_expit, log_softmax, softmax

from sevenfold.core.chance import shuffle
from sevenfold.neural import costs
from sevenfold.neural.chance import add_noise, drop
from sevenfold.neural.examples import Examples, class_source, scaled_source
from sevenfold.neural.network import Layer, last_sums
from sevenfold.neural.objective import Objective
from sevenfold.neural.propagation import batch_cost
from sevenfold.neural.scaling import NetworkScaling

FUNCTIONS = {
    "identity": lambda z: z,
    "relu": lambda z: np.maximum(z, 0),
    "leaky_relu": lambda z: np.maximum(z, 0.01 * z),
    "prelu": lambda z: np.maximum(z, 0.25 * z),
    "tanh": np.tanh,
    "logistic": expit,
    "softmax": lambda z: softmax(z, axis=1),
}
OUTPUTS = [
    ("identity", costs.SQUARED),
    ("logistic", costs.SQUARED),
    ("softmax", costs.SQUARED),
    ("logistic", costs.LOG_LOGISTIC),
    ("softmax", costs.LOG_SOFTMAX),
]
SOFT_TARGETS = np.where(np.eye(3), 0.8, 0.1)


def objective_of(sizes, activations, loss, table=SOFT_TARGETS, radial=False, n_rows=9, decay=0.1):
    rng = np.random.default_rng(0)
    X = rng.normal(5, 3, (n_rows, sizes[0]))
    scaling = NetworkScaling.learn(X, None, True, whiten=not radial)
    targets, rows = class_source(table, np.arange(n_rows) % 3), np.arange(n_rows)
    weights = rng.uniform(0.5, 1.5, n_rows)
    examples = Examples(scaled_source(X, scaling), targets, scaling, weights, rows, rows[:0])
    layers = [
        Layer(rng.normal(0, 0.7, (n_inputs, width)), rng.normal(-0.5, 0.5, width), activation)
        for n_inputs, width, activation in zip(sizes, sizes[1:], activations, strict=False)
    ]
    layers[0] = layers[0]._replace(radial=radial)
    return Objective(layers, examples, loss, decay, steepness=3.0, dtype=np.float64)


def central_differences(function, objective, step=1e-6):
    moves = step * np.diag(objective.free)
    return np.array(
        [function(objective.start + m) - function(objective.start - m) for m in moves]
    ) / (2 * step)


def assert_gradient(objective):
    cost, gradient = objective.cost_and_gradient(objective.start)
    assert cost == pytest.approx(objective.cost(objective.start))
    assert np.count_nonzero(gradient) > objective.free.sum() / 3
    np.testing.assert_allclose(gradient, central_differences(objective.cost, objective), atol=1e-8)


@pytest.mark.parametrize("hidden", FUNCTIONS)
@pytest.mark.parametrize(("output", "loss"), OUTPUTS)
def test_every_activation_and_loss(hidden, output, loss):
    assert_gradient(objective_of([4, 5, 4, 3], [hidden, hidden, output], loss))


@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), st.sampled_from([2, 5, 513]))
def test_layers_one_neuron_wide_and_rows_beyond_one_block(sizes, n_rows):
    table = np.array([[0.0], [1.0], [0.3]])
    assert_gradient(objective_of([*sizes, 1], ["tanh"] * 3, costs.SQUARED, table, n_rows=n_rows))


@pytest.mark.parametrize("response", ["exponential", "softmax"])
@pytest.mark.parametrize(("output", "loss"), OUTPUTS)
def test_radial_centres_and_widths(response, output, loss):
    objective = objective_of([2, 4, 3], [response, output], loss, radial=True)
    assert objective.free[:12].all()
    assert_gradient(objective)


def test_generalised_lvq():
    owners = np.repeat(np.eye(3), 2, axis=1)
    assert_gradient(objective_of([2, 6], ["identity"], costs.GLVQ, owners, radial=True))


def test_dropout_and_noise_are_the_same_in_both_passes():
    objective = objective_of([4, 6, 5, 3], ["tanh", "prelu", "softmax"], costs.LOG_SOFTMAX)
    examples, buffers = objective.examples, objective.buffers(9, dropout=True)
    data = examples.inputs, examples.targets, examples.weights, examples.rows

    def cost(weights, gradient=objective.start[:0]):
        return batch_cost(*data, 1 / 9, objective.design, weights, buffers, 0.3, 0.4, 7, gradient)

    gradient = np.zeros_like(objective.start)
    cost(objective.start, gradient)
    differences = central_differences(cost, objective)
    np.testing.assert_allclose(gradient * objective.free, differences, atol=1e-8)


@pytest.mark.parametrize(("output", "loss"), OUTPUTS)
def test_the_cost_is_the_textbook_one(output, loss):
    objective = objective_of([4, 5, 3], ["tanh", output], loss)
    examples, layers = objective.examples, objective.layers
    sums = last_sums(layers, examples.scaled(examples.rows), 1)
    wanted = SOFT_TARGETS[examples.targets.lookup]
    losses = {
        costs.SQUARED: (FUNCTIONS[output](sums) - wanted) ** 2 / 2,
        costs.LOG_SOFTMAX: -wanted * log_softmax(sums, axis=1),
        costs.LOG_LOGISTIC: -wanted * log_expit(sums) - (1 - wanted) * log_expit(-sums),
    }[loss]
    penalty = 0.05 * sum((layer.matrix**2).sum() for layer in layers)
    expected = np.mean(examples.weights * losses.sum(axis=1)) + penalty
    assert objective.cost(objective.start) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(("output", "loss"), [OUTPUTS[0], *OUTPUTS[3:]])
def test_without_hidden_layers_gauss_newton_is_the_hessian(output, loss):
    objective = objective_of([4, 3], [output], loss)
    free = np.flatnonzero(objective.free)
    hessian = central_differences(lambda w: objective.cost_and_gradient(w)[1], objective)
    curvature = objective.curvature(objective.start, free)
    np.testing.assert_allclose(curvature, hessian[np.ix_(free, free)], atol=1e-7)


@pytest.mark.parametrize("name", [*FUNCTIONS, "threshold"])
def test_activations_over_the_whole_range(name):
    sums = np.sinh(np.linspace(-12, 12, 999)).reshape(3, -1).T.copy()
    expected = FUNCTIONS.get(name, lambda z: z > 0)(sums)
    np.testing.assert_allclose(Layer(sums, sums, name).activated(sums), expected, atol=1e-11)


def test_dropout_noise_and_shuffling_have_their_distributions():
    values = np.ones(100_000, np.float32)
    drop(values, 0.3, 5, values)
    assert (np.mean(values == 0), values.mean()) == pytest.approx((0.3, 1), abs=0.01)
    values[:] = 0
    add_noise(values, 2.0, 5)
    assert (values.mean(), values.std()) == pytest.approx((0, 2), abs=0.02)
    orders = np.tile(np.arange(3), (6000, 1))
    for seed, order in enumerate(orders):
        shuffle(order, seed)
    np.testing.assert_allclose(np.unique(orders, axis=0, return_counts=True)[1], [1000] * 6, 0.1)
