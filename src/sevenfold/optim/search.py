"""What the searches without a gradient share: where they look, and how members are scored."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array
from sevenfold.core.validation import check_number
from sevenfold.core.workers import spreading
from sevenfold.optim.pareto import pareto_front


class SearchResult(NamedTuple):
    """What a search found. With several criteria, `x` is the best by the first of them.

    Attributes
    ----------
    x : ndarray
        The best member ever scored.
    value : float or ndarray
        Its cost, or its criteria.
    history : ndarray
        The best cost (first criterion) so far, after each generation or round.
    n_evaluations : int
        The number of members that the function scored.
    front, front_values : ndarray
        The members that none beats by every criterion, and their criteria, a row each.
    """

    x: Array
    value: Any
    history: Array
    n_evaluations: int
    front: Array
    front_values: Array


@dataclass(frozen=True)
class Space:
    """A box of real vectors, or all bit strings of one length."""

    low: Array
    high: Array
    bits: bool

    @classmethod
    def of(cls, bounds: Any, n_bits: int | None, around: Any) -> Self:
        if (bounds is None) == (n_bits is None):
            raise InputError("Give either bounds, for real vectors, or n_bits, for bit strings")
        if n_bits is not None:
            check_number("n_bits", n_bits, at_least=1, whole=True)
            if around is not None and np.shape(around) != (n_bits,):
                raise InputError(f"around has shape {np.shape(around)}, expected ({n_bits},)")
            return cls(np.zeros(n_bits), np.ones(n_bits), bits=True)
        box = np.atleast_2d(np.asarray(bounds, np.float64))
        if box.shape[1:] != (2,) or not np.isfinite(box).all() or (box[:, 0] > box[:, 1]).any():
            raise InputError("bounds must hold a finite pair (low, high) for each variable")
        if around is not None:
            centre = np.asarray(around, np.float64)
            if centre.ndim != 1 or len(box) not in (1, len(centre)):
                raise InputError(
                    f"around has shape {centre.shape}, but bounds has {len(box)} pairs"
                )
            if not np.isfinite(centre).all():
                raise InputError("around must be finite")
            box = box + centre[:, None]
        return cls(box[:, 0].copy(), box[:, 1].copy(), bits=False)

    def draw(self, count: int, rng: np.random.Generator, first: Any = None) -> Array:
        """Members spread evenly over the space, led by `first` if that is given."""
        shares = rng.random((count, len(self.low)))
        members = shares < 0.5 if self.bits else self.low + shares * (self.high - self.low)
        if first is not None:
            members[0] = first
        return self.confine(members)

    def confine(self, members: Array) -> Array:
        """Move members that left the box to its wall, in place."""
        if not self.bits:
            np.fmin(np.fmax(members, self.low, out=members), self.high, out=members)
        return members


def call_on_members(
    function: Callable[[Array], Any], members: Array, vectorized: bool, n_jobs: int | None
) -> Array:
    """One row of results a member, from one call or from a call each."""
    members = members.copy()  # the function may keep or change what it is given
    results = function(members) if vectorized else map_threads(function, members, n_jobs)
    table = np.array(results, np.float64)
    if table.ndim not in (1, 2) or len(table) != len(members):
        raise InputError(
            f"The function must give a number or a list of numbers for each of {len(members)} "
            f"members, but its results have shape {table.shape}"
        )
    return table.reshape(len(members), -1)


class Judge:
    """Scores members and remembers the best, up to `capacity` of them for several criteria.

    A function that is not vectorised stays with its workers until `result` or a failure.
    """

    def __init__(
        self, function: Callable[[Array], Any], vectorized: bool, n_jobs: int | None, capacity: int
    ) -> None:
        self.values_of, self.capacity, self.held = function, capacity, ExitStack()
        if not vectorized:
            self.values_of = self.held.enter_context(spreading(function, n_jobs)).map
        self.known: dict[bytes, Array] = {}
        self.n_evaluations = 0
        self.history: list[float] = []
        self.front = self.front_values = np.empty((0, 0))

    def score(self, members: Array) -> Array:
        """The criteria of one generation, a row a member. An undefined cost counts as infinite."""
        values = self._recall(members) if members.dtype == bool else self._evaluate(members)
        rivals, criteria = members, values
        if self.history:
            rivals = np.concatenate([self.front, members])
            criteria = np.concatenate([self.front_values, values])
        kept = pareto_front(criteria, self.capacity)
        self.front, self.front_values = rivals[kept], criteria[kept]
        self.history.append(self.front_values[0, 0])
        return values

    def finished(self, goal: float | None, callback: Callable[[Array, float], Any] | None) -> bool:
        """Whether the goal is met, or `callback` asks to stop."""
        asked = callback is not None and callback(self.front[0].copy(), self.history[-1])
        return bool(asked) or (goal is not None and self.history[-1] <= goal)

    def result(self) -> SearchResult:
        self.held.close()
        best = self.front_values[0]
        if best[0] == np.inf:
            raise InputError("The function was infinite or undefined for every member tried")
        value = float(best[0]) if len(best) == 1 else best
        history = np.array(self.history)
        return SearchResult(
            self.front[0], value, history, self.n_evaluations, self.front, self.front_values
        )

    def _evaluate(self, members: Array) -> Array:
        self.n_evaluations += len(members)
        with self.held:
            values = call_on_members(self.values_of, members, vectorized=True, n_jobs=1)
            self.held = self.held.pop_all()
        values[np.isnan(values)] = np.inf
        return values

    def _recall(self, members: Array) -> Array:
        # Bit strings recur often, and each may cost a whole cross-validation.
        keys = [packed.tobytes() for packed in np.packbits(members, axis=1)]
        new = {key: row for row, key in enumerate(keys) if key not in self.known}
        if new:
            self.known.update(zip(new, self._evaluate(members[list(new.values())]), strict=True))
        return np.array([self.known[key] for key in keys])
