"""Support vector classification, one class against another."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if

from sevenfold.core.distances import Reference, kernel_products
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Plan
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import map_threads, row_blocks, thread_budget
from sevenfold.core.types import Array, Grid, Seed
from sevenfold.core.validation import (
    check_choice,
    class_codes,
    fit_features,
    generator,
    predict_features,
    row_weights,
)
from sevenfold.core.weights import class_weights
from sevenfold.svm import pairs
from sevenfold.svm.base import BaseSVM, ascending
from sevenfold.svm.dual import Machine, Settings, solve_along

_CALIBRATION_FOLDS = 5
_DECISIONS_AT_ONCE = 2**20


class _Pair(NamedTuple):
    """The rows of two classes, and for each C their machine and its sigmoid."""

    rows: Array
    machines: list[Machine]
    lines: list[Array]


class SVC(ClassifierMixin, BaseSVM):
    """The boundary with the widest margin in a kernel's space, for each pair of classes.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a row inside the margin; a larger one fits more closely.
    kernel : {"linear", "poly", "rbf", "sigmoid", "laplacian", "exponential"}, default="rbf"
    degree : int, default=3
        The degree of "poly".
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's scale: 1 / (n_features * X.var()), 1 / n_features, or as given.
    coef0 : float, default=0.0
        The constant of "poly" and "sigmoid".
    shrinking : bool, default=True
        Whether to set aside rows that look settled. They are checked again at the end.
    probability : bool, default=False
        Whether to offer `predict_proba`, calibrated on five folds, which makes `fit` slower.
    tol : float, default=1e-3
        The largest violation of the optimality conditions that is left.
    cache_size : float, default=200
        The most megabytes of the kernel matrix that a thread keeps.
    class_weight : dict, "balanced" or None, default=None
        A factor on C for each class.
    max_iter : int, default=-1
        The most steps for a pair; -1 is ten million, or a hundred a row if that is more.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        A column for each class or for each pair of classes.
    break_ties : bool, default=False
        Whether a tied vote goes to the more confident class instead of the first.
    random_state : int, Generator or None, default=None
        Draws the folds that calibrate the probabilities.
    n_jobs : int, default=None
        Threads; None is all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_weight_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_support,)
        The training rows that the boundaries are built from, class by class.
    support_vectors_ : ndarray of shape (n_support, n_features)
    n_support_ : ndarray of shape (n_classes,)
    dual_coef_ : ndarray of shape (n_classes - 1, n_support)
        Each support vector's weight against each of the other classes.
    coef_ : ndarray of shape (n_pairs, n_features)
        With the linear kernel only.
    intercept_ : ndarray of shape (n_pairs,)
    margin_ : ndarray of shape (n_pairs,)
        The distance from each boundary to the edge of its margin, 1 / |w|.
    sigmoids_ : ndarray of shape (n_pairs, 2) or None
        The slope and offset that turn each pair's decision into the logit of its first class.
    kernel_ : Kernel
        The kernel with its settings.
    n_iter_ : ndarray of shape (n_pairs,)
    fit_status_ : int
        0 if the solver converged, else 1.
    n_features_in_ : int

    Examples
    --------
    >>> from sevenfold import SVC
    >>> model = SVC(kernel="linear").fit([[0], [1], [5], [7]], ["low", "low", "high", "high"])
    >>> model.support_, model.margin_
    (array([2, 1]), array([2.]))
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit; a row's weight multiplies its C."""
        next(self._fits(X, y, sample_weight, ascending([self.C])))
        return self

    def decision_function(self, X: Any) -> Array:
        """For two classes one score, positive for the second; see `decision_function_shape`."""
        X = predict_features(self, X)
        if len(self.classes_) == 2:
            return self._map_decisions(X, lambda decisions, _: -decisions[:, 0])
        if self.decision_function_shape == "ovo":
            return self._map_decisions(X, lambda decisions, _: decisions)
        return self._map_decisions(X, pairs.class_scores)

    def predict(self, X: Any) -> Array:
        """The class that wins most of its pairs."""
        X = predict_features(self, X)
        return self._map_decisions(X, self._winners)

    @available_if(lambda self: self.probability)
    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities. Near a boundary they can disagree with `predict`."""
        X = predict_features(self, X)
        if (lines := self.sigmoids_) is None:
            raise InputError("probabilities need a fit with probability=True")
        return self._map_decisions(X, lambda found, n: pairs.probabilities(found, lines, n))

    @available_if(lambda self: self.probability)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict_path(
        self, X: Any, y: Any, X_test: Any, grid: Grid, *, scores: bool = False
    ) -> list[Array]:
        """As `PathEstimator.predict_path`. Labels come from the votes, as in `predict`."""
        if scores:
            return super().predict_path(X, y, X_test, grid, scores=True)
        by_pair = [
            {**entry, "probability": False, "decision_function_shape": "ovo"} for entry in grid
        ]
        path = super().predict_path(X, y, X_test, by_pair, scores=True)
        judge = clone(self)
        judge.classes_ = np.unique(y)
        return [
            judge.set_params(**entry)._winners(
                -found[:, None] if found.ndim == 1 else found, len(judge.classes_)
            )
            for entry, found in zip(grid, path, strict=True)
        ]

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        n_classes = len(self.classes_)
        n_pairs = n_classes * (n_classes - 1) // 2
        self._check_support(n_classes - 1, n_pairs)
        require_array(self.n_support_, "n_support_", np.int64, n_classes)
        counts = self.n_support_
        require(counts.min() >= 0 and counts.sum() == len(self.support_vectors_), "n_support_")
        if self.sigmoids_ is not None:
            require_array(self.sigmoids_, "sigmoids_", np.float64, n_pairs, 2)

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        Cs = ascending(step["C"] for step in steps)
        answer = self.predict_proba if self.probability else self.decision_function
        outputs = {C: answer(X_test) for C in self._fits(X, y, None, Cs)}
        return [outputs[step["C"]] for step in steps]

    def _fits(self, X: Any, y: Any, sample_weight: Any, Cs: list[float]) -> Iterator[float]:
        """Become the model for each C in turn."""
        check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        X = fit_features(self, X)
        self.classes_, codes = class_codes(y, len(X))
        weights = row_weights(sample_weight, len(X))
        self.class_weight_ = class_weights(self.class_weight, self.classes_, codes)
        weights = weights * self.class_weight_[codes]
        members = [
            np.flatnonzero((codes == code) & (weights > 0)) for code in range(codes.max() + 1)
        ]
        if sum(len(rows) > 0 for rows in members) < 2:
            raise InputError("y has only one class with any weight; at least two are needed")
        settings = self._settings(X, epsilon=0)
        seed = int(generator(self.random_state).integers(2**62)) if self.probability else None

        def fit_pair(two: tuple[Array, Array]) -> _Pair:
            rows = np.concatenate(two)
            problem = X[rows], np.arange(len(rows)) < len(two[0]), weights[rows]
            lines = [] if seed is None else _calibrate(*problem, Cs, settings, seed)
            return _Pair(rows, _separate(*problem, Cs, settings), lines)

        with thread_budget(self.n_jobs):
            fitted = map_threads(fit_pair, combinations(members, 2), self.n_jobs)
        for index, C in enumerate(Cs):
            self._assemble(X, codes, fitted, index)
            yield C

    def _assemble(self, X: Array, codes: Array, fitted: list[_Pair], index: int) -> None:
        n_classes = len(self.classes_)
        machines = [pair.machines[index] for pair in fitted]
        coefs = np.zeros((n_classes - 1, len(X)))
        for (first, second), pair in zip(combinations(range(n_classes), 2), fitted, strict=True):
            rivals = np.where(codes[pair.rows] == first, second - 1, first)
            coefs[rivals, pair.rows] = pair.machines[index].coefs
        support = np.flatnonzero(coefs.any(axis=0))
        self._keep(X, support[np.argsort(codes[support], kind="stable")], machines)
        self.dual_coef_ = coefs.take(self.support_, axis=1)
        if n_classes == 2:  # the convention for two classes is that positive means the second
            self.dual_coef_, self.intercept_ = -self.dual_coef_, -self.intercept_
            if self.kernel_.name == "linear":
                self.coef_ = -self.coef_
        self.n_support_ = np.bincount(codes[support], minlength=n_classes)
        self.n_iter_ = np.array([machine.steps for machine in machines])
        self.sigmoids_ = np.array([p.lines[index] for p in fitted]) if self.probability else None

    def _by_pair(self, columns: Array) -> Array:
        """From a column for each support vector to one for each pair, which sums two classes."""
        if len(self.classes_) == 2:
            return columns @ self.dual_coef_.T
        sums, start = np.zeros((len(columns), len(self.intercept_))), 0
        for own, count in zip(
            pairs.pairs_of_class(len(self.classes_)), self.n_support_, strict=True
        ):
            part, start = slice(start, start + count), start + count
            sums[:, own] += columns[:, part] @ self.dual_coef_[:, part].T
        return sums

    def _map_decisions(self, X: Array, finish: Callable[[Array, int], Array]) -> Array:
        """`finish` on the pairs' decisions, a block of rows at a time."""
        n_classes, kernel = len(self.classes_), self.kernel_
        reference = Reference(self.support_vectors_)
        measure = getattr(reference, kernel.measure)
        coef = self.coef_.T if kernel.name == "linear" else None

        def answer(rows: slice) -> Array:
            block = X[rows]
            if coef is not None:
                decisions = block @ coef
            else:
                parts = reference.blocks(len(block))
                decisions = np.vstack([self._by_pair(kernel.of(measure(block[p]))) for p in parts])
            decisions += self.intercept_
            return finish(-decisions if n_classes == 2 else decisions, n_classes)

        block_rows = min(
            max(_DECISIONS_AT_ONCE // n_classes**2, 64), 1024 if coef is None else 2**15
        )
        return np.concatenate(map_threads(answer, row_blocks(len(X), block_rows), self.n_jobs))

    def _winners(self, decisions: Array, n_classes: int) -> Array:
        count = pairs.class_scores if self.break_ties else pairs.votes
        return self.classes_[count(decisions, n_classes).argmax(axis=1)]


def _separate(
    X: Array, is_first: Array, weights: Array, Cs: list[float], settings: Settings
) -> list[Machine]:
    if is_first.all() or not is_first.any():  # the other class has no weight, or is not in the fold
        side = 1.0 if is_first.any() else -1.0
        return [Machine(np.zeros(len(X)), np.zeros(X.shape[1]), side, 0.0, 0, True)] * len(Cs)
    box = -weights * ~is_first, weights * is_first
    return solve_along(X, np.where(is_first, 1.0, -1.0), box, Cs, settings)


def _calibrate(
    X: Array, is_first: Array, weights: Array, Cs: list[float], settings: Settings, seed: int
) -> list[Array]:
    """Each C's sigmoid, fitted to decisions on rows that the machine has not seen."""
    decisions = np.zeros((len(X), len(Cs)))
    plan = Plan.independent(len(X), is_first.astype(np.int64))
    for train, test in plan.splits(_CALIBRATION_FOLDS, generator(seed)) if len(X) else ():
        machines = _separate(X[train], is_first[train], weights[train], Cs, settings)
        if settings.kernel.name == "linear":
            sums = X[test] @ np.column_stack([machine.normal for machine in machines])
        else:
            coefs = np.column_stack([machine.coefs for machine in machines])
            used = coefs.any(axis=1)
            (sums,) = kernel_products(
                [settings.kernel], X[test], X[train[used]], [coefs[used]], settings.n_jobs
            )
        decisions[test] = sums + [machine.intercept for machine in machines]
    return [pairs.fit_sigmoid(column, is_first) for column in decisions.T]
