"""Many small regressions that share their priors, and learn them from the data.

This is mean-field variational Bayes: each weight has a mean and a variance, and the variances
say how far the priors and the noise have to move. So no penalty is ever searched for.
"""

import itertools

import numpy as np
from scipy.sparse import csr_array

from sevenfold.core.jit import reduction
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array

# Variances are shares of the ratings' variance.
SMALLEST_VARIANCE = 1e-5
NO_COLUMN = -1

_RATINGS_PER_BLOCK = 16_384


@reduction
def _improve_rows(
    starts: Array,
    partners: Array,
    values: Array,
    means: Array,
    variances: Array,
    design: Array,
    design_variances: Array,
    penalties: Array,
    centres: Array,
    bias: int,
    constant: int,
    noise: float,
    work: Array,
) -> float:
    """One preconditioned gradient step of the best length for each row's regression.

    Returns the expected sum of squared errors afterwards.
    """
    width, zero = means.shape[1], np.float32(0)
    pull, squares, doubts, step = work[0], work[1], work[2], work[3]
    total = 0.0
    for row in range(len(means)):
        for f in range(width):
            pull[f] = squares[f] = doubts[f] = zero
        for at in range(starts[row], starts[row + 1]):
            partner, error = partners[at], values[at]
            for f in range(width):
                error -= means[row, f] * design[partner, f]
            total += error * error
            for f in range(width):
                pull[f] += error * design[partner, f]
            for f in range(width):
                squares[f] += design[partner, f] * design[partner, f]
                doubts[f] += design_variances[partner, f]
        for f in range(width):
            variances[row, f] = np.float32(1) / (squares[f] + doubts[f] + penalties[f])
        if constant != NO_COLUMN:
            variances[row, constant] = zero
        for f in range(width):
            step[f] = variances[row, f] * (pull[f] - (doubts[f] + penalties[f]) * means[row, f])
        centring = penalties[bias] * centres[row]
        step[bias] += variances[row, bias] * centring
        gain, held_back, stiffness, curvature = zero, -centring * step[bias], zero, zero
        for f in range(width):
            gain += step[f] * pull[f]
            held_back += step[f] * (doubts[f] + penalties[f]) * means[row, f]
            stiffness += step[f] * (doubts[f] + penalties[f]) * step[f]
        for at in range(starts[row], starts[row + 1]):
            partner, change = partners[at], zero
            for f in range(width):
                change += step[f] * design[partner, f]
            curvature += change * change
        length = (gain - held_back) / (curvature + stiffness + np.float32(1e-30))
        spread = zero
        for f in range(width):
            means[row, f] += length * step[f]
            variances[row, f] *= np.float32(noise)
        for f in range(width):
            spread += variances[row, f] * (squares[f] + doubts[f])
            spread += means[row, f] * means[row, f] * doubts[f]
        total += length * (length * curvature - 2 * gain) + spread
    return total


class Regressions:
    """One regression for each row of a float32 matrix, on vectors that stand for its columns.

    The weight in column `bias` has a prior mean that is linear in the logarithm of the row's
    number of ratings; the others have mean zero. The weight in column `constant` stays 1, which
    lets these rows serve as the design of the other side's bias.
    """

    def __init__(self, matrix: csr_array, width: int, bias: int, constant: int = NO_COLUMN) -> None:
        self.bias, self.constant = bias, constant
        self.means = np.zeros((matrix.shape[0], width), np.float32)
        self.variances = np.zeros_like(self.means)
        if constant != NO_COLUMN:
            self.means[:, constant] = 1
        self.priors = np.full(width, 0.25)
        self.trend = np.zeros(2)
        self.learn_from(matrix)

    def learn_from(self, matrix: csr_array) -> None:
        """From now on, fit these values, which have the same rows and columns."""
        self.matrix, self._terms = matrix, trend_terms(np.diff(matrix.indptr))
        cuts = np.searchsorted(matrix.indptr, range(0, matrix.nnz, _RATINGS_PER_BLOCK))
        self._blocks = list(itertools.pairwise(sorted({0, *cuts.tolist(), matrix.shape[0]})))

    def improve(self, design: Array, design_variances: Array, noise: float) -> float:
        """Move every row towards its optimum, and give the new estimate of the noise variance."""
        matrix, penalties = self.matrix, (noise / self.priors).astype(np.float32)
        centres = (self._terms @ self.trend).astype(np.float32)

        def improve_block(block: tuple[int, int]) -> float:
            first, last = block
            return _improve_rows(
                matrix.indptr[first : last + 1],
                matrix.indices,
                matrix.data,
                self.means[first:last],
                self.variances[first:last],
                design,
                design_variances,
                penalties,
                centres[first:last],
                self.bias,
                self.constant,
                noise,
                np.empty((4, len(penalties)), np.float32),
            )

        squared_error = sum(map_threads(improve_block, self._blocks, None))
        return max(squared_error / matrix.nnz, SMALLEST_VARIANCE)

    def learn_priors(self) -> None:
        """MacKay's update: a weight's spread over the share of it that the data decides."""
        n_rows = len(self.means)
        decided = n_rows - np.einsum("rf->f", self.variances, dtype=np.float64) / self.priors
        spread = np.einsum("rf,rf->f", self.means, self.means).astype(np.float64)
        offsets = self.means[:, self.bias] - self._terms @ self.trend
        spread[self.bias] = offsets @ offsets
        shares = 1 - self.variances[:, self.bias] / self.priors[self.bias]
        curvature = self._terms.T * shares @ self._terms + np.eye(2)
        self.trend += np.linalg.solve(curvature, offsets @ self._terms - self.trend)
        self.priors = np.maximum(spread / np.maximum(decided, 1e-6 * n_rows), SMALLEST_VARIANCE)

    def keep(self, columns: Array) -> None:
        """Drop all other columns."""
        self.means, self.variances = self.means.take(columns, 1), self.variances.take(columns, 1)
        self.priors = self.priors[columns]

    def append(self, means: Array, prior: float) -> None:
        """Add columns that start at these values."""
        self.means = np.ascontiguousarray(np.hstack([self.means, means]), np.float32)
        self.variances = np.pad(self.variances, ((0, 0), (0, means.shape[1])))
        self.priors = np.append(self.priors, np.full(means.shape[1], prior))


def trend_terms(counts: Array) -> Array:
    """What a bias's prior mean is linear in."""
    return np.column_stack([np.ones(len(counts)), np.log(np.maximum(counts, 1))])
