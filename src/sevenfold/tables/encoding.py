"""A schema's matrix as dense standardised inputs, learnt from training rows alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sevenfold.core.state import require_array, require_indices
from sevenfold.core.types import Array

# Indicator columns are given to the commonest levels until they would fill this many cells.
_INDICATOR_CELLS = 30_000_000
_MOST_INDICATORS = 1_000
_SKEWED = 1.0
_FARTHEST = 1e6  # standard deviations; keeps absurd new values from overflowing


@dataclass(frozen=True)
class DenseEncoder:
    """Standardises numbers, fills their gaps with the mean, and spreads out categories.

    The outputs are the features `numbers`, then one indicator for each pair of `flagged` and
    `levels`; the level NaN stands for a gap. The outputs `bent` pass through
    `asinh((x - origin) / reach)` first, which shortens a long tail as a logarithm would.
    """

    numbers: Array
    bent: Array
    origin: Array
    reach: Array
    centre: Array
    scale: Array
    flagged: Array
    levels: Array

    @classmethod
    def learn(cls, matrix: Array, categorical: Array, *, unskew: bool = False) -> Self:
        """`matrix` has NaN for gaps, and codes in the features marked by `categorical`."""
        gaps = np.isnan(matrix)
        varying = np.fmax.reduce(matrix, axis=0) > np.fmin.reduce(matrix, axis=0)
        numbers = np.flatnonzero(varying & ~categorical)
        values = matrix[:, numbers]
        bent, origin, reach = _long_tails(values if unskew else values[:, :0])
        values[:, bent] = np.arcsinh((values[:, bent] - origin) / reach)
        centre, deviations = _centred(values)
        scale = _root_mean_square(deviations)
        flagged, levels = _common_levels(matrix, categorical, gaps.sum(axis=0))
        return cls(numbers, bent, origin, reach, centre, scale, flagged, levels)

    @property
    def source(self) -> Array:
        """For each output, the feature that it comes from."""
        return np.concatenate([self.numbers, self.flagged])

    def transform(self, matrix: Array) -> Array:
        # One constant output where no feature varies, since learners need a column.
        dense = np.zeros((len(matrix), max(1, len(self.source))))
        values = matrix[:, self.numbers]
        values[:, self.bent] = np.arcsinh((values[:, self.bent] - self.origin) / self.reach)
        values -= self.centre
        values /= self.scale
        values[np.isnan(values)] = 0
        values.clip(-_FARTHEST, _FARTHEST, out=dense[:, : len(self.numbers)])
        cells = matrix[:, self.flagged]
        present = (cells == self.levels) | (np.isnan(cells) & np.isnan(self.levels))
        dense[:, len(self.numbers) : len(self.source)] = present
        return dense

    def check_state(self) -> None:
        require_array(self.numbers, "the list of numeric features", np.int64, None)
        require_array(self.bent, "the list of skewed features", np.int64, None)
        require_indices(self.bent, "the list of skewed features", len(self.numbers))
        require_array(self.flagged, "the list of indicators", np.int64, len(self.levels))
        for array in (self.centre, self.scale):
            require_array(array, "the scaling", np.float64, len(self.numbers))


def _centred(values: Array) -> tuple[Array, Array]:
    """Each column's mean, and the deviations from it with zero for a gap."""
    gaps = np.isnan(values)
    centre = np.where(gaps, 0.0, values).sum(axis=0) / (len(values) - gaps.sum(axis=0))
    return centre, np.where(gaps, 0.0, values - centre)


def _root_mean_square(deviations: Array) -> Array:
    largest = np.abs(deviations).max(axis=0, initial=np.finfo(np.float64).tiny)
    relative = deviations / largest  # squares of the raw values could overflow
    mean_square = np.einsum("ij,ij->j", relative, relative) / len(deviations)
    return np.where(mean_square > 0, largest * np.sqrt(mean_square), 1.0)


def _long_tails(values: Array) -> tuple[Array, Array, Array]:
    """The columns skewed to the right, where each starts, and how far its bulk reaches."""
    centre, deviations = _centred(values)
    standard = deviations / _root_mean_square(deviations)
    bent = np.flatnonzero(
        np.einsum("ij,ij,ij->j", standard, standard, standard) > _SKEWED * len(values)
    )
    origin = np.fmin.reduce(values[:, bent], axis=0)
    return bent, origin, (centre[bent] - origin).clip(min=np.finfo(np.float64).tiny) / 3


def _common_levels(matrix: Array, categorical: Array, n_gaps: Array) -> tuple[Array, Array]:
    flagged, levels, counts = [np.arange(len(n_gaps))], [np.full(len(n_gaps), np.nan)], [n_gaps]
    for feature in np.flatnonzero(categorical):
        codes = matrix[:, feature]
        counts.append(np.bincount(codes[codes >= 0].astype(np.int64)))
        levels.append(np.arange(len(counts[-1]), dtype=np.float64))
        flagged.append(np.full(len(counts[-1]), feature))
    count = np.concatenate(counts)
    useful = np.flatnonzero((count >= 2) & (count < len(matrix)))
    room = min(_MOST_INDICATORS, _INDICATOR_CELLS // len(matrix))
    kept = np.sort(useful[np.argsort(-count[useful], kind="stable")[:room]])
    return np.concatenate(flagged)[kept], np.concatenate(levels)[kept]
