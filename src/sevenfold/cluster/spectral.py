"""Spectral clustering: k-means on the smoothest functions of a graph of the rows."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator, ClusterMixin

from sevenfold.cluster.agglomerative import AgglomerativeClustering, numbered_as_met
from sevenfold.cluster.graphs import embedding, neighbour_graph
from sevenfold.cluster.kmeans import KMeans
from sevenfold.core.distances import Kernel, Reference, kernel_matrix
from sevenfold.core.errors import InputError
from sevenfold.core.search import NeighborIndex
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_choice, check_number, fit_features, generator

# A piece of the graph with less than this share of an average cluster's rows is a stray.
_STRAY_SHARE = 0.01
_LANDMARKS = 2_000
_KMEANS_ROWS = 10_000


class SpectralClustering(ClusterMixin, BaseEstimator):
    """Clusters of any shape, such as rings: sets of rows with few links to the other rows.

    Parameters
    ----------
    n_clusters : int, default=8
    affinity : {"nearest_neighbors", "rbf", "precomputed"}, default="nearest_neighbors"
        What links rows. The default is sparse and needs no scale. "rbf", the default in
        scikit-learn, links all pairs. With "precomputed", `X` is a square array of affinities.
    n_neighbors : int, default=10
        Each row is linked to this many nearest rows, itself included.
    gamma : float, default=1.0
        For "rbf": a link weighs exp(-gamma * squared distance).
    n_init : int, default=10
        The starts of k-means on the eigenvectors.
    assign_labels : {"kmeans"}, default="kmeans"
        Accepted so that code written for scikit-learn runs.
    random_state : int, generator or None, default=None
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
    n_connected_components_ : int
        The pieces of the graph. If they outnumber the clusters, the nearest are joined.

    Examples
    --------
    >>> angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    >>> ring = np.column_stack([np.cos(angles), np.sin(angles)])
    >>> labels = SpectralClustering(2).fit_predict(np.vstack([ring, 3 * ring]))
    >>> set(labels[:100].tolist()), set(labels[100:].tolist())
    ({0}, {1})
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        affinity: str = "nearest_neighbors",
        n_neighbors: int = 10,
        gamma: float = 1.0,
        n_init: int = 10,
        assign_labels: str = "kmeans",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.gamma = gamma
        self.n_init = n_init
        self.assign_labels = assign_labels
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters of `X`."""
        check_number("n_clusters", self.n_clusters, at_least=1, whole=True)
        check_number("n_neighbors", self.n_neighbors, at_least=2, whole=True)
        check_number("n_init", self.n_init, at_least=1, whole=True)
        check_choice("affinity", self.affinity, ("nearest_neighbors", "rbf", "precomputed"))
        check_choice("assign_labels", self.assign_labels, ("kmeans",))
        X, rng = fit_features(self, X), generator(self.random_state)
        with thread_budget(self.n_jobs):
            graph, node_of_row = self._graph(X)
            if (n_nodes := graph.shape[0]) < self.n_clusters:
                raise InputError(
                    f"n_clusters={self.n_clusters} is more than the {n_nodes} distinct rows "
                    f"among n_samples={len(X)}"
                )
            # On a symmetric graph the strong components are the same, and need no transpose.
            self.n_connected_components_, pieces = connected_components(graph, connection="strong")
            sizes = np.bincount(pieces[node_of_row])
            solid = (sizes >= _STRAY_SHARE * len(X) / self.n_clusters)[pieces]
            if self.affinity == "precomputed" or np.count_nonzero(solid) < self.n_clusters:
                solid[:] = True
            labels = np.full(n_nodes, -1)
            graph = graph if solid.all() else graph[solid][:, solid]
            labels[solid] = self._split(graph, numbered_as_met(pieces[solid]), rng)
            labels = labels[node_of_row]
            if self.affinity == "precomputed":
                labels = _largest_apart(labels, self.n_clusters)
            else:
                labels = _joined(X, labels, self.n_clusters, rng)
        self.labels_ = numbered_as_met(labels)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity == "precomputed"
        return tags

    def _graph(self, X: Array) -> tuple[sparse.csr_array, Array]:
        if self.affinity == "nearest_neighbors":
            return neighbour_graph(X, self.n_neighbors, self.n_jobs)
        if self.affinity == "rbf":
            kernel = Kernel.checked("rbf", self.gamma, 0, 0.0)
            links = kernel_matrix(kernel, X, Reference(X), self.n_jobs)
        elif X.shape[1] == len(X) and X.min() >= 0:
            links = (X + X.T) / 2
        else:
            raise InputError("precomputed affinities must be a square array without negatives")
        np.fill_diagonal(links, 0)
        return sparse.csr_array(links), np.arange(len(X))

    def _split(self, graph: sparse.csr_array, pieces: Array, rng: np.random.Generator) -> Array:
        """Labels for at least `n_clusters` clusters."""
        if pieces.max() + 1 >= self.n_clusters:
            return pieces
        places = embedding(graph, pieces, self.n_clusters, rng)
        kmeans = KMeans(self.n_clusters, n_init=self.n_init, random_state=rng, n_jobs=self.n_jobs)
        return kmeans.fit(rng.permutation(places)[:_KMEANS_ROWS]).predict(places)


def _largest_apart(labels: Array, n_clusters: int) -> Array:
    """With no distances to go by, the smallest pieces share the last cluster."""
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return np.minimum(ranks, n_clusters - 1)[labels]


def _joined(X: Array, labels: Array, n_clusters: int, rng: np.random.Generator) -> Array:
    """Join the nearest pieces until `n_clusters` are left; strays (-1) follow the nearest row."""
    if labels.max() >= n_clusters:
        rows = rng.permutation(np.flatnonzero(labels >= 0))
        first_of_each = rows[np.unique(labels[rows], return_index=True)[1]]
        rows = np.concatenate([first_of_each, rows[:_LANDMARKS]])
        gaps = Reference(X[rows]).euclidean(X[rows])
        gaps[labels[rows, None] == labels[rows]] = 0
        tree = AgglomerativeClustering(n_clusters, linkage="single", metric="precomputed").fit(gaps)
        labels = np.where(labels >= 0, tree.labels_[labels], -1)
    if (stray := labels < 0).any():
        index = NeighborIndex.build(X[~stray])
        labels[stray] = labels[~stray][index.query(X[stray], 1)[1][:, 0]]
    return labels
