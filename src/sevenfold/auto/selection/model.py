"""The model that `sevenfold select` saves."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from sevenfold.auto.selection.judges import JUDGES, Labelled
from sevenfold.core.state import require
from sevenfold.core.types import Array
from sevenfold.core.wording import probability_columns
from sevenfold.tables import DenseEncoder, Schema


class SelectedModel(BaseEstimator):
    """Predicts `target` from the selected columns of any table.

    `kind` is a key of `JUDGES`, or "naive" where no column was selected.
    """

    def __init__(self, target: str = "y", kind: str = "linear", random_state: int = 0) -> None:
        self.target = target
        self.kind = kind
        self.random_state = random_state

    def fit(self, table: Labelled, classes: Array | None) -> Self:
        """Learn from all columns of `table`, whose codes stand for `classes`."""
        self.schema_, self.labels_ = table.schema, classes
        self.naive_ = table.naive_answer(np.arange(len(table.y)))
        self.encoder_: DenseEncoder | None = None
        self.estimator_: Any = None
        if self.kind != "naive":
            judge = JUDGES[self.kind](table, self.random_state)
            self.encoder_ = judge.encoder
            X = self._inputs(table.matrix)
            self.estimator_ = judge.model_for(np.arange(X.shape[1])).fit(X, table.y)
        return self

    @property
    def classes_(self) -> Array:
        if self.labels_ is None:
            raise AttributeError("a model of numbers has no classes")
        return self.labels_

    def predict(self, X: Any) -> Array:
        """The class or the number for each row."""
        return self.answer_columns(X)["prediction"]

    def answer_columns(self, rows: Any) -> dict[str, Array]:
        """The prediction, each class's probability, and what is unusual about each row."""
        if self.estimator_ is None:
            answers, remarks = np.tile(self.naive_, (len(rows), 1)), {}
        else:
            matrix, unusual = self.schema_.matrix_and_unusual(rows)
            answers, remarks = self._answers(self._inputs(matrix)), {"unusual": unusual}
        if self.labels_ is None:
            return {"prediction": answers[:, 0], **remarks}
        shares = probability_columns(self.labels_, answers)
        return {"prediction": self.labels_[answers.argmax(axis=1)], **shares, **remarks}

    def describe(self) -> dict[str, str]:
        """What `sevenfold show` says."""
        model = "the naive rule" if self.estimator_ is None else type(self.estimator_).__name__
        return {"Predicts": self.target, "Model": f"{model} on the selected columns"}

    def check_state(self) -> None:
        """Refuse loaded state whose parts do not fit together."""
        require(isinstance(self.schema_, Schema), "the list of columns")
        require(isinstance(self.encoder_, DenseEncoder | None), "the encoding")
        require(len(self.naive_) == (1 if self.labels_ is None else len(self.labels_)), "naive_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if hasattr(self, "classes_") else "regressor"
        return tags

    def _inputs(self, matrix: Array) -> Array:
        return matrix if self.encoder_ is None else self.encoder_.transform(matrix)

    def _answers(self, X: Array) -> Array:
        if self.labels_ is None:
            return self.estimator_.predict(X)[:, None]
        probabilities = np.zeros((len(X), len(self.labels_)))
        probabilities[:, self.estimator_.classes_] = self.estimator_.predict_proba(X)
        return probabilities
