"""How many columns are enough, and the error to expect, when the search is validated too."""

from dataclasses import astuple, dataclass

import numpy as np

from sevenfold.assess.estimate import Estimate
from sevenfold.assess.intervals import CROSS_VALIDATION_STRETCH, independent_units, interval, margin
from sevenfold.assess.metrics import Score
from sevenfold.assess.resampling import Sample
from sevenfold.core.folds import Split
from sevenfold.core.types import Array

# However sure it is, a gain under this share of the loss does not earn a further column.
_TRIFLE = 0.01
# Nor does one under this share of the naive rule's loss, where classes are all but separated.
_LEAST_GAIN = 0.005


@dataclass(frozen=True)
class SizeCurve:
    """The error rate or RMSE against the number of columns.

    Attributes
    ----------
    sizes : ndarray
    errors, low, high : ndarray
        On rows that the search did not see, with the 95% interval.
    apparent : ndarray
        The same folds for the subsets that were found on all rows. It flatters.
    """

    sizes: Array
    errors: Array
    low: Array
    high: Array
    apparent: Array


class HeldOut:
    """How each candidate did on rows that were hidden from both its search and its fit.

    `tests` has an entry for each split: every candidate's result from `Refitter.test`.
    """

    def __init__(
        self, sample: Sample, splits: list[Split], sizes: Array, tests: list[list[Array]]
    ) -> None:
        self.sample, self.sizes = sample, sizes
        self.rows = np.concatenate([split.test for split in splits])
        self.errors, self.losses = np.concatenate(tests, axis=2).swapaxes(0, 1)
        first_split = np.zeros(len(sample.y), np.int64)
        for index in reversed(range(len(splits))):
            first_split[splits[index].test] = index
        self.parts = first_split[self.rows]
        self.units = self._units(self.rows)

    def score(self, errors: Array) -> Score:
        """The error rate or RMSE, from one error for each of `rows`."""
        return self.sample.score(self.rows, errors)

    def choose(self, allowed: Array, among: Array | slice = slice(None)) -> int:
        """The smallest of the `allowed` candidates within a standard error of the best.

        A candidate of size 0 gives way only to a gain of two standard errors.
        """
        rows = self.rows[among]
        scores = {at: self.sample.score(rows, self.losses[at, among]) for at in allowed.tolist()}
        best, units = min(scores.values(), key=lambda score: score.value), self._units(rows)
        trifle = _TRIFLE * best.value
        if self.sample.classes is not None:
            shares = np.bincount(self.sample.codes[rows]) / len(rows)
            trifle = max(trifle, _LEAST_GAIN * float(1 - shares @ shares))

        def is_enough(score: Score, size: int) -> bool:
            chance = margin(score.influence - best.influence, units) / (2 if size else 1)
            return not score.value - best.value > max(chance, trifle)

        enough = [at for at, score in scores.items() if is_enough(score, self.sizes[at])]
        return min(enough, key=lambda at: (self.sizes[at], scores[at].value))

    def honest(self, allowed: Array) -> Score:
        """The error when each part of the rows is also hidden from the choice of the candidate."""
        errors = np.empty(len(self.rows))
        for part in np.unique(self.parts):
            judged = self.parts == part
            choice = self.choose(allowed, judged if judged.all() else ~judged)
            errors[judged] = self.errors[choice, judged]
        return self.score(errors)

    def estimate(self, score: Score, apparent: float) -> Estimate:
        """A score of these rows with its interval."""
        ends = interval(score, self.units, CROSS_VALIDATION_STRETCH)
        return Estimate(score.value, *ends, apparent)

    def curve(self, candidates: Array, apparent: list[list[Array]] | None) -> SizeCurve:
        """`apparent` is like `tests`, for the subsets that these candidates have on all rows."""
        points = [self.estimate(self.score(self.errors[at]), np.nan) for at in candidates]
        errors, low, high, flattered = np.array([astuple(point) for point in points]).T.copy()
        if apparent is not None:
            flattered[:] = [self.score(own).value for own in np.concatenate(apparent, axis=2)[:, 0]]
        return SizeCurve(self.sizes[candidates], errors, low, high, flattered)

    def _units(self, rows: Array) -> Array:
        return independent_units(self.sample.plan.subset(np.unique(rows)))
