"""Rosenblatt's perceptron: move the weights towards each row that is classified wrongly."""

import math
from operator import itemgetter
from typing import Any, Self

import numpy as np

from sevenfold.core.chance import shuffle
from sevenfold.core.errors import InputError
from sevenfold.core.intrinsics import pointers, prefetch_rows
from sevenfold.core.jit import borrowing_reduction
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import (
    check_number,
    class_codes,
    fit_features,
    generator,
    predict_features,
)
from sevenfold.linear.base import LinearClassifier, output_classes
from sevenfold.linear.columns import check_squarable
from sevenfold.linear.products import BLOCK_ENTRIES, ROWS_AHEAD

# Nearly separable classes need many passes, each with few corrections, so patience counts both.
_PATIENT_CORRECTIONS = 1000


@borrowing_reduction
def _correct(X: Array, moves: Array, order: Array, bias: float, weights: Array) -> int:
    """One pass of the rule; `moves` is each row's step, with its class's sign. Counts errors."""
    n_features, corrections = X.shape[1], 0
    for i in range(len(order)):
        if i % ROWS_AHEAD == 0:
            coming = order[i + ROWS_AHEAD : i + 2 * ROWS_AHEAD]
            prefetch_rows(pointers((X,))[0], n_features, coming)
            prefetch_rows(pointers((moves,))[0], 1, coming)
        row, score = np.uintp(order[i]), weights[n_features]
        for j in range(n_features):
            score += weights[j] * X[row, j]
        move = moves[row]
        if move * score <= 0 and move != 0:
            corrections += 1
            for j in range(n_features):
                weights[j] += move * X[row, j]
            weights[n_features] += move * bias
    return corrections


@borrowing_reduction
def _misses(X: Array, moves: Array, weights: Array) -> tuple[int, float]:
    """The number of rows on the wrong side, and the total size of their moves."""
    n_features, count, total = X.shape[1], 0, 0.0
    for row in range(len(X)):
        score = weights[n_features]
        for j in range(n_features):
            score += weights[j] * X[row, j]
        is_wrong = (moves[row] * score <= 0) & (moves[row] != 0)
        count += is_wrong
        total += is_wrong * abs(moves[row])
    return count, total


class Perceptron(LinearClassifier):
    """Rosenblatt's error-correcting rule; with more than two classes, each against the rest.

    It finds a separating plane if there is one. If there is none the weights never settle, so it
    stops when the corrections no longer get fewer. Of the weights after each pass and their mean,
    it then keeps those with the fewest errors.

    Parameters
    ----------
    max_iter : int, default=1000
        The most passes over the rows.
    max_errors : int, default=0
        Stop as soon as a pass ends with no more than this many rows classified wrongly.
    tol : float or None, default=1e-3
        The fall in the share of corrected rows that counts as progress. With None, only `max_iter`
        and `max_errors` stop the training, and the last weights are kept.
    n_iter_no_change : int, default=5
        Stop after this many passes, and at least 1,000 corrections, without progress.
    eta0 : float, default=1.0
        The size of a correction.
    fit_intercept : bool, default=True
    shuffle : bool, default=True
        Visit the rows in a new order in each pass.
    class_weight : dict, "balanced" or None, default=None
    random_state : int, Generator or None, default=0
    n_jobs : int, optional
        Threads, one class each; None is all cores.

    Attributes
    ----------
    classes_ : ndarray
    coef_ : ndarray of shape (classes, features), or (1, features) for two classes
    intercept_ : ndarray of shape (classes,) or (1,)
    n_iter_ : int
        The most passes that any class took.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron().fit(X, [0, 0, 0, 1]).predict(X)
    array([0, 0, 0, 1])
    """

    def __init__(
        self,
        *,
        max_iter: int = 1000,
        max_errors: int = 0,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 5,
        eta0: float = 1.0,
        fit_intercept: bool = True,
        shuffle: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_iter = max_iter
        self.max_errors = max_errors
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.eta0 = eta0
        self.fit_intercept = fit_intercept
        self.shuffle = shuffle
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Train from zero weights."""
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        X, codes, weights = self._training_set(X, y, None)
        start = np.zeros((len(output_classes(len(self.classes_))), X.shape[1] + 1))
        return self._train(X, codes, weights, start, self.max_iter)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Make one more pass, over these rows. The first call must list all `classes`."""
        if isinstance(self.class_weight, str):
            raise InputError("partial_fit needs class_weight as a dict: it never sees all the rows")
        if hasattr(self, "coef_"):
            X = predict_features(self, X)
            start = np.column_stack((self.coef_, self.intercept_))
        elif classes is None or len(np.unique(classes)) < 2:
            raise InputError("The first call of partial_fit must list at least two classes")
        else:
            X, self.classes_ = fit_features(self, X), np.unique(classes)
            start = np.zeros((len(output_classes(len(self.classes_))), X.shape[1] + 1))
        present, codes = class_codes(y, len(X))
        if len(strangers := np.setdiff1d(present, self.classes_)):
            raise InputError(f"y holds the class {strangers[0]}, which is not among the classes")
        codes = np.searchsorted(self.classes_, present)[codes]
        return self._train(X, codes, self._weights(codes, None), start, 1)

    def _train(
        self, X: Array, codes: Array, weights: Array | None, table: Array, max_iter: int
    ) -> Self:
        check_number("eta0", self.eta0, above=0, at_most=1e100)
        check_number("max_errors", self.max_errors, at_least=0, whole=True)
        check_number("n_iter_no_change", self.n_iter_no_change, at_least=1, whole=True)
        check_number("tol", self.tol or 0.0, at_least=0)
        outputs = output_classes(len(self.classes_))
        seeds = generator(self.random_state).integers(2**62, size=len(outputs)).tolist()

        def of_output(output: int) -> int:
            moves = np.where(codes == outputs[output], 1.0, -1.0)
            moves *= self.eta0 if weights is None else self.eta0 * weights
            return self._passes(X, moves, table[output], max_iter, seeds[output])

        n_jobs = self.n_jobs if X.size > BLOCK_ENTRIES else 1
        self.n_iter_ = max(map_threads(of_output, range(len(outputs)), n_jobs))
        check_squarable(np.einsum("ij,ij->i", table, table))
        self.coef_, self.intercept_ = table[:, :-1].copy(), table[:, -1].copy()
        return self

    def _passes(self, X: Array, moves: Array, weights: Array, max_iter: int, seed: int) -> int:
        """Train `weights` in place, and return the number of passes."""
        order, bias = np.arange(len(X)), float(self.fit_intercept)
        fewest_corrections, idle_passes, idle_corrections = math.inf, 0, 0
        candidates: list[tuple[float, Array]] = []
        for n_passes in range(1, max_iter + 1):
            if self.shuffle:
                shuffle(order, seed + n_passes)
            corrections = _correct(X, moves, order, bias, weights)
            n_wrong, missed = _misses(X, moves, weights)
            if n_wrong <= self.max_errors:
                return n_passes
            if self.tol is None:
                continue
            candidates.append((missed, weights.copy()))
            idle_passes, idle_corrections = idle_passes + 1, idle_corrections + corrections
            if corrections < fewest_corrections - self.tol * len(X):
                fewest_corrections, idle_passes, idle_corrections = corrections, 0, 0
            if idle_passes >= self.n_iter_no_change and idle_corrections >= _PATIENT_CORRECTIONS:
                break
        if candidates:
            mean = np.mean([trial for _, trial in candidates], axis=0)
            candidates.append((_misses(X, moves, mean)[1], mean))
            weights[:] = min(candidates, key=itemgetter(0))[1]
        return n_passes
