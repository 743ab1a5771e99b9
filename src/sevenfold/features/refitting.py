"""Judging subsets of columns with any estimator, by fitting it again for each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevenfold.assess.resampling import Sample
from sevenfold.core.folds import Split
from sevenfold.core.types import Array
from sevenfold.core.workers import spreading
from sevenfold.features.searches import Criterion


@dataclass(frozen=True)
class Refitter:
    """Fits `model_for(columns)`, a fresh estimator, to those columns of a sample.

    Choice i of a subset stands for the columns `starts[i]:starts[i + 1]`.
    """

    model_for: Callable[[Array], Any]
    sample: Sample
    starts: Array

    def columns(self, subset: Array) -> Array:
        """The sample's columns for these choices, in the sample's order."""
        chosen = np.zeros(len(self.starts) - 1, bool)
        chosen[subset] = True
        return np.flatnonzero(np.repeat(chosen, np.diff(self.starts)))

    def fit(self, subset: Array, rows: Array) -> Any:
        """The model of these choices and rows."""
        columns = self.columns(subset)
        return self.model_for(columns).fit(self._cells(rows, columns), self.sample.y[rows])

    def test(self, subset: Array, split: Split) -> Array:
        """For each test row, its error (0 or 1, or a square) and below that its smooth loss."""
        model, X = self.fit(subset, split.train), self._cells(split.test, self.columns(subset))
        errors = self.sample.losses(split.test, np.ravel(model.predict(X)))
        smooth = self._smooth(model, X, split.test) if hasattr(model, "predict_proba") else errors
        return np.array([errors, smooth])

    @contextmanager
    def criterion(self, splits: list[Split], scorer: Any = None) -> Iterator[Criterion]:
        """Gives each subset's mean over the splits of the smooth loss, or of minus the score.

        The subsets are shared out among threads, or among the workers of an active cluster.
        """

        def loss(subset: Array, split: Split) -> float:
            model, X = self.fit(subset, split.train), self._cells(split.test, self.columns(subset))
            if scorer is not None:
                return -scorer(model, X, self.sample.y[split.test])
            return float(self._smooth(model, X, split.test).mean())

        def attempt(subset: Array) -> float | ValueError:
            try:
                return sum(loss(subset, split) for split in splits) / len(splits)
            except ValueError as error:  # some estimators refuse a constant or redundant column
                return error

        def losses(subsets: Array) -> Array:
            found = crew.map(subsets)
            if all(isinstance(one, ValueError) for one in found):
                raise found[0]
            return np.array([np.inf if isinstance(one, ValueError) else one for one in found])

        with spreading(attempt) as crew:
            yield losses

    def _cells(self, rows: Array, columns: Array) -> Array:
        return self.sample.X[rows[:, None], columns]

    def _smooth(self, model: Any, X: Array, rows: Array) -> Array:
        """The Brier score where there are probabilities, since counts of errors tie and jump."""
        if not hasattr(model, "predict_proba"):
            return self.sample.losses(rows, np.ravel(model.predict(X)))
        probabilities = model.predict_proba(X)
        is_true = self.sample.y[rows, None] == model.classes_
        return 1 + np.einsum("ij,ij->i", probabilities, probabilities - 2 * is_true)
