"""A mixture of Gaussians, fitted by expectation-maximisation."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin

from sevenfold.cluster.em import Components, expected_sums, given_sums, maximised
from sevenfold.cluster.lloyd import WeightedRows, lloyd
from sevenfold.cluster.nearest import nearest_centres
from sevenfold.cluster.seeding import random_rows, spread_rows
from sevenfold.core.convergence import warn_unconverged
from sevenfold.core.errors import InputError
from sevenfold.core.gaussians import density_blocks
from sevenfold.core.losses import log_sum_exp, softmax
from sevenfold.core.state import require_array
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import (
    check_choice,
    check_fitted,
    check_number,
    fit_features,
    generator,
    predict_features,
)

# The index that takes scikit-learn's form of `covariances_` out of one matrix or diagonal each.
_COMPACT: dict[str, Any] = {"full": (), "tied": 0, "diag": (), "spherical": (slice(None), 0)}


class _Run(NamedTuple):
    components: Components
    lower_bounds: list[float]
    converged: bool


class GaussianMixture(DensityMixin, BaseEstimator):
    """A density made of weighted Gaussians, which also gives soft clusters.

    Parameters
    ----------
    n_components : int, default=1
    covariance_type : {"full", "diag", "tied", "spherical"}, default="full"
        Each component has its own matrix, its own diagonal, the common matrix, or one variance.
    tol : float, default=1e-3
        Stop when the mean log-likelihood changes by less.
    reg_covar : float, default=1e-6
        Added to every variance, so that constant columns and repeated rows do no harm.
    max_iter : int, default=100
        The most rounds for one start.
    n_init : int, default=1
        The number of starts, of which the most likely is kept.
    init_params : {"kmeans", "k-means++", "random_from_data", "random"}, default="kmeans"
        Start from the clusters of k-means, from the rows nearest to spread-out or random rows,
        or from random shares.
    weights_init, means_init, precisions_init : array or None, default=None
        A start of your own, shaped like the fitted attributes. What is not given comes from
        the rows nearest to each mean.
    random_state : int, generator or None, default=None
    warm_start : bool, default=False
        Continue from the last fit.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_components, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        Shaped by `covariance_type`, as in scikit-learn.
    converged_ : bool
    n_iter_ : int
    lower_bound_ : float
        The mean log-likelihood in the last round.
    lower_bounds_ : list of float
        The same for every round.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [20.0], [22.0]]
    >>> model = GaussianMixture(2, random_state=0).fit(X)
    >>> sorted(model.weights_.round(2).tolist())
    [0.4, 0.6]
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Seed = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the mixture under which the rows of `X` are most likely."""
        self._check_parameters()
        resumed = self.warm_start and hasattr(self, "means_")
        X = predict_features(self, X) if resumed else fit_features(self, X)
        if len(X) < self.n_components:
            raise InputError(f"n_samples={len(X)} should be >= n_components={self.n_components}")
        if resumed:
            best = self._run(X, self._components(), self.lower_bound_)
        else:
            data = WeightedRows.of(X, np.ones(len(X)), self.n_jobs)
            rng = generator(self.random_state)
            runs = (self._run(X, self._start(data, rng), -math.inf) for _ in range(self.n_init))
            best = max(runs, key=lambda run: run.lower_bounds[-1])
        self.weights_, self.means_, covariances, roots = best.components
        compact = _COMPACT[self.covariance_type]
        self.covariances_, self.precisions_cholesky_ = covariances[compact], roots[compact]
        self.lower_bounds_, self.converged_ = best.lower_bounds, best.converged
        self.lower_bound_: float = best.lower_bounds[-1]
        self.n_iter_ = len(best.lower_bounds)
        if not best.converged:
            warn_unconverged(
                f"The mixture was still changing after max_iter={self.max_iter} rounds"
            )
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, then give each row's most probable component."""
        return self.fit(X).predict(X)

    def predict(self, X: Any) -> Array:
        """Each row's most probable component."""
        return self._of_log_joint(X, lambda log_joint: log_joint.argmax(axis=1))

    def predict_proba(self, X: Any) -> Array:
        """The probability of each component, given the row."""
        return self._of_log_joint(X, softmax)

    def score_samples(self, X: Any) -> Array:
        """The log-density at each row."""
        return self._of_log_joint(X, log_sum_exp)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-density of the rows."""
        return float(self.score_samples(X).mean())

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion on these rows; lower is better."""
        densities = self.score_samples(X)
        return float(-2 * densities.sum() + self._n_parameters() * math.log(len(densities)))

    def aic(self, X: Any) -> float:
        """Akaike's information criterion on these rows; lower is better."""
        return float(-2 * self.score_samples(X).sum() + 2 * self._n_parameters())

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Random rows from the mixture, and the component of each, in ascending order."""
        check_fitted(self)
        check_number("n_samples", n_samples, at_least=1, whole=True)
        rng, components = generator(self.random_state), self._components()
        counts, rows = rng.multinomial(n_samples, self.weights_), []
        for count, mean, spread in zip(counts, self.means_, components.covariances, strict=True):
            noise = rng.standard_normal((count, len(mean)))
            full = spread.ndim == 2
            rows.append(
                mean + (noise @ np.linalg.cholesky(spread).T if full else noise * spread**0.5)
            )
        return np.concatenate(rows), np.repeat(np.arange(len(counts)), counts)

    def check_state(self) -> None:
        require_array(self.means_, "means_", np.float64, None, self.n_features_in_)
        self._components().gaussians()

    @property
    def precisions_(self) -> Array:
        roots = self.precisions_cholesky_
        return roots @ roots.mT if self._has_matrices else roots**2

    @property
    def _has_matrices(self) -> bool:
        return self.covariance_type in ("full", "tied")

    def _n_parameters(self) -> int:
        n_features, n_spreads = self.means_.shape[1], self.covariances_.size
        if self._has_matrices:  # they are symmetric
            n_spreads = n_spreads // n_features * (n_features + 1) // 2
        return n_spreads + self.means_.size + len(self.weights_) - 1

    def _one_each(self, compact: Array, means: Array) -> Array:
        if self.covariance_type == "tied":
            return np.broadcast_to(compact, (len(means), *compact.shape))
        if self.covariance_type == "spherical":
            return np.broadcast_to(compact[:, None], means.shape)
        return compact

    def _components(self) -> Components:
        spreads = (self.covariances_, self.precisions_cholesky_)
        covariances, roots = (self._one_each(spread, self.means_) for spread in spreads)
        return Components(self.weights_, self.means_, covariances, roots)

    def _of_log_joint(self, X: Any, summary: Callable[[Array], Array]) -> Array:
        X = predict_features(self, X)
        gaussians = self._components().gaussians()

        def of_block(rows: slice) -> Array:
            return summary(gaussians.log_densities(X[rows])[0])

        blocks = density_blocks(len(X), self.means_, self._has_matrices)
        return np.concatenate(map_threads(of_block, blocks, self.n_jobs))

    def _check_parameters(self) -> None:
        for name in ("n_components", "max_iter", "n_init"):
            check_number(name, getattr(self, name), at_least=1, whole=True)
        check_number("tol", self.tol, at_least=0)
        check_number("reg_covar", self.reg_covar, at_least=0)
        check_choice("covariance_type", self.covariance_type, _COMPACT)
        starts = ("kmeans", "k-means++", "random_from_data", "random")
        check_choice("init_params", self.init_params, starts)

    def _run(self, X: Array, components: Components, previous: float) -> _Run:
        bounds = [previous]
        for _ in range(self.max_iter):
            sums = expected_sums(X, components, self.n_jobs)
            components = maximised(sums, components.means, self.covariance_type, self.reg_covar)
            bounds.append(float(sums.log_likelihood) / len(X))
            if abs(bounds[-1] - bounds[-2]) < self.tol:
                return _Run(components, bounds[1:], True)
        return _Run(components, bounds[1:], False)

    def _start(self, data: WeightedRows, rng: np.random.Generator) -> Components:
        means, shares_of = self._first_shares(data, rng)
        sums = given_sums(data.X, means, shares_of, self._has_matrices, self.n_jobs)
        weights, found, covariances, _ = maximised(
            sums, means, self.covariance_type, self.reg_covar
        )
        if self.weights_init is not None:
            weights = _given("weights_init", self.weights_init, weights.shape)
            if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
                raise InputError("weights_init must be non-negative and sum to 1")
        if self.precisions_init is not None:
            shape = covariances[_COMPACT[self.covariance_type]].shape
            precisions = _given("precisions_init", self.precisions_init, shape)
            matrices = self._has_matrices
            if (np.linalg.eigvalsh(precisions) if matrices else precisions).min() <= 0:
                raise InputError("precisions_init must be positive definite")
            covariances = np.linalg.inv(precisions) if matrices else 1 / precisions
            covariances = self._one_each(covariances, means)
        return Components.of(weights, found if self.means_init is None else means, covariances)

    def _first_shares(
        self, data: WeightedRows, rng: np.random.Generator
    ) -> tuple[Array, Callable[[slice], Array]]:
        """Rough means, and the function that shares a block of rows out among them."""
        count = self.n_components
        if self.means_init is not None:
            means = _given("means_init", self.means_init, (count, len(data.mean)))
        elif self.init_params == "random":
            shares = rng.dirichlet(np.ones(count), len(data.X))
            return np.tile(data.mean, (count, 1)), lambda rows: shares[rows]
        elif self.init_params == "random_from_data":
            means = random_rows(data, count, rng)
        else:
            means = spread_rows(data, count, rng)
            if self.init_params == "kmeans":
                means = lloyd(data, means, 300, 1e-4 * data.mean_variance, self.n_jobs).centres
        labels = nearest_centres(data.X, means, self.n_jobs)[0]
        return means, lambda rows: labels[rows, None] == np.arange(count)


def _given(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    array = np.array(value, np.float64, order="C")
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"{name} must be finite and of shape {shape}")
    return array
