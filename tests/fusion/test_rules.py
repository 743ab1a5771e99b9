"""Each rule against scikit-learn, a closed form, or a problem that only it can solve."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sevenfold.fusion import FusionClassifier, FusionRegressor, KnowledgeSpace
from sevenfold.fusion.combiners import median, product
from tests.support import blobs, curve

CLASSIFIERS = [
    ("line", LogisticRegression()),
    ("tree", DecisionTreeClassifier(max_depth=3, random_state=0)),
    ("near", KNeighborsClassifier()),
]
REGRESSORS = [
    ("line", LinearRegression()),
    ("tree", DecisionTreeRegressor(max_depth=3, random_state=0)),
    ("near", KNeighborsRegressor()),
]


def seeing(columns, model):
    return make_pipeline(make_column_transformer(("passthrough", columns)), model)


@pytest.mark.parametrize("weights", [None, [4, 1, 2]])
def test_votes_and_means_equal_scikit_learn(weights):
    X, y = blobs(200)
    prefix = "weighted_" if weights else ""
    for rule, voting, method in ("vote", "hard", "predict"), ("mean", "soft", "predict_proba"):
        ours = FusionClassifier(CLASSIFIERS, prefix + rule, weights=weights)
        peer = ensemble.VotingClassifier(CLASSIFIERS, voting=voting, weights=weights)
        answers = [getattr(model.fit(X[:99], y[:99]), method)(X[99:]) for model in (ours, peer)]
        np.testing.assert_allclose(*answers, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_stacking_equals_scikit_learn(n_classes):
    X, y = blobs(150, n_classes=n_classes)
    settings = {"final_estimator": LogisticRegression(), "cv": KFold(4)}
    ours = FusionClassifier(CLASSIFIERS, "stacking", **settings).fit(X, y)
    peer = ensemble.StackingClassifier(CLASSIFIERS, **settings).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-8)
    X, y = curve()
    settings["final_estimator"] = LinearRegression()
    ours = FusionRegressor(REGRESSORS, "stacking", **settings).fit(X, y)
    peer = ensemble.StackingRegressor(REGRESSORS, **settings).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), peer.predict(X))


def test_the_product_of_independent_views_is_bayes_rule():
    X, y = blobs(200, n_features=3)
    y = np.minimum(y, 1)
    views = [(f"view{column}", seeing([column], GaussianNB())) for column in range(3)]
    fused = FusionClassifier(views, "product").fit(X, y)
    expected = GaussianNB().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(fused.predict_proba(X), expected, atol=1e-5)


def test_members_that_veto_every_class_still_give_probabilities():
    opposed = np.array([[[1.0, 0.0]], [[0.0, 1.0]]])
    np.testing.assert_allclose(product(opposed, np.array([0.5, 0.5])), [[0.5, 0.5]])


@given(st.integers(1, 6), st.integers(0, 1000))
def test_the_median_equals_numpy(n_members, seed):
    answers = np.random.default_rng(seed).normal(size=(n_members, 5, 2))
    np.testing.assert_allclose(median(answers), np.median(answers, axis=0))


def test_the_best_member_is_chosen_on_new_rows():
    X, y = curve(noise=1.0)
    members = [("tree", DecisionTreeRegressor(random_state=0)), ("line", LinearRegression())]
    fused = FusionRegressor(members, "best").fit(X, y)
    np.testing.assert_allclose(fused.predict(X), LinearRegression().fit(X, y).predict(X))


def test_a_weighted_vote_lets_one_expert_outvote_two_guessers():
    X, y = blobs(300, distance=4)
    guessers = [(name, DummyClassifier()) for name in "ab"]
    members = [*guessers, ("line", LogisticRegression())]
    assert FusionClassifier(members, "vote").fit(X, y).score(X, y) < 0.4
    assert FusionClassifier(members, "weighted_vote").fit(X, y).score(X, y) > 0.85


@pytest.mark.parametrize("rule", ["best", "weighted_mean", "stacking", "bks", "gating"])
def test_a_combiner_trained_on_resubstitution_trusts_the_overfitted_member_and_ours_does_not(rule):
    X, y = blobs(2300, n_classes=2, distance=1.0, seed=1)
    members = [("memory", KNeighborsClassifier(1)), ("line", LogisticRegression())]
    every_row = np.arange(300)
    fooled = FusionClassifier(members, rule, cv=[(every_row, every_row)]).fit(X[:300], y[:300])
    ours = FusionClassifier(members, rule).fit(X[:300], y[:300])
    X, y = X[300:], y[300:]
    memory, line = ours.estimators_
    assert np.mean(fooled.predict(X) == memory.predict(X)) > 0.99
    assert ours.score(X, y) > line.score(X, y) - 0.02 > fooled.score(X, y) + 0.03


def test_a_knowledge_space_learns_what_no_vote_can():
    X = np.random.default_rng(0).normal(size=(600, 2))
    signs = (X > 0).astype(int)
    answers, truth = np.eye(2)[signs.T], np.eye(2)[signs[:, 0] ^ signs[:, 1]]
    space = KnowledgeSpace.learn(answers, truth, np.full(2, 0.5), np.ones(600))
    np.testing.assert_allclose(space.combine(answers, np.full(2, 0.5)), truth, atol=0.02)


def test_a_knowledge_space_backs_off_in_thin_and_empty_cells():
    votes, weights = np.eye(3), np.array([0.7, 0.3])
    answers = votes[np.array([[0] * 50 + [1], [1] * 50 + [1]])]
    space = KnowledgeSpace.learn(answers, votes[[2] * 51], weights, np.ones(51))
    full, thin, empty = space.combine(votes[np.array([[0, 1, 2], [1, 1, 0]])], weights)
    assert full[2] > 0.95
    np.testing.assert_allclose(thin, [0, 2 / 3, 1 / 3])
    np.testing.assert_allclose(empty, [0.3, 0, 0.7])


def test_a_numeric_knowledge_space_corrects_a_shared_bias():
    x = np.random.default_rng(0).uniform(-1, 1, size=(1000, 1))
    y = x[:, 0] + 2 * x[:, 0] ** 2
    members = [("line", LinearRegression()), ("mean", DummyRegressor())]
    assert FusionRegressor(members).fit(x, y).score(x, y) < 0.6
    assert FusionRegressor(members, "bks").fit(x, y).score(x, y) > 0.85


def test_gating_finds_each_specialists_region_among_irrelevant_columns():
    X = np.random.default_rng(0).normal(size=(1600, 6))
    y = np.where(X[:, 2] > 0.3, X[:, 0], X[:, 1]) > 0
    members = [
        (f"on{column}", seeing([column], DecisionTreeClassifier(max_depth=1))) for column in (0, 1)
    ]
    scores = {
        rule: FusionClassifier(members, rule).fit(X[:800], y[:800]).score(X[800:], y[800:])
        for rule in ("weighted_mean", "stacking", "gating")
    }
    assert scores["gating"] > 0.95
    assert max(scores["weighted_mean"], scores["stacking"]) < 0.85


@pytest.mark.parametrize("rule", FusionRegressor.rules)
def test_the_unit_of_the_target_does_not_matter(rule):
    X, y = curve()
    plain = FusionRegressor(REGRESSORS[::2], rule).fit(X, y).predict(X)
    small = FusionRegressor(REGRESSORS[::2], rule).fit(X, y * 1e-6).predict(X)
    np.testing.assert_allclose(small * 1e6, plain, atol=1e-6)
