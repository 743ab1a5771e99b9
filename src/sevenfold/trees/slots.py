"""Summing a node's rows for all features at once, into its slot of the pool."""

from typing import Any

from sevenfold.core.intrinsics import Pointer, prefetch, shifted
from sevenfold.core.jit import helper, hot_helper
from sevenfold.core.quads import add_to, load, minus, plus, quad, splat, store
from sevenfold.trees.binning import Bins
from sevenfold.trees.histograms import add_rows, gather_numbers
from sevenfold.trees.lowlevel import copy_words
from sevenfold.trees.pool import BLOCK_ROWS, Pool
from sevenfold.trees.sparse import add_exceptions
from sevenfold.trees.workspace import CLASSES, LOOK_AHEAD, Rules, Workspace


@helper
def fill_slots(
    bins: Bins, rules: Rules, work: Workspace, pool: Pool, node: Any, rest: int, band: int
) -> None:
    """Sum a node's rows into its slot, for one band of features, in tiles that fit the cache.

    Unless `rest` is -1, that slot turns from the parent's histograms into the sibling's.
    """
    first_group, n_groups = pool.bands[band], pool.bands[band + 1] - pool.bands[band]
    first_bin = shifted(pool.dense_bins, 4 * first_group)
    histograms, width = shifted(pool.histograms, node.slot * pool.slot_size), work.width
    by_row = shifted(pool.by_row, first_group * bins.n_rows)
    offset = pool.sparse_offsets[band]
    spans = (
        (first_bin[0] * width if band else 0, first_bin[4 * n_groups] * width),
        ((offset + pool.sparse_bins[band]) * width, (offset + pool.sparse_bins[band + 1]) * width),
    )
    for low, high in spans:
        for place in range(low, high, 4):
            store(histograms, place, splat(0.0))
    for start in range(node.start, node.stop, BLOCK_ROWS):
        rows, size = shifted(work.rows, start), min(BLOCK_ROWS, node.stop - start)
        if width > 4:
            _add_wide_block(bins, rules, work, pool, histograms, rows, size, band)
        else:
            _add_block(work, pool, histograms, first_bin, by_row, n_groups, rows, size)
        for place in range(0, 0 if band else width, 4):
            add_to(histograms, place, load(work.left, place))
        if bins.exceptions.n_bins:
            entries, sparse = (
                bins.exceptions.entries,
                shifted(histograms, offset * width),
            )
            starts = shifted(pool.sparse_starts, band * bins.n_rows)
            stops, cells = shifted(starts, bins.n_rows), pool.cells
            add_exceptions(
                entries,
                starts,
                stops,
                sparse,
                rows,
                size,
                cells,
                work.labels,
                width,
                rules.kind == CLASSES,
            )
    if rest >= 0:
        others = shifted(pool.histograms, rest * pool.slot_size)
        for low, high in spans:
            for place in range(low, high, 4):
                store(others, place, minus(load(others, place), load(histograms, place)))


@hot_helper
def _add_block(
    work: Workspace,
    pool: Pool,
    histograms: Pointer,
    first_bin: Pointer,
    by_row: Pointer,
    n_groups: int,
    rows: Pointer,
    size: int,
) -> None:
    """Like `_add_wide_block`, it leaves the rows in `pool.cells` and their sum in `work.left`."""
    cells, total = pool.cells, splat(0.0)
    for index in range(size):
        prefetch(by_row, rows[index + LOOK_AHEAD] * n_groups)
        prefetch(by_row, rows[index + LOOK_AHEAD] * n_groups + 7)
        prefetch(work.stats, 2 * rows[index + LOOK_AHEAD])
        stats, words = (
            shifted(work.stats, 2 * rows[index]),
            shifted(by_row, rows[index] * n_groups),
        )
        cell = quad(1.0, stats[0], stats[1], 0.0)
        store(cells, 4 * index, cell)
        total = plus(total, cell)
        for group in range(0, n_groups, 8):
            copy_words(shifted(pool.block, index * n_groups + group), shifted(words, group))
    store(work.left, 0, total)
    for group in range(n_groups):
        first = shifted(histograms, 4 * first_bin[4 * group])
        second = shifted(histograms, 4 * first_bin[4 * group + 1])
        third = shifted(histograms, 4 * first_bin[4 * group + 2])
        fourth = shifted(histograms, 4 * first_bin[4 * group + 3])
        for index in range(size):
            cell = load(cells, 4 * index)
            word = pool.block[index * n_groups + group] + 0
            add_to(first, 4 * (word & 255), cell)
            add_to(second, 4 * (word >> 8 & 255), cell)
            add_to(third, 4 * (word >> 16 & 255), cell)
            add_to(fourth, 4 * (word >> 24), cell)


@hot_helper
def _add_wide_block(
    bins: Bins,
    rules: Rules,
    work: Workspace,
    pool: Pool,
    slot: Pointer,
    rows: Pointer,
    size: int,
    band: int,
) -> None:
    gather_numbers(work, rules, rows, size, pool.cells, work.left)
    for index in range(4 * pool.bands[band], min(4 * pool.bands[band + 1], pool.n_dense)):
        histogram = shifted(slot, pool.dense_bins[index] * work.width)
        codes = shifted(bins.codes, pool.dense[index] * bins.n_rows)
        add_rows(histogram, codes, rows, size, pool.cells, work.labels, work.width, False)
