"""Weights for averaging several models, learnt from their out-of-fold answers."""

import numpy as np
from scipy.optimize import nnls

from sevenfold.core.types import Array


def convex_weights(
    residuals: Array, row_weights: Array | None = None, caution: float = 0.0
) -> Array:
    """Non-negative weights that sum to one and minimise the mean squared residual.

    `residuals` is (members, rows), or (members, classes, rows) for probabilities minus the
    one-hot truth. `caution` pulls the weights towards equal, with the force of about that many
    rows.
    """
    n_members, n_rows = len(residuals), residuals.shape[-1]
    if row_weights is not None:
        residuals = residuals * np.sqrt(row_weights)
    flat = residuals.reshape(n_members, -1).astype(np.float64)
    gram = flat @ flat.T
    best = gram.diagonal().min()
    if best == 0:
        perfect = gram.diagonal() == 0
        return perfect / perfect.sum()
    # Scaling each member to unit loss keeps the factorisation sound beside a wild member.
    sizes = np.sqrt(gram.diagonal() / best)
    gram = gram / best + np.eye(n_members) * caution / n_rows
    root = np.linalg.cholesky(gram / np.outer(sizes, sizes) + 1e-10 * np.eye(n_members)).T
    # The minimiser of w'Gw + (sum(w) - 1)^2 is a multiple of the one on the simplex.
    wanted = np.append(np.zeros(n_members), 1.0)
    weights = nnls(np.vstack([root, 1 / sizes]), wanted)[0] / sizes
    return weights / weights.sum()
