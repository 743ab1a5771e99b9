"""Gradient boosting for classes and for numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from sevenfold.core.errors import InputError
from sevenfold.core.losses import class_probabilities
from sevenfold.core.paths import best_class
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_choice, check_number
from sevenfold.trees.base import Training, TreeClassifier
from sevenfold.trees.boosting import Boosting
from sevenfold.trees.objectives import HUBER, LOG, QUANTILE, SQUARED, Objective, make_objective

_REGRESSION_LOSSES = {
    "squared_error": SQUARED,
    "absolute_error": QUANTILE,
    "huber": HUBER,
    "quantile": QUANTILE,
}


class GradientBoostingClassifier(TreeClassifier, Boosting):
    """Class logits as a sum of small trees, each a Newton step on the log loss.

    Parameters
    ----------
    loss : {"log_loss"}, default="log_loss"
    learning_rate : float, default=0.1
        The factor on each tree.
    n_estimators : int, default=100
        The number of rounds. `predict_path` gives every number from one fit.
    subsample : float, default=1.0
        The share of the rows, drawn anew each round, that a tree is grown on.
    max_depth : int or None, default=3
    max_leaf_nodes : int or None, default=None
        If given, the leaves with the largest gain are split first. `max_depth` still holds.
    splitter, min_samples_split, min_samples_leaf, min_impurity_decrease, max_features, \
