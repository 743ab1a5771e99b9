import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import tree as peer_trees
from sklearn.datasets import make_moons

import sevenfold
from sevenfold import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    LogisticRegression,
    Ridge,
    linear_to_network,
    tree_to_network,
)
from sevenfold.core.errors import InputError
from tests.support import blobs, curve


def probes(tree, X):
    """The rows, and rows on every threshold and one step to either side of it."""
    thresholds = tree.tree_.threshold[(tree.tree_.feature >= 0) & (tree.tree_.threshold < np.inf)]
    values = [0.0, *thresholds, *np.nextafter(thresholds, -1e9), *np.nextafter(thresholds, 1e9)]
    return np.vstack([X, np.random.default_rng(0).choice(values, (500, X.shape[1]))])


@given(st.integers(0, 99), st.integers(1, 4), st.sampled_from([1, 3, None]), st.booleans())
def test_hard_thresholds_predict_exactly_as_the_tree(seed, n_classes, depth, tied):
    X, y = blobs(80, 3, n_classes, seed=seed)
    X = X.round() if tied else X * [1e-6, 1, 1e6]
    for trees in (sevenfold, peer_trees):
        classifier = trees.DecisionTreeClassifier(max_depth=depth).fit(X, np.take(list("abcd"), y))
        rows, network = probes(classifier, X), tree_to_network(classifier)
        np.testing.assert_array_equal(network.predict(rows), classifier.predict(rows))
        np.testing.assert_allclose(
            network.predict_proba(rows), classifier.predict_proba(rows), atol=1e-12
        )
        regressor = trees.DecisionTreeRegressor(max_depth=depth).fit(X, y * X[:, 1])
        rows = probes(regressor, X)
        predicted = tree_to_network(regressor).predict(rows)
        np.testing.assert_array_equal(predicted, regressor.predict(rows))


def test_a_neuron_for_each_test_and_each_leaf_even_with_oblique_tests(tmp_path):
    X, y = blobs(300)
    X = pd.DataFrame(X, columns=list("abcd"))
    tree = DecisionTreeClassifier(max_depth=4, oblique=True).fit(X, y)
    assert tree.tree_.weights
    sevenfold.save(tree_to_network(tree), tmp_path / "network.sevenfold")
    network = sevenfold.load(tmp_path / "network.sevenfold")
    assert network.hidden_layer_sizes == (tree.get_n_leaves() - 1, tree.get_n_leaves())
    np.testing.assert_array_equal(network.predict(X), tree.predict(X))


def test_a_tree_that_saw_gaps_converts_for_complete_rows():
    X, y = curve()
    gappy = np.where((y > 1)[:, None] & [True, False, False, False], np.nan, X)
    tree = DecisionTreeRegressor(max_depth=4).fit(gappy, y)
    network = tree_to_network(tree)
    np.testing.assert_array_equal(network.predict(X), tree.predict(X))
    with pytest.raises(ValueError, match="NaN"):
        network.predict(gappy)


def test_categories_and_other_models_are_refused():
    X = pd.DataFrame({"colour": pd.Categorical(list("rgb") * 10)})
    with pytest.raises(InputError, match="one-hot"):
        tree_to_network(DecisionTreeClassifier().fit(X, [0, 1, 0] * 10))
    with pytest.raises(InputError, match="one decision tree"):
        tree_to_network(Ridge().fit(*curve()))
    with pytest.raises(InputError, match="not a linear rule"):
        linear_to_network(Ridge(degree=2).fit(*curve()), curve()[0])


def test_a_softened_tree_starts_near_the_tree_and_trains_past_it():
    X, y = make_moons(1300, noise=0.15, random_state=0)
    X = X * [1000, 0.01] + 50
    tree = DecisionTreeClassifier(max_depth=3).fit(X[:300], y[:300])
    with pytest.raises(InputError, match="no gradient"):
        tree_to_network(tree).fit(X, y)
    network = tree_to_network(tree, X[:300], sharpness=10, random_state=0)
    assert np.mean(network.predict(X) == tree.predict(X)) > 0.95
    network.fit(X[:300], y[:300])
    assert network.score(X[300:], y[300:]) > tree.score(X[300:], y[300:]) + 0.03


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_logistic_rule_keeps_its_probabilities(n_classes):
    X, y = blobs(n_classes=n_classes)
    rule = LogisticRegression().fit(X, y)
    network = linear_to_network(rule, X, n_spare=0)
    np.testing.assert_allclose(network.predict_proba(9 * X), rule.predict_proba(9 * X), atol=1e-9)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_network_starts_as_the_linear_rule_and_improves_on_it(method):
    X, y = curve(400, noise=0.1)
    X, y = 300 * X + 1e4, 1e5 * y - 1e7
    rule = Ridge().fit(X, y)
    network = linear_to_network(rule, X, random_state=0)
    np.testing.assert_allclose(network.predict(X), rule.predict(X), rtol=1e-12)
    for _ in range(1 if method == "fit" else 200):
        getattr(network, method)(X, y)
    assert network.loss_curve_[0] < 1.05 * (1 - rule.score(X, y)) / 2
    assert 1 - network.score(X, y) < (1 - rule.score(X, y)) / 2
