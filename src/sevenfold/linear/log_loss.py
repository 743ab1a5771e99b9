"""The log loss of linear scores, with its gradient and Hessian."""

from functools import cached_property

import numpy as np

from sevenfold.core.exponential import exp_of_minus
from sevenfold.core.jit import borrowing_reduction
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready
from sevenfold.linear.columns import check_squarable, column_moments, column_sizes, lies_far
from sevenfold.linear.objectives import Objective, shares_of, spread_rows
from sevenfold.linear.prediction import softmax_in_place
from sevenfold.linear.products import BLOCK_ENTRIES, cross_products, design, sum_over_blocks

_TILE_ENTRIES = 2**12
_SMALL_PRODUCT = 10**6  # up to this many multiplications, OpenBLAS copies neither matrix


@borrowing_reduction
def _binary_loss(
    X: Array,
    origin: Array,
    codes: Array,
    shares: Array,
    weights: Array,
    gradient: Array,
    curvatures: Array,
    tile: Array,
) -> float:
    """The loss. `tile` holds the scores, then the slopes, of rows that stay in the cache.

    Rows are taken four at a time, which shares the loads of everything else. So the length of
    `tile` is a multiple of four, and at the end the last row stands in for missing ones.
    """
    n_features, last, loss = X.shape[1], len(X) - 1, 0.0
    for first in range(0, len(X), len(tile)):
        count = min(len(tile), len(X) - first)
        for i in range(0, count, 4):
            a, b = X[first + i], X[min(first + i + 1, last)]
            c, d = X[min(first + i + 2, last)], X[min(first + i + 3, last)]
            of_a = of_b = of_c = of_d = weights[n_features]
            for j in range(n_features):
                of_a += (a[j] - origin[j]) * weights[j]
                of_b += (b[j] - origin[j]) * weights[j]
                of_c += (c[j] - origin[j]) * weights[j]
                of_d += (d[j] - origin[j]) * weights[j]
            tile[i], tile[i + 1], tile[i + 2], tile[i + 3] = of_a, of_b, of_c, of_d
        total = 0.0
        for i in range(count):
            row = np.uintp(first + i)
            sign = 1.0 if codes[row] else -1.0
            margin = sign * tile[i]
            odds = exp_of_minus(abs(margin))  # of the less likely class, so it cannot overflow
            likely, z, series = 1.0 / (1.0 + odds), odds / (2.0 + odds), 0.0
            for term in range(15, -1, -1):  # log(1 + odds) = 2 atanh(z), in a form that vectorises
                series = series * (z * z) + 2 / (2 * term + 1)
            loss += shares[row] * (series * z + 0.5 * (abs(margin) - margin))
            curvatures[row] = shares[row] * odds * likely * likely
            tile[i] = -sign * shares[row] * (likely if margin < 0 else odds * likely)
            total += tile[i]
        gradient[n_features] += total
        for i in range(count, len(tile)):
            tile[i] = 0.0
        for i in range(0, count, 4):
            a, b = X[first + i], X[min(first + i + 1, last)]
            c, d = X[min(first + i + 2, last)], X[min(first + i + 3, last)]
            of_a, of_b, of_c, of_d = tile[i], tile[i + 1], tile[i + 2], tile[i + 3]
            for j in range(n_features):
                both = of_a * (a[j] - origin[j]) + of_b * (b[j] - origin[j])
                gradient[j] += both + of_c * (c[j] - origin[j]) + of_d * (d[j] - origin[j])
    return loss


@borrowing_reduction
def _softmax_slopes(
    scores: Array, levels: Array, codes: Array, shares: Array, sums: Array, work: Array
) -> float:
    """Turn scores, with a row a class, into slopes, and their `levels` into the levels' slopes.

    Adds each case's exponentials to `sums`. The loss returned still lacks the logs of these.
    """
    n_classes, n_rows, loss = len(scores), len(codes), 0.0
    for i in range(n_rows):
        work[i] = -np.inf
    for k in range(n_classes):
        level = levels[k]
        for i in range(n_rows):
            scores[k, i] += level
            work[i] = scores[k, i] if scores[k, i] > work[i] else work[i]
    for i in range(n_rows):
        loss += shares[i] * (work[i] - scores[np.uintp(codes[i]), i])
    for k in range(n_classes):
        for i in range(n_rows):
            scores[k, i] = exp_of_minus(work[i] - scores[k, i])
            sums[i] += scores[k, i]
    for i in range(n_rows):
        work[i] = 1.0 / sums[i]
    for k in range(n_classes):
        total = 0.0
        for i in range(n_rows):
            scores[k, i] = shares[i] * (scores[k, i] * work[i] - (codes[i] == k))
            total += scores[k, i]
        levels[k] = total
    return loss


