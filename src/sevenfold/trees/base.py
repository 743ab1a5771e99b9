"""What trees, forests and boosting share: reading data and the parameters of growth."""

import math
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import ClassifierMixin, is_classifier
from sklearn.exceptions import NotFittedError

from sevenfold.core.errors import InputError
from sevenfold.core.paths import PathEstimator
from sevenfold.core.state import require
from sevenfold.core.types import Array
from sevenfold.core.validation import (
    check_choice,
    check_number,
    class_codes,
    fit_features,
    generator,
    kernel_ready,
    numeric_target,
    predict_features,
    row_weights,
)
from sevenfold.core.weights import class_weights
from sevenfold.trees import categories
from sevenfold.trees.binning import MAX_BINS, Bins, bin_columns
from sevenfold.trees.sparse import list_exceptions
from sevenfold.trees.storage import Trees, check_trees
from sevenfold.trees.workspace import CLASSES, NUMBERS, UNLIMITED, Rules

# A histogram of many classes gets fewer bins, so that it stays within this many numbers.
_HISTOGRAM_NUMBERS = 2**23


class Training(NamedTuple):
    """Checked training rows, without those of weight 0.

    `targets` is rows x outputs: class codes, or the numbers divided by `scale`.
    """

    X: Array
    targets: Array
    weights: Array
    n_categories: Array
    n_classes: int
    scale: float
    kept: Array

    def subset(self, rows: Array) -> "Training":
        return self._replace(X=self.X[rows], targets=self.targets[rows], weights=self.weights[rows])


