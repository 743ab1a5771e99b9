"""Exact nearest neighbours: by a k-d tree in few dimensions, by matrix products in many.

Every method finds the same neighbours, and among equally distant rows prefers the earlier.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.jit import borrowing_kernel, borrowing_reduction, inlined
from sevenfold.core.kd_tree import arrange, node_span
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array

_TREE_ROWS_PER_ORTHANT = 128
_BLOCK_QUERIES = 256
_TILE_ROWS = 512
_FEW_QUERIES = 8
_LANES = 64
_BISECTIONS = 10
_CLIP = 1e12
_UNDERFLOW = 1e-30
_REORDERED = 1 + 1e-9  # more than the order of its terms can change a sum
_SINGLE_EPS = float(np.finfo(np.float32).eps)

_Search = Callable[[Array, Array, Array], None]


class NeighborIndex(NamedTuple):
    """Rows arranged for search under the Minkowski distance of order `p`.

    `rows[i]` is row `order[i]` of the original. `boxes` holds the lowest and highest corner of
    each node of a complete binary tree that halves `rows` at every level, or is empty.

    Examples
    --------
    >>> index = NeighborIndex.build(np.array([[0.0], [3.0], [4.0]]))
    >>> index.query(np.array([[5.0]]), 2)
    (array([[1., 2.]]), array([[2, 1]]))
    """

    rows: Array
    order: Array
    boxes: Array
    p: float

    @classmethod
    def build(
        cls,
        X: Array,
        p: float = 2.0,
        *,
        tree: bool | None = None,
        leaf_rows: int = 30,
        n_jobs: int | None = None,
    ) -> "NeighborIndex":
        """Index a copy of float64 `X`; by default with a tree wherever that is quicker."""
        n_rows, n_features = X.shape
        if tree is None:
            tree = n_rows >= _TREE_ROWS_PER_ORTHANT * 2 ** max(n_features, 2)
        rows, order = X.copy(), np.arange(n_rows)
        boxes = arrange(rows, order, leaf_rows, n_jobs) if tree else np.empty((0, 2, n_features))
        return cls(rows, order, boxes, float(p))

    def query(self, queries: Array, k: int, n_jobs: int | None = None) -> tuple[Array, Array]:
        """Distances to the `k` nearest rows, nearest first, and those rows' numbers."""
        if not 1 <= k <= len(self.rows):
            raise InputError(f"{k} neighbours were asked for, but n_samples={len(self.rows)}")
        sums, found = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        sums.fill(np.inf)
        found.fill(len(self.rows))
        search = self._search(len(queries))
        blocks = row_blocks(len(queries), _BLOCK_QUERIES * (4 if len(self.boxes) else 1))
        map_threads(lambda rows: search(queries[rows], sums[rows], found[rows]), blocks, n_jobs)
        if len(queries) and not sums.max() < np.inf:
            raise InputError("the distances between rows overflow; rescale X")
        if self.p not in (1, math.inf):
            sums **= 1 / self.p
        return sums, found

    def query_own(self, k: int, n_jobs: int | None = None) -> tuple[Array, Array]:
        """Like `query` for the indexed rows themselves, none being its own neighbour."""
        if k >= len(self.rows):
            raise InputError(f"{k} other rows were asked for, but n_samples={len(self.rows)}")
        distances, found = self.query(self.rows, k + 1, n_jobs)
        others = found != self.order[:, None]
        others[others.all(axis=1), -1] = False  # crowded out by its own copies
        place = np.argsort(self.order)
        return distances[others].reshape(-1, k)[place], found[others].reshape(-1, k)[place]

    def check_state(self) -> None:
        require_array(self.rows, "rows", np.float64, None, None)
        require_array(self.order, "order", np.int64, len(self.rows))
        require_indices(self.order, "order", len(self.rows))
        require_array(self.boxes, "boxes", np.float64, None, 2, self.rows.shape[1])
        require((len(self.boxes) + 1).bit_count() == 1, "boxes")
        require(isinstance(self.p, float) and self.p >= 1, "p")

    def _search(self, n_queries: int) -> _Search:
        rows, order, boxes, p = self
        if len(boxes):
            return self._search_tree
        if p == 2 and n_queries >= _FEW_QUERIES:
            return _Screen(rows, order).search
        return partial(_scan_all, rows, order, p)

    def _search_tree(self, queries: Array, sums: Array, found: Array) -> None:
        _descend(*self, queries, sums, found, np.empty(64, np.int64), np.empty(64))


