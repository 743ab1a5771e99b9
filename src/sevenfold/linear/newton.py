"""The log loss with a ridge, minimised by L-BFGS steps on top of a Hessian that is kept."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesv

from sevenfold.core.types import Array
from sevenfold.linear.log_loss import LogLoss
from sevenfold.linear.objectives import spread_rows
from sevenfold.linear.products import cholesky, solve_factored

_MEMORY = 12
_STEPS_WITH_HESSIAN = 5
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


class _Memory:
    """The last moves and the changes of the gradient along them, as L-BFGS keeps them.

    Each of its two loops is a triangular system in `overlaps`, so all pairs are applied at once.
    """

    def __init__(self, size: int) -> None:
        self.moves, self.changes = np.empty((2, _MEMORY, size))
        self.overlaps, self.count = np.zeros((_MEMORY, _MEMORY)), 0

    def add(self, move: Array, change: Array) -> None:
        if not (curvature := float(move @ change)) > 0:
            return
        slot, self.count = self.count % _MEMORY, self.count + 1
        self.moves[slot], self.changes[slot] = move / curvature**0.5, change / curvature**0.5
        self.overlaps[slot] = 0.0
        self.overlaps[: self.count, slot] = self.moves[: self.count] @ self.changes[slot]

    def step(self, gradient: Array, precondition: Callable[[Array], Array]) -> Array:
        """Minus the estimate of the inverse Hessian times the gradient."""
        if not (count := self.count):
            return -precondition(gradient)
        moves, changes = self.moves[:count], self.changes[:count]
        overlaps, newest = self.overlaps[:count, :count], changes[(count - 1) % _MEMORY]
        amounts = dgesv(overlaps, moves @ gradient)[2]
        step = precondition(amounts @ changes - gradient) / (newest @ precondition(newest))
        return step - dgesv(overlaps.T, amounts + changes @ step)[2] @ moves


class NewtonSolver:
    """Solves one problem for `n_penalties` penalties in turn, each from the last solution.

    A Hessian is formed only if it costs less than the steps that it can be expected to save. So a
    small problem gets Newton's method, a huge or an easy one plain L-BFGS, and a path or a long
    table reuses one Hessian for many steps.
    """

    def __init__(self, loss: LogLoss, n_penalties: int = 1) -> None:
        self.loss, self.n_penalties = loss, n_penalties
        self.weights = loss.start()
        self.sizes = loss.per_weight(loss.scale, 1.0)
        self.hessian: Array | None = None
        self.factor: Array | None = None
        self.steps_since_hessian = 0
        self.is_fresh = True
        # Rough costs in nanoseconds. They choose the route to the minimum, not the minimum.
        (n_rows, n_features), count = loss.X.shape, self.weights.size
        step_cost = 4e4 + n_rows * (0.2 * n_features + 0.05 * count + 3 * loss.n_outputs + 3)
        hessian_cost = (n_rows * (0.02 * count + 1.5) + count * (0.006 * count + 4)) * count
        self.always_newton = hessian_cost < (1.5e5 if n_penalties > 1 else 6e4)
        self.steps_per_hessian = hessian_cost / step_cost
        squares = loss.scale**2
        if n_features > n_rows:  # steps of one scale stay in the span of the rows, as the end does
            squares = squares.sum() / n_rows
        self.curvatures = loss.per_weight(squares, 1.0) * min(0.25, 1 / loss.n_outputs)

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
        if sample.steps_per_hessian < 2 * len(loss.X) / count:  # it saves about two full steps
            self.hessian = sample.loss.hessian()

    def _solve(self, penalty: Array, tol: float, max_iter: int) -> Solution:
        def visit(weights: Array) -> Point:
            loss, gradient = self.loss.evaluate(weights)
            pull = penalty * weights
            return Point(weights, loss + 0.5 * (pull @ weights), gradient + pull)

        def precondition(vector: Array) -> Array:
            factor = self.factor
            result = vector / diagonal if factor is None else solve_factored(factor, vector)
            if self.loss.n_outputs > 1:  # at the minimum, the classes' weights sum to 0
                table = result.reshape(self.loss.n_outputs, -1)
                table -= table.sum(axis=0) / len(table)
            return result

        here, memory = visit(self.weights), _Memory(self.weights.size)
        diagonal, slowed = self.curvatures + penalty, False
        promises: list[float] = []
        if self.hessian is not None and not self.always_newton:
            self._factorise(self.hessian, penalty)
        for iteration in range(1, max_iter + 1):
            flat = np.abs(here.gradient / self.sizes).max() <= tol * math.sqrt(here.cost + 1e-4)
            if self.always_newton or (slowed and not flat):
                self.hessian, self.steps_since_hessian = self.loss.hessian(), 0
                self._factorise(self.hessian, penalty)
                memory.count, promises = 0, []
            step = memory.step(here.gradient, precondition)
            promised = -float(step @ here.gradient)
            # A flat slope can still be a long one. Cheap Newton steps also get the last digits.
            negligible = tol ** (2 if self.always_newton else 1.75) * max(here.cost, 0.01)
            if (flat and promised <= negligible) or promised <= _ROUNDING**2 * here.cost:
                # A last step that promises this little needs no checking.
                self.weights = here.weights + step if promised < 1e-5 * here.cost else here.weights
                return Solution(self.weights, iteration, True)
            there = backtrack(visit, here, step, promised)
            if there is None:
                return Solution(here.weights, iteration, False)
            if not self.always_newton:
                memory.add(there.weights - here.weights, there.gradient - here.gradient)
                promises.append(promised)
                self.steps_since_hessian += 1
                slowed = self._hessian_would_pay(promises, tol**2 * max(there.cost, 0.01))
            here, self.weights = there, there.weights
        return Solution(here.weights, max_iter, False)

    def _hessian_would_pay(self, promises: list[float], goal: float) -> bool:
        """Judged by how fast the falls that the last steps promised near the `goal`."""
        if 2 * (self.steps_since_hessian + 1) < self.steps_per_hessian:
            return False
        if self.hessian is None and self.n_penalties > 1:
            return True
        if len(recent := promises[-3:]) < 2:
            return False
        pace = math.log(recent[0] / recent[-1]) / (len(recent) - 1)
        steps_to_beat = _STEPS_WITH_HESSIAN + self.steps_per_hessian / self.n_penalties
        return math.log(recent[-1] / goal) > pace * steps_to_beat

    def _factorise(self, hessian: Array, penalty: Array) -> None:
        # Collinear columns, and softmax's indifference to a common shift, make it singular.
        ridge = 1e-11 * (self.sizes**2 + hessian.diagonal())
        self.factor = cholesky(hessian, penalty + ridge, weakest_pivot=0.0)
