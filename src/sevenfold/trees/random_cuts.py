"""Random thresholds, tried on four features at a time. They need no bins."""

import math

from sevenfold.core.chance import random_share
from sevenfold.core.intrinsics import Pointer, shifted
from sevenfold.core.jit import hot_helper
from sevenfold.core.quads import (
    add_to,
    if_below,
    lane,
    larger,
    load,
    minus,
    plus,
    quad,
    smaller,
    splat,
    store,
    times,
)
from sevenfold.trees.binning import Bins
from sevenfold.trees.scores import information, split_scores
from sevenfold.trees.workspace import CLASSES, Rules, Workspace

# Where the quads start in `Workspace.offers`. A gap's side is positive for right.
SCORE, THRESHOLD, GAP_SIDE = 0, 4, 8


@hot_helper
def offer_random_cuts(
    bins: Bins,
    rules: Rules,
    work: Workspace,
    features: Pointer,
    rows: Pointer,
    size: int,
    width: int,
    seed: int,
) -> None:
    """Cut each of four features somewhere between its extremes in the node; fill `offers`."""
    zero, one, infinite = splat(0.0), splat(1.0), splat(math.inf)
    low, high, sum_or_nan = infinite, splat(-math.inf), zero
    first, second, third, fourth = features[0], features[1], features[2], features[3]
    for index in range(size):
        row = shifted(bins.X, rows[index] * bins.n_features)
        values = quad(row[first], row[second], row[third], row[fourth])
        store(work.values, 4 * index, values)
        low, high, sum_or_nan = smaller(values, low), larger(values, high), plus(sum_or_nan, values)

    draws = quad(
        random_share(seed, 0), random_share(seed, 1), random_share(seed, 2), random_share(seed, 3)
    )
    # The half in which a draw falls picks the gaps' side; its place in that half, the threshold.
    draws = plus(draws, draws)
    gap = if_below(low, high, if_below(draws, one, splat(-math.inf), infinite), infinite)
    draws = if_below(draws, one, draws, minus(draws, one))
    cut = plus(times(minus(one, draws), low), times(draws, high))
    cut = if_below(cut, high, larger(cut, low), low)

    counts = weights = sums = zero
    left, cells, total = work.left, work.cells, work.total
    if width == 4:
        for index in range(size):
            values = load(work.values, 4 * index)
            goes_left = if_below(cut, if_below(values, infinite, values, gap), zero, one)
            counts = plus(counts, goes_left)
            weights = plus(weights, times(goes_left, splat(cells[4 * index + 1])))
            sums = plus(sums, times(goes_left, splat(cells[4 * index + 2])))
        rest = minus(splat(total[2]), sums)
        a, b = times(sums, sums), times(rest, rest)
    else:
        for index in range(size):
            values = load(work.values, 4 * index)
            goes_left = if_below(cut, if_below(values, infinite, values, gap), zero, one)
            cell = shifted(cells, index * (4 if rules.kind == CLASSES else width))
            weight = times(goes_left, splat(cell[1]))
            counts, weights = plus(counts, goes_left), plus(weights, weight)
            if rules.kind == CLASSES:
                add_to(work.sums, 4 * work.labels[index], weight)
            else:
                for place in range(4, 4 + rules.n_outputs):
                    add_to(work.sums, 4 * place, times(goes_left, splat(cell[place])))
        for side in range(4 if rules.entropy else 0):
            own = shifted(work.sums, side)
            left[side] = information(total, width, rules.n_outputs, lane(weights, side), own, 4)
        a = b = zero
        for place in range(4, width):
            sums = load(work.sums, 4 * place)
            store(work.sums, 4 * place, zero)
            rest = minus(splat(total[place]), sums)
            a, b = plus(a, times(sums, sums)), plus(b, times(rest, rest))
        if rules.entropy:
            a = load(left, 0)

    store(work.offers, SCORE, split_scores(rules, load(total, 0), counts, weights, a, b))
    store(work.offers, THRESHOLD, if_below(low, high, cut, infinite))
    heavier = if_below(splat(total[1]), plus(weights, weights), splat(-1.0), one)
    store(work.offers, GAP_SIDE, if_below(sum_or_nan, infinite, heavier, gap))
