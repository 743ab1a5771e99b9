"""Training by an update rule: the step and its schedule, around the compiled epochs."""

import math
from typing import NamedTuple

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array
from sevenfold.core.types import Array
from sevenfold.neural.course import Course
from sevenfold.neural.epochs import Progress, Regime, run_epochs
from sevenfold.neural.examples import thinned
from sevenfold.neural.objective import BLOCK_ROWS, Objective
from sevenfold.neural.settings import Settings
from sevenfold.optim import rules
from sevenfold.optim.steps import diverged, safe_step, success_rule

# Control returns to Python, and so to Ctrl-C, after about this many uses of a weight.
_WORK_A_CALL = 2**31
_RUNAWAY = 1e6
_NEVER = 2**62
# The schedule "adaptive" divides a step that has stalled by 5, until it is this small.
_SMALLEST_STEP = 1e-6
# These rules divide the gradient by more than Adam does, so they need a larger step.
_STEP_RATIOS = {rules.ADAGRAD: 30, rules.ADAMAX: 3}


class NetworkDescent(NamedTuple):
    """Where descent stands, so that `partial_fit` can go on from there."""

    memory: Array
    rate: float
    seed: int
    epochs: int = 0
    steps: int = 0

    def check_state(self) -> None:
        require_array(self.memory, "the optimiser's memory", np.float32, 3, None)
        require(self.epochs >= 0 and self.steps >= 0, "the number of steps")


def begin(objective: Objective, settings: Settings, rng: np.random.Generator) -> NetworkDescent:
    rate = _first_step(objective, settings)
    return NetworkDescent(rules.new_state(objective.start), rate, int(rng.integers(_NEVER)))


def descend(course: Course, state: NetworkDescent) -> NetworkDescent:
    """Run epochs until the course's last checkpoint, or until training stalls."""
    objective, settings = course.objective, course.settings
    examples, schedule = objective.examples, settings.learning_rate
    if state.memory.shape[1] != len(objective.start):
        raise InputError("The network has changed its shape since the last partial_fit")
    weights, rows, gradient = objective.start.copy(), examples.rows.copy(), 0 * objective.start
    memory, rate = state.memory * objective.free, state.rate
    regime, rule = _regime(settings, len(rows), state.seed), _rule(settings)
    buffers = objective.buffers(regime.batch_size, regime.dropout > 0)
    progress = Progress(state.epochs, state.steps)
    watched = settings.early_stopping or settings.verbose or schedule == "success"
    stretch = 1 if watched else _WORK_A_CALL // (len(rows) * len(weights)) + 1
    last_cost = objective.cost(weights) if schedule == "success" else math.nan

    while course.epochs_to_checkpoint:
        costs = np.empty(min(stretch, course.epochs_to_checkpoint))
        before, weights_before = progress, weights.copy() if schedule == "success" else weights
        progress = run_epochs(
            examples.inputs, examples.targets, examples.weights, rows,
            objective.design, objective.decay, objective.free, buffers, gradient,
            regime, rule, rate, weights, memory, progress, costs,
        )  # fmt: skip
        curve = costs[: progress.epochs - before.epochs].tolist()
        if schedule == "success":
            cost = objective.cost(weights)
            rate = success_rule(rate, cost <= last_cost)
            if cost <= last_cost:
                last_cost = cost
            else:  # the memory goes too, or the same momentum would carry the next step uphill
                weights, progress = weights_before, before._replace(epochs=progress.epochs, steps=0)
                memory[:] = 0
            curve = [last_cost]
        ceiling = _RUNAWAY * (1 + abs((course.costs or curve)[0]))
        if not (abs(curve[-1]) < ceiling and np.isfinite(weights).all()):
            raise _runaway(settings, progress.epochs, rate)
        course.note(weights, curve)
        if course.stalled or progress.stale > regime.patience:
            if schedule != "adaptive" or rate <= _SMALLEST_STEP:
                break
            rate, progress, course.stale = rate / 5, progress._replace(stale=0), 0
    return NetworkDescent(memory, rate, state.seed, progress.epochs, progress.steps)


def _regime(settings: Settings, n_rows: int, seed: int) -> Regime:
    return Regime(
        settings.batch_rows(n_rows),
        bool(settings.shuffle),
        float(settings.noise),
        float(settings.dropout),
        float(settings.power_t) if settings.learning_rate == "invscaling" else 0.0,
        float(settings.tol),
        _NEVER if settings.early_stopping else int(min(settings.n_iter_no_change, _NEVER)),
        seed,
    )


def _rule(settings: Settings) -> rules.Rule:
    plain = settings.solver in ("momentum", "nesterov")
    return rules.make_rule(
        settings.solver,
        momentum=settings.momentum if plain else settings.beta_1,
        square_decay=settings.beta_2,
        epsilon=settings.epsilon,
    )


def _first_step(objective: Objective, settings: Settings) -> float:
    if settings.learning_rate_init != "auto":
        return float(settings.learning_rate_init)
    rule = _rule(settings)
    if rule.code > rules.NESTEROV:
        usual = settings.usual_step
        return 1.0 if rule.code == rules.ADADELTA else usual * _STEP_RATIOS.get(rule.code, 1)
    # To each layer the network is a linear model of that layer's inputs, and the layers'
    # curvatures add up. One row's own length bounds what a small batch adds to each.
    examples, curvature = objective.examples, 0.0
    rows = thinned(examples.rows, BLOCK_ROWS)
    values = examples.scaled(rows)
    batch_rows = settings.batch_rows(len(examples.rows))
    for layer in objective.layers:
        curvature += 1 / safe_step(values) + (1 + np.vdot(values, values) / len(rows)) / batch_rows
        values = layer.activated(layer.sums(values))
    keeps = 0.0 if rule.code == rules.SGD else rule.momentum
    return float(math.sqrt(1 - keeps) / curvature)


def _runaway(settings: Settings, epoch: int, rate: float) -> InputError:
    if settings.alpha < 0:
        return InputError(f"The weights grew without bound under alpha={settings.alpha:g}")
    return diverged(epoch, rate)
