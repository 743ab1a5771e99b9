"""Metrics, costs, priors and rejection, on two Gaussians whose best rules are known."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics

from sevenfold import AutoClassifier, AutoRegressor

SHARE_ILL = 0.15


def patients(n_rows, seed, share_ill=SHARE_ILL):
    rng = np.random.default_rng(seed)
    ill = rng.random(n_rows) < share_ill
    return rng.normal(size=(n_rows, 2)) + np.outer(ill - 0.5, [2, 0]), np.where(ill, "ill", "well")


def fitted(**goal):
    return AutoClassifier(families=["linear", "qda"], **goal).fit(*patients(1_500, 0))


def boundary(model):
    """Where the answer turns to "ill" along the telling column."""
    line = np.linspace(-3, 3, 601)
    return line[np.argmax(model.predict(np.column_stack([line, 0 * line])) == "ill")]


@pytest.mark.parametrize(
    ("goal", "odds"),
    [
        ({}, 0.85 / 0.15),
        ({"metric": "balanced_error"}, 1),
        ({"costs": {("ILL", "well"): 20}}, 0.85 / 0.15 / 20),
        ({"costs": [[0, 1], [3, 0]]}, 0.85 / 0.15 * 3),
        ({"priors": {"ill": 0.7}}, 0.3 / 0.7),
    ],
)
def test_the_boundary_is_bayes_rule(goal, odds):
    assert boundary(fitted(**goal)) == pytest.approx(np.log(odds) / 2, abs=0.15)


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        ("balanced_error", lambda y, said, _: 1 - metrics.balanced_accuracy_score(y, said)),
        ("f1", lambda y, said, _: 1 - metrics.f1_score(y, said, pos_label="ill")),
        ("auc", lambda y, _, p: 1 - metrics.roc_auc_score(y, p[:, 1])),
        ("log_loss", lambda y, _, p: metrics.log_loss(y, p)),
    ],
)
def test_the_estimate_is_of_the_chosen_metric(metric, peer):
    model, (X, y) = fitted(metric=metric), patients(10_000, 1)
    measured = peer(y, model.predict(X), model.predict_proba(X))
    assert model.evaluate(X, y).estimate.value == pytest.approx(measured)
    assert model.estimate_.low < measured < model.estimate_.high < model.baseline_


def test_the_estimate_is_of_the_future_population_and_its_costs():
    model = fitted(priors={"ill": 0.5}, costs={("ill", "well"): 4})
    X, y = patients(10_000, 1, share_ill=0.5)
    paid = np.mean((model.predict(X) != y) * np.where(y == "ill", 4, 1))
    assert model.summary_.metric == "cost"
    assert model.estimate_.low < paid < model.estimate_.high
    assert model.baseline_ == pytest.approx(0.5)


def test_rejection_leaves_the_doubtful_rows_and_estimates_the_rest():
    model, (X, y) = fitted(reject=0.9), patients(10_000, 1)
    said = model.predict(X)
    answered = said != "don't know"
    np.testing.assert_array_equal(answered, model.predict_proba(X).max(axis=1) >= 0.9)
    assert model.summary_.rejected == pytest.approx(1 - answered.mean(), abs=0.04)
    assert model.estimate_.low < np.mean(said[answered] != y[answered]) < model.estimate_.high
    assert model.estimate_.high < norm.cdf(-1) / 2


def test_a_class_that_is_never_found_is_named():
    X, y = patients(300, 0, share_ill=0.05)
    summary = AutoClassifier(effort="quick").fit(X[:, 1:], y).summary_
    assert not summary.beats_baseline
    assert "Class 'ill' is seldom or never found" in summary.warnings[0]


def test_absolute_error_aims_at_the_median_and_squared_error_at_the_mean():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = 3 * X[:, 0] + 3 * rng.exponential(size=600)
    at_zero = [
        AutoRegressor(metric).fit(X, y).predict(X) - 3 * X[:, 0] for metric in ("mae", "rmse")
    ]
    assert np.mean(at_zero, axis=1) == pytest.approx([3 * np.log(2), 3], abs=0.3)
