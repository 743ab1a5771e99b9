import pickle
import signal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import norm
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

from sevenfold import AutoClassifier, AutoRegressor, load, save
from sevenfold.auto.families import MAKERS
from sevenfold.auto.members import Member
from sevenfold.core.errors import InputError
from tests.support import blobs, curve

FOR_NUMBERS_ONLY = {"robust"}
FOR_CLASSES_ONLY = {"perceptron", "centroid", "lda", "qda", "density", "lvq"}


def mixed_table(n_rows, seed):
    rng = np.random.default_rng(seed)
    size, colour = rng.normal(size=n_rows), rng.choice(["red", "green", "blue"], n_rows)
    y = np.where(size + 2 * (colour == "red") + 0.3 * rng.normal(size=n_rows) > 0.7, "yes", "no")
    noise = np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows))
    return {"size": size, "colour": colour, "noise": noise}, y


def test_a_mixed_table_gives_one_result_from_pandas_and_polars_on_any_threads():
    columns, y = mixed_table(150, 0)
    new, truth = mixed_table(1_000, 1)
    first = AutoClassifier(n_jobs=1).fit(pd.DataFrame(columns), y)
    second = AutoClassifier(n_jobs=2).fit(pl.DataFrame(columns), y)
    assert first.summary_ == second.summary_
    probabilities = first.predict_proba(pd.DataFrame(new))
    np.testing.assert_array_equal(probabilities, second.predict_proba(pl.DataFrame(new)))
    np.testing.assert_allclose(
        first.predict_proba(pd.DataFrame(new)[5:6]), probabilities[5:6], atol=1e-5
    )
    error = 1 - first.score(pd.DataFrame(new), truth)
    assert first.estimate_.low < error < min(first.estimate_.high, 0.11)
    assert first.summary_.beats_baseline
    assert list(first.diagnose().importance)[-1] == "noise"


def test_coin_flips_are_estimated_as_coin_flips_although_the_winner_looks_better():
    estimates, claims = [], 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(40, 8)), rng.integers(2, size=40)
        model = AutoClassifier(effort="quick", random_state=seed).fit(X, y)
        estimates.append(model.estimate_)
        claims += model.summary_.beats_baseline
    assert np.mean([estimate.value for estimate in estimates]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([estimate.apparent for estimate in estimates]) < 0.42
    assert np.mean([estimate.low < 0.5 < estimate.high for estimate in estimates]) >= 0.9
    assert claims <= 2


def test_two_gaussians_reach_the_bayes_error_with_calibrated_probabilities():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=5_000)
    X = rng.normal(size=(5_000, 4)) + np.outer(y - 0.5, [2, 0, 0, 0])
    model = AutoClassifier().fit(X[:800], y[:800])
    assert 1 - model.score(X[800:], y[800:]) == pytest.approx(norm.cdf(-1), abs=0.015)
    true = 1 / (1 + np.exp(-2 * X[800:, 0]))
    assert np.abs(model.predict_proba(X[800:])[:, 1] - true).mean() < 0.04


def test_intervals_hold_their_share_and_widen_with_the_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, size=(4_000, 2))
    y = 1e9 + 3 * X[:, 0] + 0.2 * X[:, 0] * rng.normal(size=4_000)
    model = AutoRegressor(effort="quick").fit(X[:600], y[:600])
    low, high = model.predict_interval(X[600:], coverage=0.9)
    inside, calm = (low < y[600:]) & (y[600:] < high), X[600:, 0] < 3
    assert [inside[calm].mean(), inside[~calm].mean()] == pytest.approx([0.9, 0.9], abs=0.05)
    assert (
        model.estimate_.low < model.evaluate(X[600:], y[600:]).estimate.value < model.estimate_.high
    )


def test_a_short_regression_allows_for_the_rows_that_its_folds_withheld():
    """Least squares with p inputs on n rows has a mean squared error of 1 + p / (n - p - 1)."""
    rng, gains = np.random.default_rng(0), []
    for _ in range(30):
        X = rng.normal(size=(72, 20))
        model = AutoRegressor(families=LinearRegression()).fit(X, 9 * X[:, 0] + rng.normal(size=72))
        gains.append(model.study_.to_all_rows)
    with_60, with_48 = 1 + 21 / (60 - 22), 1 + 21 / (48 - 22)
    assert np.mean(gains) == pytest.approx((with_60 / with_48) ** 0.5, abs=0.025)


