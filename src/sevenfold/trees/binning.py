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
    """`codes` is features x rows; `lowest` and `highest` are each bin's extreme values."""

    X: Array
    codes: Array
    lowest: Array
    highest: Array
    n_bins: Array
    n_categories: Array
    n_rows: int
    n_features: int
    stride: int
    exceptions: Exceptions


def bin_columns(X: Array, n_categories: Array, max_bins: int, n_jobs: int | None) -> Bins:
    """One bin a value if a column has at most `max_bins` values, else bins of equal counts.

    With a `max_bins` of 0 only the categories get codes.
    """
    n_rows, n_features = X.shape
    stride = min(n_rows, max_bins) + 1
    highest = np.empty((n_features, stride))
    lowest = highest if n_rows <= max_bins else np.empty_like(highest)
    codes, n_bins = np.empty((n_features, n_rows), np.uint16), n_categories + 1
    none = no_exceptions(n_features)
    bins = Bins(X, codes, lowest, highest, n_bins, n_categories, n_rows, n_features, stride, none)
    if n_categories.any():
        codes[n_categories > 0] = np.fmax(X[:, n_categories > 0].T + 1, 0)
    if max_bins == 0:
        return bins

    def bin_block(block: slice) -> None:
        columns = X[:, block].T.copy()
        _bin_block(bins, block.start, block.stop, columns, np.sort(columns, axis=1))

    map_threads(bin_block, row_blocks(n_features, max(1, _CELLS_PER_BLOCK // n_rows)), n_jobs)
    return bins


@borrowing_kernel
def _bin_block(all_bins: Bins, first: int, last: int, columns: Array, ordered: Array) -> None:
    bins = pointers(all_bins)
    raw, ascending = pointers((columns, ordered))
    for feature in range(first, last):
        if bins.n_categories[feature]:
            continue
        offset = (feature - first) * bins.n_rows
        codes = shifted(bins.codes, feature * bins.n_rows)
        lowest = shifted(bins.lowest, feature * bins.stride)
        highest = shifted(bins.highest, feature * bins.stride)
        used = _find_edges(
            shifted(ascending, offset), bins.n_rows, bins.stride - 1, lowest, highest
        )
        bins.n_bins[feature] = used + 1
        _look_up(shifted(raw, offset), bins.n_rows, lowest, used, codes)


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
