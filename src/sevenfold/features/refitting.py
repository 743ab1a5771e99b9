"""Judging subsets of columns with any estimator, by fitting it again for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevenfold.assess.resampling import Sample
from sevenfold.core.folds import Split
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array


@dataclass(frozen=True)
class Refitter:
    """Fits `model_for(columns)`, a fresh estimator, to those columns of a sample.

    Choice i of a subset stands for the columns `starts[i]:starts[i + 1]`.
    """

    model_for: Callable[[Array], Any]
    sample: Sample
    starts: Array

    def columns(self, subset: Sequence[int] | Array) -> Array:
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

    def criterion(self, splits: list[Split], scorer: Any = None) -> Callable[[Array], Array]:
        """Gives each subset's mean over the splits of the smooth loss, or of minus the score."""

        def loss(subset: Array, split: Split) -> float:
            model, X = self.fit(subset, split.train), self._cells(split.test, self.columns(subset))
            if scorer is not None:
                return -scorer(model, X, self.sample.y[split.test])
            return float(self._smooth(model, X, split.test).mean())

        def losses(subsets: Array) -> Array:
            failures = []

            def of_subset(subset: Array) -> float:
                try:
                    return sum(loss(subset, split) for split in splits) / len(splits)
                except (ValueError, np.linalg.LinAlgError) as error:  # as on a constant column
                    failures.append(error)
                    return np.inf

            found = map_threads(of_subset, subsets, None)
            if len(failures) == len(subsets):
                raise failures[0]
            return np.array(found)

        return losses

    def _cells(self, rows: Array, columns: Array) -> Array:
        return self.sample.X[rows[:, None], columns]

    def _smooth(self, model: Any, X: Array, rows: Array) -> Array:
        """The Brier score where there are probabilities, since counts of errors tie and jump."""
        if not hasattr(model, "predict_proba"):
            return self.sample.losses(rows, np.ravel(model.predict(X)))
        probabilities = model.predict_proba(X)
        is_true = self.sample.y[rows, None] == model.classes_
        return 1 + np.einsum("ij,ij->i", probabilities, probabilities - 2 * is_true)
