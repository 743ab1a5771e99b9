"""Growing independent trees, each on all rows or on a bootstrap sample of them."""

from typing import NamedTuple

import numpy as np

from sevenfold.core.chance import random_seed, random_share
from sevenfold.core.intrinsics import Pointer, pointers, record, shifted
from sevenfold.core.jit import borrowing_kernel, helper
from sevenfold.core.threads import map_threads, row_blocks, thread_count
from sevenfold.core.types import Array
from sevenfold.trees.binning import Bins
from sevenfold.trees.growth import grow_tree
from sevenfold.trees.pool import Pool, make_pool
from sevenfold.trees.storage import Trees, empty_trees, joined, trimmed
from sevenfold.trees.workspace import Rules, Workspace, make_workspace

_NODES_PER_BATCH = 2**19
_NO_FLAGS = np.empty((0, 0), np.uint8)


class Bagging(NamedTuple):
    """How a tree gets its rows. `n_draws` is 0 without a bootstrap, `n_classes` 0 for regression.

    A bootstrap draws rows in proportion to their weights, so it needs their running sum.
    """

    weights: Array
    running_weight: Array
    evenly: bool
    n_classes: int
    n_draws: int
    seed: int


def make_bagging(weights: Array, n_classes: int, n_draws: int, seed: int) -> Bagging:
    evenly = n_draws == 0 or bool(weights.min() == weights.max())
    return Bagging(
        weights, weights if evenly else np.cumsum(weights), evenly, n_classes, n_draws, seed
    )


def grow_forest(
    bins: Bins,
    rules: Rules,
    targets: Array,
    bagging: Bagging,
    n_trees: int,
    n_jobs: int | None,
    in_bag: Array = _NO_FLAGS,
) -> tuple[Trees, Array]:
    """The trees and each one's gain by feature. `in_bag[tree, row]` is filled in if given."""
    leaves = rules.most_leaves(bins.n_rows)
    n_values = leaves * rules.n_outputs
    if bagging.n_classes:
        n_values = min(bins.n_rows, leaves * bagging.n_classes)
    gains = np.zeros((n_trees, bins.n_features))
    pool = make_pool(bins, rules)

    def grow_batch(batch: slice) -> Trees:
        work = make_workspace(bins, rules)
        work.stats[:, 1:] = targets
        count = batch.stop - batch.start
        trees = empty_trees(count, 2 * leaves, n_values, bins.n_categories)
        _grow_batch(
            bins, rules, work, pool, trees, bagging, batch.start, gains[batch], in_bag[batch]
        )
        return trimmed(trees, count, work.n_words[0])

    threads = thread_count(n_jobs)
    even_share = n_trees if threads == 1 else -(-n_trees // (3 * threads))
    batches = row_blocks(n_trees, max(1, min(even_share, _NODES_PER_BATCH // (2 * leaves))))
    return joined(map_threads(grow_batch, batches, n_jobs)), gains


@borrowing_kernel
def _grow_batch(
    all_bins: Bins,
    rules: Rules,
    workspace: Workspace,
    whole_pool: Pool,
    batch: Trees,
    settings: Bagging,
    first_tree: int,
    gains: Array,
    in_bag: Array,
) -> None:
    bins, work, trees = pointers(all_bins), pointers(workspace), pointers(batch)
    pool, bagging = pointers(whole_pool), pointers(settings)
    gain_rows, flags = pointers((gains, in_bag))
    for tree in range(len(gains)):
        seed = random_seed(bagging.seed, first_tree + tree)
        size = _draw_rows(work, bagging, bins.n_rows, random_seed(seed, -4))
        for index in range(size if in_bag.size else 0):
            flags[tree * bins.n_rows + work.rows[index]] = 1
        tree_gains = shifted(gain_rows, tree * bins.n_features)
        grow_tree(bins, rules, work, pool, trees, tree, size, seed, tree_gains)
        _write_leaves(work, trees, tree, bagging.n_classes)


@helper
def _draw_rows(work: Workspace, bagging: Bagging, n_rows: int, seed: int) -> int:
    """List the rows of one tree, weighted by how often they were drawn; return their number."""
    counts = work.spare_rows
    for row in range(n_rows):
        counts[row] = bagging.n_draws == 0
    for draw in range(bagging.n_draws):
        share = random_share(seed, draw)
        row = int(share * n_rows)
        if not bagging.evenly:
            row, span, point = 0, n_rows, share * bagging.running_weight[n_rows - 1]
            while span > 1:
                row += (span >> 1) * (bagging.running_weight[row + (span >> 1) - 1] <= point)
                span -= span >> 1
        counts[row] += 1
    size = 0
    for row in range(n_rows):
        work.stats[row * work.stride] = counts[row] if bagging.n_draws else bagging.weights[row]
        work.rows[size] = row
        size += counts[row] > 0
    return size


@helper
def _write_leaves(work: Workspace, trees: Trees, tree: int, n_classes: int) -> None:
    root = trees.roots[tree]
    entry = trees.value_start[root] + 0
    for at in range(root, trees.roots[tree + 1]):
        if trees.jump[at] == 0:
            node = record(work.nodes, at - root)
            rows, size = shifted(work.rows, node.start), node.stop - node.start
            outputs, values = shifted(trees.value_output, entry), shifted(trees.value, entry)
            if n_classes:
                entry += _class_shares(work, rows, size, outputs, values)
            else:
                entry += _means(work, rows, size, outputs, values)
        trees.value_start[at + 1] = entry


@helper
def _class_shares(
    work: Workspace, rows: Pointer, size: int, codes: Pointer, shares: Pointer
) -> int:
    count, weight = 0, 0.0
    for index in range(size):
        stats = shifted(work.stats, 2 * rows[index])
        code = int(stats[1])
        if work.label_of_class[code] < 0:
            work.label_of_class[code], codes[count], shares[count] = count, code, 0.0
            count += 1
        shares[work.label_of_class[code]] += stats[0]
        weight += stats[0]
    for index in range(count):
        shares[index] /= weight
        work.label_of_class[codes[index]] = -1
    return count


@helper
def _means(work: Workspace, rows: Pointer, size: int, outputs: Pointer, means: Pointer) -> int:
    for output in range(1, work.stride):
        origin = work.stats[rows[0] * work.stride + output]
        weight = total = 0.0
        for index in range(size):
            stats = shifted(work.stats, rows[index] * work.stride)
            weight += stats[0]
            total += stats[0] * (stats[output] - origin)
        outputs[output - 1], means[output - 1] = output - 1, origin + total / weight
    return work.stride - 1
