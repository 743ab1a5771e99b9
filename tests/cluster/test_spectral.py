import tracemalloc

import numpy as np
import pytest
from scipy.linalg import eigh, subspace_angles
from sklearn import cluster
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel

from sevenfold import SpectralClustering
from sevenfold.cluster.graphs import embedding, neighbour_graph
from sevenfold.core.errors import InputError
from tests.support import blobs


def rings(n_rows, noise=0.05):
    return make_circles(n_rows, noise=noise, factor=0.5, random_state=0)


def test_two_rings_of_100_000_points_in_little_memory():
    X, y = rings(100_000, noise=0.06)  # their tails meet
    tracemalloc.start()
    labels = SpectralClustering(2, random_state=0).fit_predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert adjusted_rand_score(y, labels) > 0.999
    assert peak < 200e6


@pytest.mark.parametrize("shape", [(120, 3), (500, 2), (500, 10)], ids=["dense", "flat", "deep"])
def test_each_solver_finds_the_eigenvectors_of_the_random_walk(shape):
    rng = np.random.default_rng(0)
    graph = neighbour_graph(rng.normal(size=shape), 10, 1)[0]
    exact = eigh(graph.toarray(), np.diag(graph.sum(axis=1)))[1][:, -4:]
    found = embedding(graph, np.zeros(shape[0], int), 4, rng)
    assert subspace_angles(found, exact).max() < 1e-3


@pytest.mark.parametrize("affinity", ["nearest_neighbors", "rbf", "precomputed"])
def test_the_clusters_are_scikit_learns(affinity):
    X = blobs(300, distance=3)[0]
    X = rbf_kernel(X, gamma=0.3) if affinity == "precomputed" else X
    settings = {"affinity": affinity, "gamma": 0.3, "random_state": 0}
    kinds = SpectralClustering, cluster.SpectralClustering
    assert adjusted_rand_score(*(kind(3, **settings).fit_predict(X) for kind in kinds)) > 0.97


def test_spare_pieces_of_the_graph_join_the_nearest():
    X, y = rings(4_000, noise=0.02)
    kept = np.abs(X[:, 0]) > 0.1  # breaks each ring in two
    stray = [1.4, 0] + 0.001 * np.random.default_rng(0).normal(size=(12, 2))
    model = SpectralClustering(2, random_state=0).fit(np.vstack([X[kept], stray]))
    assert model.n_connected_components_ == 5
    assert adjusted_rand_score(np.r_[y[kept], [0] * 12], model.labels_) == 1


def test_copies_of_rows_do_not_break_up_the_graph():
    X, y = rings(400, noise=0.03)
    labels = SpectralClustering(2).fit_predict(np.repeat(X, 15, axis=0))
    assert adjusted_rand_score(np.repeat(y, 15), labels) == 1
    with pytest.raises(InputError, match="more than the 2 distinct rows"):
        SpectralClustering(3).fit(np.tile(np.eye(2), (9, 1)))
