"""The genetic operators, each applied to all members of all islands at once."""

from dataclasses import dataclass

import numpy as np

from sevenfold.core.types import Array
from sevenfold.optim.pareto import best_first
from sevenfold.optim.search import Space

# A real gene moves by up to this share of its range, halved a random number of times. Long and
# short moves then both stay likely, and no step size has to be tuned.
_LONGEST_MOVE = 0.25
_HALVINGS = (4.0, 20.0)  # the most, at the start of the search and at its end


@dataclass(frozen=True)
class Breeder:
    """Makes children. Rates are pairs: in the first generation, and in the last."""

    space: Space
    n_parents: int
    crossover: tuple[float, float]
    mutation: tuple[float, float]
    differences: float
    rng: np.random.Generator

    def children(self, ranked: Array, count: int, progress: float) -> Array:
        """`count` children an island of (islands, members, genes), whose best members are first."""
        children, partners = self._parents(ranked, count), self._parents(ranked, count)
        crossed = self.rng.random((len(children), 1)) < _between(self.crossover, progress)
        mask = crossed & self.rng.integers(2, size=children.shape, dtype=bool)
        children = np.where(mask, partners, children)
        if self.differences and not self.space.bits:
            # Parents lie along the valley that they are in, so their differences point along it.
            moved = self.rng.random((len(children), 1)) < self.differences
            lengths = moved * self.rng.random(moved.shape)
            children += lengths * (self._parents(ranked, count) - partners)
        self._mutate(children, progress)
        return self.space.confine(children)

    def _parents(self, ranked: Array, count: int) -> Array:
        """Truncation selection: the best are equally likely, and the rest have no children."""
        n_islands, size, n_genes = ranked.shape
        picks = self.rng.integers(self.n_parents, size=(n_islands, count))
        picks += np.arange(0, n_islands * size, size)[:, None]
        return ranked.reshape(-1, n_genes)[picks.ravel()]

    def _mutate(self, children: Array, progress: float) -> None:
        hit = self.rng.random(children.shape, np.float32) < _between(self.mutation, progress)
        if self.space.bits:
            children ^= hit
            return
        cells = np.flatnonzero(hit)
        draws = self.rng.uniform(-1, 1, len(cells))
        moves = np.copysign(np.exp2(-np.abs(draws) * _between(_HALVINGS, progress)), draws)
        ranges = (self.space.high - self.space.low)[cells % children.shape[1]]
        children.reshape(-1)[cells] += _LONGEST_MOVE * ranges * moves


def _between(rates: tuple[float, float], progress: float) -> float:
    return rates[0] + progress * (rates[1] - rates[0])


def rank(members: Array, values: Array) -> tuple[Array, Array]:
    """Sort each island, best first."""
    order = np.array([best_first(island) for island in values])
    islands = np.arange(len(order))[:, None]
    return members[islands, order], values[islands, order]


def migrate(members: Array, values: Array, count: int) -> tuple[Array, Array]:
    """Copies of each island's best replace the worst of the next island, in a ring."""
    for ranked in (members, values):
        ranked[:, ranked.shape[1] - count :] = np.roll(ranked[:, :count], 1, axis=0)
    return rank(members, values)
