"""Least squares from chunks is least squares on all rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

import sevenfold as sf
from sevenfold.core.errors import InputError


def _problem(n_rows=120, n_features=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    return X, X @ rng.normal(size=n_features) + 3 + rng.normal(size=n_rows)


def _in_chunks(model, size, *arrays):
    for start in range(0, len(arrays[0]), size):
        model.partial_fit(*(array[start : start + size] for array in arrays))
    return model


def _assert_as_in_memory(model, size, *arrays, tolerance=1e-8):
    chunked, whole = _in_chunks(clone(model), size, *arrays), clone(model).fit(*arrays)
    assert_allclose(chunked.coef_, whole.coef_, rtol=tolerance, atol=tolerance / 10)
    assert_allclose(chunked.intercept_, whole.intercept_, rtol=tolerance)


@pytest.mark.parametrize(
    "model",
    [
        sf.LinearRegression(),
        sf.LinearRegression(fit_intercept=False),
        sf.LinearRegression(positive=True),
        sf.Ridge(5.0, degree=2),
        sf.Ridge(30.0, l1_ratio=0.9, tol=1e-12),
    ],
    ids=repr,
)
def test_weighted_rows_and_several_targets(model):
    X, y = _problem()
    weights = np.random.default_rng(1).random(len(y))
    _assert_as_in_memory(model, 17, X, np.column_stack([y, y**2]), weights)


@given(st.integers(1, 40), st.integers(1, 12), st.integers(1, 15), st.sampled_from([0.0, 0.5]))
def test_any_shape_and_chunk_size(n_rows, n_features, size, alpha):
    _assert_as_in_memory(sf.Ridge(alpha), size, *_problem(n_rows, n_features), tolerance=1e-6)


def test_constant_repeated_and_distant_columns():
    X, y = _problem()
    counts = np.arange(len(y)) % 7 + 1e9
    X = np.column_stack([X, np.full(len(y), 0.1), counts, counts + 5, X[:, 0] * 1e-6])
    _assert_as_in_memory(sf.LinearRegression(), 11, X, y, tolerance=1e-6)


def test_an_ill_conditioned_polynomial_keeps_its_digits():
    x = np.linspace(10, 12, 200)[:, None]
    y = np.polyval([1, -2, 3, -4, 5, -6], x[:, 0] - 11)
    assert_allclose(_in_chunks(sf.LinearRegression(degree=5), 30, x, y).predict(x), y, atol=1e-6)


def test_chunks_continue_a_fit_and_a_saved_model(tmp_path):
    X, y = _problem()
    model = sf.Ridge().fit(X[:40], y[:40]).partial_fit(X[40:80], y[40:80])
    sf.save(model, tmp_path / "ridge.sevenfold")
    model = sf.load(tmp_path / "ridge.sevenfold").partial_fit(X[80:], y[80:])
    assert_allclose(model.predict(X), sf.Ridge().fit(X, y).predict(X))


def test_what_cannot_be_continued_is_refused():
    X, y = _problem(4, 9)
    with pytest.raises(InputError, match="use partial_fit for every chunk"):
        sf.Ridge().fit(X, y).partial_fit(X, y)
    with pytest.raises(InputError, match="earlier chunks"):
        sf.Ridge().partial_fit(X, y).partial_fit(X, np.column_stack([y, y]))
    assert not hasattr(sf.Ridge(solver="sgd"), "partial_fit")
