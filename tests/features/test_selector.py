from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import discriminant_analysis, linear_model
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold
from sklearn.svm import SVC

import sevenfold
from sevenfold.assess.resampling import Sample
from sevenfold.core.errors import InputError
from sevenfold.features import FeatureSelector
from sevenfold.features.incremental import IncrementalCriterion, rule_of
from sevenfold.features.refitting import Refitter
from sevenfold.features.searches import METHODS, Search
from tests.support import blobs, curve

FISHER = sevenfold.LinearDiscriminantAnalysis()
JOINT = ["pairs", "exhaustive", "random", "reinforced", "backward", "genetic"]


def hidden_pair(n_rows=200, n_features=12, seed=0):
    """Columns 0 and 1 help a little. The difference between 3 and 7 helps much."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_rows, n_features)), np.arange(n_rows) % 2
    X[:, :2] += 0.8 * y[:, None]
    X[:, 7] = X[:, 3] + 0.02 * (X[:, 7] + 4 * y)
    return X, y


@pytest.mark.parametrize("n_features", [9, 150])
@pytest.mark.parametrize(
    ("estimator", "scoring"),
    [
        (FISHER, None),
        (discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr"), "accuracy"),
        (sevenfold.QuadraticDiscriminantAnalysis(), None),
        (sevenfold.NearestCentroid(), None),
        (sevenfold.LinearRegression(), None),
        (linear_model.Ridge(alpha=30.0), "neg_mean_squared_error"),
    ],
)
def test_updating_equals_refitting(estimator, scoring, n_features):
    X, y = blobs(101, n_features) if is_classifier(estimator) else curve(101, n_features)
    sample = Sample.of(estimator, X * np.linspace(0.5, 3, n_features) + 1e4, y)
    splits, starts = sample.plan.splits(3, np.random.default_rng(0)), np.array([0, 1, 4, 5, 7, 8])
    updated = IncrementalCriterion(
        rule_of(estimator, scoring),
        sample,
        splits,
        starts,
        alpha=getattr(estimator, "alpha", 0.0),
        count_errors=scoring == "accuracy",
    )
    refitter = Refitter(lambda _: clone(estimator), sample, starts)
    subsets = np.array([[0, 1, 2], [0, 1, 3], [0, 4, 3], [4, 1, 3], [4, 1, 3], [0, 1, 2]])
    with refitter.criterion(splits, scoring and get_scorer(scoring)) as refitted:
        assert_allclose(updated(subsets), refitted(subsets) + (scoring == "accuracy"), rtol=1e-6)


def test_other_settings_are_refitted():
    assert rule_of(sevenfold.LinearDiscriminantAnalysis(shrinkage=0.5), None) is None
    assert rule_of(sevenfold.LinearDiscriminantAnalysis(priors=[0.1, 0.9]), None) is None
    assert rule_of(sevenfold.Ridge(degree=2), None) is None
    assert rule_of(FISHER, "f1") is None


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_it_selects_what_scikit_learn_does(direction):
    X, y = curve(60, 6, noise=2)
    options = {"scoring": "neg_mean_squared_error", "cv": KFold(3)}
    model = linear_model.LinearRegression()
    theirs = SequentialFeatureSelector(
        model, n_features_to_select=3, direction=direction, **options
    )
    ours = FeatureSelector(model, direction, 3, **options)
    assert_array_equal(ours.fit_transform(X, y), theirs.fit_transform(X, y))


@pytest.mark.parametrize("method", METHODS)
def test_which_methods_find_a_pair_that_helps_only_jointly(method):
    selector = FeatureSelector(FISHER, method, 2).fit(*hidden_pair())
    found = selector.get_support(indices=True).tolist()
    if method != "floating":  # it finds the pair if either column happens to join
        assert found == ([3, 7] if method in JOINT else [0, 1])


def test_pairs_joins_a_pair_to_a_strong_column():
    X, y = hidden_pair(400)
    X[:, 7] += 0.02 * np.random.default_rng(1).normal(size=400)
    X[:, 0] += 2.5 * y
    selector = FeatureSelector(FISHER, "pairs", 3).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 3, 7]


def test_any_estimator_serves():
    X = np.random.default_rng(0).uniform(-1, 1, (80, 5))
    y = np.where(X[:, 1] * X[:, 4] > 0, "same", "other")
    selector = FeatureSelector(SVC(), "backward", 2, cv=3).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [1, 4]


def test_floating_undoes_a_greedy_first_step():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 6))
    y = X[:, 1] + X[:, 2]
    X[:, 0] = y + 0.6 * X[:, 0]
    assert FeatureSelector(sevenfold.Ridge(), "forward", 2).fit(X, y).support_[0]
    floating = FeatureSelector(sevenfold.Ridge(), "floating", 2).fit(X, y)
    assert floating.get_support(indices=True).tolist() == [1, 2]


@pytest.mark.parametrize("method", ["reinforced", "genetic"])
def test_learning_searches_beat_blind_draws(method):
    def lowest(method, seed):
        rng = np.random.default_rng(seed)
        search = Search(lambda rows: 1.0 * (rows % 17 > 0).sum(axis=1), 100, range(6, 7), rng)
        search.run(method)
        return search.losses[6]

    assert sum(lowest(method, seed) + 1 <= lowest("random", seed) for seed in range(5)) >= 4


@given(st.sampled_from(METHODS), st.integers(1, 9), st.data())
def test_every_method_gives_distinct_columns_of_every_size(method, n_columns, data):
    largest = data.draw(st.integers(1, n_columns))
    rng = np.random.default_rng(largest)
    costs = rng.normal(size=(n_columns, n_columns))

    def losses(subsets):
        return np.array([costs[np.ix_(subset, subset)].sum() for subset in subsets])

    search = Search(losses, n_columns, range(1, largest + 1), rng, n_draws=20)
    subsets = search.run(method).found
    assert [len(set(subset)) for subset in subsets.values()] == list(range(1, largest + 1))
    optimum = losses(list(combinations(range(n_columns), largest))).min()
    reached = losses([subsets[largest]])[0]
    assert reached == pytest.approx(search.losses[largest])
    assert method != "exhaustive" or reached == pytest.approx(optimum)


def test_the_estimate_is_not_fooled_by_noise():
    y, estimates = np.arange(60) % 2, []
    for seed in range(3):
        X = np.random.default_rng(seed).normal(size=(60, 2000))
        selector = FeatureSelector(FISHER, n_features=8, outer_cv=5).fit(X, y)
        estimates.append((selector.estimate_.value, selector.estimate_.apparent))
        assert selector.stability_[selector.support_].mean() < 0.4
    honest, apparent = np.mean(estimates, axis=0)
    assert honest > 0.4
    assert apparent < 0.12


def test_the_size_and_its_error_are_found():
    X, y = curve(4300, 15, noise=1)
    selector = FeatureSelector(sevenfold.LinearRegression()).fit(X[:300], y[:300] + X[:300, 5])
    assert selector.get_support(indices=True).tolist() in ([0, 5], [0, 5, 14])
    assert selector.stability_[[0, 5]].tolist() == [1, 1]
    kept = selector.transform(X)
    model = sevenfold.LinearRegression().fit(kept[:300], (y + X[:, 5])[:300])
    truth = np.std(model.predict(kept[300:]) - (y + X[:, 5])[300:])
    assert selector.estimate_.low < truth < selector.estimate_.high
    assert selector.curve_.errors[0] > selector.curve_.high[1]


def test_groups_stay_whole():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 6)
    X, y = rng.normal(size=(30, 300))[groups], groups % 2
    selector = FeatureSelector(FISHER, n_features=8, outer_cv=5)
    assert selector.fit(X, y).estimate_.value < 0.1
    assert selector.fit(X, y, groups).estimate_.value > 0.3


def test_constant_copied_and_perfect_columns():
    X, y = blobs(90, 3, 2)
    padded = np.column_stack([np.ones(90), X[:, 0], X[:, 0], X[:, 1:]])
    selector = FeatureSelector(FISHER, "floating", 5).fit(padded, y)
    plain = FeatureSelector(FISHER, "exhaustive", 3).fit(X, y)
    assert selector.losses_[5] == pytest.approx(plain.losses_[3])
    perfect = FeatureSelector(FISHER).fit(np.column_stack([padded, y]), y)
    assert perfect.get_support(indices=True).tolist() == [5]


def test_threads_do_not_change_the_result():
    X, y = blobs(3000, 80)
    one, two = (FeatureSelector(FISHER, "genetic", 4, n_draws=200, n_jobs=n) for n in (1, 2))
    assert one.fit(X, y).losses_ == two.fit(X, y).losses_


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "best"}, "method must be"),
        ({"n_features": 41}, "n_features must be"),
        ({"outer_cv": None}, "needs an outer_cv"),
        ({"method": "exhaustive", "n_features": 20}, "lower n_features"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        FeatureSelector(FISHER, **options).fit(*blobs(60, 40))
