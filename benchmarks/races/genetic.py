"""The genetic algorithm beside DEAP and PyGAD: the time to reach one value on Rastrigin."""

import random
from importlib import import_module

import numpy as np

from benchmarks.race import OURS, Race
from sevenfold import genetic_search

N_VARIABLES, BOUND = 30, 5.12
POPULATION, MOST_GENERATIONS = 100, 3000
GOAL = 5.0


def rastrigin(x):
    x = np.asarray(x)
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=-1)


def ours():
    bounds = [(-BOUND, BOUND)] * N_VARIABLES
    return genetic_search(rastrigin, bounds, goal=GOAL, vectorized=True, random_state=0).value


def deap():
    """Tournaments, uniform crossover and Gaussian mutation, as in DEAP's own examples."""
    from deap import algorithms, base, tools

    class Cost(base.Fitness):
        weights = (-1.0,)

    class Member(list):
        def __init__(self, genes):
            super().__init__(genes)
            self.fitness = Cost()

    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("clone", Member)  # far quicker than its default, a deep copy
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=1 / N_VARIABLES)
    members = [
        Member(random.uniform(-BOUND, BOUND) for _ in range(N_VARIABLES)) for _ in range(POPULATION)
    ]
    for _ in range(MOST_GENERATIONS):
        values = rastrigin(members)
        if values.min() <= GOAL:
            break
        for member, value in zip(members, values, strict=True):
            member.fitness.values = (value,)
        members = algorithms.varAnd(tools.selTournament(members, POPULATION, 5), toolbox, 0.9, 0.5)
    return values.min()


def pygad():
    from pygad import GA

    search = GA(
        num_generations=MOST_GENERATIONS,
        num_parents_mating=15,
        fitness_func=lambda search, members, indices: -rastrigin(members),
        fitness_batch_size=POPULATION,
        sol_per_pop=POPULATION,
        num_genes=N_VARIABLES,
        init_range_low=-BOUND,
        init_range_high=BOUND,
        crossover_type="uniform",
        mutation_num_genes=1,
        keep_elitism=2,
        stop_criteria=f"reach_{-GOAL}",
        random_seed=0,
        suppress_warnings=True,
    )
    search.run()
    return -search.best_solution()[1]


def prepare():
    for peer in ("deap.algorithms", "pygad"):  # so that no import is timed
        import_module(peer)
    return {OURS: ours, "DEAP": deap, "PyGAD": pygad}, lambda value: -value


RACES = [Race(f"Rastrigin in {N_VARIABLES} dimensions down to {GOAL:g}", 10, prepare)]
