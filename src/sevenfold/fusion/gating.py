"""A gate that hands each region of the input to the members that are best there."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sevenfold.core.state import require, require_array
from sevenfold.core.types import Array
from sevenfold.fusion.combiners import learn_weights, squared_errors, weighted_mean
from sevenfold.tables import Schema, as_frame
from sevenfold.trees import DecisionTreeClassifier

_FEWEST_ROWS = 20
# A region's weights lean towards those of the whole table as if it had this many more rows.
_CAUTION = 10


@dataclass(frozen=True)
class Gate:
    """The regions are the leaves of a tree that predicts which member errs least.

    Attributes
    ----------
    leaves, weights : ndarray
        The tree's leaves in rising order, and the members' weights in each, (leaves, members).
    """

    schema: Schema
    tree: DecisionTreeClassifier
    leaves: Array
    weights: Array

    @classmethod
    def learn(
        cls, X: Any, answers: Array, truth: Array, row_weights: Array, n_regions: int
    ) -> Self:
        """`answers` are out-of-fold answers for the rows of `X`."""
        frame = as_frame(X)
        schema = Schema.learn(frame)
        matrix = schema.matrix(frame)
        errors = squared_errors(answers, truth)
        # A row counts by how much the choice of member matters there.
        stakes = (errors.mean(axis=0) - errors.min(axis=0)).clip(min=0) * row_weights
        tree = DecisionTreeClassifier(
            max_leaf_nodes=n_regions,
            min_samples_leaf=max(_FEWEST_ROWS, len(truth) // (8 * n_regions)),
            categorical_features=schema.categorical,
            random_state=0,
        )
        tree.fit(matrix, errors.argmin(axis=0), stakes / stakes.mean() if stakes.any() else None)
        leaves, region_of_row = np.unique(tree.apply(matrix), return_inverse=True)
        overall = learn_weights(answers, truth, row_weights)
        weights = []
        for region in range(len(leaves)):
            rows = np.flatnonzero(region_of_row == region)
            own = learn_weights(answers[:, rows], truth[rows], row_weights[rows])
            size = row_weights[rows].sum()
            weights.append((size * own + _CAUTION * overall) / (size + _CAUTION))
        return cls(schema, tree, leaves, np.array(weights))

    def weights_at(self, X: Any) -> Array:
        """(rows, members): the members' weights in each row's region."""
        region = np.searchsorted(self.leaves, self.tree.apply(self.schema.matrix(X)))
        return self.weights[region.clip(max=len(self.leaves) - 1)]

    def combine(self, answers: Array, X: Any) -> Array:
        return weighted_mean(answers, self.weights_at(X).T)

    def check_state(self) -> None:
        require(isinstance(self.schema, Schema), "the gate's list of columns")
        require(isinstance(self.tree, DecisionTreeClassifier), "the gate's tree")
        require_array(self.weights, "the gate's weights", np.float64, len(self.leaves), None)
