"""Euclidean search by single-precision matrix products, whose bounds rule out nearly every row."""

from typing import NamedTuple

import numpy as np

from sevenfold.core.intrinsics import Pointer, pointers
from sevenfold.core.jit import borrowing_reduction, helper, hot_helper, kernel
from sevenfold.core.nearest import Quest, close_lists, farthest, offer_four, open_lists
from sevenfold.core.types import Array

_LANES = 64
_TILE_ROWS = 17 * _LANES  # with a power of two, the columns would evict each other from the cache
_TILE_ENTRIES = 2**20
_BISECTIONS = 8
_CLIP = 1e12
_UNDERFLOW = 1e-30
_SINGLE_EPS = float(np.finfo(np.float32).eps)


class _Screen(NamedTuple):
    """`probes @ tile + lengths` is at most `scale` squared times the squared distances."""

    centre: Array
    scale: float
    slack: float  # more than all rounding can add, as a share of the squared lengths
    probes: Array
    lengths: Array
    tile: Array
    bounds: Array  # of some queries, without their lengths
    lowest: Array  # each lane's least bound; row i of a tile is in lane i modulo `_LANES`
    lanes: Array  # the lanes, and then the rows, whose bounds allow a place in the list
    listed: Array


def screen(rows: Array, order: Array, queries: Array, sums: Array, found: Array) -> bool:
    """Search, and say whether all distances are finite."""
    n_rows, n_features = rows.shape
    sample = rows[:: n_rows // 64 + 1]
    centre = sample.sum(axis=0) / len(sample)
    spread = abs(sample - centre).max()
    scale = 1 / spread if 1e-100 < spread < 1e100 else 1.0
    slack = 2 * (n_features + 8) * _SINGLE_EPS
    placed = np.empty((n_features + 1, len(queries)), np.float32)
    _place(queries, centre, scale, slack, placed)
    probes, lengths = np.multiply(placed.T, -2, order="C"), placed[-1].copy()
    probes[:, -1] = 1
    del placed
    tile_rows = min(n_rows, _TILE_ROWS, _TILE_ENTRIES // n_features + 1)
    tile_rows += -tile_rows % _LANES
    # Short rows make a product so cheap that its result had better stay in the cache.
    at_once = min(len(queries), 32 if n_features < 28 else 256)
    memory = (
        np.empty((n_features + 1, tile_rows), np.float32),
        np.empty((at_once, tile_rows), np.float32),
        np.empty(_LANES, np.float32),
        np.empty(_LANES, np.int64),
        np.empty(tile_rows + 3, np.int64),
    )
    state = _Screen(centre, scale, slack, probes, lengths, *memory)
    return _search(rows, order, queries, sums, found, state)


@borrowing_reduction
def _place(rows: Array, centre: Array, scale: float, slack: float, out: Array) -> None:
    """Write centred and scaled rows as columns of `out`, above their shrunken squared lengths."""
    n_rows, last = rows.shape
    for row in range(out.shape[1]):
        out[last, row] = -_UNDERFLOW if row < n_rows else np.inf
    kept = np.float32(1 - slack)
    for column in range(last):
        for row in range(n_rows):
            # Clipping prevents overflow and can only bring rows closer, so bounds stay bounds.
            value = (rows[row, column] - centre[column]) * scale
            out[column, row] = single = np.float32(max(-_CLIP, min(value, _CLIP)))
            out[last, row] += kept * single * single
        for row in range(n_rows, out.shape[1]):
            out[column, row] = 0


@kernel
def _search(
    rows: Array, order: Array, queries: Array, sums: Array, found: Array, state: _Screen
) -> bool:
    quest = pointers(Quest(rows, order, queries, sums, found, rows.shape[1], sums.shape[1], 2.0))
    at_once, width = state.bounds.shape
    open_lists(quest, len(queries))
    for first in range(0, len(rows), width):
        part = rows[first : first + width]
        _place(part, state.centre, state.scale, state.slack, state.tile)
        for start in range(0, len(queries), at_once):
            probes = state.probes[start : start + at_once]
            np.dot(probes, state.tile, state.bounds[: len(probes)])
            for index in range(len(probes)):
                _sift(quest, start + index, pointers(state), index * width, first, len(part))
    return close_lists(quest, len(queries))


@hot_helper
def _count_lanes(lowest: Pointer, limit: np.float32) -> int:
    count = np.int32(0)
    for lane in range(_LANES):
        count = np.int32(count + (lowest[lane] <= limit))
    return int(count)


@hot_helper
def _above_k_lanes(lowest: Pointer, k: int, low: np.float32) -> float:
    """A value that at least `k` lanes do not exceed, lowered towards `low` by bisection."""
    high = lowest[0]
    for lane in range(k):
        high = max(high, lowest[lane])
    for _ in range(_BISECTIONS):
        middle = np.float32(0.5) * (low + high)
        low, high = (low, middle) if _count_lanes(lowest, middle) >= k else (middle, high)
    return high


@helper
def _sift(quest: Quest, query: int, state: _Screen, at: int, first: int, size: int) -> None:
    """Measure those of `size` rows from `first` whose bounds, which start `at`, allow a place."""
    bounds, lowest, lanes, listed = state.bounds, state.lowest, state.lanes, state.listed
    for lane in range(_LANES):
        lowest[lane] = bounds[at + lane]
    for start in range(at + _LANES, at + size, _LANES):
        for lane in range(_LANES):
            lowest[lane] = min(lowest[lane], bounds[start + lane])
    length, reach = state.lengths[query], farthest(quest, query) * state.scale * state.scale
    n_open = _count_lanes(lowest, np.float32(reach - length))
    if n_open == 0:
        return
    if n_open > quest.k + 4:  # the best rows of k lanes show how far the neighbours can be
        enough = _above_k_lanes(lowest, quest.k, -length) + np.float64(length)
        enough += 8 * state.slack * (abs(enough) + length) + 4 * _UNDERFLOW
        if enough + length < _CLIP:
            reach = min(reach, enough)
    limit = np.float32(reach - length)
    # Listing the candidates takes no branch, each of which would be a guess.
    n_open = n_listed = 0
    for lane in range(_LANES):
        lanes[n_open] = lane
        n_open += lowest[lane] <= limit
    for index in range(n_open):
        for row in range(lanes[index], size, _LANES):
            listed[n_listed] = first + row
            n_listed += bounds[at + row] <= limit
    listed[n_listed] = listed[n_listed + 1] = listed[n_listed + 2] = first
    for index in range(0, n_listed, 4):
        rows = listed[index], listed[index + 1], listed[index + 2], listed[index + 3]
        offer_four(quest, query, rows, n_listed - index)
