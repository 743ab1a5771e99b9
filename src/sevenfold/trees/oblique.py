"""Trees whose nodes may test a weighted sum of features.

A sum is an extra column, so the ordinary search finds its threshold and the ordinary traversal
tests it.
"""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sevenfold.core.threads import row_blocks, serial
from sevenfold.core.types import Array
from sevenfold.trees.base import Training
from sevenfold.trees.storage import Trees
from sevenfold.trees.traversal import find_leaves
from sevenfold.trees.workspace import UNLIMITED, Rules

_MOST_DIRECTIONS = 3
_CELLS_PER_BLOCK = 2**22

Grower = Callable[[Training, Rules, int], tuple[Trees, Array]]


class _Split(NamedTuple):
    """A tree of at most three nodes. `weights` is None if it tests a single feature."""

    stump: Trees
    gain: float
    goes_right: Array
    weights: Array | None


def oblique_leaves(tree: Trees, rule_weights: Array, X: Array) -> Array:
    """The leaf that each row reaches; rule r is feature `n_features + r` of the tree."""
    leaves = []
    for block in row_blocks(len(X), max(1, _CELLS_PER_BLOCK // len(tree.n_categories))):
        gaps = np.isnan(X[block])
        sums = np.where(gaps, 0, X[block]) @ rule_weights.T
        if gaps.any():
            sums[gaps @ np.abs(rule_weights.T) > 0] = np.nan
        columns = np.ascontiguousarray(np.hstack([X[block], sums]))
        leaves.append(find_leaves(tree, columns, 1)[:, 0])
    return np.concatenate(leaves)


def grow_oblique(data: Training, rules: Rules, seed: int, grow: Grower) -> tuple[Trees, Array]:
    """The tree, and the weights of its oblique rules (rules x features)."""
    one_split = rules._replace(max_depth=1, max_leaves=UNLIMITED)
    frontier: list[tuple[float, int, int, int, Array, _Split]] = []

    def search(node: int, depth: int, seed: int, rows: Array) -> Trees:
        split = _best_split(data.subset(rows), one_split, seed, grow)
        if split.stump.jump[0]:
            heapq.heappush(frontier, (-split.gain, node, depth, seed, rows, split))
        return split.stump

    # Each node is described by one node of a stump.
    sources = [(search(0, 0, seed, np.arange(len(data.X))), 0)]
    tests: dict[int, tuple[int, _Split]] = {}
    while frontier and len(tests) + 1 < rules.max_leaves:
        _, node, depth, seed, rows, split = heapq.heappop(frontier)
        tests[node] = len(sources), split
        for side, child_seed in enumerate(np.random.default_rng(seed).integers(2**62, size=2)):
            sources.append((split.stump, 1 + side))
            inside = rows[split.goes_right == side]
            if depth + 1 < rules.max_depth and len(inside) >= rules.min_split:
                search(len(sources) - 1, depth + 1, int(child_seed), inside)
    return _assemble(sources, tests, data.n_categories)


def _best_split(data: Training, rules: Rules, seed: int, grow: Grower) -> _Split:
    stump, gains = grow(data, rules, seed)
    best = _Split(stump, gains.sum(), find_leaves(stump, data.X, 1)[:, 0] - 1, None)
    with serial():  # BLAS threads cost more than they give on a node's small matrices
        directions, centre = _directions(data)
        # Rounded, so that no threshold falls between rows that differ by rounding error only.
        sums = (np.nan_to_num(data.X - centre) @ directions).astype(np.float32).astype(np.float64)
    if sums.size:
        projected = data._replace(X=sums, n_categories=np.zeros(sums.shape[1], np.int64))
        stump, gains = grow(projected, rules._replace(max_features=sums.shape[1]), seed)
        if gains.sum() > best.gain * (1 + 1e-9):  # a single feature wins a tie
            weights = directions[:, stump.feature[0]]
            best = _Split(stump, gains.sum(), find_leaves(stump, sums, 1)[:, 0] - 1, weights)
            stump.threshold[0] += centre @ weights
    return best


def _directions(data: Training) -> tuple[Array, Array]:
    """The sums that predict the targets best (features x sums), and the centre of the rows.

    They come from ridge regression, which for two classes is Fisher's discriminant, regularised.
    Categories and columns with a gap in this node take no part.
    """
    ranges = np.ptp(data.X, axis=0)
    used = np.flatnonzero((ranges > 0) & (data.n_categories == 0))
    centre = np.zeros(len(ranges))
    if len(used) < 2 or not np.ptp(data.targets, axis=0).any():
        return np.empty((len(ranges), 0)), centre
    shares = data.weights / data.weights.sum()
    root = np.sqrt(shares)[:, None]
    centre[used] = shares @ data.X[:, used]
    inputs = (data.X[:, used] - centre[used]) / ranges[used] * root
    deviations = np.linalg.norm(inputs, axis=0)
    targets = data.targets == np.unique(data.targets) if data.n_classes else data.targets
    left, singular, right = np.linalg.svd(inputs / deviations, full_matrices=False)
    damped = singular / (singular**2 + 1 / len(shares))
    explained = left.T @ ((targets - shares @ targets) * root)
    mixes = np.linalg.svd((damped * singular)[:, None] * explained, full_matrices=False)[2]
    count = min(_MOST_DIRECTIONS, len(mixes), targets.shape[1] - bool(data.n_classes))
    standard = right.T @ (damped[:, None] * explained) @ mixes[:count].T
    standard /= np.abs(standard).max(axis=0).clip(min=1e-300)
    directions = np.zeros((len(ranges), count))
    directions[used] = standard / (deviations * ranges[used])[:, None]
    return directions, centre


def _assemble(
    sources: list[tuple[Trees, int]], tests: dict[int, tuple[int, _Split]], n_categories: Array
) -> tuple[Trees, Array]:
    size, n_features = len(sources), len(n_categories)
    jump, feature = np.zeros(size, np.int32), np.zeros(size, np.int32)
    threshold, gap_right = np.full(size, np.inf), np.zeros(size, np.uint8)
    words: list[int] = []
    rule_weights: list[Array] = []
    for node, (child, (stump, _, _, weights)) in tests.items():
        jump[node], feature[node] = child - node, stump.feature[0]
        threshold[node], gap_right[node] = stump.threshold[0], stump.gap_right[0]
        if weights is not None:
            feature[node] = n_features + len(rule_weights)
            rule_weights.append(weights)
        elif len(stump.category_sets):
            threshold[node] = len(words)
            words += stump.category_sets.tolist()
    entries = [
        (stump, slice(0, 0) if node in tests else slice(*stump.value_start[at : at + 2]))
        for node, (stump, at) in enumerate(sources)
    ]
    tree = Trees(
        roots=np.array([0, size], np.int32),
        jump=jump,
        feature=feature,
        threshold=threshold,
        gap_right=gap_right,
        category_sets=np.array(words, np.int64),
        n_categories=np.pad(n_categories, (0, len(rule_weights))),
        value_start=np.cumsum(
            [0, *(span.stop - span.start for _, span in entries)], dtype=np.int32
        ),
        value_output=np.concatenate([stump.value_output[span] for stump, span in entries]),
        value=np.concatenate([stump.value[span] for stump, span in entries]),
    )
    return tree, np.array(rule_weights).reshape(-1, n_features)
