"""Parzen windows: a Gaussian bump on every training row, at many widths from one search."""

from collections.abc import Sequence

import numpy as np

from sevenfold.core.distances import Kernel, Reference
from sevenfold.core.losses import softmax
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array

_TRIAL_WIDTHS = np.geomspace(0.02, 2.0, 14)
_TRIAL_ROWS = 1000
_HAIR = 0.25  # of the squared error summed over the rows, where one sure mistake adds 2
_FAR = 1e200


def window_log_densities(
    rows: Array,
    counts: Array,
    X: Array,
    bandwidths: Sequence[float],
    n_jobs: int | None,
    own_rows: Array | None = None,
) -> Array:
    """Log-densities (bandwidths, rows of X, classes), up to a constant for each bandwidth.

    `rows` holds the classes one after the other, `counts[i]` of each. `own_rows` names for
    each row of `X` the one to leave out.
    """
    reference, starts = Reference(rows), np.cumsum(counts) - counts
    densities = np.empty((len(bandwidths), len(X), len(counts)))

    def fill(block: slice) -> None:
        squares = reference.squared(X[block])
        if own_rows is not None:
            squares[np.arange(len(squares)), own_rows[block]] = _FAR
        # Measured from each class's nearest row, no sum of bumps can underflow to zero.
        nearest = np.minimum.reduceat(squares, starts, axis=1)
        squares -= np.repeat(nearest, counts, axis=1)
        bumps = np.empty_like(squares)
        for density, bandwidth in zip(densities, bandwidths, strict=True):
            steepness = 0.5 / bandwidth**2
            sums = np.add.reduceat(Kernel("rbf", steepness).of(squares, bumps), starts, axis=1)
            density[block] = np.log(sums / counts) - steepness * nearest

    map_threads(fill, reference.blocks(len(X)), n_jobs)
    return densities


def best_bandwidth(
    rows: Array, counts: Array, log_priors: Array, deviation: float, n_jobs: int | None
) -> float:
    """The width whose leave-one-out probabilities have the least squared error.

    `deviation` is that of an average column within the classes.
    """
    tested = np.arange(0, len(rows), len(rows) // _TRIAL_ROWS + 1)
    truth = np.repeat(np.arange(len(counts)), counts)[tested, None] == np.arange(len(counts))
    # Squared distances spread with the root of the number of columns.
    widths = _TRIAL_WIDTHS * (deviation * rows.shape[1] ** 0.25)
    densities = window_log_densities(rows, counts, rows[tested], widths.tolist(), n_jobs, tested)
    densities += np.log(counts / np.maximum(counts - truth, 1)) + log_priors
    weights = truth @ (np.exp(log_priors) / counts)
    errors = np.array([((softmax(scores) - truth) ** 2).sum(axis=1) for scores in densities])
    errors = errors @ weights / (weights.mean() or 1.0)
    # On separable classes the narrowest window wins by a hair, and is far too sure of itself.
    return float(widths[errors <= errors.min() + _HAIR][-1])
