"""Nearest-neighbour classification and regression."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin

from sevenfold.core.jit import borrowing_kernel
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.types import Array
from sevenfold.core.validation import class_codes, numeric_target
from sevenfold.neighbors.base import BaseNeighbors

_EQUAL = np.empty((0, 0))


@borrowing_kernel
def _tally(votes: Array, weights: Array, shares: Array) -> None:
    for row in range(len(votes)):
        for place in range(votes.shape[1]):
            shares[row, votes[row, place]] += weights[row, place] if len(weights) else 1.0
        for code in range(0 if len(weights) else shares.shape[1]):
            shares[row, code] /= votes.shape[1]


class KNeighborsClassifier(ClassifierMixin, BaseNeighbors):
    """The vote of the nearest training rows.

    Among equally distant rows the earlier is nearer, and a tied vote goes to the first class.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : {"uniform", "distance"} or callable, default="uniform"
        Equal votes, votes in inverse proportion to distance, or a function of the distances.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        How to search; the neighbours are the same. Both kinds of tree mean a k-d tree.
    leaf_size : int, default=30
        The most rows in a leaf of the tree.
    p : float, default=2
        The order of the "minkowski" metric, at least 1.
    metric : {"minkowski", "euclidean", "manhattan", "chebyshev", "cosine"}, default="minkowski"
    n_jobs : int, default=None
        Threads; None is all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    codes_ : ndarray of shape (n_samples,)
        Each training row's place in `classes_`.
    index_ : NeighborIndex
        The training rows, arranged for search.
    effective_metric_ : str
    n_samples_fit_ : int
    n_features_in_ : int

    Examples
    --------
    >>> from sevenfold import KNeighborsClassifier
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> model.predict_proba([[0.9]]).round(2)
    array([[0.67, 0.33]])
    """

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the vote."""
        return self._answer(X, decide=False)

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        super().check_state()
        require_array(self.codes_, "codes_", np.int64, self.n_samples_fit_)
        require_indices(self.codes_, "codes_", len(self.classes_))

    def _keep_targets(self, y: Any, n_rows: int) -> None:
        self.classes_, self.codes_ = class_codes(y, n_rows)

    def _combine(self, found: Array, weights: Array | None) -> Array:
        shares = np.zeros((len(found), len(self.classes_)))
        _tally(self.codes_[found], _EQUAL if weights is None else weights, shares)
        return shares

    def _decide(self, combined: Array) -> Array:
        return self.classes_[combined.argmax(axis=1)]


class KNeighborsRegressor(MultiOutputMixin, RegressorMixin, BaseNeighbors):
    """The mean target of the nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : {"uniform", "distance"} or callable, default="uniform"
        Equal weights, weights in inverse proportion to distance, or a function of the distances.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        How to search; the neighbours are the same. Both kinds of tree mean a k-d tree.
    leaf_size : int, default=30
        The most rows in a leaf of the tree.
    p : float, default=2
        The order of the "minkowski" metric, at least 1.
    metric : {"minkowski", "euclidean", "manhattan", "chebyshev", "cosine"}, default="minkowski"
    n_jobs : int, default=None
        Threads; None is all cores.

    Attributes
    ----------
    targets_ : ndarray of shape (n_samples,) or (n_samples, n_targets)
    index_ : NeighborIndex
        The training rows, arranged for search.
    effective_metric_ : str
    n_samples_fit_ : int
    n_features_in_ : int

    Examples
    --------
    >>> from sevenfold import KNeighborsRegressor
    >>> KNeighborsRegressor(2).fit([[0], [1], [2], [3]], [0, 0, 1, 1]).predict([[1.5]])
    array([0.5])
    """

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        super().check_state()
        require(self.targets_.dtype == np.float64 and self.targets_.ndim in (1, 2), "targets_")
        require(len(self.targets_) == self.n_samples_fit_, "targets_")

    def _keep_targets(self, y: Any, n_rows: int) -> None:
        self.targets_ = numeric_target(y, n_rows, multi_output=True).copy()

    def _combine(self, found: Array, weights: Array | None) -> Array:
        if weights is None:
            return np.einsum("ik...->i...", self.targets_[found]) / found.shape[1]
        return np.einsum("ik,ik...->i...", weights, self.targets_[found])
