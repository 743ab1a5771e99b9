"""Gradient descent for linear models: on all rows, on mini-batches or row by row."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self, cast

import numpy as np

from sevenfold.core.chance import shuffle
from sevenfold.core.intrinsics import pointers, prefetch_rows
from sevenfold.core.jit import borrowing_reduction
from sevenfold.core.losses import logistic
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, generator, kernel_ready
from sevenfold.linear.log_loss import LogLoss
from sevenfold.linear.objectives import Objective, spread_rows
from sevenfold.linear.products import ROWS_AHEAD, design
from sevenfold.optim.descent import (
    Evaluate,
    Minimum,
    Walk,
    descend,
    minimize_with_scipy,
    remembering,
)
from sevenfold.optim.rules import RULES, Rule, make_rule, update
from sevenfold.optim.steps import largest_eigenvalue, usual_rate

DESCENT_SOLVERS = ("gd", "cg", *RULES)

# By default a pass goes this many times the way to the minimum, where the curvature is average.
_BATCH_STEPS_A_PASS = 1.5


@borrowing_reduction
def _train_pass(
    X: Array,
    targets: Array,
    shares: Array,
    order: Array,
    origin: Array,
    gains: Array,
    decay: Array,
    is_log_loss: bool,
    batch_size: int,
    rule: Rule,
    weights: Array,
    state: Array,
    step: int,
    rate: float,
    staged: Array,
    slopes: Array,
    gradient: Array,
) -> int:
    """One pass over the rows in `order`, as (x - origin) * gains; returns the new step count.

    The last of `gains` is the input of the intercept. `targets` are class codes under the log loss.
    Rows count equally if `shares` is empty.
    """
    n_rows, n_features, n_outputs = len(order), X.shape[1], len(slopes)
    width, in_batch, per_row = n_features + 1, 0, 0.0
    table, sums = weights.reshape(n_outputs, width), gradient.reshape(n_outputs, width)
    for first in range(0, n_rows, len(staged)):
        count = min(len(staged), n_rows - first)
        coming = order[first + count : first + 2 * count]
        prefetch_rows(pointers((X,))[0], n_features, coming)
        prefetch_rows(pointers((targets,))[0], 1, coming)
        for i in range(count):
            row = np.uintp(order[first + i])
            for j in range(n_features):
                staged[i, j] = (X[row, j] - origin[j]) * gains[j]
            staged[i, n_features] = gains[n_features]
            staged[i, width] = targets[row]
            staged[i, width + 1] = shares[row] * n_rows if len(shares) else 1.0
        for i in range(count):
            target, highest = staged[i, width], -math.inf
            for k in range(n_outputs):
                score = 0.0
                for j in range(width):
                    score += staged[i, j] * table[k, j]
                slopes[k] = score
                highest = score if score > highest else highest
            if n_outputs == 1:
                slopes[0] = (logistic(slopes[0]) if is_log_loss else slopes[0]) - target
            else:
                total = 0.0
                for k in range(n_outputs):
                    slopes[k] = math.exp(slopes[k] - highest)
                    total += slopes[k]
                for k in range(n_outputs):
                    slopes[k] = slopes[k] / total - (k == target)
            if in_batch == 0:
                per_row = 1 / min(batch_size, n_rows - first - i)
            for k in range(n_outputs):
                slope = slopes[k] * staged[i, width + 1] * per_row
                if in_batch == 0:
                    for j in range(width):
                        sums[k, j] = slope * staged[i, j] + decay[j] * table[k, j]
                else:
                    for j in range(width):
                        sums[k, j] += slope * staged[i, j]
            in_batch += 1
            if in_batch == batch_size or first + i == n_rows - 1:
                step, in_batch = step + 1, 0
                update(rule, weights, gradient, state, step, rate)
    return step


@dataclass(frozen=True)
class Descent:
    """An estimator's settings for gradient descent."""

    solver: str
    learning_rate: float | None
    schedule: str
    batch_size: int | None
    momentum: float
    max_iter: int
    tol: float | Literal["auto"] | None
    random_state: Seed

    @classmethod
    def of(cls, estimator: Any) -> Self:
        return cls(*(getattr(estimator, name) for name in cls.__annotations__))

    def run(self, objective: Objective, targets: Array, l2: float) -> Minimum:
        """Descend from zero on the objective plus l2 |coef|^2 / 2; weights in its own form."""
        frame = _Frame(objective, l2, standardise=self.learning_rate is None)
        evaluate, start = remembering(frame.evaluate), objective.per_weight(0.0, 0.0)
        n_rows, batch_size = len(targets), self._rows_a_step(len(targets))
        # The sample's own noise is about weights / rows of the cost; noisy steps stop below it.
        enough = 1e-10 if batch_size == n_rows else min(max(1e-3, len(start) / n_rows / 10), 5e-3)
        tol = enough if self.tol == "auto" else self.tol
        if self.solver == "cg":
            found = minimize_with_scipy(evaluate, start, "cg", self.max_iter, tol)
            return found._replace(weights=frame.to_objective(found.weights))

        rule = make_rule("sgd" if self.solver == "gd" else self.solver, momentum=self.momentum)
        if batch_size < n_rows:
            make_pass = frame.passes(targets, batch_size, generator(self.random_state))
        else:
            make_pass = partial(_full_step, evaluate)

        usual_step, stable_step = frame.step_sizes(batch_size)
        rate, schedule = self.learning_rate, self.schedule
        if schedule == "auto":
            schedule = "success" if rate is None else "constant"
        if rate is None:
            gentler = _BATCH_STEPS_A_PASS * batch_size / n_rows
            if self.solver in ("momentum", "nesterov") and batch_size < n_rows:
                stable_step, gentler = (x * (1 - self.momentum) for x in (stable_step, gentler))
            rate = usual_rate(rule, min(stable_step, gentler * usual_step))
        found = descend(
            Walk.start(rule, start),
            make_pass,
            frame.cost if batch_size < n_rows else lambda weights: evaluate(weights)[0],
            rate=rate,
            schedule=schedule,
            max_iter=self.max_iter,
            tol=tol,
            safe=stable_step,
        )
        return Minimum(frame.to_objective(found.weights), found.costs, found.converged or not tol)

    def _rows_a_step(self, n_rows: int) -> int:
        if self.batch_size is None or self.solver == "cg":
            return 1 if self.solver == "sgd" else n_rows
        check_number("batch_size", self.batch_size, at_least=1, whole=True)
        return min(int(self.batch_size), n_rows)


