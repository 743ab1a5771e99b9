import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from sevenfold.bayes import DecisionRule
from sevenfold.bayes import LinearDiscriminantAnalysis as Fisher
from sevenfold.bayes.decisions import cheapest_class, labels_or_dont_know, shift_priors
from sevenfold.core.errors import InputError
from tests.support import blobs


def unbalanced():
    X, y = blobs(400, n_classes=2, distance=1)
    kept = (y == 0) | (np.arange(400) % 4 == 0)
    return X[kept], y[kept]


@given(st.integers(0, 1000))
def test_shifting_priors_there_and_back_changes_nothing(seed):
    trained, new, *rows = np.random.default_rng(seed).dirichlet(np.ones(4), 7)
    assert_allclose(shift_priors(shift_priors(np.array(rows), trained, new), new, trained), rows)


def test_a_row_sure_of_a_vanished_class_gets_the_new_priors():
    shifted = shift_priors(np.array([[1.0, 0, 0]]), [0.5, 0.25, 0.25], [0, 0.4, 0.6])
    assert_allclose(shifted, [[0, 0.4, 0.6]])


def test_costs_move_the_threshold_to_their_ratio():
    second = np.array([0.09, 0.11])
    chosen = cheapest_class(np.column_stack([1 - second, second]), np.array([[0, 1], [9, 0]]))
    assert chosen.tolist() == [0, 1]


@pytest.mark.parametrize("trained_with", [None, [0.3, 0.7]])
def test_new_priors_equal_training_with_them(trained_with):
    X, y = unbalanced()
    rule = DecisionRule(Fisher(priors=trained_with), priors=[0.1, 0.9]).fit(X, y)
    assert_allclose(rule.predict_proba(X), Fisher(priors=[0.1, 0.9]).fit(X, y).predict_proba(X))


def test_class_and_row_weights_count_as_trained_priors():
    X, y = unbalanced()
    balanced = DecisionRule(make_pipeline(LogisticRegression(class_weight="balanced"))).fit(X, y)
    assert_allclose(balanced.trained_priors_, 0.5)
    weighted = DecisionRule(LogisticRegression()).fit(X, y, sample_weight=1 / np.bincount(y)[y])
    assert_allclose(weighted.trained_priors_, 0.5)


def test_costs_lower_the_mean_cost():
    X, y = blobs(600, distance=1)
    costs = np.array([[0, 1, 1], [1, 0, 1], [10, 10, 0]])
    plain, aware = (DecisionRule(costs=given).fit(X, y).predict(X) for given in (None, costs))
    assert costs[y, aware].mean() < 0.7 * costs[y, plain].mean()


def test_rejection_spares_the_doubtful_rows():
    X, y = blobs(600)
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    rule = DecisionRule(frozen, reject=0.8).fit(X, y)
    answered = rule.predict(X) != rule.dont_know_
    assert_array_equal(answered, frozen.predict_proba(X).max(axis=1) >= 0.8)
    assert rule.score(X[answered], y[answered]) > frozen.score(X, y) > rule.score(X, y)


@pytest.mark.parametrize(
    ("classes", "label", "expected"),
    [
        (["a", "b"], None, "don't know"),
        (["a", "don't know"], None, "don't know?"),
        (np.array([0, 1], np.uint8), None, -1),
        ([-1, 1], None, -2),
        ([0, 1], "ask", "ask"),
    ],
)
def test_the_dont_know_label_is_never_a_class(classes, label, expected):
    labels = labels_or_dont_know(
        np.array(classes), np.array([1, 0]), np.array([False, True]), label
    )
    assert labels.tolist() == [classes[1], expected]


def test_the_rows_reach_the_classifier_as_they_are():
    frame = pd.DataFrame({"colour": ["red", "blue"] * 10})
    inner = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["colour"])), LogisticRegression()
    )
    assert (
        DecisionRule(inner, priors="uniform").fit(frame, frame.colour).score(frame, frame.colour)
        == 1
    )


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (DecisionRule(LinearSVC()), "no predict_proba"),
        (DecisionRule(costs=[[0, 1], [1, 0]]), "costs must be 3 x 3"),
        (DecisionRule(reject=80), "reject"),
    ],
)
def test_bad_parameters_are_named(rule, cause):
    with pytest.raises(InputError, match=cause):
        rule.fit(*blobs())
