import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as peer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import PolynomialFeatures

from sevenfold import LinearRegression, Ridge
from sevenfold.core.chance import shuffle
from sevenfold.core.errors import InputError
from sevenfold.optim import RULES
from tests.support import assert_path_contract, curve


@given(
    st.integers(2, 30),
    st.integers(1, 30),
    st.sampled_from([0.0, 0.01, 5.0]),
    st.booleans(),
    st.booleans(),
)
def test_any_shape_gives_the_shortest_weighted_solution(n, p, alpha, intercept, repeats):
    rng = np.random.default_rng(n * p)
    X, Y, weights = rng.normal(2, size=(n, p)), rng.normal(size=(n, 2)), rng.uniform(0.1, 3, n)
    if repeats:
        X[:, -1], X[-1] = X[:, 0], X[0]
        X[-1, -1] = X[0, -1] = X[0, 0]
    x_mean, y_mean = (np.average(A, axis=0, weights=weights) * intercept for A in (X, Y))
    roots = np.sqrt(weights)[:, None]
    rows = np.vstack([(X - x_mean) * roots, np.sqrt(alpha) * np.eye(p)])
    expected = np.linalg.pinv(np.round(rows, 14), 1e-10)[:, :n] @ ((Y - y_mean) * roots)
    model = Ridge(alpha, fit_intercept=intercept).fit(X, Y, weights)
    assert_allclose(model.coef_, expected.T, atol=1e-6)
    assert_allclose(model.intercept_, y_mean - x_mean @ expected, atol=1e-6)


@pytest.mark.parametrize("repeat_a_column", [False, True])
def test_the_columns_units_and_offsets_do_not_matter(repeat_a_column):
    X, y = curve()
    odd = np.column_stack([X * [1e12, 1e-9, 1, 1] + [0, 0, 1e9, 0], np.full(len(X), 0.1)])
    if repeat_a_column:
        odd = np.column_stack([odd, odd[:, 0]])
    model = LinearRegression().fit(odd, y)
    assert_allclose(model.predict(odd), peer.LinearRegression().fit(X, y).predict(X), atol=1e-5)
    assert model.coef_[4] == pytest.approx(0, abs=1e-12)


def test_a_long_table_gives_one_result_on_any_number_of_threads():
    X, y = curve(n_rows=50_000)
    assert_array_equal(Ridge(n_jobs=1).fit(X, y).coef_, Ridge(n_jobs=2).fit(X, y).coef_)
    assert_allclose(Ridge().fit(X, y).coef_, peer.Ridge().fit(X, y).coef_)


def test_polynomial_terms_come_in_scikit_learns_order():
    X, y = curve(n_features=2)
    terms = PolynomialFeatures(3, include_bias=False).fit_transform(X)
    assert_allclose(Ridge(degree=3).fit(X, y).coef_, peer.Ridge().fit(terms, y).coef_)


def test_a_polynomial_in_time_stamps_is_exact():
    t = np.linspace(-1, 1, 50)
    stamps, y = 1.7e9 + 1000 * t[:, None], t**5 - t**2
    assert_allclose(LinearRegression(degree=5).fit(stamps, y).predict(stamps), y, atol=1e-7)


def test_positive_coefficients():
    X, y = curve()
    expected = peer.LinearRegression(positive=True).fit(X, y - X[:, 1]).coef_
    assert_allclose(LinearRegression(positive=True).fit(X, y - X[:, 1]).coef_, expected, atol=1e-9)


