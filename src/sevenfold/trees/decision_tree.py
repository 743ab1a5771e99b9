"""Decision trees for classes and for numbers."""

from typing import Any

from sklearn.base import MultiOutputMixin, RegressorMixin

from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number
from sevenfold.trees.base import TreeClassifier
from sevenfold.trees.nodes import leaf_values
from sevenfold.trees.single import SingleTree


class DecisionTreeClassifier(TreeClassifier, SingleTree):
    """Nested tests that end in class shares. Gaps (NaN) and categories need no encoding.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that a split lowers; the last two are the same.
    splitter : {"best", "random"}, default="best"
        Whether each feature offers its best threshold or one drawn within the node's range.
    oblique : bool, default=False
        Whether a node may test a weighted sum of the numeric features, where that is better.
    max_depth : int or None, default=None
        The most tests on the way to a leaf. `predict_path` gives every depth from one fit.
    min_samples_split, min_samples_leaf : int or float, default=2 and 1
        The fewest rows in a node that is split, and in a leaf: a count, or a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The smallest share of the total weight in a leaf.
    max_leaf_errors : float, default=0.0
        A node that misclassifies at most this many training rows (by weight) becomes a leaf.
    max_features : {"sqrt", "log2"}, int, float or None, default=None
        How many features a node tries: a rule, a count, a share, or all.
    max_leaf_nodes : int or None, default=None
        If given, the leaves with the largest gain are split first.
    min_impurity_decrease : float, default=0.0
        The least that a split must lower the impurity, times its node's share of the weight.
    ccp_alpha : float, default=0.0
        The price of a leaf in cost-complexity pruning. `predict_path` gives every price from
        one fit.
    categorical_features : mask, positions, names or None, default=None
        Columns to split by subsets of their values. A pandas category column always is one.
    max_bins : int or None, default=None
        A column with more values is cut into this many bins of equal counts. None is 65,535.
        Random thresholds use no bins.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.
    random_state : int, generator or None, default=None
        Breaks ties between features, and draws features and thresholds.
    n_jobs : int or None, default=None
        Threads for binning and prediction; None is all cores.

    Attributes
    ----------
    classes_ : ndarray
    n_classes_ : int
    tree_ : TreeNodes
        The nodes as plain arrays, under scikit-learn's names.
    feature_importances_ : ndarray
        Each feature's share of the fall in impurity.
    categories_ : dict
        For each column that is turned into codes, by position, its labels in order of code.
    trees_, leaves_, rule_weights_, has_gaps_, feature_ranges_
        The stored form, from which `tree_` and the rules are derived.

    Examples
    --------
    >>> from sevenfold import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> print(tree.rules(["size"]))
    if size <= 5: low (100% of 2 rows)
    if size > 5: high (100% of 2 rows)
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        oblique: bool = False,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_errors: float = 0.0,
        max_features: str | float | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        categorical_features: Any = None,
        max_bins: int | None = None,
        class_weight: Any = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.oblique = oblique
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_leaf_errors = max_leaf_errors
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.categorical_features = categorical_features
        self.max_bins = max_bins
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the training weight in the row's leaf."""
        return self._means(self._rows(X))

    def predict(self, X: Any) -> Array:
        """The most frequent class in the row's leaf."""
        X = self._rows(X)
        if len(X) < len(self.trees_.jump):
            return self.classes_[self._means(X).argmax(axis=1)]
        class_of_node = self.classes_[leaf_values(self.trees_, self.n_classes_).argmax(axis=1)]
        return class_of_node.take(self._leaves(X))

    def _tolerated_error(self) -> float:
        check_number("max_leaf_errors", self.max_leaf_errors, at_least=0)
        return float(self.max_leaf_errors)


class DecisionTreeRegressor(MultiOutputMixin, RegressorMixin, SingleTree):
    """Nested tests that end in the mean of one or several targets.

    Parameters
    ----------
    criterion : {"squared_error", "friedman_mse"}, default="squared_error"
        Both choose the same splits.
    max_leaf_rmse : float, default=0.0
        A node whose root mean squared training error is at most this becomes a leaf.
    splitter, oblique, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, \
max_features, max_leaf_nodes, min_impurity_decrease, ccp_alpha, categorical_features, max_bins, \
random_state, n_jobs
        As in `DecisionTreeClassifier`.

    Attributes
    ----------
    n_outputs_ : int
    tree_, feature_importances_, categories_, trees_
        As in `DecisionTreeClassifier`.

    Examples
    --------
    >>> from sevenfold import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [1.0, 3.0, 10.0, 12.0])
    >>> tree.predict([[0], [6]]).tolist()
    [2.0, 11.0]
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        oblique: bool = False,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_rmse: float = 0.0,
        max_features: str | float | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        categorical_features: Any = None,
        max_bins: int | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.oblique = oblique
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_leaf_rmse = max_leaf_rmse
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.categorical_features = categorical_features
        self.max_bins = max_bins
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Array:
        """The mean target in the row's leaf."""
        return self._means(self._rows(X))

    def _tolerated_error(self) -> float:
        check_number("max_leaf_rmse", self.max_leaf_rmse, at_least=0)
        return float(self.max_leaf_rmse)
