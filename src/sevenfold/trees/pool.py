"""The memory in which boosting keeps the histograms of nodes, to subtract them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sevenfold.core.quads import aligned_zeros
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.trees.binning import Bins
from sevenfold.trees.sparse import split_evenly
from sevenfold.trees.workspace import GRADIENTS, Rules

BLOCK_ROWS = 2048
_FEWEST_POOLED_ROWS = 32
_POOL_NUMBERS = 2**23
_PADDING_BINS = 16
_BOARD_WORDS = 24


class Pool(NamedTuple):
    """Slots that each hold a node's histograms of all features.

    A slot starts with the cell of the whole node. Dense features come in groups of four, and
    groups in bands. Each thread takes one band, with a share of the sparse features' bins.
    """

    histograms: Array
    dense: Array  # the dense features
    dense_bins: Array  # the first bin of each within a slot, then the end of the last
    sparse_offsets: Array  # for each band, from the number of a sparse bin to its place in a slot
    sparse_bins: Array  # where each band's share of those starts, and where the last one ends
    sparse_starts: Array  # ... and the same in each row's exceptions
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
    dense = np.flatnonzero(exceptions.usual < 0)
    sums_a_row = max(1, len(dense) + len(exceptions.entries) / n_rows)
    # Subtracting saves two thirds of the rows, but costs two passes over the bins.
    pooled_rows = max(_FEWEST_POOLED_ROWS, int(2 * bins.n_bins.sum() / sums_a_row))
    pays = sums_a_row < 3 * rules.max_features and n_rows >= pooled_rows
    if not (pays and rules.kind == GRADIENTS and not rules.random and bins.n_bins.max() <= 256):
        return _no_slots(n_bands)
    n_groups = -(-len(dense) // 4)
    bands = np.arange(n_bands + 1) * n_groups // n_bands
    dense_bins = np.cumsum([1, *bins.n_bins[dense], *[_PADDING_BINS] * (-len(dense) % 4)])
    sparse_bins, sparse_starts = split_evenly(exceptions, n_bands)
    # Unused bins before each band's sparse ones keep the threads out of each other's cache lines.
    offsets = dense_bins[-1] + _PADDING_BINS * np.arange(1, n_bands + 1)
    band_of_feature = sparse_bins[:-1].searchsorted(exceptions.first_bin, "right") - 1
    first_bin = offsets[band_of_feature] + exceptions.first_bin
    first_bin[dense] = dense_bins[: len(dense)]
    slot_size = int(offsets[-1] + exceptions.n_bins) * rules.width
    wanted = min(rules.most_leaves(n_rows), n_rows // pooled_rows) + 1
    n_slots = min(wanted, max(2, _POOL_NUMBERS // slot_size))
    return Pool(
        histograms=aligned_zeros(n_slots * slot_size),
        dense=dense,
        dense_bins=dense_bins,
        sparse_offsets=offsets,
        sparse_bins=sparse_bins,
        sparse_starts=sparse_starts,
        first_bin=first_bin,
        free=np.empty(n_slots + 1, np.int32),
        bands=bands,
        by_row=_words_by_row(bins, dense, bands) if rules.width == 4 else np.empty(0, np.uint32),
        block=np.empty(int(np.diff(bands).max()) * BLOCK_ROWS + 8, np.uint32),
        cells=aligned_zeros(rules.width * BLOCK_ROWS),
        board=np.zeros(_BOARD_WORDS, np.int64),
        n_dense=len(dense),
        n_bands=n_bands,
        slot_size=slot_size,
        n_slots=n_slots,
        pooled_rows=pooled_rows,
    )


def _no_slots(n_bands: int) -> Pool:
    numbers, words, places = np.empty(0), np.empty(0, np.uint32), np.empty(0, np.int64)
    layout = places, places, places, places, places, places, np.zeros(1, np.int32), places
    board = np.zeros(_BOARD_WORDS, np.int64)
    return Pool(numbers, *layout, words, words, numbers, board, 0, n_bands, 0, 0, 0)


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
