"""Hierarchical clustering: SciPy's linkage, cut by count or by level."""

from typing import Any, Self

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.base import BaseEstimator, ClusterMixin

from sevenfold.cluster.kmeans import KMeans
from sevenfold.core.convergence import unconverged_allowed
from sevenfold.core.distances import Reference
from sevenfold.core.errors import InputError
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import (
    check_choice,
    check_fitted,
    check_number,
    fit_features,
    generator,
)

LINKAGES = ("ward", "centroid", "average", "single", "complete")

_SCIPY_METRIC = {"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock"}
_METRICS = ("euclidean", "manhattan", "cosine", "precomputed", "cityblock", "l1", "l2")
_SUMMARY_LEAVES = 1_000
_ROWS_PER_LEAF = 30
_BAND_ROWS = 128
_PRODUCT_WORTHY = 40_000


class AgglomerativeClustering(ClusterMixin, BaseEstimator):
    """Joins the two nearest clusters until one is left, and cuts that tree.

    Parameters
    ----------
    n_clusters : int or None, default=2
        Cut into this many clusters. None if `distance_threshold` is given.
    linkage : {"ward", "centroid", "average", "single", "complete"}, default="ward"
        The distance between clusters: the rise in variance, the distance between their means,
        or the mean, least or greatest distance between their rows.
    metric : {"euclidean", "manhattan", "cosine", "precomputed"}, default="euclidean"
        "ward" and "centroid" need "euclidean".
    distance_threshold : float or None, default=None
        Cut at this level: clusters this far apart, or farther, are not joined.
    max_rows : int or None, default=20000
        The tree takes 8 bytes for each entry of a square table of the rows. More rows than this
        are first summarised by up to 1,000 k-means centres, which become its leaves.
    compute_full_tree, compute_distances : default="auto", False
        Accepted so that code written for scikit-learn runs. Both are always computed.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
    n_clusters_, n_leaves_ : int
    linkage_matrix_ : ndarray of shape (n_leaves_ - 1, 4)
        The tree in SciPy's form, which `scipy.cluster.hierarchy.dendrogram` draws.
    children_, distances_ : ndarray
        The two nodes of each join, and its level.
    leaf_of_row_ : ndarray of shape (n_rows,)
    leaf_centers_ : ndarray or None
        The centres that stand for the rows, if those were summarised.

    Examples
    --------
    >>> model = AgglomerativeClustering(2, linkage="single").fit([[0], [1], [5], [20]])
    >>> model.labels_.tolist(), model.cut(level=2).tolist()
    ([0, 0, 0, 1], [0, 0, 1, 2])
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        linkage: str = "ward",
        metric: str = "euclidean",
        distance_threshold: float | None = None,
        max_rows: int | None = 20_000,
        compute_full_tree: bool | str = "auto",
        compute_distances: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.metric = metric
        self.distance_threshold = distance_threshold
        self.max_rows = max_rows
        self.compute_full_tree = compute_full_tree
        self.compute_distances = compute_distances
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the whole tree of `X`, and cut it."""
        check_choice("linkage", self.linkage, LINKAGES)
        check_choice("metric", self.metric, _METRICS)
        _check_cut(self.n_clusters, self.distance_threshold, "distance_threshold")
        metric = _SCIPY_METRIC.get(self.metric, self.metric)
        if self.linkage in ("ward", "centroid") and metric != "euclidean":
            raise InputError(f"linkage={self.linkage!r} needs metric='euclidean'")
        if self.max_rows is not None:
            check_number("max_rows", self.max_rows, at_least=2, whole=True)
        X = fit_features(self, X)
        if len(X) < 2:
            raise InputError("a tree needs two rows or more, but n_samples=1")
        self.leaf_of_row_, self.leaf_centers_ = np.arange(len(X)), None
        if metric != "precomputed" and self.max_rows and len(X) > self.max_rows:
            if metric == "cosine":  # only directions count
                X = X / np.linalg.norm(X, axis=1, keepdims=True).clip(min=1e-300)
            X, self.leaf_of_row_ = _summary(X, min(self.max_rows, _SUMMARY_LEAVES), self.n_jobs)
            self.leaf_centers_ = X
        distances = _condensed(X, metric, self.n_jobs)
        try:
            tree = hierarchy.linkage(distances, self.linkage) if len(X) > 1 else np.empty((0, 4))
        except ValueError as error:
            cause = "a row of zeros" if metric == "cosine" else "values too large to square"
            raise InputError(f"the distances are not finite: X holds {cause}") from error
        self.linkage_matrix_: Array = tree
        self.labels_ = self.cut(self.n_clusters, level=self.distance_threshold)
        self.n_clusters_ = int(self.labels_.max()) + 1
        return self

    def cut(self, n_clusters: int | None = None, *, level: float | None = None) -> Array:
        """The rows' labels under another cut of the same tree, numbered as they first occur."""
        check_fitted(self)
        _check_cut(n_clusters, level, "level")
        n_leaves = self.n_leaves_
        if n_clusters is None:
            # Centroids can come nearer by a join, which then must wait for those before it.
            n_joins = int(np.count_nonzero(np.maximum.accumulate(self.distances_) < level))
        elif (n_joins := n_leaves - int(n_clusters)) < 0:
            raise InputError(f"n_clusters={n_clusters} is more than the tree's {n_leaves} leaves")
        roots = np.arange(n_leaves + n_joins)
        roots[self.children_[:n_joins]] = roots[n_leaves:, None].copy()
        for _ in range(n_joins.bit_length()):
            roots = roots[roots]
        return numbered_as_met(roots[self.leaf_of_row_])

    @property
    def n_leaves_(self) -> int:
        return len(self.linkage_matrix_) + 1

    @property
    def children_(self) -> Array:
        return self.linkage_matrix_[:, :2].astype(np.intp)

    @property
    def distances_(self) -> Array:
        return self.linkage_matrix_[:, 2]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags


