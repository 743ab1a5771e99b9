"""The genetic algorithm, on bit strings and on real vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, generator
from sevenfold.optim.breeding import Breeder, migrate, rank
from sevenfold.optim.descent import Walk
from sevenfold.optim.rules import make_rule
from sevenfold.optim.search import Judge, SearchResult, Space, call_on_members


def genetic_search(
    function: Callable[[Array], Any],
    bounds: Any = None,
    *,
    n_bits: int | None = None,
    around: Any = None,
    population: int = 100,
    generations: int = 300,
    survivors: float = 0.15,
    elite: int = 2,
    crossover: float | tuple[float, float] = (0.7, 1.0),
    mutation: float | tuple[float, float] | None = None,
    differences: float = 0.2,
    islands: int = 1,
    migration_interval: int = 10,
    migrants: int = 1,
    gradient: Callable[[Array], Any] | None = None,
    gradient_steps: int = 3,
    rule: str = "sgd",
    learning_rate: float = 0.01,
    goal: float | None = None,
    callback: Callable[[Array, float], Any] | None = None,
    vectorized: bool = False,
    n_jobs: int | None = 1,
    random_state: Seed = None,
) -> SearchResult:
    """Minimise any function, or several at once, by breeding its best arguments.

    Parameters
    ----------
    function : callable
        Gives the cost of a member, or a list of criteria, all to be made small. NaN counts as
        infinite. A bit string is scored only the first time that it occurs.
    bounds : array-like of shape (n_variables, 2), optional
        Search real vectors, with these lowest and highest values.
    n_bits : int, optional
        Search bit strings (boolean arrays) of this length instead.
    around : array-like, optional
        A known good member, which joins the first generation. Real genes are then differences
        from it: `bounds`, where one pair may serve all variables, limits those.
    population : int, default=100
        Members on each island.
    generations : int, default=300
        The most generations, the first and random one included.
    survivors : float, default=0.15
        The best share of an island, from which parents are drawn.
    elite : int, default=2
        The best members of an island, which pass unchanged into the next generation.
    crossover : float or pair, default=(0.7, 1.0)
        The share of children that take their genes from two parents by a random mask. A pair
        gives the share in the first generation and in the last.
    mutation : float or pair, optional
        The chance that a gene mutates, likewise. By default it falls from two genes a child
        to half a gene.
    differences : float, default=0.2
        The share of real children that also move along the difference between two parents.
    islands : int, default=1
        Populations that breed apart.
    migration_interval, migrants : int, default=10 and 1
        Every so many generations, copies of so many of an island's best move to the next.
    gradient : callable, optional
        The cost's gradient, called like `function`. With it the search is memetic: each new
        member makes `gradient_steps` steps before it is scored, and passes on what it learnt.
    gradient_steps, rule, learning_rate : default=3, "sgd" and 0.01
        The number of those steps, their update rule (one of `RULES`) and their size.
    goal : float, optional
        Stop at this cost.
    callback : callable, optional
        Called with the best member and its cost after each generation. True stops the search.
    vectorized : bool, default=False
        Whether `function` takes all members at once, a row each, and gives a result a row.
    n_jobs : int or None, default=1
        Threads that call a `function` that is not vectorised; None is all cores. More than one
        requires a thread-safe function, and pays if it spends its time outside Python.
    random_state : int, Generator or None
        Seeds the search. The result does not depend on `vectorized` or `n_jobs`.

    Returns
    -------
    SearchResult

    Examples
    --------
    >>> def rastrigin(x):
    ...     return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=-1)
    >>> found = genetic_search(rastrigin, [(-5.12, 5.12)] * 10, vectorized=True, random_state=0)
    >>> found.value < 1e-6
    True
    """
    space, rng = Space.of(bounds, n_bits, around), generator(random_state)
    n_genes = len(space.low)
    check_number("population", population, at_least=2, whole=True)
    check_number("generations", generations, at_least=1, whole=True)
    check_number("survivors", survivors, above=0, at_most=1)
    check_number("elite", elite, at_least=0, at_most=population - 1, whole=True)
    check_number("differences", differences, at_least=0, at_most=1)
    check_number("islands", islands, at_least=1, whole=True)
    check_number("migration_interval", migration_interval, at_least=1, whole=True)
    check_number("migrants", migrants, at_least=0, at_most=population - 1, whole=True)
    check_number("gradient_steps", gradient_steps, at_least=0, whole=True)
    check_number("learning_rate", learning_rate, above=0)
    if gradient is not None and space.bits:
        raise InputError("Bit strings have no gradient")
    if mutation is None:
        mutation = min(0.5, 2 / n_genes), 0.5 / n_genes
    n_parents = max(2, round(survivors * population))
    rates = _rates("crossover", crossover), _rates("mutation", mutation)
    breeder = Breeder(space, n_parents, *rates, differences, rng)
    judge = Judge(function, vectorized, n_jobs, capacity=islands * population)
    step_rule = make_rule(rule)

    def raised(young: Array) -> tuple[Array, Array]:
        """New members after their gradient steps, and their values, both island by island."""
        if gradient is not None:
            walk = Walk.start(step_rule, young.reshape(-1))
            for _ in range(gradient_steps):
                slopes = call_on_members(gradient, young, vectorized, n_jobs)
                if slopes.shape != young.shape:
                    raise InputError(f"The gradient has {slopes.shape[1]} values, not {n_genes}")
                walk.step(slopes.ravel(), float(learning_rate))
                space.confine(young)
        values = judge.score(young)
        return young.reshape(islands, -1, n_genes), values.reshape(islands, -1, values.shape[1])

    members, values = rank(*raised(space.draw(islands * population, rng, first=around)))
    while not judge.finished(goal, callback) and (age := len(judge.history)) < generations:
        if islands > 1 and age % migration_interval == 0:
            members, values = migrate(members, values, migrants)
        progress = (age - 1) / max(1, generations - 2)
        children, child_values = raised(breeder.children(members, population - elite, progress))
        members, values = rank(
            np.concatenate([members[:, :elite], children], axis=1),
            np.concatenate([values[:, :elite], child_values], axis=1),
        )
    return judge.result()


def _rates(name: str, given: Any) -> tuple[float, float]:
    rates = (given, given) if np.ndim(given) == 0 else tuple(given)
    if len(rates) != 2:
        raise InputError(f"{name} must be a rate or a pair of rates, not {given!r}")
    for rate in rates:
        check_number(name, rate, at_least=0, at_most=1)
    return rates[0], rates[1]
