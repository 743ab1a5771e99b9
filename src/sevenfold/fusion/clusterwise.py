"""Regression on a mix of populations: a model for each, weighed by where the row lies."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone

from sevenfold.cluster import GaussianMixture
from sevenfold.cluster.em import Components
from sevenfold.core.convergence import unconverged_allowed
from sevenfold.core.distances import squared_distances
from sevenfold.core.errors import InputError
from sevenfold.core.gaussians import density_blocks
from sevenfold.core.losses import softmax
from sevenfold.core.state import require, require_array
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import (
    check_choice,
    check_number,
    fit_features,
    generator,
    kernel_ready,
    numeric_target,
    predict_features,
)
from sevenfold.linear import LinearRegression

_MOST_CLUSTERS = 8
_SEARCHED_ROWS = 5_000
_STARTS = ("kmeans", "kmeans", "random_from_data", "random")
# Added to the variances of standardised columns, so that a 0/1 column is not a population.
_FLOOR = 1e-3


class ClusterwiseRegressor(RegressorMixin, BaseEstimator):
    """Splits mixed data into clusters and fits a model to each.

    The clusters are those of a Gaussian mixture over the columns and the target together, so
    populations that differ only in their slopes are told apart too. A new row has no target,
    and is placed by its columns alone.

    Parameters
    ----------
    estimator : regressor or None, default=None
        Cloned for each cluster. None is `LinearRegression`.
    n_clusters : int or "auto", default="auto"
        "auto" takes the number up to 8 with the best Bayesian information criterion.
    combine : {"density", "nearest"}, default="density"
        Blend the models by each cluster's density at the row, or take the model of the nearest
        centre in standardised columns.
    random_state : int, generator or None, default=None
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    estimators_ : list of regressors
    n_clusters_ : int
        Lower than `n_clusters` if a cluster won no rows.
    labels_ : ndarray of shape (n_rows,)
    mean_, scale_ : ndarray of shape (n_features,)
        What standardises the columns.
    weights_, centers_, covariances_ : ndarray
        Each cluster's Gaussian over the standardised columns.

    Examples
    --------
    >>> x = np.random.default_rng(0).uniform(0, 1, 200) + np.repeat([0, 3], 100)
    >>> y = np.where(x < 2, 2 * x, 10 - x)
    >>> model = ClusterwiseRegressor(n_clusters=2, random_state=0).fit(x[:, None], y)
    >>> model.predict([[0.5], [3.5]]).round(2).tolist()
    [1.0, 6.5]
    """

    def __init__(
        self,
        estimator: Any = None,
        n_clusters: int | str = "auto",
        *,
        combine: str = "density",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_clusters = n_clusters
        self.combine = combine
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Find the populations, and fit a model to the rows of each."""
        check_choice("combine", self.combine, ("density", "nearest"))
        if self.n_clusters != "auto":
            check_number("n_clusters", self.n_clusters, at_least=1, whole=True)
        X = fit_features(self, X)
        y = numeric_target(y, len(X))
        joint = np.column_stack([X, y])
        mean, scale = joint.mean(axis=0), np.where(np.ptp(joint, axis=0) > 0, joint.std(axis=0), 1)
        joint = (joint - mean) / scale
        mixture = self._mixture(joint, generator(self.random_state))
        used, self.labels_ = np.unique(mixture.predict(joint), return_inverse=True)
        model = LinearRegression(n_jobs=self.n_jobs) if self.estimator is None else self.estimator
        members = (self.labels_ == cluster for cluster in range(len(used)))
        self.estimators_ = [clone(model).fit(X[rows], y[rows]) for rows in members]
        self.mean_, self.scale_ = mean[:-1], scale[:-1]
        self.weights_, self.centers_ = mixture.weights_[used], mixture.means_[used, :-1]
        inputs = (slice(None, -1),) * (mixture.covariances_.ndim - 1)
        self.covariances_ = mixture.covariances_[used, *inputs]
        return self

    def predict(self, X: Any) -> Array:
        """The clusters' answers, weighed by `memberships`."""
        X = predict_features(self, X)
        return np.einsum("ij,ij->i", self._answers(X), self._memberships(X))

    def predict_each(self, X: Any) -> Array:
        """Every cluster's answer: an array (rows, clusters)."""
        return self._answers(predict_features(self, X))

    def memberships(self, X: Any) -> Array:
        """The weight of each cluster for each row; a row's weights sum to 1."""
        return self._memberships(predict_features(self, X))

    def check_state(self) -> None:
        shape = self.n_clusters_, vars(self)["n_features_in_"]
        require_array(self.centers_, "centers_", np.float64, *shape)
        require(self.mean_.shape == self.scale_.shape == shape[1:], "the scaling")
        require(self.covariances_.shape in (shape, (*shape, shape[1])), "covariances_")

    @property
    def n_clusters_(self) -> int:
        return len(self.estimators_)

    def _answers(self, X: Array) -> Array:
        return np.column_stack([model.predict(X) for model in self.estimators_])

    def _memberships(self, X: Array) -> Array:
        Z = kernel_ready((X - self.mean_) / self.scale_)
        if self.combine == "nearest":
            nearest = squared_distances(Z, kernel_ready(self.centers_)).argmin(axis=1)
            return np.eye(self.n_clusters_)[nearest]
        gaussians = Components.of(self.weights_, self.centers_, self.covariances_).gaussians()
        blocks = density_blocks(len(Z), self.centers_, self.covariances_.ndim == 3)
        return np.concatenate([softmax(gaussians.log_densities(Z[rows])[0]) for rows in blocks])

    def _mixture(self, joint: Array, rng: np.random.Generator) -> GaussianMixture:
        sample, width = joint[rng.permutation(len(joint))[:_SEARCHED_ROWS]], joint.shape[1]

        def best_of_starts(count: int) -> GaussianMixture:
            mixtures = (
                GaussianMixture(
                    count,
                    covariance_type="full" if len(sample) > width else "diag",
                    tol=1e-4,
                    reg_covar=_FLOOR,
                    init_params=start,
                    random_state=rng,
                    n_jobs=self.n_jobs,
                ).fit(sample)
                for start in (_STARTS if count > 1 else _STARTS[:1])
            )
            with unconverged_allowed():
                return max(mixtures, key=lambda mixture: mixture.lower_bound_)

        if self.n_clusters != "auto":
            if len(joint) < int(self.n_clusters):
                raise InputError(
                    f"n_samples={len(joint)} should be >= n_clusters={self.n_clusters}"
                )
            return best_of_starts(int(self.n_clusters))
        best = best_of_starts(1)
        for count in range(2, min(_MOST_CLUSTERS, len(sample) // (3 * width)) + 1):
            mixture = best_of_starts(count)
            enough_rows = mixture.weights_.min() * len(sample) >= 3 * width
            if enough_rows and mixture.bic(sample) < best.bic(sample):
                best = mixture
            elif count > best.n_components + 1:
                break
        return best