class TreeModel(PathEstimator):
    """An estimator whose fitted state is `trees_`."""

    trees_: Trees
    _multi_output = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "trees_")

    def encode(self, X: Any) -> Array:
        """The float64 matrix that the tests in the nodes read: `X` with categories as codes."""
        return kernel_ready(self._rows(X, check_finite=True))

    def _rows(self, X: Any, check_finite: bool = False) -> Array:
        """`encode` less what the traversal does itself: converting, and looking for infinity."""
        if not hasattr(self, "trees_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")
        X = categories.recode(X, self.categories_)
        return predict_features(self, X, dtype=None, allow_nan=True, check_finite=check_finite)

    def check_state(self) -> None:
        """Refuse fitted state that the traversal could not safely use."""
        require(isinstance(self.categories_, dict), "categories_")
        check_trees(self.trees_, self._n_tested_features(), self._n_sums())

    def _n_tested_features(self) -> int:
        return self.n_features_in_

    def _n_sums(self) -> int:
        """The number of outputs that leaves add to."""
        return len(self.classes_) if is_classifier(self) else self.n_outputs_

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Training:
        self.__dict__.pop("trees_", None)
        X, n_categories = self._read_features(X)
        weights = row_weights(sample_weight, len(X))
        n_classes, scale = 0, 1.0
        if is_classifier(self):
            self.classes_, codes = class_codes(y, len(X))
            n_classes = self.n_classes_ = len(self.classes_)
            if self.class_weight is not None:
                wanted = (
                    "balanced" if self.class_weight == "balanced_subsample" else self.class_weight
                )
                factors = class_weights(wanted, self.classes_, codes, weights)
                weights = weights * factors[codes]
            targets = codes.astype(np.float64)
        else:
            targets = numeric_target(y, len(X), multi_output=self._multi_output)
            # A power of two changes no digit, and keeps squares from overflowing.
            scale = 2.0 ** min(math.frexp(np.abs(targets).max())[1], 1023)
            targets = targets / scale
        targets = targets.reshape(len(X), -1)
        self.n_outputs_ = targets.shape[1]
        if not 1e-60 <= weights.max() <= 1e60:  # a split's score multiplies three sums of them
            raise InputError(f"the largest row weight is {weights.max():g}; rescale sample_weight")
        kept = weights > 0
        data = Training(X, targets, weights, n_categories, n_classes, scale, kept)
        return data if kept.all() else data.subset(kept)

    def _read_features(self, X: Any) -> tuple[Array, Array]:
        most = min(self._max_bins(), categories.MAX_CATEGORIES)
        if categories.is_frame(X):
            self.categories_ = categories.frame_categories(X, self.categorical_features, most)
            X = fit_features(self, categories.recode(X, self.categories_), allow_nan=True)
            columns = np.array(list(self.categories_), np.int64)
        else:
            X = fit_features(self, X, allow_nan=True)
            names = getattr(self, "feature_names_in_", None)
            columns = categories.categorical_columns(self.categorical_features, X.shape[1], names)
            self.categories_ = categories.code_categories(X, columns, most) if len(columns) else {}
            X = categories.recode(X, self.categories_)
        return X, categories.count_categories(X, columns)

    def _max_bins(self) -> int:
        if self.max_bins is None:
            return MAX_BINS
        check_number("max_bins", self.max_bins, at_least=2, at_most=MAX_BINS, whole=True)
        return int(self.max_bins)

    def _bins(self, data: Training, rules: Rules) -> Bins:
        max_bins = min(self._max_bins(), max(255, _HISTOGRAM_NUMBERS // rules.width))
        if rules.random:
            return bin_columns(data.X, data.n_categories, 0, self.n_jobs)
        bins = bin_columns(data.X, data.n_categories, max_bins, self.n_jobs)
        searched = rules.max_features / bins.n_features
        exceptions = list_exceptions(bins.codes, bins.n_bins, searched, self.n_jobs)
        return bins._replace(exceptions=exceptions)

    def _seed(self) -> int:
        return int(generator(self.random_state).integers(2**62))

    def _rules(self, data: Training, kind: int, n_outputs: int) -> Rules:
        """The rules of growth, from the parameters that all tree models have."""
        n_rows, total_weight = len(data.X), float(data.weights.sum())
        check_choice("splitter", self.splitter, ("best", "random"))
        fraction = getattr(self, "min_weight_fraction_leaf", 0.0)
        check_number("min_weight_fraction_leaf", fraction, at_least=0, at_most=0.5)
        check_number("min_impurity_decrease", self.min_impurity_decrease, at_least=0)
        min_leaf = _row_count("min_samples_leaf", self.min_samples_leaf, 1, n_rows)
        min_split = _row_count("min_samples_split", self.min_samples_split, 2, n_rows)
        min_gain = float(self.min_impurity_decrease) * total_weight / data.scale / data.scale
        return Rules(
            kind=kind,
            n_outputs=n_outputs,
            entropy=False,
            random=self.splitter == "random",
            max_features=_feature_count(self.max_features, data.X.shape[1]),
            max_depth=limit("max_depth", self.max_depth, 1),
            max_leaves=limit("max_leaf_nodes", self.max_leaf_nodes, 2),
            min_split=max(min_split, 2 * min_leaf),
            min_leaf=min_leaf,
            min_weight=float(fraction) * total_weight,
            min_gain=min_gain * data.targets.shape[1],
        )

    def _impurity_rules(self, data: Training, tolerated_error: float = 0.0) -> Rules:
        """The rules of a tree that fits the targets themselves."""
        if not data.n_classes:
            check_choice("criterion", self.criterion, ("squared_error", "friedman_mse"))
            rules = self._rules(data, NUMBERS, self.n_outputs_)
            tolerated = tolerated_error / data.scale
            return rules._replace(tolerated_error=tolerated * tolerated * self.n_outputs_)
        check_choice("criterion", self.criterion, ("gini", "entropy", "log_loss"))
        entropy = self.criterion != "gini"
        if data.n_classes == 2 and not entropy and not tolerated_error:
            rules = self._rules(data, NUMBERS, 1)  # Gini impurity is twice the label's variance
            return rules._replace(min_gain=rules.min_gain / 2)
        rules = self._rules(data, CLASSES, data.n_classes)
        return rules._replace(entropy=entropy, tolerated_error=tolerated_error)

    def _predictions(self, means: Array) -> Array:
        """Class shares as they are; a regressor's one output as a vector."""
        return means[:, 0] if self.n_outputs_ == 1 and not is_classifier(self) else means


class TreeClassifier(ClassifierMixin):
    """What follows from `predict_proba`."""

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


def shares(gains: Array) -> Array:
    """Scaled to sum to 1 along the last axis, unless all are 0."""
    totals = gains.sum(axis=-1, keepdims=True)
    return gains / np.where(totals > 0, totals, 1)


def limit(name: str, value: Any, at_least: int) -> int:
    """A whole-number parameter for which None means no limit."""
    if value is None:
        return UNLIMITED
    check_number(name, value, at_least=at_least, whole=True)
    return min(int(value), UNLIMITED)


def _row_count(name: str, value: Any, at_least: int, n_rows: int) -> int:
    if isinstance(value, Integral):
        return limit(name, value, at_least)
    check_number(name, value, above=0, at_most=1)
    return max(at_least, math.ceil(value * n_rows))


def _feature_count(value: Any, n_features: int) -> int:
    if value is None or isinstance(value, str):
        counts = {None: n_features, "sqrt": math.sqrt(n_features), "log2": math.log2(n_features)}
        check_choice("max_features", value, counts)
        return max(1, int(counts[value]))
    if isinstance(value, Integral):
        return min(limit("max_features", value, 1), n_features)
    check_number("max_features", value, above=0, at_most=1)
    return max(1, int(value * n_features))
