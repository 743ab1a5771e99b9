"""The search for a node's split.

Gini impurity, squared error and boosting's Newton gain are one score: over both children and
all outputs, the squared sum divided by the weight.
"""

import math
from typing import Any

from sevenfold.trees.binning import Bins
from sevenfold.trees.histograms import (
    add_rows,
    gather_classes,
    gather_numbers,
    list_bins_of_rows,
    list_filled_bins,
    sum_bins,
)
from sevenfold.trees.lowlevel import (
    Pointer,
    Quad,
    add_to,
    bit,
    bits_float,
    float_bits,
    helper,
    hot_helper,
    lane,
    load,
    minus,
    plus,
    random_share,
    shifted,
    splat,
    store,
    times,
)
from sevenfold.trees.storage import Trees
from sevenfold.trees.workspace import CLASSES, GRADIENTS, NUMBERS, Pool, Rules, Workspace

NO_SPLIT = -1.0
# Scores closer than this are tied, so that rounding does not decide between equal splits.
_TIE = 1e-10
_POSITION_BITS = 0xFFFF
_MOST_CATEGORY_ORDERS = 4


@helper
def _information(total: Pointer, left: Pointer, weight: float, width: int, n_classes: int) -> float:
    """Minus the children's weighted entropy in bits, shifted so that it is never negative."""
    score = total[1] * math.log2(n_classes)
    for part in weight, total[1] - weight:
        if part > 0:
            score -= part * math.log2(part)
    for place in range(4, width):
        for part in left[place], total[place] - left[place]:
            if part > 0:
                score += part * math.log2(part)
    return max(score, 0.0)


@hot_helper
def _squares(total: Pointer, left: Pointer, width: int) -> tuple[float, float]:
    """Each child's squared sums, added over the outputs of a wide cell."""
    a = b = splat(0.0)
    for place in range(4, width, 4):
        inside = load(left, place)
        outside = minus(load(total, place), inside)
        a = plus(a, times(inside, inside))
        b = plus(b, times(outside, outside))
    return (
        (lane(a, 0) + lane(a, 2)) + (lane(a, 1) + lane(a, 3)),
        (lane(b, 0) + lane(b, 2)) + (lane(b, 1) + lane(b, 3)),
    )


@hot_helper
def _score(
    rules: Rules, total: Pointer, left: Pointer, whole: Quad, head: Quad, width: int
) -> float:
    """The score of sending left the cell that starts with `head` and goes on in `left`."""
    rest = minus(whole, head)
    weight, other = lane(head, 1), lane(rest, 1)
    if min(lane(head, 0), lane(rest, 0)) < rules.min_leaf or min(weight, other) < max(
        rules.min_weight, 1e-13 * lane(whole, 1)
    ):
        return NO_SPLIT
    if width == 4:
        a, b = lane(head, 2) * lane(head, 2), lane(rest, 2) * lane(rest, 2)
    elif rules.entropy:
        return _information(total, left, weight, width, rules.n_outputs)
    else:
        a, b = _squares(total, left, width)
    weight += rules.l2
    other += rules.l2
    return (a * other + b * weight) / (weight * other)


