"""Random forests and extremely randomised trees."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score

from sevenfold.core.errors import InputError
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array, Grid, Seed
from sevenfold.core.validation import check_choice, check_number
from sevenfold.trees.bagging import grow_forest, make_bagging
from sevenfold.trees.base import Training, TreeClassifier, TreeModel, shares
from sevenfold.trees.traversal import add_predictions, find_leaves, sums_after

_STAGES = 0.6, 0.75, 1.0
_STAGED_ROWS = 4096
_FEWEST_WALKS_FOR_STAGES = 2**17


class _Forest(TreeModel):
    path_params = ("n_estimators",)
    n_estimators: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. A bootstrap draws each row in proportion to its weight."""
        check_number("n_estimators", self.n_estimators, at_least=1, whole=True)
        check_choice("bootstrap", self.bootstrap, (True, False))
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise InputError("oob_score and max_samples need bootstrap=True")
        for name in [name for name in vars(self) if name.startswith("oob_") and name[-1] == "_"]:
            delattr(self, name)
        data = self._read(X, y, sample_weight)
        rules = self._impurity_rules(data)
        n_rows = len(data.X)
        n_draws = self._n_draws(n_rows)
        if n_draws:  # these limits are shares of one tree's weight
            share = n_draws / float(data.weights.sum())
            rules = rules._replace(
                min_weight=rules.min_weight * share, min_gain=rules.min_gain * share
            )
        bagging = make_bagging(data.weights, data.n_classes, n_draws, self._seed())
        in_bag = np.zeros((self.n_estimators, n_rows) if self.oob_score else (0, 0), np.uint8)
        bins = self._bins(data, rules)
        self.trees_, gains = grow_forest(
            bins, rules, data.targets, bagging, self.n_estimators, self.n_jobs, in_bag
        )
        self.trees_.value[:] *= data.scale
        self.feature_importances_ = shares(shares(gains).sum(axis=0))
        if self.oob_score:
            self._score_out_of_bag(X, data, in_bag)
        return self

    @property
    def estimators_(self) -> list["ForestTree"]:
        """The single trees, each with `predict`."""
        return [ForestTree(self, index) for index in range(self.trees_.n_trees)]

    def apply(self, X: Any) -> Array:
        """The index of the leaf that each row reaches in each tree: rows x trees."""
        X = self._rows(X)
        return find_leaves(self.trees_, X, self.n_jobs)

    def _n_draws(self, n_rows: int) -> int:
        if self.max_samples is None:
            return n_rows if self.bootstrap else 0
        if isinstance(self.max_samples, Integral):
            check_number("max_samples", self.max_samples, at_least=1, at_most=2**31 - 1)
            return int(self.max_samples)
        check_number("max_samples", self.max_samples, above=0, at_most=1)
        return max(1, int(self.max_samples * n_rows))

    def _score_out_of_bag(self, X: Any, data: Training, in_bag: Array) -> None:
        skip = np.zeros((len(in_bag), len(data.kept)), np.uint8)
        skip[:, data.kept] = in_bag
        sums = np.zeros((len(data.kept), self._n_sums()))
        add_predictions(self.trees_, self._rows(X), sums, range(len(skip)), self.n_jobs, skip)
        counts = len(skip) - skip.sum(axis=0, dtype=np.int64)
        means = sums / np.where(counts > 0, counts, np.nan)[:, None]
        scored = counts[data.kept] > 0
        if scored.sum() < 2:
            raise InputError(
                "too few rows were left out of a tree for oob_score; add trees or rows"
            )
        truth, answers = data.targets[scored] * data.scale, means[data.kept][scored]
        if is_classifier(self):
            self.oob_decision_function_ = means
            truth = self.classes_[truth[:, 0].astype(np.int64)]
            metric, answers = accuracy_score, self.classes_[answers.argmax(axis=1)]
        else:
            self.oob_prediction_ = self._predictions(means)
            metric, truth, answers = r2_score, self._predictions(truth), self._predictions(answers)
        self.oob_score_ = (self.oob_score if callable(self.oob_score) else metric)(truth, answers)

    def _means(self, X: Any, span: range | None = None) -> Array:
        return self._means_of_rows(self._rows(X), span)

    def _means_of_rows(self, X: Array, span: range | None) -> Array:
        sums = np.zeros((len(X), self._n_sums()))
        span = span or range(self.trees_.n_trees)
        add_predictions(self.trees_, X, sums, span, self.n_jobs)
        sums /= len(span)
        return self._predictions(sums)

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        counts = [step["n_estimators"] for step in steps]
        for count in counts:
            check_number("n_estimators", count, at_least=1, whole=True)
        self.n_estimators = max(counts)
        X_test = self.fit(X, y)._rows(X_test)
        sums = sums_after(self.trees_, X_test, np.zeros(self._n_sums()), counts, self.n_jobs)
        return [self._predictions(sums[count] / count) for count in counts]


