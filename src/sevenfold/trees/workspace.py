"""The settings and the memory with which one thread grows trees.

A *cell* sums rows. It starts with the quad (count, weight, sum, sum of squares); if there are
several outputs, their sums follow in further quads. Boosting's weights are its second derivatives.
"""

from typing import NamedTuple

import numpy as np

from sevenfold.core.quads import aligned_zeros
from sevenfold.core.types import Array
from sevenfold.trees.binning import Bins

# What follows a row's weight in `Workspace.stats`: a class code, targets, or weighted gradients.
CLASSES, NUMBERS, GRADIENTS = range(3)
UNLIMITED = 2**31 - 1

LOOK_AHEAD = 32
# `Workspace.marks` starts with this many words, which have a bit for each of the other words.
MARKED_WORDS = 16


class Rules(NamedTuple):
    """How nodes are split, and when no longer."""

    kind: int
    n_outputs: int
    entropy: bool
    random: bool
    max_features: int
    max_depth: int
    max_leaves: int
    min_split: int
    min_leaf: int
    min_weight: float
    min_gain: float
    tolerated_error: float = 0.0
    l2: float = 0.0
    category_smoothing: float = 0.0

    @property
    def width(self) -> int:
        """The numbers in the widest cell."""
        return (
            4 if self.n_outputs == 1 and self.kind != CLASSES else 4 + (self.n_outputs + 3) // 4 * 4
        )

    def most_leaves(self, n_rows: int) -> int:
        return max(1, min(self.max_leaves, n_rows // self.min_leaf, 2 ** min(self.max_depth, 31)))


# A node's stretch of rows, its slot in the pool or -1, and the bins on either side of its cut.
NODE = np.dtype(
    [(name, np.int32) for name in ("start", "stop", "depth", "slot", "below", "above", "gap_right")]
    + [("seed", np.int64), ("gain", np.float64)],
    align=True,
)


class Workspace(NamedTuple):
    stats: Array  # for each row: its weight, then what the kind says
    rows: Array  # each node owns a stretch of it
    spare_rows: Array
    nodes: Array  # NODE records of the growing tree
    frontier: Array  # nodes with a split that is found but not yet made
    n_words: Array  # how much of the trees' category sets is in use
    cells: Array  # the current node's rows, one cell each
    labels: Array  # ... and their classes, numbered as they occur in the node
    label_of_class: Array
    class_of_label: Array
    total: Array  # the cell of the whole node
    left: Array
    histogram: Array  # of one feature; all zero between uses
    sparse_histograms: Array  # of the current node, unless it has a slot
    marks: Array  # a bit for each bin of `histogram` that is in use
    order: Array  # bins in the order in which they are scanned
    summaries: Array  # a quad for each of them
    values: Array  # four features of the node's rows
    sums: Array  # ... and for each output, their four left sums; all zero between uses
    offers: Array  # ... and their cuts
    feature_scores: Array  # as a team found them
    features: Array
    swaps: Array  # what the node's draws did to `features`
    stride: int  # of `stats`
    width: int  # of the widest cell


def make_workspace(bins: Bins, rules: Rules) -> Workspace:
    """Memory for trees on these bins; the caller fills in `stats`."""
    n_rows, width = bins.n_rows, rules.width
    n_bins = int(bins.n_bins.max())
    leaves = rules.most_leaves(n_rows)
    classes = rules.kind == CLASSES
    stride = 2 if classes else 1 + rules.n_outputs
    return Workspace(
        stats=np.empty((n_rows, stride)),
        rows=np.zeros(n_rows + LOOK_AHEAD, np.int32),
        spare_rows=np.empty(n_rows + 1, np.int32),
        nodes=np.empty(2 * leaves, NODE),
        frontier=np.empty(leaves, np.int32),
        n_words=np.zeros(1, np.int64),
        cells=aligned_zeros(n_rows * (4 if classes else width)),
        labels=np.empty(n_rows, np.int32),
        label_of_class=np.full(max(2, rules.n_outputs), -1, np.int32),
        class_of_label=np.empty(rules.n_outputs, np.int32),
        total=np.zeros(width + 4),
        left=np.zeros(width),
        histogram=aligned_zeros(n_bins * width),
        sparse_histograms=aligned_zeros(bins.exceptions.n_bins * width),
        marks=np.zeros(MARKED_WORDS + n_bins // 64 + 1, np.int64),
        order=np.empty(n_bins + n_bins // 64 + 16, np.int32),
        summaries=np.empty(4 * n_bins + 16),
        values=aligned_zeros(4 * n_rows * rules.random),
        sums=np.zeros(4 * width),
        offers=np.empty(12),
        feature_scores=np.empty(bins.n_features),
        features=np.arange(bins.n_features + 3, dtype=np.int32) % np.int32(bins.n_features),
        swaps=np.empty(bins.n_features, np.int32),
        stride=stride,
        width=width,
    )
