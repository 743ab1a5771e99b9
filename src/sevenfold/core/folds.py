"""The validation plan: which rows may be split from which, for every split that is made."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from sevenfold.core.types import Array

Scheme = Literal["folds", "groups", "time"]

# Forward validation always trains on at least this share of the history.
_FIRST_HISTORY = 0.4


class Split(NamedTuple):
    train: Array
    test: Array


@dataclass(frozen=True)
class Plan:
    """How rows depend on each other.

    Rows with the same value in `units` (copies, one subject, one moment) are never separated.
    Under the scheme "time" a larger unit is later, and training rows precede test rows.
    `strata` holds class codes to spread evenly over the folds.
    """

    scheme: Scheme
    units: Array
    strata: Array | None = None

    @classmethod
    def independent(cls, n_rows: int, strata: Array | None = None) -> Self:
        """The plan for rows that have nothing to do with each other."""
        return cls("folds", np.arange(n_rows), strata)

    @property
    def n_units(self) -> int:
        return len(np.unique(self.units))

    def subset(self, rows: Array) -> Self:
        """The same plan for some of the rows."""
        strata = None if self.strata is None else self.strata[rows]
        return type(self)(self.scheme, self.units[rows], strata)

    def fold_of_rows(self, n_folds: int, rng: np.random.Generator) -> Array:
        """Each row's test fold, from 0; -1 for the early rows that a time plan only trains on.

        There are fewer folds than asked for where the units do not suffice.
        """
        _, unit_of_row, sizes = np.unique(self.units, return_inverse=True, return_counts=True)
        if self.scheme == "time":
            return _forward_blocks(sizes, n_folds)[unit_of_row]
        stratum = np.zeros(len(sizes), np.int64)
        if self.strata is not None:
            # A unit of mixed classes counts as its rarest, which most needs spreading.
            common_first = np.argsort(-np.bincount(self.strata)[self.strata], kind="stable")
            stratum[unit_of_row[common_first]] = self.strata[common_first]
        dealt = np.lexsort((rng.random(len(sizes)), -sizes, stratum))
        fold_of_unit = np.empty(len(sizes), np.int64)
        fold_of_unit[dealt] = np.arange(len(sizes)) % n_folds
        return fold_of_unit[unit_of_row]

    def split(self, fold_of_rows: Array, *held_out: int) -> Split:
        """Test on the given folds and train on all rows that the plan then allows."""
        tested = np.isin(fold_of_rows, held_out)
        trained = fold_of_rows < min(held_out) if self.scheme == "time" else ~tested
        return Split(np.flatnonzero(trained), np.flatnonzero(tested))

    def splits(self, n_folds: int, rng: np.random.Generator) -> list[Split]:
        """One round of cross-validation."""
        folds = self.fold_of_rows(n_folds, rng)
        return [self.split(folds, fold) for fold in range(folds.max() + 1)]


def _forward_blocks(sizes: Array, n_folds: int) -> Array:
    share_before = (np.cumsum(sizes) - sizes) / sizes.sum()
    start = min(_FIRST_HISTORY, share_before[-1])
    blocks = np.floor((share_before - start) / (1 - start) * n_folds).clip(min=-1)
    return np.unique(blocks, return_inverse=True)[1] - 1
