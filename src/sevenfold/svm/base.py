"""What support vector classification and regression share."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from sevenfold.core.convergence import warn_unconverged
from sevenfold.core.distances import Kernel
from sevenfold.core.errors import InputError
from sevenfold.core.paths import PathEstimator
from sevenfold.core.state import require, require_array
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, check_number
from sevenfold.svm.dual import Machine, Settings

_FEWEST_ALLOWED_STEPS = 10_000_000


class BaseSVM(PathEstimator):
    """Turns parameters into the solver's settings, and its machines into fitted attributes."""

    path_params: ClassVar[tuple[str, ...]] = ("C",)

    C: float
    kernel: str
    degree: int
    gamma: float | str
    coef0: float
    shrinking: bool
    tol: float
    cache_size: float
    max_iter: int
    n_jobs: int | None
    dual_coef_: Array

    def _settings(self, X: Array, epsilon: float) -> Settings:
        check_number("tol", self.tol, above=0)
        check_number("cache_size", self.cache_size, above=0)
        check_number("max_iter", self.max_iter, at_least=-1, whole=True)
        self.kernel_ = Kernel.checked(self.kernel, self._gamma(X), self.degree, self.coef0)
        max_steps = (
            self.max_iter if self.max_iter >= 0 else max(_FEWEST_ALLOWED_STEPS, 100 * len(X))
        )
        return Settings(
            kernel=self.kernel_,
            epsilon=float(epsilon),
            tol=float(self.tol),
            max_steps=int(max_steps),
            shrinking=bool(self.shrinking),
            cache_bytes=self.cache_size * 2**20,
            n_jobs=self.n_jobs,
        )

    def _gamma(self, X: Array) -> float:
        if not isinstance(self.gamma, str):
            return self.gamma
        check_choice("gamma", self.gamma, ("scale", "auto"))
        if self.gamma == "auto":
            return 1 / X.shape[1]
        with np.errstate(over="ignore"):
            spread = X.shape[1] * X.var()
        if not np.isfinite(spread):
            raise InputError("the variance of X overflows; rescale X")
        return 1 / spread if spread > 1e-300 else 1.0

    def _keep(self, X: Array, support: Array, machines: Sequence[Machine]) -> None:
        self.support_ = support
        self.support_vectors_ = X[support]
        self.intercept_ = np.array([machine.intercept for machine in machines])
        self.__dict__.pop("coef_", None)
        if self.kernel_.name == "linear":
            self.coef_ = np.array([machine.normal for machine in machines])
        squared_norms = np.array([machine.squared_norm for machine in machines])
        with np.errstate(divide="ignore"):
            self.margin_ = 1 / np.sqrt(np.maximum(squared_norms, 0))
        self.fit_status_ = int(not all(machine.converged for machine in machines))
        if self.fit_status_:
            steps = max(machine.steps for machine in machines)
            warn_unconverged(
                f"The solver stopped after {steps} steps; standardise X, lower C or raise max_iter"
            )

    def _check_support(self, n_dual_rows: int, n_machines: int) -> None:
        require(isinstance(self.kernel_, Kernel), "kernel_")
        self.kernel_.check_state()
        vectors = self.support_vectors_
        require_array(vectors, "support_vectors_", np.float64, None, self.n_features_in_)
        require_array(self.dual_coef_, "dual_coef_", np.float64, n_dual_rows, len(vectors))
        require_array(self.intercept_, "intercept_", np.float64, n_machines)
        if self.kernel_.name == "linear":
            require_array(self.coef_, "coef_", np.float64, n_machines, self.n_features_in_)


def ascending(Cs: Iterable[Any]) -> list[float]:
    """The distinct values of C, checked."""
    Cs = list(Cs)
    for C in Cs:
        check_number("C", C, above=0)
    return sorted({float(C) for C in Cs})