@pytest.mark.parametrize("l1_ratio", [0.4, 1])
@pytest.mark.parametrize(
    ("shape", "intercept"), [((80, 10), True), ((30, 200), True), ((80, 10), False)]
)
def test_the_lasso_is_scikit_learns_elastic_net(shape, intercept, l1_ratio):
    X, y = curve(*shape)
    shared = {"l1_ratio": l1_ratio, "fit_intercept": intercept}
    ours = Ridge(0.1 * len(X), **shared).fit(X + 1, y)
    theirs = peer.ElasticNet(0.1, tol=1e-12, max_iter=10**5, **shared).fit(X + 1, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


@pytest.mark.parametrize("shape", [(120, 4), (40, 90)])
@pytest.mark.parametrize("settings", [{}, {"l1_ratio": 0.9, "tol": 1e-11}, {"positive": True}])
def test_path_contract(shape, settings):
    grid = [{"alpha": alpha} for alpha in (1, 0, 100, 0.3)] + [{"alpha": 2, "fit_intercept": False}]
    assert_path_contract(Ridge(**settings), grid, curve(*shape))


def test_path_contract_with_several_targets_and_a_repeated_column():
    X, y = curve()
    data = np.column_stack([X, X[:, 0]]), np.column_stack([y, y**2])
    assert_path_contract(Ridge(), [{"alpha": 0}, {"alpha": 3}, {"degree": 2}], data)
    assert_path_contract(LinearRegression(), [{"degree": 1}, {"degree": 2}], data)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [0, 2])
@pytest.mark.parametrize("shape", [(20, 4), (12, 11), (12, 30)])
@pytest.mark.parametrize("awkward", [False, True])
def test_leave_one_out_equals_the_loop(shape, alpha, intercept, awkward):
    X, y = curve(*shape)
    if awkward:  # a column that one row alone uses, and a repeated row
        X[:, 0], X[2] = np.arange(len(X)) == 0, X[1]
        X[2, 0] = 0
    model = Ridge(alpha, fit_intercept=intercept)
    loop = cross_val_predict(model, X, y, cv=LeaveOneOut())
    assert_allclose(model.predict_left_out(X, y), loop, atol=1e-6)
    assert not hasattr(model, "n_features_in_")


def test_only_exact_solutions_offer_the_closed_form():
    assert not hasattr(Ridge(l1_ratio=1), "predict_left_out")
    assert not hasattr(LinearRegression(solver="gd"), "predict_left_out")


@pytest.mark.parametrize("batch_size", [None, 16])
@pytest.mark.parametrize("solver", ["gd", "cg", *RULES])
def test_default_descent_needs_no_scaling(solver, batch_size):
    X, y = curve(n_rows=300)
    X, y = X * [1e4, 1, 1e-3, 1] + 50, 1e3 * y + 1e4
    model = Ridge(solver=solver, batch_size=batch_size, random_state=0).fit(X, y)
    assert model.score(X, y) == pytest.approx(Ridge().fit(X, y).score(X, y), abs=3e-3)
    cost = np.mean((model.predict(X) - y) ** 2) / 2 + model.coef_ @ model.coef_ / 2 / len(X)
    assert model.cost_curve_[-1] == pytest.approx(cost)
    assert len(model.cost_curve_) == model.n_iter_ + 1


@pytest.mark.parametrize("batch_size", [1, 50])
def test_stochastic_steps_equal_the_formula(batch_size):
    X, y = curve()
    settings = {"learning_rate": 0.01, "batch_size": batch_size, "max_iter": 2, "tol": None}
    model = Ridge(3, solver="sgd", random_state=5, **settings).fit(X, y)
    inputs, w, order = np.column_stack([X, np.ones(120)]), np.zeros(5), np.arange(120)
    for seed in np.random.default_rng(5).integers(2**62) + np.arange(2):
        shuffle(order, seed)
        for rows in np.split(order, range(batch_size, 120, batch_size)):
            slope = (inputs[rows] @ w - y[rows]) @ inputs[rows] / len(rows)
            w -= 0.01 * (slope + 3 / 120 * np.append(w[:-1], 0))
    assert_allclose([*model.coef_, model.intercept_], w)


def test_the_noise_of_stochastic_steps_is_not_called_divergence():
    X, noise = curve(n_features=20)[0], np.random.default_rng(1).normal(size=120)
    model = LinearRegression(
        solver="sgd", learning_rate=0.04, max_iter=30, tol=None, random_state=0
    )
    assert model.fit(X, noise).cost_curve_[-1] > model.cost_curve_[0]


