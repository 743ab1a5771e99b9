"""Measuring rows against a query, and keeping the list of the nearest.

Every search measures here, so that all round and tie alike. A *sum* is a distance to the power p.
"""

import math
from typing import NamedTuple

from sevenfold.core.bits import float_bits, lowest_bit, without_lowest_bit
from sevenfold.core.intrinsics import Pointer, move, pointers
from sevenfold.core.jit import borrowing_kernel, helper, hot_helper
from sevenfold.core.quads import (
    Quad,
    absolute,
    at_most,
    lane,
    lanes,
    larger,
    load_first,
    minus,
    plus,
    power,
    smaller,
    splat,
    times,
)
from sevenfold.core.types import Array

_SCANNED_ENTRIES = 2**12
_SHORT_LIST = 8


class Quest(NamedTuple):
    """Indexed rows, queries, and for each query its `k` least sums with their rows' numbers."""

    rows: Pointer
    order: Pointer
    queries: Pointer
    sums: Pointer
    found: Pointer
    n_features: int
    k: int
    p: float


@hot_helper
def _add_gaps(total: Quad, gaps: Quad, p: float) -> Quad:
    if p == 2:
        return plus(total, times(gaps, gaps))
    if p == math.inf:
        return larger(total, absolute(gaps))
    return plus(total, absolute(gaps) if p == 1 else power(absolute(gaps), p))


@hot_helper
def _gaps(values: Quad, corners: Pointer, at: int, count: int, reach: int) -> Quad:
    near = load_first(corners, at, count)
    if reach:
        near = smaller(larger(values, near), load_first(corners, at + reach, count))
    return minus(values, near)


@hot_helper
def _four_sums(
    quest: Quest, query: int, corners: Pointer, starts: tuple[int, ...], reach: int, p: float
) -> Quad:
    a = b = c = d = splat(0.0)
    column = 0
    while column < quest.n_features:
        count = quest.n_features - column
        values = load_first(quest.queries, query * quest.n_features + column, count)
        a = _add_gaps(a, _gaps(values, corners, starts[0] + column, count, reach), p)
        b = _add_gaps(b, _gaps(values, corners, starts[1] + column, count, reach), p)
        c = _add_gaps(c, _gaps(values, corners, starts[2] + column, count, reach), p)
        d = _add_gaps(d, _gaps(values, corners, starts[3] + column, count, reach), p)
        column += 4
    a, b, c, d = lanes(a, b, c, d)
    if p == math.inf:
        return larger(larger(a, b), larger(c, d))
    return plus(plus(a, b), plus(c, d))


@hot_helper
def four_sums(
    quest: Quest, query: int, corners: Pointer, starts: tuple[int, ...], reach: int
) -> Quad:
    """The sums from a query to four rows, or to boxes whose upper corners lie `reach` later."""
    if quest.p == 2:  # a loop that might call `pow` keeps its sums in memory
        return _four_sums(quest, query, corners, starts, reach, 2.0)
    return _four_sums(quest, query, corners, starts, reach, quest.p)


@hot_helper
def farthest(quest: Quest, query: int) -> float:
    """The sum that a row may not exceed to enter the query's list."""
    return quest.sums[(query + 1) * quest.k - 1]


@hot_helper
def offer_four(quest: Quest, query: int, rows: tuple[int, ...], count: int) -> None:
    """Measure four rows, and put the first `count` in the query's list if they have a place."""
    width = quest.n_features
    starts = rows[0] * width, rows[1] * width, rows[2] * width, rows[3] * width
    totals = four_sums(quest, query, quest.rows, starts, 0)
    near = at_most(totals, splat(farthest(quest, query))) & ((1 << min(count, 4)) - 1)
    while near:
        which, near = lowest_bit(near), without_lowest_bit(near)
        _insert(quest, query, lane(totals, which), quest.order[rows[which]])


@helper
def offer_span(quest: Quest, query: int, start: int, stop: int) -> None:
    """`offer_four` for consecutive rows."""
    last = stop - 1
    for row in range(start, stop, 4):
        rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
        offer_four(quest, query, rows, stop - row)


@hot_helper
def _precedes(total: float, row: int, quest: Quest, place: int) -> bool:
    """Whether it is nearer than the entry at `place`, or as near and earlier."""
    return float_bits(total) < float_bits(quest.sums[place]) + (row < quest.found[place])


@hot_helper
def _insert(quest: Quest, query: int, total: float, row: int) -> None:
    sums, found, first = quest.sums, quest.found, query * quest.k
    place = first + quest.k - 1
    if not _precedes(total, row, quest, place):
        return
    if quest.k > _SHORT_LIST:
        place = _make_room(quest, first, total, row)
    else:  # a full pass takes no branch, each of which would be a guess
        for at in range(place - 1, first - 1, -1):
            moves = _precedes(total, row, quest, at)
            sums[at + moves], found[at + moves] = sums[at], found[at]
            place -= moves
    sums[place], found[place] = total, row


@hot_helper
def _make_room(quest: Quest, first: int, total: float, row: int) -> int:
    """Find a row's place in a list by bisection, and move the later entries on."""
    place = last = first + quest.k - 1
    span = quest.k
    while span > 1:
        place -= (span >> 1) * _precedes(total, row, quest, place - (span >> 1))
        span -= span >> 1
    move(quest.sums, place + 1, quest.sums, place, last - place)
    move(quest.found, place + 1, quest.found, place, last - place)
    return place


@helper
def open_lists(quest: Quest, n_queries: int) -> None:
    for place in range(n_queries * quest.k):
        quest.sums[place], quest.found[place] = math.inf, 0


@helper
def close_lists(quest: Quest, n_queries: int) -> bool:
    """Turn the sums into distances, and say whether all are finite."""
    sums, finite = quest.sums, True
    for place in range(n_queries * quest.k):
        finite &= sums[place] < math.inf
        if quest.p == 2:
            sums[place] = math.sqrt(sums[place])
        elif 1 < quest.p < math.inf:
            sums[place] **= 1 / quest.p
    return finite


@borrowing_kernel
def scan_all(
    rows: Array, order: Array, p: float, queries: Array, sums: Array, found: Array
) -> bool:
    """Search by measuring every row."""
    quest = pointers(Quest(rows, order, queries, sums, found, rows.shape[1], sums.shape[1], p))
    open_lists(quest, len(queries))
    step = 4 * (1 + _SCANNED_ENTRIES // 4 // quest.n_features)
    for start in range(0, len(rows), step):
        for query in range(len(queries)):
            offer_span(quest, query, start, min(start + step, len(rows)))
    return close_lists(quest, len(queries))
