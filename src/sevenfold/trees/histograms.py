"""Sums of a node's rows: in all, and for each bin of one feature."""

import math

from sevenfold.core.bits import bit, count_bits, lowest_bit, without_lowest_bit
from sevenfold.core.intrinsics import Pointer, shifted
from sevenfold.core.jit import helper, hot_helper
from sevenfold.core.quads import add_to, load, plus, quad, splat, store
from sevenfold.trees.workspace import (
    MARKED_WORDS,
    NUMBERS,
    Rules,
    Workspace,
)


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
    """Fill `cells` and `total`. Targets count from the first row's, to keep their digits."""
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

    Bits stand in for sorting: one for each bin, one for each word of those, and if there are
    more than 64 words, one for each word of those again.
    """
    words, top, count = shifted(marks, MARKED_WORDS), 0, 0
    if n_bins <= 4096:
        for index in range(size):
            code = codes[rows[index]] + 0
            words[code >> 6] |= bit(code)
            top |= bit(code >> 6)
        while top:
            count = _take_bits(words, lowest_bit(top), order, count)
            top = without_lowest_bit(top)
        return count
    for index in range(size):
        code = codes[rows[index]] + 0
        words[code >> 6] |= bit(code)
        marks[code >> 12] |= bit(code >> 6)
        top |= bit(code >> 12)
    places, n_places = shifted(order, n_bins + 8), 0
    while top:
        n_places = _take_bits(marks, lowest_bit(top), places, n_places)
        top = without_lowest_bit(top)
    for index in range(n_places):
        count = _take_bits(words, places[index] + 0, order, count)
    return count


@hot_helper
def _take_bits(words: Pointer, place: int, found: Pointer, count: int) -> int:
    """Append the numbers of a word's bits to the `count` found so far, and clear the word."""
    word, words[place] = words[place], 0
    total = count + count_bits(word)
    while count < total:  # four at a time: writing too many beats a mispredicted end
        for _ in range(4):
            found[count] = 64 * place + lowest_bit(word)
            word = without_lowest_bit(word)
            count += 1
    return total
