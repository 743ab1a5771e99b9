"""Support vector regression."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from sevenfold.core.distances import kernel_products
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array, Grid
from sevenfold.core.validation import (
    check_number,
    fit_features,
    numeric_target,
    predict_features,
    row_weights,
)
from sevenfold.svm.base import BaseSVM, ascending
from sevenfold.svm.dual import solve_along


class SVR(RegressorMixin, BaseSVM):
    """Kernel regression that ignores errors within `epsilon` and charges larger ones linearly.

    Parameters
    ----------
    kernel : {"linear", "poly", "rbf", "sigmoid", "laplacian", "exponential"}, default="rbf"
    degree : int, default=3
        The degree of "poly".
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's scale: 1 / (n_features * X.var()), 1 / n_features, or as given.
    coef0 : float, default=0.0
        The constant of "poly" and "sigmoid".
    tol : float, default=1e-3
        The largest violation of the optimality conditions that is left.
    C : float, default=1.0
        The cost of a unit of error; a larger one fits more closely.
    epsilon : float, default=0.1
        Errors up to this size cost nothing.
    shrinking : bool, default=True
        Whether to set aside rows that look settled. They are checked again at the end.
    cache_size : float, default=200
        The most megabytes of the kernel matrix to keep.
    max_iter : int, default=-1
        The most steps; -1 is ten million, or a hundred a row if that is more.
    n_jobs : int, default=None
        Threads; None is all cores.

    Attributes
    ----------
    support_ : ndarray of shape (n_support,)
        The training rows that the function is built from.
    support_vectors_ : ndarray of shape (n_support, n_features)
    n_support_ : ndarray of shape (1,)
    dual_coef_ : ndarray of shape (1, n_support)
    coef_ : ndarray of shape (1, n_features)
        With the linear kernel only.
    intercept_ : ndarray of shape (1,)
    margin_ : ndarray of shape (1,)
        One over the function's norm: the larger, the flatter.
    kernel_ : Kernel
        The kernel with its settings.
    n_iter_ : int
    fit_status_ : int
        0 if the solver converged, else 1.
    n_features_in_ : int

    Examples
    --------
    >>> from sevenfold import SVR
    >>> model = SVR(kernel="linear", C=10, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.coef_, model.support_
    (array([[1.5]]), array([0, 2]))
    """

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit; a row's weight multiplies its C."""
        next(self._fits(X, y, sample_weight, ascending([self.C])))
        return self

    def predict(self, X: Any) -> Array:
        """The fitted function at each row."""
        X = predict_features(self, X)
        if self.kernel_.name == "linear":
            return X @ self.coef_[0] + self.intercept_
        vectors, coefs = self.support_vectors_, self.dual_coef_[0]
        (sums,) = kernel_products([self.kernel_], X, vectors, [coefs], self.n_jobs)
        return sums + self.intercept_

    @property
    def n_support_(self) -> Array:
        return np.array([len(self.support_)])

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        self._check_support(1, 1)

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        Cs = ascending(step["C"] for step in steps)
        outputs = {C: self.predict(X_test) for C in self._fits(X, y, None, Cs)}
        return [outputs[step["C"]] for step in steps]

    def _fits(self, X: Any, y: Any, sample_weight: Any, Cs: list[float]) -> Iterator[float]:
        """Become the model for each C in turn."""
        check_number("epsilon", self.epsilon, at_least=0)
        X = fit_features(self, X)
        y, weights = numeric_target(y, len(X)), row_weights(sample_weight, len(X))
        with thread_budget(self.n_jobs):
            machines = solve_along(X, y, (-weights, weights), Cs, self._settings(X, self.epsilon))
        for C, machine in zip(Cs, machines, strict=True):
            self._keep(X, np.flatnonzero(machine.coefs), [machine])
            self.dual_coef_ = machine.coefs[None, self.support_]
            self.n_iter_ = machine.steps
            yield C
