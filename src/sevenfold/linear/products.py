"""Sums over rows in blocks that stay in the cache, and the equations built from them."""

import math
import operator
from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from sevenfold.core.jit import borrowing_kernel, borrowing_reduction
from sevenfold.core.moments import merge_blocks
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready

BLOCK_ENTRIES = 2**16
ROWS_AHEAD = 16  # a shuffled pass asks memory for this many rows while it works on those before

# A Cholesky pivot that keeps less than this share of its diagonal has lost half of its digits.
_WEAKEST_PIVOT = 1e-7
_NARROW = 24  # with no more columns, BLAS spends longer on arranging a product than on making it
_TILE_ROWS = 96


def sum_over_blocks(
    function: Callable[[slice], Array], n_rows: int, block_rows: int, n_jobs: int | None
) -> Array:
    """The sum of `function(rows)` over blocks of rows, in an order that ignores the threads."""
    if n_rows <= block_rows:
        return function(slice(0, n_rows))
    n_blocks = 2 * math.ceil(n_rows / block_rows / 2)  # equal work for an even number of threads
    blocks = row_blocks(n_rows, math.ceil(n_rows / n_blocks))
    return merge_blocks(function, operator.iadd, blocks, n_jobs)


@borrowing_kernel
def _fill_design(X: Array, Y: Array, origin: Array, weights: Array, out: Array) -> None:
    n_features, n_targets = np.uintp(X.shape[1]), np.uintp(Y.shape[1])
    for i in range(len(X)):
        root = math.sqrt(weights[i]) if len(weights) else 1.0
        for j in range(n_features):
            out[i, j] = (X[i, j] - origin[j]) * root
        for k in range(n_targets):
            out[i, n_features + k] = (Y[i, k] - origin[n_features + k]) * root
        out[i, n_features + n_targets] = root


def _design_parts(
    X: Array, origin: Array, weights: Array | None, Y: Array | None
) -> tuple[Array, Array, Array, Array]:
    Y = np.empty((len(X), 0)) if Y is None else Y
    return kernel_ready(X), Y, origin, np.empty(0) if weights is None else kernel_ready(weights)


def design(X: Array, origin: Array, weights: Array | None, Y: Array | None = None) -> Array:
    """The columns of X and Y less `origin`, then ones; each row times the root of its weight."""
    out = np.empty((len(X), len(origin) + 1))
    _fill_design(*_design_parts(X, origin, weights, Y), out)
    return out


@borrowing_reduction
def _add_narrow_products(
    X: Array, Y: Array, origin: Array, weights: Array, tile: Array, out: Array
) -> None:
    """In squares of three by three, whose sums stay in registers. `tile` has a row a column."""
    for first in range(0, len(X), _TILE_ROWS):
        last = min(first + _TILE_ROWS, len(X))
        _fill_design(X[first:last], Y[first:last], origin, weights[first:last], tile.T)
        for j in range(0, len(tile), 3):
            for k in range(0, j + 1, 3):
                au = av = aw = bu = bv = bw = cu = cv = cw = 0.0
                for i in range(last - first):
                    a, b, c = tile[j, i], tile[j + 1, i], tile[j + 2, i]
                    u, v, w = tile[k, i], tile[k + 1, i], tile[k + 2, i]
                    au, av, aw = au + a * u, av + a * v, aw + a * w
                    bu, bv, bw = bu + b * u, bv + b * v, bw + b * w
                    cu, cv, cw = cu + c * u, cv + c * v, cw + c * w
                for place, total in enumerate((au, av, aw, bu, bv, bw, cu, cv, cw)):
                    out[j + place // 3, k + place % 3] += total
    for j in range(len(out)):
        for k in range(j):
            out[k, j] = out[j, k]


def _some(values: Array | None, rows: slice) -> Array | None:
    return None if values is None else values[rows]


def cross_products(
    X: Array, origin: Array, weights: Array | None, Y: Array | None, n_jobs: int | None
) -> Array:
    """The product of each column of `design` with each, without holding it all at once."""

    def of_block(rows: slice) -> Array:
        data = X[rows], origin, _some(weights, rows), _some(Y, rows)
        if width <= _NARROW:
            size = 3 * math.ceil(width / 3)
            products = np.zeros((size, size))
            _add_narrow_products(*_design_parts(*data), np.zeros((size, _TILE_ROWS)), products)
            return products[:width, :width]
        block = design(*data)
        with np.errstate(over="ignore", invalid="ignore"):  # callers check the result
            return np.dot(block.T, block)  # `@` keeps the GIL when its result is small

    width = len(origin) + 1
    return sum_over_blocks(of_block, len(X), max(2 * BLOCK_ENTRIES // width, 2 * width), n_jobs)


def row_products(X: Array, n_jobs: int | None) -> Array:
    """`X @ X.T`. Threads share the columns; overflow is left in."""

    @np.errstate(over="ignore", invalid="ignore")
    def of_block(columns: slice) -> Array:
        return X[:, columns] @ X[:, columns].T

    n_rows, n_features = X.shape
    most = max(min(12 * n_rows, n_features - 1), 2 * BLOCK_ENTRIES // n_rows)
    return sum_over_blocks(of_block, n_features, most, n_jobs)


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