def _full_step(evaluate: Evaluate, walk: Walk, rate: float) -> None:
    walk.step(evaluate(walk.weights)[1], rate)


def total_curve(runs: Sequence[Minimum]) -> tuple[Array, int]:
    """The summed cost curve of separately trained outputs, and the most passes of any."""
    length = max(len(run.costs) for run in runs)
    curves = [run.costs.take(range(length), mode="clip") for run in runs]
    return np.sum(curves, axis=0), length - 1


class _Frame:
    """The coordinates that descent works in: the columns as given, or standardised."""

    def __init__(self, objective: Objective, l2: float, standardise: bool) -> None:
        self.objective = objective
        self.origin = objective.origin if standardise else np.zeros_like(objective.origin)
        # The penalty counts as spread, or it would make a narrow column the steepest of all.
        spread = np.sqrt(objective.scale**2 + l2 / objective.steepest)
        gains = 1 / spread if standardise else np.ones_like(spread)
        self.gains = np.append(gains, float(objective.has_intercept))
        self.decay = np.append(l2 * gains**2, 0.0)
        self.offset = objective.origin - self.origin
        self.is_shifted = self.offset.any()

    def to_objective(self, weights: Array) -> Array:
        table = weights.reshape(-1, len(self.gains)) * self.gains
        if self.is_shifted:
            table[:, -1] += table[:, :-1] @ self.offset
        return table.ravel()

    def cost(self, weights: Array) -> float:
        pull = weights.reshape(-1, len(self.gains)) * self.decay
        return self.objective.evaluate(self.to_objective(weights))[0] + 0.5 * np.vdot(pull, weights)

    def evaluate(self, weights: Array) -> tuple[float, Array]:
        loss, gradient = self.objective.evaluate(self.to_objective(weights))
        table = gradient.reshape(-1, len(self.gains))
        table[:, :-1] += table[:, -1:] * self.offset
        pull = (weights.reshape(table.shape) * self.decay).ravel()
        return loss + 0.5 * float(pull @ weights), (table * self.gains).ravel() + pull

    def passes(
        self, targets: Array, batch_size: int, rng: np.random.Generator
    ) -> Callable[[Walk, float], None]:
        """A function that makes one pass in small steps, each time in a new order."""
        objective, order = self.objective, np.arange(len(targets))
        shares = objective.shares if np.ptp(objective.shares) else np.empty(0)
        data = objective.X, kernel_ready(targets), shares, order
        setting = self.origin, self.gains, self.decay, isinstance(objective, LogLoss), batch_size
        train = partial(cast(Callable[..., int], _train_pass), *data, *setting)
        n_outputs, width = objective.n_outputs, len(self.gains)
        room = np.empty((ROWS_AHEAD, width + 2)), np.empty(n_outputs), np.empty(n_outputs * width)
        seeds = itertools.count(int(rng.integers(2**62)))

        def make_pass(walk: Walk, rate: float) -> None:
            shuffle(order, next(seeds))
            walk.steps = train(walk.rule, walk.weights, walk.state, walk.steps, rate, *room)

        return make_pass

    def step_sizes(self, batch_size: int) -> tuple[float, float]:
        """The step for the average curvature, and a safe one for `batch_size` rows at a time."""
        objective, n_rows = self.objective, len(self.objective.X)
        sample = spread_rows(n_rows)
        X, weights = objective.X.take(sample, axis=0), objective.shares[sample] * n_rows
        rows = design(X, self.origin, weights)
        rows *= self.gains
        squares = np.einsum("ij,ij->i", rows, rows)
        average = squares.sum() / len(rows) / min(rows.shape)
        steepest = largest_eigenvalue(rows, intercept=False)
        steepest += squares.max() * (1 / batch_size - 1 / n_rows)
        usual, safe = (
            1 / ((objective.steepest * each + self.decay.max()) or 1.0)
            for each in (average, steepest)
        )
        return usual, safe
