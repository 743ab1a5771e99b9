"""Nine ways to search for the subset of columns with the lowest loss."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, combinations
from typing import Self

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.optim import genetic_search

# The loss of each row of (subsets, size). It may be quicker where neighbours begin alike.
Criterion = Callable[[Array], Array]

METHODS = (
    "individual", "pairs", "exhaustive", "random", "reinforced",
    "forward", "backward", "floating", "genetic",
)  # fmt: skip

_SHORTLIST = 100
_MOST_SUBSETS = 1_000_000
_PAIRS_CARRIED = 20
_ROUNDS = 10
_BEST_SHARE = 0.1
_OVERSHOOT = 2


class Search:
    """One search among `n_columns`, which remembers the best subset that it saw of each size.

    Each of `METHODS` finds one at least for every size in `sizes`. `n_candidates` limits the
    search to the columns that are best alone, and `n_draws` is a random search's budget.
    """

    def __init__(
        self,
        criterion: Criterion,
        n_columns: int,
        sizes: range,
        rng: np.random.Generator,
        *,
        n_candidates: int | None = None,
        n_draws: int = 1000,
    ) -> None:
        self.criterion, self.sizes, self.rng = criterion, sizes, rng
        self.n_candidates, self.n_draws = n_candidates, n_draws
        self.pool = np.arange(n_columns)
        self.subsets: dict[int, Array] = {0: self.pool[:0]}
        self.losses: dict[int, float] = {}
        self.n_evaluations = 0

    def run(self, method: str) -> Self:
        """Search by one of `METHODS`."""
        default = _SHORTLIST if method in ("pairs", "backward") else len(self.pool)
        room = max(self.n_candidates or default, self.sizes[-1])
        if room < len(self.pool):
            self.pool = self.ranking()[:room]
        getattr(self, f"_{method}")()
        return self

    @property
    def found(self) -> dict[int, Array]:
        """The best subset of each size, up to the largest asked for."""
        return {size: self.subsets[size] for size in sorted(self.losses) if size <= self.sizes[-1]}

    def ranking(self) -> Array:
        """The columns by their loss alone, best first."""
        return self.pool[np.argsort(self._judge(self.pool[:, None]), kind="stable")]

    def _judge(self, subsets: Array) -> Array:
        losses = self.criterion(subsets)
        losses[np.isnan(losses)] = np.inf
        self.n_evaluations += len(subsets)
        best, size = losses.argmin(), subsets.shape[1]
        if size not in self.losses or losses[best] < self.losses[size]:
            self.subsets[size], self.losses[size] = subsets[best].copy(), float(losses[best])
        return losses

    def _extended(self, subset: Array, additions: Array) -> Array:
        """`subset` with the best row of `additions`."""
        subsets = np.empty((len(additions), len(subset) + additions.shape[1]), np.int64)
        subsets[:, : len(subset)], subsets[:, len(subset) :] = subset, additions
        return subsets[self._judge(subsets).argmin()]

    def _grown(self, subset: Array) -> Array:
        return self._extended(subset, self.pool[~np.isin(self.pool, subset), None])

    def _shrunk(self, subset: Array) -> Array:
        size = len(subset)
        subsets = np.broadcast_to(subset, (size, size))[~np.eye(size, dtype=bool)].reshape(size, -1)
        return subsets[self._judge(subsets).argmin()]

    def _individual(self) -> None:
        ranking = self.ranking()
        for size in self.sizes:
            self._judge(ranking[None, :size])

    def _forward(self) -> None:
        for size in range(self.sizes[-1]):
            self._grown(self.subsets[size])

    def _backward(self) -> None:
        subset = self.pool
        self._judge(subset[None])
        while len(subset) > self.sizes[0]:
            subset = self._shrunk(subset)

    def _floating(self) -> None:
        """After each step forward, step back for as long as that beats the best of that size."""
        size = 0
        while size < min(self.sizes[-1] + _OVERSHOOT, len(self.pool)):
            self._grown(self.subsets[size])
            size += 1
            while size > 2:
                before = self.losses[size - 1]
                self._shrunk(self.subsets[size])
                if not self.losses[size - 1] < before - 1e-12 * abs(before):
                    break
                size -= 1

    def _pairs(self) -> None:
        """Forward search that may also add one of the pairs that gain most from each other."""
        alone = self._judge(self.pool[:, None])
        if self.sizes[-1] == 1:
            return
        places = np.column_stack(np.triu_indices(len(self.pool), 1))
        with np.errstate(invalid="ignore"):  # both losses may be infinite
            gains = alone[places].min(axis=1) - self._judge(self.pool[places])
        pairs = self.pool[places[np.argsort(-gains, kind="stable")]]
        for size in range(3, self.sizes[-1] + 1):
            self._grown(self.subsets[size - 1])
            base = self.subsets[size - 2]
            self._extended(base, pairs[~np.isin(pairs, base).any(axis=1)][:_PAIRS_CARRIED])

    def _exhaustive(self) -> None:
        count = sum(math.comb(len(self.pool), size) for size in self.sizes)
        if count > _MOST_SUBSETS:
            raise InputError(
                f"An exhaustive search of {len(self.pool):,} columns would try more than "
                f"{_MOST_SUBSETS:,} subsets; lower n_features or n_candidates"
            )
        for size in self.sizes:
            self._try_all(size)

    def _try_all(self, size: int) -> None:
        flat = np.fromiter(chain.from_iterable(combinations(self.pool.tolist(), size)), np.int64)
        self._judge(flat.reshape(-1, size))

    def _sizes_to_draw(self) -> Iterator[int]:
        """The largest size and its halvings. The sizes between come from pruning the winners."""
        drawn = self.sizes[-1]
        for size in reversed(self.sizes):
            if size + 1 in self.sizes:
                self._shrunk(self.subsets[size + 1])
            if size == drawn:
                drawn //= 2
                if math.comb(len(self.pool), size) <= self.n_draws:
                    self._try_all(size)
                else:
                    yield size

    def _random(self) -> None:
        for size in self._sizes_to_draw():
            self._draw(size, pull=0.0)

    def _reinforced(self) -> None:
        for size in self._sizes_to_draw():
            self._draw(size, pull=0.4)

    def _draw(self, size: int, pull: float) -> None:
        """After each round, the chances move by `pull` to the columns of its best subsets."""
        count, n_columns = math.ceil(self.n_draws / _ROUNDS), len(self.pool)
        chances = np.full(n_columns, 1 / n_columns)
        for _ in range(_ROUNDS):
            waits = self.rng.exponential(size=(count, n_columns)) / chances
            places = np.unique(np.sort(np.argpartition(waits, size - 1)[:, :size]), axis=0)
            order = np.argsort(self._judge(self.pool[places]), kind="stable")
            best = places[order[: math.ceil(_BEST_SHARE * count)]].ravel()
            chances += pull * (np.bincount(best, minlength=n_columns) / len(best) - chances)

    def _genetic(self) -> None:
        for size in self._sizes_to_draw():
            self._breed(size)

    def _breed(self, size: int) -> None:
        """A member spells out the number of each of its columns, so all have the same size."""
        n_columns = len(self.pool)
        # Spare bits let one mutation reach more columns, and keep all about equally likely.
        digits = 2 ** np.arange(n_columns.bit_length() + 8)

        def costs(members: Array) -> Array:
            numbers = np.sort(members.reshape(len(members), size, -1) @ digits % n_columns)
            # A column that is named twice gives way to the next one.
            steps = np.arange(size)
            places = np.maximum.accumulate(numbers - steps, axis=1).clip(max=n_columns - size)
            distinct, inverse = np.unique(places + steps, axis=0, return_inverse=True)
            return self._judge(self.pool[distinct])[inverse]

        population = max(6, round(1.3 * math.sqrt(self.n_draws)))
        genetic_search(
            costs,
            n_bits=size * len(digits),
            population=population,
            generations=math.ceil(self.n_draws / population),
            crossover=0.4,
            mutation=min(0.5, 1.5 / (size * len(digits))),
            vectorized=True,
            random_state=self.rng,
        )
