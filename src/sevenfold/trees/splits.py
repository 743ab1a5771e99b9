"""The search for a node's split over its features."""

import math
from typing import Any

from sevenfold.core.chance import random_seed, random_share
from sevenfold.core.intrinsics import Pointer, move, record, shifted
from sevenfold.core.jit import helper, hot_helper
from sevenfold.core.quads import splat, store
from sevenfold.trees.binning import Bins
from sevenfold.trees.feature_search import TIE, search_feature
from sevenfold.trees.histograms import gather_classes, gather_numbers
from sevenfold.trees.pool import Pool
from sevenfold.trees.random_cuts import GAP_SIDE, SCORE, THRESHOLD, offer_random_cuts
from sevenfold.trees.scores import NO_SPLIT, information
from sevenfold.trees.sparse import add_exceptions
from sevenfold.trees.storage import Trees
from sevenfold.trees.teamwork import SEARCH, share
from sevenfold.trees.workspace import CLASSES, GRADIENTS, NUMBERS, Rules, Workspace

_LEAST_SHARED_CELLS = 2000


@helper
def find_split(
    bins: Bins,
    rules: Rules,
    work: Workspace,
    pool: Pool,
    trees: Trees,
    index: int,
    at: int,
) -> float:
    """Write the best test of node `index` to place `at` of `trees`; return its gain or NO_SPLIT."""
    node = record(work.nodes, index)
    rows, size = shifted(work.rows, node.start), node.stop - node.start
    width, unsplit, ceiling = _measure(bins, rules, work, pool, node)
    if width == 0:
        return NO_SPLIT
    if node.slot < 0 and bins.exceptions.n_bins:
        histograms, labelled = work.sparse_histograms, rules.kind == CLASSES
        for place in range(0, bins.exceptions.n_bins * width, 4):
            store(histograms, place, splat(0.0))
        entries, starts = bins.exceptions.entries, bins.exceptions.starts
        add_exceptions(
            entries,
            starts,
            shifted(starts, 1),
            histograms,
            rows,
            size,
            work.cells,
            work.labels,
            width,
            labelled,
        )
    # A team scores all features first; only the best are searched again, to note their splits.
    floor, leader = NO_SPLIT, -1
    everything = pool.n_bands > 1 and rules.max_features == bins.n_features
    if everything and (node.slot >= 0 or size * bins.n_features >= _LEAST_SHARED_CELLS):
        share(bins, rules, work, pool, SEARCH, index, width)
        floor, leader = _lead(work.feature_scores, bins.n_features)

    words = shifted(trees.category_sets, work.n_words[0])
    best = bar = NO_SPLIT / 2
    tried = drawn = chosen = 0
    threshold = 0.0
    while tried < bins.n_features and (tried < rules.max_features or best < 0) and bar < ceiling:
        if tried == drawn and leader < 0:
            drawn = _draw_features(work, bins.n_features, drawn, node.seed)
            if rules.random:
                four, seed = shifted(work.features, tried), random_seed(node.seed, -8 - tried)
                offer_random_cuts(bins, rules, work, four, rows, size, width, seed)
        feature, offer = work.features[tried] + 0, shifted(work.offers, tried & 3)
        tried += 1
        if leader >= 0:  # only ties need the features in a random order
            feature, tried = leader, bins.n_features
        if rules.random and not bins.n_categories[feature]:
            score = offer[SCORE]
            if score > bar:
                threshold, node.gap_right = offer[THRESHOLD], offer[GAP_SIDE] > 0
        elif floor < 0 or work.feature_scores[feature] >= floor:
            score = search_feature(bins, rules, work, pool, node, feature, width, bar, words)
        else:
            continue
        if score > bar:
            best, bar, chosen = score, score * (1 + TIE), feature
    _put_back_features(work, drawn)

    gain = (best - unsplit) * (2 if rules.kind == CLASSES and width == 4 else 1)
    # A tree takes a split that gains nothing, as the next one may; boosting has later trees.
    slack = -TIE * best if rules.kind == GRADIENTS else TIE * best
    if best < 0 or gain + slack < rules.min_gain:
        return NO_SPLIT
    if bins.n_categories[chosen]:
        threshold = float(work.n_words[0])
        work.n_words[0] += (bins.n_bins[chosen] + 63) >> 6
    elif not rules.random:
        threshold = _threshold(bins, chosen, node)
    trees.feature[at], trees.threshold[at], trees.gap_right[at] = chosen, threshold, node.gap_right
    return max(gain, 0.0)


@hot_helper
def _measure(
    bins: Bins, rules: Rules, work: Workspace, pool: Pool, node: Any
) -> tuple[int, float, float]:
    """The node's cell width (0 if it is pure enough), its own score and the best possible one."""
    rows, size = shifted(work.rows, node.start), node.stop - node.start
    total, width, ceiling = work.total, work.width, math.inf
    if node.slot >= 0:
        move(total, 0, pool.histograms, node.slot * pool.slot_size, width)
    elif rules.kind == CLASSES:
        width, ceiling = gather_classes(work, rules, rows, size)
    else:
        gather_numbers(work, rules, rows, size, work.cells, total)
    unsplit = total[2] * total[2] if width == 4 else 0.0
    for place in range(4, width):
        unsplit += total[place] * total[place]
    unsplit /= total[1] + rules.l2
    if rules.entropy:
        unsplit = information(total, width, rules.n_outputs, total[1], total, 1)
    if rules.kind == NUMBERS:
        ceiling = total[3]
        if ceiling - unsplit <= rules.tolerated_error * total[1]:
            width = 0
    return width, unsplit, ceiling


@hot_helper
def _lead(scores: Pointer, n_features: int) -> tuple[float, int]:
    """The least score that may tie with the best, and the only feature to reach it, or -1."""
    floor, leader, count = 0.0, 0, 0
    for feature in range(n_features):
        if scores[feature] >= floor:
            count = 1 if scores[feature] * (1 - 1e-6) > floor / (1 - 1e-6) else count + 1
            floor, leader = max(floor, scores[feature] * (1 - 1e-6)), feature
    return floor, leader if count == 1 else -1


@hot_helper
def _draw_features(work: Workspace, n_features: int, drawn: int, seed: int) -> int:
    """Shuffle up to four more features to the front; return how many are there now."""
    features, stop = work.features, min(drawn + 4, n_features)
    for index in range(drawn, stop):
        work.swaps[index] = other = index + int(random_share(seed, index) * (n_features - index))
        features[index], features[other] = features[other], features[index]
    return stop


@hot_helper
def _put_back_features(work: Workspace, drawn: int) -> None:
    """Undo the shuffle, so that a shallow tree is part of the deeper one with the same seed."""
    features = work.features
    for index in range(drawn - 1, -1, -1):
        features[index], features[work.swaps[index]] = features[work.swaps[index]], features[index]


@hot_helper
def _threshold(bins: Bins, feature: int, node: Any) -> float:
    """Midway between the bins on either side of the cut; infinite if it parts only the gaps."""
    if node.below == 0 or node.above == 0:
        node.below, node.gap_right = bins.n_bins[feature], 1
        return math.inf
    low = bins.highest[bins.first_bin[feature] + node.below]
    high = bins.lowest[bins.first_bin[feature] + node.above]
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low
