"""What the linear estimators share: outputs, weights, and the frame of a classifier."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from sevenfold.core import convergence
from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import serial
from sevenfold.core.types import Array
from sevenfold.core.validation import (
    check_number,
    class_codes,
    fit_features,
    row_weights,
)
from sevenfold.core.weights import class_weights
from sevenfold.linear.prediction import checked_scores, winning_classes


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
    convergence.warn_unconverged(
        f"{type(estimator).__name__} had not converged after max_iter={estimator.max_iter} "
        "steps; raise max_iter or tol"
    )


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
        return winning_classes(self, X)

    def check_state(self) -> None:
        """Refuse loaded state whose parts do not fit together."""
        require(len(self.classes_) >= 2, "classes_")
        n_outputs = len(output_classes(len(self.classes_)))
        require_array(self.coef_, "coef_", np.float64, n_outputs, self.n_features_in_)
        require_array(self.intercept_, "intercept_", np.float64, n_outputs)

    def _training_set(
        self, X: Any, y: Any, sample_weight: Any, check_finite: bool = True
    ) -> tuple[Array, Array, Array | None]:
        """The checked rows, their class codes and their weights, if any. Sets `classes_`."""
        with serial():  # BLAS's threads would keep spinning on the cores that ours need next
            X = fit_features(self, X, check_finite=check_finite)
        self.classes_, codes = class_codes(y, len(X))
        if len(self.classes_) < 2:
            raise InputError(f"y holds only one class ({self.classes_[0]}); two are needed")
        return X, codes, self._weights(codes, sample_weight)

    def _weights(self, codes: Array, sample_weight: Any) -> Array | None:
        if sample_weight is None and self.class_weight is None:
            return None
        weights = row_weights(sample_weight, len(codes))
        by_class = class_weights(self.class_weight, self.classes_, codes, weights)
        return row_weights(weights * by_class[codes], len(codes))
