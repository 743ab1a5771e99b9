import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.tree import DecisionTreeRegressor

from sevenfold import ClusterwiseRegressor, LinearRegression


def mixed(seed, n_rows=600):
    rng, population = np.random.default_rng(seed), np.arange(n_rows) % 3
    X = 6 * np.eye(3)[population] + rng.normal(size=(n_rows, 3))
    slopes = np.array([[2, 0, 1], [-2, 1, 0], [0, -3, 1]])
    return X, (X * slopes[population]).sum(axis=1) + 0.2 * rng.normal(size=n_rows), population


@pytest.mark.parametrize("combine", ["density", "nearest"])
def test_it_finds_the_populations_and_reaches_the_noise(combine):
    (X, y, population), (X_new, y_new, _) = mixed(0), mixed(1)
    model = ClusterwiseRegressor(combine=combine, random_state=0).fit(X, y)
    assert adjusted_rand_score(population, model.labels_) > 0.97
    assert np.median(np.abs(model.predict(X_new) - y_new)) < 0.17
    np.testing.assert_allclose(model.memberships(X_new).sum(axis=1), 1)


def test_crossing_lines_are_told_apart():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    y = np.where(rng.random(400) < 0.5, 2, -2) * x + 0.1 * rng.normal(size=400)
    model = ClusterwiseRegressor(n_clusters=2, random_state=0).fit(x[:, None], y)
    np.testing.assert_allclose(np.sort(model.predict_each([[1.0]])[0]), [-2, 2], atol=0.05)


def test_one_population_gives_plain_least_squares():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(300, 2)), np.ones(300)])
    y = X[:, 0] + rng.normal(size=300)
    model = ClusterwiseRegressor(random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), LinearRegression().fit(X, y).predict(X))


def test_any_regressor_and_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 40)), rng.normal(size=12)
    model = ClusterwiseRegressor(DecisionTreeRegressor(), 2, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict_each(X)[np.arange(12), model.labels_], y)
    assert np.isfinite(model.predict(X)).all()
