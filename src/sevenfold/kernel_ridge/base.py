"""What kernel ridge regression and classification share."""

from typing import Any, ClassVar

import numpy as np

from sevenfold.core.distances import Kernel, kernel_products
from sevenfold.core.errors import InputError
from sevenfold.core.paths import PathEstimator
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array, Grid, Seed
from sevenfold.core.validation import check_number, fit_features, generator, predict_features
from sevenfold.kernel_ridge.solvers import (
    Penalties,
    Problem,
    Solution,
    left_out_exact,
    left_out_low_rank,
    solve_exact,
    solve_low_rank,
)

_MOST_EXACT_ROWS = 8_000  # a matrix of 512 MB
_AUTO_COMPONENTS = 2_000
# Single precision needs a penalty this far above the rounding noise of the kernel matrix.
_SINGLE_PRECISION_ROOM = 100 * float(np.finfo(np.float32).eps)
_LINEAR = Kernel("linear")


class BaseKernelRidge(PathEstimator):
    """Fits a matrix of targets; the subclasses make it from `y`."""

    path_params: ClassVar[tuple[str, ...]] = ("kernel", "gamma", "alpha")

    alpha: Any
    kernel: str
    gamma: float | None
    degree: int
    coef0: float
    fit_intercept: bool
    n_components: int | str | None
    random_state: Seed
    n_jobs: int | None

    def _training_rows(self, X: Any) -> Array:
        single = isinstance(X, np.ndarray) and X.dtype == np.float32
        return fit_features(self, X, dtype=np.float32 if single else np.float64)

    def _problem(self, X: Array, targets: Array, weights: Array | None) -> Problem:
        if weights is not None and not weights.all():
            X, targets, weights = X[weights > 0], targets[weights > 0], weights[weights > 0]
        return Problem(X, targets, weights, bool(self.fit_intercept))

    def _kernel(self, name: str, gamma: float | None) -> Kernel:
        gamma = 1 / self.n_features_in_ if gamma is None else gamma
        kernel = Kernel.checked(name, gamma, self.degree, self.coef0)
        return _LINEAR if name == "linear" else kernel

    def _landmarks(self, X: Array, linear: bool) -> Array | None:
        """The basis of a low-rank fit, or None for the exact one."""
        count: Any = self.n_components
        if isinstance(count, str) and count == "auto":
            count = _AUTO_COMPONENTS if len(X) > _MOST_EXACT_ROWS else None
        if count is not None:
            check_number("n_components", count, at_least=1, whole=True)
        exact = count is None or count >= len(X)
        if linear and X.shape[1] <= (len(X) * self.fit_intercept if exact else count):
            return np.eye(X.shape[1])  # the axes span every linear function
        if exact:
            return None
        chosen = generator(self.random_state).choice(len(X), count, replace=False)
        return X[np.sort(chosen)].astype(np.float64)

    def _solve(self, problem: Problem, penalties: Penalties) -> tuple[Array, list[Solution]]:
        """The basis rows and each kernel's solution. The linear kernel comes alone."""
        linear = _LINEAR in penalties
        basis = self._landmarks(problem.X, linear)
        if basis is not None or not _single_precision_suffices(problem, penalties):
            problem = problem._replace(X=problem.X.astype(np.float64, copy=False))
        if basis is not None:
            return basis, list(solve_low_rank(problem, basis, penalties, self.n_jobs))
        if not (linear and self.fit_intercept):
            return problem.X, list(solve_exact(problem, penalties, self.n_jobs))
        # Centring takes care of the intercept, and of an offset that would drown the differences.
        X, targets, weights, _ = problem
        centre, level = np.average(X, 0, weights), np.average(targets, 0, weights)
        basis = X - centre
        centred = Problem(basis, targets - level, weights, False)
        ((coefs, _),) = solve_exact(centred, penalties, self.n_jobs)
        return basis, [Solution(coefs, level - np.tensordot(basis @ centre, coefs, 1))]

    def _fit(self, problem: Problem, flat: bool) -> None:
        self.kernel_ = self._kernel(self.kernel, self.gamma)
        alphas, place = _distinct_alphas(self.alpha, problem.targets.shape[1])
        with thread_budget(self.n_jobs):
            basis, (solution,) = self._solve(problem, {self.kernel_: alphas})
        outputs = np.arange(problem.targets.shape[1])
        coefs, intercepts = solution.coefs[:, place, outputs], solution.intercepts[place, outputs]
        self.X_fit_ = basis.astype(np.float64)
        self.dual_coef_ = np.ascontiguousarray(coefs[:, 0] if flat else coefs, np.float64)
        self.intercept_ = intercepts[0] if flat else intercepts

    def _outputs(self, X: Any) -> Array:
        X = predict_features(self, X)
        (sums,) = kernel_products([self.kernel_], X, self.X_fit_, [self.dual_coef_], self.n_jobs)
        return sums + self.intercept_

    def _output_path(self, problem: Problem, X_test: Any, steps: Grid, flat: bool) -> list[Array]:
        X_test = predict_features(self, X_test)
        n_outputs = problem.targets.shape[1]
        wanted = [
            (self._kernel(step["kernel"], step["gamma"]), _alphas(step["alpha"], n_outputs))
            for step in steps
        ]
        penalties: dict[Kernel, list[float]] = {}
        for kernel, alphas in sorted(wanted, key=lambda entry: entry[0].measure):
            known = penalties.setdefault(kernel, [])
            known += [alpha for alpha in set(alphas) if alpha not in known]
        linear = {_LINEAR: penalties.pop(_LINEAR)} if _LINEAR in penalties else {}
        outputs: dict[Kernel, Array] = {}
        with thread_budget(self.n_jobs):
            for group in filter(None, (linear, penalties)):
                outputs |= self._predict_all(problem, group, X_test)
        penalties |= linear
        path = []
        for kernel, alphas in wanted:
            places = [penalties[kernel].index(alpha) for alpha in alphas]
            if len(places) == 1:
                path.append(outputs[kernel][:, places[0]].copy())
            else:
                path.append(outputs[kernel][:, places, np.arange(n_outputs)])
        return [output[:, 0] for output in path] if flat else path

    def _predict_all(self, problem: Problem, penalties: Penalties, X: Array) -> dict[Kernel, Array]:
        """For each kernel, predictions of the shape (rows, alphas, outputs)."""
        basis, solutions = self._solve(problem, penalties)
        weights = [coefs.reshape(len(basis), -1).astype(basis.dtype) for coefs, _ in solutions]
        X = X.astype(basis.dtype, copy=False)
        products = kernel_products(list(penalties), X, basis, weights, self.n_jobs)
        return {
            kernel: sums.reshape(len(X), *intercepts.shape) + intercepts
            for kernel, sums, (_, intercepts) in zip(penalties, products, solutions, strict=True)
        }

    def _left_out(self, problem: Problem) -> Array:
        if len(problem.X) < 2:
            raise InputError("leave-one-out needs at least 2 rows")
        kernel = self._kernel(self.kernel, self.gamma)
        X = problem.X.astype(np.float64)
        if kernel == _LINEAR and self.fit_intercept:
            X -= X.mean(axis=0)
        problem, basis = problem._replace(X=X), self._landmarks(X, kernel == _LINEAR)
        alphas, place = _distinct_alphas(self.alpha, problem.targets.shape[1])
        with thread_budget(self.n_jobs):
            each = [
                left_out_exact(problem, kernel, alpha, self.n_jobs)
                if basis is None
                else left_out_low_rank(problem, basis, kernel, alpha, self.n_jobs)
                for alpha in alphas
            ]
        return np.stack(each, axis=1)[:, place, np.arange(problem.targets.shape[1])]

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        require(isinstance(self.kernel_, Kernel), "kernel_")
        self.kernel_.check_state()
        require_array(self.X_fit_, "X_fit_", np.float64, None, self.n_features_in_)
        shape = (len(self.X_fit_), *np.shape(self.intercept_))
        require_array(self.dual_coef_, "dual_coef_", np.float64, *shape)


def _alphas(alpha: Any, n_outputs: int) -> list[float]:
    """One penalty for all outputs, or one for each."""
    alphas = np.ravel(alpha).tolist() if isinstance(alpha, np.ndarray | list | tuple) else [alpha]
    if len(alphas) not in (1, n_outputs):
        raise InputError(f"alpha has {len(alphas)} values for {n_outputs} outputs")
    for value in alphas:
        check_number("alpha", value, at_least=0, at_most=1e30)
    return [float(value) for value in alphas]


def _distinct_alphas(alpha: Any, n_outputs: int) -> tuple[list[float], Array]:
    alphas, place = np.unique(_alphas(alpha, n_outputs), return_inverse=True)
    return alphas.tolist(), place


def _single_precision_suffices(problem: Problem, penalties: Penalties) -> bool:
    if problem.X.dtype != np.float32 or not all(kernel.stationary for kernel in penalties):
        return False
    heaviest = 1 if problem.weights is None else problem.weights.max()
    noise = _SINGLE_PRECISION_ROOM * heaviest * len(problem.X) ** 0.5
    in_range = 1e-15 < abs(problem.targets).max() < 1e15
    return in_range and all(min(alphas) > noise for alphas in penalties.values())
