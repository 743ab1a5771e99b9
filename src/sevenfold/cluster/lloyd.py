"""Lloyd's iteration that revisits only the rows whose centre may have changed.

Each row remembers by how much its centre led the next nearest. Moves of the centres erode that
lead, and the row is looked at again when none is left (Hamerly's bounds, folded into one).
"""

import math
from typing import NamedTuple

import numpy as np

from sevenfold.cluster.nearest import find_nearest, own_squares, stripes_of
from sevenfold.core.errors import InputError
from sevenfold.core.jit import reduction
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array

# A cluster's totals are its weighted sum of rows, then these two columns.
_WEIGHT, _MEMBERS = -2, -1
# With fewer entries than this to look at again, a round is over before a thread has woken.
_THREAD_WORTHY = 2**17


class WeightedRows(NamedTuple):
    """Rows with their weights, their mean and their squared distances from it."""

    X: Array
    weights: Array
    mean: Array
    squares: Array

    @classmethod
    def of(cls, X: Array, weights: Array, n_jobs: int | None) -> "WeightedRows":
        # `einsum` stays off BLAS, whose idle threads would spin through the first rounds.
        shares = (weights / weights.sum()).astype(X.dtype, copy=False)
        parts = map_threads(
            lambda rows: np.einsum("i,ij->j", shares[rows], X[rows]), stripes_of(X), n_jobs
        )
        mean = np.asarray(sum(parts), np.float64)
        squares = own_squares(X, mean[None], np.zeros(len(X), np.int32), n_jobs)
        if not math.isfinite(squares.sum()):
            raise InputError("X holds values too large to square; rescale it")
        return cls(X, weights, mean, squares)

    def total(self, values: Array) -> float:
        return float(np.einsum("i,i", self.weights, values))

    @property
    def mean_variance(self) -> float:
        return self.total(self.squares) / self.weights.sum() / len(self.mean)


class Partition(NamedTuple):
    inertia: float
    centres: Array
    labels: Array
    n_rounds: int


@reduction
def _reassign(
    X: Array,
    weights: Array,
    labels: Array,
    leads: Array,
    totals: Array,
    centres: Array,
    origin: Array,
    erosion: Array,
) -> tuple[int, int]:
    """Bring labels and totals up to date; count the rows that moved and that were looked at."""
    doubtful, count = np.empty(len(X), np.int32), 0
    for i in range(len(X)):
        lead = leads[i] - erosion[np.uintp(labels[i])]
        leads[i] = lead
        doubtful[np.uintp(count)] = i
        count += not lead > 0
    nearest, new_leads = np.empty(count, np.int32), np.empty(count, np.float64)
    find_nearest(X, doubtful[:count], centres, origin, nearest, new_leads)
    n_moved = 0
    for slot in range(count):
        row = np.uintp(doubtful[slot])
        old, new, weight = np.uintp(labels[row]), np.uintp(nearest[slot]), weights[row]
        leads[row] = new_leads[slot]
        if old != new:
            n_moved += 1
            labels[row] = new
            for j in range(X.shape[1]):
                totals[new, j] += weight * (X[row, j] - origin[j])
            totals[new, _WEIGHT] += weight
            totals[new, _MEMBERS] += weight > 0
            if old < len(centres):
                for j in range(X.shape[1]):
                    totals[old, j] -= weight * (X[row, j] - origin[j])
                totals[old, _WEIGHT] -= weight
                totals[old, _MEMBERS] -= weight > 0
    return n_moved, count


@reduction
def _move_centres(totals: Array, origin: Array, centres: Array, erosion: Array) -> float:
    """Put each centre at its rows' mean; return the sum of the squared moves."""
    moved = farthest = next_farthest = 0.0
    for centre in range(len(centres)):
        square = 0.0
        if totals[centre, _MEMBERS] > 0 and totals[centre, _WEIGHT] > 0:
            for j in range(len(origin)):
                place = origin[j] + totals[centre, j] / totals[centre, _WEIGHT]
                gap = place - centres[centre, j]
                square += gap * gap
                centres[centre, j] = place
        moved += square
        move = erosion[centre] = math.sqrt(square)
        if move > farthest:
            farthest, next_farthest = move, farthest
        elif move > next_farthest:
            next_farthest = move
    for centre in range(len(centres)):
        erosion[centre] += next_farthest if erosion[centre] == farthest else farthest
    return moved


def lloyd(
    data: WeightedRows, start: Array, max_rounds: int, tolerance: float, n_jobs: int | None
) -> Partition:
    """Iterate until no row moves, or the centres' squared moves sum to at most `tolerance`."""
    X, centres = data.X, np.array(start, np.float64, order="C")
    (n_centres, n_features), stripes = centres.shape, stripes_of(X)
    # At first every row has no lead, and the label of a cluster that does not exist.
    labels, leads = np.full(len(X), n_centres, np.int32), np.zeros(len(X))
    erosion, totals = np.zeros(n_centres + 1), np.zeros((len(stripes), n_centres, n_features + 2))
    parts = [
        (X[rows], data.weights[rows], labels[rows], leads[rows], own, centres, data.mean, erosion)
        for rows, own in zip(stripes, totals, strict=True)
    ]
    n_rounds, n_looked_at, settled = 0, len(X), False
    while True:
        threads = n_jobs if len(X) + n_looked_at * n_features > _THREAD_WORTHY else 1
        counts = map_threads(lambda part: _reassign(*part), parts, threads)
        n_moved, n_looked_at = map(sum, zip(*counts, strict=True))
        if settled:
            break
        n_rounds += 1
        if n_moved == 0:
            break
        summed = totals[0] if len(totals) == 1 else totals.sum(axis=0)
        if np.count_nonzero(summed[:, _MEMBERS]) < n_centres:
            _refill(data, centres, labels, leads, totals, n_jobs)
            summed = totals.sum(axis=0)
        moved = _move_centres(summed, data.mean, centres, erosion)
        settled = moved <= tolerance or n_rounds == max_rounds
    inertia = data.total(own_squares(X, centres, labels, n_jobs))
    return Partition(inertia, centres, labels, n_rounds)


def _refill(
    data: WeightedRows,
    centres: Array,
    labels: Array,
    leads: Array,
    totals: Array,
    n_jobs: int | None,
) -> None:
    """Give each empty cluster one of the rows that lie farthest from their centres."""
    empty = np.flatnonzero(totals[:, :, _MEMBERS].sum(axis=0) == 0)
    squares = own_squares(data.X, centres, labels, n_jobs) * (data.weights > 0)
    farthest = np.argsort(-squares, kind="stable")[: len(empty)]
    for cluster, row in zip(empty, farthest, strict=True):
        if squares[row] > 1e-20 * data.squares[row]:  # else the distinct rows have run out
            weight = data.weights[row]
            share = np.r_[weight * (data.X[row] - data.mean), weight, 1]
            totals[0, labels[row]] -= share
            totals[0, cluster] += share
            labels[row], leads[row] = cluster, 0.0