@dataclass(frozen=True)
class ForestTree:
    """The answers of one tree of a fitted forest."""

    forest: _Forest
    index: int

    def predict(self, X: Any) -> Array:
        """The means in the row's leaf, or its most frequent class."""
        means = self.forest._means(X, range(self.index, self.index + 1))
        return self.forest.classes_[means.argmax(axis=1)] if is_classifier(self.forest) else means


class RandomForestClassifier(TreeClassifier, _Forest):
    """The mean class shares of trees that see random rows, features or thresholds.

    `splitter="random", bootstrap=False` gives extremely randomised trees.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees. `predict_path` gives every number from one fit.
    criterion, splitter, max_depth, min_samples_split, min_samples_leaf, \
min_weight_fraction_leaf, max_leaf_nodes, min_impurity_decrease, categorical_features, class_weight
        As in `DecisionTreeClassifier`.
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many features a node tries: a rule, a count, a share, or all.
    bootstrap : bool, default=True
        Whether each tree sees rows drawn with replacement, in proportion to their weights,
        instead of all rows.
    max_samples : int, float or None, default=None
        The draws for each tree, as a count or a share of the rows; None is one a row.
    oob_score : bool or callable, default=False
        Whether to predict each training row by the trees that did not see it. A function
        `(y_true, y_predicted)` replaces accuracy as the score.
    max_bins : int or None, default=1024
        A column with more values is cut into this many bins of equal counts. None is 65,535.
    random_state : int, generator or None, default=None
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    classes_, n_classes_, categories_, feature_importances_, trees_
        As in `DecisionTreeClassifier`.
    estimators_ : list
        The single trees, each with `predict`.
    oob_decision_function_ : ndarray of shape (rows, classes)
        Out-of-bag class shares; NaN for a row that every tree saw.
    oob_score_ : float
        The score of the rows that have out-of-bag shares.

    Examples
    --------
    >>> from sevenfold import RandomForestClassifier
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([[1.5], [8.5]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        categorical_features: Any = None,
        max_bins: int | None = 1024,
        class_weight: Any = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.categorical_features = categorical_features
        self.max_bins = max_bins
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict_proba(self, X: Any) -> Array:
        """The mean over the trees of each class's share in the row's leaf."""
        return self._means(X)

    def predict(self, X: Any) -> Array:
        """The class with the largest mean share."""
        X = self._rows(X)
        if len(X) * self.trees_.n_trees < _FEWEST_WALKS_FOR_STAGES:
            return self.classes_[self._means_of_rows(X, None).argmax(axis=1)]
        blocks = row_blocks(len(X), min(_STAGED_ROWS, -(-len(X) // 4)))
        winners = map_threads(lambda rows: self._winners(X[rows]), blocks, self.n_jobs)
        return self.classes_[np.concatenate(winners)]

    def _winners(self, X: Array) -> Array:
        """A row leaves once its best class leads by more than the other trees could add."""
        n_trees, done = self.trees_.n_trees, 0
        winners, rows = np.empty(len(X), np.intp), np.arange(len(X))
        sums = np.zeros((len(X), self.n_classes_))
        for stop in (math.ceil(share * n_trees) for share in _STAGES):
            add_predictions(self.trees_, X, sums, range(done, stop), 1)
            winners[rows], done = (sums / stop).argmax(axis=1), stop
            top = np.sort(sums)[:, -2:]
            undecided = top[:, -1] - top[:, 0] < n_trees - done + 1e-6
            if done == n_trees or not undecided.any():
                break
            X, rows, sums = X[undecided], rows[undecided], sums[undecided]
        return winners


class RandomForestRegressor(MultiOutputMixin, RegressorMixin, _Forest):
    """The mean of regression trees that see random rows, features or thresholds.

    `splitter="random", bootstrap=False` gives extremely randomised trees.

    Parameters
    ----------
    n_estimators, bootstrap, max_samples, oob_score, max_bins, random_state, n_jobs
        As in `RandomForestClassifier`; the out-of-bag score is R².
    criterion, splitter, max_depth, min_samples_split, min_samples_leaf, \
min_weight_fraction_leaf, max_leaf_nodes, min_impurity_decrease, categorical_features
        As in `DecisionTreeRegressor`.
    max_features : {"sqrt", "log2"}, int, float or None, default=1.0
        How many features a node tries: a rule, a count, a share, or all.

    Attributes
    ----------
    n_outputs_, categories_, feature_importances_, trees_
        As in `DecisionTreeRegressor`.
    estimators_ : list
        The single trees, each with `predict`.
    oob_prediction_ : ndarray
        Out-of-bag predictions; NaN for a row that every tree saw.
    oob_score_ : float
        The score of the rows that have an out-of-bag prediction.

    Examples
    --------
    >>> from sevenfold import RandomForestRegressor
    >>> forest = RandomForestRegressor(splitter="random", bootstrap=False, random_state=0)
    >>> forest.fit([[0], [1], [2]], [0.0, 10.0, 20.0]).predict([[1]]).tolist()
    [10.0]
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        categorical_features: Any = None,
        max_bins: int | None = 1024,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.categorical_features = categorical_features
        self.max_bins = max_bins
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Array:
        """The mean of the trees' predictions."""
        return self._means(X)
