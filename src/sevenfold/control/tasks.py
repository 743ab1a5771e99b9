"""A finite environment as Q-learning meets it: through its table if that is known, or by play."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from sevenfold.control.base import TRAINING_SEEDS
from sevenfold.control.environments import (
    EPISODE_STEPS,
    check_episode_steps,
    episode_limit,
    name_of,
    opened,
    stock_class,
)
from sevenfold.control.spaces import SpaceLayout, spaces_of
from sevenfold.control.transitions import Transitions, choose, explore, total_reward, update
from sevenfold.control.worlds import CLOCKWISE, FLOOR, GOAL, START, TRAP, StateGrid, World, as_world
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array

_MOST_VALUES = 50_000_000
_WITH_TABLES = {"toy_text.cliffwalking", "toy_text.frozen_lake", "toy_text.taxi"}
_CHECK_EPISODES, _COMPILED_CHECK_EPISODES = 5, 100
_EXPLORING_STEPS = 20
_LONGEST_HORIZON = 100


class Learner(NamedTuple):
    """What the kernels read and change while learning."""

    epsilon: float
    values: Array
    visits: Array
    schedule: Array
    rng: np.random.Generator


class PlayedTask:
    """An environment that is known only by its steps."""

    def __init__(self, env: Any, limit: int) -> None:
        self.env, self.limit = env, limit
        self.name: str
        self.observations: SpaceLayout
        self.actions: SpaceLayout
        self.grid: StateGrid | None
        if isinstance(env, World):
            self.name, self.grid = env.name, env.grid
            self.observations, self.actions = env.observations, env.actions
        else:
            self.name, self.grid = name_of(env), _grid_of(env.unwrapped)
            self.observations, self.actions = spaces_of(env)
        if not (self.observations.is_finite and self.actions.is_finite):
            role = "actions" if self.observations.is_finite else "observations"
            raise InputError(
                f"Q-learning needs discrete spaces, but the {role} of {self.name} are a "
                "continuous Box; use ARS"
            )
        self.shape = self.observations.n_values, self.actions.n_values
        if not _fits_a_table(self.observations, self.actions):
            raise InputError(f"{self.name} has too many states and actions for a table; use ARS")

    def blank_values(self) -> Array:
        return np.zeros(self.shape)

    def default_steps(self) -> int:
        return min(max(200 * math.prod(self.shape), 200_000), 2_000_000)

    def learn(self, learner: Learner, steps: int) -> None:
        self.env.reset(seed=int(learner.rng.integers(TRAINING_SEEDS)))  # later resets draw on this
        left, episodes = steps, 0
        while left:
            left -= self._episode(learner, min(left, self.limit), is_learning=True)[1]
            episodes += 1
        if learner.schedule[2]:
            learner.schedule[2] = rate_fall(learner.schedule[0], steps / episodes)

    def mean_return(self, learner: Learner) -> float:
        plays = (self._episode(learner, self.limit, False) for _ in range(_CHECK_EPISODES))
        return sum(total for total, _ in plays) / _CHECK_EPISODES

    def _episode(self, learner: Learner, limit: int, is_learning: bool) -> tuple[float, int]:
        epsilon, values, visits, schedule, rng = learner
        to_index, from_index = self.observations.to_index, self.actions.from_index
        state, total = to_index(self.env.reset()[0]), 0.0
        for step in range(1, limit + 1):
            action = choose(values, state, is_learning and rng.random() < epsilon, rng.random())
            observation, reward, terminated, truncated, _ = self.env.step(from_index(action))
            successor, reward = to_index(observation), float(reward)
            if not math.isfinite(reward):
                raise InputError(f"{self.name} gave a reward that is not finite")
            if is_learning:
                # A truncated episode could have gone on, so its last state keeps its value.
                update(values, visits, schedule, state, action, reward, successor, bool(terminated))
            state, total = successor, total + reward
            if terminated or truncated:
                return total, step
        return total, limit


class TabularTask(PlayedTask):
    """An environment whose transitions are known, so that episodes run in compiled code.

    Learning starts them in any state, which gives every state a policy.
    """

    def __init__(self, env: Any, limit: int) -> None:
        super().__init__(env, limit)
        if isinstance(env, World):
            self.table, self.live_states, self.starts = env.table, env.live_states, env.starts
            self.start_chances = None
        else:
            outcomes, self.start_chances = env.unwrapped.P, env.unwrapped.initial_state_distrib
            self.table = Transitions.listed(outcomes[s][a] for s, a in np.ndindex(self.shape))
            self.live_states = self.starts = np.arange(self.shape[0])

    def blank_values(self) -> Array:
        return np.where(np.diff(self.table.first), 0, -np.inf).reshape(self.shape)

    def default_steps(self) -> int:
        # Where nothing is left to chance, learning ends as soon as the values are exact.
        per_outcome = 100_000 if self.table.is_certain else 2_000
        return min(max(per_outcome * len(self.table.chance), 10_000_000), 1_000_000_000)

    def learn(self, learner: Learner, steps: int) -> None:
        # Long episodes would spend their steps near the rewards and seldom start elsewhere.
        explore(self.table, self.live_states, _EXPLORING_STEPS, steps, *learner)

    def mean_return(self, learner: Learner) -> float:
        starts = learner.rng.choice(self.starts, _COMPILED_CHECK_EPISODES, p=self.start_chances)
        total = total_reward(self.table, starts, self.limit, learner.values, learner.rng)
        return total / len(starts)


def rate_fall(discount: float, episode_steps: float = math.inf) -> float:
    """How fast the learning rate may fall: the further ahead rewards count, the more slowly."""
    return max(1 - discount, 1 / min(3 * episode_steps, _LONGEST_HORIZON))


def is_tabular(env: Any) -> bool:
    """Whether Q-learning can take this environment."""
    if as_world(env):
        return True
    with opened(env) as arena:
        return _fits_a_table(*spaces_of(arena))


def _fits_a_table(observations: SpaceLayout, actions: SpaceLayout) -> bool:
    if not (observations.is_finite and actions.is_finite):
        return False
    return observations.n_values * actions.n_values <= _MOST_VALUES


@contextmanager
def opened_task(env: Any, max_episode_steps: int | None) -> Iterator[PlayedTask]:
    """The task for anything that `QLearning.fit` takes."""
    check_episode_steps(max_episode_steps)
    if world := as_world(env):
        longest_way = max(len(world.live_states), EPISODE_STEPS)
        yield TabularTask(world, max_episode_steps or longest_way)
        return
    with opened(env) as arena:
        # A fickle passenger changes destination in ways that Taxi's table does not show.
        is_fickle = getattr(arena.unwrapped, "fickle_passenger", False)
        kind = TabularTask if stock_class(arena) in _WITH_TABLES and not is_fickle else PlayedTask
        yield kind(arena, episode_limit(arena, max_episode_steps))


def _grid_of(env: Any) -> StateGrid | None:
    match stock_class(env):
        case "toy_text.frozen_lake":
            cells = env.desc.astype(str)
            cells[cells == "H"], cells[cells == "F"] = TRAP, FLOOR
            return StateGrid(cells, CLOCKWISE[::-1].copy())
        case "toy_text.cliffwalking":
            cells = np.full(env.shape, FLOOR)
            cells[-1], cells[-1, 0], cells[-1, -1] = TRAP, START, GOAL
            return StateGrid(cells, CLOCKWISE)
    return None
