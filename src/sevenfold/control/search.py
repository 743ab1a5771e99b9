"""Augmented random search as a state and what changes it: a round, a check and a retest."""

import math
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Self

import numpy as np

from sevenfold.control.base import TRAINING_SEEDS
from sevenfold.control.policy import LinearPolicy
from sevenfold.control.rollouts import Player, Team
from sevenfold.control.settings import SearchSettings
from sevenfold.core.types import Array

_ROUND, _CHECK, _RETEST = range(3)
_CHECK_EPISODES = 4
_CONFIRMING_EPISODES = 12
# Fewer would often miss that a policy falls in one episode of twenty.
_DECIDING_EPISODES = 64
_STEPS_PER_CHECKED_STEP = 12
# A smaller share of the return is no progress.
_LEAST_GAIN = 0.05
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
    checked_round: int = 0
    checked_length: float = 0.0  # of an episode
    gained_return: float | None = None  # at the last progress since the weights were zero
    gained_steps: int = 0
    curve: tuple[tuple[int, float], ...] = ()
    best: LinearPolicy | None = None
    best_returns: tuple[float, ...] = ()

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

    def after_turn(self, team: Team, target: float | None) -> Self:
        """A retest if the best policy seems to reach `target`; else a round, and a check if due."""
        if self._seems_to_reach(target):
            return self._after_retest(team)
        moved = self._after_round(team)
        return moved.after_check(team) if moved.n_steps >= moved.next_check else moved

    def _after_round(self, team: Team) -> Self:
        """Try both sides of some random directions, and step along the best."""
        settings = self.settings
        rng = np.random.default_rng([self.seed, self.n_rounds, _ROUND])
        directions = rng.standard_normal((settings.n_directions, *self.weights.shape))
        directions[..., -1] *= settings.fit_intercept
        tried = self.weights + settings.noise * np.concatenate([directions, -directions])
        # Both sides start alike, so that their difference is the policy's doing and not luck.
        seeds = np.tile(rng.integers(TRAINING_SEEDS, size=settings.n_directions), 2)
        returns, lengths, sums = team.play(self.policies(tried), seeds, settings.rollout_steps)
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
        """Score the present policy on whole episodes, and keep it if it is the best so far."""
        if self.checked_round == self.n_rounds:
            return self
        rng = np.random.default_rng([self.seed, self.n_rounds, _CHECK])
        (policy,) = self.policies(self.weights[None])
        to_beat = fmean(self.best_returns or [-math.inf])
        returns, steps = _trial(team, policy, _CHECK_EPISODES, rng)
        if fmean(returns) >= to_beat:
            # The best of many short checks would mostly be the luckiest.
            more, more_steps = _trial(team, policy, _CONFIRMING_EPISODES, rng)
            returns, steps = returns + more, steps + more_steps
        n_steps, length = self.n_steps + steps, steps / len(returns)
        checked = replace(
            self,
            n_steps=n_steps,
            next_check=n_steps + int(_STEPS_PER_CHECKED_STEP * _CHECK_EPISODES * length),
            checked_round=self.n_rounds,
            checked_length=length,
            curve=(*self.curve, (n_steps, fmean(returns))),
        )
        if fmean(returns) >= to_beat:
            checked = replace(checked, best=policy, best_returns=returns)
        return checked._restarted_if_stuck(fmean(returns))

    def _restarted_if_stuck(self, earned: float) -> Self:
        """A poor gait is a local optimum, which a new start leaves sooner than more rounds do."""
        before = self.gained_return
        if before is None or earned > before + _LEAST_GAIN * abs(before):
            return replace(self, gained_return=earned, gained_steps=self.n_steps)
        if not 0 < self.settings.patience <= self.n_steps - self.gained_steps:
            return self
        return replace(
            self,
            weights=np.zeros_like(self.weights),
            squares=np.zeros_like(self.squares),
            n_inputs_seen=0,
            gained_return=None,
        )

    def _after_retest(self, team: Team) -> Self:
        assert self.best is not None
        rng = np.random.default_rng([self.seed, self.n_steps, _RETEST])
        more, steps = _trial(team, self.best, _CHECK_EPISODES + _CONFIRMING_EPISODES, rng)
        return replace(self, n_steps=self.n_steps + steps, best_returns=self.best_returns + more)

    def has_room(self, steps: int) -> bool:
        """Whether a round and a check like the last ones would end within `steps`."""
        length = max(self.checked_length, self.round_steps / (2 * self.settings.n_directions))
        check_steps = (_CHECK_EPISODES + _CONFIRMING_EPISODES) * length
        return self.n_steps + self.round_steps + check_steps <= steps

    def has_reached(self, target: float | None) -> bool:
        """Whether enough episodes show that the best policy earns more than `target`."""
        return len(self.best_returns) >= _DECIDING_EPISODES and self._seems_to_reach(target)

    def _seems_to_reach(self, target: float | None) -> bool:
        returns = self.best_returns
        if target is None or not returns:
            return False
        return fmean(returns) - 3 * stdev(returns) / math.sqrt(len(returns)) >= target


def _trial(
    team: Team, policy: LinearPolicy, count: int, rng: np.random.Generator
) -> tuple[tuple[float, ...], int]:
    """The returns of whole episodes with the full reward, and the steps that they took."""
    episodes = team.play([policy] * count, rng.integers(TRAINING_SEEDS, size=count))
    return tuple(episodes.returns.tolist()), int(episodes.lengths.sum())
