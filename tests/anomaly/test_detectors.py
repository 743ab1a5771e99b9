import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2, multivariate_normal
from sklearn.metrics import f1_score

from sevenfold import GaussianAnomalyDetector, LinearRegression, ResidualMonitor, Ridge
from sevenfold.anomaly.thresholds import best_f1
from sevenfold.core.errors import InputError


def correlated(n_rows, n_features=6, seed=0, own=0.5):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, 1)) + own * rng.normal(size=(n_rows, n_features))


def test_the_server_example(shared):
    train, validation = (
        pd.read_csv(shared / f"data/examples/servers_{name}.csv").to_numpy()
        for name in ("train", "validation")
    )
    X, y = validation[:, :2], validation[:, 2]
    detector = GaussianAnomalyDetector("diag", robust=False).fit(train)
    np.testing.assert_allclose(detector.mean_, [14.112226, 14.997711], atol=1e-6)
    np.testing.assert_allclose(detector.variances_, [1.832631, 1.709745], atol=1e-6)
    densities = np.exp(detector.score_samples(X))
    grid = np.linspace(densities.min(), densities.max(), 1001)
    flags = densities < grid[:, None]
    f1 = 2 * (flags @ y) / (flags.sum(axis=1) + y.sum())
    assert grid[f1.argmax()] == pytest.approx(8.990853e-05, abs=1e-10)

    assert detector.choose_threshold(X, y).f1_ == 0.875
    assert 1.66e-05 < detector.threshold_ < 4.98e-04
    assert y[detector.predict(X) < 0].tolist() == [1] * 7
    assert np.flatnonzero(detector.predict(train) < 0).tolist() == [300, 301, 303, 304, 305, 306]


def test_the_plain_fit_is_the_gaussian_of_the_rows_also_in_chunks():
    X = correlated(3_000, 3) + 1e6
    expected = multivariate_normal(X.mean(axis=0), np.cov(X.T, bias=True)).logpdf(X)
    whole, chunked = (GaussianAnomalyDetector(robust=False) for _ in range(2))
    for chunk in np.split(X, [20, 21, 500]):
        chunked.partial_fit(chunk)
    for detector in (whole.fit(X), chunked):
        np.testing.assert_allclose(detector.score_samples(X), expected, rtol=1e-3)
        assert np.mean(detector.predict(X) < 0) == pytest.approx(0.01, abs=0.004)


@pytest.mark.parametrize("share", [0.03, 0.2])
@pytest.mark.parametrize("shape", [(400, 2), (1_000, 20), (100, 300), (30_000, 10)], ids=str)
def test_a_tight_group_of_far_training_rows_does_not_hide_itself(shape, share):
    X, far = correlated(*shape), np.arange(shape[0]) < share * shape[0]
    X[far] = 0.1 * X[far] + 6 * (-1) ** np.arange(shape[1])
    assert f1_score(far, GaussianAnomalyDetector().fit_predict(X) < 0) > 0.75


def test_far_rows_in_later_chunks_stay_out_of_the_moments():
    X, detector = correlated(2_000), GaussianAnomalyDetector()
    X[500::10] += 30
    for chunk in np.split(X, 8):
        detector.partial_fit(chunk)
    assert np.abs(detector.mean_).max() < 0.1


@pytest.mark.parametrize(
    "detector",
    [GaussianAnomalyDetector(), GaussianAnomalyDetector("diag"), ResidualMonitor()],
    ids=repr,
)
@pytest.mark.parametrize("shape", [(150, 20), (2_000, 4)], ids=str)
def test_new_normal_rows_raise_the_asked_rate_of_alarms(detector, shape):
    detector.set_params(false_alarm_rate=0.05)
    new = correlated(3_000, shape[1], seed=99)
    rates = [np.mean(detector.fit(correlated(*shape, seed)).predict(new) < 0) for seed in range(8)]
    assert 0.02 < np.mean(rates) < 0.075