def test_a_few_telling_columns_are_found_among_thousands():
    rng = np.random.default_rng(0)
    y = np.arange(580) % 2
    X = rng.normal(size=(580, 3_000))
    X[:, 1_500:1_503] += 2 * y[:, None]
    model = AutoClassifier(effort="quick").fit(X[:80], y[:80])
    assert model.score(X[80:], y[80:]) > 0.88


def test_a_long_table_is_tested_on_a_part_of_its_rows():
    X, y = curve(16_000)
    model = AutoRegressor(families="boosting", effort="quick").fit(X, y)
    assert len(model.diagnose().out_of_fold.rows) < 4_000
    assert model.estimate_.value == pytest.approx(0.31, abs=0.03)


@pytest.mark.parametrize("family", sorted(MAKERS.keys() - FOR_NUMBERS_ONLY))
def test_each_family_classifies(family):
    model = AutoClassifier(families=family, effort="quick").fit(*blobs(distance=4))
    assert model.summary_.beats_baseline
    assert model.summary_.notes == []
    assert model.leaderboard_["family"].str.startswith(family.replace("_", " ")).all()


@pytest.mark.parametrize("family", sorted(MAKERS.keys() - FOR_CLASSES_ONLY))
def test_each_family_predicts_numbers(family):
    model = AutoRegressor(families=family, effort="quick").fit(*curve())
    assert model.estimate_.value < 0.6 * model.baseline_
    assert model.summary_.notes == []


def test_a_thorough_kernel_follows_a_slope_beyond_the_table():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (120, 2))
    y = 3 * X[:, 0] + np.cos(3 * X[:, 1]) + 0.05 * rng.normal(size=120)
    study = AutoRegressor(families="kernel_ridge", effort="thorough").fit(X, y).study_
    (family,) = (family for family in study.search.complete if family.sight.detrend)
    far = np.array([[30.0, 0.0], [-30.0, 0.0]])
    path = Member.path(family, study.sample, far)
    np.testing.assert_allclose(path[0, 0], [90, -90], rtol=0.05)
    np.testing.assert_allclose(Member.fit(family, 3, study.sample).outputs(far), path[3], rtol=1e-4)


@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_thorough_runs_every_family_of_the_default_and_more(kind, tmp_path):
    X, y = blobs(80) if kind is AutoClassifier else curve(80)
    normal, thorough = kind().fit(X, y), kind(effort="thorough").fit(X, y)
    assert set(normal.leaderboard_["family"]) < set(thorough.leaderboard_["family"])
    assert not thorough.study_.search.failures
    save(thorough, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X), thorough.predict(X))


def test_one_pass_says_what_the_separate_methods_say():
    X, y = curve(60)
    model, new = AutoRegressor(effort="quick").fit(X, y), X[:4] * [[1], [1], [1], [500]]
    reply = model.answer(new)
    np.testing.assert_array_equal(reply.prediction, model.predict(new))
    np.testing.assert_array_equal(reply.bounds, model.predict_interval(new))
    assert list(reply.unusual != "") == [False, False, False, True]


def test_another_librarys_forest_is_one_family_and_not_a_list_of_them():
    model = AutoRegressor(families=ExtraTreesRegressor(5), effort="quick").fit(*curve())
    assert model.leaderboard_["family"][0] == "ExtraTreesRegressor(n_estimators=5)"


def test_a_test_on_a_few_subjects_is_no_surer_than_their_number_allows():
    def visits(n_subjects, seed):
        rng, subject = np.random.default_rng(seed), np.repeat(np.arange(n_subjects), 30)
        X = pd.DataFrame({"dose": rng.normal(size=len(subject)), "subject": subject})
        return X, X["dose"] + rng.normal(size=n_subjects)[subject]

    model = AutoRegressor(group="subject", families="linear", effort="quick").fit(*visits(60, 0))
    tests = [visits(20, seed) for seed in range(1, 21)]
    found = [model.evaluate(*test).estimate for test in tests]
    truth = np.sqrt(np.mean([estimate.value**2 for estimate in found]))
    assert sum(estimate.low < truth < estimate.high for estimate in found) >= 17
    X, y = tests[0]
    by_row = model.evaluate(X[["dose"]], y).estimate
    assert by_row.high - by_row.low < (found[0].high - found[0].low) / 3


