"""The log loss with a ridge, minimised by L-BFGS steps on top of a Hessian that is kept."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesv

from sevenfold.core.types import Array
from sevenfold.linear.curvature import Curvature, steps_to
from sevenfold.linear.log_loss import LogLoss
from sevenfold.linear.objectives import spread_rows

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


class _Memory:
    """The last moves and the changes of the gradient along them, as L-BFGS keeps them.

    Each of its two loops is a triangular system in `overlaps`, so all pairs are applied at once.
    """

    def __init__(self, size: int) -> None:
        self.moves, self.changes = np.empty((2, _MEMORY, size))
        self.overlaps, self.count = np.zeros((_MEMORY, _MEMORY)), 0

    def add(self, here: Point, there: Point) -> None:
        move, change = there.weights - here.weights, there.gradient - here.gradient
        if not (curvature := float(move @ change)) > 0:
            return
        if curvature > 1e-6 * here.cost:
            # The log loss flattens as classes separate. A cubic gives its curvature at the end.
            share = 6 * (here.cost - there.cost + move @ there.gradient) / curvature - 2
            share = min(max(share, 0.5), 1.0)
            change, curvature = change * share, curvature * share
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

    One that `gives_up` stops as soon as its pace shows that `max_iter` steps will not be enough.
    """

    def __init__(self, loss: LogLoss, n_penalties: int = 1, gives_up: bool = False) -> None:
        self.loss, self.curvature = loss, Curvature(loss, n_penalties)
        self.weights, self.is_fresh, self.gives_up = loss.start(), True, gives_up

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
        self.curvature.learn_from(sample.curvature)
        if sample.curvature.steps_per_hessian < 2 * len(loss.X) / count:  # it saves two steps
            self.curvature.hessian = sample.loss.hessian()

    def _limits(self, tol: float, cost: float) -> tuple[float, float]:
        """The slope and the promised fall at which to stop: a flat slope can be a long one."""
        if not self.curvature.is_small:
            # With many rows a weight, the data fixes the weights closely, and few steps do too.
            crowding = 2 * self.weights.size / len(self.loss.X)
            return tol, tol * min(max(cost, 1e-4), max(crowding**2, 1e-3))
        # Further digits cost next to nothing here, least of all by Newton steps.
        power = 2 if self.curvature.is_cheap else 1.75
        return tol * math.sqrt(cost + 1e-4), tol**power * max(cost, 0.1)

    def _solve(self, penalty: Array, tol: float, max_iter: int) -> Solution:
        def visit(weights: Array) -> Point:
            loss, gradient = self.loss.evaluate(weights)
            pull = penalty * weights
            return Point(weights, loss + 0.5 * (pull @ weights), gradient + pull)

        here, memory, curvature = visit(self.weights), _Memory(self.weights.size), self.curvature
        curvature.penalise(penalty)
        is_newton, sizes = curvature.is_cheap, curvature.sizes
        promises: list[float] = []
        for iteration in range(1, max_iter + 1):
            steepest, negligible = self._limits(tol, here.cost)
            flat = np.abs(here.gradient / sizes).max() <= steepest
            if self.gives_up and len(promises) > 4 and steps_to(negligible, promises) > max_iter:
                break
            may_renew = is_newton or (promises and not flat)
            if may_renew and curvature.renew(promises, negligible):
                memory.count, promises = 0, []
            step = memory.step(here.gradient, curvature.divide)
            promised = -float(step @ here.gradient)
            if (flat and promised <= negligible) or promised <= _ROUNDING**2 * here.cost:
                # A last step that promises this little needs no checking.
                self.weights = here.weights + step if promised < 1e-5 * here.cost else here.weights
                return Solution(self.weights, iteration, True)
            there = backtrack(visit, here, step, promised)
            if there is None:
                return Solution(here.weights, iteration, False)
            if not is_newton:
                memory.add(here, there)
                promises.append(promised)
            here, self.weights = there, there.weights
        return Solution(here.weights, max_iter, False)
