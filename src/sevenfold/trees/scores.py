"""Scores of splits, four at a time.

Gini impurity, squared error and boosting's Newton gain are one score: over both children and
all outputs, the squared sum divided by the weight.
"""

import math

from sevenfold.core.bits import bits_float, float_bits
from sevenfold.core.intrinsics import Pointer, shifted
from sevenfold.core.jit import helper, hot_helper
from sevenfold.core.quads import (
    TAG_BITS,
    Quad,
    divided,
    if_below,
    lane,
    lanes,
    larger,
    load,
    minus,
    plus,
    quad,
    smaller,
    splat,
    store,
    sum_lanes,
    tagged,
    times,
)
from sevenfold.trees.workspace import Rules, Workspace

NO_SPLIT = -1.0


@hot_helper
def split_scores(rules: Rules, whole: Quad, counts: Quad, weights: Quad, a: Quad, b: Quad) -> Quad:
    """Four scores, given each left child's count and weight and both children's squared sums.

    Under entropy `a` is the score already. A split that breaks a rule scores NO_SPLIT.
    """
    others = minus(splat(lane(whole, 1)), weights)
    fewest = smaller(counts, minus(splat(lane(whole, 0)), counts))
    least_weight = splat(max(rules.min_weight, 1e-13 * lane(whole, 1)))
    lightest = smaller(weights, others)
    if not rules.entropy:
        weights, others = plus(weights, splat(rules.l2)), plus(others, splat(rules.l2))
        a = divided(plus(times(a, others), times(b, weights)), times(weights, others))
    a = if_below(lightest, least_weight, splat(NO_SPLIT), a)
    return if_below(fewest, splat(rules.min_leaf), splat(NO_SPLIT), a)


@helper
def information(
    total: Pointer, width: int, n_classes: int, weight: float, left: Pointer, step: int
) -> float:
    """Minus the children's weighted entropy in bits, shifted so that it is never negative."""
    score = total[1] * math.log2(n_classes) - _x_log_x(weight) - _x_log_x(total[1] - weight)
    for place in range(4, width):
        score += _x_log_x(left[place * step]) + _x_log_x(total[place] - left[place * step])
    return max(score, 0.0)


@hot_helper
def _x_log_x(x: float) -> float:
    return x * math.log2(x) if x > 0 else 0.0


@hot_helper
def best_cut(
    rules: Rules,
    work: Workspace,
    histogram: Pointer,
    order: Pointer,
    count: int,
    width: int,
) -> tuple[float, int]:
    """The best score of sending the first bins of `order` left, and the last one's position.

    Up to two bins after the `count` are read; they leave no row on the right, so they never win.
    """
    whole, fourth, best = load(work.total, 0), splat(0.0), splat(NO_SPLIT)
    if width > 4:
        _summarise_cuts(rules, work, histogram, order, count, width)
    for position in range(0, count - 1, 4):
        if width == 4:
            first = plus(fourth, load(histogram, 4 * order[position]))
            second = plus(first, load(histogram, 4 * order[position + 1]))
            third = plus(second, load(histogram, 4 * order[position + 2]))
            fourth = plus(third, load(histogram, 4 * order[position + 3]))
            counts, weights, sums, _ = lanes(first, second, third, fourth)
            rest = minus(splat(lane(whole, 2)), sums)
            a, b = times(sums, sums), times(rest, rest)
        else:
            four = shifted(work.summaries, 4 * position)
            counts, weights, a, b = lanes(
                load(four, 0), load(four, 4), load(four, 8), load(four, 12)
            )
        scores = split_scores(rules, whole, counts, weights, a, b)
        best = larger(tagged(scores, position), best)
    top = float_bits(max(max(lane(best, 0), lane(best, 1)), max(lane(best, 2), lane(best, 3))))
    return bits_float(top & ~TAG_BITS), ~top & TAG_BITS


@hot_helper
def _summarise_cuts(
    rules: Rules,
    work: Workspace,
    histogram: Pointer,
    order: Pointer,
    count: int,
    width: int,
) -> None:
    """For each cut of wide cells, the quad (count, weight, a, b) that `split_scores` needs."""
    total, left, summaries, head = work.total, work.left, work.summaries, splat(0.0)
    for position in range(count - 1):
        cell = shifted(histogram, width * order[position])
        head = plus(head, load(cell, 0))
        a = b = splat(0.0)
        for place in range(4, width, 4):
            inside = plus(load(left, place), load(cell, place)) if position else load(cell, place)
            store(left, place, inside)
            outside = minus(load(total, place), inside)
            a, b = plus(a, times(inside, inside)), plus(b, times(outside, outside))
        own = sum_lanes(a)
        if rules.entropy:
            own = information(total, width, rules.n_outputs, lane(head, 1), left, 1)
        store(summaries, 4 * position, quad(lane(head, 0), lane(head, 1), own, sum_lanes(b)))
    for position in range(3):
        store(summaries, 4 * (count - 1 + position), splat(0.0))
