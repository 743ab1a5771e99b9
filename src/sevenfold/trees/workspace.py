"""The settings and the memory with which one thread grows trees.

A *cell* sums rows. It starts with the quad (count, weight, sum, sum of squares); if there are
several outputs, their sums follow in further quads. Boosting's weights are its second derivatives.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sevenfold.core.quads import aligned_zeros
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.trees.binning import Bins

# What follows a row's weight in `Workspace.stats`: a class code, targets, or weighted gradients.
CLASSES, NUMBERS, GRADIENTS = range(3)
UNLIMITED = 2**31 - 1

BLOCK_ROWS = 2048
LOOK_AHEAD = 32
# `Workspace.marks` starts with this many words, which have a bit for each of the other words.
MARKED_WORDS = 16
_FEWEST_POOLED_ROWS = 32
_POOL_NUMBERS = 2**23
_PADDING_BINS = 16
_BOARD_WORDS = 24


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


class Pool(NamedTuple):
    """Slots that each hold a node's histograms of all features.

    Dense features come in groups of four, and groups in bands, of which each thread takes one.
    The sparse features follow, and belong to the last band.
    """

    histograms: Array
    dense: Array  # the dense features
    dense_bins: Array  # the first bin of each within a slot, and last that of the sparse ones
    first_bin: Array  # of each feature within a slot
    free: Array  # the number of free slots, then those slots
    bands: Array  # each band's first group, then the number of groups
    by_row: Array  # the codes band by band and row by row, a group to a 32-bit word
    block: Array  # the words of the rows being summed
    cells: Array  # ... and their cells
    board: Array  # on which a job is posted for whichever threads take the bands
    n_dense: int
    n_bands: int
    slot_size: int
    n_slots: int
    pooled_rows: int  # a node with this many keeps its slot, for a child to be subtracted from


def make_pool(bins: Bins, rules: Rules, n_bands: int = 1) -> Pool:
    """A pool, without slots unless summing all features and subtracting beats summing some."""
    n_rows, exceptions = bins.n_rows, bins.exceptions
    board = np.zeros(_BOARD_WORDS, np.int64)
    dense = np.flatnonzero(exceptions.usual < 0)
    n_entries = len(exceptions.entries) / n_rows
    # Subtracting saves two thirds of the rows, but costs two passes over the bins.
    pooled_rows = max(_FEWEST_POOLED_ROWS, int(2 * bins.n_bins.sum() / (len(dense) + n_entries)))
    pays = len(dense) + n_entries < 3 * rules.max_features and n_rows >= pooled_rows
    if not (pays and rules.kind == GRADIENTS and not rules.random and bins.n_bins.max() <= 256):
        none, no_words, no_places = np.empty(0), np.empty(0, np.uint32), np.empty(0, np.int64)
        places = no_places, no_places, no_places, np.zeros(1, np.int32), no_places
        return Pool(none, *places, no_words, no_words, none, board, 0, n_bands, 0, 0, 0)
    n_groups = -(-len(dense) // 4)
    load = n_groups + int(n_entries / 2)  # an entry costs two dense features
    bands = np.minimum(np.arange(n_bands + 1) * load // n_bands, n_groups)
    dense_bins = np.cumsum([0, *bins.n_bins[dense], *[_PADDING_BINS] * (-len(dense) % 4)])
    first_bin = dense_bins[-1] + exceptions.first_bin
    first_bin[dense] = dense_bins[: len(dense)]
    slot_size = int(dense_bins[-1] + exceptions.n_bins) * rules.width
    wanted = min(rules.most_leaves(n_rows), n_rows // pooled_rows) + 1
    n_slots = min(wanted, max(2, _POOL_NUMBERS // slot_size))
    return Pool(
        histograms=aligned_zeros(n_slots * slot_size),
        dense=dense,
        dense_bins=dense_bins,
        first_bin=first_bin,
        free=np.empty(n_slots + 1, np.int32),
        bands=bands,
        by_row=_words_by_row(bins, dense, bands) if rules.width == 4 else np.empty(0, np.uint32),
        block=np.empty(int(np.diff(bands).max()) * BLOCK_ROWS + 8, np.uint32),
        cells=aligned_zeros(rules.width * BLOCK_ROWS),
        board=board,
        n_dense=len(dense),
        n_bands=n_bands,
        slot_size=slot_size,
        n_slots=n_slots,
        pooled_rows=pooled_rows,
    )


def _words_by_row(bins: Bins, dense: Array, bands: Array) -> Array:
    words = aligned_zeros(bands[-1] * bins.n_rows // 2 + 5).view(np.uint32)  # copied in eights
    # Varied codes for the padding, since adding to one cell again and again is slow.
    padding = np.arange(BLOCK_ROWS)[:, None] % _PADDING_BINS
    for first, last in pairwise(bands):
        band = words[first * bins.n_rows : last * bins.n_rows].view(np.uint8)
        band, features = band.reshape(bins.n_rows, 4 * (last - first)), dense[4 * first : 4 * last]
        for rows in row_blocks(bins.n_rows, BLOCK_ROWS):
            band[rows, : len(features)] = bins.codes[features, rows].T
            band[rows, len(features) :] = padding[: rows.stop - rows.start]
    return words
