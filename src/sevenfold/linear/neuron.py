"""Training one sigmoid neuron by the schedule that takes it through the seven classifiers."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sevenfold.core.exponential import exp_of_minus
from sevenfold.core.jit import reduction
from sevenfold.core.types import Array
from sevenfold.optim.rules import SGD, Rule, new_state, update
from sevenfold.optim.steps import diverged, success_rule

CLOSE_TARGETS = (0.49, 0.51)  # the outputs stay where the sigmoid is a straight line
FAR_TARGETS = (0.0, 1.0)  # never reached, so the weights keep growing

# A sigmoid near 1/2 has 1/16 of a linear neuron's curvature: descent diverges at 16 / eigenvalue.
SAFE_RATE = 4.0
_CURVATURE = 1 / 8

_ROUNDS = 60
_SHARPENING = 1.1
_VANISHED_COST = 1e-200
_LONGEST_SQUARED = 1e16  # a reward for long weights would otherwise lengthen them for ever
_SETTLED = 1e-6  # a gradient this small beside the cost has nothing left to gain


@reduction
def _cost(
    rows: Array, start: int, stop: int, weights: Array, decay: float, gradient: Array, work: Array
) -> float:
    """The cost on some rows, scaled up to all of them; its gradient goes into `gradient`.

    `rows` is laid out as in `Neuron`. Unsigned indices let the loops vectorise.
    """
    width, first, last = len(weights), np.uintp(start), np.uintp(stop)
    for i in range(first, last):
        work[i] = 0.0
    for j in range(width):
        weight = weights[j]
        for i in range(first, last):
            work[i] += weight * rows[j, i]
    cost = 0.0
    for i in range(first, last):
        # The output's distance from the correct end: 1 - sigmoid would round to zero.
        odds = exp_of_minus(abs(work[i]))
        likely = 1.0 / (1.0 + odds)
        residual = (likely if work[i] < 0 else odds * likely) - rows[width, i]
        cost += rows[width + 1, i] * residual * residual
        work[i] = rows[width + 1, i] * residual * odds * likely * likely
    to_all = len(work) / (stop - start)
    cost *= to_all
    for j in range(width):
        slope = 0.0
        for i in range(first, last):
            slope += work[i] * rows[j, i]
        pull = decay * weights[j] if j < width - 1 else 0.0
        gradient[j] = 2.0 * (pull - to_all * slope)
        cost += pull * weights[j]
    return cost


@reduction
def _train(
    rows: Array,
    weights: Array,
    rule: Rule,
    state: Array,
    n_updates: int,
    rate: float,
    n_steps: int,
    batch_size: int,
    decay: float,
    growth: float,
    length: float,
    spare: Array,
    work: Array,
) -> tuple[int, float, float]:
    """Make `n_steps` passes over the rows; returns the count of updates, the rate and the cost.

    A `growth` of 0 keeps the rate fixed; any other applies the success rule. A `length` other
    than 0 holds the weights at that length.
    """
    n_rows, width = len(work), len(weights)
    zero = n_rows - n_rows  # a literal 0 would compile `_cost` a second time
    gradient, trial, trial_gradient = spare[0], spare[1], spare[2]
    cost = _cost(rows, zero, n_rows, weights, decay, gradient, work)
    for _ in range(n_steps):
        squared, steepness = 0.0, 0.0
        for j in range(width):
            trial[j], trial_gradient[j] = weights[j], gradient[j]
            squared += weights[j] * weights[j]
            steepness += gradient[j] * gradient[j]
        if abs(cost) < _VANISHED_COST or squared > _LONGEST_SQUARED:
            break
        if n_updates > 0 and steepness < (_SETTLED * cost) ** 2:
            break
        for start in range(0, n_rows, batch_size):
            if batch_size < n_rows:
                stop = min(start + batch_size, n_rows)
                _cost(rows, start, stop, trial, decay, trial_gradient, work)
            n_updates += 1
            update(rule, trial, trial_gradient, state, n_updates, rate)
        if length > 0:
            squared = 0.0
            for j in range(width):
                squared += trial[j] * trial[j]
            for j in range(width):
                trial[j] *= length / math.sqrt(squared)
        trial_cost = _cost(rows, zero, n_rows, trial, decay, trial_gradient, work)
        kept = growth == 0 or trial_cost <= cost
        if growth > 0:
            rate = success_rule(rate, kept, growth)
        if kept:
            cost = trial_cost
            for j in range(width):
                weights[j], gradient[j] = trial[j], trial_gradient[j]
        else:  # the rule's memory would carry the next step uphill too
            n_updates = 0
            for j in range(width):
                state[0, j] = state[1, j] = state[2, j] = 0.0
    return n_updates, rate, cost


class Schedule(NamedTuple):
    """The step counts after which the weights are recorded in each phase; empty if left out."""

    linear: list[int]
    saturating: list[int]
    hardening: list[int]

    @classmethod
    def of(cls, n_steps: int, targets: tuple[float, float] | None, decay: float) -> "Schedule":
        # A decay holds the weights back, and a reward already lengthens them.
        per_round = math.ceil(n_steps / _ROUNDS)
        rounds = [] if decay else [per_round * count for count in range(5, _ROUNDS + 1, 5)]
        if targets is None:
            return cls(_spaced(n_steps, 24), _spaced(math.ceil(n_steps / 3), 16), rounds)
        if targets[1] - targets[0] <= 0.1 + 1e-9 and not decay:
            return cls(_spaced(n_steps, 24), [], [])
        return cls([], _spaced(n_steps, 40), rounds if targets == FAR_TARGETS else [])

    def as_far_as(self, step: float) -> "Schedule":
        """Without most of what follows `step`; the points up to it stay as they are."""
        if not self.linear or step >= self.linear[-1]:
            return self
        return Schedule(self.linear[: bisect_right(self.linear, step) + 1], [], [])

    @property
    def steps(self) -> Array:
        """The number of steps made in all at each recorded point."""
        linear = [*self.linear, self.linear[-1] + 1] if self.linear else []  # and one to settle
        steps = [0, *linear]
        for phase in (self.saturating, self.hardening):
            steps += [steps[-1] + count for count in phase]
        return np.array(steps[1:])


def _spaced(last: int, count: int) -> list[int]:
    return np.unique(np.geomspace(1, last, count).round().astype(int)).tolist()


@dataclass(frozen=True)
class Controls:
    """How to train, in the units of the prepared inputs."""

    schedule: Schedule
    targets: tuple[float, float] | None
    rule: Rule
    rate: float
    safe_rate: float
    growth: float
    decay: float
    batch_size: int


class Neuron:
    """One neuron on inputs (features + 1, rows) whose last row is the bias's constant 1.

    `rows` holds the inputs times each row's sign, then how far each row's target lies from its
    end of the sigmoid, then each row's share of the cost.
    """

    def __init__(self, inputs: Array, is_own: Array, shares: Array, controls: Controls) -> None:
        self.is_own, self.controls = is_own, controls
        self.rows = np.empty((len(inputs) + 2, len(shares)))
        np.multiply(inputs, 2.0 * is_own - 1.0, out=self.rows[:-2])
        self.rows[-1] = shares
        self.weights = np.zeros(len(inputs))
        self.spare, self.work = np.empty((3, len(inputs))), np.empty(len(shares))
        self.points: list[Array] = []

    def run(self, inverse_moments: Array) -> Array:
        """The weights at each recorded point. `inverse_moments` inverts the inputs' products."""
        controls = self.controls
        linear, saturating, hardening = controls.schedule
        if linear:
            self._aim_at(controls.targets or CLOSE_TARGETS)
            self._approach_least_squares(linear, inverse_moments)
        if saturating:
            self._aim_at(controls.targets or FAR_TARGETS)
            for count in np.diff(saturating, prepend=0).tolist():
                self._train(count, controls.growth, controls.decay)
                self._record()
        if hardening:
            self._harden(hardening)
        return np.array(self.points)

    def _aim_at(self, targets: tuple[float, float]) -> None:
        self.rows[-2] = np.where(self.is_own, 1 - targets[1], targets[0])
        self._restart(self.controls.rate)

    def _restart(self, rate: float) -> None:
        self.rate, self.state, self.n_updates = rate, new_state(self.weights), 0

    def _record(self) -> None:
        self.points.append(self.weights.copy())

    def _train(self, n_steps: int, growth: float, decay: float = 0.0, length: float = 0.0) -> None:
        self.n_updates, self.rate, self.cost = _train(
            self.rows,
            self.weights,
            self.controls.rule,
            self.state,
            self.n_updates,
            self.rate,
            n_steps,
            self.controls.batch_size,
            decay,
            growth,
            length,
            self.spare,
            self.work,
        )

    def _approach_least_squares(self, checkpoints: list[int], inverse_moments: Array) -> None:
        # A fixed step makes this a ridge path. Only plain batch descent is sure to settle so.
        is_plain = self.controls.rule.code == SGD and self.controls.batch_size >= len(self.work)
        self._train(0, 0.0)
        untrained = self.cost
        for made, count in zip(checkpoints, np.diff(checkpoints, prepend=0).tolist(), strict=True):
            self._train(count, 0.0 if is_plain else 1.0)
            if not self.cost <= untrained * (1 + 1e-9):
                raise diverged(made, self.rate, self.controls.safe_rate)
            self._record()
        # Descent needs as many steps as the inputs' condition number. Whitened steps on the same
        # cost go to the same end at once.
        for _ in range(4):
            self._train(0, 0.0)  # leaves the gradient in the first spare row
            self.weights -= inverse_moments @ self.spare[0] / _CURVATURE
        self._record()

    def _harden(self, checkpoints: list[int]) -> None:
        """With errors left, steepen the sigmoid until it counts them; with none, widen the gap."""
        controls, per_round = self.controls, checkpoints[-1] // _ROUNDS
        steepness, was_steepened = 1.0, False
        for made in range(per_round, checkpoints[-1] + 1, per_round):
            if ((self.weights @ self.rows[:-2] > 0) | (self.rows[-1] == 0)).all():
                if was_steepened and controls.growth > 1:
                    # The gradient has shrunk with the cost, so the step must grow to match.
                    self._restart(controls.rate / max(self.cost, _VANISHED_COST))
                self._train(per_round, controls.growth)
                was_steepened = False
            else:
                self.weights *= _SHARPENING
                steepness *= _SHARPENING
                self._restart(controls.rate)
                self._train(per_round, controls.growth, length=math.hypot(*self.weights))
                was_steepened = True
            if made in checkpoints:  # at its old length, or it would drown the other classes
                self.points.append(self.weights / steepness)
