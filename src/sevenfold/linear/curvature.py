"""What the solver knows of the log loss's curvature, and when it pays to learn more."""

import math

from sevenfold.core.types import Array
from sevenfold.linear.log_loss import LogLoss
from sevenfold.linear.products import cholesky, solve_factored

# The steps that a fit still takes once it has such a Hessian.
_STEPS_WITH_HESSIAN = 5
_STEPS_WITH_SHARED_HESSIAN = 15


class Curvature:
    """A diagonal at first; a Hessian once that costs less than the steps that it should save.

    So a small problem gets Newton's method, a huge or an easy one plain L-BFGS, and a path or a
    long table reuses one Hessian for many steps. A softmax first tries a far smaller matrix,
    which all classes share: it undoes the correlation of the columns.
    """

    def __init__(self, loss: LogLoss, n_penalties: int) -> None:
        self.loss, self.n_penalties = loss, n_penalties
        self.sizes = loss.per_weight(loss.scale, 1.0)
        self.hessian: Array | None = None
        self.factor: Array | None = None
        self.waited, self.shared_due = 0, 0.0
        # Rough costs in nanoseconds. They choose the route to the minimum, not the minimum.
        (n_rows, n_features), count = loss.X.shape, len(self.sizes)
        step = 4e4 + n_rows * (0.2 * n_features + 0.05 * count + 3 * loss.n_outputs + 3)
        full, shared = (
            (n_rows * (0.02 * size + 1.5) + size * (0.006 * size + 4)) * size
            for size in (count, n_features + 1)
        )
        self.is_cheap = full < (1.5e5 if n_penalties > 1 else 6e4)
        self.steps_per_hessian, self.steps_per_shared = full / step, 1 + shared / step
        squares = loss.scale**2
        if n_features > n_rows:  # steps of one scale stay in the span of the rows, as the end does
            squares = squares.sum() / n_rows
        self.diagonal = loss.per_weight(squares, 1.0) * min(0.25, 1 / loss.n_outputs)

    def penalise(self, penalty: Array) -> None:
        """Set each weight's ridge, before the steps towards its solution."""
        self.penalty, self.penalised_diagonal = penalty, self.diagonal + penalty
        if self.hessian is not None and not self.is_cheap:
            self._adopt(self.hessian)

    def divide(self, vector: Array) -> Array:
        """The inverse of the curvature times `vector`."""
        if self.factor is None:
            result = vector / self.penalised_diagonal
        else:
            result = solve_factored(self.factor, vector.reshape(-1, len(self.factor)).T).T.ravel()
        if self.loss.n_outputs > 1:  # at the minimum, the classes' weights sum to 0
            table = result.reshape(self.loss.n_outputs, -1)
            table -= table.sum(axis=0) / len(table)
        return result

    def renew(self, promises: list[float], goal: float) -> bool:
        """Form a Hessian if it would pay, judged by how fast the promised falls near the `goal`."""
        self.waited += 1
        steps_left = _steps_left(promises[-4:], goal)
        has_full = self.hessian is not None and len(self.hessian) == len(self.sizes)
        full_pays = (self.n_penalties > 1 and not has_full) or (
            steps_left > _STEPS_WITH_HESSIAN + self.steps_per_hessian / self.n_penalties
        )
        if self.is_cheap or (full_pays and 2 * (self.waited + 1) >= self.steps_per_hessian):
            self.waited = 0
            self._adopt(self.loss.hessian())
            return True
        if (
            self.loss.n_outputs > 1
            and not has_full
            and steps_left > _STEPS_WITH_SHARED_HESSIAN + self.steps_per_shared
            and self.waited >= max(self.steps_per_shared / 2, self.shared_due)
        ):
            self.shared_due = 2 * self.waited + self.steps_per_shared
            self._adopt(self.loss.shared_hessian())
            return True
        return False

    def _adopt(self, hessian: Array) -> None:
        self.hessian, size = hessian, len(hessian)
        # Collinear columns, and softmax's indifference to a common shift, make it singular.
        ridge = 1e-11 * (self.sizes[:size] ** 2 + hessian.diagonal())
        self.factor = cholesky(hessian, self.penalty[:size] + ridge, weakest_pivot=0.0)


def _steps_left(promises: list[float], goal: float) -> float:
    if len(promises) < 3:
        return 0.0
    pace = math.log(promises[0] / promises[-1]) / (len(promises) - 1)
    return math.log(promises[-1] / goal) / max(pace, 1e-9)
