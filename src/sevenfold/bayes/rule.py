"""Priors, costs and rejection around any probabilistic classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, column_or_1d, get_tags
from sklearn.utils.validation import check_is_fitted

from sevenfold.bayes.decisions import (
    cheapest_class,
    checked_costs,
    checked_priors,
    dont_know_label,
    labels_or_dont_know,
    shift_priors,
)
from sevenfold.bayes.fisher import LinearDiscriminantAnalysis
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.validation import check_number, row_weights
from sevenfold.core.weights import class_weights


class DecisionRule(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Turn a classifier's probabilities into the decisions that a situation calls for.

    Parameters
    ----------
    estimator : classifier with `predict_proba`, default=None
        It is cloned and fitted; wrap one that is already fitted in scikit-learn's
        `FrozenEstimator`. None is `LinearDiscriminantAnalysis()`.
    priors : array of shape (n_classes,), "uniform" or None, default=None
        The classes' shares among new rows, where they differ from those trained with.
    costs : array of shape (n_classes, n_classes) or None, default=None
        `costs[true][predicted]`, in the order of `classes_`. The answer is the one with the
        least expected cost.
    reject : float or None, default=None
        Answer "don't know" where no class has at least this probability.
    dont_know : any label, default=None
        That answer. By default the text "don't know", or -1 if the classes are numbers (one
        below the lowest, if -1 is a class).

    Attributes
    ----------
    estimator_ : the fitted classifier
    classes_ : ndarray of shape (n_classes,)
    trained_priors_ : ndarray of shape (n_classes,)
        The classifier's own priors if it states them, else the classes' weighted shares in `y`.
    priors_ : ndarray of shape (n_classes,)
    costs_ : ndarray of shape (n_classes, n_classes) or None
    dont_know_ : the label of a rejected row

    Examples
    --------
    >>> X, y = [[0], [2], [4], [3], [5], [7]], ["fine"] * 3 + ["ill"] * 3
    >>> DecisionRule(reject=0.8).fit(X, y).predict([[0], [3], [7]]).tolist()
    ['fine', "don't know", 'ill']
    >>> DecisionRule(costs=[[0, 1], [10, 0]]).fit(X, y).predict([[0], [3], [7]]).tolist()
    ['fine', 'ill', 'ill']
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        priors: Any = None,
        costs: Any = None,
        reject: float | None = None,
        dont_know: Any = None,
    ) -> None:
        self.estimator = estimator
        self.priors = priors
        self.costs = costs
        self.reject = reject
        self.dont_know = dont_know

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit the classifier, passing on `fit_params` such as `sample_weight`."""
        if self.reject is not None:
            check_number("reject", self.reject, at_least=0, at_most=1)
        estimator = clone(self._unfitted())
        if not hasattr(estimator, "predict_proba"):
            raise InputError(f"{type(estimator).__name__} has no predict_proba to decide from")
        self.estimator_ = estimator.fit(X, y, **fit_params)
        self.classes_ = np.asarray(self.estimator_.classes_)
        n_classes = len(self.classes_)
        self.trained_priors_ = self._trained_priors(
            column_or_1d(y), fit_params.get("sample_weight")
        )
        priors = self.trained_priors_ if self.priors is None else self.priors
        uniform = isinstance(priors, str) and priors == "uniform"
        self.priors_ = checked_priors(np.ones(n_classes) if uniform else priors, n_classes)
        self.costs_ = None if self.costs is None else checked_costs(self.costs, n_classes)
        self.dont_know_ = (
            dont_know_label(self.classes_) if self.dont_know is None else self.dont_know
        )
        return self

    def predict_proba(self, X: Any) -> Array:
        """The classifier's probabilities under the new priors."""
        check_is_fitted(self, "estimator_")
        probabilities = self.estimator_.predict_proba(X)
        if self.priors is None:
            return probabilities
        return shift_priors(probabilities, self.trained_priors_, self.priors_)

    def predict(self, X: Any) -> Array:
        """The cheapest answer for each row, or `dont_know_`."""
        probabilities = self.predict_proba(X)
        codes = cheapest_class(probabilities, self.costs_)
        if self.reject is None:
            return self.classes_[codes]
        rejected = probabilities.max(axis=1) < self.reject
        return labels_or_dont_know(self.classes_, codes, rejected, self.dont_know_)

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._unfitted()).input_tags
        return tags

    def _unfitted(self) -> Any:
        return LinearDiscriminantAnalysis() if self.estimator is None else self.estimator

    def _trained_priors(self, y: Array, sample_weight: Any) -> Array:
        learner = self.estimator_[-1] if isinstance(self.estimator_, Pipeline) else self.estimator_
        for name in ("priors_", "class_prior_"):
            if hasattr(learner, name):
                return np.asarray(getattr(learner, name), np.float64)
        known = np.isin(y, self.classes_)
        order = np.argsort(self.classes_)
        codes = order[np.searchsorted(self.classes_, y[known], sorter=order)]
        weights = row_weights(sample_weight, len(y))[known]
        class_weight = getattr(learner, "class_weight", None)
        if class_weight == "balanced_subsample":
            class_weight = "balanced"
        masses = np.bincount(codes, weights, len(self.classes_))
        masses *= class_weights(class_weight, self.classes_, codes, weights)
        return masses / masses.sum()
