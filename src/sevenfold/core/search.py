"""Exact nearest neighbours: by a k-d tree in few dimensions, by matrix products in many.

Every method finds the same neighbours, and among equally distant rows prefers the earlier.
"""

import math
from typing import NamedTuple

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.kd_tree import arrange, enclose, search_tree
from sevenfold.core.nearest import scan_all
from sevenfold.core.screening import screen
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array

FEW_QUERIES = 8
_FEWEST_SHARED_QUERIES = 256
_BLOCK_ENTRIES = 2**18
_MOST_SCANNED_ENTRIES = 2**12
_MOST_TREE_FEATURES = 15
_TREE_ROWS_PER_FEATURE = 512
# The screen rules out this many rows in the time in which the tree reaches and measures one.
_SCREEN_SPEED = 12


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
        """Index a copy of float64 `X`; by default with a tree wherever that may be quicker."""
        n_rows, n_features = X.shape
        if tree is None:
            tree = n_features <= min(_MOST_TREE_FEATURES, n_rows // _TREE_ROWS_PER_FEATURE)
        if not tree:
            return cls(X.copy(), np.arange(n_rows), np.empty((0, 2, n_features)), float(p))
        rows, order = arrange(X, leaf_rows, n_jobs)
        return cls(rows, order, enclose(rows, leaf_rows), float(p))

    def query(self, queries: Array, k: int, n_jobs: int | None = None) -> tuple[Array, Array]:
        """Distances to the `k` nearest rows, nearest first, and those rows' numbers."""
        self._check_count(k)
        distances, found = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)

        def fill(block: slice) -> None:
            distances[block], found[block] = self.query_block(queries[block], k)

        map_threads(fill, self.blocks(len(queries), k), n_jobs)
        return distances, found

    def query_own(self, k: int, n_jobs: int | None = None) -> tuple[Array, Array]:
        """Like `query` for the indexed rows themselves, none being its own neighbour."""
        if k >= len(self.rows):
            raise InputError(f"{k} other rows were asked for, but n_samples={len(self.rows)}")
        distances, found = self.query(self.rows, k + 1, n_jobs)
        others = found != self.order[:, None]
        others[others.all(axis=1), -1] = False  # crowded out by its own copies
        place = np.argsort(self.order)
        return distances[others].reshape(-1, k)[place], found[others].reshape(-1, k)[place]

    def blocks(self, n_queries: int, k: int) -> list[slice]:
        """Blocks of queries that take little memory, yet pay for a pass over the rows."""
        most = max(_BLOCK_ENTRIES // (self.rows.shape[1] + 8 * k), 2**16 // (k + 64) + 1)
        n_blocks = 2 * math.ceil(n_queries / most / 2) if n_queries >= _FEWEST_SHARED_QUERIES else 1
        return row_blocks(n_queries, math.ceil(n_queries / n_blocks) or 1)

    def query_block(self, queries: Array, k: int) -> tuple[Array, Array]:
        """`query` for one of the `blocks`, on this thread."""
        self._check_count(k)
        rows, order, boxes, p = self
        distances, found = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        screens = p == 2 and len(queries) >= FEW_QUERIES and rows.size > _MOST_SCANNED_ENTRIES
        finite = None
        if len(boxes):
            # Whether a tree pays depends on the dimensions that the rows fill, which trying shows.
            most_rows = len(rows) / _SCREEN_SPEED + 4 * k + 64 if screens else math.inf
            finite = search_tree(*self, queries, distances, found, most_rows)
        if finite is None and screens:
            finite = screen(rows, order, queries, distances, found)
        elif finite is None:
            finite = scan_all(rows, order, p, queries, distances, found)
        if not finite:
            raise InputError("the distances between rows overflow; rescale X")
        return distances, found

    def check_state(self) -> None:
        require_array(self.rows, "rows", np.float64, None, None)
        require_array(self.order, "order", np.int64, len(self.rows))
        require_indices(self.order, "order", len(self.rows))
        require_array(self.boxes, "boxes", np.float64, None, 2, self.rows.shape[1])
        require(self.rows.flags.c_contiguous and self.boxes.flags.c_contiguous, "the memory layout")
        require((len(self.boxes) + 1).bit_count() == 1, "boxes")
        require(isinstance(self.p, float) and self.p >= 1, "p")

    def _check_count(self, k: int) -> None:
        if not 1 <= k <= len(self.rows):
            raise InputError(f"{k} neighbours were asked for, but n_samples={len(self.rows)}")
