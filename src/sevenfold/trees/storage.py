"""The one layout of fitted trees: flat arrays over the nodes of all trees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.types import Array


class Trees(NamedTuple):
    """Trees whose leaves add to a row's outputs.

    Attributes
    ----------
    roots
        Each tree's first node, then the number of nodes.
    jump
        The distance from a node to its left child, which the right child follows; 0 at a leaf.
    feature, threshold
        A row goes right if its value exceeds the threshold. A leaf holds 0 and infinity.
        For a feature with categories, `threshold` is the first word of the node's set.
    gap_right
        Whether a gap, or an unknown category, goes right.
    category_sets
        Sets of 64-bit words; bit c + 1 is set if category c goes right, bit 0 if gaps do.
    n_categories
        For each feature, its number of categories; 0 for a number.
    value_start, value_output, value
        Entries `value_start[node]` up to `value_start[node + 1]` each add `value` to one output,
        so a leaf stores only the classes that it holds.
    """

    roots: Array
    jump: Array
    feature: Array
    threshold: Array
    gap_right: Array
    category_sets: Array
    n_categories: Array
    value_start: Array
    value_output: Array
    value: Array

    @property
    def n_trees(self) -> int:
        return len(self.roots) - 1

    def category_nodes(self) -> Array:
        """The nodes that test a category."""
        if not self.n_categories.any():
            return np.empty(0, np.int64)
        return np.flatnonzero((self.jump > 0) & (self.n_categories[self.feature] > 0))


def empty_trees(n_trees: int, n_nodes: int, n_values: int, n_categories: Array) -> Trees:
    """Room for `n_trees` trees with at most so many nodes and leaf entries each."""
    size = n_trees * n_nodes
    words = int(n_categories.max()) // 64 + 1 if n_categories.any() else 0
    trees = Trees(
        np.zeros(n_trees + 1, np.int32),
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(size),
        np.empty(size, np.uint8),
        np.empty(size * words, np.int64),
        n_categories,
        np.empty(size + 1, np.int32),
        np.empty(n_trees * n_values, np.int32),
        np.empty(n_trees * n_values),
    )
    trees.value_start[0] = 0
    return trees


def trimmed(trees: Trees, n_trees: int, n_words: int) -> Trees:
    """A copy of the first `n_trees` trees, whose category sets end at word `n_words`."""
    nodes = trees.roots[n_trees]
    values = trees.value_start[nodes]
    sizes = n_trees + 1, nodes, nodes, nodes, nodes, n_words, None, nodes + 1, values, values
    return Trees(*(array[:size].copy() for array, size in zip(trees, sizes, strict=True)))


def joined(parts: list[Trees]) -> Trees:
    """All trees of `parts` in order. The list is emptied on the way, to free their memory."""
    if len(parts) == 1:
        return parts.pop()
    if sum(len(part.jump) + len(part.value) for part in parts) >= 2**31:
        raise InputError("the trees would be too large; raise min_samples_leaf or use fewer trees")
    words = 0
    for part in parts:
        part.threshold[part.category_nodes()] += words
        words += len(part.category_sets)
    pieces = dict(zip(Trees._fields, zip(*parts, strict=True), strict=True))
    parts.clear()
    return Trees(
        n_categories=pieces.pop("n_categories")[0],
        roots=_joined_offsets(pieces.pop("roots")),
        value_start=_joined_offsets(pieces.pop("value_start")),
        **{name: np.concatenate(pieces.pop(name)) for name in list(pieces)},
    )


def _joined_offsets(pieces: Sequence[Array]) -> Array:
    total = 0
    for piece in pieces:
        piece += total
        total = piece[-1]
    return np.concatenate([pieces[0][:1], *(piece[1:] for piece in pieces)])


def check_trees(trees: Trees, n_features: int, n_outputs: int) -> None:
    """Refuse trees on which a traversal would leave an array or never end."""
    require(isinstance(trees, Trees), "trees_")
    require_array(trees.jump, "jump", np.int32, None)
    nodes = len(trees.jump)
    require_array(trees.roots, "roots", np.int32, None)
    require_array(trees.feature, "feature", np.int32, nodes)
    require_array(trees.threshold, "threshold", np.float64, nodes)
    require_array(trees.gap_right, "gap_right", np.uint8, nodes)
    require_array(trees.category_sets, "category_sets", np.int64, None)
    require_array(trees.n_categories, "n_categories", np.int64, n_features)
    require_array(trees.value_start, "value_start", np.int32, nodes + 1)
    require_array(trees.value, "value", np.float64, None)
    require_array(trees.value_output, "value_output", np.int32, len(trees.value))
    require(all(array.flags.c_contiguous for array in trees), "the trees' memory layout")
    sizes: Array = np.diff(trees.roots.astype(np.int64))
    require(len(sizes) and trees.roots[0] == 0 and trees.roots[-1] == nodes, "roots")
    require(sizes.min() > 0 and trees.jump.min() >= 0, "roots or jump")
    leaf = trees.jump == 0
    right = np.arange(nodes) + trees.jump + ~leaf
    require((right < np.repeat(trees.roots[1:], sizes)).all(), "jump")
    require((trees.threshold[leaf] == np.inf).all() and not trees.gap_right[leaf].any(), "a leaf")
    require_indices(trees.feature, "feature", n_features)
    require_indices(trees.gap_right, "gap_right", 2)
    require_indices(trees.n_categories, "n_categories", 2**16)
    require_indices(trees.value_start, "value_start", len(trees.value) + 1)
    require_indices(trees.value_output, "value_output", n_outputs)
    tested = trees.category_nodes()
    first = trees.threshold[tested]
    last = first + trees.n_categories[trees.feature[tested]] // 64
    require(((first >= 0) & (last < len(trees.category_sets))).all(), "category_sets")
