"""Columns as small whole numbers. Bin 0 holds the gaps; category c is bin c + 1."""

from typing import NamedTuple

import numpy as np

from sevenfold.core.intrinsics import Pointer, pointers, shifted
from sevenfold.core.jit import borrowing_kernel, helper
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array
from sevenfold.trees.sparse import Exceptions, no_exceptions

MAX_BINS = 65_535
_CELLS_PER_BLOCK = 2**17
_SEARCHES_AT_ONCE = 512


class Bins(NamedTuple):
    """`codes` is features x rows. `lowest` and `highest` hold the extreme values of all bins."""

    X: Array
    codes: Array
    lowest: Array
    highest: Array
    first_bin: Array  # of each feature in those two
    n_bins: Array
    n_categories: Array
    n_rows: int
    n_features: int
    exceptions: Exceptions


def bin_columns(X: Array, n_categories: Array, max_bins: int, n_jobs: int | None) -> Bins:
    """One bin a value if a column has at most `max_bins` values, else bins of equal counts.

    With a `max_bins` of 0 only the categories get codes.
    """
    n_rows, n_features = X.shape
    codes, n_bins = np.empty((n_features, n_rows), np.uint16), n_categories + 1
    if n_categories.any():
        codes[n_categories > 0] = np.fmax(X[:, n_categories > 0].T + 1, 0)

    def bin_block(block: slice) -> tuple[Array, Array]:
        columns = X[:, block].T.copy()
        highest = np.empty((len(columns), min(n_rows, max_bins) + 1))
        lowest = highest if n_rows <= max_bins else np.empty_like(highest)
        results = codes[block], n_bins[block], lowest, highest
        _bin_block(columns, np.sort(columns, axis=1), n_categories[block], *results)
        used = np.arange(highest.shape[1]) < (n_bins[block] * (n_categories[block] == 0))[:, None]
        kept = highest[used]
        return kept if lowest is highest else lowest[used], kept

    lowest = highest = np.empty(0)
    if max_bins:
        blocks = row_blocks(n_features, max(1, _CELLS_PER_BLOCK // n_rows))
        lows, highs = zip(*map_threads(bin_block, blocks, n_jobs), strict=True)
        highest = np.concatenate(highs)
        lowest = highest if n_rows <= max_bins else np.concatenate(lows)
    first_bin = np.append(0, (n_bins * (n_categories == 0)).cumsum())
    edges = lowest, highest, first_bin, n_bins
    return Bins(X, codes, *edges, n_categories, n_rows, n_features, no_exceptions(n_features))


@borrowing_kernel
def _bin_block(
    columns: Array,
    ordered: Array,
    n_categories: Array,
    codes: Array,
    n_bins: Array,
    lowest: Array,
    highest: Array,
) -> None:
    raw, ascending, numbers, lows, highs = pointers((columns, ordered, codes, lowest, highest))
    n_rows, most = columns.shape[1], lowest.shape[1]
    for feature in range(len(columns)):
        if n_categories[feature] == 0:
            low, high, at = (
                shifted(lows, feature * most),
                shifted(highs, feature * most),
                feature * n_rows,
            )
            used = _find_edges(shifted(ascending, at), n_rows, most - 1, low, high)
            n_bins[feature] = used + 1
            _look_up(shifted(raw, at), n_rows, low, used, shifted(numbers, at))


@helper
def _find_edges(
    values: Pointer, size: int, max_bins: int, lowest: Pointer, highest: Pointer
) -> int:
    """Fill in bins 1, 2, ... from sorted values and return their number."""
    while size and values[size - 1] != values[size - 1]:
        size -= 1
    distinct = 0
    for index in range(size):
        distinct += index == 0 or values[index] != values[index - 1]
    lowest[0] = highest[0] = np.nan
    used = start = 0
    while start < size:
        wanted = 1 if distinct <= max_bins - used else (size - start) // (max_bins - used)
        stop = run_start = start + 1
        distinct -= 1
        while stop < size and (stop - start < wanted or values[stop] == values[stop - 1]):
            if values[stop] != values[stop - 1]:
                run_start = stop
                distinct -= 1
            stop += 1
        if stop - run_start > wanted and values[run_start] != values[start]:
            stop = run_start  # a frequent value gets a bin to itself
            distinct += 1
        used += 1
        lowest[used] = values[start]
        highest[used] = values[stop - 1]
        start = stop
    return used


@helper
def _look_up(values: Pointer, size: int, lowest: Pointer, last: int, codes: Pointer) -> None:
    """Binary searches side by side, so that none waits for its own comparisons."""
    n_steps = 0
    while last >> n_steps:
        n_steps += 1
    for start in range(0, size, _SEARCHES_AT_ONCE):
        stop = min(start + _SEARCHES_AT_ONCE, size)
        for row in range(start, stop):
            codes[row] = 0
        # A shift, since the compiler would turn a choice into a branch that is often mispredicted.
        for power in range(n_steps - 1, -1, -1):
            for row in range(start, stop):
                probe = min(codes[row] + (1 << power), last)
                codes[row] += int(values[row] >= lowest[probe]) << power
        for row in range(start, stop):
            codes[row] = min(codes[row], last)
