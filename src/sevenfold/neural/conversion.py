"""Networks that start as a fitted decision tree or linear rule, and can train on from there."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, generator, predict_features
from sevenfold.neural.mlp_classifier import MLPClassifier
from sevenfold.neural.mlp_regressor import MLPRegressor
from sevenfold.neural.network import Layer
from sevenfold.neural.scaling import NetworkScaling
from sevenfold.neural.starts import first_layers

# Every leaf has a weight for every test, so this many leaves take 200 MB.
MOST_LEAVES = 5000

# A softened leaf loses this much of its logit for each test that a row fails.
_LEAF_GAIN = 8.0
# Its weights are about ten times those of a random start, so its steps are too.
_SOFT_STEP = 0.01


def tree_to_network(
    tree: Any, X: Any = None, *, sharpness: float | None = None, random_state: Seed = None
) -> MLPClassifier | MLPRegressor:
    """A network with a neuron for each test of a decision tree, and then one for each leaf.

    Like every network it refuses rows with gaps. Tests on categories are refused here.

    Parameters
    ----------
    tree : fitted decision tree
        Ours, with tests on one feature or on several, or scikit-learn's.
    X : array-like, optional
        Rows like the training rows. Needed with `sharpness`, to learn the columns' spread.
    sharpness : float, optional
        None gives threshold neurons, which predict exactly as the tree. A number softens each
        test to logistic(sharpness * the distance from its threshold in standard deviations) and
        the leaves to a softmax, so that `fit` trains on from the tree. Try 5 to 20.
    random_state : int, Generator or None
        Passed to the network.

    Returns
    -------
    MLPClassifier or MLPRegressor
        Fitted, with `warm_start=True`.

    Examples
    --------
    >>> from sevenfold import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[1], [2], [3]], [10, 20, 40])
    >>> network = tree_to_network(tree)
    >>> network.hidden_layer_sizes, network.predict([[0], [2.2], [9]]).tolist()
    ((2, 3), [10.0, 20.0, 40.0])
    """
    check_is_fitted(tree)
    if not hasattr(tree, "tree_"):
        raise InputError(f"tree_to_network needs one decision tree, not a {type(tree).__name__}")
    nodes = tree.tree_
    if getattr(nodes, "categories", None) or getattr(tree, "categories_", None):
        raise InputError("A neuron cannot test a category; fit the tree on one-hot columns")
    splits, leaves = (np.flatnonzero(is_leaf == (nodes.children_left < 0)) for is_leaf in (0, 1))
    if len(leaves) > MOST_LEAVES:
        raise InputError(
            f"The tree has {len(leaves)} leaves; a network takes {MOST_LEAVES} at most"
        )
    if is_classifier(tree) and nodes.value.shape[1] > 1:
        raise InputError("tree_to_network needs a classification tree with one target")
    tests, regions = _test_layer(tree, splits), _leaf_layer(nodes, splits, leaves)
    values = nodes.value[leaves].reshape(len(leaves), -1)
    if sharpness is not None:
        check_number("sharpness", sharpness, above=0, at_most=1e6)
        if X is None:
            raise InputError("Softening needs X, to measure sharpness in standard deviations")
        spread = np.std(predict_features(tree, X) @ tests.matrix, axis=0)
        tests = _steeper(tests, sharpness / np.where(spread > 0, spread, 1), "logistic")
        regions = _steeper(regions, _LEAF_GAIN, "softmax")
    if is_classifier(tree):
        # A pure leaf is certain, which would leave training no gradient to doubt it with.
        doubt = 1e-300 if sharpness is None else 0.5 / nodes.n_node_samples[leaves, None]
        values = np.log(values + doubt)
        values = values[:, 1:] - values[:, :1] if values.shape[1] == 2 else values
    output = Layer(values, np.zeros(values.shape[1]), "identity")
    network = _network(tree, [tests, regions, output], random_state)
    return network if sharpness is None else network.set_params(learning_rate_init=_SOFT_STEP)


def linear_to_network(
    model: Any, X: Any, *, n_spare: int = 20, random_state: Seed = None
) -> MLPClassifier | MLPRegressor:
    """A network that predicts as a linear rule does, with spare neurons to improve on it.

    Each score s passes through two neurons, as relu(s) - relu(-s). The spare neurons start
    at random, with no say in the output.

    Parameters
    ----------
    model : fitted classifier or regressor
        With `coef_` and `intercept_`. A classifier's scores become logits.
    X : array-like
        Rows like the training rows, to learn the columns' spread.
    n_spare : int, default=20
        Further hidden neurons.
    random_state : int, Generator or None
        Seeds the spare neurons, and is passed to the network.

    Returns
    -------
    MLPClassifier or MLPRegressor
        Fitted, with `warm_start=True`.

    Examples
    --------
    >>> from sevenfold import LinearRegression
    >>> X, y = [[0], [1], [2]], [1, 3, 5]
    >>> linear_to_network(LinearRegression().fit(X, y), X).predict([[10]]).round(6)
    array([21.])
    """
    check_is_fitted(model)
    check_number("n_spare", n_spare, at_least=0, whole=True)
    rows = predict_features(model, X)
    rule = _linear_rule(model, X, rows)
    scores = NetworkScaling.learn(rule.sums(rows), None, scale=True)
    matrix, biases = rule.matrix / scores.unit, (rule.biases - scores.mean) / scores.unit
    scaling = NetworkScaling.learn(rows, None, scale=True)
    sizes, rng = [rows.shape[1], n_spare], generator(random_state)
    spare = scaling.reading_raw(first_layers(sizes, ["relu"], scaling.varies, "xavier", 1, rng)[0])
    hidden = Layer(
        np.hstack([matrix, -matrix, spare.matrix]),
        np.concatenate([biases, -biases, spare.biases]),
        "relu",
    )
    units = np.diag(scores.unit)
    output = Layer(
        np.vstack([units, -units, np.zeros((n_spare, len(units)))]), scores.mean, "identity"
    )
    return _network(model, [hidden, output], random_state)


def _test_layer(tree: Any, splits: Array) -> Layer:
    """Neurons that fire when a row goes right. A tree without tests gets one that never does."""
    nodes = tree.tree_
    thresholds = nodes.threshold[splits]
    if not hasattr(nodes, "weights"):  # scikit-learn's, which rounds inputs to float32 first
        thresholds = _last_to_round_within(thresholds)
    matrix = np.zeros((tree.n_features_in_, max(1, len(splits))))
    biases = np.full(matrix.shape[1], -1.0)
    oblique = getattr(nodes, "weights", {})
    for unit, node in enumerate(splits):
        if thresholds[unit] == np.inf:  # only gaps go right
            continue
        biases[unit] = -thresholds[unit]
        if node in oblique:
            matrix[:, unit] = oblique[node]
        else:
            matrix[nodes.feature[node], unit] = 1
    return Layer(matrix, biases, "threshold")


def _last_to_round_within(thresholds: Array) -> Array:
    """The highest float64 numbers that do not exceed `thresholds` once rounded to float32."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    halfway = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) > below, np.nextafter(halfway, -np.inf), halfway)


