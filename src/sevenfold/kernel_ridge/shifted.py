"""Solve (M + alpha I) x = b for many alpha, by whichever factorisation is cheapest."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.linalg import eigh, get_blas_funcs, get_lapack_funcs

from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array

# Reducing a matrix to tridiagonal form takes about as long as this many Cholesky factorisations.
_CHOLESKYS_PER_REDUCTION = 6
_LAPACK_BLOCK = 32
_FEWEST_ROWS_FOR_PANELS = 3500
_PANEL_COLUMNS = 192
_TILE_ROWS = 1024


def solve_shifted(matrix: Array, right: Array, alphas: Sequence[float]) -> list[Array]:
    """One solution for each alpha, of least norm where singular. Overwrites symmetric `matrix`."""
    matrix = matrix.T  # the same matrix, in the order that LAPACK uses
    diagonal = matrix.diagonal().copy()
    if len(alphas) > _CHOLESKYS_PER_REDUCTION and len(matrix) > 1:
        # Unlike Cholesky's, a reduction's rounding errors are all as large as the largest entry's.
        noise = np.finfo(matrix.dtype).eps ** 0.75 * len(matrix) ** 0.5 * diagonal.max()
        if min(alphas) > noise:
            return _by_tridiagonal(matrix, right, alphas)
    (potrs,) = get_lapack_funcs(("potrs",), (matrix,))
    spare = np.empty_like(matrix) if len(alphas) > 1 else matrix
    solutions = []
    for alpha in alphas:
        if spare is not matrix:
            spare[...] = matrix
        if _cholesky(spare, alpha):
            solutions.append(potrs(spare, right, lower=1)[0])
        else:
            vectors, inverted = _spectrum(spare, diagonal + alpha)
            solutions.append((vectors * inverted) @ (vectors.T @ right))
    return solutions


def inverse_shifted(matrix: Array, alpha: float) -> Array | None:
    """The lower triangle T with T'T = (matrix + alpha I)^-1, or None. Overwrites `matrix`."""
    if not _cholesky(matrix.T, alpha):
        return None
    (trtri,) = get_lapack_funcs(("trtri",), (matrix,))
    return np.tril(trtri(matrix.T, lower=1, overwrite_c=1)[0])


def _cholesky(matrix: Array, alpha: float) -> bool:
    """Factorise into the lower triangle, leaving the upper one; false if numerically singular."""
    diagonal = matrix.T.reshape(-1)[:: len(matrix) + 1]
    diagonal += alpha
    noise = diagonal * (4 * len(matrix) ** 0.5 * np.finfo(matrix.dtype).eps)
    return _factorise(matrix) and bool((diagonal * diagonal > noise).all())


def _factorise(matrix: Array) -> bool:
    """Cholesky's method a panel of columns at a time, whose rows threads share in fixed tiles.

    LAPACK's own threads would make the rounding depend on their number.
    """
    (potrf,), (trsm,) = (
        get_lapack_funcs(("potrf",), (matrix,)),
        get_blas_funcs(("trsm",), (matrix,)),
    )
    if len(matrix) < _FEWEST_ROWS_FOR_PANELS:
        return not potrf(matrix, lower=1, clean=0, overwrite_a=1)[1]

    def remainder(rows: slice, panel: slice) -> Array:
        known = (matrix[panel, : panel.start] @ matrix[rows, : panel.start].T).T
        return np.subtract(matrix[rows, panel], known, out=known)

    def finish(panel: slice, factor: Array, rows: slice) -> None:
        left = remainder(rows, panel)
        matrix[rows, panel] = trsm(1.0, factor, left, side=1, lower=1, trans_a=1, overwrite_b=1)

    for panel in row_blocks(len(matrix), _PANEL_COLUMNS):
        factor, failed = potrf(remainder(panel, panel), lower=1, overwrite_a=1)
        if failed:
            return False
        np.copyto(matrix[panel, panel], factor, where=np.tri(len(factor), dtype=bool))
        below = len(matrix) - panel.stop
        n_tiles = 2 * -(-below // (2 * _TILE_ROWS))
        edges = np.linspace(panel.stop, len(matrix), n_tiles + 1).astype(int)
        map_threads(partial(finish, panel, factor), map(slice, edges, edges[1:]), None)
    return True


def _spectrum(upper: Array, diagonal: Array) -> tuple[Array, Array]:
    """Eigenvectors, and reciprocal eigenvalues with 0 for those lost in rounding."""
    np.fill_diagonal(upper, diagonal)
    values, vectors = eigh(upper, lower=False, driver="evd", check_finite=False)
    kept = abs(values) > 4 * np.finfo(upper.dtype).eps * len(upper) ** 0.5 * abs(values).max()
    return vectors, np.divide(1, values, out=np.zeros_like(values), where=kept)


def _by_tridiagonal(matrix: Array, right: Array, alphas: Sequence[float]) -> list[Array]:
    """With M = Q T Q', each alpha costs a tridiagonal solve, and Q is never formed."""
    sytrd, ormqr, gtsv = get_lapack_funcs(("sytrd", "ormqr", "gtsv"), (matrix,))
    packed, diagonal, band, scales, _ = sytrd(
        matrix, lower=1, lwork=_LAPACK_BLOCK * len(matrix), overwrite_a=1
    )
    reflectors = np.asfortranarray(packed[1:, :-1])

    def rotate(columns: Array, transpose: str) -> Array:
        room = _LAPACK_BLOCK * columns.shape[1] + 65 * 64
        rest = ormqr("L", transpose, reflectors, scales, columns[1:], room)[0]
        return np.vstack([columns[:1], rest])

    rotated = np.asfortranarray(rotate(right, "T"))
    solved = [gtsv(band, diagonal + alpha, band, rotated)[3] for alpha in alphas]
    return np.hsplit(rotate(np.hstack(solved), "N"), len(alphas))
