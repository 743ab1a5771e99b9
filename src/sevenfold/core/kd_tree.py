"""The k-d tree: a complete binary tree that halves the rows at every level."""

import math
from functools import partial
from typing import Any

import numpy as np

from sevenfold.core.bits import bits_float, float_bits
from sevenfold.core.intrinsics import Pointer, pointers
from sevenfold.core.jit import borrowing_kernel, hot_helper
from sevenfold.core.nearest import Quest, close_lists, farthest, four_sums, offer_span, open_lists
from sevenfold.core.quads import lane
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array

_SAMPLED_ROWS = 32
_ROWS_FOR_THREADS = 4096
_FEWEST_ARRANGED = 512
_CACHED_ENTRIES = 2**16
_WAITING_NODES = 64
# A waiting node is one word: its number in these bits, and above them the start of its bound.
_NODE_BITS = 2**32 - 1
_TRIAL_QUERIES = 16


def arrange(X: Array, leaf_rows: int, n_jobs: int | None) -> tuple[Array, Array]:
    """The rows in the order of the tree's leaves, and their numbers."""
    rows, order, n_levels = X.copy(), np.arange(len(X)), _depth(len(X), leaf_rows)
    grow = partial(_grow, rows, order, 2**n_levels - 1)
    grow(2, 0)  # the top two levels, and then the four subtrees below them
    map_threads(partial(grow, n_levels), range(3, 7), n_jobs if len(X) > _ROWS_FOR_THREADS else 1)
    return rows, order


def enclose(rows: Array, leaf_rows: int) -> Array:
    """Each node's lowest and highest corner, for arranged rows."""
    boxes = np.empty((2 ** (_depth(len(rows), leaf_rows) + 1) - 1, 2, rows.shape[1]))
    _enclose(rows, boxes)
    return boxes


def search_tree(
    rows: Array,
    order: Array,
    boxes: Array,
    p: float,
    queries: Array,
    sums: Array,
    found: Array,
    most_rows: float,
) -> bool | None:
    """Search, and say whether all distances are finite; None once queries average `most_rows`."""
    tree, stack = (rows, order, boxes, p), np.empty(_WAITING_NODES, np.int64)
    turns = np.arange(len(queries))
    if len(queries) > _FEWEST_ARRANGED and rows.size > _CACHED_ENTRIES:
        # Close queries in turn find their leaves in the cache. The first few stay a fair trial.
        turns[_TRIAL_QUERIES:] = _TRIAL_QUERIES + arrange(queries[_TRIAL_QUERIES:], 32, 1)[1]
    return _descend(*tree, queries, sums, found, turns, stack, most_rows)


