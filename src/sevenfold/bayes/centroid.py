"""The Euclidean-distance classifier."""

from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from sevenfold.bayes.base import MomentClassifier, log_of
from sevenfold.bayes.covariances import growth, hyperplanes
from sevenfold.core.distances import Reference, squared_distances
from sevenfold.core.errors import InputError
from sevenfold.core.moments import NEGLIGIBLE, ClassMoments
from sevenfold.core.state import require_array
from sevenfold.core.types import Array, Grid
from sevenfold.core.validation import check_choice, check_number
from sevenfold.linear.prediction import checked_scores, linear_scores, winning_classes


class NearestCentroid(MomentClassifier):
    """Assign a row to the class with the nearest centre.

    Probabilities are those of spherical Gaussian classes with one common variance, or of
    Laplace classes under the Manhattan distance, so they always agree with `predict`.

    Parameters
    ----------
    metric : {"euclidean", "manhattan"}, default="euclidean"
        Under "manhattan" the centres are medians, which `partial_fit` cannot learn.
    shrink_threshold : float or None, default=None
        Move each mean towards the overall mean by this many standard errors, which silences
        the columns that hardly differ between classes. A path over it costs one fit.
    priors : "uniform", "empirical" or array of shape (n_classes,), default="uniform"
        The classes' shares among new rows.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    classes_, class_prior_ : ndarray of shape (n_classes,)
    centroids_ : ndarray of shape (n_classes, n_features)
    spread_ : float
        An average column's variance within the classes (Manhattan: its mean deviation).
    coef_, intercept_ : ndarray
        The linear rule, as in `LinearDiscriminantAnalysis`; only for the Euclidean distance.
    moments_ : ClassMoments
        What `partial_fit` adds to.

    Examples
    --------
    >>> model = NearestCentroid().fit([[0, 0], [0, 2], [4, 0], [4, 2]], ["a", "a", "b", "b"])
    >>> model.predict([[1, 5], [3, 5]]).tolist()
    ['a', 'b']
    """

    path_params = ("shrink_threshold",)
    _form = "diagonal"

    def __init__(
        self,
        metric: str = "euclidean",
        *,
        shrink_threshold: float | None = None,
        priors: Any = "uniform",
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.shrink_threshold = shrink_threshold
        self.priors = priors
        self.n_jobs = n_jobs

    @available_if(lambda self: self.metric == "euclidean")
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Any:
        """Add a chunk of rows. The model is the one that `fit` gives on all chunks so far."""
        return super().partial_fit(X, y, classes)

    def predict(self, X: Any) -> Array:
        """The class of each row's nearest centre, allowing for the priors."""
        if self.metric == "euclidean":
            return winning_classes(self, X)
        return super().predict(X)

    def check_state(self) -> None:
        shape = len(self.classes_), self.n_features_in_
        require_array(self.centroids_, "centroids_", np.float64, *shape)

    def _check_parameters(self) -> None:
        check_choice("metric", self.metric, ("euclidean", "manhattan"))
        if self.shrink_threshold is not None:
            check_number("shrink_threshold", self.shrink_threshold, at_least=0)
        if self.shrink_threshold and self.metric == "manhattan":
            raise InputError("shrink_threshold needs metric='euclidean'")

    def _learn(self, X: Array, codes: Array) -> None:
        super()._learn(X, codes)
        if self.metric == "manhattan":
            self.centroids_: Array = self.centroids_.copy()
            for code in np.unique(codes):
                self.centroids_[code] = np.median(X[codes == code].astype(np.float64), axis=0)
            deviation = float(np.abs(X - self.centroids_[codes]).mean())
            self.spread_: float = deviation or self.spread_**0.5

    def _solve(self, moments: ClassMoments) -> None:
        self.class_prior_ = self._shares(moments.counts)
        centre = moments.centre(moments.counts / moments.n_rows)
        gaps = moments.means_about(centre)
        self.centroids_, self.spread_ = moments.means, moments.mean_variance()
        if self.shrink_threshold:
            pull = self.shrink_threshold * _standard_errors(moments)
            gaps -= gaps.clip(-pull, pull)
            self.centroids_ = centre + gaps
        if self.metric == "euclidean":
            self.coef_, self.intercept_ = hyperplanes(
                gaps / self.spread_, gaps, centre, log_of(self.class_prior_)
            )

    def _checked_scores(self, X: Any) -> Array:
        return checked_scores(self, X) if self.metric == "euclidean" else super()._checked_scores(X)

    def _scores(self, X: Array) -> Array:
        if self.metric == "euclidean":
            return linear_scores(X, self.coef_, self.intercept_)
        return log_of(self.class_prior_) - Reference(self.centroids_).manhattan(X) / self.spread_

    def _path_scores(self, X: Array, codes: Array, X_test: Array, steps: Grid) -> list[Array]:
        self._learn(X, codes)
        scores = []
        for model in self._at_each(steps):
            if self.metric == "euclidean":
                model._solve(self.moments_)
            scores.append(model._scores(X_test))
        return scores

    def _left_out_densities(self, moments: ClassMoments, X: Array, codes: Array) -> Array:
        if self.shrink_threshold or self.metric == "manhattan":
            return np.full((len(X), len(moments.counts)), np.nan)
        squares = squared_distances(X, moments.means)
        own, grown = (np.arange(len(X)), codes), growth(moments.counts)[codes]
        total = moments.squares.sum()
        remaining = total - grown * squares[own]
        remaining[remaining <= NEGLIGIBLE * total] = np.nan
        squares[own] *= grown**2
        return squares * (-0.5 * (len(X) - 1) * X.shape[1] / remaining)[:, None]


def _standard_errors(moments: ClassMoments) -> Array:
    """Of each class mean's gap to the overall mean, padded by the median column's."""
    freedom = max(moments.n_rows - int(np.count_nonzero(moments.counts)), 1)
    deviations = np.sqrt(moments.squares / freedom)
    factors = np.sqrt(1 / np.maximum(moments.counts, 1) - 1 / moments.n_rows)
    return np.outer(factors, deviations + np.median(deviations))
