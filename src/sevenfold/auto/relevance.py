"""Which directions of the inputs matter, so that distances can be measured along them."""

import numpy as np

from sevenfold.core.distances import Kernel, Reference
from sevenfold.core.types import Array
from sevenfold.kernel_ridge.shifted import solve_shifted

_MOST_ROWS = 700
_MOST_GRADIENT_CELLS = 8_000_000
_MOST_MIXED_FEATURES = 150
_KERNEL = Kernel("exponential", 0.5)
_PENALTY = 0.03
_TINY = 1e-12


def stretched(rows: Array, stretch: Array) -> Array:
    return rows @ stretch if stretch.ndim == 2 else rows * stretch


def unit_factor(dense: Array, stretch: Array, distance: str | None) -> float:
    """What to multiply `stretch` by, for a typical distance of one or for unit variances."""
    sample = stretched(dense[:: len(dense) // 1_000 + 1], stretch)
    sample -= sample.mean(axis=0)
    if distance == "manhattan":
        size = 2**0.5 * np.abs(sample).sum() / len(sample)
    else:
        variance = np.vdot(sample, sample) / len(sample)
        size = np.sqrt(2 * variance if distance else variance / sample.shape[1])
    return 1 / float(size or 1.0)


def by_correlation(dense: Array, targets: Array) -> Array:
    """A weight for each feature: its correlation with the targets, beyond what chance gives."""
    targets = targets - targets.mean(axis=0)
    targets /= np.linalg.norm(targets, axis=0).clip(min=_TINY)
    explained = ((targets.T @ dense) ** 2).mean(axis=0)
    strength = explained / (len(dense) * dense.var(axis=0)).clip(min=_TINY)
    return np.sqrt((strength - 1 / len(dense)).clip(min=0.1 / len(dense)))


def by_gradients(dense: Array, targets: Array, mixing: bool) -> Array:
    """Stretch the inputs as far as a kernel fit changes along them.

    This is one round of a recursive feature machine. The result is a weight for each feature,
    or with `mixing` a matrix that also turns the axes.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(dense))[:_MOST_ROWS]
    inputs, targets = dense[rows], targets[rows] - targets.mean(axis=0)
    most_targets = max(1, _MOST_GRADIENT_CELLS // inputs.size)
    if targets.shape[1] > most_targets:  # random mixtures have the same gradients on average
        targets = targets @ rng.normal(size=(targets.shape[1], most_targets))
    even = np.ones(inputs.shape[1])
    inputs *= unit_factor(inputs, even, "euclidean")
    slopes = _gradients(inputs.astype(np.float32), targets.astype(np.float32))
    if not slopes.any():
        return even
    if not mixing or len(even) > _MOST_MIXED_FEATURES:
        return np.linalg.norm(slopes, axis=0).astype(np.float64)
    values, vectors = np.linalg.eigh((slopes.T @ slopes).astype(np.float64))
    return (vectors * np.sqrt(values.clip(min=0))) @ vectors.T


def _gradients(inputs: Array, targets: Array) -> Array:
    """The gradient of each target's kernel ridge fit at each row, up to a common factor."""
    distances = Reference(inputs).euclidean(inputs)
    similarity = _KERNEL.of(distances)
    pull = np.divide(similarity, distances, out=np.zeros_like(distances), where=distances > 1e-4)
    (coefs,) = solve_shifted(similarity, targets, [_PENALTY])
    weighted = (coefs[:, :, None] * inputs[:, None, :]).reshape(len(inputs), -1)
    towards = (pull @ weighted).reshape(len(inputs), -1, inputs.shape[1])
    return (towards - (pull @ coefs)[:, :, None] * inputs[:, None, :]).reshape(-1, inputs.shape[1])
