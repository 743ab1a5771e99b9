import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import ndtr
from sklearn import discriminant_analysis, linear_model
from sklearn.cluster import KMeans
from sklearn.dummy import DummyRegressor
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

from sevenfold import DecisionRule, Estimate, NearestCentroid, estimate_error, theory
from sevenfold import LinearDiscriminantAnalysis as Fisher
from sevenfold.assess.resampling import hold_out
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Plan
from tests.support import blobs, curve


def repeated_visits():
    """Forty subjects with labels that mean nothing, each measured four times."""
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(40), 4)
    return (
        rng.normal(size=(40, 5))[subjects] + rng.normal(0, 0.01, (160, 5)),
        subjects % 2,
        subjects,
    )


def test_leave_one_out_of_a_classifier():
    X, codes = blobs(50)
    y = np.array(["b", "c", "a"])[codes]
    peer = discriminant_analysis.LinearDiscriminantAnalysis()
    answers = cross_val_predict(peer, X, y, cv=LeaveOneOut())
    estimate = estimate_error(Fisher(), X, y, method="loo")
    assert isinstance(estimate, Estimate)
    assert estimate == estimate_error(peer, X, y, method="loo")
    assert estimate.value == pytest.approx(np.mean(answers != y))
    assert estimate.apparent == pytest.approx(1 - peer.fit(X, y).score(X, y))
    assert estimate.baseline == pytest.approx(33 / 50)
    assert_array_equal(estimate.confusion, confusion_matrix(y, answers))
    for label, own in estimate.class_errors.items():
        assert own.low <= own.value == pytest.approx(np.mean(answers[y == label] != label))


def test_leave_one_out_of_a_regressor():
    X, y = curve(40)
    answers = cross_val_predict(linear_model.Ridge(), X, y, cv=LeaveOneOut())
    estimate = estimate_error(linear_model.Ridge(), X, y, method="loo")
    assert estimate.value == pytest.approx(np.sqrt(np.mean((answers - y) ** 2)))
    assert estimate.correlation == pytest.approx(np.corrcoef(answers, y)[0, 1])
    assert (estimate.baseline_rule, estimate.baseline) == ("mean", pytest.approx(y.std()))
    assert estimate.beats_baseline


def test_resubstitution_has_wilsons_interval():
    estimate = estimate_error(Fisher(), *blobs(100), method="resubstitution")
    assert estimate.value == estimate.apparent
    assert_allclose((estimate.low, estimate.high), theory.error_interval(estimate.value, 100))


@pytest.mark.parametrize("method", ["kfold", "holdout"])
def test_intervals_hold_the_true_error(method):
    rng, y, held = np.random.default_rng(0), np.arange(80) % 2, []
    for _ in range(60):
        X = rng.normal(size=(80, 5)) + np.outer(2 * y - 1, np.eye(5)[0])
        rule = NearestCentroid().fit(X, y)
        margins = rule.coef_[0, 0] + rule.intercept_ * [1, -1]
        truth = ndtr(-margins / np.linalg.norm(rule.coef_)).mean()
        estimate = estimate_error(NearestCentroid(), X, y, method, random_state=0, n_jobs=1)
        held.append(estimate.low <= truth <= estimate.high)
    assert np.mean(held) >= 0.93


def test_repeats_do_not_pass_for_more_rows():
    X, y = blobs()
    once, often = (estimate_error(Fisher(), X, y, n_repeats=n, random_state=0) for n in (1, 8))
    assert often.high - often.low > 0.85 * (once.high - once.low)
    assert often.confusion.sum() == pytest.approx(len(y))


@pytest.mark.parametrize("method", ["groups", "kfold", "holdout", "loo"])
def test_groups_are_never_separated(method):
    X, y, subjects = repeated_visits()
    model = KNeighborsClassifier(1)
    estimate = estimate_error(model, X, y, method, groups=subjects, random_state=0)
    assert estimate.low < 0.5 < estimate.high
    assert estimate.high - estimate.low > 0.25  # forty subjects, not 160 rows
    assert not estimate.beats_baseline


def test_leaving_one_group_out_ignores_the_closed_form():
    X, y = blobs(60)
    groups = np.array(list("fedcba"))[np.arange(60) % 6]
    answers = cross_val_predict(Fisher(), X, y, groups=groups, cv=LeaveOneGroupOut())
    estimate = estimate_error(Fisher(), X, y, "loo", groups=groups)
    assert_array_equal(estimate.confusion, confusion_matrix(y, answers))


def test_forward_validation_exposes_a_random_walk():
    walk = np.random.default_rng(0).normal(size=300).cumsum()
    X, model = np.arange(300.0)[:, None], KNeighborsRegressor(2)
    forward = estimate_error(model, X, walk, "time")
    assert forward.value > 2 * estimate_error(model, X, walk, random_state=0).value
    assert (forward.baseline_rule, forward.beats_baseline) == ("last value", False)
    assert forward.baseline == pytest.approx(np.sqrt(np.mean(np.diff(walk)[119:] ** 2)))
    order, days = np.random.default_rng(0).permutation(300), pd.date_range("2020", periods=300)
    shuffled = estimate_error(model, X[order], walk[order], time=days[order])
    assert (shuffled.value, shuffled.baseline) == pytest.approx((forward.value, forward.baseline))


def test_a_hold_out_keeps_the_classes_shares():
    codes = np.repeat([0, 1], [80, 20])
    split = hold_out(Plan.independent(100, codes), 0.3, np.random.default_rng(0))
    assert np.bincount(codes[split.test]).tolist() == [24, 6]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, np.ndarray.tolist, sparse.coo_array])
def test_rows_may_come_in_any_form(form):
    X, y = blobs()
    model, labels = linear_model.LogisticRegression(), pd.Series(y, index=np.arange(120)[::-1])
    expected = estimate_error(model, X, y, n_folds=3, random_state=0, n_jobs=1)
    assert estimate_error(model, form(X), labels, n_folds=3, random_state=0) == expected


def test_a_precomputed_kernel_is_split_both_ways():
    X, y = blobs()
    expected = estimate_error(SVC(kernel="linear"), X, y, random_state=0)
    assert estimate_error(SVC(kernel="precomputed"), X @ X.T, y, random_state=0) == expected


def test_dont_know_counts_as_an_error():
    X, y = blobs()
    estimate = estimate_error(DecisionRule(reject=0.9), X, y, random_state=0)
    assert estimate.confusion.sum() < len(y)
    assert estimate.value == pytest.approx(1 - estimate.confusion.trace() / len(y))


def test_a_constant_target_gives_numbers():
    estimate = estimate_error(DummyRegressor(), *(np.ones((20, 1)), np.ones(20)))
    assert (estimate.value, estimate.high, estimate.correlation) == (0, 0, 0)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "bootstrap"}, "method must be"),
        ({"method": "groups"}, "needs groups"),
        ({"groups": [1, 2]}, "2 entries for 120 rows"),
        ({"groups": np.zeros(120)}, "two distinct"),
        ({"time": np.r_[np.nan, np.arange(119)]}, "gaps"),
        ({"time": ["1 May", "2 April"] * 60}, "numbers or dates"),
        ({"time": np.arange(120), "method": "loo"}, "train on the future"),
        ({"estimator": KMeans()}, "neither"),
    ],
)
def test_bad_input_is_named(settings, cause):
    X, y = blobs()
    with pytest.raises(InputError, match=cause):
        estimate_error(**{"estimator": Fisher(), "X": X, "y": y} | settings)
