"""Random search: plain, or narrowing in on the best region."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, generator
from sevenfold.optim.search import Judge, SearchResult, Space


def random_search(
    function: Callable[[Array], Any],
    bounds: Any = None,
    *,
    n_bits: int | None = None,
    around: Any = None,
    population: int = 100,
    rounds: int = 100,
    narrowing: float = 1.0,
    goal: float | None = None,
    callback: Callable[[Array, float], Any] | None = None,
    vectorized: bool = False,
    n_jobs: int | None = 1,
    random_state: Seed = None,
) -> SearchResult:
    """Minimise any function by scoring random points.

    Parameters
    ----------
    function, bounds, n_bits, around
        The cost and where to look, as for `genetic_search`.
    population : int, default=100
        Points drawn in each round.
    rounds : int, default=100
        The most rounds.
    narrowing : float, default=1.0
        1 draws from the whole space every time. Below 1, each round draws from a region around
        the best point that is this much narrower than the last: a smaller box, or fewer bits
        drawn afresh.
    goal, callback, vectorized, n_jobs, random_state
        As for `genetic_search`.

    Returns
    -------
    SearchResult

    Examples
    --------
    >>> def bowl(x):
    ...     return ((x - 1) ** 2).sum()
    >>> random_search(bowl, [(-5, 5)] * 3, narrowing=0.9, random_state=0).x.round(2)
    array([1., 1., 1.])
    """
    space, rng = Space.of(bounds, n_bits, around), generator(random_state)
    check_number("population", population, at_least=1, whole=True)
    check_number("rounds", rounds, at_least=1, whole=True)
    check_number("narrowing", narrowing, above=0, at_most=1)
    judge = Judge(function, vectorized, n_jobs, capacity=population)
    judge.score(space.draw(population, rng, first=around))
    while not judge.finished(goal, callback) and len(judge.history) < rounds:
        members = space.draw(population, rng)
        if narrowing < 1:
            centres = judge.front[rng.integers(len(judge.front), size=population)]
            members = _drawn_in(members, centres, narrowing ** len(judge.history), space, rng)
        judge.score(members)
    return judge.result()


def _drawn_in(
    members: Array, centres: Array, share: float, space: Space, rng: np.random.Generator
) -> Array:
    """Points from the whole space, moved into a region of `share` of its width at `centres`."""
    if space.bits:  # narrower than one flipped bit a member would only repeat the centre
        redrawn = rng.random(members.shape) < max(share, 2 / members.shape[1])
        return np.where(redrawn, members, centres)
    return space.confine(centres + share * (members - (space.low + space.high) / 2))
