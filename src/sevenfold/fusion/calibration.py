"""Scores of any classifier made into probabilities: one slope, and an offset for each class.

Arrays are (models, classes, rows), so that many models are calibrated at once.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sevenfold.core.types import Array

_NEWTON_STEPS = 8
_CONVERGED = 0.02
_LONGEST_STEP = 2.0


@dataclass(frozen=True)
class Calibration:
    """Probabilities are the softmax of `slope * scores + offsets`, for each model."""

    slope: Array
    offsets: Array

    @classmethod
    def learn(cls, scores: Array, truth: Array) -> Self:
        """Fit by penalised likelihood to out-of-fold scores and the true class codes.

        The slope is never negative: a useless model turns into the class shares.
        """
        n_models, n_classes, n_rows = scores.shape
        centre = scores.mean(axis=2)
        standard = scores - centre[:, :, None]
        standard -= standard.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.einsum("mcr,mcr->m", standard, standard) / (n_classes * n_rows))
        # A model whose scores differ only by rounding says nothing.
        unit = np.where(spread > 1e-5 * np.abs(centre).max(axis=1), spread, np.inf)
        standard /= unit[:, None, None]
        counts = np.bincount(truth, minlength=n_classes) + 0.5
        shares = np.log(counts / counts.sum())
        slope, shift = _maximise_likelihood(standard, truth, shares)
        slope = np.maximum(slope, 0) / unit
        shift[slope == 0] = 0
        return cls(slope, shares + shift - slope[:, None] * centre)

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
    n_models, n_classes, n_rows = standard.shape
    counts = np.bincount(truth, minlength=n_classes)
    wanted = np.column_stack(
        [standard[:, truth, np.arange(n_rows)].sum(axis=1), np.tile(counts, (n_models, 1))]
    )
    # The slope's penalty keeps separable data finite; the offsets' steadies rare classes.
    penalty = np.append(0.05, np.full(n_classes, 2.0))
    found = np.zeros((n_models, 1 + n_classes))
    moving = np.arange(n_models)
    for _ in range(_NEWTON_STEPS):
        scores, now = standard[moving], found[moving]
        expected, hessian = _moments(scores, _softmax(scores, now[:, 0], shares + now[:, 1:]))
        gradient = wanted[moving] - expected - penalty * now
        step = np.linalg.solve(hessian + np.diag(penalty), gradient[..., None])[..., 0]
        length = np.abs(step).max(axis=1)
        found[moving] += step / np.maximum(1, length / _LONGEST_STEP)[:, None]
        moving = moving[length > _CONVERGED * (1 + np.abs(now[:, 0]))]
        if len(moving) == 0:
            break
    return found[:, 0], found[:, 1:]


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
