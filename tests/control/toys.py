"""Small environments whose best behaviour is known."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Treadmill(gym.Env):
    """One state and one action, which pays 1 and ends the episode in the way asked for."""

    observation_space = spaces.Discrete(1, start=5)
    action_space = spaces.Discrete(1, start=-2)

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        return 5, {}

    def step(self, action):
        assert action == -2
        return 5, 1.0, self.terminates, not self.terminates, {}


class Aiming(gym.Env):
    """Five shots at twice the first input, plus 1. The second input is constant."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = spaces.Box(-4, 4, (1,))

    def __init__(self, offset=0.0, scale=1.0, bonus=0.0):
        self.offset, self.scale, self.bonus = offset, scale, bonus
        self.seen, self.seeds = [], []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        self.shots = 0
        return self._look(), {}

    def _look(self):
        self.place = self.np_random.uniform(-1, 1)
        self.observation = np.array([self.offset + self.scale * self.place, 0.1])
        return self.observation

    def step(self, action):
        assert self.action_space.contains(action)
        self.seen.append(self.observation)
        self.shots += 1
        reward = self.bonus - abs(action[0] - 2 * self.place - 1)
        return self._look(), reward, self.shots == 5, False, {}


class Lingering(gym.Env):
    """Every step pays 1 for survival. Action 1 earns 2 more, but ends the episode."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), 1 + 2 * action, action == 1, False, {}


class Echo(gym.Env):
    """Shows a random element of `space` and pays for answering with the same."""

    def __init__(self, space):
        self.observation_space = self.action_space = space

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action)
        flat = [spaces.flatten(self.action_space, one) for one in (action, self.shown)]
        return self.shown, -np.abs(np.subtract(*flat, dtype=float)).sum(), True, False, {}
