import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import mahalanobis
from scipy.special import ndtr

from sevenfold import LinearDiscriminantAnalysis, NearestCentroid, theory
from sevenfold.core.errors import InputError

# features, rows a class, distance; then the Bayes, Euclidean and Fisher errors by formula
PROBLEMS = [
    (10, 10, 2.56, 0.1003, 0.1313, 0.2141),
    (10, 20, 2.56, 0.1003, 0.1166, 0.1509),
    (10, 50, 2.56, 0.1003, 0.1070, 0.1192),
    (50, 30, 3, 0.0668, 0.1000, 0.3004),
    (50, 50, 3, 0.0668, 0.0874, 0.1687),
    (50, 100, 3, 0.0668, 0.0774, 0.1089),
]


def simulated_error(model, n_per_class, gap, deviations=1.0, repeats=300):
    """The mean exact error of rules fitted to classes at -gap / 2 and gap / 2."""
    rng, y, errors = np.random.default_rng(0), np.repeat([0, 1], n_per_class), []
    for _ in range(repeats):
        model.fit(rng.normal(size=(len(y), len(gap))) * deviations + np.outer(y - 0.5, gap), y)
        weights, bias = model.coef_[0], model.intercept_[0]
        margins = weights @ gap / 2 + np.array([bias, -bias])
        errors.append(ndtr(-margins / np.linalg.norm(weights * deviations)).mean())
    return np.mean(errors)


@pytest.mark.parametrize(("p", "n", "distance", "bayes", "euclidean", "fisher"), PROBLEMS)
def test_expected_errors(p, n, distance, bayes, euclidean, fisher):
    assert theory.bayes_error(distance) == pytest.approx(bayes, abs=5e-5)
    gap, tolerance = np.eye(p)[0] * distance, 0.003 if n >= max(50, p) else 0.01
    for rule, model, value in (
        ("euclidean", NearestCentroid(), euclidean),
        ("fisher", LinearDiscriminantAnalysis(), fisher),
    ):
        formula = theory.expected_error(rule, n_per_class=n, n_features=p, distance=distance)
        assert formula == pytest.approx(value, abs=5e-5)
        assert simulated_error(model, n, gap, repeats=500) == pytest.approx(value, abs=tolerance)


@pytest.mark.parametrize(
    ("n_rows", "error"),
    [(10, 0.24), (20, 0.21), (40, 0.29), (50, 0.41), (60, 0.30), (100, 0.17), (200, 0.11)],
)
def test_pseudo_inverse_fisher_peaks_where_rows_equal_features(n_rows, error):
    measured = simulated_error(LinearDiscriminantAnalysis(), n_rows // 2, np.eye(50)[0] * 3, 1, 150)
    assert measured == pytest.approx(error, abs=0.02)


def test_the_euclidean_rule_under_another_covariance():
    gap, deviations = np.full(20, 0.5), np.geomspace(0.3, 1.5, 20)
    problem = theory.effective_problem(gap, 0 * gap, np.diag(deviations**2))
    measured = simulated_error(NearestCentroid(), 30, gap, deviations)
    assert theory.expected_error("euclidean", 30, *problem) == pytest.approx(measured, abs=0.005)


def test_mahalanobis_distance():
    first, second, *rows = np.random.default_rng(0).normal(size=(9, 3))
    covariance = np.cov(np.transpose(rows))
    expected = mahalanobis(first, second, np.linalg.inv(covariance))
    assert theory.mahalanobis_distance(first, second, covariance) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("n", "p", "test", "training"),
    [(20, 5, 1.454, 0.700), (30, 10, 1.607, 0.633), (100, 10, 1.125, 0.890)],
)
def test_least_squares_errors(n, p, test, training):
    assert theory.least_squares_error(n, p) == pytest.approx(test, abs=5e-4)
    assert theory.least_squares_training_error(n, p) == pytest.approx(training, abs=5e-4)
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(4000, n, p + 1)), rng.normal(size=(4000, n, 1))
    X[:, :, 0] = 1
    misses = np.linalg.solve(X.mT @ X, X.mT @ noise)
    assert 1 + (misses**2).sum(axis=1).mean() == pytest.approx(test, rel=0.02)
    assert ((noise - X @ misses) ** 2).mean() == pytest.approx(training, rel=0.02)


@pytest.mark.parametrize(
    ("n_rows", "method", "confidence", "percent"),
    [
        (100, "normal", 0.9545, (4.00, 16.00)),
        (1000, "normal", 0.9545, (8.10, 11.90)),
        (100, "wilson", 0.95, (5.52, 17.44)),
        (1000, "wilson", 0.95, (8.29, 12.02)),
        (100, "clopper-pearson", 0.95, (4.90, 17.62)),
        (1000, "clopper-pearson", 0.95, (8.21, 12.03)),
    ],
)
def test_intervals_of_a_tenth(n_rows, method, confidence, percent):
    ends = theory.error_interval(0.1, n_rows, method, confidence)
    assert 100 * np.array(ends) == pytest.approx(percent, abs=0.01)


@given(st.sampled_from(["euclidean", "fisher"]), st.integers(5, 99), st.floats(0.001, 0.05))
def test_rows_for_error_are_the_fewest_that_do(rule, n_features, excess):
    wanted = theory.bayes_error(2.0) + excess
    rows = theory.rows_for_error(rule, wanted, n_features, 2.0)
    fewer, enough = theory.expected_error(rule, [rows - 1, rows], n_features, 2.0)
    assert fewer > wanted >= enough


@given(st.integers(1, 99), st.floats(2.013, 3.9))
def test_rows_for_least_squares_are_the_fewest_that_do(n_features, wanted):
    rows = theory.rows_for_least_squares(wanted, n_features, noise_variance=2)
    fewer, enough = theory.least_squares_error([rows - 1, rows], n_features, noise_variance=2)
    assert fewer > wanted - 1e-12
    assert enough < wanted + 1e-12


@given(st.floats(0, 1), st.floats(0.005, 0.3))
def test_rows_for_interval_are_the_fewest_that_do(error, width):
    rows = theory.rows_for_interval(error, width)
    fewer, enough = (np.ptp(theory.error_interval(error, n)) for n in (rows - 1, rows))
    assert fewer > width >= enough


@pytest.mark.parametrize(("share", "converges"), [(0.99, True), (1.01, False)])
def test_descent_converges_below_the_step_bound(share, converges):
    X = np.random.default_rng(0).normal(1, size=(50, 3))
    rows, weights = np.column_stack([X, np.ones(50)]), np.ones(4)
    step = share * theory.step_bound(X)
    for _ in range(1000):
        weights -= step * 2 * rows.T @ (rows @ weights) / 50
    assert (np.linalg.norm(weights) < 1e-3) == converges
    assert theory.step_bound(X, activation="sigmoid") == 16 * theory.step_bound(X)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (theory.expected_error, ("fisher", 5, 10, 2), "n_features below"),
        (theory.expected_error, ("quadratic", 5, 10, 2), "rule"),
        (theory.rows_for_error, ("fisher", 0.1, 10, 2), "Bayes error is 0.1587"),
        (theory.least_squares_error, (7, 5), "finite only"),
        (theory.mahalanobis_distance, ([0, 0], [1, 1], np.ones((2, 2))), "positive definite"),
    ],
)
def test_questions_without_an_answer_are_refused(function, arguments, cause):
    with pytest.raises(InputError, match=cause):
        function(*arguments)