@hot_helper
def _scan(
    rules: Rules, work: Workspace, histogram: Pointer, order: Pointer, count: int, width: int
) -> tuple[float, int]:
    """The best score of sending the first bins of `order` left, and the last one's position."""
    whole, head = load(work.total, 0), splat(0.0)
    # A score's last bits make way for its position, so one maximum finds both without a branch.
    best = float_bits(NO_SPLIT)
    if width == 4:
        for position in range(count - 1):
            head = plus(head, load(histogram, 4 * order[position]))
            score = float_bits(_score(rules, work.total, work.left, whole, head, 4))
            best = max(best, (score + _POSITION_BITS // 2 | _POSITION_BITS) - position)
    else:
        for place in range(4, width, 4):
            store(work.left, place, splat(0.0))
        for position in range(count - 1):
            cell = shifted(histogram, width * order[position])
            head = plus(head, load(cell, 0))
            for place in range(4, width, 4):
                add_to(work.left, place, load(cell, place))
            score = float_bits(_score(rules, work.total, work.left, whole, head, width))
            best = max(best, (score + _POSITION_BITS // 2 | _POSITION_BITS) - position)
    return bits_float(best & ~_POSITION_BITS), ~best & _POSITION_BITS


@hot_helper
def _try_random_threshold(
    bins: Bins,
    rules: Rules,
    work: Workspace,
    feature: int,
    rows: Pointer,
    size: int,
    width: int,
    draw: float,
) -> tuple[float, float, bool]:
    """The score, threshold and gap side of a cut drawn between the node's extreme values."""
    codes = shifted(bins.codes, feature * bins.n_rows)
    values = shifted(bins.highest, feature * bins.stride)
    low, high, least = 0xFFFF, 0, 1
    for index in range(size):
        code = codes[rows[index]] + 0
        low, high, least = min(low, (code - 1) & 0xFFFF), max(high, code), min(least, code)
    low += 1
    if low > high or (low == high and least):
        return NO_SPLIT, 0.0, False
    threshold, gap_right = math.inf, True
    if low < high:
        top = bins.lowest[feature * bins.stride + high]
        threshold = (1 - draw) * values[low] + draw * top
        if not values[low] <= threshold < top:
            threshold = values[low]
        gap_right = least == 0 and int(draw * 2**40) & 1 == 1
    gap_left = -1 if gap_right else 0
    head = splat(0.0)
    if width == 4:
        for index in range(size):
            code = codes[rows[index]] + 0
            share = splat(int((values[code] <= threshold) | (code == gap_left)))
            head = plus(head, times(share, load(work.cells, 4 * index)))
    else:
        for place in range(4, width, 4):
            store(work.left, place, splat(0.0))
        for index in range(size):
            code = codes[rows[index]] + 0
            share = splat(int((values[code] <= threshold) | (code == gap_left)))
            if rules.kind == CLASSES:
                cell = times(share, load(work.cells, 4 * index))
                work.left[work.labels[index]] += lane(cell, 1)
            else:
                cell = times(share, load(work.cells, width * index))
                for place in range(4, width, 4):
                    add_to(work.left, place, times(share, load(work.cells, width * index + place)))
            head = plus(head, cell)
    if least:
        gap_right = 2 * lane(head, 1) <= work.total[1]
    score = _score(rules, work.total, work.left, load(work.total, 0), head, width)
    return score, threshold, gap_right


@helper
def _sort_categories(
    rules: Rules, work: Workspace, histogram: Pointer, count: int, width: int, place: int, seed: int
) -> None:
    """Order the bins by their mean of one output, where the best subset is a first few."""
    total, order, keys = work.total, work.order, work.keys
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
def _gap_side(
    histogram: Pointer, width: int, order: Pointer, count: int, position: int, weight: float
) -> bool:
    """Whether gaps go right: as the scan put them, or else with the heavier child."""
    left = 0.0
    for index in range(position + 1):
        if order[index] == 0:
            return False
        left += histogram[order[index] * width + 1]
    return histogram[0] > 0 or 2 * left <= weight


@hot_helper
def _cut_between(bins: Bins, feature: int, below: int, above: int) -> float:
    """The threshold midway between two bins; infinite if one of them is the gaps."""
    if below == 0 or above == 0:
        return math.inf
    low = bins.highest[feature * bins.stride + below]
    high = bins.lowest[feature * bins.stride + above]
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@hot_helper
def _snap(bins: Bins, feature: int, threshold: float) -> tuple[int, float]:
    """The last bin that lies wholly left of `threshold`, and a threshold that splits no bin."""
    highest = shifted(bins.highest, feature * bins.stride)
    code, span = 0, bins.n_bins[feature]
    while span > 1:
        half = span >> 1
        code += half * (highest[code + half] <= threshold)
        span -= half
    if threshold < math.inf and threshold >= bins.lowest[feature * bins.stride + code + 1]:
        threshold = _cut_between(bins, feature, code, code + 1)
    return code, threshold


@helper
def find_split(
    bins: Bins, rules: Rules, work: Workspace, pool: Pool, trees: Trees, node: Any, at: int
) -> float:
    """Write the node's best test to place `at` of `trees`; return its gain, or NO_SPLIT."""
    rows, size = shifted(work.rows, node.start), node.stop - node.start
    total, order, width, ceiling = work.total, work.order, work.width, math.inf
    slot = shifted(pool.histograms, node.slot * pool.slot_size)
    if node.slot >= 0:
        sum_bins(slot, bins.n_bins[0], width, total)
    elif rules.kind == CLASSES:
        width, ceiling = gather_classes(work, rules, rows, size)
        if width == 0:
            return NO_SPLIT
    else:
        gather_numbers(work, rules, rows, size, work.cells, total)
    if rules.entropy:
        unsplit = _information(total, total, total[1], width, rules.n_outputs)
    else:
        unsplit = total[2] * total[2] if width == 4 else _squares(total, total, width)[0]
        unsplit /= total[1] + rules.l2
    if rules.kind == NUMBERS:
        ceiling = total[3]
        if ceiling - unsplit <= rules.tolerated_error * total[1]:
            return NO_SPLIT

    words = shifted(trees.category_sets, work.n_words[0])
    best = bar = NO_SPLIT / 2
    tried = chosen = 0
    while tried < bins.n_features and (tried < rules.max_features or best < 0) and bar < ceiling:
        swap = tried + int(random_share(node.seed, 2 * tried) * (bins.n_features - tried))
        feature = work.features[swap] + 0
        work.features[swap], work.swaps[tried] = work.features[tried], swap
        work.features[tried] = feature
        tried += 1
        categorical = bins.n_categories[feature] > 0
        if rules.random and not categorical:
            draw = random_share(node.seed, 2 * tried - 1)
            score, threshold, gap_right = _try_random_threshold(
                bins, rules, work, feature, rows, size, width, draw
            )
            if score > bar:
                best, bar, chosen = score, score * (1 + _TIE), feature
                trees.threshold[at], trees.gap_right[at] = threshold, gap_right
            continue

        n_bins, codes = bins.n_bins[feature], shifted(bins.codes, feature * bins.n_rows)
        if node.slot >= 0:
            histogram = shifted(slot, pool.first_bin[feature] * width)
        else:
            histogram = work.histogram
            labelled = rules.kind == CLASSES
            add_rows(histogram, codes, rows, size, work.cells, work.labels, width, labelled)
        if node.slot >= 0 or 2 * size > n_bins:
            count = list_filled_bins(histogram, n_bins, width, order)
        else:
            count = list_bins_of_rows(codes, rows, size, n_bins, work.marks, order)
        n_orders = 2 if order[0] == 0 else 1
        if categorical:
            one_order = width == 4 or rules.random or count == 2
            n_orders = 1 if one_order else min(width - 4, _MOST_CATEGORY_ORDERS)
        for attempt in range(n_orders if count > 1 else 0):
            if categorical:
                place = 2 if width == 4 else 4 + (node.seed + attempt) % (width - 4)
                _sort_categories(rules, work, histogram, count, width, place, node.seed + tried)
            order[count] = 0  # a second scan starts one bin later, which puts the gaps last
            scanned = order if categorical else shifted(order, attempt)
            score, position = _scan(rules, work, histogram, scanned, count, width)
            if score > bar:
                best, bar, chosen = score, score * (1 + _TIE), feature
                gap_right = _gap_side(histogram, width, scanned, count, position, total[1])
                if categorical:
                    _write_category_set(words, n_bins, order, count, position, gap_right)
                    threshold = float(work.n_words[0])
                else:
                    below, above = scanned[position] + 0, scanned[position + 1] + 0
                    threshold = _cut_between(bins, feature, below, above)
                    node.cut = below if threshold < math.inf else n_bins
                    gap_right |= below == 0
                trees.threshold[at], trees.gap_right[at] = threshold, gap_right
        if node.slot < 0:
            for place in range(0, width, 4):
                for position in range(count):
                    store(histogram, order[position] * width + place, splat(0.0))

    for index in range(tried - 1, -1, -1):  # the next node must not depend on this one's draws
        feature = work.features[index] + 0
        work.features[index] = work.features[work.swaps[index]]
        work.features[work.swaps[index]] = feature
    gain = (best - unsplit) * (2 if rules.kind == CLASSES and width == 4 else 1)
    # A tree takes a split that gains nothing, as the next one may; boosting has later trees.
    slack = -_TIE * best if rules.kind == GRADIENTS else _TIE * best
    if best < 0 or gain + slack < rules.min_gain:
        return NO_SPLIT
    trees.feature[at] = chosen
    if bins.n_categories[chosen]:
        work.n_words[0] += (bins.n_bins[chosen] + 63) >> 6
    elif rules.random:
        node.cut, trees.threshold[at] = _snap(bins, chosen, trees.threshold[at])
    return max(gain, 0.0)
