"""What the nearest-neighbour estimators share: the metric, the search and the weights."""

import copy
import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_matrix

from sevenfold.core.errors import InputError
from sevenfold.core.paths import PathEstimator
from sevenfold.core.search import FEW_QUERIES, NeighborIndex
from sevenfold.core.state import require
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Grid
from sevenfold.core.validation import (
    check_choice,
    check_fitted,
    check_number,
    fit_features,
    kernel_ready,
    predict_features,
)

Weights = str | Callable[[Array], Array] | None

_ORDER_OF_METRIC = {
    "euclidean": 2,
    "l2": 2,
    "cosine": 2,
    "manhattan": 1,
    "cityblock": 1,
    "l1": 1,
    "chebyshev": math.inf,
}
_USES_TREE = {"auto": None, "kd_tree": True, "ball_tree": True, "brute": False}


class BaseNeighbors(PathEstimator):
    """Finds and weighs neighbours; the subclasses combine their targets."""

    path_params: ClassVar[tuple[str, ...]] = ("n_neighbors", "weights")

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str = "minkowski",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Keep a copy of the rows, arranged for search."""
        _check_step(self.n_neighbors, self.weights)
        check_choice("algorithm", self.algorithm, _USES_TREE)
        check_choice("metric", self.metric, ("minkowski", *_ORDER_OF_METRIC))
        check_number("leaf_size", self.leaf_size, at_least=1, whole=True)
        p = _ORDER_OF_METRIC.get(self.metric, self.p)
        check_number("p", p, at_least=1)
        X = fit_features(self, X)
        self._keep_targets(y, len(X))
        self.effective_metric_ = self.metric
        if self.metric == "minkowski":
            named = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
            self.effective_metric_ = named.get(p, "minkowski")
        self.index_ = NeighborIndex.build(
            self._placed(X),
            p,
            tree=_USES_TREE[self.algorithm],
            leaf_rows=int(self.leaf_size),
            n_jobs=self.n_jobs,
        )
        return self

    @property
    def n_samples_fit_(self) -> int:
        return len(self.index_.rows)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Distances to each row's nearest training rows, and their numbers, nearest first.

        Without `X` the rows are the training rows, none being its own neighbour.
        """
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_number("n_neighbors", k, at_least=1, whole=True)
        check_fitted(self)
        distances, found = self._nearest(None if X is None else predict_features(self, X), k)
        return (distances, found) if return_distance else found

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> csr_matrix:
        """`kneighbors` as a sparse matrix of ones ("connectivity") or of each "distance"."""
        check_choice("mode", mode, ("connectivity", "distance"))
        distances, found = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(found.size)
        starts = np.arange(len(found) + 1) * found.shape[1]
        return csr_matrix((values, found.ravel(), starts), (len(found), self.n_samples_fit_))

    def predict(self, X: Any) -> Array:
        """The weighted vote or mean of each row's neighbours."""
        return self._answer(X, decide=True)

    def predict_left_out(self, X: Any, y: Any) -> Array:
        """Predict each row from all the others, in one search."""
        run = copy.copy(self).fit(X, y)
        distances, found = run._nearest(None, self.n_neighbors)
        return run._decide(run._combine(found, _weigh(distances, self.weights)))

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        require(isinstance(self.index_, NeighborIndex), "index_")
        self.index_.check_state()
        width = self.n_features_in_ + (self.effective_metric_ == "cosine")
        require(self.index_.rows.shape[1] == width, "index_")

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        wanted = [(step["n_neighbors"], step["weights"]) for step in steps]
        for k, weights in wanted:
            _check_step(k, weights)
        self.fit(X, y)
        X_test, most = predict_features(self, X_test), max(k for k, _ in wanted)

        def combine_each(rows: slice) -> list[Array]:
            distances, found = self._block_neighbors(X_test[rows], most)
            return [self._combine(found[:, :k], _weigh(distances[:, :k], how)) for k, how in wanted]

        parts = map_threads(combine_each, self.index_.blocks(len(X_test), most), self.n_jobs)
        return [np.concatenate(blocks) for blocks in zip(*parts, strict=True)]

    def _answer(self, X: Any, decide: bool) -> Array:
        X = predict_features(self, X, dtype=None)
        _check_step(self.n_neighbors, self.weights)
        if len(X) < FEW_QUERIES:
            return self._answer_block(X, decide)
        blocks = self.index_.blocks(len(X), self.n_neighbors)
        return np.concatenate(
            map_threads(lambda rows: self._answer_block(X[rows], decide), blocks, self.n_jobs)
        )

    def _answer_block(self, X: Array, decide: bool) -> Array:
        distances, found = self._block_neighbors(X, self.n_neighbors)
        combined = self._combine(found, _weigh(distances, self.weights))
        return self._decide(combined) if decide else combined

    def _block_neighbors(self, X: Array, k: int) -> tuple[Array, Array]:
        return self._in_metric(*self.index_.query_block(self._placed(kernel_ready(X)), k))

    def _nearest(self, X: Array | None, k: int) -> tuple[Array, Array]:
        if X is None:
            return self._in_metric(*self.index_.query_own(k, self.n_jobs))
        return self._in_metric(*self.index_.query(self._placed(X), k, self.n_jobs))

    def _in_metric(self, distances: Array, found: Array) -> tuple[Array, Array]:
        return distances**2 / 2 if self.effective_metric_ == "cosine" else distances, found

    def _placed(self, X: Array) -> Array:
        """Under the cosine metric, unit rows; a zero row goes at right angles to all others."""
        if self.effective_metric_ != "cosine":
            return X
        lengths = np.hypot.reduce(X, axis=1, keepdims=True, initial=0)
        return np.hstack([X / np.where(lengths > 0, lengths, 1), lengths == 0])

    def _keep_targets(self, y: Any, n_rows: int) -> None:
        raise NotImplementedError

    def _combine(self, found: Array, weights: Array | None) -> Array:
        """Class shares or mean targets. Each row of `weights` sums to 1; None is equal weights."""
        raise NotImplementedError

    def _decide(self, combined: Array) -> Array:
        return combined


def _check_step(n_neighbors: Any, weights: Any) -> None:
    check_number("n_neighbors", n_neighbors, at_least=1, whole=True)
    if not callable(weights):
        check_choice("weights", weights, ("uniform", "distance", None))


def _weigh(distances: Array, how: Weights) -> Array | None:
    if callable(how):
        weights = np.asarray(how(distances), np.float64)
    elif how == "distance":  # relative to the nearest, so that exact matches take all the weight
        ones = np.ones(distances.shape)
        weights = np.divide(distances[:, :1], distances, out=ones, where=distances > 0)
    else:
        return None
    if weights.shape != distances.shape:
        raise InputError(f"weights must return shape {distances.shape}, not {weights.shape}")
    totals = weights.sum(axis=1, keepdims=True)
    if not (np.isfinite(totals).all() and totals.all()):
        raise InputError("weights must be finite, and not zero for all neighbours of a row")
    return weights / totals
