"""Which directions of the inputs matter, so that distances can be measured along them."""

import numpy as np

from sevenfold.auto.sample import Sample
from sevenfold.core.distances import Kernel, Reference
from sevenfold.core.types import Array
from sevenfold.kernel_ridge.shifted import solve_shifted

_MOST_ROWS = 700
_ROWS_TO_CORRELATE = 5_000
_LEVELS = 8
_MOST_GRADIENT_CELLS = 8_000_000
MOST_MIXED_FEATURES = 150
_KERNEL = Kernel("exponential", 0.5)
_PENALTY = 0.03
_TINY = 1e-300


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


def strengths(sample: Sample) -> Array:
    """Each feature's squared correlation with the targets; for a category, its best level's."""
    rows = _some_rows(sample, _ROWS_TO_CORRELATE)
    matrix, targets = sample.matrix[rows], sample.centred_targets(rows)
    codes = matrix[:, sample.categorical]
    result = _squared_correlations(matrix, targets)
    for level in range(int(min(np.fmax.reduce(codes, axis=None, initial=-1), _LEVELS)) + 1):
        found = _squared_correlations(1.0 * (codes == level), targets)
        result[sample.categorical] = np.maximum(result[sample.categorical], found)
    return result


def by_correlation(dense: Array, sample: Sample) -> Array:
    """A weight for each feature: its correlation with the targets, beyond what chance gives."""
    rows = _some_rows(sample, _ROWS_TO_CORRELATE)
    found = _squared_correlations(dense[rows], sample.centred_targets(rows))
    return np.sqrt((found - 1 / len(rows)).clip(min=0.1 / len(rows)))


def by_gradients(dense: Array, sample: Sample, mixing: bool) -> Array:
    """Stretch the inputs as far as a kernel fit changes along them.

    This is one round of a recursive feature machine. The result is a weight for each feature,
    or with `mixing` a matrix that also turns the axes.
    """
    rows = _some_rows(sample, _MOST_ROWS)
    inputs, targets = dense[rows], sample.centred_targets(rows)
    most_targets = max(1, _MOST_GRADIENT_CELLS // inputs.size)
    if targets.shape[1] > most_targets:  # random mixtures have the same gradients on average
        targets = targets @ np.random.default_rng(0).normal(size=(targets.shape[1], most_targets))
    even = np.ones(inputs.shape[1])
    inputs *= unit_factor(inputs, even, "euclidean")
    slopes = _gradients(inputs.astype(np.float32), targets.astype(np.float32))
    if not slopes.any():
        return even
    if not mixing or len(even) > MOST_MIXED_FEATURES:
        return np.linalg.norm(slopes, axis=0).astype(np.float64)
    values, vectors = np.linalg.eigh((slopes.T @ slopes).astype(np.float64))
    return (vectors * np.sqrt(values.clip(min=0))) @ vectors.T


def _some_rows(sample: Sample, most: int) -> Array:
    if len(sample.y) <= most:
        return np.arange(len(sample.y))
    return np.random.default_rng(0).choice(len(sample.y), most, replace=False)


def _squared_correlations(values: Array, targets: Array) -> Array:
    """The mean over the centred targets, for each column. Overwrites `values`."""
    gaps = np.isnan(values)
    values -= values[gaps.argmin(axis=0), np.arange(values.shape[1])]  # constants become zero
    values[gaps] = 0
    values -= values.sum(axis=0) / (len(values) - gaps.sum(axis=0)).clip(min=1)
    values[gaps] = 0
    unit_targets = targets / np.linalg.norm(targets, axis=0).clip(min=_TINY)
    explained = ((unit_targets.T @ values) ** 2).mean(axis=0)
    return explained / np.einsum("ij,ij->j", values, values).clip(min=_TINY)


def _gradients(inputs: Array, targets: Array) -> Array:
    """The gradient of each target's kernel ridge fit at each row, up to a common factor."""
    distances = Reference(inputs).euclidean(inputs)
    similarity = _KERNEL.of(distances)
    pull = np.divide(similarity, distances, out=np.zeros_like(distances), where=distances > 1e-4)
    (coefs,) = solve_shifted(similarity, targets, [_PENALTY])
    weighted = (coefs[:, :, None] * inputs[:, None, :]).reshape(len(inputs), -1)
    towards = (pull @ weighted).reshape(len(inputs), -1, inputs.shape[1])
    return (towards - (pull @ coefs)[:, :, None] * inputs[:, None, :]).reshape(-1, inputs.shape[1])
