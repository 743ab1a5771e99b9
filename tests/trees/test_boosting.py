import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.metrics import log_loss, mean_absolute_error, mean_pinball_loss, mean_squared_error
from threadpoolctl import threadpool_limits

from sevenfold.core.errors import InputError
from sevenfold.trees import GradientBoostingClassifier, GradientBoostingRegressor
from tests.support import assert_path_contract, blobs, curve

VECTOR = {"multi_strategy": "multi_output_tree"}


@pytest.fixture(autouse=True)
def serial_peer():
    """The threads of scikit-learn's histogram boosting crawl on a busy machine."""
    with threadpool_limits(1, "openmp"):
        yield


def coarse(X):
    """Few enough values that nobody's binning loses any."""
    return np.round(X * 16) / 16


def test_squared_error_gives_scikit_learns_model():
    X, y = curve(3000, 5)
    X, weights = coarse(X), np.random.default_rng(0).uniform(0.5, 2, 3000)
    ours, peer = (
        model(n_estimators=20, min_samples_leaf=10).fit(X, y, weights)
        for model in (GradientBoostingRegressor, ensemble.GradientBoostingRegressor)
    )
    assert_allclose(list(ours.staged_predict(X)), list(peer.staged_predict(X)), atol=1e-9)
    assert_allclose(ours.train_score_, peer.train_score_)
    assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-9)
    assert ours.apply(X).shape == peer.apply(X).shape


def test_newton_steps_are_those_of_histogram_boosting():
    X, y = blobs(3000, 6, 2)
    X = coarse(X)
    X[::7, 0] = np.nan
    shared = {
        "max_leaf_nodes": 12,
        "max_depth": None,
        "min_samples_leaf": 20,
        "l2_regularization": 2,
    }
    ours = GradientBoostingClassifier(n_estimators=8, **shared).fit(X, y)
    peer = ensemble.HistGradientBoostingClassifier(max_iter=8, **shared).fit(X, y)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("settings", [{}, VECTOR, {"splitter": "random"}, {"max_features": 1}])
def test_many_classes_reach_scikit_learns_log_loss(settings):
    X, y = blobs(3000, 5, 5, distance=3)
    ours = GradientBoostingClassifier(n_estimators=60, random_state=0, **settings).fit(
        X[:700], y[:700]
    )
    peer = ensemble.HistGradientBoostingClassifier(max_iter=60, max_depth=3).fit(X[:700], y[:700])
    losses = [log_loss(y[700:], model.predict_proba(X[700:])) for model in (ours, peer)]
    assert losses[0] < 1.05 * losses[1]
    assert_array_equal(list(ours.staged_predict(X))[-1], ours.predict(X))
    assert_allclose(list(ours.staged_predict_proba(X[:50]))[-1], ours.predict_proba(X[:50]))


@pytest.mark.parametrize("n_classes", [3, 7])
def test_subtracted_histograms_equal_summed_ones(n_classes):
    X, y = blobs(4000, 3, n_classes)
    X = coarse(X)
    many_bins = np.column_stack([X, np.arange(4000) % 300 * (np.arange(4000) < 300)])
    settings = {"n_estimators": 3, "min_samples_leaf": 310, "max_bins": 400, **VECTOR}
    fits = [GradientBoostingClassifier(**settings).fit(data, y) for data in (X, many_bins)]
    assert_allclose(fits[0].predict_proba(X), fits[1].predict_proba(many_bins))


