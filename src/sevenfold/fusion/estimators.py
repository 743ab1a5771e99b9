"""Several classifiers or regressors that answer as one."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from sevenfold.core.errors import InputError
from sevenfold.core.losses import class_probabilities
from sevenfold.core.types import Array
from sevenfold.core.validation import class_codes, numeric_target, row_weights
from sevenfold.fusion.base import Fusion, side_by_side
from sevenfold.fusion.combiners import normalised, product, squared_errors
from sevenfold.linear import LogisticRegression, Ridge
from sevenfold.trees import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)


class FusionClassifier(ClassifierMixin, Fusion):
    """Combine the answers of several classifiers.

    Whatever a rule learns, it learns from out-of-fold answers: on its own training rows a member
    that overfits looks the best of all.

    Parameters
    ----------
    estimators : list of (str, classifier), optional
        Any scikit-learn classifiers or pipelines, which get `X` as it is given. "drop" leaves one
        out. By default logistic regression, a random forest and gradient boosting.
    rule : str, default "weighted_mean"
        Of the probabilities: "mean", "weighted_mean", "median" or "product". Of the predicted
        classes: "vote", "weighted_vote" or "bks" (behaviour knowledge space, a table over the
        joint answers). "best" keeps the member with the least error, "stacking" trains
        `final_estimator`, and "gating" weighs the members anew in each region of the input.
    weights : array of one number a member, optional
        For the weighted rules, which otherwise learn them.
    final_estimator : classifier, optional
        The combiner of "stacking"; logistic regression by default.
    n_regions : int, default 8
        The most regions that "gating" makes.
    cv : int, splitter or list of (train, test), default 5
        A number gives shuffled, stratified folds.
    random_state : int, Generator or None, default 0
        Seeds the folds and the default members.
    n_jobs : int, optional
        Threads that fit members and folds; all cores by default.

    Attributes
    ----------
    classes_, class_prior_ : ndarray
        The classes and their shares of the training rows.
    estimators_, names_, named_estimators_
        The members, fitted to all rows.
    rule_ : str
        The rule that was fitted.
    weights_ : ndarray
        Each member's weight; equal where the rule uses none.
    combiner_ : classifier, KnowledgeSpace, Gate or None
        What "stacking", "bks" or "gating" has learnt.
    cv_losses_ : ndarray or None
        Each member's out-of-fold error rate, if the rule needed folds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sevenfold import DecisionTreeClassifier, LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> members = [("line", LogisticRegression()), ("tree", DecisionTreeClassifier(max_depth=2))]
    >>> FusionClassifier(members, rule="stacking").fit(X, y).predict(X[[0, 60, 120]]).tolist()
    [0, 1, 2]
    """

    rules = (
        "best",
        "mean",
        "weighted_mean",
        "vote",
        "weighted_vote",
        "median",
        "product",
        "stacking",
        "bks",
        "gating",
    )

    def predict_proba(self, X: Any) -> Array:
        """Class probabilities; under the two votes, each class's share of the votes."""
        return self._scores(X)

    def predict(self, X: Any) -> Array:
        """The likeliest class, the first of them in a tie; under "stacking", the combiner's."""
        if getattr(self, "rule_", None) == "stacking":
            return self.combiner_.predict(side_by_side(self._answers(X)))
        winner = self._combined(X).argmax(axis=1)
        return self.classes_[winner]

    def _scores(self, X: Any) -> Array:
        return normalised(self._combined(X))

    def _default_members(self) -> dict[str, Any]:
        return {
            "linear": LogisticRegression(),
            "forest": RandomForestClassifier(random_state=self.random_state),
            "boosting": GradientBoostingClassifier(random_state=self.random_state),
        }

    def _read_target(self, y: Any, row_params: dict[str, Array]) -> tuple[Array, Array]:
        self.classes_, codes = class_codes(y, len(np.asarray(y)))
        counts = np.bincount(codes, row_weights(row_params.get("sample_weight"), len(codes)))
        if np.count_nonzero(counts) < 2:
            raise InputError("y has only one class with a sample_weight above 0; two are needed")
        self.class_prior_ = counts / counts.sum()
        return self.classes_[codes], np.eye(len(self.classes_))[codes]

    def _answer(self, model: Any, X: Any, vote: bool) -> Array:
        if hasattr(model, "predict_proba") and not vote:
            scores = model.predict_proba(X)
        elif hasattr(model, "decision_function") and not vote:
            scores = class_probabilities(model.decision_function(X))
        else:
            return (np.asarray(model.predict(X))[:, None] == self.classes_).astype(np.float64)
        if scores.shape[1] == len(self.classes_):
            return scores
        every_class = np.zeros((len(scores), len(self.classes_)))  # a fold lacked a rare class
        every_class[:, np.searchsorted(self.classes_, model.classes_)] = scores
        return every_class

    def _losses(self, answers: Array, truth: Array) -> Array:
        return answers.argmax(axis=2) != truth.argmax(axis=1)

    def _stacked(self, answers: Array, truth: Array, params: dict[str, Array]) -> Any:
        labels = self.classes_[truth.argmax(axis=1)]
        combiner = self._final_estimator(LogisticRegression())
        return combiner.fit(side_by_side(answers), labels, **params)

    def _combine(self, answers: Array, X: Any) -> Array:
        if self.rule_ == "product":
            return product(answers, self.class_prior_)
        return super()._combine(answers, X)