class _Screen:
    """Single-precision lower bounds on squared distances, which rule out nearly every row."""

    def __init__(self, rows: Array, order: Array) -> None:
        n_rows, n_features = rows.shape
        self.rows, self.order = rows, order
        self.centre = rows[:: n_rows // 64 + 1].mean(axis=0)
        self.slack = 2 * (n_features + 8) * _SINGLE_EPS  # more than all rounding can add
        spread = abs(rows[:: n_rows // 64 + 1] - self.centre).max()
        self.scale = 1 / spread if 1e-100 < spread < 1e100 else 1.0
        self.table = np.zeros((-(-n_rows // _LANES) * _LANES, n_features + 1), np.float32)
        self.table[n_rows:, -1] = _CLIP**3
        for tile in row_blocks(n_rows, 1 + 2**16 // n_features):
            self.table[tile, -1] = self._place(rows[tile], self.table[tile])

    def _place(self, rows: Array, out: Array) -> Array:
        """Write centred and scaled rows to `out`, and return their shrunken squared lengths."""
        # Clipping prevents overflow and can only bring rows closer, so bounds stay bounds.
        placed = rows - self.centre
        placed *= self.scale
        out[:, :-1] = placed.clip(-_CLIP, _CLIP, out=placed)
        return (1 - self.slack) * np.einsum("ij,ij->i", placed, placed) - _UNDERFLOW

    def search(self, queries: Array, sums: Array, found: Array) -> None:
        probes = np.empty((len(queries), self.table.shape[1]), np.float32)
        lengths = self._place(queries, probes)
        probes[:, -1] = -0.5
        probes *= -2
        # Each tile adds rows to be measured exactly, which costs most when they are long.
        tile_rows = _TILE_ROWS * min(1 + probes.shape[1] // 50, 8)
        lowest = np.empty(_LANES, np.float32)
        scratch = lowest, np.empty(_LANES, np.int64), np.empty(tile_rows, np.int64)
        for tile in row_blocks(len(self.table), tile_rows):
            bounds = probes @ self.table[tile].T
            rows, order = self.rows[tile], self.order[tile]
            screen = bounds, lengths, self.scale**2, self.slack
            _scan_screened(rows, order, *screen, queries, sums, found, *scratch)


@inlined
def _offer(sums: Array, found: Array, query: int, total: float, row: int) -> None:
    """Put `row` in its place in the query's sorted list, if it has one."""
    at, k = np.uintp(query), sums.shape[1]
    for place in range(k - 1, -1, -1):
        other, its_row = sums[at, np.uintp(place)], found[at, np.uintp(place)]
        if not (total < other or (total == other and row < its_row)):
            break
        if place + 1 < k:
            sums[at, np.uintp(place + 1)], found[at, np.uintp(place + 1)] = other, its_row
        sums[at, np.uintp(place)], found[at, np.uintp(place)] = total, row


@inlined
def _add_gap(total: float, gap: float, p: float) -> float:
    if p == 2:
        return total + gap * gap
    if p == 1:
        return total + gap
    return max(total, gap) if p == math.inf else total + gap**p


@inlined
def _power_sum(rows: Array, row: int, queries: Array, query: int, p: float) -> float:
    """The distance to the power p. All searches share it, so that they round and tie alike."""
    total, row_at, query_at = 0.0, np.uintp(row), np.uintp(query)
    if p == 2:  # a loop that might call `pow` keeps its sum in memory
        for column in range(rows.shape[1]):
            total = _add_gap(total, rows[row_at, column] - queries[query_at, column], 2.0)
    else:
        for column in range(rows.shape[1]):
            total = _add_gap(total, abs(rows[row_at, column] - queries[query_at, column]), p)
    return total


@borrowing_reduction
def _rough_square(rows: Array, row: int, queries: Array, query: int) -> float:
    """The squared distance, summed in whichever order is quickest."""
    total = 0.0
    for column in range(rows.shape[1]):
        gap = rows[np.uintp(row), column] - queries[np.uintp(query), column]
        total += gap * gap
    return total


@borrowing_kernel
def _scan_all(
    rows: Array, order: Array, p: float, queries: Array, sums: Array, found: Array
) -> None:
    last = sums.shape[1] - 1
    for start in range(0, len(rows), _BLOCK_QUERIES):
        for query in range(len(queries)):
            for row in range(start, min(start + _BLOCK_QUERIES, len(rows))):
                limit = sums[query, last] * _REORDERED + _UNDERFLOW
                if p == 2 and _rough_square(rows, row, queries, query) > limit:
                    continue
                total = _power_sum(rows, row, queries, query, p)
                if total <= sums[query, last]:
                    _offer(sums, found, query, total, order[row])


@inlined
def _above_k_lanes(lowest: Array, k: int, low: np.float32) -> float:
    """A value that at least `k` lanes do not exceed, lowered towards `low` by bisection."""
    high = lowest[0]
    for lane in range(k):
        high = max(high, lowest[lane])
    for _ in range(_BISECTIONS):
        middle, count = np.float32(0.5) * (low + high), np.int32(0)
        for lane in range(_LANES):
            count = np.int32(count + (lowest[lane] <= middle))
        low, high = (low, middle) if count >= k else (middle, high)
    return high


@borrowing_kernel
def _scan_screened(
    rows: Array,
    order: Array,
    bounds: Array,
    lengths: Array,
    scale: float,
    slack: float,
    queries: Array,
    sums: Array,
    found: Array,
    lowest: Array,
    ope_LANES: Array,
    listed: Array,
) -> None:
    """Measure the rows whose bounds allow a place. Row i is in lane i modulo `_LANES`."""
    k = sums.shape[1]
    for query in range(len(queries)):
        for lane in range(_LANES):
            lowest[lane] = bounds[query, lane]
        for turn in range(1, bounds.shape[1] // _LANES):
            for lane in range(_LANES):
                lowest[lane] = min(lowest[lane], bounds[query, np.uint64(turn * _LANES + lane)])
        length, farthest = lengths[query], sums[query, k - 1] * scale
        if farthest == math.inf and k <= _LANES:
            # The best rows of k lanes show how far the neighbours can be.
            farthest = _above_k_lanes(lowest, k, np.float32(-length)) + length
            farthest += 8 * slack * (abs(farthest) + length) + 4 * _UNDERFLOW
            if farthest + length > _CLIP:
                farthest = math.inf
        limit = np.float32(farthest - length)
        # Listing the candidates takes no branch, each of which would be a guess.
        n_open = n_listed = 0
        for lane in range(_LANES):
            ope_LANES[np.uintp(n_open)] = lane
            n_open += lowest[lane] <= limit
        for index in range(n_open):
            for turn in range(bounds.shape[1] // _LANES):
                row = turn * _LANES + ope_LANES[index]
                listed[np.uintp(n_listed)] = row
                n_listed += (bounds[query, np.uintp(row)] <= limit) & (row < len(rows))
        for index in range(n_listed):
            row = listed[index]
            if bounds[query, row] <= limit:
                _offer(sums, found, query, _power_sum(rows, row, queries, query, 2.0), order[row])
                limit = min(limit, np.float32(sums[query, k - 1] * scale - length))


@borrowing_kernel
def _descend(
    rows: Array,
    order: Array,
    boxes: Array,
    p: float,
    queries: Array,
    sums: Array,
    found: Array,
    nodes: Array,
    bounds: Array,
) -> None:
    last = sums.shape[1] - 1
    for query in range(len(queries)):
        nodes[0], bounds[0], waiting = 0, 0.0, 1
        while waiting > 0:
            waiting -= 1
            node = nodes[waiting]
            if bounds[waiting] > sums[query, last] * (1 + 1e-12):
                continue
            if 2 * node + 1 >= len(boxes):
                start, stop = node_span(node, len(rows))
                for row in range(start, stop):
                    total = _power_sum(rows, row, queries, query, p)
                    if total <= sums[query, last]:
                        _offer(sums, found, query, total, order[row])
                continue
            if p == 2:  # as in `_power_sum`
                left, right = _child_sums(boxes, node, queries, query, 2.0)
            else:
                left, right = _child_sums(boxes, node, queries, query, p)
            nodes[waiting], bounds[waiting] = 2 * node + 1 + (left <= right), max(left, right)
            nodes[waiting + 1], bounds[waiting + 1] = (
                2 * node + 1 + (left > right),
                min(left, right),
            )
            waiting += 2


@inlined
def _child_sums(
    boxes: Array, node: int, queries: Array, query: int, p: float
) -> tuple[float, float]:
    """Lower bounds on `_power_sum` for the rows in the boxes of a node's two children."""
    left = right = 0.0
    first, second = np.uintp(2 * node + 1), np.uintp(2 * node + 2)
    for column in range(queries.shape[1]):
        value = queries[query, column]
        near = min(max(value, boxes[first, 0, column]), boxes[first, 1, column])
        left = _add_gap(left, abs(value - near), p)
        near = min(max(value, boxes[second, 0, column]), boxes[second, 1, column])
        right = _add_gap(right, abs(value - near), p)
    return left, right
