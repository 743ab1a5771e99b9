"""Scores of any classifier made into probabilities: one slope, and an offset for each class.

Arrays are (models, classes, rows), so that many models are calibrated at once.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sevenfold.core.types import Array

_NEWTON_STEPS = 25
_NEGLIGIBLE_GAIN = 0.5  # of log-likelihood; the last step is taken unchecked
_FIRST_SLOPE = 0.7
_LONGEST_STEP = 3.0
_LEAST_SLOPE = 0.02


@dataclass(frozen=True)
class Calibration:
    """Probabilities are the softmax of `slope * scores + offsets`, for each model."""

    slope: Array
    offsets: Array

    @classmethod
    def learn(cls, scores: Array, truth: Array) -> Self:
        """Fit by penalised likelihood to out-of-fold scores and the true class codes.

        The slope stays positive: a useless model keeps its ranking, at nearly the class shares.
        """
        _, n_classes, n_rows = scores.shape
        centre = scores.mean(axis=2)
        standard = np.subtract(scores, centre[:, :, None], order="C")
        standard -= standard.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.einsum("mcr,mcr->m", standard, standard) / (n_classes * n_rows))
        # A model whose scores differ only by rounding says nothing.
        unit = np.where(spread > 1e-5 * np.abs(centre).max(axis=1), spread, np.inf)
        standard /= unit[:, None, None]
        shares = np.log(cls.base_shares(truth, n_classes))
        slope, shift = _maximise_likelihood(standard, truth, shares)
        shift[slope < _LEAST_SLOPE] = 0
        slope = slope.clip(min=_LEAST_SLOPE) / unit
        return cls(slope, shares + shift - slope[:, None] * centre)

    @staticmethod
    def base_shares(truth: Array, n_classes: int) -> Array:
        """The probabilities that a useless model is given."""
        counts = np.bincount(truth, minlength=n_classes) + 0.5
        return counts / counts.sum()

    def probabilities(self, scores: Array) -> Array:
        return _softmax(scores, self.slope, self.offsets)

    def of(self, models: Array) -> Self:
        """The calibration of some of the models."""
        return type(self)(self.slope[models], self.offsets[models])


def _softmax(scores: Array, slope: Array, offsets: Array) -> Array:
    logits = scores * slope.astype(scores.dtype)[:, None, None]
    logits += offsets.astype(scores.dtype)[:, :, None]
    logits -= logits.max(axis=1, keepdims=True)
    # Clipped so that no later product meets a denormal number, which is slow.
    odds = np.exp(logits.clip(min=-30, out=logits), out=logits)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _maximise_likelihood(standard: Array, truth: Array, shares: Array) -> tuple[Array, Array]:
    """Newton's method for all models at once; one whose step made it worse takes half back."""
    n_models, n_classes, n_rows = standard.shape
    cells = truth * n_rows + np.arange(n_rows)
    counts = np.tile(np.bincount(truth, minlength=n_classes), (n_models, 1))
    wanted = np.column_stack([_gather(standard, cells).sum(axis=1), counts])
    # The slope's penalty keeps separable data finite; the offsets' steadies rare classes.
    penalty = np.append(0.05, np.full(n_classes, 1.0))
    best, step = np.zeros((2, n_models, 1 + n_classes))
    step[:, 0] = _FIRST_SLOPE
    lowest = np.full(n_models, np.inf)
    moving = np.arange(n_models)
    for _ in range(_NEWTON_STEPS):
        scores = standard if len(moving) == n_models else standard[moving]
        tried = best[moving] + step[moving]
        probabilities = _softmax(scores, tried[:, 0], shares + tried[:, 1:])
        cost = tried**2 @ penalty / 2 - np.log(_gather(probabilities, cells)).sum(axis=1)
        expected, hessian = _moments(scores, probabilities)
        gradient = wanted[moving] - expected - penalty * tried
        newton = np.linalg.solve(hessian + np.diag(penalty), gradient[..., None])[..., 0]
        gain = np.einsum("mp,mp->m", gradient, newton) / 2
        newton /= np.maximum(1, np.abs(newton).max(axis=1) / _LONGEST_STEP)[:, None]
        better = cost < lowest[moving]
        step[moving] = np.where(better[:, None], newton, step[moving] / 2)
        best[moving[better]], lowest[moving[better]] = tried[better], cost[better]
        settled = better & (gain < _NEGLIGIBLE_GAIN)
        best[moving[settled]] += newton[settled]
        moving = moving[~settled]
        if len(moving) == 0:
            break
    return best[:, 0], best[:, 1:]


def _gather(array: Array, cells: Array) -> Array:
    return array.reshape(len(array), -1).take(cells, axis=1)


def _moments(scores: Array, probabilities: Array) -> tuple[Array, Array]:
    """The mean and covariance, summed over rows, of the drawn class's score and indicator."""
    n_models, n_classes, _ = scores.shape
    mean_score = np.einsum("mcr,mcr->mr", probabilities, scores)
    deviations = scores - mean_score[:, None]
    weighted = probabilities * deviations
    totals = probabilities.sum(axis=2)
    hessian = np.empty((n_models, 1 + n_classes, 1 + n_classes))
    hessian[:, 0, 0] = np.einsum("mcr,mcr->m", weighted, deviations)
    hessian[:, 0, 1:] = hessian[:, 1:, 0] = weighted.sum(axis=2)
    hessian[:, 1:, 1:] = totals[:, None] * np.eye(n_classes) - probabilities @ probabilities.mT
    return np.column_stack([mean_score.sum(axis=1), totals]), hessian
