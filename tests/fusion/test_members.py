"""Any estimators as members, on any input that they take."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

import sevenfold
from sevenfold.core.errors import InputError
from sevenfold.fusion import FusionClassifier, FusionRegressor
from sevenfold.linear import Ridge
from sevenfold.trees import DecisionTreeClassifier, DecisionTreeRegressor
from tests.support import assert_path_contract, blobs, curve

CLASSIFIERS = [
    ("line", sevenfold.LogisticRegression()),
    ("tree", DecisionTreeClassifier(random_state=0)),
]
REGRESSORS = [("line", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]


def test_members_are_nested_parameters():
    fused = FusionClassifier([("line", LogisticRegression()), ("near", KNeighborsClassifier())])
    assert fused.set_params(line__C=0.5).get_params()["line__C"] == 0.5
    assert fused.set_params(near=SVC(), near__C=3).estimators[1][1].C == 3
    search = GridSearchCV(fused, {"line__C": [1e-9, 1], "near": ["drop"], "rule": ["mean"]}, cv=2)
    X, y = blobs(distance=6)
    best = search.fit(X, np.minimum(y, 1)).best_estimator_
    assert best.named_estimators_.line.C == 1
    assert best.names_ == ["line"]


@pytest.mark.parametrize("rule", FusionClassifier.rules)
def test_pipelines_get_the_frame_and_need_no_probabilities(rule):
    X, codes = blobs(150, distance=4)
    frame = pd.DataFrame(X).add_prefix("m").assign(colour=list("rgb") * 50).iloc[::-1]
    y = np.array(["ant", "bee", "wasp"])[codes][::-1].copy()
    y[0] = "alone"
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    members = [
        (name, make_pipeline(encoder, model))
        for name, model in [("svm", SVC()), ("line", LogisticRegression())]
    ]
    fused = FusionClassifier(members, rule, cv=3).fit(frame, y)
    assert fused.score(frame, y) > 0.85
    np.testing.assert_allclose(fused.predict_proba(frame).sum(axis=1), 1)


def test_two_classes_of_which_one_has_a_single_row():
    X, _ = blobs(20)
    fused = FusionClassifier([("line", LogisticRegression())]).fit(X, [1] + [0] * 19)
    assert fused.cv_losses_ == pytest.approx([0.05])


def test_groups_keep_a_member_from_recognising_subjects():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(60), 4)
    X, y = rng.normal(size=(60, 3))[subject], rng.integers(2, size=60)[subject]
    fused = FusionClassifier([("memory", KNeighborsClassifier(1))], "best")
    assert fused.fit(X, y).cv_losses_[0] < 0.05
    assert fused.fit(X, y, groups=subject).cv_losses_[0] > 0.3


def test_a_splitter_need_not_test_every_row():
    X, y = curve(200)
    assert FusionRegressor(REGRESSORS, "gating", cv=TimeSeriesSplit()).fit(X, y).score(X, y) > 0.9


def test_rows_without_weight_teach_neither_members_nor_combiner():
    X, y = curve()
    weights = np.arange(len(y)) % 4 > 0
    fits = [
        FusionRegressor(REGRESSORS, "stacking").fit(X, target, sample_weight=weights * 1.0)
        for target in (y, np.where(weights, y, y[::-1]))
    ]
    np.testing.assert_allclose(fits[0].predict(X), fits[1].predict(X))


@pytest.mark.parametrize(
    "fused",
    [FusionClassifier(CLASSIFIERS), FusionRegressor(REGRESSORS)],
    ids=["classes", "numbers"],
)
def test_all_rules_come_from_one_path(fused):
    assert_path_contract(fused, [{"rule": rule} for rule in fused.rules])


@pytest.mark.parametrize("rule", FusionClassifier.rules)
def test_neither_threads_nor_saving_change_the_answers(rule, tmp_path):
    X, y = blobs()
    sevenfold.save(FusionClassifier(CLASSIFIERS, rule, n_jobs=2).fit(X, y), tmp_path / "model")
    expected = FusionClassifier(CLASSIFIERS, rule, n_jobs=1).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(sevenfold.load(tmp_path / "model").predict_proba(X), expected)


def test_the_default_members_do_better_than_a_line():
    X, y = curve(600)
    line = LinearRegression().fit(X[:300], y[:300]).score(X[300:], y[300:])
    assert FusionRegressor().fit(X[:300], y[:300]).score(X[300:], y[300:]) > line + 0.03


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rule": "vote"}, "rule must be one of"),
        ({"estimators": []}, "list of"),
        ({"estimators": [Ridge()]}, "list of"),
        ({"estimators": [("a", Ridge()), ("a", Ridge())]}, "distinct names"),
        ({"estimators": [("rule", Ridge())]}, "cannot be named 'rule'"),
        ({"estimators": [("a", SVC())]}, "'a' is not a regressor"),
        ({"weights": [1]}, "a number for each member"),
        ({"weights": [1, -1]}, "none below 0"),
        ({"weights": [1, 1], "rule": "median"}, "weighted rules"),
        ({"cv": 1}, "cv must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        FusionRegressor(**{"estimators": REGRESSORS} | settings).fit(*curve())
