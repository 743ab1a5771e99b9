"""Where to draw the line: by the rate of false alarms, or by the best F1 on labelled rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array

_BULK_RATE = 0.1
_FEWEST_BEYOND = 3
_LEAST_SPREAD = 0.02


class Yardstick(NamedTuple):
    """How the squared distances of normal rows are distributed.

    Their cube root is close to Gaussian (Wilson and Hilferty), whatever the number of columns.
    Its `centre` and `spread` are measured, so correlated columns or wide tails do not mislead.
    """

    centre: Any
    spread: Any

    @classmethod
    def in_theory(cls, n_features: Any) -> "Yardstick":
        """That of Gaussian rows, for one number of columns or an array of them."""
        variance = 2 / (9 * n_features)
        return cls(np.cbrt(n_features) * (1 - variance), np.cbrt(n_features) * np.sqrt(variance))

    @classmethod
    def of(cls, squares: Array, rate: float = _BULK_RATE) -> "Yardstick":
        """Exact at the median, and as near to the tail of this `rate` as there are rows."""
        rate = min(max(rate, _FEWEST_BEYOND / len(squares)), _BULK_RATE)
        median, upper = np.cbrt(np.quantile(squares, [0.5, 1 - rate], method="weibull"))
        spread = (median - upper) / ndtri(rate)
        return cls(float(median), float(max(spread, _LEAST_SPREAD * (median or 1.0))))

    def deviations(self, squares: Array) -> Array:
        """How far out rows are, on a scale on which normal rows are standard Gaussian."""
        return (np.cbrt(squares) - self.centre) / self.spread

    def square(self, deviations: Any) -> Array:
        """The inverse of `deviations`."""
        return np.maximum(self.centre + deviations * self.spread, 0) ** 3

    def limit(self, false_alarm_rate: float) -> float:
        """The squared distance that this share of normal rows exceeds."""
        return float(self.square(-ndtri(false_alarm_rate)))


def anomaly_marks(y: Any, n_rows: int) -> Array:
    """Which rows the labels call anomalies: -1 where there is one, and otherwise 1 or True."""
    y = np.asarray(y)
    labels = set(np.unique(y).tolist()) if y.dtype.kind in "biuf" else {None}
    if y.shape != (n_rows,) or not (labels <= {0, 1} or labels <= {-1, 1}):
        raise InputError(
            "y must have a label for each row: 1 for an anomaly and 0 for a normal row, "
            "or -1 for an anomaly and 1 for a normal row"
        )
    if len(labels) < 2:
        raise InputError("y must mark both anomalies and normal rows")
    return y == (-1 if -1 in labels else 1)


def best_f1(oddness: Array, anomalous: Array) -> tuple[float, float]:
    """The cut above which flagging gives the best F1, midway between two rows, and that F1.

    >>> best_f1(np.array([1.0, 2.0, 6.0, 8.0]), np.array([False, False, True, True]))
    (4.0, 1.0)
    """
    order = np.argsort(-oddness)
    ranked = np.append(oddness[order], np.nextafter(oddness.min() - 2, -np.inf))
    f1 = 2 * np.cumsum(anomalous[order]) / (np.arange(1, len(order) + 1) + anomalous.sum())
    last = np.where(ranked[:-1] > ranked[1:], f1, -1).argmax()  # equal rows stay together
    return float((ranked[last] + ranked[last + 1]) / 2), float(f1[last])
