"""The saved model: fitted members, and the recipe that turns their outputs into answers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sevenfold.auto.goal import Answers, ClassGoal, Goal, NumberGoal
from sevenfold.auto.members import Member
from sevenfold.auto.recipe import ClassRecipe, NumberRecipe, Recipe
from sevenfold.core.errors import InputError
from sevenfold.core.state import require
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array

_BLOCK_CELLS = 4_000_000
_MOST_ROWS_A_BLOCK = 30_000


@dataclass(frozen=True)
class LastValue:
    """The feature that holds a series' previous value, from which members predict the change."""

    feature: int
    fallback: float

    @classmethod
    def if_useful(cls, matrix: Array, feature: int | None, y: Array) -> Self | None:
        if feature is None:
            return None
        last = cls(feature, float(y.mean()))
        return last if np.std(y - last.of(matrix)) < np.std(y) else None

    def of(self, matrix: Array) -> Array:
        return np.nan_to_num(matrix[:, self.feature], nan=self.fallback)


@dataclass(frozen=True)
class Ensemble:
    members: list[Member]
    recipe: Recipe
    goal: Goal
    last_value: LastValue | None

    def answer(self, matrix: Array) -> Answers:
        if len(matrix) == 0:
            raise InputError("X has no rows to answer")
        width = max(matrix.shape[1], len(self.members) * self.members[0].n_outputs)
        blocks = row_blocks(len(matrix), min(_MOST_ROWS_A_BLOCK, _BLOCK_CELLS // width + 1))
        parts = [self._answer_block(matrix[rows]) for rows in blocks]
        return Answers.joined(parts)

    def check_state(self) -> None:
        require(all(isinstance(member, Member) for member in self.members), "a member")
        require(0 < len(self.members) == len(self.recipe.weights), "the number of members")
        if isinstance(self.goal, ClassGoal):
            require(isinstance(self.recipe, ClassRecipe), "the recipe")
            n_outputs = len(self.goal.counts)
        else:
            require(isinstance(self.goal, NumberGoal), "the goal")
            require(isinstance(self.recipe, NumberRecipe), "the recipe")
            n_outputs = 1
        require(all(member.n_outputs == n_outputs for member in self.members), "a member's outputs")

    def _answer_block(self, matrix: Array) -> Answers:
        outputs = np.stack([member.outputs(matrix) for member in self.members])
        if self.last_value is not None:
            outputs += self.last_value.of(matrix)
        return self.recipe.answer(outputs, self.goal)
