"""What both learners do once they have a policy: act, play episodes and describe themselves."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sevenfold.control.spaces import SpaceLayout
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, generator

# Training resets an environment with seeds below this and scoring with seeds above it.
TRAINING_SEEDS = 2**31


class Agent(BaseEstimator):
    """A policy that was learnt in an environment."""

    observations_: SpaceLayout
    actions_: SpaceLayout
    environment_: str
    n_steps_: int

    def _act(self, observation: Any) -> Any:
        raise NotImplementedError

    def _arena(self, env: Any) -> AbstractContextManager[tuple[Any, int]]:
        """The opened environment, checked against the policy, and its episodes' most steps."""
        raise NotImplementedError

    def predict(self, observation: Any) -> Any:
        """The action for an observation, or the actions for a list or an array of them."""
        check_is_fitted(self)
        if self.observations_.holds(observation):
            return self._act(observation)
        batch = list(observation) if isinstance(observation, Iterable) else []
        if not (batch and all(map(self.observations_.holds, batch))):
            shapes = ", ".join(str(part.low.shape) for part in self.observations_.parts)
            raise InputError(
                f"An observation of {self.environment_} must be finite numbers of shape {shapes}"
            )
        actions = [self._act(one) for one in batch]
        return actions if isinstance(self.actions_.tree, tuple | dict) else np.array(actions)

    def evaluate(self, env: Any, episodes: int = 100, random_state: Seed = 0) -> Array:
        """The returns of fresh episodes, with the environment's own steps and full reward."""
        check_is_fitted(self)
        check_number("episodes", episodes, at_least=1, whole=True)
        seeds = TRAINING_SEEDS + generator(random_state).integers(TRAINING_SEEDS, size=episodes)
        with self._arena(env) as (arena, limit):
            plays = (self._play(arena, limit, seed=int(seed)) for seed in seeds)
            return np.array([sum(reward for _, reward in play) for play in plays])

    def score(self, env: Any, episodes: int = 100, random_state: Seed = 0) -> float:
        """The mean return of fresh episodes."""
        return float(self.evaluate(env, episodes, random_state).mean())

    def describe(self) -> dict[str, str]:
        """The facts that `sevenfold show` prints."""
        return {"Environment": self.environment_, "Training steps": f"{self.n_steps_:,}"}

    def _play(self, env: Any, limit: int, **resetting: Any) -> Iterator[tuple[Any, float]]:
        """Each observation of an episode, the first included, with the reward for reaching it."""
        observation, _ = env.reset(**resetting)
        yield observation, 0.0
        for _ in range(limit):
            observation, reward, terminated, truncated, _ = env.step(self._act(observation))
            yield observation, float(reward)
            if terminated or truncated:
                return

    def _check_spaces(self, observations: SpaceLayout, actions: SpaceLayout) -> None:
        for own, other in ((self.observations_, observations), (self.actions_, actions)):
            if (len(own.parts), own.width) != (len(other.parts), other.width):
                raise InputError(
                    f"The policy was learnt in {self.environment_}, whose observations or "
                    "actions differ from this environment's"
                )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags
