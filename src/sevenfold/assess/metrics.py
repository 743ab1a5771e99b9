"""Losses that know how much each row contributes to them, which is what an interval needs."""

from typing import NamedTuple

import numpy as np

from sevenfold.core.types import Array

_SMALLEST_PROBABILITY = 1e-15


class Score(NamedTuple):
    """A loss measured on some rows.

    `influence` is the first-order share of each row in the deviation of `value` from its mean.
    `ceiling` is the largest possible loss (infinite if there is none), and `evidence` the
    number of equally weighted rows that the rows are worth.
    """

    value: float
    influence: Array
    ceiling: float
    evidence: float


def mean_loss(losses: Array, weights: Array | None = None, ceiling: float = np.inf) -> Score:
    """The weighted mean of one loss a row."""
    if weights is None:
        weights = np.ones(len(losses))
    total = weights.sum()
    if total == 0:
        return Score(0.0, np.zeros(len(losses)), ceiling, 0.0)
    value = float(weights @ losses / total)
    evidence = float(total**2 / (weights @ weights))
    return Score(value, weights * (losses - value) / total, ceiling, evidence)


def error_rate(truth: Array, predicted: Array, weights: Array | None = None) -> Score:
    return mean_loss((truth != predicted).astype(np.float64), weights, ceiling=1.0)


def root_mean_square(residuals: Array) -> Score:
    return root_of(mean_loss(residuals**2))


def root_of(squares: Score) -> Score:
    """The RMSE that belongs to a mean squared error."""
    root = squares.value**0.5
    return squares._replace(value=root, influence=squares.influence / (2 * root or 1.0))


def log_losses(truth: Array, probabilities: Array) -> Array:
    """Each row's surprise at its true class code; a code of -1 is a class never seen."""
    given = np.where(truth >= 0, probabilities[np.arange(len(truth)), truth], 0.0)
    return -np.log(given.clip(min=_SMALLEST_PROBABILITY))


def f1_loss(wanted: Array, flagged: Array, weights: Array) -> Score:
    """One minus F1, which is the mistakes' share of the wanted rows plus the flagged rows."""
    mentions = wanted.astype(np.float64) + flagged
    return mean_loss((mentions == 1).astype(np.float64), weights * mentions, ceiling=1.0)


def auc_loss(wanted: Array, scores: Array) -> Score:
    """One minus the area under the ROC curve: the share of pairs that are ranked wrongly."""
    n_wanted, n_others = wanted.sum(), (~wanted).sum()
    if n_wanted == 0 or n_others == 0:
        return Score(0.5, np.zeros(len(scores)), 1.0, 0.0)
    misranked = np.where(
        wanted, 1 - _share_below(scores[~wanted], scores), _share_below(scores[wanted], scores)
    )
    both_sides = mean_loss(misranked, np.where(wanted, 1 / n_wanted, 1 / n_others), ceiling=1.0)
    # The mean over either side is the whole loss, not half of it.
    return both_sides._replace(influence=2 * both_sides.influence)


def _share_below(reference: Array, scores: Array) -> Array:
    ordered = np.sort(reference)
    twice = ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")
    return twice / (2 * len(ordered))


def average(scores: list[Score]) -> Score:
    """The mean of several losses on the same rows, such as one for each class."""
    inverse_evidence = np.mean([1 / max(score.evidence, 1.0) for score in scores]) / len(scores)
    return Score(
        float(np.mean([score.value for score in scores])),
        np.mean([score.influence for score in scores], axis=0),
        scores[0].ceiling,
        float(min(1 / inverse_evidence, len(scores[0].influence))),
    )
