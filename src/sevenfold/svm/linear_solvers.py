"""Four ways to minimise  penalty(w) + sum of costs[i] * loss(1 - signs[i] * X[i].w)."""

import math
from typing import NamedTuple

import numpy as np

from sevenfold.core.chance import random_seed, shuffle
from sevenfold.core.jit import reduction
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.optim.descent import Walk, descend
from sevenfold.optim.rules import MOMENTUM, NESTEROV, Rule, update
from sevenfold.optim.steps import usual_rate


class Hinges(NamedTuple):
    """One class against the rest. The loss is the shortfall from the margin, or its square."""

    X: Array
    signs: Array
    costs: Array
    squared: bool

    def shortfalls(self, weights: Array) -> Array:
        return 1 - self.signs * (self.X @ weights)

    def loss(self, weights: Array) -> float:
        short = np.maximum(self.shortfalls(weights), 0)
        return self.costs @ (short * short if self.squared else short)


class Line(NamedTuple):
    weights: Array
    n_iter: int
    converged: bool


def by_newton(problem: Hinges, tol: float, max_iter: int) -> Line:
    """For the squared loss, which is quadratic until a row enters or leaves the margin."""
    X, signs, costs, _ = problem
    weights, short = np.zeros(X.shape[1]), np.ones(len(X))
    hessian, counted = np.eye(X.shape[1]), np.zeros(len(X), bool)
    for iteration in range(1, max_iter + 1):
        inside = short > 0
        entered, left = np.flatnonzero(inside > counted), np.flatnonzero(inside < counted)
        if len(left) > np.count_nonzero(inside):  # quicker to start afresh
            hessian, entered, left = np.eye(X.shape[1]), np.flatnonzero(inside), left[:0]
        hessian += 2 * (_moments(X, entered, costs) - _moments(X, left, costs))
        counted, pull = inside, costs * short * inside
        gradient = weights - 2 * ((signs * pull) @ X)
        # The factor keeps the system regular when huge columns drown the penalty.
        direction = -np.linalg.solve(hessian + np.diag(1e-14 * hessian.diagonal()), gradient)
        slopes = signs * (X @ direction)
        along, length = float(weights @ direction), float(direction @ direction)
        size = _best_step(short, slopes, costs, along, length)
        fall, objective = -size * (gradient @ direction) / 2, weights @ weights / 2 + pull @ short
        weights += size * direction
        short -= size * slopes
        if not fall > tol**2 * objective:
            return Line(weights, iteration, True)
    return Line(weights, max_iter, False)


def _moments(X: Array, rows: Array, costs: Array) -> Array:
    total = np.zeros((X.shape[1], X.shape[1]))
    for block in row_blocks(len(rows), 2048):
        part = X.take(rows[block], axis=0)
        part *= np.sqrt(costs[rows[block], None])
        total += part.T @ part
    return total


@reduction
def _best_step(short: Array, slopes: Array, costs: Array, along: float, length: float) -> float:
    """The minimum along a line, where the derivative is piecewise linear and increasing."""
    size, low, high = 1.0, 0.0, math.inf
    for _ in range(30):
        first, second = along + size * length, length
        for i in range(len(short)):
            left = short[i] - size * slopes[i]
            factor = 2 * costs[i] * slopes[i] * (left > 0)
            first -= factor * left
            second += factor * slopes[i]
        if not abs(first) > 1e-3 * second * size:
            break
        low, high = (low, size) if first > 0 else (size, high)
        size -= first / second
        size = size if low < size < high else (low + high) / 2
    return size


