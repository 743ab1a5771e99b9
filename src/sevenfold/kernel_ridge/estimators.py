"""Kernel ridge regression and classification."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin

from sevenfold.core.errors import InputError
from sevenfold.core.paths import best_class
from sevenfold.core.state import require
from sevenfold.core.types import Array, Grid, Seed
from sevenfold.core.validation import class_codes, numeric_target, row_weights
from sevenfold.core.weights import class_weights
from sevenfold.kernel_ridge.base import BaseKernelRidge
from sevenfold.kernel_ridge.solvers import Problem


class KernelRidge(MultiOutputMixin, RegressorMixin, BaseKernelRidge):
    """Ridge regression in the space of a kernel.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default=1.0
        The penalty on the squared norm of the fitted function.
    kernel : {"linear", "poly", "rbf", "laplacian", "exponential", "sigmoid"}, default="linear"
        "rbf", "exponential" and "laplacian" are exp(-gamma d), where d is the squared
        Euclidean, the Euclidean and the Manhattan distance.
    gamma : float, default=None
        The kernel's scale; None is 1 / n_features.
    degree : int, default=3
        The degree of "poly".
    coef0 : float, default=1
        The constant of "poly" and "sigmoid".
    fit_intercept : bool, default=False
        Whether to add a constant that is not penalised.
    n_components : int, "auto" or None, default="auto"
        Build the function from this many random rows (Nystrom's approximation), while still
        fitting it to all rows. None is the exact fit, whose memory grows as the square of the
        rows. "auto" is exact up to 8,000 rows and takes 2,000 beyond.
    random_state : int, Generator or None, default=0
        Draws the rows of a low-rank fit.
    n_jobs : int, default=None
        Threads; None is all cores.

    Attributes
    ----------
    X_fit_ : ndarray of shape (n_basis, n_features)
        The rows that the function is built from. A linear kernel with an intercept or a low
        rank keeps the unit vectors instead, or centred rows if those are fewer.
    dual_coef_ : ndarray of shape (n_basis,) or (n_basis, n_targets)
        The weight of each such row's kernel function.
    intercept_ : float or ndarray of shape (n_targets,)
    kernel_ : Kernel
        The kernel with its settings.
    n_features_in_ : int

    Examples
    --------
    >>> import numpy as np
    >>> from sevenfold import KernelRidge
    >>> X = np.linspace(0, 3, 30)[:, None]
    >>> model = KernelRidge(alpha=1e-4, kernel="rbf").fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 6]]).round(2)
    array([0.5])
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        kernel: str = "linear",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1,
        fit_intercept: bool = False,
        n_components: int | str | None = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.n_components = n_components
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit one target, or each column of `y`."""
        self._fit(*self._read(X, y, sample_weight))
        return self

    def predict(self, X: Any) -> Array:
        """The fitted function at each row."""
        return self._outputs(X)

    def predict_left_out(self, X: Any, y: Any) -> Array:
        """Predict each row from all the others, in one factorisation.

        A low-rank fit keeps the same basis rows throughout.
        """
        run = copy.copy(self)
        problem, flat = run._read(X, y)
        predictions = run._left_out(problem)
        return predictions[:, 0] if flat else predictions

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        problem, flat = self._read(X, y)
        return self._output_path(problem, X_test, steps, flat)

    def _read(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Problem, bool]:
        X = self._training_rows(X)
        y = numeric_target(y, len(X), multi_output=True)
        weights = None if sample_weight is None else row_weights(sample_weight, len(X))
        return self._problem(X, y.reshape(len(X), -1), weights), y.ndim == 1


class KernelRidgeClassifier(ClassifierMixin, BaseKernelRidge):
    """Kernel ridge regression on targets of +1 for a row's class and -1 for the others.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty on the squared norm of each fitted function.
    kernel : {"linear", "poly", "rbf", "laplacian", "exponential", "sigmoid"}, default="rbf"
        As in `KernelRidge`.
    gamma : float, default=None
        The kernel's scale; None is 1 / n_features.
    degree : int, default=3
        The degree of "poly".
    coef0 : float, default=1
        The constant of "poly" and "sigmoid".
    fit_intercept : bool, default=True
        Whether to add a constant that is not penalised.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class's rows.
    n_components : int, "auto" or None, default="auto"
        The number of basis rows, as in `KernelRidge`.
    random_state : int, Generator or None, default=0
        Draws the rows of a low-rank fit.
    n_jobs : int, default=None
        Threads; None is all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    X_fit_ : ndarray of shape (n_basis, n_features)
        The rows that the functions are built from.
    dual_coef_ : ndarray of shape (n_basis,) for two classes, else (n_basis, n_classes)
    intercept_ : float or ndarray of shape (n_classes,)
    kernel_ : Kernel
        The kernel with its settings.
    n_features_in_ : int

    Examples
    --------
    >>> from sevenfold import KernelRidgeClassifier
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "differ", "differ"]
    >>> KernelRidgeClassifier().fit(X, y).predict([[0.9, 0.1]]).tolist()
    ['differ']
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        kernel: str = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        n_components: int | str | None = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.n_components = n_components
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit all classes with one factorisation."""
        problem, _ = self._read(X, y, sample_weight)
        self._fit(problem, flat=len(self.classes_) == 2)
        return self

    def decision_function(self, X: Any) -> Array:
        """Each class's score; for two classes one score, positive for the second."""
        return self._outputs(X)

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        winners = best_class(self._outputs(X))
        return self.classes_[winners]

    def predict_left_out(self, X: Any, y: Any) -> Array:
        """Predict each row's class from all the other rows, in closed form.

        A low-rank fit keeps the same basis rows throughout.
        """
        run = copy.copy(self)
        problem, codes = run._read(X, y)
        if len(problem.X) < len(codes):
            raise InputError("leave-one-out needs every class_weight to be above 0")
        counts = np.bincount(codes)
        if self.class_weight == "balanced":  # the weights depend on the class of the absent row
            scores = np.empty_like(problem.targets)
            for code in range(len(counts)):
                others = counts - (np.arange(len(counts)) == code)
                weights = others.sum() / (np.count_nonzero(others) * others.clip(min=1))
                left_out = run._left_out(problem._replace(weights=weights[codes]))
                scores[codes == code] = left_out[codes == code]
        else:
            scores = run._left_out(problem)
        if len(counts) == 2:
            scores = np.hstack([-scores, scores])
        alone = counts[codes] == 1
        scores[alone, codes[alone]] = -np.inf
        return run.classes_[best_class(scores)]

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        super().check_state()
        n_classes = len(self.classes_)
        require(np.shape(self.intercept_) == (() if n_classes == 2 else (n_classes,)), "classes_")

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        problem, _ = self._read(X, y)
        return self._output_path(problem, X_test, steps, flat=len(self.classes_) == 2)

    def _read(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Problem, Array]:
        X = self._training_rows(X)
        self.classes_, codes = class_codes(y, len(X))
        weights = None
        if sample_weight is not None or self.class_weight is not None:
            weights = row_weights(sample_weight, len(X))
            weights = (
                weights * class_weights(self.class_weight, self.classes_, codes, weights)[codes]
            )
        scored = np.arange(len(self.classes_))[len(self.classes_) == 2 :]
        targets = np.where(codes[:, None] == scored, 1.0, -1.0)
        return self._problem(X, targets, weights), codes
