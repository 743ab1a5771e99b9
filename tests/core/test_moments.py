import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

from sevenfold.core.errors import InputError
from sevenfold.core.gaussians import Gaussians
from sevenfold.core.moments import as_matrix, class_moments, principal_axes, scatter_of
from tests.support import blobs


@given(st.sampled_from(["pooled", "separate"]), st.integers(1, 40), st.integers(1, 29))
def test_merged_moments_are_those_of_all_rows(form, n_features, cut):
    X, y = blobs(30, n_features)
    first, second = (class_moments(X[rows], y[rows], 3, form) for rows in np.s_[:cut, cut:])
    moments = first.merged(second)
    means = np.array([X[y == code].mean(axis=0) for code in range(3)])
    residuals = X - means[y]
    assert_allclose(moments.means, means, atol=1e-12)
    assert_allclose(moments.squares, (residuals**2).sum(axis=0))
    assert_allclose(as_matrix(moments.pooled_scatter), residuals.T @ residuals, atol=1e-10)


def test_a_long_table_with_a_huge_offset_and_a_constant_column():
    X, y = blobs(30_000, 10)
    X[:, 0] = 0.1
    one, many = (class_moments(X + 1e9, y, 3, "separate", n_jobs) for n_jobs in (1, None))
    assert_array_equal(one.scatters, many.scatters)
    assert one.squares[0] == 0
    assert_allclose(one.scatters[2] / 10_000, np.cov(X[y == 2].T, bias=True), atol=1e-6)


@pytest.mark.parametrize("n_rows", [4, 40])
def test_principal_axes_rebuild_the_scatter(n_rows):
    rows = np.tile(blobs(n_rows, 5)[0], 2)
    values, axes = principal_axes(scatter_of(rows))
    assert len(values) == min(n_rows, 5)
    assert_allclose(axes.T * values @ axes, rows.T @ rows, atol=1e-10)


def test_log_densities_match_scipy():
    X, y = blobs()
    means = X[:3] + 1e6
    covariances = np.array([np.cov(X[y == code].T) for code in range(3)])
    values, vectors = np.linalg.eigh(covariances)
    gaussians = Gaussians(means, vectors.mT, np.stack([values, 2 * values], axis=1), np.zeros(3))
    for factor, densities in zip((1, 2), gaussians.log_densities(X + 1e6), strict=True):
        for mean, covariance, ours in zip(means, covariances, densities.T, strict=True):
            assert_allclose(ours, multivariate_normal(mean, factor * covariance).logpdf(X + 1e6))


def test_variances_of_the_wrong_shape_never_reach_the_kernel():
    with pytest.raises(InputError, match="covariance"):
        Gaussians(np.zeros((2, 3)), None, np.ones((2, 1, 4)), np.zeros(2))
