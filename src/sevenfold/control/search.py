"""Augmented random search as a state and the two things that change it: a round and a check."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sevenfold.control.base import TRAINING_SEEDS
from sevenfold.control.policy import LinearPolicy
from sevenfold.control.rollouts import Player, Team
from sevenfold.control.settings import SearchSettings
from sevenfold.core.types import Array

_ROUND, _CHECK = range(2)
_CHECK_EPISODES = 4
_CONFIRMING_EPISODES = 12
_STEPS_PER_CHECKED_STEP = 12
# An input that varies this much less than another is rounding noise, which scaling would inflate.
_NEGLIGIBLE = 1e-9
# Wider bounds stand for none.
_WIDEST_RANGE = 1e9


def weight_step(directions: Array, plus: Array, minus: Array, settings: SearchSettings) -> Array:
    """The change of the weights, given the returns on both sides of each direction."""
    top = np.argsort(-np.maximum(plus, minus), kind="stable")[: settings.n_top]
    step = np.einsum("k,kij->ij", plus[top] - minus[top], directions[top]) / len(top)
    if settings.scale_step:
        step /= np.std([plus[top], minus[top]]) or 1.0
    return settings.learning_rate * step


@dataclass(frozen=True, eq=False)
class PolicySearch:
    """All that a search needs to go on. Its random numbers follow from `seed` and `n_rounds`."""

    settings: SearchSettings
    seed: int
    weights: Array  # on standardised inputs; the last column is the intercept
    low: Array
    high: Array
    mean: Array
    squares: Array
    n_inputs_seen: int = 0
    n_rounds: int = 0
    n_steps: int = 0
    round_steps: int = 0
    next_check: int = 0
    curve: tuple[tuple[int, float], ...] = ()
    best: LinearPolicy | None = None
    best_return: float = -math.inf
    best_error: float = 0.0

    @classmethod
    def begin(cls, player: Player, settings: SearchSettings, seed: int) -> Self:
        # Sums about a real observation stay exact for constant inputs and huge offsets.
        first = player.observations.to_vector(player.env.reset(seed=seed)[0])
        mean = first if settings.normalize else np.zeros_like(first)
        weights = np.zeros((player.actions.width, len(mean) + 1))
        low, high = player.actions.vector_bounds()
        return cls(settings, seed, weights, low, high, mean, np.zeros_like(mean))

    def policies(self, weights: Array) -> list[LinearPolicy]:
        """The policy on raw inputs for each of a stack of weights."""
        scale = np.ones_like(self.mean)
        if self.n_inputs_seen:
            scale = np.sqrt(self.squares / self.n_inputs_seen)
            scale[scale <= _NEGLIGIBLE * scale.max()] = np.inf
        # Weights of zero give the middle of a bounded action, and small ones can reach its ends.
        bounded = np.maximum(abs(self.low), abs(self.high)) < _WIDEST_RANGE
        low, high = np.where(bounded, self.low, 0), np.where(bounded, self.high, 0)
        weights = weights * np.maximum((high - low) / 2, 1)[:, None]
        slopes, intercepts = weights[..., :-1] / scale, weights[..., -1] + (low + high) / 2
        return [
            LinearPolicy(*pair, self.mean, self.low, self.high)
            for pair in zip(slopes, intercepts, strict=True)
        ]

    def after_round(self, team: Team) -> Self:
        """Try both sides of some random directions, and step along the best."""
        settings = self.settings
        rng = np.random.default_rng([self.seed, self.n_rounds, _ROUND])
        directions = rng.standard_normal((settings.n_directions, *self.weights.shape))
        directions[..., -1] *= settings.fit_intercept
        tried = self.weights + settings.noise * np.concatenate([directions, -directions])
        # Both sides start alike, so that their difference is the policy's doing and not luck.
        seeds = np.tile(rng.integers(TRAINING_SEEDS, size=settings.n_directions), 2)
        returns, lengths, sums = team.play(self.policies(tried), seeds)
        plus, minus = np.split(returns - settings.survival_bonus * lengths, 2)
        steps = int(lengths.sum())
        moved = replace(
            self,
            weights=self.weights + weight_step(directions, plus, minus, settings),
            n_rounds=self.n_rounds + 1,
            n_steps=self.n_steps + steps,
            round_steps=steps,
        )
        return moved._having_seen(steps, *sums.sum(axis=0)) if settings.normalize else moved

    def _having_seen(self, count: int, total: Array, squares: Array) -> Self:
        count += self.n_inputs_seen
        squares = self.squares + np.maximum(squares - total**2 / count, 0)
        return replace(self, n_inputs_seen=count, mean=self.mean + total / count, squares=squares)

    def after_check(self, team: Team) -> Self:
        """Score the present policy with the full reward, and keep it if it is the best so far."""
        rng = np.random.default_rng([self.seed, self.n_rounds, _CHECK])
        (policy,) = self.policies(self.weights[None])

        def play(count: int) -> tuple[Array, int]:
            episodes = team.play([policy] * count, rng.integers(TRAINING_SEEDS, size=count))
            return episodes.returns, int(episodes.lengths.sum())

        returns, steps = play(_CHECK_EPISODES)
        checked = self
        if returns.mean() >= self.best_return:
            # The best of many short checks would mostly be the luckiest.
            more, more_steps = play(_CONFIRMING_EPISODES)
            returns, steps = np.concatenate([returns, more]), steps + more_steps
        if returns.mean() >= self.best_return:
            error = float(returns.std(ddof=1)) / math.sqrt(len(returns))
            checked = replace(
                self, best=policy, best_return=float(returns.mean()), best_error=error
            )
        n_steps = self.n_steps + steps
        return replace(
            checked,
            n_steps=n_steps,
            next_check=n_steps + _STEPS_PER_CHECKED_STEP * steps * _CHECK_EPISODES // len(returns),
            curve=(*self.curve, (n_steps, float(returns.mean()))),
        )

    def has_room(self, steps: int) -> bool:
        """Whether a round like the last, and a check after it, would end within `steps`."""
        episodes = 2 * self.settings.n_directions
        with_check = (episodes + _CHECK_EPISODES + _CONFIRMING_EPISODES) / episodes
        return self.n_steps + self.round_steps * with_check <= steps

    def has_reached(self, target: float | None) -> bool:
        """Whether the best return exceeds `target` by three standard errors."""
        return target is not None and self.best_return - 3 * self.best_error >= target
