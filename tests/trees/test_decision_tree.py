import numpy as np
import pytest
import sklearn.tree
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from sevenfold.core.errors import InputError
from sevenfold.trees import DecisionTreeClassifier, DecisionTreeRegressor
from tests.support import assert_path_contract, blobs, curve

# Sums of these are exact; otherwise scikit-learn takes rounding error for impurity.
WEIGHTS = np.random.default_rng(1).integers(2**19, 2**21, 600) / 2**20


def in_single_precision(X):
    """scikit-learn's trees round their input."""
    return X.astype(np.float32).astype(np.float64)


@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3, "min_samples_leaf": 12},
        {"min_samples_leaf": 15},
        {"min_samples_leaf": 0.05, "min_samples_split": 0.2},
        {"max_leaf_nodes": 11},
        {"min_weight_fraction_leaf": 0.04},
        {"min_impurity_decrease": 0.008, "min_samples_leaf": 8},
        {"ccp_alpha": 0.006, "min_samples_leaf": 8},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("criterion", "n_outputs"),
    [
        ("gini", 2),
        ("gini", 7),
        ("entropy", 2),
        ("entropy", 5),
        ("squared_error", 1),
        ("squared_error", 3),
    ],
)
def test_grows_the_tree_that_scikit_learn_grows(criterion, n_outputs, limits):
    if criterion == "squared_error":
        X, y = curve(900)
        y = y if n_outputs == 1 else np.column_stack([y, X[:, 1] ** 2, -y * X[:, 2]])
        ours, peer = DecisionTreeRegressor, sklearn.tree.DecisionTreeRegressor
    else:
        X, y = blobs(900, n_classes=n_outputs)
        ours, peer = DecisionTreeClassifier, sklearn.tree.DecisionTreeClassifier
    X = in_single_precision(X)
    ours, peer = (
        model(criterion=criterion, random_state=0, **limits).fit(X[:600], y[:600], WEIGHTS)
        for model in (ours, peer)
    )
    answer = "predict" if criterion == "squared_error" else "predict_proba"
    assert_allclose(getattr(ours, answer)(X), getattr(peer, answer)(X), atol=1e-9)
    assert (ours.get_depth(), ours.get_n_leaves()) == (peer.get_depth(), peer.get_n_leaves())
    assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-9)
    for name in "impurity", "n_node_samples", "weighted_n_node_samples", "threshold":
        mine, theirs = (np.sort(getattr(model.tree_, name)) for model in (ours, peer))
        assert_allclose(mine, theirs, atol=1e-6, err_msg=name)
    assert_allclose(ours.tree_.value[0], peer.tree_.value[0])


def test_pruning_path_is_scikit_learns():
    X, y = curve(200)
    X = in_single_precision(X)
    ours = DecisionTreeRegressor().cost_complexity_pruning_path(X, y)
    peer = sklearn.tree.DecisionTreeRegressor().cost_complexity_pruning_path(X, y)
    assert_allclose(ours.ccp_alphas, peer.ccp_alphas, atol=1e-12)
    assert_allclose(ours.impurities, peer.impurities, atol=1e-12)
    assert DecisionTreeRegressor(ccp_alpha=ours.ccp_alphas[-1]).fit(X, y).get_n_leaves() == 1


@given(
    seed=st.integers(0, 999),
    splitter=st.sampled_from(["best", "random"]),
    n_rows=st.sampled_from([2, 9, 300, 5000]),
    scale=st.sampled_from([1e-200, 1.0, 1e200]),
)
def test_a_full_tree_reproduces_distinct_rows(seed, splitter, n_rows, scale):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_rows, 2)) * scale, (1e6 + rng.normal(size=n_rows)) * scale
    X[rng.random(n_rows) < 0.2, 0] = np.nan
    tree = DecisionTreeRegressor(splitter=splitter, random_state=seed).fit(X, y)
    assert_array_equal(tree.predict(X), y)
    assert tree.feature_importances_.sum() == pytest.approx(1)


def test_neighbouring_numbers_are_told_apart():
    X = (1 + np.finfo(float).eps * np.arange(4))[:, None]
    for splitter in "best", "random":
        tree = DecisionTreeClassifier(splitter=splitter).fit(X, [0, 1, 0, 1])
        assert tree.predict(X).tolist() == [0, 1, 0, 1]


def test_takes_a_split_that_only_pays_later():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert DecisionTreeClassifier().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("n_classes", [2, 4])
def test_stops_at_the_tolerated_errors(n_classes):
    X, y = blobs(400, n_classes=n_classes)
    nodes = DecisionTreeClassifier(max_leaf_errors=5).fit(X, y).tree_
    errors = np.round(nodes.n_node_samples * (1 - nodes.outputs.max(axis=1)))
    assert_array_equal(errors <= 5, nodes.children_left < 0)


