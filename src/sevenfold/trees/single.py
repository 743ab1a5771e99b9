"""What a single tree does alike for classes and for numbers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array
from sevenfold.core.types import Array, Grid
from sevenfold.core.validation import check_choice, check_number
from sevenfold.trees import pruning, showing
from sevenfold.trees.bagging import grow_forest, make_bagging
from sevenfold.trees.base import Training, TreeModel, limit, shares
from sevenfold.trees.nodes import LeafSummary, TreeNodes, describe, leaf_values
from sevenfold.trees.oblique import grow_oblique, oblique_leaves
from sevenfold.trees.storage import Trees
from sevenfold.trees.traversal import add_predictions, find_leaves
from sevenfold.trees.workspace import UNLIMITED, Rules


class SingleTree(TreeModel):
    """One tree that can be pruned, read and drawn."""

    path_params = ("max_depth", "ccp_alpha")
    max_depth: int | None
    ccp_alpha: float

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree, then prune it if `ccp_alpha` is above 0."""
        check_number("ccp_alpha", self.ccp_alpha, at_least=0)
        check_choice("oblique", self.oblique, (True, False))
        self.__dict__.pop("tree_", None)
        data = self._read(X, y, sample_weight)
        rules = self._impurity_rules(data, self._tolerated_error())
        if self.oblique:
            self.trees_, self.rule_weights_ = grow_oblique(data, rules, self._seed(), self._grow)
            self.feature_ranges_ = np.nan_to_num(np.fmax.reduce(data.X) - np.fmin.reduce(data.X))
        else:
            self.trees_ = self._grow(data, rules, self._seed())[0]
            self.rule_weights_ = np.empty((0, self.n_features_in_))
        self.trees_.value[:] *= data.scale
        self.has_gaps_: Any = np.isnan(data.X).any(axis=0)
        self.leaves_ = self._summarise(data)
        if self.ccp_alpha > 0:
            nodes = self._describe()
            survivor = pruning.surviving_nodes(nodes, UNLIMITED, self.ccp_alpha)
            self.trees_ = pruning.cut_back(self.trees_, nodes, survivor)
            self.leaves_ = self._summarise(data)
        return self

    @cached_property
    def tree_(self) -> TreeNodes:
        """The nodes as plain arrays."""
        check_is_fitted(self)
        return self._describe()

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the fall in impurity."""
        check_is_fitted(self)
        nodes = self._describe(unit=np.abs(self.trees_.value).max(initial=1e-300))
        inner = np.flatnonzero(nodes.children_left >= 0)
        left, cost = nodes.children_left[inner], nodes.cost
        falls = (cost[inner] - cost[left] - cost[left + 1]).clip(min=0)
        gains = np.bincount(self.trees_.feature[inner], falls, self._n_tested_features())
        own, of_rules = np.split(gains, [self.n_features_in_])
        if len(of_rules):  # a rule's gain is shared out by how far each feature moves its sum
            own = own + of_rules @ shares(np.abs(self.rule_weights_) * self.feature_ranges_)
        return shares(own)

    def apply(self, X: Any) -> Array:
        """The index of the leaf that each row reaches."""
        return self._leaves(self._rows(X))

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix, rows x nodes, with 1 where the row passes through the node."""
        from scipy.sparse import csr_matrix

        reached, left = self.apply(X), self.tree_.children_left
        inner, parent = np.flatnonzero(left >= 0), np.full(len(left), -1)
        parent[left[inner]] = parent[left[inner] + 1] = inner
        steps = [np.array([np.arange(len(reached)), reached])]
        while steps[-1].size:
            rows, nodes = steps[-1][:, steps[-1][1] > 0]
            steps.append(np.array([rows, parent[nodes]]))
        rows, nodes = np.hstack(steps)
        return csr_matrix((np.ones_like(rows), (rows, nodes)), (len(reached), len(left)))

    def get_depth(self) -> int:
        """The most tests on the way to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """`ccp_alphas`, at each of which a further branch is cut, and the leaves' `impurities`."""
        whole = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = pruning.weakest_links(whole.tree_)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def rules(
        self,
        feature_names: Sequence[str] | None = None,
        max_depth: int | None = None,
        digits: int = 6,
    ) -> str:
        """The tree as nested conditions, down to `max_depth`, with `digits` significant digits."""
        return showing.as_text(
            self._wording(feature_names, digits), limit("max_depth", max_depth, 0)
        )

    def plot(
        self,
        feature_names: Sequence[str] | None = None,
        max_depth: int | None = 4,
        digits: int = 4,
        ax: Any = None,
    ) -> Any:
        """Draw the tree on matplotlib axes, new ones by default, and return them."""
        return showing.draw(
            self._wording(feature_names, digits), limit("max_depth", max_depth, 0), ax
        )

    def check_state(self) -> None:
        """Refuse fitted state that the traversal could not safely use."""
        require_array(self.rule_weights_, "rule_weights_", np.float64, None, self.n_features_in_)
        super().check_state()
        require(self.trees_.n_trees == 1, "trees_")
        inner = np.flatnonzero(self.trees_.jump)
        left = np.sort(inner + self.trees_.jump[inner])
        require(np.array_equal(left, np.arange(1, len(self.trees_.jump), 2)), "jump")

    def _tolerated_error(self) -> float:
        raise NotImplementedError

    def _n_tested_features(self) -> int:
        return self.n_features_in_ + len(self.rule_weights_)

    def _grow(self, data: Training, rules: Rules, seed: int) -> tuple[Trees, Array]:
        bagging = make_bagging(data.weights, data.n_classes, 0, seed)
        return grow_forest(self._bins(data, rules), rules, data.targets, bagging, 1, 1)

    def _leaves(self, X: Array) -> Array:
        if len(self.rule_weights_):
            return oblique_leaves(self.trees_, self.rule_weights_, X)
        return find_leaves(self.trees_, X, self.n_jobs)[:, 0]

    def _means(self, X: Array) -> Array:
        if len(self.rule_weights_):
            return self._predictions(leaf_values(self.trees_, self._n_sums())[self._leaves(X)])
        means = np.zeros((len(X), self._n_sums()))
        add_predictions(self.trees_, X, means, range(1), self.n_jobs)
        return self._predictions(means)

    def _summarise(self, data: Training) -> LeafSummary:
        leaves, size = self._leaves(data.X), len(self.trees_.jump)
        weight = np.bincount(leaves, data.weights, size)
        squares: Array = np.zeros(size)
        if not data.n_classes:
            errors = data.targets - leaf_values(self.trees_, self.n_outputs_)[leaves] / data.scale
            squares = np.bincount(leaves, data.weights * np.mean(errors**2, axis=1), size)
        spread = np.sqrt(squares / weight.clip(min=1e-300)) * data.scale
        return LeafSummary(np.bincount(leaves, minlength=size), weight, spread)

    def _describe(self, unit: float = 1.0) -> TreeNodes:
        """The nodes; a regressor's with its targets measured in `unit`."""
        tree, leaves = self.trees_, self.leaves_
        if not is_classifier(self):
            tree = tree._replace(value=tree.value / unit)
            leaves = leaves._replace(spread=leaves.spread / unit)
        return describe(tree, leaves, self.rule_weights_, self._n_sums(), self.criterion)

    def _wording(self, names: Any, digits: int) -> showing.Wording:
        nodes, size = self.tree_, self.n_features_in_
        if names is None:
            names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(size)])
        if len(names) != size:
            raise InputError(f"feature_names has {len(names)} names for {size} features")
        classes = getattr(self, "classes_", None)
        return showing.Wording(
            nodes, list(names), self.categories_, classes, self.has_gaps_, digits
        )

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        depths = [limit("max_depth", step["max_depth"], 1) for step in steps]
        # With few leaves allowed, a shallow tree spends them elsewhere than a deep one.
        grown = depths if self.max_leaf_nodes is not None else [max(depths)] * len(steps)
        path = {}
        for grown_depth in set(grown):
            self.max_depth, self.ccp_alpha = grown_depth, 0.0
            leaves, nodes = self.fit(X, y).apply(X_test), self.tree_
            for index, step in enumerate(steps):
                if grown[index] == grown_depth:
                    check_number("ccp_alpha", step["ccp_alpha"], at_least=0)
                    survivor = pruning.surviving_nodes(nodes, depths[index], step["ccp_alpha"])
                    path[index] = self._predictions(nodes.outputs[survivor[leaves]])
        return [path[index] for index in range(len(steps))]
