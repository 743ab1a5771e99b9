"""The loop around the update rules, and the minimisation of a function of one's own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_choice, check_number, generator
from sevenfold.optim.rules import RULES, Rule, make_rule, new_state, update
from sevenfold.optim.steps import diverged, success_rule, usual_rate

Evaluate: TypeAlias = Callable[[Array], tuple[float, Array]]

SCHEDULES = ("constant", "success", "invscaling")
SCIPY_METHODS = {"cg": "CG", "lbfgs": "L-BFGS-B"}

_RUNAWAY = 1e6  # a cost this many times the size of the first one is not coming back
_PATIENCE = 5  # momentum and noise can leave the cost level for a pass by chance


class Minimum(NamedTuple):
    """Where a search ended: `costs[0]` is the cost at the start, `costs[t]` after pass t."""

    weights: Array
    costs: Array
    converged: bool


@dataclass
class Walk:
    """Descent in progress: flat weights, the rule's memory and the number of steps made."""

    rule: Rule
    weights: Array
    state: Array
    steps: int = 0

    @classmethod
    def start(cls, rule: Rule, weights: Array) -> "Walk":
        return cls(rule, weights, new_state(weights))

    def step(self, gradient: Array, rate: float) -> None:
        self.steps += 1
        update(self.rule, self.weights, gradient, self.state, self.steps, rate)


def remembering(evaluate: Evaluate) -> Evaluate:
    """`evaluate`, but a step from the weights just costed reuses the gradient found with it."""
    last: dict[bytes, tuple[float, Array]] = {}

    def remembered(weights: Array) -> tuple[float, Array]:
        key = weights.tobytes()
        if key not in last:
            last.clear()
            last[key] = evaluate(weights)
        return last[key]

    return remembered


def descend(
    walk: Walk,
    make_pass: Callable[[Walk, float], None],
    cost_of: Callable[[Array], float],
    *,
    rate: float,
    schedule: str,
    max_iter: int,
    tol: float | None,
    safe: float | None = None,
) -> Minimum:
    """Call `make_pass(walk, rate)` until the cost is level, `max_iter` times at most.

    Level is a change under `tol` times the cost, and under `tol` times its fall so far.
    `safe` is a step known to converge, to be suggested if this one does not.
    """
    check_choice("schedule", schedule, SCHEDULES)
    check_number("learning_rate", rate, above=0)
    _check_limits(max_iter, tol)
    rate, costs, level_passes = float(rate), [_first_cost(cost_of(walk.weights))], 0
    ceiling = costs[0] + _RUNAWAY * (abs(costs[0]) or 1.0)
    with np.errstate(over="ignore", invalid="ignore"):  # reported below, with its cause
        for epoch in range(1, max_iter + 1):
            before = walk.weights.copy()
            make_pass(walk, rate / math.sqrt(epoch) if schedule == "invscaling" else rate)
            cost = cost_of(walk.weights)
            level_passes = level_passes + 1 if _is_level(costs, cost, tol) else 0
            if schedule == "success":
                rate = success_rule(rate, cost <= costs[-1])
                if not cost <= costs[-1]:
                    # The memory goes too: the same momentum would carry the next step uphill.
                    walk.weights, walk.state, walk.steps = before, new_state(before), 0
                    cost = costs[-1]
            if not (-math.inf < cost < ceiling and np.isfinite(walk.weights).all()):
                raise diverged(epoch, rate, safe)
            costs.append(cost)
            if level_passes == _PATIENCE:
                break
    if _has_run_away(costs):
        raise diverged(len(costs) - 1, rate, safe)
    return Minimum(walk.weights, np.array(costs), level_passes == _PATIENCE)


def _has_run_away(costs: list[float]) -> bool:
    """Whether the cost is above its start and still climbing, or has settled at twice as much."""
    rises = np.array(costs[1:][-2 * _PATIENCE :]) - costs[0]
    climbing = rises[0] > 0 and (np.diff(rises) > 0).all()
    return len(rises) >= _PATIENCE and bool(climbing or rises.min() > abs(costs[0]))


def _is_level(costs: list[float], cost: float, tol: float | None) -> bool:
    if tol is None:
        return False
    fall = costs[0] - min(cost, costs[-1])
    # A cost that heads for zero is measured against a sliver of its fall instead.
    return abs(cost - costs[-1]) <= tol * min(fall, abs(costs[-1]) + 1e-6 * fall)


def _check_limits(max_iter: int, tol: float | None) -> None:
    check_number("max_iter", max_iter, at_least=1, whole=True)
    if tol is not None:
        check_number("tol", tol, at_least=0)


def _first_cost(cost: float) -> float:
    if not math.isfinite(cost):
        raise InputError(f"The cost at the start is {cost}, so there is no slope to descend")
    return cost