def by_dual_descent(problem: Hinges, tol: float, max_iter: int, rng: np.random.Generator) -> Line:
    """Coordinate descent on the dual (Hsieh and others), with shrinking."""
    X, signs, costs, squared = problem
    order = np.flatnonzero(costs)
    ridge = np.divide(0.5 * squared, costs, out=np.zeros(len(X)), where=costs > 0)
    upper = np.full(len(X), np.inf) if squared else costs
    # What a visit needs of a row lies in one cache line.
    curvature = np.einsum("ij,ij->i", X, X) + ridge
    table = np.column_stack([np.zeros(len(X)), signs, ridge, upper, curvature])
    weights, extremes = np.zeros(X.shape[1]), np.array([-np.inf, np.inf])
    # A pass over few rows is cheap, so the limit counts visits and not passes.
    visits, allowed, n_active = 0, max_iter * len(order), len(order)
    while visits < allowed and n_active > 0:
        budget, seed = min(allowed - visits, 2 * len(order) + 10_000), int(rng.integers(2**62))
        made, n_active = _sweep(X, table, order, n_active, weights, extremes, tol, budget, seed)
        visits += made
        # The hinge's slopes settle long after its objective, which the dual's value bounds.
        dual = table[:, 0].sum() - weights @ weights / 2
        if not squared and weights @ weights / 2 + problem.loss(weights) <= (1 + tol) * dual:
            n_active = 0
    return Line(weights, min(-(-visits // len(order)), max_iter), n_active == 0)


@reduction
def _sweep(
    X: Array,
    table: Array,
    order: Array,
    n_active: int,
    weights: Array,
    extremes: Array,
    tol: float,
    budget: int,
    seed: int,
) -> tuple[int, int]:
    """Make passes for about `budget` visits. Return them and the rows in play, 0 if solved."""
    visits = 0
    while visits < budget:
        shuffle(order[:n_active], random_seed(seed, visits))
        visits += n_active
        whole, lowest, highest = n_active == len(order), 0.0, 0.0
        for place in range(n_active - 1, -1, -1):
            i = order[place]
            coef, sign, upper = table[i, 0], table[i, 1], table[i, 3]
            score = 0.0
            for k in range(len(weights)):
                score += weights[k] * X[i, k]
            slope = sign * score - 1 + table[i, 2] * coef
            if (coef == 0 and slope >= 0) or (coef == upper and slope <= 0):
                if slope > extremes[1] or slope < extremes[0]:
                    n_active -= 1
                    order[place], order[n_active] = order[n_active], i
                continue
            lowest, highest = min(lowest, slope), max(highest, slope)
            table[i, 0] = min(max(coef - slope / table[i, 4], 0.0), upper)
            move = (table[i, 0] - coef) * sign
            for k in range(len(weights)):
                weights[k] += move * X[i, k]
        extremes[0] = lowest if lowest < 0 else -math.inf
        extremes[1] = highest if highest > 0 else math.inf
        if highest - lowest <= tol:
            if whole:
                return visits, 0
            n_active, extremes[0], extremes[1] = len(order), -math.inf, math.inf
    return visits, n_active


def by_subgradient(
    problem: Hinges,
    tol: float,
    max_iter: int,
    rng: np.random.Generator,
    rule: Rule,
    rate: float | None,
    batch_size: int,
) -> Line:
    """Mini-batch steps. Each pass ends at the mean of its steps, which cancels their noise."""
    X, costs = problem.X, problem.costs
    decay, shares = 1 / costs.sum(), costs / costs.mean()
    steepest = (1 + problem.squared) * (shares @ np.einsum("ij,ij->i", X, X)) / len(X)
    safe = 1 / (steepest / math.sqrt(min(batch_size, len(X))) + decay)
    if rule.code in (MOMENTUM, NESTEROV):  # which repeat each step 1 / (1 - momentum) times
        safe *= 1 - rule.momentum
    gradient, best, lowest = np.empty(X.shape[1]), np.zeros(X.shape[1]), math.inf

    def make_pass(walk: Walk, rate: float) -> None:
        mean, order = np.zeros(X.shape[1]), rng.permutation(len(X))
        rows = X, problem.signs, shares, problem.squared, order, batch_size
        walk.steps = _pass(
            *rows, decay, rule, rate, walk.weights, walk.state, walk.steps, gradient, mean
        )
        walk.weights = mean

    def lowest_cost(weights: Array) -> float:
        """Sub-gradient steps need not descend, so progress is that of the best point so far."""
        nonlocal best, lowest
        cost = weights @ weights / 2 + problem.loss(weights)
        if cost < lowest:
            best, lowest = weights.copy(), cost
        return lowest if cost <= costs.sum() else cost  # worse than no weights at all: no progress

    found = descend(
        Walk.start(rule, np.zeros(X.shape[1])),
        make_pass,
        lowest_cost,
        rate=usual_rate(rule, safe) if rate is None else rate,
        schedule="invscaling",
        max_iter=max_iter,
        tol=tol,
        safe=safe,
    )
    return Line(best, len(found.costs) - 1, found.converged)


@reduction
def _pass(
    X: Array,
    signs: Array,
    shares: Array,
    squared: bool,
    order: Array,
    batch_size: int,
    decay: float,
    rule: Rule,
    rate: float,
    weights: Array,
    state: Array,
    step: int,
    gradient: Array,
    mean: Array,
) -> int:
    for start in range(0, len(X), batch_size):
        stop = min(start + batch_size, len(X))
        for k in range(len(weights)):
            gradient[k] = decay * weights[k]
        for place in range(start, stop):
            i = order[place]
            score = 0.0
            for k in range(len(weights)):
                score += weights[k] * X[i, k]
            short = max(1 - signs[i] * score, 0.0)
            pull = (2 * short if squared else short > 0) * shares[i] * signs[i] / (stop - start)
            for k in range(len(weights)):
                gradient[k] -= pull * X[i, k]
        step += 1
        update(rule, weights, gradient, state, step, rate)
        for k in range(len(weights)):
            mean[k] += weights[k] * ((stop - start) / len(X))
    return step


def with_l1_penalty(problem: Hinges, tol: float, max_iter: int) -> Line:
    """For the squared loss. A weight is the difference of two parts bounded below by zero."""
    from scipy.optimize import Bounds, minimize

    X, signs, costs, _ = problem
    units = 1 / np.sqrt(1 + 2 * np.einsum("ij,ij,i->j", X, X, costs))  # evens out the curvature

    def objective(parts: Array) -> tuple[float, Array]:
        up, down = parts.reshape(2, -1) * units
        short = np.maximum(problem.shortfalls(up - down), 0)
        slope = -2 * ((costs * signs * short) @ X)
        value = up.sum() + down.sum() + costs @ (short * short)
        return value, np.concatenate([(1 + slope) * units, (1 - slope) * units])

    options = {"maxiter": max_iter, "ftol": tol**2, "gtol": 0}
    start, bounds = np.zeros(2 * X.shape[1]), Bounds(0, np.inf)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    up, down = found.x.reshape(2, -1) * units
    return Line(up - down, max(found.nit, 1), found.status != 1)
