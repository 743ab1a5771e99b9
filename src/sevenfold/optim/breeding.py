"""The genetic operators, each applied to all members of all islands at once."""

import math
from dataclasses import dataclass

import numpy as np

from sevenfold.core.jit import kernel
from sevenfold.core.types import Array
from sevenfold.optim.pareto import best_first
from sevenfold.optim.search import Space

# A real gene moves by up to this share of its range, halved a random number of times. Long and
# short moves then both stay likely, and no step size has to be tuned.
_LONGEST_MOVE = 0.25
_HALVINGS = (4.0, 20.0)  # the most, at the start of the search and at its end
_DRAWS_A_CHILD = 6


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
        n_islands, _, n_genes = ranked.shape
        children = np.empty((n_islands * count, n_genes))
        draws = self.rng.random((len(children), _DRAWS_A_CHILD + n_genes))
        parents = np.ascontiguousarray(ranked[:, : self.n_parents], np.float64)
        space = self.space
        _breed(
            parents, space.low, space.high, space.bits,
            _between(self.crossover, progress), _between(self.mutation, progress),
            float(self.differences), _between(_HALVINGS, progress), draws, children,
        )  # fmt: skip
        return children.astype(ranked.dtype, copy=False)


@kernel
def _breed(
    parents: Array,
    low: Array,
    high: Array,
    bits: bool,
    crossover: float,
    mutation: float,
    differences: float,
    halvings: float,
    draws: Array,
    children: Array,
) -> None:
    """Fill `children`, island after island, from uniform `draws` with a row for each."""
    n_islands, n_parents, n_genes = parents.shape
    for child in range(len(children)):
        island = child * n_islands // len(children)
        # Truncation selection: the best are equally likely, and the rest have no children.
        first, second = int(draws[child, 0] * n_parents), int(draws[child, 1] * n_parents)
        partner = second if draws[child, 2] < crossover else first
        # Parents lie along the valley that they are in, so their differences point along it.
        third = int(draws[child, 3] * n_parents)
        length = draws[child, 4] if draws[child, 5] < differences and not bits else 0.0
        for gene in range(n_genes):
            # The leading bit of the gene's draw is its mask, and the rest decides its mutation.
            mask = int(2 * draws[child, _DRAWS_A_CHILD + gene])
            draw = 2 * draws[child, _DRAWS_A_CHILD + gene] - mask
            value = parents[island, first + mask * (partner - first), gene]
            value += length * (parents[island, third, gene] - parents[island, second, gene])
            if draw < mutation:
                signed = 2 * draw / mutation - 1
                move = _LONGEST_MOVE * (high[gene] - low[gene]) * 2 ** (-abs(signed) * halvings)
                value = 1 - value if bits else value + math.copysign(move, signed)
            children[child, gene] = min(max(value, low[gene]), high[gene])


def _between(rates: tuple[float, float], progress: float) -> float:
    return float(rates[0] + progress * (rates[1] - rates[0]))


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