def test_an_empty_table_is_refused_in_words():
    X, y = curve()
    with pytest.raises(InputError, match="no rows"):
        AutoRegressor(families="linear", effort="quick").fit(X, y).predict(X[:0])


def test_a_users_estimator_is_a_family():
    X, y = curve()
    model = AutoRegressor(families=[LinearRegression()]).fit(X, y)
    np.testing.assert_allclose(model.predict(X), LinearRegression().fit(X, y).predict(X), atol=0.4)


class Brittle(ClassifierMixin, BaseEstimator):
    """Answers by the first column, but cannot be fitted to `breaks_at` rows or more."""

    def __init__(self, breaks_at=0):
        self.breaks_at = breaks_at

    def fit(self, X, y):
        if len(X) >= self.breaks_at:
            raise RuntimeError("it broke")
        return self

    def decision_function(self, X):
        return np.sin(9 * X[:, 0])


@pytest.mark.parametrize("breaks_at", [0, 120], ids=["in a fold", "on all rows"])
def test_a_failing_family_is_dropped_and_named(breaks_at):
    X = np.random.default_rng(0).normal(size=(120, 2))
    y = np.sin(9 * X[:, 0]) > 0
    model = AutoClassifier(families=[Brittle(breaks_at), "linear"]).fit(X, y)
    assert model.leaderboard_["family"].tolist() == ["linear"]
    assert [note for note in model.summary_.notes if "Brittle" in note and "it broke" in note]
    with pytest.raises(InputError, match=r"no family could be fitted.*it broke"):
        AutoClassifier(families=Brittle(breaks_at)).fit(X, y)


def test_a_time_limit_keeps_the_first_family_and_says_so():
    model = AutoClassifier(max_seconds=1e-9).fit(*blobs(distance=4))
    assert model.leaderboard_["family"].tolist() == ["linear"]
    assert "Stopped early by the limit" in model.summary_.warnings[0]


def test_ctrl_c_keeps_what_is_complete():
    def interrupt(done, total, family):
        if family == "forest" and not pressed:
            pressed.append(signal.raise_signal(signal.SIGINT))

    pressed = []
    model = AutoClassifier(n_jobs=1).fit(*blobs(distance=4), progress=interrupt)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert set(model.leaderboard_["family"]) == {"linear", "boosting"}
    assert "Ctrl-C" in model.summary_.warnings[0]


def test_a_pickle_leaves_the_training_table_behind():
    X, y = blobs()
    model = AutoClassifier(families="linear").fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict(X), model.predict(X))
    with pytest.raises(InputError, match="no training table"):
        copy.diagnose()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"families": "boost"}, "no family 'boost'"),
        ({"families": "robust"}, "does not do classification"),
        ({"families": LinearRegression()}, r"LinearRegression\(\) does not do classification"),
        ({"effort": "fast"}, "effort must be one of"),
        ({"metric": "rmse"}, "metric must be one of"),
        ({"costs": {(0, 7): 2}}, "no class '7'"),
        ({"priors": {0: 0.8, 1: 0.8}}, "add up to 1.6"),
        ({"reject": 80}, "reject must be"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(InputError, match=words):
        AutoClassifier(**settings).fit(*blobs())


def test_beaten_families_stop_after_one_fold_unless_they_were_asked_for():
    X = np.random.default_rng(0).uniform(-1, 1, size=(1_600, 2))
    y = np.floor(2 * X).sum(axis=1) % 2 == 0
    raced = AutoClassifier().fit(X, y)
    assert "qda" not in set(raced.leaderboard_["family"])
    assert [note for note in raced.summary_.notes if "Beaten" in note and "'qda'" in note]
    assert raced.estimate_.value < 0.03
    asked = AutoClassifier(families=["forest", "qda"]).fit(X, y)
    assert asked.leaderboard_["family"].tolist() == ["forest", "qda"]
