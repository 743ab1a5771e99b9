"""Tabular Q-learning."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sevenfold.control import picture
from sevenfold.control.base import Agent
from sevenfold.control.tasks import Learner, PlayedTask, TabularTask, opened_task, rate_fall
from sevenfold.control.worlds import World
from sevenfold.core.axes import given_or_new
from sevenfold.core.errors import InputError
from sevenfold.core.state import require_array
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_choice, check_number, generator

_FIRST_STAGE, _STAGE_GROWTH, _LONGEST_STAGE = 1000, 0.3, 20_000_000
_MOST_SWEEPS = 100_000
_SETTLED = 1e-14


class QLearning(Agent):
    """A table of what each action is worth in each state, learnt by trial.

    It takes a Gymnasium environment with discrete spaces, a square reward matrix in which -1
    forbids a move, or a maze typed as text. `sevenfold.control.RewardMatrix` and `Maze` give the
    details and the options, such as a continuing task.

    Parameters
    ----------
    discount : float, default=0.99
        What a reward is worth for each step that it lies ahead.
    learning_rate : float, optional
        By default 1 where every move is known to have a single outcome. Otherwise it starts at 1
        and falls with the visits to a state and action, so that luck averages out.
    epsilon : float, default=0.3
        The share of random moves while learning.
    synchronous : bool, default=False
        Update all moves at once from the known transitions rather than play. A step is then
        one such sweep.
    max_episode_steps : int, optional
        Cut episodes here. By default at the environment's own limit, or at 1,000 if it has none.
        A cut episode is not taken to have ended: its last state keeps its value.
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    q_table_ : ndarray of shape (n_states, n_actions)
        Minus infinity for a forbidden move. States of several numbers are numbered row by row.
    policy_ : ndarray of shape (n_states,)
        The number of the best action.
    curve_ : ndarray of shape (n_checks, 2)
        The steps so far and the greedy policy's mean return.
    n_steps_ : int
        Learning steps taken.
    planned_steps_ : int
        The budget. Learning ends sooner if the values are known to be exact.
    environment_ : str
        The environment's name.
    observations_, actions_ : SpaceLayout
    grid_ : StateGrid or None
        The layout of a maze, FrozenLake or CliffWalking.

    Examples
    --------
    >>> maze = "S.#G\\n#..."
    >>> model = QLearning(random_state=0).fit(maze)
    >>> print(model.policy_text())
    >v#G
    #>>^
    >>> model.path(maze)
    [(0, 0), (0, 1), (1, 1), (1, 2), (1, 3), (0, 3)]
    """

    def __init__(
        self,
        *,
        discount: float = 0.99,
        learning_rate: float | None = None,
        epsilon: float = 0.3,
        synchronous: bool = False,
        max_episode_steps: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.discount = discount
        self.learning_rate = learning_rate
        self.epsilon = epsilon
        self.synchronous = synchronous
        self.max_episode_steps = max_episode_steps
        self.random_state = random_state

    def fit(
        self,
        env: Any,
        steps: int | None = None,
        *,
        callback: Callable[[Self], object] | None = None,
    ) -> Self:
        """Learn the table from zeros.

        Parameters
        ----------
        env : str, environment, function, array-like, RewardMatrix or Maze
            A string is a Gymnasium id or a maze; a function must make an environment.
        steps : int, optional
            The budget. The default grows with the size of the table.
        callback : function, optional
            Called with this estimator at each point of the curve. Learning ends if it returns
            True.
        """
        check_number("discount", self.discount, at_least=0, at_most=1)
        check_number("epsilon", self.epsilon, at_least=0, at_most=1)
        check_choice("synchronous", self.synchronous, (True, False))
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, above=0, at_most=1)
        with opened_task(env, self.max_episode_steps) as task:
            if self.synchronous and not isinstance(task, TabularTask):
                raise InputError(f"synchronous needs known transitions, and {task.name} has none")
            if steps is None:
                steps = _MOST_SWEEPS if self.synchronous else task.default_steps()
            check_number("steps", steps, at_least=1, at_most=1e18)
            learner = self._learner(task)
            self.observations_, self.actions_ = task.observations, task.actions
            self.environment_, self.grid_ = task.name, task.grid
            self.q_table_, self.curve_ = learner.values, np.empty((0, 2))
            self.n_steps_, self.planned_steps_ = 0, int(steps)
            while self.n_steps_ < self.planned_steps_:
                self.n_steps_ += self._learn_a_stage(task, learner)
                point = self.n_steps_, task.mean_return(learner)
                self.curve_ = np.vstack([self.curve_, point])
                if (callback and callback(self)) or self._is_exact(task):
                    break
        return self

    def _learner(self, task: PlayedTask) -> Learner:
        is_certain = isinstance(task, TabularTask) and task.table.is_certain
        falls = self.learning_rate is None and not is_certain
        fall = rate_fall(self.discount) if falls else 0
        schedule = np.array([self.discount, self.learning_rate or 1, fall], np.float64)
        rng = generator(self.random_state)
        visits = np.zeros(task.shape, np.int64)
        return Learner(float(self.epsilon), task.blank_values(), visits, schedule, rng)

    def _learn_a_stage(self, task: Any, learner: Learner) -> int:
        """Learn up to the next point of the curve, and say how many steps that took."""
        shortest = 1 if self.synchronous else _FIRST_STAGE
        length = min(max(int(_STAGE_GROWTH * self.n_steps_), shortest), _LONGEST_STAGE)
        length = min(length, self.planned_steps_ - self.n_steps_)
        if not self.synchronous:
            task.learn(learner, length)
            return length
        values, allowed = learner.values, np.isfinite(learner.values)
        for _ in range(length):
            swept = task.table.swept(values, task.live_states, self.discount)
            values[allowed] += (self.learning_rate or 1) * (swept[allowed] - values[allowed])
        return length

    def _is_exact(self, task: PlayedTask) -> bool:
        if not isinstance(task, TabularTask):
            return False
        swept = task.table.swept(self.q_table_, task.live_states, self.discount)
        return np.allclose(swept, self.q_table_, rtol=_SETTLED, atol=0)

    @property
    def policy_(self) -> Array:
        return self.q_table_.argmax(axis=1)

    def _act(self, observation: Any) -> Any:
        values = self.q_table_[self.observations_.to_index(observation)]
        return self.actions_.from_index(values.argmax())

    @contextmanager
    def _arena(self, env: Any) -> Iterator[tuple[Any, int]]:
        with opened_task(env, self.max_episode_steps) as task:
            self._check_spaces(task.observations, task.actions)
            yield task.env, task.limit

    def path(self, env: Any, start: Any = None, seed: int = 0) -> list[Any]:
        """The states of one episode under the policy, the first and the last included.

        `start` picks the first state of a reward matrix or a maze; `seed` decides any chance.
        """
        check_is_fitted(self)
        with self._arena(env) as (arena, limit):
            if start is not None and not isinstance(arena, World):
                raise InputError("A Gymnasium environment picks its own start; pass a seed instead")
            resetting = {} if start is None else {"start": start}
            states = [state for state, _ in self._play(arena, limit, seed=seed, **resetting)]
        plain = (state.tolist() if hasattr(state, "tolist") else state for state in states)
        return [tuple(state) if isinstance(state, list) else state for state in plain]

    def policy_text(self) -> str:
        """The policy as arrows on the grid of a maze, FrozenLake or CliffWalking."""
        check_is_fitted(self)
        if self.grid_ is None:
            raise InputError(f"The states of {self.environment_} lie on no grid; use plot_policy")
        return picture.grid_text(self.grid_, self.q_table_)

    def plot_policy(self, ax: Any = None) -> Any:
        """Draw the policy, as arrows if the states lie on a grid, and return the axes."""
        check_is_fitted(self)
        ax = given_or_new(ax)
        if self.grid_ is None:
            picture.plot_table(ax, self.q_table_)
        else:
            picture.plot_grid(ax, self.grid_, self.q_table_)
        return ax

    def check_state(self) -> None:
        """Refuse a loaded table that does not fit its spaces."""
        shape = self.observations_.n_values, self.actions_.n_values
        require_array(self.q_table_, "the table of values", np.float64, *shape)
