"""The lasso and the elastic net for any objective: coordinate descent inside Newton steps."""

import math

import numpy as np

from sevenfold.core.jit import kernel
from sevenfold.core.types import Array
from sevenfold.linear.newton import Point, Solution, backtrack
from sevenfold.linear.objectives import Objective

_MOST_SWEEPS = 500
_FEWEST_ENTERING = 16
_STAGE_RATIO = 5


@kernel
def _descend_coordinates(
    hessian: Array, gradient: Array, weights: Array, l1: Array, enough: Array
) -> None:
    """Minimise a quadratic plus sum(l1 * |weights|), until no slope exceeds `enough`."""
    for _ in range(_MOST_SWEEPS):
        settled = True
        for j in range(len(weights)):
            curvature = hessian[j, j]
            pull = curvature * weights[j] - gradient[j]
            excess = abs(pull) - l1[j]
            best = math.copysign(excess / curvature, pull) if excess > 0 else 0.0
            move = best - weights[j]
            if move != 0:
                weights[j] = best
                for other in range(len(weights)):
                    gradient[other] += move * hessian[j, other]
                if abs(move) * curvature > enough[j]:
                    settled = False
        if settled:
            return


def solve_sparse(
    objective: Objective, start: Array, l1: float, l2: float, tol: float, max_iter: int
) -> Solution:
    """Minimise the objective plus l1 |coef|_1 + l2 |coef|^2 / 2.

    On a wide table, a leap to a weak penalty would let in more columns than there are rows, and
    sorting those out is slow. So stronger penalties are roughly solved first.
    """
    spent, (n_rows, n_features) = 0, objective.X.shape
    if n_features > n_rows:
        slopes = objective.evaluate(start)[1] * objective.per_weight(1.0, 0.0)
        stage, unit = np.abs(slopes).max(), objective.scale.max() * objective.score_size
        while (stage := stage / _STAGE_RATIO) > _STAGE_RATIO * l1 and stage > tol * unit:
            rough = max(tol, 0.1 * stage / unit)
            start, n_iter, _ = _solve(objective, start, stage, l2, rough, (max_iter - spent) // 2)
            spent += n_iter
    found = _solve(objective, start, l1, l2, tol, max_iter - spent)
    return found._replace(n_iter=spent + found.n_iter)


def _solve(
    objective: Objective, start: Array, l1: float, l2: float, tol: float, max_iter: int
) -> Solution:
    """Each step works on the weights in use and the few that most want to join them, so its cost
    follows the size of the model rather than the width of the table.
    """
    lasso, ridge = objective.per_weight(l1, 0.0), objective.per_weight(l2, 0.0)
    scales = objective.per_weight(objective.scale, 1.0)
    sizes = scales * objective.score_size

    def visit(weights: Array) -> Point:
        loss, gradient = objective.evaluate(weights)
        pull = ridge * weights
        cost = loss + 0.5 * (pull @ weights) + lasso @ np.abs(weights)
        # A perfect fit's cost is all rounding error, so compare costs on the scale of the target.
        return Point(weights, cost + objective.score_size**2, gradient + pull)

    here = visit(start)
    for iteration in range(1, max_iter + 1):
        used = (here.weights != 0) | (lasso == 0)
        slopes = np.abs(here.gradient + lasso * np.sign(here.weights))
        slopes = np.where(used, slopes, slopes - lasso) / sizes
        steepest = slopes.max()
        if steepest <= tol:
            return Solution(here.weights, iteration, True)
        entering = np.flatnonzero(~used & (slopes > 0))
        room = max(_FEWEST_ENTERING, int(used.sum()))
        if len(entering) > room:
            entering = entering[np.argpartition(-slopes[entering], room)[:room]]
        used[entering] = True
        entries = np.flatnonzero(used)
        hessian = objective.hessian(entries)
        hessian.flat[:: len(entries) + 1] += ridge[entries] + 1e-11 * scales[entries] ** 2
        old, new, penalties = here.weights[entries], here.weights[entries], lasso[entries]
        enough = max(0.05 * steepest, 0.1 * tol) * sizes[entries]
        _descend_coordinates(hessian, here.gradient[entries], new, penalties, enough)
        step = np.zeros_like(start)
        step[entries] = new - old
        promised = penalties @ (np.abs(old) - np.abs(new)) - step @ here.gradient
        there = backtrack(visit, here, step, promised)
        if there is None:
            return Solution(here.weights, iteration, False)
        here = there
    return Solution(here.weights, max_iter, False)
