"""The leading eigenvalues and axes of a scatter, each by the cheapest way that suits its shape."""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackError, eigsh
from scipy.special import gammaln

from sevenfold.core.types import Array
from sevenfold.linear.products import sum_over_blocks

# An axis made from the rows' products is inaccurate below this share of the largest eigenvalue.
_FAINT = 1e-9
_BLOCK_ENTRIES = 2**17


def leading_axes(scatter: Array, count: int, rank: int) -> tuple[Array, Array]:
    """The largest `count` eigenvalues and their axes as rows; `rank` bounds the scatter's."""
    n_rows, n_features = scatter.shape
    if n_rows == n_features:
        return _leading_pairs(scatter, count)

    def products(columns: slice) -> Array:
        return np.dot(scatter[:, columns], scatter[:, columns].T)

    among_rows = sum_over_blocks(products, n_features, max(1024, n_rows), None)
    values, mixtures = _leading_pairs(among_rows, count)
    if values[: max(1, rank)][-1] <= _FAINT * values[0]:
        return singular_axes(scatter, count)
    values[rank:] = 0
    axes = (mixtures / np.sqrt(np.where(values > 0, values, np.inf))[:, None]) @ scatter
    for at in range(rank, count):  # no row varies along these, so any orthogonal axis serves
        emptiest = np.einsum("ij,ij->j", axes, axes).argmin()
        axis = -axes[:, emptiest] @ axes
        axis[emptiest] += 1
        axes[at] = axis / np.linalg.norm(axis)
    return values, axes


def singular_axes(rows: Array, count: int) -> tuple[Array, Array]:
    """Like `leading_axes` for centred rows. Slower, but even tiny eigenvalues keep their digits."""
    _, singular, axes = np.linalg.svd(rows, full_matrices=False)
    return singular[:count] ** 2, axes[:count]


def sampled_axes(
    rows: Array, count: int, spare: int, n_passes: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Like `singular_axes`, approximately, by multiplying random directions with the scatter."""

    def multiplied(basis: Array) -> Array:
        def of_block(block: slice) -> Array:
            return np.dot(np.dot(basis, rows[block].T), rows[block])

        return sum_over_blocks(of_block, len(rows), max(128, _BLOCK_ENTRIES // rows.shape[1]), None)

    image = rng.normal(size=(min(count + spare, rows.shape[1]), rows.shape[1]))
    for _ in range(n_passes + 2):
        basis = linalg.qr(image.T, mode="economic", check_finite=False)[0].T
        image = multiplied(basis)
    values, mixtures = _leading_pairs(image @ basis.T, count)
    return values, mixtures @ basis


def _leading_pairs(matrix: Array, count: int) -> tuple[Array, Array]:
    size = len(matrix)
    if size > 300 and count < size / 30:
        values, vectors = _few_pairs(matrix, count)
    else:
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count].clip(min=0), vectors.T[::-1][:count]


def _few_pairs(matrix: Array, count: int) -> tuple[Array, Array]:
    try:
        return eigsh(matrix, count, which="LA", tol=1e-12, rng=0)
    except ArpackError:  # as when nothing varies
        return np.linalg.eigh(matrix)


def likeliest_rank(variances: Array, n_rows: int) -> int:
    """Minka's choice of the number of components, from all the variances, largest first."""
    size = len(variances)
    varying = np.count_nonzero(variances > 1e-13 * variances[0])
    if varying < size or size == 1:
        return max(1, int(varying))
    ranks = np.arange(1, size)
    noise = np.cumsum(variances[::-1])[::-1][1:] / (size - ranks)
    halves = (size - ranks + 1) / 2
    prior = np.cumsum(gammaln(halves) - np.log(np.pi) * halves - np.log(2))
    log_variances = np.cumsum(np.log(variances[:-1]))
    fit = -n_rows / 2 * (log_variances + (size - ranks) * np.log(noise))
    n_angles = size * ranks - ranks * (ranks + 1) / 2

    def log_sum(values: Array) -> float:
        return float(np.log(values.clip(min=np.finfo(np.float64).tiny)).sum())

    curvature, settled = n_angles * np.log(n_rows), 0.0
    for last, variance in enumerate(variances[:-1]):
        settled += log_sum(variance - variances[last + 1 :])
        settled += log_sum(1 / variance - 1 / variances[:last])
        against_noise = log_sum(1 / noise[last] - 1 / variances[: last + 1])
        curvature[last] += settled + (size - last - 1) * against_noise
    volume = np.log(2 * np.pi) * (n_angles + ranks) - curvature - ranks * np.log(n_rows)
    return int(ranks[np.argmax(prior + fit + volume / 2)])
