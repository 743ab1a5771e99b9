"""The mean losses of linear models, with the derivatives that the iterative solvers need."""

import math
from functools import cached_property

import numpy as np

from sevenfold.core.jit import reduction
from sevenfold.core.losses import softmax, softmax_and_log_sum
from sevenfold.core.types import Array
from sevenfold.linear.least_squares import LeastSquares
from sevenfold.linear.products import (
    BLOCK_ENTRIES,
    check_squarable,
    cross_products,
    design,
    sum_over_blocks,
)

_SAMPLED_ROWS = 2048
_COLUMNS_PER_PICK = 16


def spread_rows(n_rows: int, count: int = _SAMPLED_ROWS) -> Array | slice:
    """About `count` rows from all parts of a table, in no rhythm that the table could share."""
    if n_rows <= count:
        return slice(None)
    jitter = np.random.default_rng(0).random(count)
    return ((np.arange(count) + jitter) * (n_rows / count)).astype(np.int64)


class Objective:
    """A weighted mean loss of the scores (x - origin) coef' + level.

    The weights are flat: for each output its coefficients, then its level. `scale` holds each
    column's rough size, and `steepest` bounds the second derivative of one row's loss.
    """

    X: Array
    shares: Array
    has_intercept: bool
    n_outputs: int
    origin: Array
    scale: Array
    steepest: float
    score_size = 1.0

    def evaluate(self, weights: Array) -> tuple[float, Array]:
        """The loss and its gradient."""
        raise NotImplementedError

    def hessian(self, entries: Array | None = None) -> Array:
        """The second derivatives at the weights last evaluated, for some sorted entries or all."""
        raise NotImplementedError

    def per_weight(self, of_columns: Array | float, of_level: float) -> Array:
        """A value for each of the flat weights."""
        values = np.empty((self.n_outputs, self.X.shape[1] + 1))
        values[:, :-1], values[:, -1] = of_columns, of_level
        return values.ravel()

    def model(self, weights: Array) -> tuple[Array, Array]:
        """The coefficients, a row an output, and the intercepts."""
        table = weights.reshape(self.n_outputs, -1)
        return table[:, :-1].copy(), table[:, -1] - table[:, :-1] @ self.origin


class SquaredLoss(Objective):
    """Half the mean squared error of one of a least-squares problem's targets."""

    n_outputs = 1
    steepest = 1.0

    def __init__(self, problem: LeastSquares, target: int) -> None:
        self.problem, self.target = problem, target
        self.X, self.has_intercept, self.origin = problem.X, problem.has_intercept, problem.x_mean
        self.shares = problem.weights / problem.total_weight
        self.scale = _sizes(problem.column_squares / problem.total_weight)
        self.score_size = math.sqrt(problem.target_squares[target] / problem.total_weight) or 1.0

    def start(self) -> Array:
        """The best weights without any column."""
        return self.per_weight(0.0, self.problem.y_mean[self.target])

    def evaluate(self, weights: Array) -> tuple[float, Array]:
        problem, coef, gradient = self.problem, weights[:-1], np.empty_like(weights)
        pull = problem.right_side[:, self.target]
        if problem.is_wide:
            used = np.flatnonzero(coef)  # a lasso uses few columns, which are quicker picked out
            columns = used if _COLUMNS_PER_PICK * len(used) < len(coef) else slice(None)
            residuals = problem.rows[:, columns] @ coef[columns] - pull
            gradient[:-1], squares = residuals @ problem.rows, residuals @ residuals
        else:
            gradient[:-1] = problem.products @ coef - pull
            squares = problem.target_squares[self.target] + coef @ (gradient[:-1] - pull)
        gradient[:-1] /= problem.total_weight
        gradient[-1] = miss = weights[-1] - problem.y_mean[self.target]
        return 0.5 * (max(squares, 0.0) / problem.total_weight + miss * miss), gradient

    def hessian(self, entries: Array | None = None) -> Array:
        problem = self.problem
        columns = np.arange(self.X.shape[1]) if entries is None else entries[:-1]
        hessian = np.zeros((len(columns) + 1, len(columns) + 1))
        if problem.is_wide:
            rows = problem.rows[:, columns]
            hessian[:-1, :-1] = rows.T @ rows
        else:
            hessian[:-1, :-1] = problem.products[columns][:, columns]
        hessian[-1, -1] = problem.total_weight
        return hessian / problem.total_weight


def _sizes(mean_squares: Array) -> Array:
    return np.sqrt(np.where(mean_squares > 0, mean_squares, 1.0))


@reduction
def _binary_loss(
    X: Array,
    origin: Array,
    codes: Array,
    shares: Array,
    weights: Array,
    gradient: Array,
    curvatures: Array,
) -> float:
    n_features, loss = X.shape[1], 0.0
    for i in range(len(X)):
        score = weights[n_features]
        for j in range(n_features):
            score += (X[i, j] - origin[j]) * weights[j]
        sign = 2.0 * codes[i] - 1.0
        margin = sign * score
        odds = math.exp(-abs(margin))  # of the less likely class, so it cannot overflow
        likely = 1.0 / (1.0 + odds)
        wrong = likely if margin < 0 else odds * likely
        loss += shares[i] * (math.log(1.0 + odds) + 0.5 * (abs(margin) - margin))
        curvatures[i] = shares[i] * odds * likely * likely
        slope = -sign * shares[i] * wrong
        for j in range(n_features):
            gradient[j] += slope * (X[i, j] - origin[j])
        gradient[n_features] += slope
    return loss


