"""What the classifiers that apply Bayes' rule to class densities have in common."""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin

from sevenfold.bayes.decisions import checked_priors
from sevenfold.core.errors import InputError
from sevenfold.core.losses import class_probabilities, log_sum_exp
from sevenfold.core.moments import ClassMoments, Form, class_moments
from sevenfold.core.partitions import is_partitioned, partition_moments
from sevenfold.core.paths import PathEstimator, best_class
from sevenfold.core.types import Array, Grid
from sevenfold.core.validation import class_codes, fit_features, predict_features

# Scores that differ by less than this share of their size may be ordered by rounding error.
_NEAR_TIE = 1e-7


def log_of(shares: Array) -> Array:
    """The logarithm, with -inf for a share of zero."""
    return np.log(shares, out=np.full(shares.shape, -np.inf), where=shares > 0)


class BayesClassifier(ClassifierMixin, PathEstimator):
    """Predictions from `_scores`, the log of prior times density."""

    priors: Any
    n_jobs: int | None
    classes_: Array

    def decision_function(self, X: Any) -> Array:
        """Log-probabilities up to a constant a row; for two classes, the second's log-odds."""
        scores = self._checked_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        codes = best_class(self._checked_scores(X))
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of `classes_`."""
        return class_probabilities(self._checked_scores(X))

    def _checked_scores(self, X: Any) -> Array:
        return self._scores(predict_features(self, X))

    def _scores(self, X: Array) -> Array:
        """A column a class, or the log-odds of the second of two classes."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _training_rows(self, X: Any, y: Any, as_given: bool = False) -> tuple[Array, Array]:
        """The rows and their class codes; sets `classes_`.

        `as_given` leaves it to `class_moments` to convert and check them, block by block.
        """
        self._check_parameters()
        X = fit_features(self, X, dtype=None if as_given else np.float64, check_finite=not as_given)
        classes, codes = class_codes(y, len(X))
        self._set_classes(classes)
        return X, codes

    def _set_classes(self, classes: Array) -> None:
        if len(classes) < 2:
            raise InputError("y holds only one class; at least two are needed")
        self.classes_ = classes

    def _shares(self, counts: Array) -> Array:
        """The priors for class counts on the last axis. A class without rows gets none."""
        if self.priors is None or (isinstance(self.priors, str) and self.priors == "empirical"):
            shares = counts
        elif isinstance(self.priors, str) and self.priors == "uniform":
            shares = counts > 0
        else:
            shares = checked_priors(self.priors, counts.shape[-1]) * (counts > 0)
        total = shares.sum(axis=-1, keepdims=True)
        if not total.all():
            raise InputError("priors are zero for every class that has rows")
        return shares / total


class MomentClassifier(BayesClassifier):
    """A classifier that is a function of the class moments, which merge over chunks."""

    _form: ClassVar[Form]

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from rows `X` with labels `y`. Dask collections are reduced by partition."""
        if is_partitioned(X) and is_partitioned(y) and hasattr(self, "partial_fit"):
            self._check_parameters()
            classes, moments = partition_moments(self, X, y, self._form)
            self._set_classes(classes)
            self._adopt(moments)
        else:
            self._learn(*self._training_rows(X, y, as_given=True))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add a chunk of rows. The model is the one that `fit` gives on all chunks so far.

        The first call needs all `classes`, unless its chunk holds every one of them.
        """
        self._check_parameters()
        first = not hasattr(self, "moments_")
        X = fit_features(self, X) if first else predict_features(self, X)
        present, codes = class_codes(y, len(X))
        if first:
            self.classes_ = present if classes is None else np.unique(classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError("classes differs from the classes of the first call")
        strangers = present[~np.isin(present, self.classes_)].tolist()
        if strangers or len(self.classes_) < 2:
            cause = f"the new class {strangers[0]!r}" if strangers else "only one class"
            raise InputError(f"y holds {cause}; name all classes in the first call of partial_fit")
        moments = self._moments(X, np.searchsorted(self.classes_, present)[codes])
        self._adopt(moments if first else self.moments_.merged(moments))
        return self

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`, finite even where that rounds to zero."""
        scores = self._checked_scores(X)
        if scores.ndim == 1:
            return -np.logaddexp(0.0, np.column_stack((scores, -scores)))
        return scores - log_sum_exp(scores)[:, None]

    def predict_left_out(self, X: Any, y: Any) -> Array:
        """Each row's class as predicted by a fit to all other rows; this estimator is unchanged.

        One fit serves all rows. Only those for which the closed form does not hold, or that
        it leaves within rounding error of a tie, get a fit of their own.
        """
        model = self._variant({})
        X, codes = model._training_rows(X, y)
        with np.errstate(divide="ignore", invalid="ignore"):
            moments = model._moments(X, codes)
            scores = model._left_out_densities(moments, X, codes)
            scores += model._left_out_log_priors(codes)
            predicted, rows = scores.argmax(axis=1), np.arange(len(X))
            best = scores[rows, predicted]
            scores[rows, predicted] = -np.inf
            clear = best - scores.max(axis=1) > _NEAR_TIE * np.abs(best)
        for row in np.flatnonzero(~clear | (moments.counts[codes] == 1)):
            model._learn(X[rows != row], codes[rows != row])
            predicted[row] = best_class(model._scores(X[row : row + 1]))[0]
        return model.classes_[predicted]

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        X, codes = self._training_rows(X, y)
        scores = self._path_scores(X, codes, predict_features(self, X_test), steps)
        return [class_probabilities(score) for score in scores]

    def _at_each(self, steps: Grid) -> Iterator[Self]:
        """A copy of this estimator with the parameters of each step."""
        for step in steps:
            model = copy.copy(self)
            for name, value in step.items():
                setattr(model, name, value)
            model._check_parameters()
            yield model

    def _moments(self, X: Array, codes: Array) -> ClassMoments:
        return class_moments(X, codes, len(self.classes_), self._form, self.n_jobs)

    def _learn(self, X: Array, codes: Array) -> None:
        self._adopt(self._moments(X, codes))

    def _adopt(self, moments: ClassMoments) -> None:
        self._solve(moments)
        self.moments_: ClassMoments = moments

    def _left_out_log_priors(self, codes: Array) -> Array:
        """For each row, the log-priors that the other rows give."""
        counts = np.bincount(codes)
        return log_of(self._shares(counts - np.eye(len(counts), dtype=np.int64)))[codes]

    def _solve(self, moments: ClassMoments) -> None:
        """Set the fitted attributes."""
        raise NotImplementedError

    def _path_scores(self, X: Array, codes: Array, X_test: Array, steps: Grid) -> list[Array]:
        raise NotImplementedError

    def _left_out_densities(self, moments: ClassMoments, X: Array, codes: Array) -> Array:
        """Each row's class log-densities without it, up to a constant; NaN asks for a refit."""
        raise NotImplementedError
