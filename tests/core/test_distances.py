import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels

from sevenfold.core.distances import (
    Kernel,
    Reference,
    kernel_matrix,
    kernel_products,
    squared_distances,
)
from sevenfold.core.errors import InputError


@given(
    st.integers(1, 40),
    st.integers(1, 90),
    st.integers(1, 13),
    st.sampled_from([(np.float64, 1e-8), (np.float32, 1e-3)]),
    st.sampled_from([0, 1e3, 1e9]),
)
def test_distances_are_accurate_between_distant_clusters(n_a, n_b, n_features, precision, offset):
    dtype, rtol = precision
    rng = np.random.default_rng(n_a)
    A, B = (
        (rng.normal(size=(n, n_features)) + offset * rng.integers(3, size=(n, 1))).astype(dtype)
        for n in (n_a, n_b)
    )
    np.testing.assert_allclose(squared_distances(A, B), cdist(A, B, "sqeuclidean"), rtol=rtol)
    np.testing.assert_allclose(Reference(B).manhattan(A), cdist(A, B, "cityblock"), rtol=rtol)
    assert not squared_distances(B, B).diagonal().any()


@pytest.mark.parametrize(
    ("dtype", "rtol", "end"), [(np.float64, 1e-13, 300), (np.float32, 1e-5, 25)]
)
def test_decay_is_the_exponential_function(dtype, rtol, end):
    values = np.linspace(0, end, 5001, dtype=dtype)
    decay = Kernel("rbf", 1.0).of
    np.testing.assert_allclose(decay(values), np.exp(-values.astype(float)), rtol=rtol)
    assert decay(np.array([0, 1e4, 1e30, np.inf], dtype)).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("name", ["linear", "poly", "sigmoid", "rbf", "laplacian", "exponential"])
def test_kernels_match_their_definitions_over_many_blocks(name):
    rng = np.random.default_rng(0)
    A, B, weights = rng.normal(size=(700, 5)), rng.normal(size=(500, 5)), rng.normal(size=(500, 2))
    if name == "exponential":
        expected = np.exp(-0.3 * cdist(A, B))
    else:
        expected = pairwise_kernels(A, B, name, filter_params=True, gamma=0.3, degree=2, coef0=1)
    kernel = Kernel(name, 0.3, 2, 1.0)
    np.testing.assert_allclose(kernel_matrix(kernel, A, Reference(B), None), expected, atol=1e-12)
    (products,) = kernel_products([kernel], A, B, [weights], None)
    np.testing.assert_allclose(products, expected @ weights, atol=1e-10)


def test_overflow_is_named():
    rows = np.full((3, 2), 1e120)
    with pytest.raises(InputError, match="poly kernel overflows"):
        kernel_matrix(Kernel("poly"), rows, Reference(rows))