def test_unfinished_descent_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        LinearRegression(solver="gd", max_iter=2).fit(*curve())


@pytest.mark.parametrize(
    ("model", "factor", "message"),
    [
        (Ridge(-1), 1, "alpha must be"),
        (Ridge(l1_ratio=1, solver="adam"), 1, "only one of"),
        (LinearRegression(degree=200), 1, "too many"),
        (LinearRegression(), 1e200, "too large to square"),
    ],
)
def test_bad_input_is_named(model, factor, message):
    X, y = curve()
    with pytest.raises(InputError, match=message):
        model.fit(X * factor, y)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_gap_is_refused_even_in_an_unused_column(bad):
    X, y = curve()
    model = Ridge(100, l1_ratio=1).fit(X, y)
    X[7, 1] = bad
    assert model.coef_[1] == 0
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        model.predict(X)


def test_very_wide_ridge_matches_scikit_learn_on_any_number_of_threads():
    X, y = curve(40, 14_000)
    one, two = (Ridge(n_jobs=n_jobs).fit(X, y).coef_ for n_jobs in (1, 2))
    assert_allclose(one, peer.Ridge().fit(X, y).coef_, atol=1e-10)
    assert_allclose(one, two, atol=1e-14)


def test_wide_lasso_matches_scikit_learn():
    X, y = curve(40, 600)
    ours = Ridge(0.2 * len(X), l1_ratio=1, tol=1e-10).fit(X, y)
    assert_allclose(ours.coef_, peer.Lasso(0.2, tol=1e-12).fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize("shape", [(30, 3), (20_000, 8), (5, 30)])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("intercept", [False, True])
def test_a_value_that_is_not_finite_is_named_even_without_weight(shape, value, word, intercept):
    X, y = curve(*shape)
    X[-1, 1] = value
    for weights in (None, np.arange(len(X))[::-1]):
        with pytest.raises(ValueError, match=word):
            Ridge(fit_intercept=intercept).fit(X, y, weights)
    with pytest.raises(ValueError, match=word):
        Ridge(fit_intercept=intercept).partial_fit(X, y)


@pytest.mark.parametrize("alpha", [0, 1e-7])
@pytest.mark.parametrize("blur", [0, 1e-7])
def test_redundant_columns_are_told_from_nearly_redundant_ones(blur, alpha):
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(size)[rng.integers(size, size=3000)] for size in (3, 30)])
    X[:, 0] += blur * rng.normal(size=3000)
    y, weights = X @ rng.normal(size=33) + rng.normal(size=3000), rng.uniform(0, 2, 3000)
    roots = np.sqrt(weights)
    rows = (X - np.average(X, 0, weights)) * roots[:, None]
    inverse = np.linalg.pinv(np.vstack([rows, np.sqrt(alpha) * np.eye(33)]), 1e-12)[:, :3000]
    expected = inverse @ ((y - np.average(y, 0, weights)) * roots)
    assert_allclose(Ridge(alpha).fit(X, y, weights).coef_, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32, np.longdouble])
@pytest.mark.parametrize("shape", [(200, 5), (200, 30), (12, 40)])
def test_the_type_and_order_of_the_numbers_do_not_matter(shape, dtype):
    X = np.random.default_rng(0).integers(2 if dtype is bool else 256, size=shape)
    given, y = np.asfortranarray(X, dtype), X[:, 0] + np.arange(len(X))
    assert_allclose(Ridge().fit(given, y).predict(given), peer.Ridge().fit(X, y).predict(X), 1e-6)


def test_a_weak_lasso_on_wide_unscaled_columns_reaches_its_optimum():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 600)) * np.geomspace(0.1, 1000, 600), rng.normal(size=40)
    model = Ridge(2, l1_ratio=1, tol=1e-10).fit(X, y)
    pulls, used = (y - model.predict(X)) @ X, model.coef_ != 0
    assert_allclose(pulls[used], 2 * np.sign(model.coef_[used]), atol=1e-3)
    assert np.abs(pulls).max() < 2.001
    assert used.sum() < 40
