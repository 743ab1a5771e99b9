from typing import NamedTuple

import numpy as np
import pytest


class Simulation(NamedTuple):
    pairs: np.ndarray
    ratings: np.ndarray
    truth: np.ndarray
    features: np.ndarray

    def error(self, model, users=slice(None)):
        """The RMSE from the noiseless ratings, over the pairs that were not rated."""
        unrated = np.zeros(self.truth.shape, bool)
        unrated[users] = True
        unrated[tuple(self.pairs.T)] = False
        return np.sqrt(np.mean((model.predict(np.argwhere(unrated)) - self.truth[unrated]) ** 2))


@pytest.fixture(scope="session")
def simulate():
    """Makes low-rank ratings with biases, of which a random share is seen."""

    def ratings(n_users=200, n_items=150, rank=3, density=0.3, noise=0.3):
        rng = np.random.default_rng(0)
        tastes, features = rng.normal(size=(n_users, rank)), rng.normal(size=(n_items, rank))
        truth = 3 + 0.4 * rng.normal(size=(n_users, 1)) + tastes @ features.T / rank**0.5
        truth += 0.4 * features[:, 0]
        pairs = np.argwhere(rng.random(truth.shape) < density)
        seen = truth[tuple(pairs.T)] + noise * rng.normal(size=len(pairs))
        return Simulation(pairs, seen, truth, features)

    return ratings
