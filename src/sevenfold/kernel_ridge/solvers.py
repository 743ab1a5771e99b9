"""Penalised least squares in a kernel's space: on all rows, or on a few landmark rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import blas, lapack

from sevenfold.core.distances import Kernel, Reference, kernel_matrix, kernel_values
from sevenfold.core.errors import InputError
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array
from sevenfold.kernel_ridge.shifted import inverse_shifted, solve_shifted

Penalties: TypeAlias = Mapping[Kernel, Sequence[float]]

_BLOCK_ROWS = 1024
_PARTS = 4
# A landmark is dropped when the others explain all but this share of its kernel function.
_DEPENDENT = 1e-9


class Problem(NamedTuple):
    """Rows, their targets (one column an output) and their positive weights, if any."""

    X: Array
    targets: Array
    weights: Array | None
    fit_intercept: bool


class Solution(NamedTuple):
    """Coefficients (basis rows, alphas, outputs) and intercepts (alphas, outputs)."""

    coefs: Array
    intercepts: Array


def solve_exact(problem: Problem, penalties: Penalties, n_jobs: int | None) -> Iterator[Solution]:
    """The solution for each kernel, with the training rows as its basis."""
    X, reference = problem.X, Reference(problem.X)
    kernels = list(penalties)
    if len(kernels) > 1:
        matrices = kernel_values(kernels, X, reference)
    else:  # with nothing to share, the distances need not be kept
        matrices = iter([kernel_matrix(kernels[0], X, reference, n_jobs)])
    right, roots, offset = _weighted_targets(problem)
    for matrix, alphas in zip(matrices, penalties.values(), strict=True):
        _weigh(matrix, problem, roots)
        solved = np.stack(solve_shifted(matrix, right, alphas), axis=1)
        coefs, intercepts = _split_intercept(solved, problem, roots)
        yield Solution(coefs * roots[:, None, None], intercepts + offset)


def left_out_exact(problem: Problem, kernel: Kernel, alpha: float, n_jobs: int | None) -> Array:
    """Each row's prediction from the other rows: its coefficient over the inverse's diagonal."""
    right, roots, _ = _weighted_targets(problem)
    matrix = kernel_matrix(kernel, problem.X, Reference(problem.X), n_jobs)
    _weigh(matrix, problem, roots)
    half = _inverse_half(matrix, alpha)
    solved = half.T @ (half @ right)
    diagonal = np.einsum("ij,ij->j", half, half)
    if problem.fit_intercept:
        diagonal -= solved[:, -1] ** 2 / (roots @ solved[:, -1])
    coefs = _split_intercept(solved[:, None], problem, roots)[0][:, 0]
    return problem.targets - coefs / (diagonal * roots)[:, None]


def _weighted_targets(problem: Problem) -> tuple[Array, Array, Array]:
    """The right-hand sides, the square roots of the weights, and what was taken off the targets."""
    n_rows, n_outputs = problem.targets.shape
    roots = np.ones(n_rows) if problem.weights is None else np.sqrt(problem.weights)
    offset = problem.targets.sum(axis=0) * (problem.fit_intercept / n_rows)
    right = np.ones((n_rows, n_outputs + problem.fit_intercept), problem.X.dtype, order="F")
    right[:, :n_outputs] = problem.targets - offset
    right *= roots[:, None]
    return right, roots, offset


def _weigh(matrix: Array, problem: Problem, roots: Array) -> None:
    if problem.weights is not None:
        matrix *= roots
        matrix *= roots[:, None]


def _split_intercept(solved: Array, problem: Problem, roots: Array) -> Solution:
    """The last right-hand side is the constant. A free intercept makes coefficients sum to 0."""
    if not problem.fit_intercept:
        return Solution(solved, np.zeros(solved.shape[1:]))
    sums = (roots @ solved.reshape(len(roots), -1)).reshape(solved.shape[1:])
    constant = np.where(sums[:, -1:] == 0, np.inf, sums[:, -1:])
    intercepts = sums[:, :-1] / constant
    return Solution(solved[..., :-1] - solved[..., -1:] * intercepts, intercepts)


def _inverse_half(matrix: Array, alpha: float) -> Array:
    half = inverse_shifted(matrix, alpha)
    if half is None:
        raise InputError(f"leave-one-out needs a larger alpha than {alpha:g} with this kernel")
    return half


class _Normal(NamedTuple):
    """Ridge regression on one kernel's landmark features, after whitening by `factor`."""

    kept: Array
    factor: Array
    gram: Array
    right: Array
    feature_mean: Array
    target_mean: Array


