import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh, null_space

from sevenfold.features import FoleySammon
from tests.support import blobs


def correlated(n_classes):
    X, y = blobs(150, 6, n_classes)
    return X @ np.random.default_rng(1).normal(size=(6, 6)) * 10.0 ** np.arange(-2, 4) / 30, y


@pytest.mark.parametrize("n_classes", [2, 4])
def test_each_direction_is_the_best_one_orthogonal_to_those_before(n_classes):
    X, y = correlated(n_classes)
    means = np.array([X[y == code].mean(axis=0) for code in range(n_classes)])[y]
    between, within = np.cov(means.T), np.cov((X - means).T)
    model = FoleySammon(3).fit(X, y)
    assert_allclose(model.components_ @ model.components_.T, np.eye(3), atol=1e-8)
    for at, direction in enumerate(model.components_):
        free = null_space(model.components_[:at]) if at else np.eye(6)
        best = eigh(free.T @ between @ free, free.T @ within @ free, eigvals_only=True)[-1]
        reached = direction @ between @ direction / (direction @ within @ direction)
        assert_allclose([reached, model.separation_[at]], best, rtol=1e-6)


def test_redundant_columns_do_not_give_the_first_direction_twice():
    X, y = blobs(100, 3, 2)
    padded = np.column_stack([X, 3 * X[:, 0] + X[:, 1], np.ones(100)])
    model = FoleySammon().fit(padded, y)
    places = model.transform(padded)
    assert abs(np.corrcoef(places[:, 0], FoleySammon().fit_transform(X, y)[:, 0])[0, 1]) > 0.999999
    assert abs(np.corrcoef(places.T)[0, 1]) < 0.99
    assert_allclose(model.components_ @ model.components_.T, np.eye(2), atol=1e-8)


def test_a_wide_table_is_shrunk_and_separates_new_rows():
    X, y = blobs(240, 300, 2, distance=6)
    model = FoleySammon().fit(X[:40], y[:40])
    assert model.shrinkage_ > 0.5
    assert np.mean((model.transform(X[40:])[:, 0] > 0) == y[40:]) > 0.95


def test_a_column_that_is_constant_within_the_classes_leads():
    X, y = blobs(60, 3, 2)
    X[:, 1] = y
    assert FoleySammon().fit(X, y).components_[0, 1] > 0.99


def test_rows_that_do_not_vary_sit_at_the_origin():
    assert not FoleySammon().fit_transform(np.ones((6, 3)), [0, 1] * 3).any()
