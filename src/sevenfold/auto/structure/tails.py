"""Long tails made short, judged by quantiles so that a few far rows have no say."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from sevenfold.auto.checks.survey import mid_ranks
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.types import Array

_FEWEST_VALUES = 20
_FEWEST_IF_STRICT = 50
_LEAST_SKEW, _STRONG_SKEW = 0.2, 0.7
# Upper quantiles, and what chance adds to a skew measured at each, times the root of the rows.
_OUTER, _OUTER_CHANCE = 0.9, 3.75
_INNER, _INNER_CHANCE = 0.75, 10.0
_MOST_TIES = 0.05
_MISFIT, _MISFIT_CHANCE = 0.06, 0.8


@dataclass(frozen=True)
class Tails:
    """Features that pass through `log(1 + rate * (x - median))`, mirrored if `rate` is negative.

    On the short side, from where that sum is `knee`, the curve goes on with the median's slope.
    The logarithm would plunge there, and make a slightly low value look extreme.
    """

    features: Array
    median: Array
    rate: Array
    knee: Array

    @classmethod
    def learn(cls, matrix: Array, features: Array, *, strict: bool = False) -> Self:
        """Bend the skewed ones of `features`; if `strict`, only those close to a log-normal."""
        bends = [(at, *bend) for at in features if (bend := _bend(matrix[:, at], strict))]
        bent, median, rate, knee = np.array(bends, np.float64).reshape(-1, 4).T.copy()
        return cls(bent.astype(np.int64), median, rate, knee)

    def shorten(self, matrix: Array) -> None:
        """Transform the matrix in place. The order of each feature's values is kept."""
        for at, median, rate, knee in zip(*vars(self).values(), strict=True):
            matrix[:, at] = _bent(matrix[:, at], median, rate, knee)

    def check_width(self, n_features: int) -> None:
        require_array(self.features, "the list of skewed features", np.int64, None)
        require_indices(self.features, "the list of skewed features", n_features)
        for array in (self.median, self.rate, self.knee):
            require_array(array, "a skewed feature", np.float64, len(self.features))
        require((self.knee > 0).all(), "a skewed feature")


def _bent(values: Array, median: float, rate: float, knee: float) -> Array:
    place = 1 + rate * (values - median)
    curved = np.maximum(place, knee)
    return np.sign(rate) * (np.log(curved) + place - curved)


def _bend(values: Array, strict: bool) -> tuple[float, float, float] | None:
    values = np.sort(values[~np.isnan(values)])
    if len(values) < (_FEWEST_IF_STRICT if strict else _FEWEST_VALUES):
        return None
    median, error = values[len(values) // 2], 1 / np.sqrt(len(values))

    def reaches(share: float) -> tuple[float, float]:
        last = int(share * (len(values) - 1))
        return median - values[-1 - last], values[last] - median

    below, above = reaches(_OUTER)
    side, (short, long) = 1 if above > below else -1, sorted((below, above))
    if short <= 0:
        return None
    skew = np.log(long / short) / ndtri(_OUTER)
    # A true tail shows in the bulk too; a far group of rows does not.
    near, far = reaches(_INNER)[::side]
    if min(near, far) > 0 and np.mean(values == median) < _MOST_TIES:
        inner = np.log(far / near) / ndtri(_INNER)
        skew = min(skew, 2 * inner if strict else np.inf, inner + _INNER_CHANCE * error)
    if skew < max(_STRONG_SKEW if strict else _LEAST_SKEW, _OUTER_CHANCE * error):
        return None
    knee = np.exp(-skew * ndtri(_OUTER))
    bend = median, side * (1 - knee) / short, knee
    if strict:
        curved = 1 + bend[1] * (values - median) >= knee
        misfit = np.abs(ndtr(_bent(values, *bend) / skew) - mid_ranks(values))[curved].max()
        return bend if misfit < _MISFIT + _MISFIT_CHANCE * error else None
    return bend
