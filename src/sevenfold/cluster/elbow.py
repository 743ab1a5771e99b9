"""How many clusters: the data's elbow curve beside that of rows without any structure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sevenfold.cluster.lloyd import WeightedRows
from sevenfold.core.moments import principal_axes, scatter_of
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array

_REFERENCES = 5
_REFERENCE_ROWS = 2000
# A further cluster must cut the inertia by this much more than it does without structure.
_LEAST_GAIN = 0.05
# Cutting up long clusters widens the gap a little more, but finds no new ones.
_CUTTING_SHARE = 0.13


@dataclass(frozen=True)
class Elbow:
    """The inertia of k-means for each number of clusters.

    Attributes
    ----------
    n_clusters, inertia : ndarray
        The curve.
    without_clusters : ndarray
        The same curve for rows spread evenly over a box around the data, from the same start.
    suggested : int
        The fewest clusters at which the data lies about as far below that curve as it ever
        does (the gap statistic). 1 means that no clusters were found.
    """

    n_clusters: Array
    inertia: Array
    without_clusters: Array
    suggested: int


def elbow_curve(
    data: WeightedRows,
    max_clusters: int,
    inertia_of: Callable[[WeightedRows, int, np.random.Generator], float],
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Elbow:
    """The curve from 1 to `max_clusters`, of which there can be no more than half the rows."""
    present = np.flatnonzero(data.weights)
    counts = np.arange(1, max(min(max_clusters, len(present) // 2), 1) + 1)
    inertia = np.array([inertia_of(data, count, rng) for count in counts.tolist()])
    sample = data.X[rng.permutation(present)[:_REFERENCE_ROWS]]
    if inertia[0] == 0 or (sample == sample[0]).all():
        return Elbow(counts, inertia, inertia, 1)
    sample = sample - sample.mean(axis=0, dtype=np.float64)
    sides = np.ptp(sample @ principal_axes(scatter_of(sample))[1].T, axis=0)

    def log_curve_of_box(rng: np.random.Generator) -> Array:
        box = rng.random((len(sample), len(sides))) * sides
        rows = WeightedRows.of(box, np.ones(len(box)), 1)
        return _log_shares(np.array([inertia_of(rows, count, rng) for count in counts.tolist()]))

    references = np.array(map_threads(log_curve_of_box, rng.spawn(_REFERENCES), n_jobs))
    gaps = references.mean(axis=0) - _log_shares(inertia)
    widest = gaps.argmax()
    chance = max(3 * references[:, widest].std(ddof=1), _LEAST_GAIN, _CUTTING_SHARE * gaps[widest])
    suggested = int(counts[np.argmax(gaps >= gaps[widest] - chance)])
    return Elbow(counts, inertia, inertia[0] * np.exp(references.mean(axis=0)), suggested)


def _log_shares(inertia: Array) -> Array:
    return np.log((inertia / inertia[0]).clip(min=1e-20))
