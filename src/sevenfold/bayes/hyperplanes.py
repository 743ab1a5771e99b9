"""The linear rule of Gaussian classes that share a covariance."""

import numpy as np

from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array

_BLOCK_ENTRIES = 2**18


def hyperplanes(
    weights: Array, gaps: Array, centre: Array, log_priors: Array
) -> tuple[Array, Array]:
    """`coef_` and `intercept_`, from the means' `gaps` to `centre` and `weights` = Σ⁻¹ gaps."""
    intercepts = log_priors - np.einsum("ij,ij->i", weights, centre + gaps / 2)
    if len(weights) == 2:
        return weights[1:] - weights[:1], intercepts[1:] - intercepts[:1]
    return weights, intercepts


def linear_scores(X: Array, coef: Array, intercept: Array, n_jobs: int | None) -> Array:
    """A column a class, or the log-odds of the second of two classes."""
    scores = np.empty((len(X), len(coef)))

    def fill(rows: slice) -> None:
        np.matmul(X[rows], coef.T, out=scores[rows])
        scores[rows] += intercept

    map_threads(fill, row_blocks(len(X), _BLOCK_ENTRIES // X.shape[1] + 64), n_jobs)
    return scores[:, 0] if len(coef) == 1 else scores
