"""Tabular Q-learning's kernels, and the tables of transitions that they run on."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from sevenfold.core.jit import kernel
from sevenfold.core.types import Array


class Transitions(NamedTuple):
    """What can follow each move, which is numbered `state * n_actions + action`.

    The outcomes of a move are those from `first[move]` up to `first[move + 1]`; a forbidden move
    has none. An episode ends on entering a state that allows no move.
    """

    first: Array
    chance: Array
    successor: Array
    reward: Array
    ends: Array

    @classmethod
    def certain(cls, allowed: Array, successor: Array, reward: Array, is_final: Array) -> Self:
        """From one outcome for each allowed (state, action), and the states that end an episode."""
        ends = (is_final | ~allowed.any(axis=1))[successor]
        first = np.concatenate([[0], np.cumsum(allowed)])
        return cls(first, np.ones(len(successor)), successor.copy(), reward, ends)

    @classmethod
    def listed(cls, moves: Iterable[list[tuple[float, int, float, bool]]]) -> Self:
        """From each move's list of (chance, successor, reward, ends)."""
        moves = list(moves)
        columns = zip(*(outcome for move in moves for outcome in move), strict=True)
        first = np.cumsum([0, *map(len, moves)])
        return cls(first, *map(np.array, columns, (np.float64, np.int64, np.float64, np.bool_)))

    @property
    def is_certain(self) -> bool:
        return bool(np.diff(self.first).max() <= 1)

    def swept(self, values: Array, states: Array, discount: float) -> Array:
        """The values after every move from `states` has taken its expected target at once."""
        ahead = np.where(self.ends, 0, values.max(axis=1)[self.successor])
        moves = np.repeat(np.arange(values.size), np.diff(self.first))
        targets = np.bincount(moves, self.chance * (self.reward + discount * ahead), values.size)
        swept = values.copy()
        swept[states] = targets.reshape(values.shape)[states]
        return np.where(values > -np.inf, swept, values)


@kernel
def _highest(values: Array, state: int) -> float:
    highest = -np.inf
    for action in range(values.shape[1]):
        highest = max(highest, values[state, action])
    return highest


@kernel
def choose(values: Array, state: int, is_random: bool, luck: float) -> int:
    """Any allowed action if `is_random`, else any of the best; `luck` in [0, 1) picks it."""
    floor = -np.finfo(np.float64).max if is_random else _highest(values, state)
    count = 0
    for action in range(values.shape[1]):
        count += values[state, action] >= floor
    remaining = int(luck * count)
    for action in range(values.shape[1]):
        remaining -= values[state, action] >= floor
        if remaining < 0:
            return action
    return 0


@kernel
def update(
    values: Array,
    visits: Array,
    schedule: Array,
    state: int,
    action: int,
    reward: float,
    successor: int,
    terminated: bool,
) -> None:
    """Q-learning's rule. `schedule` is the discount, the first rate and how fast that falls."""
    target = reward if terminated else reward + schedule[0] * _highest(values, successor)
    rate = schedule[1] / (1 + schedule[2] * visits[state, action])
    values[state, action] = (1 - rate) * values[state, action] + rate * target
    visits[state, action] += 1


@kernel
def _draw(first: Array, chance: Array, move: int, luck: float) -> int:
    """One of the outcomes of an allowed move."""
    outcome = first[move]
    while outcome < first[move + 1] - 1 and luck >= chance[outcome]:
        luck -= chance[outcome]
        outcome += 1
    return outcome


@kernel
def explore(
    table: Transitions,
    starts: Array,
    limit: int,
    steps: int,
    epsilon: float,
    values: Array,
    visits: Array,
    schedule: Array,
    rng: np.random.Generator,
) -> None:
    """Learn for `steps` steps, in episodes of at most `limit` that begin in any of `starts`."""
    state = left = 0
    for _ in range(steps):
        if left == 0:
            state, left = starts[int(rng.random() * len(starts))], limit
        action = choose(values, state, rng.random() < epsilon, rng.random())
        outcome = _draw(table.first, table.chance, state * values.shape[1] + action, rng.random())
        successor, ends = table.successor[outcome], table.ends[outcome]
        update(values, visits, schedule, state, action, table.reward[outcome], successor, ends)
        state, left = successor, 0 if ends else left - 1


@kernel
def total_reward(
    table: Transitions, starts: Array, limit: int, values: Array, rng: np.random.Generator
) -> float:
    """The sum of the returns of one greedy episode from each of `starts`."""
    total = 0.0
    for state in starts:
        for _ in range(limit):
            action = choose(values, state, False, 0.0)
            outcome = _draw(
                table.first, table.chance, state * values.shape[1] + action, rng.random()
            )
            total += table.reward[outcome]
            if table.ends[outcome]:
                break
            state = table.successor[outcome]
    return total
