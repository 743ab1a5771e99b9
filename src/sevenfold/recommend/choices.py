"""Which items a user is likely to pick, whatever they then think of them.

Each item is regressed on all the others (Steck's EASE). The items' Gram matrix is replaced by its
leading directions plus a sphere, so that the regressions have a closed form of low rank, and one
decomposition gives them for every penalty.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sevenfold.core.types import Array
from sevenfold.recommend.algebra import leading_directions, user_blocks
from sevenfold.recommend.ratings import with_values

_SPARE_DIRECTIONS = 8
_ROUNDS = 3
_PENALTIES_TRIED = 12
_SMALLEST_PENALTY = 1e-4  # of the largest eigenvalue
# Everyone is credited with this many picks by popularity alone, which decides where their own
# history says nothing.
_POPULAR_PICKS = 0.5


@dataclass(frozen=True)
class ChoiceFactors:
    """Item j's weight for item i is `gains[i] * directions[i] * shares @ directions[j]`.

    `popularity` is each item's share of all picks.
    """

    directions: Array
    shares: Array
    gains: Array
    popularity: Array

    def chances(self, history: Array) -> Array:
        """For each item outside `history`, about how likely its user is to pick it.

        An item that nobody has picked is taken to be new, and gets the average chance.
        """
        taste = self.directions[history].sum(axis=0) * self.shares
        personal = np.maximum(self.directions @ taste, 0) * self.gains
        chances, picked = personal + _POPULAR_PICKS * self.popularity, self.popularity > 0
        return np.where(picked, chances, chances[picked].mean())


def fit_choices(matrix: csr_array, rank: int, rng: np.random.Generator) -> ChoiceFactors:
    """Learn from which pairs the matrix holds. A fifth of the users choose the penalty."""
    n_items = matrix.shape[1]
    popularity = (np.bincount(matrix.indices, minlength=n_items) / matrix.nnz).astype(np.float32)
    directions, shares = np.zeros((n_items, 0), np.float32), np.zeros(0, np.float32)
    if rank:
        # A user's pairs of items grow as the square of their history; this tempers the keenest.
        counts = np.diff(matrix.indptr)
        weights = np.repeat((counts**-0.25).astype(np.float32), counts)
        *training, held_out = blocks = user_blocks(with_values(matrix, weights), rng)
        start = rng.standard_normal((n_items, min(rank + _SPARE_DIRECTIONS, n_items)), np.float32)
        values, directions = leading_directions(training, start, _ROUNDS)
        strength = _best_strength(*_truncated(values, directions, rank), held_out)
        start[:, : len(values)] = directions
        rounds = 1 if len(values) > rank else _ROUNDS  # one is enough unless some start at random
        values, directions = _truncated(*leading_directions(blocks, start, rounds), rank)
        shares = _shares(values, strength)
    return ChoiceFactors(directions, shares, _gains(np.square(directions), shares), popularity)


def _truncated(values: Array, directions: Array, rank: int) -> tuple[Array, Array]:
    """At most `rank` directions, of which the last gives the size of the sphere."""
    if len(values) < min(rank, len(directions)):  # the other eigenvalues are zero
        return np.append(values, 0), np.pad(directions, ((0, 0), (0, 1)))
    return values[:rank], np.ascontiguousarray(directions[:, :rank])


def _shares(values: Array, strength: float) -> Array:
    """How much of each direction is kept under a penalty of `strength` times the largest."""
    excess = values - values[-1]
    return (excess / (excess + strength * values[0])).astype(np.float32)


def _gains(squared_directions: Array, shares: Array) -> Array:
    """What makes up for each item's being left out of its own regression."""
    return 1 / (1 - squared_directions @ shares)


def _best_strength(values: Array, directions: Array, held_out: csr_array) -> float:
    """The penalty under which new users' items are best predicted from their other items."""
    tastes, squared = held_out @ directions, np.square(directions)
    cross, gram = (held_out.T @ tastes) * directions, tastes.T @ tastes
    totals = np.bincount(held_out.indices, held_out.data**2, len(directions))

    def squared_error(strength: float) -> float:
        shares = _shares(values, strength)
        fitted = np.vecdot(directions @ (gram * np.outer(shares, shares)), directions)
        return (totals - 2 * (cross @ shares) + fitted) @ _gains(squared, shares) ** 2

    weakest = max(values[-1] / values[0] / 2, _SMALLEST_PENALTY)
    return min(np.geomspace(1, weakest, _PENALTIES_TRIED), key=squared_error)
