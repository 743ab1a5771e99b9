"""Whether slices lie farther apart, for their own spread, than pieces of one cloud would.

Wherever evenly spread rows are cut, the means of the two sides are the root of 3 times the sum of
their standard deviations apart, and a cloud with a peak gives less. This uses every row, so it
needs fewer than a valley does.
"""

import numpy as np

from sevenfold.core.distances import squared_distances
from sevenfold.core.types import Array

FEWEST_ROWS = 4

_ROUNDS = 4
# The standard error of the logarithm of that ratio in even rows, times the root of a side's rows.
_SCATTER = 0.35


def group_means(X: Array, groups: Array) -> Array:
    return np.array([X[groups == group].mean(axis=0) for group in range(groups.max() + 1)])


def rounded(X: Array, groups: Array) -> Array:
    """The rows stretched to make the groups round, which shows a narrow gap between long ones."""
    misses = X - group_means(X, groups)[groups]
    variances, axes = np.linalg.eigh(misses.T @ misses / len(X))
    ridge = variances.sum() / len(X) + 1e-9 * X.var()
    return X @ (axes / np.sqrt(variances.clip(min=0) + ridge))


def sharpened(X: Array, slices: Array) -> tuple[Array, Array]:
    """The `rounded` rows, and the slices with their borders redrawn there, by Fisher's rule."""
    for _ in range(_ROUNDS):
        stretched = rounded(X, slices)
        nearest = squared_distances(stretched, group_means(stretched, slices)).argmin(axis=1)
        sizes = np.bincount(nearest, minlength=slices.max() + 1)
        if (nearest == slices).all() or sizes.min() < FEWEST_ROWS:
            break
        slices = nearest
    return stretched, slices


def contrast(X: Array, slices: Array) -> float:
    """By how many standard errors the closest two slices are farther apart than even rows."""
    centres, sizes = group_means(X, slices), np.bincount(slices)
    lines = centres[:, None] - centres
    spreads = np.array(
        [(X[slices == at] @ own.T).std(axis=0, ddof=1) for at, own in enumerate(lines)]
    )
    first, second = np.triu_indices(len(centres), 1)
    even = np.sqrt(3) * (spreads + spreads.T)[first, second]
    ratios = (lines[first, second] ** 2).sum(axis=1) / even.clip(min=1e-100)
    variances = _SCATTER**2 / (sizes - FEWEST_ROWS + 1)
    return float((np.log(ratios) / np.sqrt(variances[first] + variances[second])).min())