categorical_features, class_weight
        As in `DecisionTreeClassifier`.
    l2_regularization : float, default=0.0
        Added to a leaf's sum of second derivatives, which shrinks small leaves most.
    multi_strategy : {"one_output_per_tree", "multi_output_tree"}, default="one_output_per_tree"
        With three or more classes: a tree for each class in every round, or one tree whose leaves
        move all classes. The latter is cheaper and needs more leaves or rounds.
    n_iter_no_change : int or None, default=None
        Stop once this many rounds in a row have not lowered the loss on held-out rows by `tol`.
    validation_fraction : float, default=0.1
        The share of the rows that `n_iter_no_change` holds out.
    tol : float, default=1e-4
    max_bins : int or None, default=255
        A column with more values is cut into this many bins of equal counts. None is 65,535.
    random_state : int, generator or None, default=None
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    classes_, n_classes_, categories_, feature_importances_, trees_
        As in `DecisionTreeClassifier`.
    baseline_ : ndarray
        The logits before the first tree.
    n_estimators_, n_trees_per_iteration_ : int
        The rounds that were run, and the trees in each.
    train_score_ : ndarray of shape (n_estimators_,)
        The log loss on the training rows after each round; doubled for two classes.

    Examples
    --------
    >>> from sevenfold import GradientBoostingClassifier
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
    >>> GradientBoostingClassifier().fit(X, y).predict([[1.5], [8.5]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        max_depth: int | None = 3,
        max_leaf_nodes: int | None = None,
        splitter: str = "best",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_impurity_decrease: float = 0.0,
        max_features: str | float | None = None,
        l2_regularization: float = 0.0,
        multi_strategy: str = "one_output_per_tree",
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 1e-4,
        categorical_features: Any = None,
        max_bins: int | None = 255,
        class_weight: Any = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.subsample = subsample
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.splitter = splitter
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.max_features = max_features
        self.l2_regularization = l2_regularization
        self.multi_strategy = multi_strategy
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.tol = tol
        self.categorical_features = categorical_features
        self.max_bins = max_bins
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def decision_function(self, X: Any) -> Array:
        """The logits: a column a class, or one number for the second of two classes."""
        return _logits(self._scores(X))

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class."""
        return self._from_scores(self._scores(X))

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        best = best_class(self.decision_function(X))
        return self.classes_[best]

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """`decision_function` after each round."""
        return map(_logits, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """`predict_proba` after each round."""
        return map(self._from_scores, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        return (self.classes_[best_class(logits)] for logits in self.staged_decision_function(X))

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches in each tree: rows x rounds x trees of a round."""
        return self._leaves(X).reshape(-1, self.n_estimators_, self.n_trees_per_iteration_)

    def _baseline(self, data: Training) -> Array:
        check_choice("loss", self.loss, ("log_loss",))
        totals = np.bincount(data.targets[:, 0].astype(np.int64), data.weights, data.n_classes)
        if np.count_nonzero(totals) < 2:
            raise InputError("boosting needs two classes or more, but y has only 1 class of weight")
        logs = np.log((totals / totals.sum()).clip(min=1e-15))
        return np.diff(logs) if data.n_classes == 2 else logs - logs.mean()

    def _objective(self, data: Training, baseline: Array) -> Objective:
        return make_objective(LOG, 0.0, data.targets.ravel(), data.weights, baseline)

    def _outputs_per_tree(self, data: Training) -> int:
        strategies = "one_output_per_tree", "multi_output_tree"
        check_choice("multi_strategy", self.multi_strategy, strategies)
        return data.n_classes if data.n_classes > 2 and self.multi_strategy == strategies[1] else 1

    def _reported_loss(self, loss: Any, scale: float) -> Any:
        return 2 * loss if self.n_classes_ == 2 else loss

    def _from_scores(self, scores: Array) -> Array:
        return class_probabilities(_logits(scores))


def _logits(scores: Array) -> Array:
    return scores[:, 0] if scores.shape[1] == 1 else scores


class GradientBoostingRegressor(RegressorMixin, Boosting):
    """A number as a sum of small trees, each fitted to the residuals of those before it.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "huber", "quantile"}, default="squared_error"
    alpha : float, default=0.9
        The quantile to predict, or for Huber's loss the share of residuals that count as squared.
    learning_rate, n_estimators, subsample, max_depth, max_leaf_nodes, splitter, \
min_samples_split, min_samples_leaf, min_impurity_decrease, max_features, l2_regularization, \
n_iter_no_change, validation_fraction, tol, categorical_features, max_bins, random_state, n_jobs
        As in `GradientBoostingClassifier`.

    Attributes
    ----------
    baseline_, n_estimators_, categories_, feature_importances_, trees_
        As in `GradientBoostingClassifier`.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss on the training rows after each round.

    Examples
    --------
    >>> from sevenfold import GradientBoostingRegressor
    >>> model = GradientBoostingRegressor().fit([[0], [1], [2]], [0.0, 10.0, 20.0])
    >>> model.predict([[2]]).round(2).tolist()
    [20.0]
    """

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        alpha: float = 0.9,
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        max_depth: int | None = 3,
        max_leaf_nodes: int | None = None,
        splitter: str = "best",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_impurity_decrease: float = 0.0,
        max_features: str | float | None = None,
        l2_regularization: float = 0.0,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 1e-4,
        categorical_features: Any = None,
        max_bins: int | None = 255,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.subsample = subsample
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.splitter = splitter
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.max_features = max_features
        self.l2_regularization = l2_regularization
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.tol = tol
        self.categorical_features = categorical_features
        self.max_bins = max_bins
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Array:
        """The baseline plus all trees."""
        return self._scores(X)[:, 0]

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        return map(self._from_scores, self._staged_scores(X))

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches in each tree: rows x rounds."""
        return self._leaves(X)

    def _baseline(self, data: Training) -> Array:
        check_choice("loss", self.loss, _REGRESSION_LOSSES)
        check_number("alpha", self.alpha, above=0, at_most=1)
        if self.loss == "squared_error":
            first = data.targets[0]
            return first + data.weights @ (data.targets - first) / data.weights.sum()
        share = self.alpha if self.loss == "quantile" else 0.5
        return np.quantile(data.targets, share, 0, weights=data.weights, method="inverted_cdf")

    def _objective(self, data: Training, baseline: Array) -> Objective:
        alpha = 0.5 if self.loss == "absolute_error" else float(self.alpha)
        loss = _REGRESSION_LOSSES[self.loss]
        return make_objective(loss, alpha, data.targets.ravel(), data.weights, baseline)

    def _reported_loss(self, loss: Any, scale: float) -> Any:
        factors = {"squared_error": 2 * scale, "absolute_error": 2, "huber": scale, "quantile": 1}
        with np.errstate(over="ignore"):
            return loss * scale * factors[self.loss]

    def _from_scores(self, scores: Array) -> Array:
        return scores[:, 0]
