"""The Gaussian of the bulk of the rows, which far rows cannot pull towards themselves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from sevenfold.anomaly.thresholds import Yardstick
from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array

# A row this many standard deviations out does not count towards the moments.
_TRIMMED_BEYOND = 3.5
_CORE_SHARE = 0.75
_MOST_STEPS = 8
_FOLDS = 5
_FOLD_ROWS_PER_COLUMN = 100
_BLOCK_CELLS = 2**16
_LEAST_SHRINKAGE = 1e-8
_ROUNDING = 1e-6
_FARTHEST = 1e100


@dataclass(frozen=True)
class Bulk:
    """The moments of `count` rows. `covariance` is a matrix, or the variances alone.

    In use, correlations are shrunk by `shrinkage`, or more if the rows are few for the columns.
    `floor` is the least deviation that each column is taken to have. NaN is a gap.
    """

    count: int
    mean: Array
    covariance: Array
    floor: Array
    shrinkage: float

    @classmethod
    def rough(cls, X: Array, full: bool, shrinkage: float) -> Self:
        """Independent columns, by their medians and median deviations; it counts no rows."""
        X = np.where(np.isnan(X).all(axis=0), 0.0, X)
        median = _medians(X)
        gaps = np.abs(X - median)
        deviations = _medians(gaps) / ndtri(0.75)
        floor = _ROUNDING * np.where(deviations > 0, deviations, np.where(median, abs(median), 1))
        # The central rows may all share one value of a discrete column, whose others are normal.
        tied = np.flatnonzero((deviations == 0) & (gaps > 0).any(axis=0))
        steps = np.where(gaps[:, tied] > 0, gaps[:, tied], np.nan)
        share = (steps > 0).sum(axis=0) / (gaps[:, tied] >= 0).sum(axis=0)
        floor[tied] = _medians(steps) * np.sqrt(share * (1 - share))
        _check_size(np.maximum(deviations, floor))
        return cls(0, median, np.diag(deviations**2) if full else deviations**2, floor, shrinkage)

    @property
    def variances(self) -> Array:
        return self.covariance.diagonal() if self.covariance.ndim == 2 else self.covariance

    @property
    def is_scant(self) -> bool:
        """Whether the rows are so few that their own distances understate those of new rows."""
        return self.count < _FOLD_ROWS_PER_COLUMN * len(self.mean)

    @cached_property
    def scale(self) -> Array:
        return np.maximum(np.sqrt(self.variances), self.floor)

    @cached_property
    def whitener(self) -> Array | None:
        """The symmetric inverse root of the correlations; None for independent columns."""
        shrinkage = max((2 * len(self.mean) / max(self.count, 1)) ** 2, self.shrinkage)
        if self.covariance.ndim == 1 or shrinkage >= 1:
            return None
        correlations = self.covariance / self.scale / self.scale[:, None]
        correlations *= 1 - max(shrinkage, _LEAST_SHRINKAGE)
        np.fill_diagonal(correlations, 1)
        values, vectors = np.linalg.eigh(correlations)
        return vectors / np.sqrt(values.clip(min=_LEAST_SHRINKAGE)) @ vectors.T

    @cached_property
    def precision(self) -> Array:
        """The inverse of the correlations."""
        return np.eye(len(self.mean)) if self.whitener is None else self.whitener @ self.whitener

    @cached_property
    def log_peak(self) -> float:
        """The log-density at the mean."""
        volume = 0.0 if self.whitener is None else np.linalg.slogdet(self.whitener)[1]
        return float(volume - np.log(np.sqrt(2 * np.pi) * self.scale).sum())

    def standardised(self, X: Array, doubt: Array | None = None) -> tuple[Array, Array]:
        """Rows in deviations, each gap at its expected value given the rest, and the gaps.

        The covariance that the filled-in values lack is added to `doubt`.
        """
        with np.errstate(over="ignore"):
            Z = X - self.mean
            Z /= self.scale
        gaps = np.isnan(Z.clip(-_FARTHEST, _FARTHEST, out=Z))
        if not gaps.any():
            return Z, gaps
        Z[gaps] = 0
        if self.whitener is None:
            if doubt is not None:
                np.einsum("ii->i" if doubt.ndim == 2 else "i->i", doubt)[:] += gaps.sum(axis=0)
            return Z, gaps
        counts = gaps.sum(axis=1)
        for count in np.unique(counts[counts > 0]).tolist():
            alike = np.flatnonzero(counts == count)
            for block in row_blocks(len(alike), 1 + 16 * _BLOCK_CELLS // count**2):
                rows = alike[block]
                at = np.nonzero(gaps[rows])[1].reshape(-1, count)
                pairs = at[:, :, None], at[:, None]
                unknown = np.linalg.inv(self.precision[pairs])
                pulls = np.take_along_axis(Z[rows] @ self.precision, at, axis=1)
                Z[rows[:, None], at] = -(unknown @ pulls[:, :, None])[:, :, 0]
                if doubt is not None:
                    np.add.at(doubt, pairs, unknown)
        return Z, gaps

    def whitened(self, X: Array) -> tuple[Array, Array]:
        """Uncorrelated coordinates, each as near to its own column as can be, and the gaps."""
        Z, gaps = self.standardised(X)
        return Z if self.whitener is None else Z @ self.whitener, gaps

    def squares(self, X: Array, n_jobs: int | None = 1) -> Array:
        """Squared Mahalanobis distances. With gaps, that of a whole row which is as unusual."""

        def of_block(rows: slice) -> Array:
            W, gaps = self.whitened(X[rows])
            squares = np.einsum("ij,ij->i", W, W)
            if not gaps.any():
                return squares
            seen = len(self.mean) - gaps.sum(axis=1)
            deviations = Yardstick.in_theory(seen.clip(min=1)).deviations(squares)
            alike = Yardstick.in_theory(len(self.mean)).square(deviations)
            return np.where(seen < len(self.mean), alike, squares)

        return np.concatenate(map_threads(of_block, blocks_of(*X.shape), n_jobs))

    def reach(self, squares: Array) -> float:
        """The squared distance up to which a row belongs, given those of some rows that do."""
        yardsticks = Yardstick.of(squares), Yardstick.in_theory(len(self.mean))
        # Among few rows, those that were chosen agree with each other better than others can.
        allowance = 1 if self.whitener is None else 1 + 2 * len(self.mean) / self.count
        return allowance * max(float(each.square(_TRIMMED_BEYOND)) for each in yardsticks)

    def refitted(self, X: Array) -> Self:
        """The moments of other rows, whose gaps this one fills: a step of EM."""
        doubt = np.zeros(self.covariance.shape)
        Z, gaps = self.standardised(X, doubt)
        if gaps.any():
            X = np.where(gaps, self.mean + Z * self.scale, X)
        centred = X - X[0]  # leaves a constant column exactly constant
        centred -= (shift := centred.mean(axis=0))
        _check_size(centred)
        if doubt.ndim == 2:
            scatter = centred.T @ centred + doubt * self.scale * self.scale[:, None]
        else:
            scatter = np.einsum("ij,ij->j", centred, centred) + doubt * self.scale**2
        return type(self)(len(X), X[0] + shift, scatter / len(X), self.floor, self.shrinkage)

    def merged(self, other: Self) -> Self:
        """The moments of both sets of rows together."""
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / count
        between = np.outer(gap, gap) if self.covariance.ndim == 2 else gap**2
        covariance = (1 - share) * (self.covariance + share * between) + share * other.covariance
        return type(self)(count, self.mean + share * gap, covariance, self.floor, self.shrinkage)

    def check_state(self) -> None:
        require_array(self.mean, "the mean", np.float64, None)
        require_array(self.floor, "the scale", np.float64, len(self.mean))
        require(self.covariance.shape in (self.mean.shape, 2 * self.mean.shape), "the covariance")


def blocks_of(n_rows: int, n_features: int) -> list[slice]:
    return row_blocks(n_rows, max(_BLOCK_CELLS // n_features, 256))


def find_bulk(X: Array, start: Bulk, robust: bool) -> tuple[Bulk, Array, Array]:
    """The moments of the rows that belong, all rows' held-out squares, and which belong.

    It concentrates on the most central three quarters of the rows, as the minimum covariance
    determinant does, and then takes back every row that is not far from them.
    """
    bulk, kept = start, np.ones(len(X), bool)
    for _ in range(_MOST_STEPS * (robust or bool(np.isnan(X).any()))):
        squares = bulk.squares(X)
        before, kept = kept, squares <= np.quantile(squares, _CORE_SHARE if robust else 1)
        bulk = bulk.refitted(X[kept])
        if robust and np.count_nonzero(before != kept) <= len(X) // 200:
            break
    for _ in range(_MOST_STEPS):
        support, bulk = kept, bulk.refitted(X[kept])
        squares = held_out_squares(X, bulk, kept)
        kept = kept | (squares <= bulk.reach(squares[kept]))
        if np.count_nonzero(kept != support) <= len(X) // 2000:
            break
    return bulk, squares, support


def folds_of(rows: Array) -> list[tuple[Array, Array]]:
    """Training and test rows; each test set is spread over the whole table."""
    folds = np.arange(len(rows)) % _FOLDS
    return [(rows[folds != fold], rows[folds == fold]) for fold in range(min(_FOLDS, len(rows)))]


def held_out_squares(X: Array, bulk: Bulk, kept: Array) -> Array:
    """Squared distances, for the `kept` rows from moments that leave them out if that matters."""
    squares = bulk.squares(X)
    if bulk.is_scant and np.count_nonzero(kept) > 1:
        for training, test in folds_of(np.flatnonzero(kept)):
            shrunk_alike = replace(bulk.refitted(X[training]), count=bulk.count)
            squares[test] = shrunk_alike.squares(X[test])
    return squares


def _check_size(deviations: Array) -> None:
    if not max(deviations.max(), -deviations.min()) <= _FARTHEST:
        raise InputError("X holds values too large to square; rescale it")


def _medians(X: Array) -> Array:
    # Gaps sort last, and this is many times quicker than `nanmedian`.
    ordered, counts = np.sort(X.T), np.count_nonzero(X == X, axis=0)
    columns = np.arange(len(counts))
    return ordered[columns, (counts - 1) // 2] / 2 + ordered[columns, counts // 2] / 2
