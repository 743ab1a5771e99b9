"""The settings and the memory with which one thread grows trees.

A *cell* sums rows. It starts with the quad (count, weight, sum, sum of squares); if there are
several outputs, their sums follow in further quads. Boosting's weights are its second derivatives.
"""

from typing import NamedTuple

import numpy as np

from sevenfold.core.types import Array
from sevenfold.trees.binning import Bins
from sevenfold.trees.lowlevel import aligned_zeros

# What follows a row's weight in `Workspace.stats`: a class code, targets, or weighted gradients.
CLASSES, NUMBERS, GRADIENTS = range(3)
UNLIMITED = 2**31 - 1

# A node with at least this many rows keeps its histograms, for a child to be subtracted from.
POOLED_ROWS = 512
BLOCK_ROWS = 2048
_POOL_NUMBERS = 2**23
_PADDING_BINS = 16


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


NODE = np.dtype(
    [(name, np.int32) for name in ("start", "stop", "depth", "slot", "cut")]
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
    marks: Array  # a bit for each bin of `histogram` that is in use
    order: Array  # bins in the order in which they are scanned
    keys: Array
    features: Array
    swaps: Array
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
        rows=np.empty(n_rows + 1, np.int32),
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
        marks=np.zeros(n_bins // 64 + 17, np.int64),
        order=np.empty(n_bins + 8, np.int32),
        keys=np.empty(n_bins),
        features=np.arange(bins.n_features, dtype=np.int32),
        swaps=np.empty(bins.n_features, np.int32),
        stride=stride,
        width=width,
    )


class Pool(NamedTuple):
    """Slots that each hold a node's histograms of all features."""

    histograms: Array
    first_bin: Array  # of each feature within a slot
    free: Array  # the number of free slots, then those slots
    by_row: Array  # the codes row by row, four features to a 32-bit word
    block: Array  # words of the rows being summed, group by group
    n_groups: int
    slot_size: int
    n_slots: int


def make_pool(bins: Bins, rules: Rules) -> Pool:
    """A pool, without slots unless summing all features and subtracting beats summing some."""
    pays = (
        rules.kind == GRADIENTS
        and not rules.random
        and bins.n_rows >= POOLED_ROWS
        and bins.n_bins.max() <= 256
        and 3 * rules.max_features > bins.n_features
    )
    if not pays:
        no_words = np.empty(0, np.uint32)
        return Pool(np.empty(0), bins.n_bins, np.zeros(1, np.int32), no_words, no_words, 0, 0, 0)
    n_groups = -(-bins.n_features // 4)
    padding = 4 * n_groups - bins.n_features
    first_bin = np.cumsum([0, *bins.n_bins, *[_PADDING_BINS] * padding])
    slot_size = int(first_bin[-1]) * rules.width
    wanted = min(rules.most_leaves(bins.n_rows), bins.n_rows // POOLED_ROWS) + 1
    n_slots = min(wanted, max(2, _POOL_NUMBERS // slot_size))
    by_row = np.empty((bins.n_rows, 4 * n_groups), np.uint8)
    for start in range(0, bins.n_rows, BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        by_row[block, : bins.n_features] = bins.codes[:, block].T
    # Varied codes, since adding to one cell again and again is slow.
    by_row[:, bins.n_features :] = np.arange(bins.n_rows, dtype=np.uint32)[:, None] % _PADDING_BINS
    return Pool(
        histograms=aligned_zeros(n_slots * slot_size),
        first_bin=first_bin,
        free=np.empty(n_slots + 1, np.int32),
        by_row=by_row.ravel().view(np.uint32),
        block=np.empty(n_groups * BLOCK_ROWS, np.uint32),
        n_groups=n_groups,
        slot_size=slot_size,
        n_slots=n_slots,
    )
