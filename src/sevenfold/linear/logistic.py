"""Logistic regression: softmax or one class against the rest; ridge, lasso or no penalty."""

import math
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from scipy.linalg import solve_triangular

from sevenfold.core.errors import InputError
from sevenfold.core.losses import class_probabilities, softplus
from sevenfold.core.paths import PathEstimator, refit_path
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array, Grid, Seed
from sevenfold.core.validation import check_choice, check_number, kernel_ready, predict_features
from sevenfold.linear.base import (
    LinearClassifier,
    solver_tolerance,
    stacked,
    warn_unconverged,
)
from sevenfold.linear.least_squares import LeastSquares
from sevenfold.linear.log_loss import LogLoss
from sevenfold.linear.newton import NewtonSolver, Solution
from sevenfold.linear.prediction import from_scores, softmax_in_place
from sevenfold.linear.products import cholesky
from sevenfold.linear.sparse import solve_sparse
from sevenfold.linear.training import DESCENT_SOLVERS, Descent, total_curve

# scikit-learn's names are accepted, since all of its solvers aim at the same solution.
_NEWTON = ("auto", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
_MOST_ROWS_TO_REDUCE = 1000
# Reducing a wide table costs about one step for this many rows, and few fits take fewer steps.
_ROWS_PER_STEP = 8
_FEWEST_STEPS = 25


class _RowSpace:
    """A wide table as one column a row, with the same inner products between its rows.

    A ridge penalty keeps the coefficients within the span of the rows, so nothing is lost.
    """

    def __init__(self, table: LeastSquares, columns: Array) -> None:
        self.table, self.columns = table, columns

    @classmethod
    def of(cls, X: Array, intercept: bool, n_jobs: int | None) -> Self | None:
        """None where the rows are too nearly dependent."""
        table = LeastSquares(X, np.empty((len(X), 0)), None, intercept, n_jobs)
        columns = cholesky(table.products)
        return None if columns is None else cls(table, kernel_ready(columns))

    def restore(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """The same model for the table's own columns."""
        amounts = solve_triangular(self.columns.T, coef.T, check_finite=False)
        restored = self.table.combine_rows(amounts.T)
        if not self.table.has_intercept:
            return restored, intercept
        at_mean = intercept + coef @ self.columns.mean(axis=0)
        return restored, at_mean - restored @ self.table.x_mean


def _extrapolated(found: dict[float, Solution], strength: float, keep_signs: bool) -> Array:
    """A guess at the next solution, as weights grow about evenly with the log of the strength."""
    (first, older), (second, old) = list(found.items())[-2:]
    stride, last_stride = math.log(second / strength), math.log(first / second)
    guess = old.weights + (old.weights - older.weights) * stride / max(last_stride, stride / 1.5)
    return np.where(guess * old.weights > 0, guess, 0.0) if keep_signs else guess


class LogisticRegression(LinearClassifier, PathEstimator):
    """Class probabilities from linear scores, fitted by maximum likelihood.

    Minimises `C * sum(log loss) + (1 - l1_ratio) |coef|^2 / 2 + l1_ratio |coef|_1`. The default
    solver does not need standardised columns. `predict_path` starts each `C` from the one before.

    Parameters
    ----------
    penalty : {"auto", "l2", "l1", "elasticnet", None}, default="auto"
        "auto" and "elasticnet" follow `l1_ratio`; None is the same as `C=inf`.
    C : float, default=1.0
        The inverse of the penalty's strength; `inf` for none.
    l1_ratio : float, default=0.0
        From 0 (ridge) to 1 (lasso). Above 0, weak columns get a coefficient of exactly 0.
    multi_class : {"auto", "multinomial", "ovr"}, default="auto"
        With more than two classes: one softmax, or with "ovr" each class against the rest.
    fit_intercept : bool, default=True
    class_weight : dict, "balanced" or None, default=None
    solver : str, default="auto"
        "auto", like each of scikit-learn's names, mixes Newton and L-BFGS steps. For gradient
        descent: "gd", "sgd", "cg" or any other name in `sevenfold.optim.RULES`.
    learning_rate, schedule, batch_size, momentum
        For gradient descent; see `LinearRegression`.
    max_iter : int, default=1000
        The most steps, or passes of gradient descent.
    tol : float, "auto" or None, default="auto"
        Stop when no slope of the mean loss, in standardised units, exceeds this: by default
        1e-4, or 1e-5 with a lasso. Without a lasso, the next step must also promise to lower the
        cost by less than this share. For gradient descent, see `LinearRegression`.
    random_state : int, Generator or None
        Seeds the order of the rows in stochastic descent.
    n_jobs : int, optional
        Threads; None is all cores.

    Attributes
    ----------
    classes_ : ndarray
    coef_ : ndarray of shape (classes, features), or (1, features) for two classes
    intercept_ : ndarray of shape (classes,) or (1,)
    n_iter_ : ndarray of shape (1,)
    cost_curve_ : ndarray
        After gradient descent only: the mean loss with its penalty, at the start and each pass.

    Examples
    --------
    >>> model = LogisticRegression().fit([[1], [2], [4], [5]], ["fail", "fail", "pass", "pass"])
    >>> model.predict_proba([[3]]).round(2)
    array([[0.5, 0.5]])
    """

    path_params = ("C",)

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        multi_class: str = "auto",
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        solver: str = "auto",
        learning_rate: float | None = None,
        schedule: str = "auto",
        batch_size: int | None = None,
        momentum: float = 0.9,
        max_iter: int = 1000,
        tol: float | Literal["auto"] | None = "auto",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.batch_size = batch_size
        self.momentum = momentum
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to two or more classes."""
        self.__dict__.pop("cost_curve_", None)
        with thread_budget(self.n_jobs):
            [(self.coef_, self.intercept_)] = self._models(X, y, sample_weight, [self.C])
        return self

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of `classes_`."""
        return from_scores(self, X, self._probabilities)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _probabilities(self, scores: Array) -> Array:
        """From scores with a row an output, which are overwritten."""
        if len(scores) == 1:
            return class_probabilities(scores[0])
        if self.multi_class == "ovr":
            scores = -softplus(-scores)  # the sigmoids, scaled to sum to 1 without underflow
        softmax_in_place(scores)
        return scores.T

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        if self.solver not in _NEWTON:
            return refit_path(self, X, y, X_test, steps, scores=True)
        models = self._models(X, y, None, [step["C"] for step in steps])
        X_test = predict_features(self, X_test)
        return [self._probabilities(coef @ X_test.T + level[:, None]) for coef, level in models]

    def _lasso_share(self) -> float:
        check_choice("penalty", self.penalty, ("auto", "l2", "l1", "elasticnet", None))
        check_number("l1_ratio", self.l1_ratio or 0.0, at_least=0, at_most=1)
        return {"l1": 1.0, "l2": 0.0, None: 0.0}.get(self.penalty, self.l1_ratio or 0.0)

    def _models(
        self, X: Any, y: Any, sample_weight: Any, Cs: Sequence[float]
    ) -> list[tuple[Array, Array]]:
        """The coefficients and intercepts for each C."""
        check_choice("solver", self.solver, (*_NEWTON, *DESCENT_SOLVERS))
        check_choice("multi_class", self.multi_class, ("auto", "multinomial", "ovr"))
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        for C in Cs:
            check_number("C", C, above=0)
        l1_ratio, descends = self._lasso_share(), self.solver in DESCENT_SOLVERS
        if l1_ratio > 0 and descends:
            raise InputError(f"solver={self.solver!r} cannot fit a lasso; use solver='auto'")
        X, codes, weights = self._training_set(X, y, sample_weight, check_finite=False)
        total = len(X) if weights is None else float(weights.sum())
        strengths = [0.0 if self.penalty is None else 1 / (C * total) for C in Cs]
        if descends:
            losses = self._losses(X, codes, weights)
            runs = [Descent.of(self).run(loss, loss.codes, strengths[0]) for loss in losses]
            self.cost_curve_, n_iter = total_curve(runs)
            return self._joined(losses, [[Solution(r.weights, n_iter, r.converged)] for r in runs])

        space = None
        if l1_ratio == 0 and len(X) <= min(X.shape[1], _MOST_ROWS_TO_REDUCE):
            affordable = min(len(X) // _ROWS_PER_STEP, self.max_iter)
            if len(strengths) == 1 and affordable >= _FEWEST_STEPS:
                losses = self._losses(X, codes, weights)
                paths = [self._solve(loss, strengths, 0.0, affordable, True) for loss in losses]
                if all(found.converged for (found,) in paths):
                    return self._joined(losses, paths)
            space = _RowSpace.of(X, self.fit_intercept, self.n_jobs)
        losses = self._losses(X if space is None else space.columns, codes, weights)
        paths = [self._solve(loss, strengths, l1_ratio, self.max_iter) for loss in losses]
        models = self._joined(losses, paths)
        return models if space is None else [space.restore(*model) for model in models]

    def _losses(self, X: Array, codes: Array, weights: Array | None) -> list[LogLoss]:
        """One loss, or one for each class against the rest."""
        n_classes = len(self.classes_)
        tasks = [(codes, n_classes)]
        if self.multi_class == "ovr" and n_classes > 2:
            tasks = [((codes == code).astype(np.int64), 2) for code in range(n_classes)]
        return [LogLoss(X, *task, weights, self.fit_intercept, self.n_jobs) for task in tasks]

    def _joined(
        self, losses: list[LogLoss], paths: list[list[Solution]]
    ) -> list[tuple[Array, Array]]:
        """One model for each C, from each loss's path. Sets `n_iter_`."""
        self.n_iter_ = np.array([max(found.n_iter for path in paths for found in path)])
        if not all(found.converged for path in paths for found in path):
            warn_unconverged(self)
        return [
            stacked(loss.model(found.weights) for loss, found in zip(losses, parts, strict=True))
            for parts in zip(*paths, strict=True)
        ]

    def _solve(
        self,
        loss: LogLoss,
        strengths: list[float],
        l1_ratio: float,
        max_iter: int,
        gives_up: bool = False,
    ) -> list[Solution]:
        """A solution for each strength, from the simplest model to the freest."""
        tol = solver_tolerance(self, 1e-5 if l1_ratio > 0 else 1e-4)
        newton = NewtonSolver(loss, len(strengths), gives_up)
        found: dict[float, Solution] = {}
        for strength in sorted(set(strengths), reverse=True):
            if len(found) > 1 and strength > 1e-100:
                newton.weights = _extrapolated(found, strength, keep_signs=l1_ratio > 0)
            l1, l2 = strength * l1_ratio, strength * (1 - l1_ratio)
            if l1 == 0:
                found[strength] = newton.solve(l2, tol, max_iter)
            else:
                found[strength] = solve_sparse(loss, newton.weights, l1, l2, tol, max_iter)
                newton.weights = found[strength].weights
        return [found[strength] for strength in strengths]
