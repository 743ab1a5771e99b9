"""The one traversal: rows walk down trees side by side, and leaves add to their outputs."""

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.intrinsics import Pointer, pointers, shifted
from sevenfold.core.jit import borrowing_kernel, helper, hot_helper
from sevenfold.core.threads import map_threads, row_blocks, thread_count
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready
from sevenfold.trees.storage import Trees

WALKERS = 512
_WALKS_FOR_THREADS = 2**15
_WALKS_PER_BLOCK = 2**13
_MAX_BLOCK_ROWS = 4096
_NO_FLAGS = np.empty((0, 0), np.uint8)
_NO_LEAVES = np.empty((0, 0), np.int32)
_NO_SUMS = np.empty((0, 0))


def add_predictions(
    trees: Trees, X: Array, sums: Array, span: range, n_jobs: int | None, skip: Array = _NO_FLAGS
) -> None:
    """Add the trees in `span` to `sums` (rows x outputs), but not where `skip[tree, row]`."""
    _walk_blocks(trees, X, span, sums, skip, _NO_LEAVES, n_jobs)


def sums_after(
    trees: Trees, X: Array, start: Array, counts: list[int], n_jobs: int | None
) -> dict[int, Array]:
    """For each count, `start` plus that many of the first trees. Each tree is walked once."""
    X = kernel_ready(X)
    sums, done = {0: np.tile(start, (len(X), 1))}, 0
    for count in sorted(set(counts)):
        sums[count] = sums[done].copy()
        add_predictions(trees, X, sums[count], range(done, count), n_jobs)
        done = count
    return sums


def find_leaves(trees: Trees, X: Array, n_jobs: int | None) -> Array:
    """The leaf that each row reaches in each tree, counted from that tree's root."""
    leaves = np.empty((len(X), trees.n_trees), np.int32)
    _walk_blocks(trees, X, range(trees.n_trees), _NO_SUMS, _NO_FLAGS, leaves, n_jobs)
    return leaves


def _walk_blocks(
    trees: Trees, X: Array, span: range, sums: Array, skip: Array, leaves: Array, n_jobs: int | None
) -> None:
    """`X` may hold any numbers in any order, since each block is converted by itself."""

    def walk(block: slice) -> None:
        outputs = sums[block], leaves[block], np.empty(3 * WALKERS, np.int32)
        if not _walk(
            trees, kernel_ready(X[block]), span.start, span.stop, skip, block.start, *outputs
        ):
            raise InputError("Input X contains infinity; only numbers and NaN are accepted")

    if len(X) * len(span) <= _WALKS_FOR_THREADS:
        walk(slice(0, len(X)))
        return
    # Long blocks make the most of a large tree once it is in the cache.
    n_blocks = 1 if thread_count(n_jobs) == 1 else 8
    block_rows = max(min(len(X) // n_blocks + 1, _MAX_BLOCK_ROWS), _WALKS_PER_BLOCK // len(span))
    map_threads(walk, row_blocks(len(X), block_rows), n_jobs)


@borrowing_kernel
def _walk(
    all_trees: Trees,
    X: Array,
    first_tree: int,
    last_tree: int,
    skip: Array,
    first_row: int,
    sums: Array,
    leaves: Array,
    scratch: Array,
) -> bool:
    """Fill `leaves` if it has room, else add to `sums`. Return whether no value is infinite."""
    trees = pointers(all_trees)
    cells, totals, skipped, reached, nodes = pointers((X, sums, skip, leaves, scratch))
    rows = shifted(nodes, WALKERS)
    n_rows, n_features = X.shape
    complete, finite = _inspect(cells, X.size)
    plain = complete and len(all_trees.category_sets) == 0
    # Few rows walk several trees at once; many rows walk one tree in several turns.
    trees_at_once = max(1, WALKERS // n_rows)
    for first in range(first_tree, last_tree, trees_at_once):
        last = min(first + trees_at_once, last_tree)
        for low in range(0, n_rows, WALKERS):
            size = min(WALKERS, n_rows - low)
            for tree in range(first, last):
                root, walker = trees.roots[tree], (tree - first) * size
                for index in range(size):
                    nodes[walker + index] = root
                    rows[walker + index] = low + index
            descend(trees, cells, n_features, nodes, (last - first) * size, plain)
            for tree in range(first, last):
                for row in range(low, low + size):
                    leaf = nodes[(tree - first) * size + row - low]
                    if leaves.size:
                        reached[row * leaves.shape[1] + tree] = leaf - trees.roots[tree]
                    elif skip.size == 0 or not skipped[tree * skip.shape[1] + first_row + row]:
                        add_leaf(trees, leaf, shifted(totals, row * sums.shape[1]))
    return finite


@helper
def _inspect(cells: Pointer, size: int) -> tuple[bool, bool]:
    """Whether there is no gap, and whether there is no infinity."""
    gaps = infinities = 0
    for cell in range(size):
        gaps += cells[cell] != cells[cell]
        infinities += abs(cells[cell]) == np.inf
    return gaps == 0, infinities == 0


@hot_helper
def add_leaf(trees: Trees, leaf: int, outputs: Pointer) -> None:
    """Add a leaf's values to one row's outputs."""
    entry, stop = trees.value_start[leaf] + 0, trees.value_start[leaf + 1]
    while entry < stop:
        outputs[trees.value_output[entry]] += trees.value[entry]
        entry += 1


@helper
def descend(
    trees: Trees, cells: Pointer, n_features: int, nodes: Pointer, count: int, plain: bool
) -> None:
    """Move `count` walkers to their leaves. `plain` promises no gaps and no categories.

    `nodes` has three parts of length WALKERS: the walkers' nodes, their rows, and scratch.
    A walk is a chain of dependent loads, so taking turns keeps the processor busy.
    """
    rows, walking = shifted(nodes, WALKERS), shifted(nodes, 2 * WALKERS)
    jump, feature, threshold = trees.jump, trees.feature, trees.threshold
    for walker in range(count):
        walking[walker] = walker
    while count:
        kept = 0
        for turn in range(count):
            walker = walking[turn]
            node = nodes[walker] + 0
            row = shifted(cells, rows[walker] * n_features)
            if plain:  # three steps a turn; a leaf's step leads back to itself
                node += jump[node] + (row[feature[node]] > threshold[node])
                node += jump[node] + (row[feature[node]] > threshold[node])
                node += jump[node] + (row[feature[node]] > threshold[node])
            else:
                value = row[feature[node]]
                right = (value > threshold[node]) | ((value != value) & trees.gap_right[node])
                n_categories = trees.n_categories[feature[node]]
                if n_categories and jump[node]:
                    known = 0 <= value < n_categories and value == int(value)
                    code = int(value) + 1 if known else 0
                    word = trees.category_sets[int(threshold[node]) + (code >> 6)]
                    node += jump[node] + (word >> (code & 63) & 1)
                else:
                    node += jump[node] + (right != 0)
            nodes[walker] = node
            walking[kept] = walker
            kept += jump[node] != 0
        count = kept