class LogLoss(Objective):
    """The log loss of one sigmoid output for two classes, or of a softmax over more."""

    def __init__(
        self,
        X: Array,
        codes: Array,
        n_classes: int,
        weights: Array,
        intercept: bool,
        n_jobs: int | None,
    ) -> None:
        self.X, self.codes, self.n_classes, self.n_jobs = X, codes, n_classes, n_jobs
        self.shares, self.has_intercept = weights / weights.sum(), intercept
        self.n_outputs, self.steepest = (1, 0.25) if n_classes == 2 else (n_classes, 0.5)
        self._curvatures = np.empty(len(X))
        sample = spread_rows(len(X))
        shares = self.shares[sample] / (self.shares[sample].sum() or 1.0)
        self.origin = X[self.shares.argmax()] * bool(intercept)
        with np.errstate(over="ignore", invalid="ignore"):
            deviations = X[sample] - self.origin
            shift = shares @ deviations * bool(intercept)
            mean_squares = shares @ np.square(deviations, out=deviations) - shift**2
            check_squarable(mean_squares)
        self.origin += shift
        self.scale = _sizes(mean_squares)

    def subset(self, rows: Array | slice) -> "LogLoss":
        """The same loss, in the same coordinates, on some of the rows."""
        X, codes, shares = self.X[rows], self.codes[rows], self.shares[rows]
        part = LogLoss(X, codes, self.n_classes, shares, self.has_intercept, self.n_jobs)
        part.origin = self.origin
        return part

    def start(self) -> Array:
        """The best weights without any column."""
        weights = np.zeros((self.n_outputs, self.X.shape[1] + 1))
        if self.has_intercept:
            logs = np.log(np.bincount(self.codes, self.shares, self.n_classes) + 1e-15)
            weights[:, -1] = logs[1] - logs[0] if self.n_outputs == 1 else logs - logs.mean()
        return weights.ravel()

    def evaluate(self, weights: Array) -> tuple[float, Array]:
        self._table = weights.reshape(self.n_outputs, -1)
        if self.n_outputs == 1:
            of_block, block_rows = self._binary_block, 4 * BLOCK_ENTRIES // (weights.size + 20)
        else:
            of_block, block_rows = self._softmax_block, self._softmax_rows
        sums = sum_over_blocks(of_block, len(self.X), max(block_rows, 64), self.n_jobs)
        gradient = sums[1:]
        if not self.has_intercept:
            gradient[self.X.shape[1] :: self.X.shape[1] + 1] = 0.0
        return float(sums[0]), gradient

    def _binary_block(self, rows: slice) -> Array:
        """The loss, then the gradient."""
        X, codes, shares = self.X[rows], self.codes[rows], self.shares[rows]
        sums, curvatures = np.zeros(self._table.size + 1), self._curvatures[rows]
        sums[0] = _binary_loss(X, self.origin, codes, shares, self._table[0], sums[1:], curvatures)
        return sums

    @property
    def _softmax_rows(self) -> int:
        return max(2 * BLOCK_ENTRIES // (self.X.shape[1] + 2 * self.n_outputs), 256)

    @cached_property
    def _whole_design(self) -> Array:
        return design(self.X, self.origin, np.ones(len(self.X)))

    def _design(self, rows: slice) -> Array:
        if self.X.size <= 16 * BLOCK_ENTRIES:  # small enough to keep
            return self._whole_design[rows]
        return design(self.X[rows], self.origin, np.ones(rows.stop - rows.start))

    def _softmax_block(self, rows: slice) -> Array:
        inputs, shares = self._design(rows), self.shares[rows]
        scores = inputs @ self._table.T
        slopes, log_sums = softmax_and_log_sum(scores)
        truth = np.arange(0, scores.size, self.n_outputs) + self.codes[rows]
        slopes.ravel()[truth] -= 1.0
        slopes *= shares[:, None]
        loss = shares @ (log_sums - scores.ravel()[truth])
        return np.concatenate(([loss], np.dot(slopes.T, inputs).ravel()))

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

    def _softmax_hessian(self, outputs: Array, columns: Array) -> Array:
        bounds = np.searchsorted(outputs, np.arange(self.n_outputs + 1)).tolist()

        def of_block(rows: slice) -> Array:
            inputs = self._design(rows)
            probabilities = np.ascontiguousarray(softmax(inputs @ self._table.T).T)
            plain = np.multiply(inputs.T, np.sqrt(self.shares[rows]), order="C")
            weighted, own_parts = np.empty((len(columns), len(inputs))), []
            for output, own in enumerate(map(slice, bounds, bounds[1:])):
                chosen = plain[columns[own]]
                np.multiply(chosen, probabilities[output], out=weighted[own])
                own_parts.append((own, np.dot(weighted[own], chosen.T)))
            hessian = weighted @ weighted.T
            np.negative(hessian, out=hessian)
            for own, part in own_parts:
                hessian[own, own] += part
            return hessian

        block_rows = max(4 * BLOCK_ENTRIES // max(len(columns), self.X.shape[1]), 2 * len(columns))
        return sum_over_blocks(of_block, len(self.X), block_rows, self.n_jobs)
