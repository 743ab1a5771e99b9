"""What the iterative solvers need of a mean loss, and the squared loss."""

import math

import numpy as np

from sevenfold.core.types import Array
from sevenfold.linear.columns import column_sizes
from sevenfold.linear.least_squares import LeastSquares

_SAMPLED_ROWS = 2048
_COLUMNS_PER_PICK = 16
_JITTER = np.random.default_rng(0).random(2053)  # prime, and so no table's period


def spread_rows(n_rows: int, count: int = _SAMPLED_ROWS) -> Array:
    """About `count` rows from all parts of a table, in no rhythm that the table could share."""
    if n_rows <= count:
        return np.arange(n_rows)
    places = np.arange(count)
    return ((places + _JITTER.take(places, mode="wrap")) * (n_rows / count)).astype(np.int64)


def shares_of(weights: Array | None, n_rows: int) -> Array:
    """The weights scaled to sum to 1. Equal shares take no memory."""
    return np.broadcast_to(1 / n_rows, n_rows) if weights is None else weights / weights.sum()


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
        self.shares = shares_of(problem.weights, len(problem.X))
        self.scale = column_sizes(problem.column_squares / problem.total_weight)
        self.score_size = math.sqrt(problem.target_squares[target] / problem.total_weight) or 1.0

    def start(self) -> Array:
        """The best weights without any column."""
        return self.per_weight(0.0, self.problem.y_mean[self.target])

    def evaluate(self, weights: Array) -> tuple[float, Array]:
        problem, coef, gradient = self.problem, weights[:-1], np.empty_like(weights)
        pull = problem.right_side[:, self.target]
        if problem.is_wide:
            used = np.flatnonzero(coef)  # a lasso uses few columns, which are quicker picked out
            if _COLUMNS_PER_PICK * len(used) < len(coef):
                residuals = problem.some_columns(used) @ coef[used] - pull
            else:
                residuals = problem.combine_columns(coef) - pull
            gradient[:-1], squares = problem.combine_rows(residuals), residuals @ residuals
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
            rows = problem.some_columns(columns)
            hessian[:-1, :-1] = rows.T @ rows
        else:
            hessian[:-1, :-1] = problem.products[columns][:, columns]
        hessian[-1, -1] = problem.total_weight
        hessian /= problem.total_weight
        return hessian