def solve_low_rank(
    problem: Problem, basis: Array, penalties: Penalties, n_jobs: int | None
) -> Iterator[Solution]:
    """The solution for each kernel among the functions that the rows of `basis` span."""
    normals = _normal_equations(problem, basis, list(penalties), n_jobs)
    for normal, alphas in zip(normals, penalties.values(), strict=True):
        whitened = np.hstack(solve_shifted(normal.gram, normal.right, alphas))
        coefs = np.zeros((len(basis), whitened.shape[1]))
        coefs[normal.kept] = blas.dtrsm(1.0, normal.factor, whitened, lower=1, trans_a=1)
        at_mean = (normal.feature_mean @ coefs).reshape(len(alphas), -1)
        yield Solution(coefs.reshape(len(basis), len(alphas), -1), normal.target_mean - at_mean)


def left_out_low_rank(
    problem: Problem, basis: Array, kernel: Kernel, alpha: float, n_jobs: int | None
) -> Array:
    """Each row's prediction from the other rows, on the same basis, through its leverage."""
    (normal,) = _normal_equations(problem, basis, [kernel], n_jobs)
    half = _inverse_half(normal.gram, alpha)
    whiten = blas.dtrsm(1.0, normal.factor, half.T, lower=1, trans_a=1)
    coefs = half @ normal.right
    weights = np.ones(len(problem.X)) if problem.weights is None else problem.weights
    of_intercept = problem.fit_intercept / weights.sum()
    reference = Reference(basis)

    def predict(rows: slice) -> Array:
        centred = kernel_matrix(kernel, problem.X[rows], reference) - normal.feature_mean
        features = centred[:, normal.kept] @ whiten
        leverage = weights[rows] * (np.einsum("ij,ij->i", features, features) + of_intercept)
        residuals = problem.targets[rows] - normal.target_mean - features @ coefs
        return problem.targets[rows] - residuals / (1 - leverage[:, None])

    return np.vstack(map_threads(predict, row_blocks(len(problem.X), _BLOCK_ROWS), n_jobs))


def _normal_equations(
    problem: Problem, basis: Array, kernels: Sequence[Kernel], n_jobs: int | None
) -> Iterator[_Normal]:
    X, weights, reference = problem.X, problem.weights, Reference(basis)
    total = len(X) if weights is None else weights.sum()
    target_mean = np.average(problem.targets, 0, weights) * problem.fit_intercept
    right = np.column_stack([problem.targets - target_mean, np.ones(len(X))])
    if weights is not None:
        right *= np.sqrt(weights)[:, None]
    # Sums taken about a rough mean keep the digits that centring them later would cancel.
    sample = kernel_values(kernels, X[:: len(X) // 32 + 1].copy(), reference)
    shifts = [features.mean(axis=0) * problem.fit_intercept for features in sample]

    @np.errstate(over="ignore", invalid="ignore")  # reported below
    def add_up(blocks: list[slice]) -> tuple[Array, Array]:
        grams = np.zeros((len(kernels), len(basis), len(basis)))
        crosses = np.zeros((len(kernels), len(basis), right.shape[1]))
        for rows in blocks:
            for index, features in enumerate(kernel_values(kernels, X[rows], reference)):
                features -= shifts[index]
                if weights is not None:
                    features *= right[rows, -1:]
                grams[index] += features.T @ features
                crosses[index] += features.T @ right[rows]
        return grams, crosses

    blocks = row_blocks(len(X), _BLOCK_ROWS)
    parts = [blocks[start::_PARTS] for start in range(min(_PARTS, len(blocks)))]
    (grams, crosses), *others = map_threads(add_up, parts, n_jobs)
    while others:
        more_grams, more_crosses = others.pop()
        grams += more_grams
        crosses += more_crosses
    if not np.isfinite(grams).all():
        raise InputError("the kernel's values are too large to square; rescale X")

    among = kernel_values(kernels, basis, reference)
    for matrix, gram, cross, shift in zip(among, grams, crosses, shifts, strict=True):
        drift = cross[:, -1] * (problem.fit_intercept / total)
        gram -= np.outer(total * drift, drift)
        kept, factor = _independent_landmarks(matrix)
        gram = lapack.dsygst(gram[kept][:, kept].T, factor, lower=1, overwrite_a=1)[0]
        gram = np.ascontiguousarray(np.tril(gram) + np.tril(gram, -1).T)
        whitened = blas.dtrsm(1.0, factor, cross[kept, :-1], lower=1)
        yield _Normal(kept, factor, gram, whitened, shift + drift, target_mean)


def _independent_landmarks(matrix: Array) -> tuple[Array, Array]:
    """The landmarks that add something to the others, and the Cholesky factor of their matrix."""
    scales = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    matrix /= scales
    matrix /= scales[:, None]
    np.fill_diagonal(matrix, 1)
    factor, pivots, rank, _ = lapack.dpstrf(matrix.T, tol=_DEPENDENT, lower=1, overwrite_a=1)
    kept = pivots[:rank] - 1
    return kept, np.asfortranarray(factor[:rank, :rank] * scales[kept, None])