def _leaf_layer(nodes: Any, splits: Array, leaves: Array) -> Layer:
    """Neurons whose sum is a half, less the number of tests on their path that a row fails."""
    left, right = nodes.children_left, nodes.children_right
    above = {left[node]: (node, unit, -1) for unit, node in enumerate(splits)}
    above |= {right[node]: (node, unit, 1) for unit, node in enumerate(splits)}
    matrix = np.zeros((max(1, len(splits)), len(leaves)))
    for leaf, node in enumerate(leaves):
        while node in above:
            node, unit, side = above[node]
            matrix[unit, leaf] = side
    return Layer(matrix, 0.5 - (matrix > 0).sum(axis=0), "threshold")


def _steeper(layer: Layer, gain: Array | float, activation: str) -> Layer:
    return Layer(layer.matrix * gain, layer.biases * gain, activation)


def _linear_rule(model: Any, X: Any, rows: Array) -> Layer:
    refusal = InputError(f"This {type(model).__name__} is not a linear rule on the columns of X")
    if not (hasattr(model, "coef_") and hasattr(model, "intercept_")):
        raise refusal
    matrix = np.atleast_2d(np.asarray(model.coef_, np.float64)).T
    if len(matrix) != rows.shape[1]:
        raise refusal
    rule = Layer(matrix, model.intercept_ + np.zeros(matrix.shape[1]), "identity")
    own = model.decision_function(X) if is_classifier(model) else model.predict(X)
    own, ours = np.reshape(own, (len(rows), -1)), rule.sums(rows)
    if own.shape != ours.shape or np.abs(own - ours).max() > 1e-4 * np.abs(own).max():
        raise refusal
    return rule


def _network(model: Any, layers: list[Layer], random_state: Seed) -> MLPClassifier | MLPRegressor:
    """A fitted network with these layers, and with the columns and classes of `model`."""
    hidden = layers[:-1]
    activations = tuple(layer.activation for layer in hidden)
    network = (MLPClassifier if is_classifier(model) else MLPRegressor)(
        tuple(len(layer.biases) for layer in hidden),
        activations[0] if len(set(activations)) == 1 else activations,
        warm_start=True,
        random_state=random_state,
    )
    if isinstance(network, MLPClassifier):
        network._adopt_classes(model.classes_.copy(), multilabel=False)
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(model, name):
            setattr(network, name, getattr(model, name))
    network._adopt_layers(layers)
    return network
