"""95% intervals for a loss, when rows are independent and when they come in units."""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

from sevenfold.assess.metrics import Score
from sevenfold.core.folds import Plan
from sevenfold.core.types import Array

# The folds of a cross-validation train on each other's rows, so its score varies more than a
# test on as many fresh rows. `python -m benchmarks honesty` checks the resulting coverage.
CROSS_VALIDATION_STRETCH = 1.45

_Z = float(ndtri(0.975))


def wilson(rate: float, n_rows: float, z: float = _Z) -> tuple[float, float]:
    """Wilson's interval for a proportion; the default `z` makes it 95%."""
    if n_rows <= 0:
        return 0.0, 1.0
    pull = z * z / n_rows
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
    return max(0.0, centre - half), min(1.0, centre + half)


def independent_units(plan: Plan) -> Array:
    """A code a row such that the errors of rows with different codes are nearly independent."""
    codes = np.unique(plan.units, return_inverse=True)[1]
    if plan.scheme == "time":  # neighbours in time err alike, so runs of them count as one
        return codes // max(1, round((codes.max() + 1) ** 0.5 / 1.5))
    return codes


def margin(influence: Array, units: Array | None = None) -> float:
    """Half the width of a symmetric 95% interval; `units` as from `independent_units`."""
    totals = influence if units is None else np.bincount(units, influence)
    if len(totals) < 2:
        return math.inf
    variance = totals @ totals * len(totals) / (len(totals) - 1)
    return float(stdtrit(len(totals) - 1, 0.975) * math.sqrt(variance))


def interval(score: Score, units: Array | None = None, stretch: float = 1.0) -> tuple[float, float]:
    """The 95% interval of a loss, with both ends `stretch` times as far from it."""
    value, n_rows = score.value, len(score.influence)
    if math.isinf(score.ceiling):
        # Such losses are skewed to the right: a sample that looks good has missed the tail.
        ratio = 1 + min(stretch * margin(score.influence, units) / (value or 1.0), 10.0)
        return value / ratio, value * ratio
    rate = min(value / score.ceiling, 1.0)
    n_units = n_rows if units is None else int(units.max()) + 1
    if 0 < rate < 1:
        alone = n_units == n_rows
        spread = _Z * np.linalg.norm(score.influence) if alone else margin(score.influence, units)
        worth = rate * (1 - rate) * (_Z * score.ceiling / spread) ** 2 if spread else n_units
    else:
        worth = n_units
    low, high = wilson(rate, min(float(worth), score.evidence))
    low, high = max(0.0, rate - stretch * (rate - low)), min(1.0, rate + stretch * (high - rate))
    return min(value, low * score.ceiling), max(value, high * score.ceiling)


def clearly_lower(first: Score, second: Score, units: Array | None = None) -> bool:
    """Whether the first loss lies below the second, on the same rows, by more than chance."""
    return second.value - first.value > margin(first.influence - second.influence, units)
