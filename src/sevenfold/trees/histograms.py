"""Sums of a node's rows: in all, for each bin of one feature, and for all features at once."""

import math

from sevenfold.trees.binning import Bins
from sevenfold.trees.lowlevel import (
    Pointer,
    add_to,
    bit,
    count_bits,
    helper,
    hot_helper,
    load,
    lowest_bit,
    minus,
    plus,
    quad,
    shifted,
    splat,
    store,
    without_lowest_bit,
)
from sevenfold.trees.workspace import BLOCK_ROWS, NUMBERS, Pool, Rules, Workspace


@hot_helper
def gather_classes(work: Workspace, rules: Rules, rows: Pointer, size: int) -> tuple[int, float]:
    """Fill `cells`, `labels` and `total`; return the cell width and the best possible score.

    The width is 0 if the node is pure enough. Only the classes present get a place in a cell,
    so that deep nodes of a many-class tree cost no more than those of a two-class tree.
    """
    total = work.total
    n_labels = 0
    head = splat(0.0)
    for index in range(size):
        stats = shifted(work.stats, 2 * rows[index])
        weight, code = stats[0], int(stats[1])
        label = work.label_of_class[code] + 0
        if label < 0:
            label = work.label_of_class[code] = n_labels
            work.class_of_label[label] = code
            store(total, 4 + label, splat(0.0))
            n_labels += 1
        work.labels[index] = 4 + label
        total[4 + label] += weight
        cell = quad(1.0, weight, weight * label, 0.0)
        store(work.cells, 4 * index, cell)
        head = plus(head, cell)
    store(total, 0, head)
    largest = 0.0
    for label in range(n_labels):
        work.label_of_class[work.class_of_label[label]] = -1
        largest = max(largest, total[4 + label])
    if n_labels == 1 or 0 < total[1] - largest <= rules.tolerated_error:
        return 0, 0.0
    if rules.entropy:
        return 4 + (n_labels + 3) // 4 * 4, total[1] * math.log2(rules.n_outputs)
    if n_labels == 2:  # Gini impurity is twice the variance of the label
        return 4, total[2]
    return 4 + (n_labels + 3) // 4 * 4, total[1]


@helper
def gather_numbers(
    work: Workspace, rules: Rules, rows: Pointer, size: int, cells: Pointer, total: Pointer
) -> None:
    """Fill `cells` and `total`. Targets count from the first row's, so an offset costs no digits."""
    centred = rules.kind == NUMBERS
    first = shifted(work.stats, rows[0] * work.stride)
    head = splat(0.0)
    if work.width == 4:
        origin = first[1] if centred else 0.0
        for index in range(size):
            stats = shifted(work.stats, 2 * rows[index])
            offset = stats[1] - origin
            weighted = offset * stats[0] if centred else offset
            cell = quad(1.0, stats[0], weighted, weighted * offset)
            store(cells, 4 * index, cell)
            head = plus(head, cell)
    else:
        for place in range(4, work.width, 4):
            store(total, place, splat(0.0))
        for index in range(size):
            stats = shifted(work.stats, rows[index] * work.stride)
            sums = shifted(cells, index * work.width + 3)
            squares = 0.0
            for output in range(1, work.stride):
                offset = stats[output] - first[output] if centred else stats[output]
                sums[output] = weighted = offset * stats[0] if centred else offset
                total[3 + output] += weighted
                squares += weighted * offset
            cell = quad(1.0, stats[0], 0.0, squares)
            store(cells, index * work.width, cell)
            head = plus(head, cell)
    store(total, 0, head)


@hot_helper
def add_rows(
    histogram: Pointer,
    codes: Pointer,
    rows: Pointer,
    size: int,
    cells: Pointer,
    labels: Pointer,
    width: int,
    labelled: bool,
) -> None:
    """Add each row's cell to its bin."""
    if width == 4:
        for index in range(size):
            add_to(histogram, 4 * codes[rows[index]], load(cells, 4 * index))
    elif labelled:
        for index in range(size):
            place = width * codes[rows[index]]
            add_to(histogram, place, load(cells, 4 * index))
            histogram[place + labels[index]] += cells[4 * index + 1]
    else:
        for index in range(size):
            cell = shifted(histogram, width * codes[rows[index]])
            for place in range(0, width, 4):
                add_to(cell, place, load(cells, width * index + place))