def numbered_as_met(labels: Array) -> Array:
    """The same partition with the labels 0, 1, ... in the order of their first rows."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _check_cut(n_clusters: Any, level: Any, level_name: str) -> None:
    if (n_clusters is None) == (level is None):
        raise InputError(f"exactly one of n_clusters and {level_name} must be None")
    if level is None:
        check_number("n_clusters", n_clusters, at_least=1, whole=True)
    else:
        check_number(level_name, level, at_least=0)


def _summary(X: Array, n_leaves: int, n_jobs: int | None) -> tuple[Array, Array]:
    """Centres that each stand for some rows, and each row's centre."""
    rng = generator(0)
    sample = X[rng.permutation(len(X))[: n_leaves * _ROWS_PER_LEAF]]
    kmeans = KMeans(n_leaves, max_iter=10, random_state=rng, n_jobs=n_jobs)
    with unconverged_allowed():
        used, leaves = np.unique(kmeans.fit(sample).predict(X), return_inverse=True)
    return kmeans.cluster_centers_[used], leaves


def _condensed(X: Array, metric: str, n_jobs: int | None) -> Array:
    """The distances between all pairs of rows, in the order of SciPy's `pdist`."""
    n_rows = len(X)
    if metric == "precomputed":
        if X.shape[1] != n_rows:
            raise InputError(f"precomputed distances must be square, not of shape {X.shape}")
        return squareform(X, checks=False)
    if metric != "euclidean" or X.size < _PRODUCT_WORTHY:
        return pdist(X, metric)
    out = np.empty(n_rows * (n_rows - 1) // 2)

    def fill(rows: slice) -> None:
        band = Reference(X[rows.start :]).euclidean(X[rows])
        start = rows.start * (2 * n_rows - rows.start - 1) // 2
        for at, distances in enumerate(band, 1):
            out[start : (start := start + len(distances) - at)] = distances[at:]

    map_threads(fill, row_blocks(n_rows, _BAND_ROWS), n_jobs)
    return out
