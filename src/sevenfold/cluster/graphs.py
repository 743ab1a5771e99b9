"""The neighbour graph of a table, and the smoothest functions on it."""

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from sevenfold.core.search import NeighborIndex
from sevenfold.core.types import Array

_DENSE_NODES = 200
_PROBES = 200
_SPARSE_REACH = 3.0
_LIGHTEST = 1e-3
# Two steps reach this many times the nodes of one step in a graph that lies on a surface.
_FLAT_GROWTH = 3.5
_SHIFT = 1e-9
_TOLERANCE = 1e-6


def neighbour_graph(
    X: Array, n_neighbors: int, n_jobs: int | None
) -> tuple[sparse.csr_array, Array]:
    """The graph of the distinct rows, and each row's node. A mutual link counts double.

    Copies of a row share a node, or they would be each other's only neighbours.
    """
    keys = X @ np.random.default_rng(0).normal(size=X.shape[1])
    node_of_row = np.arange(len(X))
    if np.isclose(np.diff(np.sort(keys)), 0, atol=1e-12 * np.abs(keys).max()).any():
        whole_rows = (X + 0.0).view(f"V{X.shape[1] * X.itemsize}").ravel()
        _, first, node_of_row = np.unique(whole_rows, return_index=True, return_inverse=True)
        X = X[first]
    n_nodes, n_others = len(X), min(n_neighbors, len(X)) - 1
    if n_others == 0:
        return sparse.csr_array((n_nodes, n_nodes)), node_of_row
    index = NeighborIndex.build(X, n_jobs=n_jobs)
    distances, others = index.query_own(n_others, n_jobs)
    # In a long table a few rows in nearly empty space would bridge any two clusters.
    reach = distances[:, -1].clip(min=1e-300)
    weights = (_SPARSE_REACH * np.median(reach) / reach).clip(_LIGHTEST**0.5, 1) ** 2
    others = others.astype(np.int32).ravel()
    starts = np.arange(0, len(others) + 1, n_others, dtype=np.int32)
    links = sparse.csr_array((np.repeat(weights / 2, n_others), others, starts), (n_nodes, n_nodes))
    return links + links.T, node_of_row


def embedding(graph: sparse.csr_array, pieces: Array, size: int, rng: np.random.Generator) -> Array:
    """The first `size` eigenvectors of the random walk on a graph of fewer connected `pieces`."""
    n_nodes, n_pieces = len(pieces), int(pieces.max()) + 1
    degrees = graph.sum(axis=1)
    roots = np.sqrt(np.where(degrees > 0, degrees, 1.0))
    walk = graph.copy()
    walk.data /= np.repeat(roots, np.diff(walk.indptr)) * roots[walk.indices]
    # Each piece has an eigenvector of its own, which solvers would miss or mix up.
    known = (pieces == np.arange(n_pieces)[:, None]) * roots
    known /= np.linalg.norm(known, axis=1, keepdims=True)
    wanted = size - n_pieces
    if n_nodes <= max(_DENSE_NODES, 5 * size) or (graph.nnz > n_nodes**2 / 4 and n_nodes < 1000):
        rest = walk.toarray() - 3 * known.T @ known
        found = eigh(rest, subset_by_index=(n_nodes - wanted, n_nodes - 1))[1]
        return np.hstack([known.T, found]) / roots[:, None]

    def without_known(vector: Array) -> Array:
        return vector - (known @ vector) @ known

    identity = sparse.eye_array(n_nodes, format="csr")
    if _is_flat(graph):
        # On a surface the eigenvalues crowd together, but the factors of the Laplacian stay sparse.
        step = splu(
            ((1 + _SHIFT) * identity - walk).T,
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        ).solve
        n_vectors = 2 * wanted + 6
    else:
        step, n_vectors = (identity + walk).dot, 2 * wanted + 20
    operator = LinearOperator(
        graph.shape, lambda v: without_known(step(without_known(v))), dtype=float
    )
    start = without_known(rng.normal(size=n_nodes))
    found = eigsh(operator, wanted, which="LA", v0=start, ncv=n_vectors, tol=_TOLERANCE)[1]
    return np.hstack([known.T, found]) / roots[:, None]


def _is_flat(graph: sparse.csr_array) -> bool:
    n_nodes = graph.shape[0]
    one_step = graph[np.arange(0, n_nodes, 1 + n_nodes // _PROBES)]
    return graph.nnz < n_nodes**2 / 10 and (one_step @ graph).nnz < _FLAT_GROWTH * one_step.nnz
