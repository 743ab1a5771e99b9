"""Training by any solver, from one start or from several."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.threads import map_threads, serial, thread_count
from sevenfold.core.types import Array
from sevenfold.neural.course import Course, Outcome
from sevenfold.neural.descent import begin, descend
from sevenfold.neural.objective import BLOCK_ROWS, Objective
from sevenfold.neural.settings import SEARCHES, Settings
from sevenfold.optim import RULES, genetic_search, random_search
from sevenfold.optim.descent import minimize_with_scipy
from sevenfold.optim.levenberg import damped_steps

MOST_LM_WEIGHTS = 3000

# Rows times weights: below these, more threads cost more than they save.
_THREADED_PRODUCT = 2**23
_THREADED_MEMBER = 2**20
# `tol` is the gain expected of ten noisy epochs; one exact step is held to this share of it.
_EXACT_TOL = 1e-3
_SEARCH_WIDTH = 2.0


def train(
    objectives: Sequence[Objective],
    settings: Settings,
    checkpoints: Sequence[int],
    rng: np.random.Generator,
) -> list[Outcome]:
    """The outcome at each checkpoint of the best start, where each objective brings one."""
    check_trainable(objectives[0], settings)
    seeds = rng.integers(2**62, size=len(objectives))

    def run(start: int) -> list[Outcome]:
        objective = objectives[start]
        if settings.solver in SEARCHES:  # their schedules depend on their length
            courses = [Course(objective, settings, [limit]) for limit in checkpoints]
        else:
            courses = [Course(objective, settings, checkpoints)]
        for course in courses:
            _solve(course, np.random.default_rng(seeds[start]))
        return [outcome for course in courses for outcome in course.finish()]

    def shortfall(outcome: Outcome) -> tuple[float, float]:
        return -max(outcome.scores, default=0), objectives[0].cost(outcome.weights)

    runs = map_threads(run, range(len(objectives)), settings.n_jobs)
    if len(runs) == 1:
        return runs[0]
    return [min(rivals, key=shortfall) for rivals in zip(*runs, strict=True)]


def check_trainable(objective: Objective, settings: Settings) -> None:
    if all(layer.frozen_matrix and layer.frozen_biases for layer in objective.layers):
        raise InputError("There is nothing to train: every weight is frozen")
    steps = [layer.activation == "threshold" for layer in objective.layers]
    if any(steps[objective.design.lowest_free :]) and settings.solver not in ("genetic", "random"):
        raise InputError(
            "The activation 'threshold' has no gradient: train with 'logistic' and switch "
            "afterwards, freeze its layers, or use solver='genetic'"
        )
    if settings.solver == "lm" and (size := np.count_nonzero(objective.free)) > MOST_LM_WEIGHTS:
        raise InputError(
            f"Levenberg-Marquardt would solve a {size} x {size} system in every step; this network "
            f"is too large for it (at most {MOST_LM_WEIGHTS} weights), so use 'lbfgs' or 'adam'"
        )


def blas_threads(objective: Objective, settings: Settings) -> AbstractContextManager[Any]:
    """BLAS gets all cores for a large network, unless fewer were asked for."""
    n_rows = len(objective.examples.rows)
    rows = settings.batch_rows(n_rows) if settings.solver in RULES else min(n_rows, BLOCK_ROWS)
    size = len(objective.start)
    large = (8 * size * size if settings.solver == "lm" else rows * size) >= _THREADED_PRODUCT
    return (
        nullcontext() if large and thread_count(settings.n_jobs) == thread_count(None) else serial()
    )


def _solve(course: Course, rng: np.random.Generator) -> None:
    objective, settings = course.objective, course.settings
    if not objective.free.any():  # prototypes on constant columns
        return
    if settings.solver in SEARCHES:
        _search(_FreeWeights(course), rng)
        return
    with blas_threads(objective, settings):
        if settings.solver in RULES:
            descend(course, begin(objective, settings, rng))
        elif settings.solver == "lm":
            _levenberg_marquardt(_FreeWeights(course))
        else:
            view, tol = _FreeWeights(course), _EXACT_TOL * settings.tol
            minimize_with_scipy(
                view.cost_and_gradient,
                view.start,
                settings.solver,
                course.checkpoints[-1],
                tol,
                on_step=view.note,
            )


class _FreeWeights:
    """A course as general optimisers see it: only the weights that may change, in float64."""

    def __init__(self, course: Course) -> None:
        self.course, self.objective = course, course.objective
        self.indices = np.flatnonzero(self.objective.free)
        self.start = self.objective.start[self.indices].astype(np.float64)

    def whole(self, free: Array) -> Array:
        weights = self.objective.start.copy()
        weights[self.indices] = free.clip(-1e30, 1e30)
        return weights

    def cost(self, free: Array) -> float:
        return self.objective.cost(self.whole(free))

    def cost_and_gradient(self, free: Array) -> tuple[float, Array]:
        cost, gradient = self.objective.cost_and_gradient(self.whole(free))
        return cost, gradient[self.indices].astype(np.float64)

    def gradient(self, free: Array) -> Array:
        return self.cost_and_gradient(free)[1]

    def quadratic_model(self, free: Array) -> tuple[Array, Array]:
        return self.gradient(free), self.objective.curvature(self.whole(free), self.indices)

    def note(self, free: Array, cost: float) -> bool:
        """Record a step, and tell whether it was the last."""
        self.course.note(self.whole(free), [float(cost)])
        return self.course.stalled or not self.course.epochs_to_checkpoint


def _levenberg_marquardt(view: _FreeWeights) -> None:
    costs, settings = view.course.costs, view.course.settings
    for free, cost in damped_steps(view.cost, view.quadratic_model, view.start, same_units=True):
        # A heavily damped step gains little, so several must agree that the end has come.
        level = len(costs) >= 3 and costs[-3] - cost <= _EXACT_TOL * settings.tol
        if view.note(free, cost) or level:
            return


def _search(view: _FreeWeights, rng: np.random.Generator) -> None:
    settings, limit = view.course.settings, view.course.checkpoints[-1]
    search: Callable[..., Any] = genetic_search
    options: dict[str, Any] = {"population": 50, "generations": limit}
    if settings.solver == "random":
        search = random_search
        options = {"population": 50, "rounds": limit, "narrowing": 0.01 ** (1 / limit)}
    elif settings.solver == "memetic":
        step = 0.05 if settings.learning_rate_init == "auto" else settings.learning_rate_init
        options |= {"population": 20, "gradient": view.gradient, "rule": "adam"}
        options |= {"learning_rate": step}
    work = len(view.objective.examples.rows) * len(view.start)
    options |= {
        "bounds": (-_SEARCH_WIDTH, _SEARCH_WIDTH),
        "n_jobs": settings.n_jobs if work >= _THREADED_MEMBER else 1,
        **(settings.search_options or {}),
    }
    search(view.cost, around=view.start, callback=view.note, random_state=rng, **options)
