"""Linear algebra on a sparse matrix of users by items."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array

_NEGLIGIBLE = 1e-5  # of the largest eigenvalue: float32 resolves nothing weaker
_DEPENDENT = 1e-12  # of the largest singular value
_CELLS_PER_BATCH = 2_000_000
_BLOCKS = 5


def user_blocks(matrix: csr_array, rng: np.random.Generator) -> list[csr_array]:
    """The rows dealt at random into a few matrices, for threads and for validation."""
    dealt = np.array_split(rng.permutation(matrix.shape[0]), _BLOCKS)
    return [matrix[np.sort(rows)] for rows in dealt]


def leading_directions(
    blocks: Sequence[csr_array], start: Array, rounds: int
) -> tuple[Array, Array]:
    """The largest eigenvalues of the items' Gram matrix, and their vectors as columns.

    Subspace iteration from the float32 columns of `start`. Negligible directions are dropped.
    """
    vectors = start
    for _ in range(rounds):
        image = _gram_times(blocks, vectors).astype(np.float64)
        squares, rotation = np.linalg.eigh(image.T @ image)
        kept = np.flatnonzero(squares > _NEGLIGIBLE**2 * squares.max(initial=0))[::-1]
        values = np.sqrt(squares[kept])
        vectors = (image @ (rotation[:, kept] / values)).astype(np.float32)
    return values, vectors


def _gram_times(blocks: Sequence[csr_array], vectors: Array) -> Array:
    total, *rest = map_threads(lambda block: block.T @ (block @ vectors), blocks, None)
    for part in rest:
        total += part
    return total


def regress_rows(matrix: csr_array, design: Array, penalties: Array | None) -> Array:
    """For each row, the ridge regression of its values on the `design` rows of its items.

    `penalties` has one entry a coefficient, or a row of them for each row of `matrix`. With None,
    the result is the shortest least-squares solution.
    """
    counts, width = np.diff(matrix.indptr), design.shape[1]
    weights = np.zeros((len(counts), width))
    scales = np.broadcast_to(1.0 if penalties is None else penalties**-0.5, weights.shape)
    for count in np.unique(counts[counts > 0]).tolist():  # rows of one length are solved together
        alike = np.flatnonzero(counts == count)
        for batch in row_blocks(len(alike), 1 + _CELLS_PER_BATCH // (count * width)):
            rows = alike[batch]
            entries = matrix.indptr[rows, None] + np.arange(count)
            A = design[matrix.indices[entries]] * scales[rows, None]
            y = matrix.data[entries, None]
            if penalties is None:
                solved = np.linalg.pinv(A, rtol=_DEPENDENT) @ y
            elif count < width:
                solved = A.mT @ np.linalg.solve(A @ A.mT + np.eye(count), y)
            else:
                solved = np.linalg.solve(A.mT @ A + np.eye(width), A.mT @ y)
            weights[rows] = solved[..., 0] * scales[rows]
    return weights
