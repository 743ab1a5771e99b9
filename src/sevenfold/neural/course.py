"""The course of one training run: its curves, early stopping, and the weights at checkpoints."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sevenfold.core.types import Array
from sevenfold.neural.objective import Objective
from sevenfold.neural.settings import Settings


class Outcome(NamedTuple):
    """What training gives if it may run for no more than some number of epochs."""

    weights: Array
    costs: list[float]
    scores: list[float]
    converged: bool


class Course:
    """Is told of every epoch, and keeps an `Outcome` for each of the rising `checkpoints`."""

    def __init__(self, objective: Objective, settings: Settings, checkpoints: Sequence[int]):
        self.objective, self.settings, self.checkpoints = objective, settings, checkpoints
        self.outcomes: list[Outcome] = []
        self.costs: list[float] = []
        self.scores: list[float] = []
        self.weights = objective.start
        self.stale = 0
        self.best = (-np.inf, -np.inf)  # the validation score, and then minus the loss
        self.lowest_loss = np.inf

    @property
    def epochs_to_checkpoint(self) -> int:
        """Zero after the last one."""
        done = len(self.outcomes) == len(self.checkpoints)
        return 0 if done else self.checkpoints[len(self.outcomes)] - len(self.costs)

    @property
    def stalled(self) -> bool:
        return self.stale > self.settings.n_iter_no_change

    def note(self, weights: Array, costs: Sequence[float]) -> None:
        """Record epochs that ended at `weights`; with early stopping, one at a time."""
        if self.settings.early_stopping:
            self._validate(weights)
        else:
            self.weights = weights
        if self.settings.verbose:
            for epoch, cost in enumerate(costs, len(self.costs) + 1):
                print(f"Iteration {epoch}, loss = {cost:.8f}")
        self.costs.extend(costs)
        if self.epochs_to_checkpoint == 0:
            self.outcomes.append(self._outcome(converged=False))

    def finish(self) -> list[Outcome]:
        """The checkpoints that training stopped short of all get its last outcome."""
        missing = len(self.checkpoints) - len(self.outcomes)
        if not self.costs:
            self.note(self.weights, [self.objective.cost(self.weights)])
            return self.finish()
        return self.outcomes + [self._outcome(converged=True)] * missing

    def _outcome(self, converged: bool) -> Outcome:
        return Outcome(self.weights.copy(), self.costs.copy(), self.scores.copy(), converged)

    def _validate(self, weights: Array) -> None:
        score, loss = self.objective.validate(weights)
        # On few rows the accuracy stands still for many epochs in which the loss shows progress.
        tol = self.settings.tol
        gained = score > self.best[0] + tol or loss < self.lowest_loss - tol
        self.stale = 0 if gained else self.stale + 1
        self.lowest_loss = min(self.lowest_loss, loss)
        self.scores.append(score)
        if (score, -loss) > self.best:
            self.best, self.weights = (score, -loss), weights.copy()