def test_only_the_full_covariance_sees_an_odd_combination():
    X, row = correlated(1_000, 4, own=0.1), [[1, 1, -1, 1]]
    full = GaussianAnomalyDetector("full").fit(X)
    assert GaussianAnomalyDetector("diag").fit(X).predict(row) == 1
    assert (full.predict(row), full.contributions(row).argmax()) == (-1, 2)
    assert full.contributions(row).sum() == pytest.approx(full.mahalanobis(row)[0])


def test_a_row_with_gaps_is_judged_by_the_rest():
    X = correlated(4_000, 4, own=0.2)
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)
    detector = GaussianAnomalyDetector().fit(gappy)
    np.testing.assert_allclose(detector.covariance_, np.cov(X.T), atol=0.04)
    seen = np.array([1.0, 1.6]) - detector.mean_[:2]
    marginal = seen @ np.linalg.solve(detector.covariance_[:2, :2], seen)
    whole = detector.mahalanobis([[1, 1.6, np.nan, np.nan]])
    assert chi2.sf(whole, 4) == pytest.approx(chi2.sf(marginal, 2), rel=0.1)


def test_constant_copied_and_yes_no_columns():
    X = correlated(500, 2)
    X = np.column_stack([X, X[:, 0], np.full(500, 7.0), np.arange(500) % 8 == 0])
    X[0, 1] = 1e300
    detector = GaussianAnomalyDetector().fit(X)
    assert np.mean(detector.predict(X) < 0) < 0.03
    rows = [[0, 0, 0, 7, 1], [0, 0, 0.5, 7, 0], [0, 0, 0, 7.1, 0], [1e300, 0, 0, 7, 0]]
    assert detector.predict(rows).tolist() == [1, -1, -1, -1]
    assert (GaussianAnomalyDetector().fit_predict(np.ones((9, 2))) == 1).all()


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1, max_size=20))
def test_no_cut_has_a_better_f1(pairs):
    oddness, marks = (np.array(side) for side in zip((3, True), *pairs, strict=True))
    cut, f1 = best_f1(oddness.astype(float), marks)
    assert f1 == pytest.approx(f1_score(marks, oddness > cut))
    assert f1 == pytest.approx(max(f1_score(marks, oddness >= at) for at in set(oddness)))


def test_labels_are_read_in_both_conventions_and_checked():
    X, marks = correlated(200), np.arange(200) < 5
    X[marks] += 9
    detector = GaussianAnomalyDetector().fit(X)
    for y in (marks, np.where(marks, -1, 1)):
        np.testing.assert_array_equal(detector.choose_threshold(X, y).predict(X) < 0, marks)
    with pytest.raises(InputError, match="both anomalies and normal"):
        detector.choose_threshold(X, np.zeros(200))
    with pytest.raises(InputError, match="a label for each row"):
        detector.choose_threshold(X, ["odd"] * 200)


def test_the_monitors_closed_form_is_least_squares():
    X = correlated(2_000, 4) * [1, 10, 100, 1e-3]
    closed, looped = (ResidualMonitor(e, robust=False).fit(X) for e in (None, LinearRegression()))
    np.testing.assert_allclose(closed.residuals(X), looped.residuals(X), atol=1e-3)


def test_the_monitor_names_the_faulty_indicator():
    table = pd.DataFrame(correlated(600, 4, own=0.1), columns=["speed", "flow", "heat", "load"])
    table.loc[:19, "heat"] += 1.5
    alarms = ResidualMonitor().fit(table).alarms(table)
    assert set(alarms[:20]) == {"heat"}
    assert np.mean(alarms[20:] != "") < 0.03


def test_a_curved_relation_needs_a_curved_model():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 500)
    X, row = np.column_stack([x, x**2 + 0.02 * rng.normal(size=500)]), [[0, 0.4]]
    assert ResidualMonitor().fit(X).alarms(row) == ""
    assert ResidualMonitor(Ridge(1e-3, degree=2)).fit(X).alarms(row) == "x1"
