"""The nearest centre of each row: single-precision products, with near ties settled exactly.

Rows are float64 or float32; centres are float64.
"""

import math
from typing import Any

import numpy as np

from sevenfold.core.intrinsics import pointers, prefetch_row
from sevenfold.core.jit import reduction
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready

_TILE_ENTRIES = 2**13
_STRIPE_ENTRIES = 2**18
_MOST_STRIPES = 16
_ROWS_AHEAD = 12
_ROUNDING = 3e-7  # of a float32 squared distance, relative to the squares that enter it
_UNDERFLOW = 1e-30


@reduction
def _squared_gap(X: Array, row: int, centres: Array, centre: int) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        gap = X[row, j] - centres[centre, j]
        total += gap * gap
    return total


@reduction
def _load_tile(X: Array, rows: Array, origin: Array, tile: Array, lengths: Array) -> None:
    for slot in range(len(rows)):
        if slot + _ROWS_AHEAD < len(rows):
            prefetch_row(pointers((X,))[0], X.shape[1], rows[slot + _ROWS_AHEAD])
        row, length = np.uintp(rows[slot]), np.float32(0)
        for j in range(X.shape[1]):
            value = np.float32(X[row, j] - origin[j])
            tile[slot, j] = value
            length += value * value
        lengths[slot] = length


@reduction
def _two_best(products: Array, halves: Array, best: Array, second: Array, winner: Array) -> None:
    """The two least values of |c|²/2 - c.x in each column, and the centre with the least."""
    for slot in range(products.shape[1]):
        best[slot], second[slot], winner[slot] = np.inf, np.inf, 0
    for centre in range(products.shape[0]):
        half, index = halves[centre], np.int32(centre)
        for slot in range(products.shape[1]):
            value, least, next_least = half - products[centre, slot], best[slot], second[slot]
            loser = least if value < least else value
            second[slot] = loser if loser < next_least else next_least
            winner[slot] = index if value < least else winner[slot]
            best[slot] = value if value < least else least


@reduction
def find_nearest(
    X: Array, rows: Array, centres: Array, origin: Array, nearest: Array, leads: Array
) -> None:
    """For each of `rows`, the nearest centre and a lower bound on its lead over the next.

    `origin` is any point amid the rows. The lead is NaN for a row that is not finite.
    """
    n_centres, n_features = centres.shape
    size = min(max(_TILE_ENTRIES // n_features // 32, 1), 8) * 32
    table, halves = np.empty((n_centres, n_features), np.float32), np.empty(n_centres, np.float32)
    for centre in range(n_centres):
        length = 0.0
        for j in range(n_features):
            value = centres[centre, j] - origin[j]
            table[centre, j] = value
            length += value * value
        halves[centre] = length / 2
    tile, products = np.empty((size, n_features), np.float32), np.empty((0, 0), np.float32)
    lengths, best = np.empty(size, np.float32), np.empty(size, np.float32)
    second = np.empty(size, np.float32)
    rounding = _ROUNDING * (4 + math.sqrt(n_features))
    for start in range(0, len(rows), size):
        stop = min(start + size, len(rows))
        if products.shape[1] != stop - start:
            products = np.empty((n_centres, stop - start), np.float32)
        found, lead = nearest[start:stop], leads[start:stop]
        _load_tile(X, rows[start:stop], origin, tile, lengths)
        np.dot(table, tile[: stop - start].T, products)
        _two_best(products, halves, best, second, found)
        for slot in range(stop - start):
            length = np.float64(lengths[slot])
            upper = (length + 2 * best[slot]) * (1 + rounding) + rounding * length + _UNDERFLOW
            lower = (length + 2 * second[slot]) * (1 - rounding) - rounding * length
            lead[slot] = math.sqrt(lower) - math.sqrt(upper)
        for slot in range(stop - start):
            if not 0 < lead[slot] < np.inf:
                least = next_least = np.inf
                for centre in range(n_centres):
                    square = _squared_gap(X, rows[start + slot], centres, centre)
                    if square < least:
                        least, next_least, found[slot] = square, least, centre
                    elif square < next_least:
                        next_least = square
                lead[slot] = math.sqrt(next_least) - math.sqrt(least)


@reduction
def _fill_squares(X: Array, centres: Array, labels: Array, out: Array) -> None:
    for row in range(len(X)):
        centre, total = np.uintp(labels[row]), 0.0
        for j in range(X.shape[1]):
            gap = X[row, j] - centres[centre, j]
            total += gap * gap
        out[row] = total


def precision_of(X: Any) -> type:
    """Single-precision rows are read as they are, which saves a copy of twice their size."""
    return np.float32 if isinstance(X, np.ndarray) and X.dtype == np.float32 else np.float64


def stripes_of(X: Array) -> list[slice]:
    """Runs of rows that are each worth a thread, whatever the number of threads."""
    n_stripes = min(max(X.size // _STRIPE_ENTRIES // 2 * 2, 1), _MOST_STRIPES)
    return row_blocks(len(X), math.ceil(len(X) / n_stripes))


def nearest_centres(X: Array, centres: Array, n_jobs: int | None) -> tuple[Array, bool]:
    """Each row's nearest centre, and whether every row was at a finite distance from it."""
    nearest, origin = np.empty(len(X), np.int32), centres.sum(axis=0) / len(centres)

    def fill(stripe: slice) -> bool:
        rows = np.arange(stripe.stop - stripe.start, dtype=np.int32)
        leads = np.empty(len(rows))
        find_nearest(
            kernel_ready(X[stripe], precision_of(X)), rows, centres, origin, nearest[stripe], leads
        )
        return not math.isnan(leads.sum())

    return nearest, all(map_threads(fill, stripes_of(X), n_jobs))


def own_squares(X: Array, centres: Array, labels: Array, n_jobs: int | None) -> Array:
    """Each row's squared distance from the centre that its label names."""
    out = np.empty(len(X))
    map_threads(
        lambda rows: _fill_squares(X[rows], centres, labels[rows], out[rows]), stripes_of(X), n_jobs
    )
    return out
