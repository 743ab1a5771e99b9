"""Where radial neurons and prototypes start: at the centres of clusters."""

import numpy as np

from sevenfold.cluster import KMeans
from sevenfold.core.types import Array
from sevenfold.neural.examples import Examples, thinned

# Training moves the centres anyway, so a rough clustering of some rows is enough.
_ROWS_A_CENTRE = 100
_CLUSTERING_STEPS = 10


def cluster_centres(examples: Examples, rows: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` scaled centres of these rows, a row each; they repeat if the rows are too few."""
    rows = thinned(rows, _ROWS_A_CENTRE * max(count, 10))
    points, weights = examples.scaled(rows), examples.weights[rows]
    if count == 1:
        return np.average(points, axis=0, weights=weights, keepdims=True)
    mix = rng.standard_normal(points.shape[1])
    distinct = np.unique(np.einsum("ij,j->i", points, mix), return_index=True)[1]
    if len(distinct) <= count:
        return points[np.resize(distinct, count)]
    clustering = KMeans(count, n_init=1, max_iter=_CLUSTERING_STEPS, random_state=rng, n_jobs=1)
    return clustering.fit(points, sample_weight=weights).cluster_centers_


def class_centres(examples: Examples, counts: Array, rng: np.random.Generator) -> Array:
    """`counts[c]` centres for each class c, class after class."""
    codes = examples.targets.lookup
    parts = []
    for code in np.flatnonzero(counts):
        rows = examples.rows[codes[examples.rows] == code]
        if not len(rows):  # early stopping has held the whole class out
            rows = np.flatnonzero(codes == code)
        parts.append(cluster_centres(examples, rows, int(counts[code]), rng))
    return np.concatenate(parts)
