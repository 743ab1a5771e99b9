"""Everything that is learnt from the ledger: the choice, calibration, weights and thresholds.

Outputs are (candidates, classes, rows) of scores, or (candidates, 1, rows) of numbers.
"""

from dataclasses import dataclass, replace

import numpy as np

from sevenfold.auto.goal import Answers, ClassGoal, Goal, NumberGoal
from sevenfold.bayes.decisions import cheapest_class, shift_priors
from sevenfold.core.rows import sampled
from sevenfold.core.types import Array
from sevenfold.fusion.calibration import Calibration
from sevenfold.fusion.weights import convex_weights

_CAUTION = 24.0
_SMALLEST_WEIGHT = 0.04
_CELLS_TO_CHOOSE_ON = 1_000_000
_ROWS_TO_CHOOSE_ON = 1_000


@dataclass(frozen=True)
class NumberRecipe:
    """A weighted mean of the candidates `members`."""

    members: Array
    weights: Array

    def answer(self, outputs: Array, goal: Goal, truth: Array | None = None) -> Answers:
        return Answers(self.weights @ outputs[:, 0].astype(np.float64))


@dataclass(frozen=True)
class ClassRecipe:
    """A weighted mean of calibrated `members`, calibrated again by `polish`.

    `shares` are those of the classes in the rows that it was learnt from, and `costs` turn its
    probabilities into decisions.
    """

    members: Array
    weights: Array
    calibration: Calibration
    polish: Calibration | None
    shares: Array
    costs: Array | None

    def answer(self, outputs: Array, goal: Goal, truth: Array | None = None) -> Answers:
        """Pass the `truth` of training rows, so that no row's own label tips its decision."""
        assert isinstance(goal, ClassGoal)
        mean = np.tensordot(self.weights, self.calibration.probabilities(outputs), 1)
        if self.polish is not None:
            mean = self.polish.probabilities(np.log(mean)[None])[0]
        probabilities = deciding = shift_priors(mean.T, self.shares, goal.shares(goal.counts))
        if truth is not None:
            without_own = goal.shares(goal.counts - np.eye(len(goal.counts)))[truth]
            deciding = mean.T / self.shares * without_own
        return Answers(cheapest_class(deciding, self.costs), probabilities)


Recipe = NumberRecipe | ClassRecipe


def learn_recipe(outputs: Array, rows: Array, truth: Array, winners: Array, goal: Goal) -> Recipe:
    """Weigh the `family_winners` on some of the rows."""
    outputs, truth = outputs[winners].take(rows, axis=2), truth[rows]
    if isinstance(goal, NumberGoal):
        kept, weights = _weigh(outputs[:, 0] - truth, None, absolute=goal.metric == "mae")
        return NumberRecipe(winners[kept], weights)
    calibration = Calibration.learn(outputs, truth)
    probabilities = calibration.probabilities(outputs)
    kept, weights = _weigh(*_misses(probabilities, truth, goal))
    mean = np.tensordot(weights, probabilities[kept], 1)
    polish = Calibration.learn(np.log(mean)[None], truth) if len(kept) > 1 else None
    recipe = ClassRecipe(
        winners[kept], weights, calibration.of(kept), polish, _shares(truth, goal), None
    )
    return _with_best_costs(recipe, outputs[kept], truth, goal)


def answers_of_each(outputs: Array, truth: Array, goal: Goal) -> list[Answers]:
    """What each candidate would answer alone, calibrated on these same rows."""
    if isinstance(goal, NumberGoal):
        return [Answers(output[0].astype(np.float64)) for output in outputs]
    calibration = Calibration.learn(outputs, truth)
    answers = []
    for alone in np.arange(len(outputs))[:, None]:
        recipe = ClassRecipe(
            alone, np.ones(1), calibration.of(alone), None, _shares(truth, goal), None
        )
        recipe = _with_best_costs(recipe, outputs[alone], truth, goal)
        answers.append(recipe.answer(outputs[alone], goal))
    return answers


def enough_rows(rows: Array, outputs: Array) -> Array:
    """An even sample of the rows, large enough to tell a family's variants apart."""
    wanted = max(_ROWS_TO_CHOOSE_ON, _CELLS_TO_CHOOSE_ON // (len(outputs) * outputs.shape[1]))
    return rows[sampled(len(rows), wanted, np.random.default_rng(0))]


def family_winners(
    outputs: Array, rows: Array, truth: Array, family_of: Array, goal: Goal
) -> Array:
    """The best candidate of each family on some of the rows."""
    rows = enough_rows(rows, outputs)
    losses = smooth_losses(outputs.take(rows, axis=2), truth[rows], goal)
    return best_of_each(family_of, losses.sum(axis=1))


def best_of_each(group_of: Array, losses: Array) -> Array:
    ranked = np.lexsort((losses, group_of))
    return ranked[np.unique(group_of[ranked], return_index=True)[1]]


def smooth_losses(outputs: Array, truth: Array, goal: Goal) -> Array:
    """A stand-in for the metric, as (candidates, rows).

    Counting errors would throw away how narrowly each row was won or lost, and choose worse.
    """
    if isinstance(goal, NumberGoal):
        return np.abs(outputs[:, 0] - truth) ** (1 if goal.metric == "mae" else 2)
    probabilities = Calibration.learn(outputs, truth).probabilities(outputs)
    if goal.metric == "log_loss":
        return -np.log(probabilities[:, truth, np.arange(len(truth))]) * goal.stakes()[truth]
    misses, row_weights = _misses(probabilities, truth, goal)
    return np.einsum("mcr,mcr->mr", misses, misses) * row_weights


def _shares(truth: Array, goal: ClassGoal) -> Array:
    return Calibration.base_shares(truth, len(goal.counts))


def _misses(probabilities: Array, truth: Array, goal: ClassGoal) -> tuple[Array, Array]:
    """Probabilities minus the truth, and row weights, with each class counted by its stakes."""
    stakes = goal.stakes().clip(min=1e-9)
    misses = probabilities * stakes.astype(probabilities.dtype)[:, None]
    misses /= misses.sum(axis=1, keepdims=True)
    misses[:, truth, np.arange(len(truth))] -= 1
    return misses, stakes[truth]


def _weigh(
    residuals: Array, row_weights: Array | None, absolute: bool = False
) -> tuple[Array, Array]:
    """The members worth keeping, and their weights."""
    weights = convex_weights(residuals, row_weights, _CAUTION)
    for _ in range(4 if absolute else 0):  # squares, reweighted, stand in for absolute values
        sizes = np.abs(weights @ residuals)
        weights = convex_weights(residuals, 1 / (sizes + 0.1 * sizes.mean() + 1e-30), _CAUTION)
    kept = np.flatnonzero(weights >= min(_SMALLEST_WEIGHT, weights.max()))
    return kept, weights[kept] / weights[kept].sum()


def _with_best_costs(
    recipe: ClassRecipe, outputs: Array, truth: Array, goal: ClassGoal
) -> ClassRecipe:
    options = goal.cost_options()
    if len(options) == 1:
        return replace(recipe, costs=options[0])
    probabilities = recipe.answer(outputs, goal).probabilities
    assert probabilities is not None

    def loss(costs: Array | None) -> float:
        return goal.score(truth, Answers(cheapest_class(probabilities, costs), probabilities)).value

    return replace(recipe, costs=min(options, key=loss))
