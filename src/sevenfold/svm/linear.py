"""The linear support vector classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from sevenfold.core.convergence import warn_unconverged
from sevenfold.core.errors import InputError
from sevenfold.core.state import require_array
from sevenfold.core.threads import map_threads, thread_budget
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import (
    check_choice,
    check_number,
    class_codes,
    fit_features,
    generator,
    row_weights,
)
from sevenfold.core.weights import class_weights
from sevenfold.linear.prediction import checked_scores, winning_classes
from sevenfold.optim.rules import RULES, make_rule
from sevenfold.svm.linear_solvers import (
    Hinges,
    Line,
    by_dual_descent,
    by_newton,
    by_subgradient,
    with_l1_penalty,
)

# Newton's method is always quick up to the first of these, and never beyond the second.
_NEWTON_FEATURES = 200, 2_000


class LinearSVC(ClassifierMixin, BaseEstimator):
    """The linear boundary with the widest margin, for each class against the rest.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        "l1" sets weights to zero; it needs the squared hinge and the exact solver.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    dual : "auto" or bool, default="auto"
        Whether the exact solver descends on the dual or uses Newton's method. The hinge loss
        always takes the dual; "auto" also takes it for wide tables.
    tol : float, default=1e-4
    C : float, default=1.0
        The cost of a row inside the margin; a larger one fits more closely.
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        The intercept is the weight of a constant column of this value, so a larger one is
        penalised less.
    class_weight : dict, "balanced" or None, default=None
        A factor on the cost of each class's rows.
    solver : str, default="exact"
        "exact", or stochastic sub-gradient descent by a rule of `optim.RULES`, such as "sgd"
        or "adam". Descent needs columns of similar scale.
    learning_rate : float, default=None
        The first step of descent, which shrinks as the root of the pass. None suits the data.
    batch_size : int, default=16
        The rows in a step of descent.
    max_iter : int, default=1000
        The most passes over the rows.
    random_state : int, Generator or None, default=None
        Seeds the order in which rows are visited.
    n_jobs : int, default=None
        Threads, each with a class of its own; None is all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    margin_ : ndarray of shape (1,) or (n_classes,)
        The distance from each boundary to the edge of its margin, 1 / |w|.
    support_ : ndarray of shape (n_support,)
        The training rows on or inside a margin.
    n_iter_ : int
    n_features_in_ : int

    Examples
    --------
    >>> from sevenfold import LinearSVC
    >>> model = LinearSVC(loss="hinge").fit([[-5], [-2], [2], [3]], [0, 0, 1, 1])
    >>> model.support_, model.margin_.round(2)
    (array([1, 2]), array([2.]))
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        solver: str = "exact",
        learning_rate: float | None = None,
        batch_size: int = 16,
        max_iter: int = 1000,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.solver = solver
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit; a row's weight multiplies its C."""
        self._check_parameters()
        X = fit_features(self, X)
        self.classes_, codes = class_codes(y, len(X))
        weights = row_weights(sample_weight, len(X))
        factors = class_weights(self.class_weight, self.classes_, codes, weights)
        costs = self.C * weights * factors[codes]
        if np.count_nonzero(np.bincount(codes, costs)) < 2:
            raise InputError("y has only one class with any weight; at least two are needed")
        if not np.vdot(X, X) < 1e200:
            raise InputError("the values of X are too large to square; rescale X")
        if self.fit_intercept:
            X = np.column_stack([X, np.full(len(X), float(self.intercept_scaling))])
        outputs = range(len(self.classes_) == 2, len(self.classes_))
        seed = int(generator(self.random_state).integers(2**62))
        on_margin = np.zeros(len(X), bool)

        def fit_output(code: int) -> Line:
            problem = Hinges(X, 2.0 * (codes == code) - 1, costs, self.loss == "squared_hinge")
            line = self._solve(problem, seed + code)
            slack = 0 if problem.squared else self.tol**0.5  # only the hinge holds rows on the edge
            on_margin[problem.shortfalls(line.weights) > -slack] = True
            return line

        with thread_budget(self.n_jobs):
            lines = map_threads(fit_output, outputs, self.n_jobs)
        found = np.array([line.weights for line in lines])
        self.coef_ = found[:, : self.n_features_in_].copy()
        self.intercept_ = found[:, self.n_features_in_ :].sum(axis=1) * self.intercept_scaling
        self.support_ = np.flatnonzero(on_margin & (costs > 0))
        self.n_iter_ = max(line.n_iter for line in lines)
        if not all(line.converged for line in lines):
            warn_unconverged(
                f"LinearSVC stopped at max_iter={self.max_iter}; standardise X or raise it"
            )
        return self

    def decision_function(self, X: Any) -> Array:
        """Each class's score; for two classes one score, positive for the second."""
        return checked_scores(self, X)

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        return winning_classes(self, X)

    @property
    def margin_(self) -> Array:
        with np.errstate(divide="ignore"):
            return 1 / np.linalg.norm(self.coef_, axis=1)

    def check_state(self) -> None:
        """Refuse fitted state whose parts do not fit together."""
        n_outputs = 1 if len(self.classes_) == 2 else len(self.classes_)
        require_array(self.coef_, "coef_", np.float64, n_outputs, self.n_features_in_)
        require_array(self.intercept_, "intercept_", np.float64, n_outputs)

    def _check_parameters(self) -> None:
        check_choice("penalty", self.penalty, ("l2", "l1"))
        check_choice("loss", self.loss, ("squared_hinge", "hinge"))
        check_choice("dual", self.dual, ("auto", True, False))
        check_choice("solver", self.solver, ("exact", *RULES))
        check_number("C", self.C, above=0, at_most=1e100)
        check_number("tol", self.tol, above=0)
        check_number("intercept_scaling", self.intercept_scaling, above=0)
        check_number("batch_size", self.batch_size, at_least=1, whole=True)
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        if self.penalty == "l1" and (self.loss, self.solver) != ("squared_hinge", "exact"):
            raise InputError("penalty='l1' needs loss='squared_hinge' and solver='exact'")

    def _solve(self, problem: Hinges, seed: int) -> Line:
        limits = float(self.tol), int(self.max_iter)
        if self.penalty == "l1":
            return with_l1_penalty(problem, *limits)
        if self.solver != "exact":
            rule, rate, batch = make_rule(self.solver), self.learning_rate, int(self.batch_size)
            return by_subgradient(problem, *limits, generator(seed), rule, rate, batch)
        wide = self.n_features_in_ > np.clip(len(problem.X), *_NEWTON_FEATURES)
        if not problem.squared or (wide if self.dual == "auto" else self.dual):
            return by_dual_descent(problem, *limits, generator(seed))
        return by_newton(problem, *limits)
