"""What the solver knows of the log loss's curvature, and when it pays to learn more."""

import math

import numpy as np

from sevenfold.core.types import Array
from sevenfold.linear.log_loss import LogLoss
from sevenfold.linear.products import cholesky, solve_factored

# The steps that a fit still takes once it has such a Hessian.
_STEPS_WITH_HESSIAN = 5
_STEPS_WITH_SHARED_HESSIAN = 15


class Curvature:
    """A diagonal at first; a Hessian once that costs less than the steps that it should save.

    So a small problem gets Newton's method, a huge or an easy one plain L-BFGS, and a path or a
    long table reuses one Hessian for many steps. In a softmax, each class curves by its own amount
    and about its own centre. Beyond that the classes first try to share a far smaller matrix,
    which undoes the correlation of the columns.
    """

    def __init__(self, loss: LogLoss, n_penalties: int) -> None:
        self.loss, self.n_penalties = loss, n_penalties
        self.sizes = loss.per_weight(loss.scale, 1.0)
        self.hessian: Array | None = None
        self.factor: Array | None = None
        self.steps, self.waited, self.shared_due = 0, 0, 0.0
        # Rough costs in nanoseconds. They choose the route to the minimum, not the minimum.
        (n_rows, n_features), count = loss.X.shape, len(self.sizes)
        step = 4e4 + n_rows * (0.2 * n_features + 0.05 * count + 3 * loss.n_outputs + 3)
        full, shared = (
            (n_rows * (0.02 * size + 1.5) + size * (0.006 * size + 4)) * size
            for size in (count, n_features + 1)
        )
        self.is_cheap = full < (1.5e5 if n_penalties > 1 else 6e4)
        self.is_small = self.is_cheap or step < 1e5
        self.steps_per_hessian, self.steps_per_shared = full / step, 1 + shared / step
        self.squares = loss.per_weight(_column_squares(loss), 1.0).reshape(loss.n_outputs, -1)
        self.amounts = np.full(loss.n_outputs, min(0.25, 1 / loss.n_outputs))
        self.centres = np.zeros((loss.n_outputs, n_features))

    @property
    def has_full(self) -> bool:
        return self.hessian is not None and len(self.hessian) == len(self.sizes)

    def learn_from(self, other: "Curvature") -> None:
        """Start from what a sample of the rows has shown."""
        self.hessian, self.amounts, self.centres = other.hessian, other.amounts, other.centres

    def penalise(self, penalty: Array) -> None:
        """Set each weight's ridge, before the steps towards its solution."""
        self.penalty, self.steps = penalty, 0
        if not self.is_cheap:
            self._adopt(self.hessian)

    def divide(self, vector: Array) -> Array:
        """The inverse of the curvature times `vector`."""
        if self.loss.n_outputs == 1:
            if self.factor is None:
                return vector / self.diagonal[0]
            return solve_factored(self.factor, vector)
        if self.has_full and self.factor is not None:
            table = solve_factored(self.factor, vector).reshape(self.squares.shape)
        else:
            table = self._divide_by_class(vector.reshape(self.squares.shape).copy())
        table -= table.sum(axis=0) / len(table)  # at the minimum, the classes' weights sum to 0
        return table.ravel()

    def _divide_by_class(self, table: Array) -> Array:
        table[:, :-1] -= table[:, -1:] * self.centres
        if self.factor is None:
            table /= self.diagonal
        else:
            table = solve_factored(self.factor, (table * self.stretch).T).T * self.stretch
        table[:, -1] -= np.vecdot(table[:, :-1], self.centres)
        return table

    def renew(self, promises: list[float], goal: float) -> bool:
        """Form a Hessian if it would pay, judged by how fast the promised falls near the `goal`."""
        self.waited += 1
        steps_left = steps_to(goal, promises)
        self.steps += 1
        full_pays = (self.n_penalties > 1 and not self.has_full) or (
            steps_left > _STEPS_WITH_HESSIAN + self.steps_per_hessian / self.n_penalties
        )
        if self.is_cheap or (full_pays and 2 * (self.waited + 1) >= self.steps_per_hessian):
            self.waited = 0
            self._adopt(self.loss.hessian())
            return True
        if self.has_full:
            return False
        # Only a matrix shows how the weights of redundant columns should be split.
        is_modest = self.hessian is None and self.steps_per_shared <= min(self.waited + 2, 8)
        if self.loss.n_outputs == 1:
            if is_modest:
                self._adopt(self.loss.hessian())
            return is_modest
        if is_modest or (
            steps_left > _STEPS_WITH_SHARED_HESSIAN + self.steps_per_shared
            and self.waited >= max(self.steps_per_shared / 2, self.shared_due)
        ):
            self.shared_due = 2 * self.waited + self.steps_per_shared
            self.amounts, self.centres = self.loss.class_curvatures()
            self._adopt(self.loss.shared_hessian(self.amounts, self.centres))
            return True
        if self.steps == 1:
            self.amounts, self.centres = self.loss.class_curvatures()
            self._adopt(self.hessian)
        return False

    def _adopt(self, hessian: Array | None) -> None:
        self.hessian = hessian
        self.diagonal = self.amounts[:, None] * self.squares
        self.diagonal += self.penalty.reshape(self.squares.shape)
        if hessian is None:
            return
        size = len(hessian)
        if not self.has_full:
            self.stretch = np.sqrt(self.diagonal.mean(axis=0) / self.diagonal)
        # Collinear columns, and softmax's indifference to a common shift, make it singular.
        ridge = 1e-11 * (self.sizes[:size] ** 2 + hessian.diagonal())
        self.factor = cholesky(hessian, self.penalty[:size] + ridge, weakest_pivot=0.0)


def _column_squares(loss: LogLoss) -> Array | float:
    """The columns' mean squares, or one value for all.

    Steps of one scale stay in the span of the rows, as the solution does. Others stray along
    redundant columns, where only the penalty pulls them back.
    """
    (n_rows, n_features), squares = loss.X.shape, loss.scale**2
    if n_features > n_rows:
        return float(squares.sum()) / n_rows
    logs = np.log(squares)
    logs -= logs.sum() / n_features
    are_alike = logs @ logs < 0.2 * n_features and np.abs(logs).max() < 4
    return float(squares.sum()) / n_features if are_alike else squares


def steps_to(goal: float, promises: list[float]) -> float:
    """How many more steps bring the promised fall down to `goal`, at the later steps' pace."""
    if len(promises) < 3:
        return 0.0
    later = promises[-max(4, len(promises) // 2) :]
    pace = math.log(later[0] / min(later[-2:])) / (len(later) - 1)
    return math.log(min(later[-2:]) / goal) / max(pace, 1e-9)