class LogLoss(Objective):
    """The log loss of one sigmoid output for two classes, or of a softmax over more.

    `X` need not have been checked for gaps: they show in the first gradient.
    """

    def __init__(
        self,
        X: Array,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        intercept: bool,
        n_jobs: int | None,
    ) -> None:
        self.X, self.codes, self.n_classes, self.n_jobs = X, codes, n_classes, n_jobs
        self.shares, self.has_intercept = shares_of(weights, len(X)), intercept
        self.n_outputs, self.steepest = (1, 0.25) if n_classes == 2 else (n_classes, 0.5)
        self._class_shares = np.bincount(codes, weights, n_classes)
        self._curvatures = np.empty(len(X))
        sample = spread_rows(len(X))
        shares = self.shares[sample] / (self.shares[sample].sum() or 1.0)
        anchor = 0 if weights is None else int(weights.argmax())
        self.origin, squares = column_moments(X, sample, shares, anchor if intercept else None)
        self.scale = column_sizes(squares)
        self._is_checked = False

    def subset(self, rows: Array) -> "LogLoss":
        """The same loss, in the same coordinates, on some of the rows."""
        X, codes, shares = self.X[rows], self.codes[rows], self.shares[rows]
        part = LogLoss(X, codes, self.n_classes, shares, self.has_intercept, self.n_jobs)
        part.origin = self.origin
        return part

    def start(self) -> Array:
        """The best weights without any column."""
        weights = np.zeros((self.n_outputs, self.X.shape[1] + 1))
        if self.has_intercept:
            logs = np.log(self._class_shares / self._class_shares.sum() + 1e-15)
            weights[:, -1] = logs[1] - logs[0] if self.n_outputs == 1 else logs - logs.mean()
        return weights.ravel()

    def evaluate(self, weights: Array) -> tuple[float, Array]:
        self._table = weights.reshape(self.n_outputs, -1)
        (n_rows, n_features), binary = self.X.shape, self.n_outputs == 1
        if binary:  # its own tiles keep the rows in the cache, so blocks only feed the threads
            block_rows = max(min(12 * BLOCK_ENTRIES // (n_features + 20), 2**14), 32)
        else:
            block_rows = self._softmax_rows
            self._coef = np.asfortranarray(self._table[:, :-1])  # twice as quick in BLAS
            self._levels = self._table[:, -1] - self._coef @ self._near_zero[1]
        of_block = self._binary_block if binary else self._softmax_block
        sums = sum_over_blocks(of_block, n_rows, block_rows, self.n_jobs)
        if not self._is_checked:
            check_squarable(sums, self.X)
            self._is_checked = True
        gradient = sums[1:].reshape(self._table.shape)
        if not self.has_intercept:
            gradient[:, -1] = 0.0
        elif not binary:
            gradient[:, :-1] -= gradient[:, -1:] * self._near_zero[1]
        return float(sums[0]), sums[1:]

    def _binary_block(self, rows: slice) -> Array:
        """The loss, then the gradient."""
        data = self.X[rows], self.origin, self.codes[rows], kernel_ready(self.shares[rows])
        sums, weights = np.zeros(self._table.size + 1), self._table[0]
        tile = np.empty(8 * (_TILE_ENTRIES // (8 * len(weights)) + 1))
        sums[0] = _binary_loss(*data, weights, sums[1:], self._curvatures[rows], tile)
        return sums

    @cached_property
    def _near_zero(self) -> tuple[Array, Array]:
        """X and its origin; a centred copy if products with X itself would lose digits."""
        if lies_far(self.origin, self.scale**2):
            return self.X - self.origin, np.zeros_like(self.origin)
        return self.X, self.origin

    @cached_property
    def _softmax_rows(self) -> int:
        """The length of a block that stays in the cache between its two products."""
        n_rows = 3 * BLOCK_ENTRIES // (self.X.shape[1] + 4 * self.n_outputs)
        return max(min(n_rows, max(_SMALL_PRODUCT // self._table.size, 128)), 32)

    def _probabilities(self, rows: slice) -> Array:
        scores = np.dot(self._coef, self._near_zero[0][rows].T)
        scores += self._levels[:, None]
        softmax_in_place(scores)
        return scores

    @np.errstate(invalid="ignore", over="ignore", divide="ignore")
    def _softmax_block(self, rows: slice) -> Array:
        X, shares = self._near_zero[0][rows], kernel_ready(self.shares[rows])
        slopes, levels = np.dot(self._coef, X.T), self._levels.copy()
        totals, work = np.zeros((2, len(X)))
        sums = np.empty(self._table.size + 1)
        sums[0] = _softmax_slopes(slopes, levels, self.codes[rows], shares, totals, work)
        sums[0] += shares @ np.log(totals)
        gradient = sums[1:].reshape(self._table.shape)
        gradient[:, :-1], gradient[:, -1] = np.dot(slopes, X), levels
        return sums

    def hessian(self, entries: Array | None = None) -> Array:
        width = self.X.shape[1] + 1
        entries = np.arange(self._table.size) if entries is None else entries
        outputs, columns = np.divmod(entries, width)
        if self.n_outputs > 1:
            hessian = self._softmax_hessian(outputs, columns)
        else:
            X = self.X if len(entries) == width else self.X.take(columns[:-1], axis=1)
            origin = self.origin[columns[:-1]]
            hessian = cross_products(X, origin, self._curvatures, None, self.n_jobs)
        if not self.has_intercept:
            levels = np.flatnonzero(columns == width - 1)
            hessian[levels] = hessian[:, levels] = 0.0
        return hessian

    def class_curvatures(self) -> tuple[Array, Array]:
        """How much a softmax curves along each class's level, and about which point it does so."""
        X, origin = self._near_zero

        def of_block(rows: slice) -> Array:
            doubts = self._probabilities(rows)
            doubts *= np.abs(1 - doubts) * self.shares[rows]
            self._curvatures[rows] = doubts.sum(axis=0)
            return np.column_stack((np.dot(doubts, X[rows]), doubts.sum(axis=1)))

        sums = sum_over_blocks(of_block, len(X), self._softmax_rows, self.n_jobs)
        amounts = sums[:, -1] + 1e-6 * sums[:, -1].mean() + 1e-100
        centres = (sums[:, :-1] - sums[:, -1:] * origin) / amounts[:, None]
        return amounts, centres * bool(self.has_intercept)

    def shared_hessian(self, amounts: Array, centres: Array) -> Array:
        """The average class's own part of the Hessian, about the latest `class_curvatures`."""
        hessian = cross_products(self.X, self.origin, self._curvatures, None, self.n_jobs)
        hessian[:-1, :-1] -= centres.T * amounts @ centres
        hessian[-1, :-1] = hessian[:-1, -1] = 0.0
        return hessian / self.n_outputs

    def _softmax_hessian(self, outputs: Array, columns: Array) -> Array:
        bounds = np.searchsorted(outputs, np.arange(self.n_outputs + 1)).tolist()

        def of_block(rows: slice) -> Array:
            probabilities = self._probabilities(rows)
            plain = np.ascontiguousarray(design(self.X[rows], self.origin, self.shares[rows]).T)
            weighted, own_parts = np.empty((len(columns), plain.shape[1])), []
            for output, own in enumerate(map(slice, bounds, bounds[1:])):
                chosen = plain[columns[own]]
                np.multiply(chosen, probabilities[output], out=weighted[own])
                own_parts.append((own, np.dot(weighted[own], chosen.T)))
            hessian = weighted @ weighted.T
            np.negative(hessian, out=hessian)
            for own, part in own_parts:
                hessian[own, own] += part
            return hessian

        block_rows = max(2 * BLOCK_ENTRIES // max(len(columns), self.X.shape[1]), 2 * len(columns))
        return sum_over_blocks(of_block, len(self.X), block_rows, self.n_jobs)
