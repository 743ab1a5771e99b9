"""Prediction intervals for numbers, from the residuals of rows that the model had not seen."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from sevenfold.core.types import Array
from sevenfold.core.validation import check_number

_MOST_KEPT = 2_000
_NARROWEST = 0.3  # of the mean width


@dataclass(frozen=True)
class Band:
    """A conformal interval whose width follows the prediction, as errors often grow with it.

    The typical miss is interpolated between `typical_misses` at the predictions `ends`.
    `ratios` are the sorted misses of held-out rows, each over its typical miss.
    """

    ends: Array
    typical_misses: Array
    ratios: Array

    @classmethod
    def learn(cls, predicted: Array, truth: Array) -> Self:
        misses = np.abs(truth - predicted)
        ends = np.array([predicted.min(), predicted.max()])
        mean = misses.mean() or 1.0
        slope = _evident_slope(predicted - predicted.mean(), misses - misses.mean())
        typical = (mean + slope * (ends - predicted.mean())).clip(min=_NARROWEST * mean)
        ratios = np.sort(misses / np.interp(predicted, ends, typical))
        kept = np.linspace(0, len(ratios) - 1, min(len(ratios), _MOST_KEPT)).round()
        return cls(ends, typical, ratios[kept.astype(np.int64)])

    def around(self, predicted: Array, coverage: float) -> tuple[Array, Array]:
        check_number("coverage", coverage, above=0, at_most=0.9999)
        n_ratios = len(self.ratios)
        rank = math.ceil((n_ratios + 1) * coverage)
        ratio = self.ratios[min(rank, n_ratios) - 1]
        if rank > n_ratios:  # too few rows to have seen such a miss: extend as a normal tail
            ratio *= ndtri((1 + coverage) / 2) / ndtri((1 + n_ratios / (n_ratios + 1)) / 2)
        half = ratio * np.interp(predicted, self.ends, self.typical_misses)
        return predicted - half, predicted + half


def _evident_slope(inputs: Array, outputs: Array) -> float:
    """The least-squares slope of centred data, less the part that chance could explain."""
    cross = float(inputs @ outputs)
    chance = 4 * float(((inputs * outputs) ** 2).sum())
    return cross / float(inputs @ inputs) * (1 - chance / cross**2) if cross**2 > chance else 0.0
