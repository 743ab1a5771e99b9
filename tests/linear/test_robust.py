import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import least_squares, minimize_scalar
from scipy.special import huber

from sevenfold import LinearRegression, Ridge, RobustRegression, robust_mean
from sevenfold.core.errors import InputError

LOSSES = ["tukey", "huber", "truncated"]


def plane(n_rows, n_features, seed=0):
    """Correlated inputs, coefficients of 1, an intercept of 3 and noise of deviation 0.5."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_rows, 1))
    return X, X.sum(axis=1) + 3 + 0.5 * rng.normal(size=n_rows), rng


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shape", [(100, 1), (300, 5), (600, 25), (6000, 3)])
@pytest.mark.parametrize("fault", ["target", "inputs", "clump", "scattered cells"])
def test_a_quarter_of_bad_rows_do_not_move_the_fit(fault, shape, loss):
    X, y, rng = plane(*shape)
    bad = rng.permutation(len(y)) < len(y) // 4
    clean = LinearRegression().fit(X[~bad], y[~bad])
    if fault == "target":
        y[bad] += rng.choice([-1, 1], bad.sum()) * rng.uniform(20, 1e4, bad.sum())
    elif fault == "inputs":
        X[bad, 0] += 30
    elif fault == "clump":
        X[bad], y[bad] = 12 + 0.1 * X[bad], -20
    else:
        X[bad, rng.integers(shape[1], size=bad.sum())] = 1e30
    model = RobustRegression(loss).fit(X, y)
    assert_allclose(model.coef_, clean.coef_, atol=0.08)
    assert model.scale_ == pytest.approx(0.5, rel=0.25)
    assert np.mean(model.outliers_ == bad) > 0.97


@pytest.mark.parametrize("loss", LOSSES)
def test_on_clean_data_it_is_nearly_as_precise_as_least_squares(loss):
    errors = [
        [np.sum((model.fit(X, y).coef_ - 1) ** 2) for model in (RobustRegression(loss), Ridge(0))]
        for X, y, _ in (plane(80, 6, seed) for seed in range(60))
    ]
    robust, plain = np.mean(errors, axis=0)
    assert robust < 1.25 * plain


def test_hubers_loss_with_a_given_width_is_minimised():
    X, y, _ = plane(200, 3)
    y[:20] += 15
    inputs = np.column_stack([X, np.ones(200)])
    best = least_squares(
        lambda w: inputs @ w - y, np.zeros(4), loss="huber", f_scale=0.8, ftol=1e-14
    )
    model = RobustRegression("huber", width=0.8, tol=1e-6).fit(X, y)
    assert_allclose([*model.coef_, model.intercept_], best.x, atol=1e-4)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_truncated_loss_fits_the_rows_within_its_width(intercept):
    X, y, _ = plane(200, 3)
    y[:20] += 50
    model = RobustRegression("truncated", width=9, alpha=2, fit_intercept=intercept).fit(X, y)
    assert_allclose(model.coef_, Ridge(2, fit_intercept=intercept).fit(X[20:], y[20:]).coef_)


@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_a_rare_category_is_not_taken_for_outliers(n_rows):
    X, y, _ = plane(n_rows, 3)
    rare = np.arange(n_rows) < 5
    X = np.column_stack([X + 4 * rare[:, None], rare])
    model = RobustRegression().fit(X, y + 52 * rare)
    assert model.coef_[-1] == pytest.approx(40, abs=1)


@pytest.mark.filterwarnings("error")
@given(
    st.integers(1, 30), st.integers(1, 12), st.sampled_from(LOSSES), st.sampled_from([1e-6, 1e6])
)
def test_an_exact_plane_is_fitted_exactly(n_rows, n_features, loss, unit):
    X = np.random.default_rng(n_rows).integers(3, size=(n_rows, n_features)) * unit
    y = X.sum(axis=1) + 7 * unit
    assert_allclose(RobustRegression(loss).fit(X, y).predict(X), y, rtol=1e-6)


def test_hubers_mean_minimises_its_loss():
    values = np.random.default_rng(0).standard_cauchy(101)
    best = minimize_scalar(lambda mean: huber(0.7, values - mean).sum(), tol=1e-12).x
    assert robust_mean(values, "huber", 0.7) == pytest.approx(best, abs=1e-6)


def test_the_truncated_mean_averages_the_values_within_its_width():
    assert robust_mean([1, 2, 6, 500, np.nan, -np.inf], "truncated", 10) == pytest.approx(3)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_mean_of_each_column_resists_wild_values(loss):
    table = np.random.default_rng(0).normal([5, -1e6], [1, 100], size=(400, 2))
    table[:20] = 1e12
    means = robust_mean(table, loss)
    assert_allclose((means - [5, -1e6]) / [1, 100], 0, atol=0.2)
    assert_array_equal(means, robust_mean(table.T, loss, axis=1))
    assert robust_mean([4, 4, 4, 9], loss) == 4


@pytest.mark.parametrize("values", [[], [np.nan]])
def test_a_mean_of_nothing_is_refused(values):
    with pytest.raises(InputError, match="robust_mean needs"):
        robust_mean(values)


@pytest.mark.parametrize("seed", range(4))
def test_a_third_of_the_targets_shifted_alike_do_not_move_the_fit(seed):
    X, y, rng = plane(400, 12, seed)
    y[rng.permutation(400) < 145] += 4
    assert RobustRegression().fit(X, y).intercept_ == pytest.approx(3, abs=0.3)
