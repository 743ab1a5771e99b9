"""The rows that a learner is trained on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sevenfold.core.types import Array


@dataclass(frozen=True)
class Sample:
    """`n_outputs` is the number of classes that `y` codes, or 1 if it holds numbers."""

    matrix: Array
    categorical: Array
    y: Array
    n_outputs: int

    def take(self, rows: Array) -> Self:
        return replace(self, matrix=self.matrix[rows], y=self.y[rows])

    def narrow(self, features: Array) -> Self:
        matrix = self.matrix.take(features, axis=1)
        return replace(self, matrix=matrix, categorical=self.categorical[features])

    def centred_targets(self, rows: Array) -> Array:
        """The target of some rows as columns: its numbers, or an indicator for each class."""
        targets = self.y[rows, None]
        if self.n_outputs > 1:  # one indicator says all about two classes
            targets = 1.0 * (targets == np.arange(self.n_outputs == 2, self.n_outputs))
        return targets - targets.mean(axis=0)