def _depth(n_rows: int, leaf_rows: int) -> int:
    return ((n_rows - 1) // leaf_rows).bit_length()


@hot_helper
def _node_span(node: int, n_rows: int) -> tuple[int, int]:
    """The rows under a node; the children of node i are 2i + 1 and 2i + 2."""
    level = (float_bits(node + 1.0) >> 52) - 1023  # the exponent
    position = node + 1 - (1 << level)
    return (position * n_rows) >> level, ((position + 1) * n_rows) >> level


@borrowing_kernel
def _grow(rows: Array, order: Array, n_inner: int, n_levels: int, root: int) -> None:
    """Halve the rows of each inner node in the column in which a sample of them is widest."""
    for level in range(n_levels):
        for node in range(((root + 1) << level) - 1, min(((root + 2) << level) - 1, n_inner)):
            start, stop = _node_span(node, len(rows))
            widest, width = 0 * node, 0.0  # a literal 0 would compile `_halve` twice
            for column in range(rows.shape[1]):
                low, high = math.inf, -math.inf
                for row in range(start, stop, 1 + (stop - start) // _SAMPLED_ROWS):
                    low, high = min(low, rows[row, column]), max(high, rows[row, column])
                if high - low > width:
                    widest, width = column, high - low
            _halve(rows, order, widest, start, _node_span(2 * node + 1, len(rows))[1], stop)


@borrowing_kernel
def _halve(rows: Array, order: Array, column: int, start: int, middle: int, stop: int) -> None:
    """Quickselect: no row before `middle` exceeds one from there on in `column`."""
    ties, pivot = False, 0.0
    while start < middle < stop:
        if not ties:
            quarter = (stop - start) // 4
            a, b = rows[start + quarter, column], rows[stop - 1 - quarter, column]
            pivot = max(min(a, b), min(max(a, b), rows[middle, column]))
        # Every row is swapped, since a branch on the comparison would be a guess.
        edge = np.uintp(start)
        for row in range(np.uintp(start), np.uintp(stop)):
            value = rows[row, np.uintp(column)]
            order[edge], order[row] = order[row], order[edge]
            for k in range(rows.shape[1]):
                rows[edge, k], rows[row, k] = rows[row, k], rows[edge, k]
            edge += np.uintp(not value > pivot if ties else value < pivot)
        cut: Any = np.intp(edge)
        if ties and cut >= middle:
            return
        ties = cut == start  # the pivot was the least value: set its copies aside next
        start, stop = (cut, stop) if cut <= middle else (start, cut)


@borrowing_kernel
def _enclose(rows: Array, boxes: Array) -> None:
    for node in range(len(boxes) - 1, -1, -1):
        start, stop = _node_span(node, len(rows))
        for column in range(rows.shape[1]):
            low, high = math.inf, -math.inf
            if 2 * node + 1 < len(boxes):
                for child in range(2 * node + 1, 2 * node + 3):
                    low, high = (
                        min(low, boxes[child, 0, column]),
                        max(high, boxes[child, 1, column]),
                    )
            else:
                for row in range(start, stop):
                    low, high = min(low, rows[row, column]), max(high, rows[row, column])
            boxes[node, 0, column], boxes[node, 1, column] = low, high


@borrowing_kernel
def _descend(
    rows: Array,
    order: Array,
    boxes: Array,
    p: float,
    queries: Array,
    sums: Array,
    found: Array,
    turns: Array,
    waiting: Array,
    most_rows: float,
) -> bool | None:
    """A step goes down two levels, since four boxes are measured as quickly as one."""
    quest = pointers(Quest(rows, order, queries, sums, found, rows.shape[1], sums.shape[1], p))
    corners, stack = pointers((boxes, waiting))
    open_lists(quest, len(queries))
    first_leaf, n_measured = len(boxes) // 2, 0
    odd_depth = first_leaf % 3 == 1
    for turn in range(len(turns)):
        if n_measured > most_rows * max(turn, _TRIAL_QUERIES):
            return None
        query, stack[0], size = turns[turn], 0, 1
        while size:
            size -= 1
            node, limit = stack[size] & _NODE_BITS, farthest(quest, query) * (1 + 1e-12)
            if bits_float(stack[size] - node) > limit:
                continue
            if node >= first_leaf:
                start, stop = _node_span(node, len(rows))
                offer_span(quest, query, start, stop)
                n_measured += stop - start
            else:
                two = odd_depth and node == 0
                first = 1 if two else 4 * node + 3
                size = _push_boxes(quest, query, corners, first, two, limit, stack, size)
    return close_lists(quest, len(queries))


@hot_helper
def _push_boxes(
    quest: Quest,
    query: int,
    corners: Pointer,
    first: int,
    two: bool,
    limit: float,
    stack: Pointer,
    size: int,
) -> int:
    """Stack those of two or four nodes that lie within `limit`, the nearest on top."""
    step, third = 2 * quest.n_features, first + 2 * (not two)
    starts = first * step, (first + 1) * step, third * step, (third + 1) * step
    bounds = four_sums(quest, query, corners, starts, quest.n_features)
    never = 2**63 - 1
    a = float_bits(lane(bounds, 0)) & ~_NODE_BITS | first
    b = float_bits(lane(bounds, 1)) & ~_NODE_BITS | first + 1
    c = never if two else float_bits(lane(bounds, 2)) & ~_NODE_BITS | first + 2
    d = never if two else float_bits(lane(bounds, 3)) & ~_NODE_BITS | first + 3
    a, b, c, d = max(a, b), min(a, b), max(c, d), min(c, d)
    a, c, b, d = max(a, c), min(a, c), max(b, d), min(b, d)
    for word in a, max(b, c), min(b, c), d:
        stack[size] = word
        size += word <= float_bits(limit) | _NODE_BITS
    return size
