"""Sums over rows in blocks that stay in the cache, and the equations built from them."""

import math
import operator
from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrs

from sevenfold.core.errors import InputError
from sevenfold.core.jit import kernel
from sevenfold.core.moments import merge_blocks
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array

BLOCK_ENTRIES = 2**16

# A Cholesky pivot that keeps less than this share of its diagonal has lost half of its digits.
_WEAKEST_PIVOT = 1e-7


def sum_over_blocks(
    function: Callable[[slice], Array], n_rows: int, block_rows: int, n_jobs: int | None
) -> Array:
    """The sum of `function(rows)` over blocks of rows, in an order that ignores the threads."""
    if n_rows <= block_rows:
        return function(slice(0, n_rows))
    return merge_blocks(function, operator.iadd, row_blocks(n_rows, block_rows), n_jobs)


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


def design(X: Array, origin: Array, weights: Array, Y: Array | None = None) -> Array:
    """The columns of X and Y less `origin`, then ones; each row times the root of its weight."""
    Y = np.empty((len(X), 0)) if Y is None else Y
    out = np.empty((len(X), X.shape[1] + Y.shape[1] + 1))
    _fill_design(X, Y, origin, weights, out)
    return out


def cross_products(
    X: Array, origin: Array, weights: Array, Y: Array | None, n_jobs: int | None
) -> Array:
    """The product of each column of `design` with each, without holding it all at once."""

    @np.errstate(over="ignore", invalid="ignore")  # callers check the result
    def of_block(rows: slice) -> Array:
        block = design(X[rows], origin, weights[rows], None if Y is None else Y[rows])
        return np.dot(block.T, block)  # `@` keeps the GIL when its result is small

    width = X.shape[1] + 1
    return sum_over_blocks(of_block, len(X), max(BLOCK_ENTRIES // width, 2 * width), n_jobs)


def row_products(X: Array, n_jobs: int | None) -> Array:
    """`X @ X.T`. Threads share the columns if there are many to a row; overflow is left in."""

    @np.errstate(over="ignore", invalid="ignore")
    def of_block(columns: slice) -> Array:
        return X[:, columns] @ X[:, columns].T

    n_rows, n_features = X.shape
    n_blocks = n_features // max(8 * n_rows, 4 * BLOCK_ENTRIES // n_rows) // 2 * 2 or 1
    return sum_over_blocks(of_block, n_features, -(-n_features // n_blocks), n_jobs)


def check_squarable(squares: Array) -> None:
    """Refuse data whose sums of squares have overflowed."""
    if not math.isfinite(squares.sum()):
        raise InputError("The data holds values too large to square; rescale it")


def shifted(matrix: Array, amount: Array | float) -> Array:
    """A copy of the square matrix with `amount` added to its diagonal."""
    result = matrix.copy()
    result.flat[:: len(result) + 1] += amount
    return result


def cholesky(matrix: Array, weakest_pivot: float = _WEAKEST_PIVOT) -> Array | None:
    """The lower factor of a symmetric matrix, or None if it is too nearly singular to trust."""
    try:
        factor = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return None
    return factor if (factor.diagonal() ** 2 / matrix.diagonal()).min() > weakest_pivot else None


def solve_factored(factor: Array, right_side: Array) -> Array:
    """Solve the equations whose matrix has this lower Cholesky factor."""
    return dpotrs(factor.T, right_side)[0]
