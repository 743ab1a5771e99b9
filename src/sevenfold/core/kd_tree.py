"""Building a k-d tree: a complete binary tree that halves the rows at every level."""

import math
from functools import partial
from typing import Any

import numpy as np

from sevenfold.core.jit import borrowing_kernel, inlined
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array

_SAMPLED_ROWS = 32
_ROWS_FOR_THREADS = 4096


def arrange(rows: Array, order: Array, leaf_rows: int, n_jobs: int | None) -> Array:
    """Permute `rows` and `order` alike, and return each node's lowest and highest corner."""
    n_levels = ((len(rows) - 1) // leaf_rows).bit_length()
    grow = partial(_grow, rows, order, 2**n_levels - 1)
    grow(2, 0)  # the top two levels, and then the four subtrees below them
    map_threads(
        partial(grow, n_levels), range(3, 7), n_jobs if len(rows) > _ROWS_FOR_THREADS else 1
    )
    boxes = np.empty((2 ** (n_levels + 1) - 1, 2, rows.shape[1]))
    _enclose(rows, boxes)
    return boxes


@inlined
def node_span(node: int, n_rows: int) -> tuple[int, int]:
    """The rows under a node; the children of node i are 2i + 1 and 2i + 2."""
    level = math.frexp(node + 1.0)[1] - 1
    position = node + 1 - (1 << level)
    return (position * n_rows) >> level, ((position + 1) * n_rows) >> level


@borrowing_kernel
def _grow(rows: Array, order: Array, n_inner: int, n_levels: int, root: int) -> None:
    """Halve the rows of each inner node in the column in which a sample of them is widest."""
    for level in range(n_levels):
        for node in range(((root + 1) << level) - 1, min(((root + 2) << level) - 1, n_inner)):
            start, stop = node_span(node, len(rows))
            widest, width = 0 * node, 0.0  # a literal 0 would compile `_halve` twice
            for column in range(rows.shape[1]):
                low, high = math.inf, -math.inf
                for row in range(start, stop, 1 + (stop - start) // _SAMPLED_ROWS):
                    low, high = min(low, rows[row, column]), max(high, rows[row, column])
                if high - low > width:
                    widest, width = column, high - low
            _halve(rows, order, widest, start, node_span(2 * node + 1, len(rows))[1], stop)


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
        start, stop = node_span(node, len(rows))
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
