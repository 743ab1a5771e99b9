"""Features that mostly hold one value, as one-hot columns do, kept as the list of exceptions.

Only the exceptions are added to a histogram. The usual value's bin is what they leave of the node.
"""

from typing import NamedTuple

import numpy as np

from sevenfold.core.intrinsics import Pointer, shifted
from sevenfold.core.jit import helper, hot_helper
from sevenfold.core.quads import add_to, load, minus, splat, store
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array

_MOST_BINS = 32
_FEWEST_SEARCHED = 3
# Adding one feature is this much slower, as each sum waits for the last one in the same bin.
_EXCEPTIONS_FOR_A_FEATURE = 3
_SAMPLED_ROWS = 256
_BLOCK_CELLS = 2**17


class Exceptions(NamedTuple):
    """The sparse features' bins are numbered through, and `entries` holds those of each row."""

    usual: Array  # each feature's usual code; -1 unless it is sparse
    first_bin: Array  # of each sparse feature
    starts: Array  # of each row's entries
    entries: Array
    n_bins: int


def no_exceptions(n_features: int) -> Exceptions:
    usual, first_bin = np.full(n_features, -1), np.zeros(n_features, np.int64)
    return Exceptions(usual, first_bin, np.empty(0, np.int64), np.empty(0, np.int32), 0)


def list_exceptions(codes: Array, n_bins: Array, searched: float, n_jobs: int | None) -> Exceptions:
    """The exceptions, if adding all beats adding the `searched` share of their features."""
    n_features, n_rows = codes.shape
    usual, first_bin, *_ = none = no_exceptions(n_features)
    features = np.flatnonzero(n_bins <= _MOST_BINS)
    if len(features) * searched < _FEWEST_SEARCHED:
        return none
    sample = codes[features, :: 1 + n_rows // _SAMPLED_ROWS]
    medians = np.sort(sample)[:, sample.shape[1] // 2]
    unusual = (sample != medians[:, None]).mean(axis=1)
    features, medians, unusual = (part[unusual <= 0.5] for part in (features, medians, unusual))
    if len(features) * searched < _FEWEST_SEARCHED + unusual.sum() / _EXCEPTIONS_FOR_A_FEATURE:
        return none
    ends = np.cumsum(n_bins[features])
    usual[features], first_bin[features] = medians, ends - n_bins[features]
    starts = np.zeros(n_rows + 1, np.int64)

    def list_block(rows: slice) -> Array:
        block = codes[features, rows]
        row, column = np.divmod(np.flatnonzero((block != medians[:, None]).T), len(features))
        starts[1:][rows] = np.bincount(row, minlength=block.shape[1])
        return (first_bin[features[column]] + block[column, row]).astype(np.int32)

    parts = map_threads(list_block, row_blocks(n_rows, 1 + _BLOCK_CELLS // len(features)), n_jobs)
    return Exceptions(usual, first_bin, starts.cumsum(), np.concatenate(parts), int(ends[-1]))


def split_evenly(exceptions: Exceptions, n_parts: int) -> tuple[Array, Array]:
    """Where parts with equal shares of the entries start and end: in the bins, and in each row."""
    entries, starts = exceptions.entries, exceptions.starts
    if exceptions.n_bins == 0:
        return np.zeros(n_parts + 1, np.int64), starts
    running = np.bincount(entries[:_BLOCK_CELLS], minlength=1).cumsum()
    cuts = running.searchsorted(np.arange(1, n_parts) * running[-1] / n_parts)
    first_bins = exceptions.first_bin[exceptions.usual >= 0]
    cuts = first_bins[first_bins.searchsorted(cuts, "right") - 1]  # between two features
    below = (np.append(0, entries < cut).cumsum()[starts] for cut in cuts)
    inner = (starts[:-1] + np.diff(counts) for counts in below)
    return np.r_[0, cuts, exceptions.n_bins], np.concatenate([starts[:-1], *inner, starts[1:]])


@helper
def add_exceptions(
    entries: Pointer,
    starts: Pointer,
    stops: Pointer,
    histograms: Pointer,
    rows: Pointer,
    size: int,
    cells: Pointer,
    labels: Pointer,
    width: int,
    labelled: bool,
) -> None:
    """Like `add_rows`, for the entries of each row from its start to its stop."""
    for index in range(size):
        entry, stop = starts[rows[index]], stops[rows[index]]
        head = load(cells, index * (4 if labelled else width))
        if width == 4:
            while entry < stop:
                add_to(histograms, 4 * entries[entry], head)
                entry += 1
        while entry < stop:
            cell = shifted(histograms, width * entries[entry])
            add_to(cell, 0, head)
            if labelled:
                cell[labels[index]] += cells[4 * index + 1]
            else:
                for place in range(4, width, 4):
                    add_to(cell, place, load(cells, width * index + place))
            entry += 1


@hot_helper
def fill_usual_bin(histogram: Pointer, n_bins: int, usual: int, width: int, total: Pointer) -> None:
    for place in range(0, width, 4):
        store(histogram, usual * width + place, splat(0.0))
        rest = load(total, place)
        for code in range(n_bins):
            rest = minus(rest, load(histogram, code * width + place))
        store(histogram, usual * width + place, rest)