def minimize(
    function: Callable[..., tuple[float, Any]],
    start: Any,
    method: str | Rule = "lbfgs",
    *,
    learning_rate: float | None = None,
    schedule: str = "constant",
    n_rows: int | None = None,
    batch_size: int | None = None,
    max_iter: int = 1000,
    tol: float | None = 1e-10,
    random_state: Seed = None,
) -> Minimum:
    """Minimise a function whose gradient is known.

    Parameters
    ----------
    function : callable
        `function(weights)` gives the cost and its gradient. With `n_rows` it is called as
        `function(weights, rows)` and gives their means over those rows.
    start : array-like
        The first weights, of any shape.
    method : str or Rule, default="lbfgs"
        "lbfgs", "cg", one of `RULES`, or the result of `make_rule` for other constants.
    learning_rate : float, optional
        The step of an update rule. By default 0.01; 0.5 for AdaGrad and 1 for AdaDelta.
    schedule : {"constant", "success", "invscaling"}, default="constant"
        "success" lengthens the step by 7% after a pass that did not raise the cost, and otherwise
        undoes the pass and shortens it by 30%. "invscaling" divides it by the root of the pass.
    n_rows, batch_size : int, optional
        The cost is a mean over `n_rows` rows, and each step uses `batch_size` of them:
        1 for stochastic descent, None for all.
    max_iter : int, default=1000
        The most passes.
    tol : float or None, default=1e-10
        Stop when the cost changes by less than this share. None makes every pass.
    random_state : int, Generator or None
        Seeds the order of the rows.

    Returns
    -------
    Minimum
        `weights`, the curve `costs`, and `converged`.

    Examples
    --------
    >>> def bowl(w):
    ...     return ((w - 3) ** 2).sum(), 2 * (w - 3)
    >>> minimize(bowl, [0.0, 1.0], "nesterov", learning_rate=0.1).weights.round(2)
    array([3., 3.])
    """
    weights = np.array(start, np.float64).ravel()
    shape = np.shape(start)
    if not isinstance(method, Rule):
        check_choice("method", method, (*SCIPY_METHODS, *RULES))
    if n_rows is not None or batch_size is not None:
        check_number("n_rows", n_rows, at_least=1, whole=True)
    if batch_size is not None:
        check_number("batch_size", batch_size, at_least=1, whole=True)
    all_rows = () if n_rows is None else (np.arange(n_rows),)

    def evaluate(flat: Array, *rows: Array) -> tuple[float, Array]:
        cost, gradient = function(flat.reshape(shape).copy(), *(rows or all_rows))
        if np.size(gradient) != flat.size:
            raise InputError(f"The gradient has {np.size(gradient)} values for {flat.size} weights")
        return float(cost), np.array(gradient, np.float64).ravel()

    if method in SCIPY_METHODS:
        found = minimize_with_scipy(evaluate, weights, str(method), max_iter, tol)
        return found._replace(weights=found.weights.reshape(shape))

    rng = generator(random_state)
    on_all_rows = remembering(evaluate)

    def cost_of(flat: Array) -> float:
        return on_all_rows(flat)[0]

    def make_pass(walk: Walk, rate: float) -> None:
        if n_rows is None or batch_size is None:
            walk.step(on_all_rows(walk.weights)[1], rate)
            return
        for rows in np.split(rng.permutation(n_rows), range(batch_size, n_rows, batch_size)):
            walk.step(evaluate(walk.weights, rows)[1], rate)

    rule = method if isinstance(method, Rule) else make_rule(method)
    rate = usual_rate(rule, 0.01) if learning_rate is None else learning_rate
    walk = Walk.start(rule, weights)
    found = descend(
        walk, make_pass, cost_of, rate=rate, schedule=schedule, max_iter=max_iter, tol=tol
    )
    return found._replace(weights=found.weights.reshape(shape))


def minimize_with_scipy(
    evaluate: Evaluate,
    start: Array,
    method: str,
    max_iter: int,
    tol: float | None,
    on_step: Callable[[Array, float], bool] | None = None,
) -> Minimum:
    """Conjugate gradients ("cg") or L-BFGS ("lbfgs") on flat float64 weights.

    `on_step(weights, cost)` is called after each iteration, and ends the search by returning True.
    """
    import scipy.optimize

    _check_limits(max_iter, tol)
    costs = [_first_cost(evaluate(start)[0])]

    def record(intermediate_result: Any) -> None:  # SciPy goes by this parameter's name
        costs.append(intermediate_result.fun)
        if on_step is not None and on_step(intermediate_result.x, costs[-1]):
            raise StopIteration

    result = scipy.optimize.minimize(
        evaluate,
        start,
        jac=True,
        method=SCIPY_METHODS[method],
        tol=tol or 0.0,
        options={"maxiter": max_iter},
        callback=record,
    )
    if not (math.isfinite(result.fun) and np.isfinite(result.x).all()):
        raise InputError("The search ended at an infinite or undefined cost: is there a minimum?")
    return Minimum(result.x, np.array(costs), result.nit < max_iter)
