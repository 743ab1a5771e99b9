"""Bayes' rule on class densities of any shape."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from sevenfold.bayes.base import BayesClassifier, log_of
from sevenfold.bayes.parzen import best_bandwidth, window_log_densities
from sevenfold.cluster import GaussianMixture
from sevenfold.core.errors import InputError
from sevenfold.core.losses import softmax
from sevenfold.core.moments import class_moments
from sevenfold.core.state import require, require_array
from sevenfold.core.types import Array, Grid, Seed
from sevenfold.core.validation import check_choice, check_number, generator, predict_features

_MOST_COMPONENTS = 12
# The search for a class's number of components ends after this many that did not help.
_PATIENCE = 2


class DensityClassifier(BayesClassifier):
    """Estimate each class's density, by Parzen windows or a Gaussian mixture, and compare them.

    Parameters
    ----------
    method : {"parzen", "mixture"}, default="parzen"
        Parzen windows keep the training rows in the model; a mixture does not.
    bandwidth : float or "auto", default="auto"
        The standard deviation of a Parzen window. "auto" takes the one with the best
        leave-one-out probabilities. A path over it measures the distances once.
    n_components : int, sequence, dict or "auto", default="auto"
        The Gaussians in each class's mixture: one number for all, one for each class (in the
        order of `classes_`, or by label), or each class's best by the Bayesian information
        criterion. A class never gets more than it has rows.
    covariance_type : {"full", "diag", "tied", "spherical"}, default="full"
        As in `GaussianMixture`.
    reg_covar : float, default=0.01
        Added to every variance in the mixtures.
    scale : bool, default=True
        Measure each column, and so `bandwidth` and `reg_covar`, in units of its deviation
        within the classes.
    priors : array of shape (n_classes,), "uniform" or None, default=None
        The classes' shares among new rows; by default their shares in `y`.
    random_state : int, generator or None, default=None
        For the starts of the mixtures.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    classes_, class_count_, priors_ : ndarray of shape (n_classes,)
    scale_ : ndarray of shape (n_features,)
        What each column is divided by.
    bandwidth_ : float
        Parzen: the width used.
    rows_ : ndarray of shape (n_rows, n_features)
        Parzen: the scaled training rows, class by class.
    mixtures_ : list of GaussianMixture
        Mixture: each class's density over the scaled columns.
    n_components_ : ndarray of shape (n_classes,)
        Mixture: each class's number of components.

    Examples
    --------
    >>> X, y = [[-5], [-4], [0], [1], [5], [6]], ["out", "out", "in", "in", "out", "out"]
    >>> DensityClassifier().fit(X, y).predict([[-6], [0.4], [4]]).tolist()
    ['out', 'in', 'out']
    """

    path_params = ("bandwidth",)

    def __init__(
        self,
        method: str = "parzen",
        *,
        bandwidth: float | str = "auto",
        n_components: Any = "auto",
        covariance_type: str = "full",
        reg_covar: float = 0.01,
        scale: bool = True,
        priors: Any = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.bandwidth = bandwidth
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.reg_covar = reg_covar
        self.scale = scale
        self.priors = priors
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from rows `X` with labels `y`."""
        rows, deviation = self._rows_by_class(X, y)
        if self.method == "parzen":
            self.rows_, self.bandwidth_ = rows, self._width(self.bandwidth, rows, deviation)
            return self
        classes = np.split(rows, np.cumsum(self.class_count_)[:-1])
        seed = int(generator(self.random_state).integers(2**31))
        self.mixtures_ = [
            self._mixture(own, wanted, seed)
            for own, wanted in zip(classes, self._wanted_components(), strict=True)
        ]
        self.n_components_ = np.array([mixture.n_components for mixture in self.mixtures_])
        return self

    def check_state(self) -> None:
        n_classes, n_features = len(self.classes_), self.n_features_in_
        require_array(self.scale_, "scale_", np.float64, n_features)
        require_array(self.class_count_, "class_count_", np.int64, n_classes)
        if self.method == "parzen":
            require(n_classes and self.class_count_.min() > 0, "class_count_")
            require_array(self.rows_, "rows_", np.float64, self.class_count_.sum(), n_features)
        else:
            shapes = [mixture.means_.shape[1:] for mixture in self.mixtures_]
            require(shapes == [(n_features,)] * n_classes, "mixtures_")

    def _check_parameters(self) -> None:
        check_choice("method", self.method, ("parzen", "mixture"))

    def _rows_by_class(self, X: Any, y: Any) -> tuple[Array, float]:
        """The scaled rows, and an average column's deviation within the classes."""
        X, codes = self._training_rows(X, y)
        moments = class_moments(X, codes, len(self.classes_), "diagonal", self.n_jobs)
        self.class_count_, self.priors_ = moments.counts, self._shares(moments.counts)
        self.scale_ = moments.column_scales() if self.scale else np.ones(X.shape[1])
        rows = X[np.argsort(codes, kind="stable")]
        rows /= self.scale_
        return rows, moments.mean_variance(self.scale_) ** 0.5

    def _width(self, bandwidth: Any, rows: Array, deviation: float) -> float:
        if bandwidth == "auto":
            log_priors = log_of(self.priors_)
            return best_bandwidth(rows, self.class_count_, log_priors, deviation, self.n_jobs)
        check_number("bandwidth", bandwidth, above=0)
        return float(bandwidth)

    def _wanted_components(self) -> list[Any]:
        wanted, labels = self.n_components, self.classes_.tolist()
        if isinstance(wanted, Mapping):
            wanted = [wanted[label] for label in labels if label in wanted]
        wanted = [wanted] * len(labels) if np.ndim(wanted) == 0 else list(wanted)
        if len(wanted) != len(labels):
            raise InputError(f"n_components needs a number for each of the {len(labels)} classes")
        return wanted

    def _mixture(self, rows: Array, wanted: Any, seed: int) -> GaussianMixture:
        def fitted(n_components: int) -> GaussianMixture:
            return GaussianMixture(
                n_components,
                covariance_type=self.covariance_type,
                reg_covar=self.reg_covar,
                max_iter=500,
                random_state=seed,
                n_jobs=self.n_jobs,
            ).fit(rows)

        if wanted != "auto":
            check_number("n_components", wanted, at_least=1, whole=True)
            return fitted(min(int(wanted), len(rows)))
        # The criterion is fooled by a component with too few rows to fill its covariance.
        rows_each = 5 + (rows.shape[1] if self.covariance_type == "full" else 0)
        best, least = fitted(1), math.inf
        for count in range(1, min(len(rows) // rows_each, _MOST_COMPONENTS) + 1):
            mixture = fitted(count) if count > 1 else best
            if (criterion := mixture.bic(rows)) < least:
                best, least = mixture, criterion
            elif count - best.n_components >= _PATIENCE:
                break
        return best

    def _scores(self, X: Array) -> Array:
        if self.method == "parzen":
            return self._window_scores(self.rows_, X, [self.bandwidth_])[0]
        X = X / self.scale_
        densities = np.column_stack([mixture.score_samples(X) for mixture in self.mixtures_])
        return densities + log_of(self.priors_)

    def _window_scores(self, rows: Array, X: Array, widths: list[float]) -> Array:
        counts, X = self.class_count_, X / self.scale_
        return window_log_densities(rows, counts, X, widths, self.n_jobs) + log_of(self.priors_)

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        if self.method != "parzen":
            return [self.fit(X, y).predict_proba(X_test)] * len(steps)
        rows, deviation = self._rows_by_class(X, y)
        widths = [self._width(step["bandwidth"], rows, deviation) for step in steps]
        return list(map(softmax, self._window_scores(rows, predict_features(self, X_test), widths)))
