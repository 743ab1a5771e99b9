"""Least-squares regression: plain, ridge, lasso and polynomial."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.metaestimators import available_if

from sevenfold.core.errors import InputError
from sevenfold.core.partitions import first_rows, is_partitioned, reduce_partitions
from sevenfold.core.paths import PathEstimator, refit_path
from sevenfold.core.threads import serial, thread_budget
from sevenfold.core.types import Array, Grid, Seed
from sevenfold.core.validation import (
    check_choice,
    check_number,
    fit_features,
    kernel_ready,
    numeric_target,
    predict_features,
    row_weights,
)
from sevenfold.linear.base import (
    solver_tolerance,
    stacked,
    warn_unconverged,
)
from sevenfold.linear.condensed import Condensed
from sevenfold.linear.least_squares import LeastSquares
from sevenfold.linear.objectives import SquaredLoss
from sevenfold.linear.prediction import checked_scores, linear_scores
from sevenfold.linear.sparse import solve_sparse
from sevenfold.linear.training import DESCENT_SOLVERS, Descent, total_curve

# scikit-learn's names are accepted, since all of its solvers aim at the same solution.
_EXACT = ("auto", "exact", "cholesky", "svd", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")
_MOST_POLYNOMIAL_ENTRIES = 2**29
_MOST_TERMS_KEPT = 100  # beyond this, their products would dwarf the rest of a saved model


def _is_exact(model: "_LeastSquaresRegressor") -> bool:
    return model.solver in _EXACT


def _has_closed_form(model: "_LeastSquaresRegressor") -> bool:
    return _is_exact(model) and model._penalty()[1] == 0 and not model.positive


class _LeastSquaresRegressor(MultiOutputMixin, RegressorMixin, PathEstimator):
    degree: int
    fit_intercept: bool
    positive: bool
    solver: str
    max_iter: int
    tol: float | Literal["auto"] | None
    n_jobs: int | None

    def _penalty(self) -> tuple[float, float]:
        """alpha and l1_ratio."""
        return 0.0, 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to one target, or to several given as columns."""
        alpha = self._penalty()[0]
        self.__dict__.pop("cost_curve_", None)
        if is_partitioned(X) and is_partitioned(y) and _is_exact(self):
            self._begin(first_rows(X), [alpha])
            moments = reduce_partitions(self._condense, Condensed.merged, X, y, sample_weight)
            return self._adopt(moments, y.ndim == 1)
        with thread_budget(self.n_jobs):
            problem, is_flat = self._problem(X, y, sample_weight, [alpha])
            is_kept = not problem.is_wide and problem.X.shape[1] <= _MOST_TERMS_KEPT
            self.moments_ = Condensed.of_problem(problem) if is_kept else None
            if self.solver in DESCENT_SOLVERS:
                return self._keep(*self._descend(problem, alpha), is_flat)
            coef = self._solve(problem)
            return self._keep(coef, problem.intercept(coef), is_flat)

    @available_if(_is_exact)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a chunk of rows. The model is the one that `fit` gives on all chunks so far."""
        if is_first := not hasattr(self, "coef_"):
            self._begin(X, [self._penalty()[0]])
        moments = self._condense(X, y, sample_weight)
        if is_first:
            return self._adopt(moments, np.asarray(y).ndim == 1)
        if self.moments_ is None:
            raise InputError("This fit kept no moments to add to; use partial_fit for every chunk")
        if len(moments.anchor) != len(self.moments_.anchor):
            raise InputError("y or degree differs in its number of columns from the earlier chunks")
        self._check_parameters([self._penalty()[0]])
        return self._adopt(self.moments_.merged(moments), self.coef_.ndim == 1)

    def predict(self, X: Any) -> Array:
        """The fitted value of each row."""
        if self.degree == 1:
            values = checked_scores(self, X)
        else:
            terms = self._terms(predict_features(self, X))
            values = linear_scores(terms, self.coef_, self.intercept_)
        return values.reshape(-1, *self.coef_.shape[:-1])

    @available_if(_has_closed_form)
    def predict_left_out(self, X: Any, y: Any) -> Array:
        """Each row's prediction by a fit to all the others, for the price of one fit.

        The estimator is left as it is. Only exact solutions without a lasso have this method.
        """
        alpha = self._penalty()[0]
        problem, is_flat = self._variant({})._problem(X, y, None, [alpha])
        if len(problem.X) < 2:
            raise InputError("Leaving one row out needs at least two rows")
        predictions = problem.left_out(alpha)
        return predictions[:, 0] if is_flat else predictions

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        if self.solver not in _EXACT or self.positive:
            return refit_path(self, X, y, X_test, steps)
        alphas = [step.get("alpha", 0.0) for step in steps]
        problem, is_flat = self._problem(X, y, None, alphas)
        coefs = self._sparse_path(problem, alphas) if self._penalty()[1] else problem.path(alphas)
        terms = self._terms(predict_features(self, X_test))
        predictions = terms @ coefs.transpose(0, 2, 1) + problem.intercept(coefs)[:, None]
        return list(predictions[:, :, 0] if is_flat else predictions)

    def _problem(
        self, X: Any, y: Any, sample_weight: Any, alphas: Sequence[float]
    ) -> tuple[LeastSquares, bool]:
        """The checked problem, and whether the target is a flat array."""
        X = self._begin(X, alphas)
        y = numeric_target(y, len(X), multi_output=True)
        Y = y.reshape(len(y), -1)
        weights = None if sample_weight is None else row_weights(sample_weight, len(X))
        problem = LeastSquares(self._terms(X), Y, weights, self.fit_intercept, self.n_jobs)
        return problem, y.ndim == 1

    def _condense(self, X: Any, y: Any, sample_weight: Any) -> Condensed:
        with serial():
            X = predict_features(self, X)
            Y = numeric_target(y, len(X), multi_output=True).reshape(len(X), -1)
            weights = row_weights(sample_weight, len(X))
            return Condensed.of_rows(self._terms(X), Y, weights, self.fit_intercept)

    def _adopt(self, moments: Condensed, is_flat: bool) -> Self:
        coef = self._solve(moments.problem())
        self.moments_ = moments
        return self._keep(coef, moments.intercept(coef), is_flat)

    def _solve(self, problem: LeastSquares) -> Array:
        alpha, l1_ratio = self._penalty()
        self.n_iter_ = 1
        if l1_ratio > 0 and alpha > 0:
            return self._sparse_path(problem, [alpha])[0]
        return problem.solve_positive(alpha) if self.positive else problem.solve(alpha)

    def _keep(self, coef: Array, intercept: Array, is_flat: bool) -> Self:
        self.coef_: Array = coef[0] if is_flat else coef
        self.intercept_: Any = intercept[0] if is_flat else intercept
        return self

    def _check_parameters(self, alphas: Sequence[float]) -> None:
        l1_ratio = self._penalty()[1]
        for alpha in alphas:
            check_number("alpha", alpha, at_least=0, at_most=1e300)
        check_number("l1_ratio", l1_ratio, at_least=0, at_most=1)
        check_number("degree", self.degree, at_least=1, whole=True)
        check_choice("solver", self.solver, (*_EXACT, *DESCENT_SOLVERS))
        if (l1_ratio > 0) + bool(self.positive) + (self.solver in DESCENT_SOLVERS) > 1:
            raise InputError("Use only one of l1_ratio, positive and a gradient-descent solver")

    def _begin(self, X: Any, alphas: Sequence[float]) -> Array:
        """Check the parameters and the first rows, which settle the columns and `origin_`."""
        self._check_parameters(alphas)
        if self.degree == 1 and _is_exact(self):  # the sums convert and check it, block by block
            X = fit_features(self, X, dtype=None, check_finite=False)
        else:
            X = fit_features(self, X)
        self.origin_ = np.zeros(X.shape[1])
        if self.degree > 1 and self.fit_intercept and not any(alphas) and _has_closed_form(self):
            # Without a penalty the curve does not depend on the origin, but its rounding does.
            far = np.abs(X.mean(axis=0)) > 1e6 ** (1 / (self.degree - 1)) * X.std(axis=0)
            self.origin_[far] = X[:, far].mean(axis=0)
        return X

    def _terms(self, X: Array) -> Array:
        if self.degree == 1:
            return X
        expansion = PolynomialFeatures(self.degree, include_bias=False).fit(X[:1])
        if len(X) * expansion.n_output_features_ > _MOST_POLYNOMIAL_ENTRIES:
            raise InputError(
                f"degree={self.degree} makes {expansion.n_output_features_:,} terms for each of "
                f"{len(X):,} rows, which is too many; lower it or use fewer columns"
            )
        return kernel_ready(expansion.transform(X - self.origin_))

    def _descend(self, problem: LeastSquares, alpha: float) -> tuple[Array, Array]:
        losses = [SquaredLoss(problem, target) for target in range(problem.Y.shape[1])]
        l2, descent = alpha / problem.total_weight, Descent.of(self)
        runs = [descent.run(loss, problem.Y[:, loss.target], l2) for loss in losses]
        self.cost_curve_, self.n_iter_ = total_curve(runs)
        if not all(run.converged for run in runs):
            warn_unconverged(self)
        return stacked(loss.model(run.weights) for loss, run in zip(losses, runs, strict=True))

    def _sparse_path(self, problem: LeastSquares, alphas: Sequence[float]) -> Array:
        l1_ratio, tol = self._penalty()[1], solver_tolerance(self, 1e-6)
        coefs = np.empty((len(alphas), problem.Y.shape[1], problem.X.shape[1]))
        self.n_iter_ = 1
        for target in range(problem.Y.shape[1]):
            loss = SquaredLoss(problem, target)
            weights = loss.start()
            for index in np.argsort(alphas)[::-1]:
                if alphas[index] == 0:
                    coefs[index, target] = problem.solve(0.0)[target]
                    continue
                strength = alphas[index] / problem.total_weight
                l1, l2 = strength * l1_ratio, strength * (1 - l1_ratio)
                weights, n_iter, converged = solve_sparse(loss, weights, l1, l2, tol, self.max_iter)
                coefs[index, target], self.n_iter_ = weights[:-1], max(self.n_iter_, n_iter)
                if not converged:
                    warn_unconverged(self)
        return coefs


class LinearRegression(_LeastSquaresRegressor):
    """Least squares on the columns or their powers, solved exactly or by gradient descent.

    Parameters
    ----------
    degree : int, default=1
        Also fit all products of up to this many columns, in `PolynomialFeatures`' order.
    fit_intercept : bool, default=True
    positive : bool, default=False
        Allow no negative coefficient.
    solver : str, default="auto"
        "auto" and "exact" solve the equations. "gd" is batch descent from zero, "sgd" stochastic
        descent and "cg" conjugate gradients; any other name in `sevenfold.optim.RULES` works too.
    learning_rate : float, optional
        The step, on the columns as they are. By default descent works on standardised columns
        and starts from a safe step.
    schedule : {"auto", "constant", "success", "invscaling"}, default="auto"
        "auto" keeps a given `learning_rate` constant, and otherwise uses the success rule.
    batch_size : int, optional
        Rows a step. By default one for "sgd" and all for the other solvers.
    momentum : float, default=0.9
        For the rules that have it; Adam's beta_1.
    max_iter : int, default=1000
        The most passes over the rows.
    tol : float, "auto" or None, default="auto"
        Descent stops when passes change the cost by less than this share: by default 1e-10, or
        1e-3 to 5e-3 when a step sees only some rows. None makes all `max_iter` passes.
    random_state : int, Generator or None
        Seeds the order of the rows in stochastic descent.
    n_jobs : int, optional
        Threads; None is all cores.

    Attributes
    ----------
    coef_ : ndarray of shape (terms,) or (targets, terms)
    intercept_ : float or ndarray of shape (targets,)
    origin_ : ndarray of shape (features,)
        The polynomial is in `X - origin_`. It is zero except for a column, such as a time stamp,
        that lies so far from zero that its powers could not be told apart.
    moments_ : Condensed or None
        What `partial_fit` adds to. `fit` keeps it for at most 100 terms, and fewer than rows.
    cost_curve_ : ndarray
        After descent only: half the mean squared error at the start and after each pass.
    n_iter_ : int

    Examples
    --------
    >>> parabola = LinearRegression(degree=2).fit([[0], [1], [2], [3]], [1, 2, 5, 10])
    >>> parabola.predict([[4]]).round(6)
    array([17.])
    """

    def __init__(
        self,
        *,
        degree: int = 1,
        fit_intercept: bool = True,
        positive: bool = False,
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
        self.degree = degree
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.solver = solver
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.batch_size = batch_size
        self.momentum = momentum
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs


class Ridge(_LeastSquaresRegressor):
    """Least squares with a penalty on the coefficients: ridge, lasso or a mixture.

    Minimises `|y - X coef - intercept|^2 + alpha * ((1 - l1_ratio) |coef|^2 + 2 l1_ratio
    |coef|_1)`, which is scikit-learn's `ElasticNet(alpha / rows, l1_ratio)`. `predict_path`
    gives every `alpha` from one decomposition, or with a lasso each from the one before.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty.
    l1_ratio : float, default=0.0
        From 0 (ridge) to 1 (lasso). Above 0, weak columns get a coefficient of exactly 0.
    degree, fit_intercept, positive, solver, learning_rate, schedule, batch_size, momentum
        As for `LinearRegression`. scikit-learn's solver names all mean "exact".
    max_iter, tol, random_state, n_jobs
        As for `LinearRegression`. A lasso stops when no slope, in standardised units, exceeds
        `tol` (by default 1e-6).

    Attributes
    ----------
    coef_, intercept_, origin_, moments_, cost_curve_, n_iter_
        As for `LinearRegression`. The cost includes the penalty.

    Examples
    --------
    >>> Ridge(alpha=5.0).fit([[0], [1], [2], [3]], [0, 2, 4, 6]).coef_.round(6)
    array([1.])
    """

    path_params = ("alpha",)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.0,
        degree: int = 1,
        fit_intercept: bool = True,
        positive: bool = False,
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
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.degree = degree
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.solver = solver
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.batch_size = batch_size
        self.momentum = momentum
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _penalty(self) -> tuple[float, float]:
        return self.alpha, self.l1_ratio
