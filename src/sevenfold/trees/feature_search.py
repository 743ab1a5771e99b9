"""The best split of a node on one binned feature."""

from typing import Any

from sevenfold.core.bits import bit
from sevenfold.core.chance import random_share
from sevenfold.core.intrinsics import Pointer, shifted
from sevenfold.core.jit import helper, hot_helper
from sevenfold.core.quads import splat, store
from sevenfold.trees.binning import Bins
from sevenfold.trees.histograms import add_rows, list_bins_of_rows, list_filled_bins
from sevenfold.trees.pool import Pool
from sevenfold.trees.scores import NO_SPLIT, best_cut
from sevenfold.trees.sparse import fill_usual_bin
from sevenfold.trees.workspace import CLASSES, Rules, Workspace

# Scores closer than this are tied, so that rounding does not decide between equal splits.
TIE = 1e-10
_MOST_CATEGORY_ORDERS = 4


@hot_helper
def search_feature(
    bins: Bins,
    rules: Rules,
    work: Workspace,
    pool: Pool,
    node: Any,
    feature: int,
    width: int,
    bar: float,
    words: Pointer,
) -> float:
    """The feature's best score. A split that scores above `bar` is noted in `node` and `words`."""
    rows, size = shifted(work.rows, node.start), node.stop - node.start
    n_bins, codes = bins.n_bins[feature], shifted(bins.codes, feature * bins.n_rows)
    total, order, histogram = work.total, work.order, work.histogram
    usual = bins.exceptions.usual[feature]
    summed = node.slot >= 0 or usual >= 0
    if node.slot >= 0:
        place = node.slot * pool.slot_size + pool.first_bin[feature] * width
        histogram = shifted(pool.histograms, place)
    elif usual >= 0:
        histogram = shifted(work.sparse_histograms, bins.exceptions.first_bin[feature] * width)
    else:
        labelled = rules.kind == CLASSES
        add_rows(histogram, codes, rows, size, work.cells, work.labels, width, labelled)
    if usual >= 0:
        fill_usual_bin(histogram, n_bins, usual, width, total)
    if summed or 2 * size > n_bins:
        count = list_filled_bins(histogram, n_bins, width, order)
    else:
        count = list_bins_of_rows(codes, rows, size, n_bins, work.marks, order)

    # With gaps, a second scan starts one bin later, which puts them last.
    n_scans = 2 if order[0] == 0 else 1
    order[count] = order[count + 1] = order[count + 2] = 0
    categorical = bins.n_categories[feature] > 0
    if categorical:
        one_order = width == 4 or rules.random or count == 2
        n_scans = 1 if one_order else min(width - 4, _MOST_CATEGORY_ORDERS)
    best = NO_SPLIT
    for scan in range(n_scans if count > 1 else 0):
        if categorical:
            place = 2 if width == 4 else 4 + (node.seed + scan) % (width - 4)
            _sort_categories(rules, work, histogram, count, width, place, node.seed + feature + 1)
        scanned = order if categorical else shifted(order, scan)
        score, position = best_cut(rules, work, histogram, scanned, count, width)
        if score > bar:
            bar = score * (1 + TIE)
            node.below, node.above = scanned[position], scanned[position + 1]
            node.gap_right = _gap_side(histogram, width, scanned, position, total[1])
            if categorical:
                _write_category_set(words, n_bins, order, count, position, node.gap_right != 0)
        best = max(best, score)

    if not summed:
        for place in range(0, width, 4):
            for position in range(count):
                store(histogram, order[position] * width + place, splat(0.0))
    return best


@helper
def _sort_categories(
    rules: Rules, work: Workspace, histogram: Pointer, count: int, width: int, place: int, seed: int
) -> None:
    """Order the bins by their mean of one output, where the best subset is a first few."""
    total, order, keys = work.total, work.order, work.summaries
    prior = rules.category_smoothing * total[1] / total[0]
    for position in range(count):
        code = order[position]
        cell = shifted(histogram, code * width)
        key = (cell[place] - cell[1] * total[place] / total[1]) / (cell[1] + prior)
        if rules.random:
            key = random_share(seed, code)
        while position and keys[position - 1] > key:
            keys[position], order[position] = keys[position - 1], order[position - 1]
            position -= 1
        keys[position], order[position] = key, code


@helper
def _write_category_set(
    words: Pointer, n_bins: int, order: Pointer, count: int, position: int, gap_right: bool
) -> None:
    """Send the bins after `position` right; categories absent from the node follow the gaps."""
    for place in range((n_bins + 63) >> 6):
        words[place] = -1 if gap_right else 0
    for index in range(count):
        if (index > position) != gap_right:
            words[order[index] >> 6] ^= bit(order[index])


@hot_helper
def _gap_side(histogram: Pointer, width: int, order: Pointer, position: int, weight: float) -> bool:
    """Whether gaps go right: as the scan put them, or else with the heavier child."""
    left = 0.0
    for index in range(position + 1):
        if order[index] == 0:
            return False
        left += histogram[order[index] * width + 1]
    return histogram[0] > 0 or 2 * left <= weight
