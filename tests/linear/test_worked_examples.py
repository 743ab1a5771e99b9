"""The textbook's examples, and the expected errors of least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from sevenfold import LinearRegression, LogisticRegression
from sevenfold.optim import DivergenceError, safe_step


def example(shared, name):
    table = np.loadtxt(shared / "data" / "examples" / name, delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


@pytest.mark.parametrize(("rate", "slope", "cost"), [(3 / 14, 1, 0), (3 / 7, 2, 7 / 3)])
def test_the_cost_of_a_line_through_three_points(rate, slope, cost):
    line = LinearRegression(fit_intercept=False, solver="gd", learning_rate=rate, max_iter=1)
    line.set_params(tol=None).fit([[1], [2], [3]], [1, 2, 3])
    assert_allclose(line.coef_, [slope])
    assert_allclose(line.cost_curve_, [7 / 3, cost], rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (1, [1.400816, 2.283847, 106.752304, 47.219340]),
        (2, [2.316807, 3.792360, 47.219340, 21.387389]),
        (3, [2.913491, 4.790153, 21.387389, 10.176945]),
        (10, [3.904009, 6.674050, 1.616149, 1.578734]),
        (100, [2.630459, 7.612992, 1.274125, 1.272302]),
        (1000, [0.600699, 8.882628, 1.110289, 1.110289]),
    ],
)
def test_fuel_by_batch_descent(shared, step, expected):
    model = LinearRegression(solver="gd", learning_rate=0.1, max_iter=step, tol=None)
    model.fit(*example(shared, "fuel.csv"))
    found = [model.intercept_, *model.coef_, *model.cost_curve_[-2:]]
    assert_allclose(found, expected, rtol=0, atol=1e-6)


def test_fuel_by_least_squares(shared):
    X, y = example(shared, "fuel.csv")
    model = LinearRegression().fit(X, y)
    found = [model.intercept_, *model.coef_, np.mean((model.predict(X) - y) ** 2) / 2]
    assert_allclose(found, [0.587421, 8.890934, 1.110282], rtol=0, atol=1e-6)
    predicted = model.predict([[0.59], [1.63], [2.49]])
    assert_allclose(predicted, [5.833072, 15.079643, 22.725846], rtol=0, atol=1e-6)


def test_fuel_descent_has_a_longest_step(shared):
    X, y = example(shared, "fuel.csv")
    assert 2 * safe_step(X) == pytest.approx(0.585959, abs=1e-6)
    model = LinearRegression(solver="gd", learning_rate=0.58).fit(X, y)
    assert model.cost_curve_[-1] == pytest.approx(1.110282, abs=1e-6)
    with pytest.raises(DivergenceError, match=r"0\.592 is too large .* 0\.293 is safe"):
        model.set_params(learning_rate=0.592).fit(X, y)


@pytest.mark.parametrize("settings", [{"C": np.inf}, {"penalty": None}])
def test_exam_by_maximum_likelihood(shared, settings):
    X, y = example(shared, "exam.csv")
    model = LogisticRegression(**settings).fit(X, y)
    found = [*model.intercept_, *model.coef_[0]]
    assert_allclose(found, [-16.378743, 0.148341, 0.158909], rtol=0, atol=1e-4)
    assert log_loss(y, model.predict_proba(X)) == pytest.approx(0.405447, abs=1e-6)
    assert model.score(X, y) == 65 / 80
    assert model.predict_proba([[20, 80]])[0, 1] == pytest.approx(0.331978, abs=1e-5)


@pytest.mark.parametrize(
    ("n", "p", "test", "training"), [(20, 5, 1.454, 0.7), (30, 10, 1.607, 0.633)]
)
def test_least_squares_has_its_expected_errors(n, p, test, training):
    rng, errors = np.random.default_rng(0), []
    for _ in range(1000):
        X, noise = rng.normal(size=(n, p)), rng.normal(size=(n, 10))
        model = LinearRegression().fit(X, noise)
        on_new_rows = 1 + np.mean(model.intercept_**2 + (model.coef_**2).sum(axis=1))
        errors.append([on_new_rows, np.mean((model.predict(X) - noise) ** 2)])
    assert_allclose(np.mean(errors, axis=0), [test, training], rtol=0.02)