class FusionRegressor(RegressorMixin, Fusion):
    """Combine the answers of several regressors.

    Whatever a rule learns, it learns from out-of-fold answers.

    Parameters
    ----------
    estimators : list of (str, regressor), optional
        Any scikit-learn regressors or pipelines, which get `X` as it is given. "drop" leaves one
        out. By default ridge regression, a random forest and gradient boosting.
    rule : str, default "weighted_mean"
        "mean", "weighted_mean" or "median". "best" keeps the member with the least squared error,
        "stacking" trains `final_estimator`, "bks" corrects the weighted mean by a table over the
        binned joint answers, and "gating" weighs the members anew in each region of the input.
    weights : array of one number a member, optional
        For "weighted_mean", which otherwise learns them.
    final_estimator : regressor, optional
        The combiner of "stacking"; ridge regression by default.
    n_regions : int, default 8
        The most regions that "gating" makes.
    cv : int, splitter or list of (train, test), default 5
        A number gives shuffled folds.
    random_state : int, Generator or None, default 0
        Seeds the folds and the default members.
    n_jobs : int, optional
        Threads that fit members and folds; all cores by default.

    Attributes
    ----------
    estimators_, names_, named_estimators_
        The members, fitted to all rows.
    rule_ : str
        The rule that was fitted.
    weights_ : ndarray
        Each member's weight; equal where the rule uses none.
    combiner_ : regressor, KnowledgeSpace, Gate or None
        What "stacking", "bks" or "gating" has learnt.
    cv_losses_ : ndarray or None
        Each member's out-of-fold mean squared error, if the rule needed folds.

    Examples
    --------
    >>> from sevenfold import DecisionTreeRegressor, LinearRegression
    >>> X = np.arange(40.0)[:, None]
    >>> members = [("line", LinearRegression()), ("tree", DecisionTreeRegressor())]
    >>> FusionRegressor(members).fit(X, 2 * X[:, 0]).weights_.round(2).tolist()
    [1.0, 0.0]
    """

    rules = ("best", "mean", "weighted_mean", "median", "stacking", "bks", "gating")

    def predict(self, X: Any) -> Array:
        """The combined prediction."""
        return self._scores(X)

    def _scores(self, X: Any) -> Array:
        return self._combined(X)[:, 0]

    def _default_members(self) -> dict[str, Any]:
        return {
            "linear": Ridge(),
            "forest": RandomForestRegressor(random_state=self.random_state),
            "boosting": GradientBoostingRegressor(random_state=self.random_state),
        }

    def _read_target(self, y: Any, row_params: dict[str, Array]) -> tuple[Array, Array]:
        y = numeric_target(y, len(np.asarray(y)))
        return y, y[:, None]

    def _answer(self, model: Any, X: Any, vote: bool) -> Array:
        return np.asarray(model.predict(X), dtype=np.float64).reshape(-1, 1)

    def _losses(self, answers: Array, truth: Array) -> Array:
        return squared_errors(answers, truth)

    def _stacked(self, answers: Array, truth: Array, params: dict[str, Array]) -> Any:
        # The answers are in the target's unit, so the penalty must be too.
        variance = np.cov(truth[:, 0], aweights=params.get("sample_weight"), ddof=0)
        combiner = self._final_estimator(Ridge(alpha=float(variance) or 1.0))
        return combiner.fit(side_by_side(answers), truth[:, 0], **params)
