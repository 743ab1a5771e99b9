"""The log loss with a ridge, minimised by L-BFGS steps on top of a Hessian that is kept."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sevenfold.core.types import Array
from sevenfold.linear.objectives import LogLoss, spread_rows
from sevenfold.linear.products import cholesky, shifted, solve_factored

_MEMORY = 12
_ROUNDING = 1e-14  # of a cost: a change below this share cannot be seen


class Solution(NamedTuple):
    weights: Array
    n_iter: int
    converged: bool


class Point(NamedTuple):
    weights: Array
    cost: float
    gradient: Array


def backtrack(
    visit: Callable[[Array], Point], here: Point, step: Array, promised: float
) -> Point | None:
    """The first point along `step` that delivers some of the promised fall, if there is one."""
    length = 1.0
    for _ in range(40):
        there = visit(here.weights + length * step)
        fall = here.cost - there.cost
        if fall >= 1e-4 * length * promised - _ROUNDING * here.cost:
            return there
        # To the bottom of the parabola through what is known, within reason.
        length *= min(0.5, max(0.1, 0.5 * length * promised / (length * promised - fall)))
    return None


class NewtonSolver:
    """Solves one problem for one penalty after another, each from the last solution.

    A Hessian is formed again only once progress has slowed and the steps since the last one
    have cost a fair part of it. So a small problem gets Newton's method, a huge one plain
    L-BFGS, and a path or a long table reuses one Hessian for many steps.
    """

    def __init__(self, loss: LogLoss) -> None:
        self.loss = loss
        self.weights = loss.start()
        self.sizes = loss.per_weight(loss.scale, 1.0)
        self.hessian: Array | None = None
        self.factor: Array | None = None
        self.steps_since_hessian = 0
        self.is_fresh = True
        # Rough costs in nanoseconds. They choose the route to the minimum, not the minimum.
        n_rows, count = len(loss.X), self.weights.size
        step_cost = 6e4 + n_rows * (0.4 * loss.X.shape[1] + 0.05 * count + 3 * loss.n_outputs + 9)
        hessian_cost = (n_rows * (0.015 * count + 1.5) + count * (0.01 * count + 4)) * count
        self.always_newton = hessian_cost < 1.5e5
        self.steps_per_hessian = hessian_cost / step_cost / 2

    def solve(self, l2: float, tol: float, max_iter: int) -> Solution:
        """Minimise the mean loss plus l2 |coef|^2 / 2."""
        if self.is_fresh:
            self.is_fresh = False
            self._start_from_sample(l2)
        return self._solve(self.loss.per_weight(l2, 0.0), tol, max_iter)

    def _start_from_sample(self, l2: float) -> None:
        """On a long table, a sample gives a near solution and its Hessian for little work."""
        loss = self.loss
        count = max(len(loss.X) // 24, 40 * self.weights.size, 2000)
        if 4 * count > len(loss.X):
            return
        rows = spread_rows(len(loss.X), count)
        if np.bincount(loss.codes[rows], loss.shares[rows] > 0, loss.n_classes).min() < 20:
            return
        sample = NewtonSolver(loss.subset(rows))
        # A slight prior holds back a rare column that happens to separate the sample.
        penalty = loss.per_weight(l2 + 0.1 * loss.scale**2 / count, 0.0)
        self.weights = sample._solve(penalty, 3e-3, 50).weights
        if sample.hessian is not None:
            self.hessian = sample.loss.hessian()

    def _solve(self, penalty: Array, tol: float, max_iter: int) -> Solution:
        def visit(weights: Array) -> Point:
            loss, gradient = self.loss.evaluate(weights)
            pull = penalty * weights
            return Point(weights, loss + 0.5 * (pull @ weights), gradient + pull)

        here = visit(self.weights)
        history: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
        slowed, promised = self.hessian is None, math.inf
        if not (slowed or self.always_newton):
            self._factorise(penalty)
        for iteration in range(1, max_iter + 1):
            flat = np.abs(here.gradient / self.sizes).max() <= tol * math.sqrt(here.cost + 1e-4)
            due = slowed and not flat and self.steps_since_hessian + 1 >= self.steps_per_hessian
            if self.always_newton or due:
                self.hessian, self.steps_since_hessian = self.loss.hessian(), 0
                self._factorise(penalty)
                history.clear()
            step = self._direction(here.gradient, history, penalty)
            before, promised = promised, -float(step @ here.gradient)
            slowed = promised > 0.1 * before or self.hessian is None
            # A flat slope can still be a long one. Cheap Newton steps also get the last digits.
            negligible = tol ** (2 if self.always_newton else 1.5) * max(here.cost, 0.01)
            if (flat and promised <= negligible) or promised <= _ROUNDING**2 * here.cost:
                # A last step that promises this little needs no checking.
                self.weights = here.weights + step if promised < 1e-5 * here.cost else here.weights
                return Solution(self.weights, iteration, True)
            there = backtrack(visit, here, step, promised)
            if there is None:
                return Solution(here.weights, iteration, False)
            move, change = there.weights - here.weights, there.gradient - here.gradient
            if (curvature := float(move @ change)) > 0:
                history.append((move, change, curvature))
            here, self.weights = there, there.weights
            self.steps_since_hessian += 1
        return Solution(here.weights, max_iter, False)

    def _factorise(self, penalty: Array) -> None:
        assert self.hessian is not None
        # Collinear columns, and softmax's indifference to a common shift, make it singular.
        ridge = 1e-11 * (self.sizes**2 + self.hessian.diagonal())
        self.factor = cholesky(shifted(self.hessian, penalty + ridge), weakest_pivot=0.0)

    def _direction(
        self, gradient: Array, history: deque[tuple[Array, Array, float]], penalty: Array
    ) -> Array:
        step, amounts = -gradient, []
        for move, change, curvature in reversed(history):
            amounts.append(move @ step / curvature)
            step -= amounts[-1] * change
        step = self._precondition(step, penalty)
        if history:
            _, change, curvature = history[-1]
            step *= curvature / (change @ self._precondition(change, penalty))
        for move, change, curvature in history:
            step += (amounts.pop() - change @ step / curvature) * move
        return step

    def _precondition(self, vector: Array, penalty: Array) -> Array:
        if self.factor is None:
            result = vector / (self.sizes**2 * (0.25 / self.loss.n_outputs) + penalty)
        else:
            result = solve_factored(self.factor, vector)
        if self.loss.n_outputs > 1:  # at the minimum a column's weights sum to 0 over the classes
            table = result.reshape(self.loss.n_outputs, -1)
            table -= table.sum(axis=0) / len(table)
        return result
