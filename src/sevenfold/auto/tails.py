"""Long tails made short, judged by quantiles so that a few far rows have no say."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.types import Array

_FEWEST_VALUES = 20
# Upper quantiles, each with the standard error, times the root of the rows, of its skew estimate.
_OUTER, _OUTER_ERROR = 0.9, 1.5
_INNER = ((0.75, 4.0), (0.65, 9.0))


@dataclass(frozen=True)
class Tails:
    """Features that pass through `log(1 + rate * (x - median))`, mirrored if `rate` is negative.

    On the short side the curve goes on as a straight line from where that sum is `knee`.
    """

    features: Array
    median: Array
    rate: Array
    knee: Array

    @classmethod
    def learn(cls, matrix: Array, features: Array, least_skew: float) -> Self:
        """Bend those of `features` that resemble a log-normal of sigma `least_skew` or more."""
        bends = [(at, *bend) for at in features if (bend := _bend(matrix[:, at], least_skew))]
        bent, median, rate, knee = np.array(bends, np.float64).reshape(-1, 4).T.copy()
        return cls(bent.astype(np.int64), median, rate, knee)

    def shorten(self, matrix: Array) -> None:
        """Transform the matrix in place. The order of each feature's values is kept."""
        for at, median, rate, knee in zip(*vars(self).values(), strict=True):
            place = 1 + rate * (matrix[:, at] - median)
            curved = np.maximum(place, knee)
            matrix[:, at] = np.sign(rate) * (np.log(curved) + (place - curved) / knee)

    def check_width(self, n_features: int) -> None:
        require_array(self.features, "the list of skewed features", np.int64, None)
        require_indices(self.features, "the list of skewed features", n_features)
        for array in (self.median, self.rate, self.knee):
            require_array(array, "a skewed feature", np.float64, len(self.features))
        require((self.knee > 0).all(), "a skewed feature")


def _bend(values: Array, least_skew: float) -> tuple[float, float, float] | None:
    values = np.sort(values[~np.isnan(values)])
    if len(values) < _FEWEST_VALUES:
        return None
    median, error = values[len(values) // 2], 1 / np.sqrt(len(values))

    def reaches(share: float) -> tuple[float, float]:
        last = int(share * (len(values) - 1))
        return median - values[-1 - last], values[last] - median

    below, above = reaches(_OUTER)
    side = 1 if above > below else -1
    short, long = sorted((below, above))
    if short <= 0:
        return None
    skew = np.log(long / short) / ndtri(_OUTER)
    # A true tail shows in the bulk too; a far group of rows does not.
    for share, inner_error in _INNER:
        near, far = reaches(share)[::side]
        if min(near, far) > 0 and np.count_nonzero(values == median) < 0.05 * len(values):
            skew = min(skew, np.log(far / near) / ndtri(share) + 2.5 * inner_error * error)
    if skew < max(least_skew, 2.5 * _OUTER_ERROR * error):
        return None
    ratio = np.exp(skew * ndtri(_OUTER))
    return median, side * (1 - 1 / ratio) / short, 1 / ratio