@hot_helper
def list_filled_bins(histogram: Pointer, n_bins: int, width: int, order: Pointer) -> int:
    """Write the bins that hold rows to `order` by looking at every bin; return their number."""
    count = 0
    for code in range(n_bins):
        order[count] = code
        count += histogram[code * width] > 0
    return count


@hot_helper
def list_bins_of_rows(
    codes: Pointer, rows: Pointer, size: int, n_bins: int, marks: Pointer, order: Pointer
) -> int:
    """Like `list_filled_bins`, in time that grows with the rows instead of the bins.

    Bits stand in for sorting: one for each bin, and one in `groups` for each run of words.
    """
    spread = 0
    while n_bins > 4096 << spread:
        spread += 1
    groups = 0
    for index in range(size):
        code = codes[rows[index]] + 0
        marks[code >> 6] |= bit(code)
        groups |= bit(code >> 6 >> spread)
    count = 0
    while groups:
        first = lowest_bit(groups) << spread
        groups = without_lowest_bit(groups)
        for place in range(first, first + (1 << spread)):
            word = marks[place]
            marks[place] = 0
            written = count
            count += count_bits(word)
            while written < count:  # four at a time: writing too many beats a mispredicted end
                for _ in range(4):
                    order[written] = 64 * place + lowest_bit(word)
                    word = without_lowest_bit(word)
                    written += 1
    return count


@helper
def fill_slot(
    bins: Bins, rules: Rules, work: Workspace, pool: Pool, rows: Pointer, size: int, slot: int
) -> None:
    """Sum rows into the histograms of all features, in tiles that stay in the fastest cache."""
    histograms = shifted(pool.histograms, slot * pool.slot_size)
    for place in range(0, pool.slot_size, 4):
        store(histograms, place, splat(0.0))
    for start in range(0, size, BLOCK_ROWS):
        block, count = shifted(rows, start), min(BLOCK_ROWS, size - start)
        gather_numbers(work, rules, block, count, work.cells, work.left)
        if work.width > 4:
            for feature in range(bins.n_features):
                histogram = shifted(histograms, pool.first_bin[feature] * work.width)
                codes = shifted(bins.codes, feature * bins.n_rows)
                add_rows(histogram, codes, block, count, work.cells, work.labels, work.width, False)
            continue
        for index in range(count):
            words = shifted(pool.by_row, block[index] * pool.n_groups)
            for group in range(pool.n_groups):
                pool.block[index * pool.n_groups + group] = words[group]
        for group in range(pool.n_groups):
            first = shifted(histograms, 4 * pool.first_bin[4 * group])
            second = shifted(histograms, 4 * pool.first_bin[4 * group + 1])
            third = shifted(histograms, 4 * pool.first_bin[4 * group + 2])
            fourth = shifted(histograms, 4 * pool.first_bin[4 * group + 3])
            for index in range(count):
                cell = load(work.cells, 4 * index)
                word = pool.block[index * pool.n_groups + group] + 0
                add_to(first, 4 * (word & 255), cell)
                add_to(second, 4 * (word >> 8 & 255), cell)
                add_to(third, 4 * (word >> 16 & 255), cell)
                add_to(fourth, 4 * (word >> 24), cell)


@hot_helper
def subtract_slot(pool: Pool, whole: int, part: int) -> None:
    """Turn the histograms of a node into those of the sibling of its child in slot `part`."""
    rest = shifted(pool.histograms, whole * pool.slot_size)
    taken = shifted(pool.histograms, part * pool.slot_size)
    for place in range(0, pool.slot_size, 4):
        store(rest, place, minus(load(rest, place), load(taken, place)))


@hot_helper
def sum_bins(histogram: Pointer, n_bins: int, width: int, total: Pointer) -> None:
    """The cell of the whole node from its histogram of any one feature."""
    for place in range(0, width, 4):
        cell = splat(0.0)
        for code in range(n_bins):
            cell = plus(cell, load(histogram, code * width + place))
        store(total, place, cell)