def test_stops_at_the_tolerated_rmse():
    nodes = DecisionTreeRegressor(max_leaf_rmse=0.6).fit(*curve(300)).tree_
    assert_array_equal(nodes.impurity <= 0.36, nodes.children_left < 0)


@pytest.mark.parametrize(
    "settings", [{}, {"max_features": 2}, {"max_leaf_nodes": 9}, {"oblique": True}]
)
@pytest.mark.parametrize("model", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_path_contract(model, settings):
    grid = [
        {"max_depth": depth, "ccp_alpha": alpha} for depth in (1, 3, None) for alpha in (0, 0.02)
    ]
    assert_path_contract(model(random_state=0, **settings), grid)


def test_decision_path_follows_the_nodes():
    X, y = blobs()
    tree = DecisionTreeClassifier(random_state=0).fit(X, y)
    passed = tree.decision_path(X).toarray()
    assert_array_equal(passed.sum(axis=0), tree.tree_.n_node_samples)
    assert passed[np.arange(len(X)), tree.apply(X)].all()


def test_one_oblique_split_finds_a_diagonal():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(3000, 3))
    X, y = Z * [1, 1e3, 1] + [0, 0, 1e6], Z.sum(axis=1) > 0
    stumps = [
        DecisionTreeClassifier(max_depth=1, oblique=flag).fit(X[:1000], y[:1000])
        for flag in (False, True)
    ]
    assert stumps[0].score(X[1000:], y[1000:]) < 0.75
    assert stumps[1].score(X[1000:], y[1000:]) > 0.96
    assert_allclose(stumps[1].feature_importances_, 1 / 3, atol=0.07)


@pytest.mark.parametrize("oblique", [False, True])
def test_the_plain_view_leads_to_the_same_leaves(oblique):
    X, y = blobs(300, 5, 4, distance=3)
    X[:, 0] = np.floor(np.abs(X[:, 0]) * 30)
    X[::9, :2] = np.nan
    tree = DecisionTreeClassifier(oblique=oblique, categorical_features=[0], random_state=0)
    nodes = tree.fit(X[:200], y[:200]).tree_
    assert tree.score(X[:200], y[:200]) == 1
    assert nodes.categories
    assert bool(nodes.weights) == oblique

    def goes_left(node, row):
        if node in nodes.categories:
            return (row[0] in nodes.categories[node]) != nodes.missing_go_to_left[node]
        weights = nodes.weights.get(node, np.arange(5) == nodes.feature[node])
        value = row[weights != 0] @ weights[weights != 0]
        return nodes.missing_go_to_left[node] if np.isnan(value) else value <= nodes.threshold[node]

    for row, leaf in zip(tree.encode(X), tree.apply(X), strict=True):
        node = 0
        while nodes.children_left[node] >= 0:
            node = (nodes.children_left if goes_left(node, row) else nodes.children_right)[node]
        assert node == leaf


def test_rules_as_text_and_picture():
    X = np.array([[1, 0], [2, 0], [np.nan, 0], [8, 0], [9, 0], [8, 7], [9, 7]])
    tree = DecisionTreeClassifier(categorical_features=[1]).fit(X, list("aaabbcc"))
    assert tree.rules(["size", "kind"]).splitlines() == [
        "if size <= 5 or missing: a (100% of 3 rows)",
        "if size > 5:",
        "    if kind in {0}: b (100% of 2 rows)",
        "    if kind not in {0}: c (100% of 2 rows)",
    ]
    assert tree.rules(max_depth=0) == "a (43% of 7 rows) ..."
    years = DecisionTreeRegressor().fit([[2023], [2024]], [0.123, 1e20])
    assert years.rules(digits=2) == "if x0 <= 2023.5: 0.12 (1 row)\nif x0 > 2023.5: 1e+20 (1 row)"
    texts = {text.get_text() for text in tree.plot(ax=Figure().subplots()).texts}
    assert {"x0 <= 5 or missing?", "c (100% of 2 rows)", "yes", "no"} <= texts


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 0},
        {"min_samples_leaf": 0},
        {"min_samples_split": 1},
        {"max_features": "all"},
        {"max_features": 1.5},
        {"criterion": "poisson"},
        {"splitter": "worst"},
        {"ccp_alpha": -1},
        {"max_bins": 1},
        {"categorical_features": [9]},
        {"categorical_features": [True]},
        {"categorical_features": "colour"},
    ],
    ids=str,
)
def test_names_a_bad_parameter(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        DecisionTreeClassifier(**settings).fit(*blobs())
