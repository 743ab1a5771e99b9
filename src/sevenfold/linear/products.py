"""Sums over rows in blocks that stay in the cache, and the equations built from them."""

import math
import operator
from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs
from sklearn.utils import assert_all_finite

from sevenfold.core.errors import InputError
from sevenfold.core.jit import kernel
from sevenfold.core.moments import merge_blocks
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready

BLOCK_ENTRIES = 2**16
ROWS_AHEAD = 16  # a shuffled pass asks memory for this many rows while it works on those before

# A Cholesky pivot that keeps less than this share of its diagonal has lost half of its digits.
_WEAKEST_PIVOT = 1e-7


def sum_over_blocks(
    function: Callable[[slice], Array], n_rows: int, block_rows: int, n_jobs: int | None
) -> Array:
    """The sum of `function(rows)` over blocks of rows, in an order that ignores the threads."""
    if n_rows <= block_rows:
        return function(slice(0, n_rows))
    n_blocks = 2 * math.ceil(n_rows / block_rows / 2)  # equal work for an even number of threads
    blocks = row_blocks(n_rows, math.ceil(n_rows / n_blocks))
    return merge_blocks(function, operator.iadd, blocks, n_jobs)


@kernel
def _fill_design(X: Array, Y: Array, origin: Array, weights: Array, out: Array) -> None:
    n_features, n_targets = np.uintp(X.shape[1]), np.uintp(Y.shape[1])
    for i in range(len(X)):
        root = math.sqrt(weights[i])
        for j in range(n_features):
            out[i, j] = (X[i, j] - origin[j]) * root
        for k in range(n_targets):
            out[i, n_features + k] = (Y[i, k] - origin[n_features + k]) * root
        out[i, n_features + n_targets] = root


def design(X: Array, origin: Array, weights: Array | None, Y: Array | None = None) -> Array:
    """The columns of X and Y less `origin`, then ones; each row times the root of its weight."""
    Y = np.empty((len(X), 0)) if Y is None else Y
    weights = np.ones(len(X)) if weights is None else kernel_ready(weights)
    out = np.empty((len(X), X.shape[1] + Y.shape[1] + 1))
    _fill_design(kernel_ready(X), Y, origin, weights, out)
    return out


def _some(values: Array | None, rows: slice) -> Array | None:
    return None if values is None else values[rows]


def cross_products(
    X: Array, origin: Array, weights: Array | None, Y: Array | None, n_jobs: int | None
) -> Array:
    """The product of each column of `design` with each, without holding it all at once."""

    def of_block(rows: slice) -> Array:
        block = design(X[rows], origin, _some(weights, rows), _some(Y, rows))
        with np.errstate(over="ignore", invalid="ignore"):  # callers check the result
            return np.dot(block.T, block)  # `@` keeps the GIL when its result is small

    width = X.shape[1] + 1
    return sum_over_blocks(of_block, len(X), max(BLOCK_ENTRIES // width, 2 * width), n_jobs)


def row_products(X: Array, n_jobs: int | None) -> Array:
    """`X @ X.T`. Threads share the columns; overflow is left in."""

    @np.errstate(over="ignore", invalid="ignore")
    def of_block(columns: slice) -> Array:
        return X[:, columns] @ X[:, columns].T

    n_rows, n_features = X.shape
    most = max(min(12 * n_rows, n_features - 1), 2 * BLOCK_ENTRIES // n_rows)
    return sum_over_blocks(of_block, n_features, most, n_jobs)


def check_squarable(squares: Array, X: Array | None = None) -> None:
    """Refuse data whose sums of squares are not finite. An unchecked `X` may be the cause."""
    if not math.isfinite(squares.sum()):
        if X is not None:
            assert_all_finite(X, input_name="X")
        raise InputError("The data holds values too large to square; rescale it")


def cholesky(
    matrix: Array, shift: Array | float = 0.0, weakest_pivot: float = _WEAKEST_PIVOT
) -> Array | None:
    """The lower factor of a symmetric matrix with `shift` added to its diagonal.

    None if that is too nearly singular to trust.
    """
    work, diagonal = matrix.copy(), matrix.diagonal() + shift
    work.ravel()[:: len(work) + 1] = diagonal
    factor, failed = dpotrf(work.T, lower=1, overwrite_a=1)
    if failed or not (factor.diagonal() ** 2 > weakest_pivot * diagonal).all():
        return None
    return factor


def solve_factored(factor: Array, right_side: Array) -> Array:
    """Solve the equations whose matrix has this lower Cholesky factor."""
    return dpotrs(factor, right_side, lower=1)[0]
