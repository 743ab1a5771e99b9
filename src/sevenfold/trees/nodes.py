"""One fitted tree as plain arrays over its nodes, for reading, drawing and pruning."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from sevenfold.core.types import Array
from sevenfold.trees.storage import Trees


class LeafSummary(NamedTuple):
    """Each leaf's training rows: their number, weight and root mean squared error; 0 elsewhere."""

    rows: Array
    weight: Array
    spread: Array


@dataclass(frozen=True)
class TreeNodes:
    """A tree's nodes under scikit-learn's names. The root is 0; children follow their parent.

    Attributes
    ----------
    children_left, children_right
        -1 at a leaf.
    feature, threshold
        A row goes left if its value is at most the threshold. Both are -2 at a leaf. `feature`
        is also -2 in a node of `weights`, and `threshold` is NaN in a node of `categories`.
    missing_go_to_left
        The side that a gap takes.
    weights
        For each oblique node its `w`: a row goes left if `x @ w <= threshold`. A gap in a column
        whose weight is not 0 makes the sum a gap.
    categories
        For each node that tests a category, the codes that take the side opposite to a gap.
    value
        Class shares, shaped (nodes, 1, classes), or means, shaped (nodes, outputs, 1).
    impurity, n_node_samples, weighted_n_node_samples
        Of the training rows that reach each node.
    levels
        The nodes at depth 0, 1, 2, ...
    """

    children_left: Array
    children_right: Array
    feature: Array
    threshold: Array
    missing_go_to_left: Array
    weights: dict[int, Array]
    categories: dict[int, Array]
    value: Array
    impurity: Array
    n_node_samples: Array
    weighted_n_node_samples: Array
    levels: list[Array]

    @property
    def node_count(self) -> int:
        return len(self.feature)

    @property
    def n_leaves(self) -> int:
        return (self.node_count + 1) // 2

    @property
    def max_depth(self) -> int:
        return len(self.levels) - 1

    @property
    def outputs(self) -> Array:
        """`value` as nodes x outputs."""
        return self.value.reshape(self.node_count, -1)

    @property
    def cost(self) -> Array:
        """Each node's impurity times its share of the training weight."""
        return self.impurity * (self.weighted_n_node_samples / self.weighted_n_node_samples[0])


def leaf_values(tree: Trees, n_outputs: int) -> Array:
    """Nodes x outputs; 0 at inner nodes."""
    values = np.zeros((len(tree.jump), n_outputs))
    owners = np.repeat(np.arange(len(values)), np.diff(tree.value_start))
    values[owners, tree.value_output] = tree.value
    return values


def describe(
    tree: Trees, leaves: LeafSummary, rule_weights: Array, n_outputs: int, criterion: str
) -> TreeNodes:
    """The view of a stored tree; what inner nodes hold is merged from their leaves."""
    inner = tree.jump > 0
    left = np.where(inner, np.arange(len(inner)) + tree.jump, -1)
    levels = [np.zeros(1, np.int64)]
    while len(parents := levels[-1][inner[levels[-1]]]):
        levels.append(np.concatenate([left[parents], left[parents] + 1]))
    rows, weight = leaves.rows.copy(), leaves.weight.copy()
    value, impurity = leaf_values(tree, n_outputs), leaves.spread**2
    for level in reversed(levels):
        parents = level[inner[level]]
        a, b = left[parents], left[parents] + 1
        rows[parents], weight[parents] = rows[a] + rows[b], weight[a] + weight[b]
        share, step = weight[b] / weight[parents].clip(min=1e-300), value[b] - value[a]
        value[parents] = value[a] + share[:, None] * step
        between = share * (1 - share) * np.mean(step**2, axis=1)
        impurity[parents] = (1 - share) * impurity[a] + share * impurity[b] + between
    classes = criterion in ("gini", "entropy", "log_loss")
    if criterion == "gini":
        impurity = (value * (1 - value)).sum(axis=1)
    elif classes:
        impurity = entr(value.clip(0, 1)).sum(axis=1) / np.log(2)
    n_features = rule_weights.shape[1]
    oblique = np.flatnonzero(tree.feature >= n_features)
    threshold = np.where(inner, tree.threshold, -2.0)
    threshold[tree.category_nodes()] = np.nan
    return TreeNodes(
        children_left=left,
        children_right=left + inner,
        feature=np.where(inner & (tree.feature < n_features), tree.feature, -2),
        threshold=threshold,
        missing_go_to_left=inner & (tree.gap_right == 0),
        weights={int(node): rule_weights[tree.feature[node] - n_features] for node in oblique},
        categories={int(node): _codes_apart(tree, node) for node in tree.category_nodes()},
        value=value[:, None, :] if classes else value[:, :, None],
        impurity=impurity,
        n_node_samples=rows,
        weighted_n_node_samples=weight,
        levels=levels,
    )


def _codes_apart(tree: Trees, node: int) -> Array:
    """The categories that do not go with the gaps."""
    bins = np.arange(tree.n_categories[tree.feature[node]] + 1)
    right = tree.category_sets[int(tree.threshold[node]) + bins // 64] >> bins % 64 & 1
    return np.flatnonzero(right[1:] != right[0])
