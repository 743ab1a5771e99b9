"""The dual problem of `smo` at any size: working sets, shrinking, and warm starts along C."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sevenfold.core.distances import Kernel
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.svm.gram import WORKING_ROWS, Gram
from sevenfold.svm.smo import set_offsets, take_steps

_COEFS, _RESIDUALS, _LOWER, _UPPER, _RISE, _FALL = range(6)

_SHRINK_TO = 0.6  # a smaller problem is set up once only this share of the rows is in play
_FEWEST_TO_SHRINK = 200
_FEWEST_STEPS = 2000  # between two looks at what can be set aside
_PARTIAL = 0.1  # part of a problem is solved until its violation is this share of the whole's


class Settings(NamedTuple):
    kernel: Kernel
    epsilon: float
    tol: float
    max_steps: int
    shrinking: bool
    cache_bytes: float
    n_jobs: int | None


class Machine(NamedTuple):
    """The function `K(x, X) @ coefs + intercept`; with a linear kernel `x @ normal + intercept`."""

    coefs: Array
    normal: Array
    intercept: float
    squared_norm: float
    steps: int
    converged: bool


def solve_along(
    X: Array, targets: Array, box: tuple[Array, Array], Cs: Sequence[float], settings: Settings
) -> list[Machine]:
    """A solution for each of the ascending `Cs`, with coefficients within C times `box`."""
    kernel = settings.kernel
    # As the coefficients sum to zero, these shifts change only the intercept.
    level = (targets.min() + targets.max()) / 2
    targets = targets - level
    centre = np.zeros(X.shape[1])
    if kernel.stationary or kernel.name == "linear":
        centre = X.sum(axis=0) / len(X)
        X = X - centre
    tol = max(settings.tol, 1e-9 * targets.max())
    largest = Cs[-1] * max(box[1].max(), -box[0].min())
    dtype = np.float32 if _single_precision_suffices(kernel, X, largest, tol) else np.float64
    gram = Gram(kernel, X.astype(dtype, copy=False), settings.cache_bytes, settings.n_jobs)

    state = np.zeros((6, len(X)))
    state[_RESIDUALS] = targets
    machines = []
    for before, C in zip([math.inf, *Cs], Cs, strict=False):
        _widen(state, targets, box, C, C / before, settings.epsilon)
        solver = _Solver(settings)
        converged = solver.solve(gram, state, tol)
        coefs = state[_COEFS].copy()
        _check_precision(kernel, X, coefs, targets)
        normal, intercept = coefs @ X, level + _intercept(state)
        if kernel.name == "linear":
            intercept -= normal @ centre
        squared_norm = coefs @ (targets - state[_RESIDUALS])
        steps = max(solver.steps, 1)
        machines.append(Machine(coefs, normal, intercept, squared_norm, steps, converged))
    return machines


def _single_precision_suffices(kernel: Kernel, X: Array, largest_coef: float, tol: float) -> bool:
    spread = np.vdot(X, X) / len(X)
    if not (kernel.stationary and 1e-20 < spread < 1e20):
        return False
    reach = kernel.gamma * (spread if kernel.name == "rbf" else math.sqrt(spread))
    return reach < 300 and 1e-8 * min(largest_coef, 1e30) * math.sqrt(len(X)) < tol < 1e20


def _check_precision(kernel: Kernel, X: Array, coefs: Array, targets: Array) -> None:
    """Refuse a function whose terms are so large that their sum is rounding error."""
    if not kernel.stationary:
        terms = abs(coefs) @ abs(kernel.of(np.einsum("ij,ij->i", X, X)))
        if terms * np.finfo(float).eps > 0.1 * targets.max():
            raise InputError(f"X is too large for the {kernel.name} kernel; standardise it")


def _widen(
    state: Array, targets: Array, box: tuple[Array, Array], C: float, ratio: float, epsilon: float
) -> None:
    """Set the bounds for `C`, and stretch the coefficients with them if that is a better start."""
    coefs, residuals = state[_COEFS], state[_RESIDUALS]
    lower, upper = (np.multiply(side, C, where=side != 0, out=np.zeros(len(side))) for side in box)
    if 1 < ratio < math.inf:
        fitted = targets - residuals
        if coefs @ targets - epsilon * abs(coefs).sum() > (ratio + 1) / 2 * (coefs @ fitted):
            at_lower, at_upper = coefs == state[_LOWER], coefs == state[_UPPER]
            coefs[:] = np.where(at_lower, lower, np.where(at_upper, upper, coefs * ratio))
            residuals[:] = targets - ratio * fitted
    state[_LOWER], state[_UPPER] = lower, upper
    set_offsets(state, epsilon)


def _intercept(state: Array) -> float:
    gains, losses = state[_RESIDUALS] + state[_RISE:]
    free = (gains == losses) & (state[_COEFS] != 0)
    if free.any():
        return gains[free].mean()
    ends = [end for end in (gains.max(), losses.min()) if math.isfinite(end)]
    return sum(ends) / max(len(ends), 1)


class _Solver:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.steps = 0

    def solve(self, gram: Gram, state: Array, tol: float) -> bool:
        """Improve `state` in place; true if it is then optimal within `tol`."""
        kept = np.empty(0, np.int64)
        while True:
            steps_before = self.steps
            if gram.whole is not None and self._step(gram.whole, state, tol):
                return True
            gains, losses = state[_RESIDUALS] + state[_RISE:]
            top, bottom = gains.max(), losses.min()
            if top - bottom <= tol or self.steps >= self.settings.max_steps:
                return bool(top - bottom <= tol)
            partial_tol = max(0.9 * tol, _PARTIAL * (top - bottom))
            in_play = np.flatnonzero((gains >= bottom) | (losses <= top))
            if self._should_shrink(gram, len(in_play)):
                self._solve_part(gram, state, in_play, 0.9 * tol)
            elif gram.whole is None:
                kept = self._solve_working_set(gram, state, gains, losses, kept, partial_tol)
            if self.steps == steps_before:  # what is left is rounding error
                return True

    def _should_shrink(self, gram: Gram, n_in_play: int) -> bool:
        few = len(gram.X) >= _FEWEST_TO_SHRINK and n_in_play <= _SHRINK_TO * len(gram.X)
        return self.settings.shrinking and few and gram.gains_by_shrinking

    def _step(self, matrix: Array, state: Array, tol: float) -> bool:
        """A run of steps; true if it ended because nothing was left to gain."""
        allowed = min(max(_FEWEST_STEPS, len(matrix)), self.settings.max_steps - self.steps)
        diagonal = matrix.diagonal().astype(np.float64)
        steps = take_steps(matrix, diagonal, state, self.settings.epsilon, tol, allowed)
        self.steps += steps
        return steps < allowed

    def _solve_part(self, gram: Gram, state: Array, rows: Array, tol: float) -> None:
        """Shrinking: solve for `rows` alone, then bring the other residuals up to date."""
        part = state.take(rows, axis=1)
        self.solve(gram.subset(rows), part, tol)
        moves = part[_COEFS] - state[_COEFS, rows]
        state[:, rows] = part
        others = np.delete(np.arange(state.shape[1]), rows)
        state[_RESIDUALS, others] -= gram.product(rows[moves != 0], moves[moves != 0], others)

    def _solve_working_set(
        self, gram: Gram, state: Array, gains: Array, losses: Array, kept: Array, tol: float
    ) -> Array:
        """Solve for `kept` and the worst offenders. Return the rows worth keeping for next time."""
        gains[kept], losses[kept] = -math.inf, math.inf
        each = (WORKING_ROWS - len(kept)) // 2
        rows = np.unique(
            np.concatenate(
                [kept, (-gains).argpartition(each)[:each], losses.argpartition(each)[:each]]
            )
        )
        part = state.take(rows, axis=1)
        self._step(gram.among(rows), part, tol)
        moves = part[_COEFS] - state[_COEFS, rows]
        state[_RESIDUALS] -= gram.product(rows[moves != 0], moves[moves != 0])
        state[:, rows] = part
        free = part[_RISE] == part[_FALL]
        fresh = rows[free & (moves != 0) & ~np.isin(rows, kept)]
        return fresh[: WORKING_ROWS // 2]
