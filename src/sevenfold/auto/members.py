"""A family's variants on one split, and the chosen variant as a member of the saved model.

Both answer with (outputs, rows): a score for each class, or one row of numbers.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from sevenfold.auto.views import InputView, Sight, TargetView
from sevenfold.core.paths import class_scores, predict_path
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.types import Array, Grid

# Added to all probabilities together before their logarithm: a forest's zero is no certainty.
_DOUBT = 0.01


@dataclass(frozen=True)
class Family:
    """An estimator with the variants to try; the naive rule has no estimator.

    In `grid` the parameter `complexity` runs from the simplest model up. At most `most_rows`
    rows are trained on.
    """

    name: str
    estimator: Any
    grid: Grid
    complexity: str
    sight: Sight
    most_rows: int | None = None


def grid_of(**values: Iterable[Any]) -> Grid:
    """Every combination of the given values; the last parameter changes fastest."""
    return [dict(zip(values, entry, strict=True)) for entry in product(*values.values())]


@dataclass(frozen=True)
class Sample:
    """Training rows; `n_outputs` is the number of classes, or 1 for a numeric target."""

    matrix: Array
    categorical: Array
    y: Array
    n_outputs: int

    def take(self, rows: Array) -> Self:
        return replace(self, matrix=self.matrix[rows], y=self.y[rows])


@dataclass(frozen=True)
class Member:
    """`estimator` is None where the answer is a constant. It knows only the classes `present`."""

    inputs: InputView
    target: TargetView | None
    present: Array
    n_outputs: int
    estimator: Any

    @classmethod
    def fit(cls, family: Family, variant: int, sample: Sample) -> Self:
        member, X, y = cls._unfitted(family, sample)
        if member.estimator is None:
            return member
        estimator = clone(member.estimator).set_params(**family.grid[variant])
        return replace(member, estimator=estimator.fit(X, y))

    @classmethod
    def path(cls, family: Family, sample: Sample, matrix: Array) -> Array:
        """The outputs for `matrix` of each variant that `fit` could make."""
        member, X, y = cls._unfitted(family, sample)
        if member.estimator is None:
            return member._outputs(np.zeros((len(family.grid), len(matrix))))
        X_test = member.inputs.transform(matrix)
        path = predict_path(member.estimator, X, y, X_test, family.grid, scores=True)
        return member._outputs(np.array(path, np.float64))

    def outputs(self, matrix: Array) -> Array:
        if self.estimator is None:
            return self._outputs(np.zeros((1, len(matrix))))[0]
        X = self.inputs.transform(matrix)
        answer = self.estimator.predict(X) if self.target else class_scores(self.estimator, X)
        return self._outputs(answer[None].astype(np.float64))[0]

    def check_state(self) -> None:
        require(isinstance(self.inputs, InputView), "a member's inputs")
        require(isinstance(self.target, TargetView | None), "a member's target")
        require(isinstance(self.estimator, BaseEstimator | None), "a member's estimator")
        require_array(self.present, "a member's classes", np.int64, None)
        require_indices(self.present, "a member's classes", self.n_outputs)

    @classmethod
    def _unfitted(cls, family: Family, sample: Sample) -> tuple[Self, Array, Array]:
        if family.most_rows is not None and len(sample.y) > family.most_rows:
            drawn = np.random.default_rng(0).choice(len(sample.y), family.most_rows, replace=False)
            sample = sample.take(np.sort(drawn))
        if sample.n_outputs == 1:
            target, y = TargetView.learn(family.sight, sample.y)
            present, targets = np.zeros(1, np.int64), y[:, None]
        else:
            target, y, present = None, sample.y, np.flatnonzero(np.bincount(sample.y))
            # One indicator says all about two classes, and only a focus needs them.
            targets = y[:, None] == present[len(present) == 2 : None if family.sight.focus else 0]
        if family.estimator is None or y.min() == y.max():
            return cls(InputView(None, None), target, present, sample.n_outputs, None), y, y
        inputs, X = InputView.learn(family.sight, sample.matrix, sample.categorical, 1.0 * targets)
        return cls(inputs, target, present, sample.n_outputs, family.estimator), X, y

    def _outputs(self, answers: Array) -> Array:
        """From the estimator's answers for several variants to (variants, outputs, rows)."""
        if self.target is not None:
            return self.target.restore(answers)[:, None]
        if self.estimator is None:
            return np.repeat(answers[:, None], self.n_outputs, axis=1)
        if answers.ndim == 2:
            scores = np.stack([-answers, answers], axis=1) / 2
        elif hasattr(self.estimator, "predict_proba"):
            scores = np.log(answers.mT + _DOUBT / self.n_outputs)
        else:
            scores = answers.mT
        if len(self.present) == self.n_outputs:
            return scores
        outputs = np.repeat(scores.min(axis=1, keepdims=True), self.n_outputs, axis=1)
        outputs[:, self.present] = scores
        return outputs
