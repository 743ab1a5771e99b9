"""Scores to probabilities, and the losses of one score, safe from overflow."""

import math

import numpy as np

from sevenfold.core.jit import inlined, kernel
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready

# exp() of anything lower is a subnormal number, which is many times slower to compute with.
_LOWEST_EXPONENT = -700.0


@inlined
def logistic(score: float) -> float:
    """1 / (1 + exp(-score)) of one number, for kernels. Small results keep their precision."""
    return 1.0 / (1.0 + math.exp(-score))


def sigmoid(scores: Array) -> Array:
    """`logistic` of every element, as a new float64 array."""
    result = np.maximum(scores, _LOWEST_EXPONENT, dtype=np.float64)
    np.exp(np.negative(result, out=result), out=result)
    result += 1.0
    return np.reciprocal(result, out=result)


def softplus(scores: Array) -> Array:
    """log(1 + exp(score)): the log loss of a row whose score for the wrong class is `score`."""
    return np.maximum(scores, 0.0) + np.log1p(np.exp(-np.abs(scores)))


@kernel
def _subtract_row_maxima(scores: Array, shifted: Array, maxima: Array) -> None:
    for row in range(scores.shape[0]):
        highest = scores[row, 0]
        for column in range(1, scores.shape[1]):
            highest = max(highest, scores[row, column])
        maxima[row] = highest
        for column in range(scores.shape[1]):
            score = scores[row, column]
            # The test for equality serves rows whose highest score is infinite.
            shifted[row, column] = 0.0 if score == highest else score - highest


def softmax_and_log_sum(scores: Array) -> tuple[Array, Array]:
    """`softmax` and `log_sum_exp` of the same scores, for the price of one."""
    scores = kernel_ready(scores)
    shares, maxima = np.empty_like(scores), np.empty(len(scores))
    _subtract_row_maxima(scores, shares, maxima)
    np.exp(shares, out=shares)
    sums = shares @ np.ones(scores.shape[1])  # far quicker than a sum along short rows
    shares /= sums[:, None]
    return shares, maxima + np.log(sums)


def softmax(scores: Array) -> Array:
    """Each row of (rows, classes) scores as probabilities; a score of -inf gets 0."""
    return softmax_and_log_sum(scores)[0]


def log_sum_exp(scores: Array) -> Array:
    """log(sum(exp(row))) for each row of (rows, columns) scores."""
    return softmax_and_log_sum(scores)[1]


def class_probabilities(scores: Array) -> Array:
    """Probabilities from logits: a column a class, or a 1-D array for the second of two."""
    if scores.ndim == 2:
        return softmax(scores)
    probabilities = np.empty((len(scores), 2))
    probabilities[:, 0] = sigmoid(-scores)
    probabilities[:, 1] = sigmoid(scores)
    return probabilities
