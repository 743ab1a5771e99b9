"""Starting centres."""

import math

import numpy as np

from sevenfold.cluster.lloyd import WeightedRows
from sevenfold.core.types import Array

_SAMPLE_ROWS = 2048
_SAMPLE_ENTRIES = 2**18
_SAMPLE_PER_CLUSTER = 32


def random_rows(data: WeightedRows, n_clusters: int, rng: np.random.Generator) -> Array:
    """Rows drawn by weight, without replacement as far as they last."""
    again = int(np.count_nonzero(data.weights)) < n_clusters
    return data.X[rng.choice(len(data.X), n_clusters, again, data.weights / data.weights.sum())]


def spread_rows(data: WeightedRows, n_clusters: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++: of a few rows drawn by squared distance, keep the most useful one."""
    size = min(_SAMPLE_ROWS, _SAMPLE_ENTRIES // len(data.mean))
    rows, weights = _sample(data, max(size, _SAMPLE_PER_CLUSTER * n_clusters), rng)
    # Under each centred row stand 1 and its squared length, so that one product gives distances.
    columns = np.ones((len(data.mean) + 2, len(rows)))
    np.subtract(data.X[rows].T, data.mean[:, None], out=columns[:-2])
    columns[-1] = data.squares[rows]

    def squares_from(picks: Array) -> Array:
        factors = np.multiply(columns[:, picks].T, -2, order="C")
        factors[:, -2], factors[:, -1] = columns[-1, picks], 1
        return factors @ columns

    draws = rng.random((n_clusters, 4 + 2 * int(math.log(n_clusters))))
    chosen = _draw(weights, draws[0, :1]).tolist()
    closest = squares_from(np.array(chosen))[0]
    for uniform in draws[1:]:
        candidates = _draw(weights * np.maximum(closest, 0), uniform)
        squares = squares_from(candidates)
        np.minimum(squares, closest, out=squares)
        best = (squares @ weights).argmin()
        chosen.append(candidates[best])
        closest = squares[best]
    return data.X[rows[chosen]]


def _draw(masses: Array, uniform: Array) -> Array:
    running = masses.cumsum()
    return running.searchsorted((1 - uniform) * running[-1])


def _sample(data: WeightedRows, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Weighted rows that stand for all. Far rows are favoured, so no small far cluster is lost."""
    if len(data.X) <= size:
        rows = np.flatnonzero(data.weights)
        return rows, data.weights[rows]
    favour = 1 + data.squares / (data.mean_variance * len(data.mean) or 1.0)
    rows = _draw(data.weights * favour, (np.arange(size) + rng.random(size)) / size)
    return rows, 1 / favour[rows]
