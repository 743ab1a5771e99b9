"""Growing one tree: depth first, or best gain first if the leaves are limited."""

import math
from typing import Any

from sevenfold.core.chance import random_seed
from sevenfold.core.intrinsics import Pointer, move, record, shifted
from sevenfold.core.jit import helper, hot_helper
from sevenfold.trees.binning import Bins
from sevenfold.trees.pool import Pool
from sevenfold.trees.scores import NO_SPLIT
from sevenfold.trees.splits import find_split
from sevenfold.trees.storage import Trees
from sevenfold.trees.teamwork import FILL, share
from sevenfold.trees.workspace import UNLIMITED, Rules, Workspace


@helper
def grow_tree(
    bins: Bins,
    rules: Rules,
    work: Workspace,
    pool: Pool,
    trees: Trees,
    tree: int,
    size: int,
    seed: int,
    gains: Pointer,
) -> None:
    """Grow tree number `tree` on the first `size` of `work.rows`; add to each feature's gain.

    The caller then writes the leaves' values; `work.nodes` says which rows each leaf holds.
    """
    root = trees.roots[tree]
    pool.free[0] = pool.n_slots
    for slot in range(pool.n_slots):
        pool.free[slot + 1] = slot
    _start_node(work.nodes, 0, 0, size, 0, seed)
    smaller, rest = 0, -1
    if pool.n_slots:
        record(work.nodes, 0).slot = _take_slot(pool)
    n_nodes, n_searched, n_waiting = 1, 0, 0
    while True:
        if record(work.nodes, smaller).slot >= 0:
            share(bins, rules, work, pool, FILL, smaller, rest)
        full = (n_nodes + 1) // 2 >= rules.max_leaves
        for index in range(n_searched, n_nodes):
            node = record(work.nodes, index)
            trees.jump[root + index] = 0
            node.gain = NO_SPLIT
            if not full and _may_split(rules, node):
                node.gain = find_split(bins, rules, work, pool, trees, index, root + index)
            if node.gain < 0 or node.stop - node.start < pool.pooled_rows:
                _free_slot(pool, node)
            if node.gain >= 0:
                _enqueue(work, rules, index, n_waiting)
                n_waiting += 1
        n_searched = n_nodes
        if full or n_waiting == 0:
            break
        n_waiting -= 1
        index = work.frontier[n_waiting]
        node = record(work.nodes, index)
        trees.jump[root + index] = n_nodes - index
        gains[trees.feature[root + index]] += node.gain
        middle = _partition(bins, rules, work, trees, node, root + index)
        depth = node.depth + 1
        _start_node(work.nodes, n_nodes, node.start, middle, depth, random_seed(node.seed, -2))
        _start_node(work.nodes, n_nodes + 1, middle, node.stop, depth, random_seed(node.seed, -3))
        left_is_smaller = 2 * middle < node.start + node.stop
        smaller = n_nodes + 1 - left_is_smaller
        larger = record(work.nodes, n_nodes + left_is_smaller)
        n_nodes += 2
        searched_next = (n_nodes + 1) // 2 < rules.max_leaves and _may_split(rules, larger)
        if node.slot >= 0 and pool.free[0] and searched_next:
            record(work.nodes, smaller).slot = _take_slot(pool)
            larger.slot = rest = node.slot + 0
        else:
            _free_slot(pool, node)
    for at in range(root, root + n_nodes):
        if trees.jump[at] == 0:
            trees.feature[at], trees.threshold[at], trees.gap_right[at] = 0, math.inf, 0
    trees.roots[tree + 1] = root + n_nodes


@hot_helper
def _start_node(nodes: Pointer, index: int, start: int, stop: int, depth: int, seed: int) -> None:
    node = record(nodes, index)
    node.start, node.stop, node.depth, node.seed, node.slot = start, stop, depth, seed, -1


@hot_helper
def _may_split(rules: Rules, node: Any) -> bool:
    return node.depth < rules.max_depth and node.stop - node.start >= rules.min_split


@hot_helper
def _take_slot(pool: Pool) -> int:
    pool.free[0] -= 1
    return pool.free[pool.free[0] + 1] + 0


@hot_helper
def _free_slot(pool: Pool, node: Any) -> None:
    if node.slot >= 0:
        pool.free[0] += 1
        pool.free[pool.free[0]] = node.slot
        node.slot = -1


@hot_helper
def _enqueue(work: Workspace, rules: Rules, index: int, place: int) -> None:
    """The frontier is a stack, which is kept sorted by gain if the leaves are limited."""
    gain = record(work.nodes, index).gain
    if rules.max_leaves < UNLIMITED:
        while place and record(work.nodes, work.frontier[place - 1]).gain >= gain:
            work.frontier[place] = work.frontier[place - 1]
            place -= 1
    work.frontier[place] = index


@hot_helper
def _partition(bins: Bins, rules: Rules, work: Workspace, trees: Trees, node: Any, at: int) -> int:
    """Put the rows that go left first, keeping their order; return where the others start."""
    feature, rows, spare = trees.feature[at], work.rows, work.spare_rows
    codes = shifted(bins.codes, feature * bins.n_rows)
    n_right = 0
    categorical = bins.n_categories[feature] > 0
    words = shifted(trees.category_sets, int(trees.threshold[at]) if categorical else 0)
    column, threshold = shifted(bins.X, feature), trees.threshold[at]
    gap_right = trees.gap_right[at] + 0
    cut = node.below - gap_right
    if categorical or rules.random:
        for index in range(node.start, node.stop):
            rows[index - n_right] = spare[n_right] = row = rows[index]
            if categorical:
                right = words[codes[row] >> 6] >> (codes[row] & 63) & 1
            else:
                value = column[row * bins.n_features]
                right = (value > threshold) | (value != value) & gap_right
            n_right += right
    else:  # the usual case has a loop of its own; subtracting 1 turns the gaps' bin 0 into the last
        for index in range(node.start, node.stop):
            rows[index - n_right] = spare[n_right] = row = rows[index]
            n_right += (codes[row] - gap_right) & 0xFFFFF > cut
    middle = node.stop - n_right
    move(rows, middle, spare, 0, n_right)
    return middle
