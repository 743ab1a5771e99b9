"""What the detectors share: scikit-learn's conventions, and the threshold from labels."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin

from sevenfold.anomaly.thresholds import anomaly_marks, best_f1
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, check_number

_SEARCHED_CELLS = 200_000
_SEARCHED_ROWS_PER_COLUMN = 10
_FEWEST_SEARCHED = 4_000


class Detector(OutlierMixin, BaseEstimator):
    """A row is an anomaly if `score_samples` is below `offset_`."""

    false_alarm_rate: float
    robust: bool
    offset_: float
    f1_: float | None

    def score_samples(self, X: Any) -> Array:
        raise NotImplementedError

    def decision_function(self, X: Any) -> Array:
        """How far each row's score lies above the threshold; negative for an anomaly."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """-1 for an anomaly, and 1 for a normal row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def choose_threshold(self, X: Any, y: Any) -> Self:
        """Move the threshold to where it gives the best F1 on these labelled rows.

        `y` is 1 for an anomaly and 0 for a normal row, or -1 and 1 as `predict` has them.
        """
        scores = self.score_samples(X)
        cut, self.f1_ = best_f1(-scores, anomaly_marks(y, len(scores)))
        self.offset_ = -cut
        return self

    def _check_shared_parameters(self) -> None:
        check_number("false_alarm_rate", self.false_alarm_rate, above=0, at_most=0.5)
        check_choice("robust", self.robust, (True, False))


def searched_rows(X: Array) -> Array:
    """Marks enough rows to find the bulk by, the same ones every time."""
    n_features = X.shape[1]
    wanted = max(_SEARCHED_CELLS // n_features, _SEARCHED_ROWS_PER_COLUMN * n_features)
    return np.random.default_rng(0).random(len(X)) * len(X) < max(wanted, _FEWEST_SEARCHED)
