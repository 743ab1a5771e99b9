"""Every column as one row of numbers, with the counts that the checks of a table start from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.tables.dates import seconds_of_datetimes
from sevenfold.tables.frames import number_block

NEARLY_UNIQUE = 0.9

_BLOCK_CELLS = 1 << 20
_SAMPLE_ROWS = 20_000
_PROSE_WORDS = 4


@dataclass(frozen=True)
class Survey:
    """`values` is (columns, rows): numbers, seconds for dates, and for labels the place in
    alphabetical order; NaN is a gap. `prose` marks the columns that hold sentences.
    """

    names: list[str]
    types: Array
    prose: Array
    values: Array
    present: Array
    distinct: Array
    whole: Array

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, types: list[str], rows: Array) -> Self:
        """Survey the given rows of a typed frame."""
        kinds = np.array(types)
        values = np.empty((len(kinds), len(frame)))
        prose = np.zeros(len(kinds), bool)
        numeric = kinds == "number"
        values[numeric] = number_block(frame, np.flatnonzero(numeric)).T
        for index in np.flatnonzero(~numeric):
            column = frame.iloc[:, index]
            values[index] = _ordinal(column)
            if kinds[index] == "text":
                words = [len(str(cell).split()) for cell in column.dropna().iloc[:200]]
                prose[index] = np.mean(words) >= _PROSE_WORDS
        if len(rows) < len(frame):
            values = values.take(rows, axis=1)
        return cls(list(frame.columns), kinds, prose, values, *_counts(values))

    def of_rows(self, rows: Array) -> Self:
        values = self.values.take(rows, axis=1)
        return type(self)(self.names, self.types, self.prose, values, *_counts(values))

    def set_column(self, column: int, values: Array, type_: str) -> None:
        """Let a column stand for these values from now on."""
        self.values[column], self.types[column] = values, type_
        counts = _counts(self.values[column : column + 1])
        self.present[column], self.distinct[column], self.whole[column] = (n[0] for n in counts)

    @property
    def n_rows(self) -> int:
        return self.values.shape[1]

    @property
    def nearly_unique(self) -> Array:
        return (self.distinct >= NEARLY_UNIQUE * self.present) & (self.distinct > 2)

    @property
    def labels(self) -> Array:
        """Which columns hold names rather than quantities or sentences."""
        return ((self.types == "category") | (self.types == "text")) & ~self.prose

    @property
    def counts(self) -> Array:
        """Which columns hold whole numbers."""
        return (self.types == "number") & self.whole

    def levels(self, column: int) -> Array:
        """Each row's place among the column's sorted values; -1 for a gap."""
        return pd.factorize(self.values[column], sort=True)[0]

    def sample(self) -> Array:
        """Enough rows to judge by, in a random but fixed order."""
        # The square root keeps pairs of rows of one subject in the sample of a long table.
        size = min(self.n_rows, max(_SAMPLE_ROWS, int(30 * np.sqrt(self.n_rows))))
        return np.random.default_rng(0).choice(self.n_rows, size, replace=False)


def _ordinal(column: pd.Series) -> Array:
    """Float64 values that sort as the column does."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return seconds_of_datetimes(column)
    codes = pd.factorize(column, sort=True)[0]
    return np.where(codes < 0, np.nan, codes)


def column_blocks(n_columns: int, n_rows: int) -> list[slice]:
    """Blocks of columns whose temporary arrays stay small."""
    return row_blocks(n_columns, max(1, _BLOCK_CELLS // n_rows))


def _counts(values: Array) -> tuple[Array, Array, Array]:
    present, distinct = np.empty((2, len(values)), np.int64)
    whole = np.empty(len(values), bool)
    for block in column_blocks(*values.shape):
        ordered = np.sort(values[block])
        present[block] = np.count_nonzero(ordered == ordered, axis=1)
        rises = np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
        distinct[block] = rises + (present[block] > 0)
        whole[block] = ~(np.floor(ordered) < ordered).any(axis=1)
    return present, distinct, whole


def mid_ranks(values: Array) -> Array:
    """Ranks between 0 and 1, which no outlier can sway; ties share one, and gaps come last."""
    _, place, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(sizes) - sizes / 2) / len(values))[place]


def rank_scores(values: Array) -> Array:
    """Ranks with mean 0 and variance 1."""
    ranks = mid_ranks(values) - 0.5
    return ranks / (ranks.std() or 1.0)


def centred(values: Array, blocks: Array) -> Array:
    """The values less the mean of their block."""
    return values - (np.bincount(blocks, values) / np.maximum(np.bincount(blocks), 1))[blocks]


def spread_out(columns: Array, most: int) -> Array:
    """At most so many of the columns, from all over the table."""
    if len(columns) <= most:
        return columns
    return columns[np.linspace(0, len(columns) - 1, most).astype(np.int64)]


def count_runs(values: Array) -> int:
    """How many stretches of equal values there are."""
    return 1 + int(np.count_nonzero(values[1:] != values[:-1]))


def is_monotone(values: Array) -> bool:
    """Whether the values, gaps aside, never fall or never rise."""
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())
