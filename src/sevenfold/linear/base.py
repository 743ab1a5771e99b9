"""What the linear estimators share: prediction from `coef_` and `intercept_`."""

import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning

from sevenfold.core.errors import InputError
from sevenfold.core.jit import kernel
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import map_threads, row_blocks, serial
from sevenfold.core.types import Array
from sevenfold.core.validation import (
    check_number,
    class_codes,
    fit_features,
    kernel_ready,
    predict_features,
    row_weights,
)
from sevenfold.core.weights import class_weights


def linear_scores(X: Array, coef: Array, intercept: Array) -> Array:
    """A column of scores for each row of `coef`; a flat array if there is only one."""
    scores = X @ (coef[0] if coef.shape[:-1] == (1,) else coef.T)
    scores += intercept
    return scores


def checked_scores(estimator: Any, X: Any) -> Array:
    """`linear_scores` of a fitted estimator for rows that have not been checked yet."""
    # A gap or an infinity shows in the scores, which are far fewer to look through than X.
    rows = predict_features(estimator, X, check_finite=False)
    with np.errstate(invalid="ignore"):
        scores = linear_scores(rows, estimator.coef_, estimator.intercept_)
    if not math.isfinite(np.vdot(scores, scores)):
        predict_features(estimator, X)
    return scores


@kernel
def _fill_winners(products: Array, intercept: Array, winners: Array) -> bool:
    """Each row's best class; returns whether all products were finite."""
    # A single score stands for the second class, against 0 for the first.
    first, total = int(len(intercept) == 1), 0.0
    for row in range(len(products)):
        best, winner = (0.0 if first else -np.inf), 0
        for column in range(len(intercept)):
            total += products[row, column]
            score = products[row, column] + intercept[column]
            winner = column + first if score > best else winner
            best = score if score > best else best
        winners[row] = winner
    return math.isfinite(total)


def winning_classes(estimator: Any, X: Any, n_jobs: int | None = None) -> Array:
    """The class with the highest of `checked_scores`, in blocks that stay in the cache."""
    rows = predict_features(estimator, X, check_finite=False)
    coef, intercept = estimator.coef_.T, kernel_ready(estimator.intercept_)
    require(coef.shape[1:] == intercept.shape, "intercept_")
    winners = np.empty(len(rows), np.int64)

    def fill(block: slice) -> bool:
        with np.errstate(invalid="ignore"):
            return _fill_winners(np.dot(rows[block], coef), intercept, winners[block])

    if not all(map_threads(fill, row_blocks(len(rows), 2**18 // rows.shape[1] + 64), n_jobs)):
        predict_features(estimator, X)
    return estimator.classes_[winners]


def output_classes(n_classes: int) -> Array:
    """The class that each output stands for: two classes need only one output."""
    return np.arange(n_classes == 2, n_classes)


def stacked(models: Iterable[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The coefficients and intercepts of separately fitted outputs, as those of one model."""
    coefs, intercepts = zip(*models, strict=True)
    return np.concatenate(coefs), np.concatenate(intercepts)


def solver_tolerance(estimator: Any, default: float) -> float:
    """The estimator's `tol` as a number, after checking it and `max_iter`."""
    check_number("max_iter", estimator.max_iter, at_least=1, whole=True)
    tol = default if estimator.tol in ("auto", None) else estimator.tol
    check_number("tol", tol, at_least=0)
    return max(tol, 1e-13)  # rounding error keeps a slope from getting any nearer to zero


def warn_unconverged(estimator: Any) -> None:
    message = (
        f"{type(estimator).__name__} had not converged after max_iter={estimator.max_iter} "
        "steps; raise max_iter or tol"
    )
    warnings.warn(message, ConvergenceWarning, stacklevel=2)


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """A classifier with one linear score a class, or a single one for the second of two."""

    class_weight: Any
    n_jobs: int | None
    classes_: Array
    coef_: Array
    intercept_: Array

    def decision_function(self, X: Any) -> Array:
        """Each row's score for each class; with two classes, for the second only."""
        return checked_scores(self, X)

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        return winning_classes(self, X, self.n_jobs)

    def check_state(self) -> None:
        """Refuse loaded state whose parts do not fit together."""
        require(len(self.classes_) >= 2, "classes_")
        n_outputs = len(output_classes(len(self.classes_)))
        require_array(self.coef_, "coef_", np.float64, n_outputs, self.n_features_in_)
        require_array(self.intercept_, "intercept_", np.float64, n_outputs)

    def _training_set(self, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Array, Array]:
        """The checked rows, their class codes and their weights. Sets `classes_`."""
        with serial():  # BLAS's threads would keep spinning on the cores that ours need next
            X = fit_features(self, X)
        self.classes_, codes = class_codes(y, len(X))
        if len(self.classes_) < 2:
            raise InputError(f"y holds only one class ({self.classes_[0]}); two are needed")
        return X, codes, self._weights(codes, sample_weight)

    def _weights(self, codes: Array, sample_weight: Any) -> Array:
        weights = row_weights(sample_weight, len(codes))
        if self.class_weight is None:
            return weights
        by_class = class_weights(self.class_weight, self.classes_, codes, weights)
        return row_weights(weights * by_class[codes], len(codes))
