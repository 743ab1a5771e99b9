"""Augmented random search for a linear policy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sevenfold.control.base import TRAINING_SEEDS, Agent
from sevenfold.control.environments import episode_limit, maker_of, name_of, opened
from sevenfold.control.policy import LinearPolicy
from sevenfold.control.rollouts import Player, Team
from sevenfold.control.search import PolicySearch
from sevenfold.control.settings import overridden, task_defaults
from sevenfold.control.spaces import spaces_of
from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import thread_count
from sevenfold.core.types import Seed
from sevenfold.core.validation import check_number, generator


class ARS(Agent):
    """Augmented random search: a linear policy for any Gymnasium environment.

    Each round plays an episode on both sides of some random directions in the space of weights
    and steps along those that paid best. Now and then the policy is checked on episodes of its
    own, and the best one is kept.

    A parameter left at None takes a value that suits the task if that is Swimmer, Hopper,
    HalfCheetah, Walker2d, Ant or Humanoid, and the value given below otherwise.

    Parameters
    ----------
    learning_rate : float, optional
        The size of a step; 0.02.
    noise : float, optional
        How far to each side a direction is tried; 0.05.
    n_directions : int, optional
        Directions in a round; 16.
    n_top : int, optional
        How many of the best directions make the step; half. `n_directions` uses them all.
    scale_step : bool, default=True
        Divide the step by the deviation of the returns that made it (version V1).
    normalize : bool, optional
        Standardise observations by their running mean and deviation (version V2); True.
    survival_bonus : float, optional
        Taken off every step's reward in training, so that standing still does not pay; 0.
    fit_intercept : bool, optional
        Learn a constant for each action too; True.
    rollout_steps : int, optional
        Cut the episodes of a round here, which buys more rounds for the same steps; 0, no cut.
        Checks play whole episodes. It suits tasks that repeat one motion and never end early.
    patience : int, optional
        Start again from zero weights once the checks have not gained 5% in this many steps;
        0, never. The best policy of all starts is kept.
    max_episode_steps : int, optional
        Cut episodes here. By default at the environment's own limit, or at 1,000 if it has none.
    n_jobs : int, optional
        Processes that play episodes; all cores by default. The result does not depend on it.
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    policy_ : LinearPolicy
        The best policy, which `predict` uses, on observations as they come.
    curve_ : ndarray of shape (n_checks, 2)
        The steps so far and the mean return at each check.
    n_steps_ : int
        Steps taken in the environment, those of the checks included.
    planned_steps_ : int
        The budget of the last `fit` or `resume`.
    search_ : PolicySearch
        The state that `resume` goes on from; `search_.settings` has the parameters in use.
    environment_ : str
        The environment's name.
    observations_, actions_ : SpaceLayout

    Examples
    --------
    >>> model = ARS(random_state=0).fit("CartPole-v1", target=475)
    >>> model.score("CartPole-v1", episodes=5) > 400
    True
    >>> int(model.predict([0.0, 0.0, 0.1, 0.5]))  # the pole falls to the right: push right
    1
    """

    def __init__(
        self,
        *,
        learning_rate: float | None = None,
        noise: float | None = None,
        n_directions: int | None = None,
        n_top: int | None = None,
        scale_step: bool = True,
        normalize: bool | None = None,
        survival_bonus: float | None = None,
        fit_intercept: bool | None = None,
        rollout_steps: int | None = None,
        patience: int | None = None,
        max_episode_steps: int | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.noise = noise
        self.n_directions = n_directions
        self.n_top = n_top
        self.scale_step = scale_step
        self.normalize = normalize
        self.survival_bonus = survival_bonus
        self.fit_intercept = fit_intercept
        self.rollout_steps = rollout_steps
        self.patience = patience
        self.max_episode_steps = max_episode_steps
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        env: Any,
        steps: int | None = None,
        *,
        target: float | None = None,
        callback: Callable[[Self], object] | None = None,
    ) -> Self:
        """Learn a policy from nothing.

        Parameters
        ----------
        env : str, environment or function
            A Gymnasium id, a function that makes the environment, or a ready environment.
            A ready one cannot be copied faithfully, so it is played on one core.
        steps : int, optional
            The budget. Training ends when another round would not fit, but not before the first.
        target : float, optional
            End once the best policy's mean return over 64 episodes exceeds this by three
            standard errors.
        callback : function, optional
            Called after each round with this estimator, which can then be saved as a
            checkpoint. Training ends if it returns True.
        """
        return self._train(env, None, steps, target, callback)

    def resume(
        self,
        env: Any,
        steps: int | None = None,
        *,
        target: float | None = None,
        callback: Callable[[Self], object] | None = None,
    ) -> Self:
        """Go on, with the same settings, until `steps` have been taken in all.

        The result is that of one unbroken `fit`. The default budget is the last one.
        """
        check_is_fitted(self)
        steps = self.planned_steps_ if steps is None else steps
        return self._train(env, self.search_, steps, target, callback)

    def _train(
        self,
        env: Any,
        search: PolicySearch | None,
        steps: int | None,
        target: float | None,
        callback: Callable[[Self], object] | None,
    ) -> Self:
        if target is not None:
            check_number("target", target)
        with opened(env) as arena:
            player, limit = Player(arena), episode_limit(arena, self.max_episode_steps)
            defaults, default_steps = task_defaults(arena)
            steps = default_steps if steps is None else steps
            check_number("steps", steps, at_least=1, at_most=1e18)
            if search is None:
                seed = int(generator(self.random_state).integers(TRAINING_SEEDS))
                search = PolicySearch.begin(player, overridden(defaults, self.get_params()), seed)
            else:
                self._check_spaces(player.observations, player.actions)
                if name_of(arena) != self.environment_:
                    raise InputError(
                        f"The search began in {self.environment_}, not in {name_of(arena)}"
                    )
            n_workers = min(thread_count(self.n_jobs), 2 * search.settings.n_directions)
            with Team(player, limit, maker_of(env), n_workers) as team:
                while search.has_room(steps) and not search.has_reached(target):
                    search = search.after_turn(team, target)
                    self._record(search, player, steps)
                    if callback and callback(self):
                        break
                # A last check belongs to the answer only: a longer run would not have made it.
                self._record(search.after_check(team), player, steps)
                self.search_ = search
        return self

    def _record(self, search: PolicySearch, player: Player, steps: int) -> None:
        assert search.best is not None  # the first round ends with a check
        self.policy_: LinearPolicy = search.best
        self.search_, self.curve_ = search, np.array(search.curve)
        self.n_steps_, self.planned_steps_ = search.n_steps, int(steps)
        self.observations_, self.actions_ = player.observations, player.actions
        self.environment_ = name_of(player.env)

    def _act(self, observation: Any) -> Any:
        inputs = self.observations_.to_vector(observation)
        return self.actions_.from_vector(self.policy_.outputs(inputs))

    @contextmanager
    def _arena(self, env: Any) -> Iterator[tuple[Any, int]]:
        with opened(env) as arena:
            self._check_spaces(*spaces_of(arena))
            yield arena, episode_limit(arena, self.max_episode_steps)

    def check_state(self) -> None:
        """Refuse a loaded state that the kernels could not trust."""
        n_outputs, n_inputs, search = self.actions_.width, self.observations_.width, self.search_
        for policy in (self.policy_, search.best):
            require(isinstance(policy, LinearPolicy), "the policy")
            policy.require_shape(n_outputs, n_inputs)  # type: ignore[union-attr]
        require_array(search.weights, "the search", np.float64, n_outputs, n_inputs + 1)
        for vector in (search.mean, search.squares):
            require_array(vector, "the search's moments", np.float64, n_inputs)
        for vector in (search.low, search.high):
            require_array(vector, "the search's range", np.float64, n_outputs)