@pytest.mark.parametrize("subsample", [1.0, 0.5])
def test_train_score_is_the_loss_on_the_training_rows(subsample):
    X, y = curve(900)
    X[::5, 0] = np.nan
    weights = 1 + np.arange(900) % 3
    settings = {"n_estimators": 10, "subsample": subsample}
    for loss, metric in (
        ("squared_error", mean_squared_error),
        ("absolute_error", mean_absolute_error),
    ):
        model = GradientBoostingRegressor(loss=loss, **settings).fit(X, y, weights)
        assert model.train_score_[-1] == pytest.approx(
            metric(y, model.predict(X), sample_weight=weights)
        )
    for labels, factor in (y > 0, 2), (np.digitize(y, [-1, 1]), 1):
        model = GradientBoostingClassifier(**settings).fit(X, labels, weights)
        loss = log_loss(labels, model.predict_proba(X), sample_weight=weights)
        assert model.train_score_[-1] == pytest.approx(factor * loss)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_ignore_outliers(loss):
    X, y = curve(1500)
    spoilt = y[:500] + 500 * (np.arange(500) % 25 == 0)
    model = GradientBoostingRegressor(loss=loss, min_samples_leaf=10).fit(X[:500], spoilt)
    assert model.score(X[500:], y[500:]) > 0.9


def test_a_quantile_has_its_share_below_it():
    X, y = curve(4000, noise=1)
    ours, peer = (
        model(loss="quantile", alpha=0.8, random_state=0).fit(X[:1500], y[:1500]).predict(X[1500:])
        for model in (GradientBoostingRegressor, ensemble.GradientBoostingRegressor)
    )
    assert np.mean(y[1500:] < ours) == pytest.approx(0.8, abs=0.04)
    losses = [mean_pinball_loss(y[1500:], answers, alpha=0.8) for answers in (ours, peer)]
    assert losses[0] < 1.03 * losses[1]


def test_stops_early_on_noise_and_late_on_signal():
    X, y = curve(1000)
    model = GradientBoostingRegressor(n_estimators=900, n_iter_no_change=5, random_state=0)
    assert model.fit(X, np.roll(y, 1)).n_estimators_ < 25
    assert 30 < model.fit(X, y).n_estimators_ < 900
    assert len(list(model.staged_predict(X))) == len(model.train_score_) == model.n_estimators_


def test_stays_finite_on_separable_and_one_row_classes():
    X, y = blobs(100, distance=20)
    y[0] = 3
    model = GradientBoostingClassifier(n_estimators=300, learning_rate=1.0).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert model.score(X, y) == 1


@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e8)])
def test_the_targets_units_do_not_matter(scale, offset):
    X, y = curve()
    model = GradientBoostingRegressor(n_estimators=20, min_samples_leaf=5, random_state=0)
    moved = (model.fit(X, y * scale + offset).predict(X) - offset) / scale
    assert_allclose(moved, model.fit(X, y).predict(X), atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [((12_000, 11, 2), {}), ((12_000, 11, 5), VECTOR), ((150, 900, 3), {"subsample": 0.8})],
)
def test_threads_change_nothing(shape, settings):
    X, y = blobs(*shape)
    X[:, -1] = np.abs(X[:, -1] * 5).round()
    X[::11, ::2] = np.nan
    settings = settings | {
        "n_estimators": 5,
        "max_depth": 6,
        "categorical_features": [shape[1] - 1],
    }
    fits = [
        GradientBoostingClassifier(random_state=0, n_jobs=n, **settings).fit(X, y) for n in (1, 2)
    ]
    assert_array_equal(fits[0].decision_function(X), fits[1].decision_function(X))
    assert_array_equal(fits[0].train_score_, fits[1].train_score_)


def test_refuses_one_class_and_divergence():
    X, y = curve()
    with pytest.raises(InputError, match="1 class"):
        GradientBoostingClassifier().fit(X, np.zeros(len(X), int))
    with pytest.raises(InputError, match="learning_rate"):
        GradientBoostingRegressor(learning_rate=1e5).fit(X, y)


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingClassifier(),
        GradientBoostingClassifier(subsample=0.6, max_features=2, **VECTOR),
        GradientBoostingRegressor(loss="huber", splitter="random"),
        GradientBoostingRegressor(n_iter_no_change=2, learning_rate=0.8),
    ],
)
def test_path_contract(model):
    grid = [{"n_estimators": count} for count in (9, 1, 40)]
    assert_path_contract(model.set_params(random_state=0), grid)
