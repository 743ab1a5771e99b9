"""k-means clustering."""

from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
    clone,
)

from sevenfold.cluster.elbow import Elbow, elbow_curve
from sevenfold.cluster.lloyd import Partition, WeightedRows, lloyd
from sevenfold.cluster.nearest import nearest_centres, own_squares, precision_of, stripes_of
from sevenfold.cluster.seeding import random_rows, spread_rows
from sevenfold.core.convergence import warn_unconverged
from sevenfold.core.distances import Reference
from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import (
    check_choice,
    check_number,
    fit_features,
    generator,
    kernel_ready,
    predict_features,
    row_weights,
)

_SEEDINGS = {"k-means++": spread_rows, "random": random_rows}
_ELBOW_STARTS = 3


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Centres that minimise the sum of squared distances from each row to its nearest one.

    With fewer distinct rows than clusters, each distinct row is a cluster, the spare centres
    repeat others, and a warning says so.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        "auto" takes the number that `elbow` suggests.
    init : "k-means++", "random" or array of shape (n_clusters, n_features), default="k-means++"
        How to choose the starting centres, or the centres themselves.
    n_init : int or "auto", default="auto"
        The number of starts, of which the best is kept. "auto" is 10 for "random", 3 if the
        number of clusters is "auto" too, and otherwise 1.
    max_iter : int, default=300
        The most rounds for one start.
    tol : float, default=1e-4
        Stop when the centres' squared moves sum to this share of the mean column variance.
    random_state : int, generator or None, default=None
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Accepted so that code written for scikit-learn runs. Both name the same steps.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    cluster_weights_ : ndarray of shape (n_clusters,)
        The weight of the rows in each cluster; their number, without `sample_weight`.
    labels_ : ndarray of shape (n_rows,)
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    n_iter_ : int
        The rounds of the best start.
    elbow_ : Elbow or None
        The curve behind `n_clusters="auto"`.

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [9, 0], [9, 2]]
    >>> model = KMeans(2, random_state=0).fit(X)
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[0.0, 1.0], [9.0, 1.0]], 4.0)
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = None,
        algorithm: str = "lloyd",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.algorithm = algorithm
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters of `X`."""
        data, rng = self._training_rows(X, sample_weight), generator(self.random_state)
        self.elbow_ = self._elbow(data, 10, rng) if self.n_clusters == "auto" else None
        n_clusters = self.elbow_.suggested if self.elbow_ else int(self.n_clusters)
        if len(data.X) < n_clusters:
            raise InputError(f"n_samples={len(data.X)} should be >= n_clusters={n_clusters}")
        best = self._best_start(data, n_clusters, rng, _ELBOW_STARTS if self.elbow_ else 1)
        self.inertia_, self.cluster_centers_, self.labels_, self.n_iter_ = best
        self.cluster_weights_ = np.bincount(best.labels, data.weights, n_clusters)
        if (found := np.count_nonzero(self.cluster_weights_)) < n_clusters:
            warn_unconverged(
                f"Found only {found} distinct clusters of {n_clusters}; X may repeat its rows"
            )
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the first chunk; after it, keep each centre at the mean of all rows it has won.

        `labels_` and `inertia_` describe the latest chunk.
        """
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, sample_weight=sample_weight)
        X = self._new_rows(X)
        labels = self._nearest(X)
        weights = row_weights(sample_weight, len(X))
        pulls = np.zeros_like(self.cluster_centers_)
        np.add.at(pulls, labels, weights[:, None] * (X - self.cluster_centers_[labels]))
        self.cluster_weights_ = self.cluster_weights_ + np.bincount(labels, weights, len(pulls))
        pulls /= np.where(self.cluster_weights_ > 0, self.cluster_weights_, 1.0)[:, None]
        self.cluster_centers_ = self.cluster_centers_ + pulls
        self.labels_ = self._nearest(X)
        self.inertia_ = self._inertia(X, self.labels_, weights)
        return self

    def elbow(self, X: Any, max_clusters: int = 10, sample_weight: Any = None) -> Elbow:
        """The inertia for 1 to `max_clusters` clusters and a suggested number; fits nothing."""
        check_number("max_clusters", max_clusters, at_least=1, whole=True)
        data = clone(self)._training_rows(X, sample_weight)
        return self._elbow(data, max_clusters, generator(self.random_state))

    def predict(self, X: Any) -> Array:
        """The index of each row's nearest centre."""
        return self._nearest(predict_features(self, X, dtype=None, check_finite=False))

    def transform(self, X: Any) -> Array:
        """Each row's distance from every centre."""
        X = predict_features(self, X)
        centres, distances = (
            Reference(self.cluster_centers_),
            np.empty((len(X), self._n_features_out)),
        )

        def fill(rows: slice) -> None:
            distances[rows] = centres.euclidean(X[rows])

        map_threads(fill, centres.blocks(len(X)), self.n_jobs)
        return distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows."""
        X = self._new_rows(X)
        return -self._inertia(X, self._nearest(X), row_weights(sample_weight, len(X)))

    def check_state(self) -> None:
        centres = self.cluster_centers_
        require_array(centres, "cluster_centers_", np.float64, None, self.n_features_in_)
        require(centres.size and np.isfinite(centres).all(), "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _new_rows(self, X: Any) -> Array:
        return predict_features(self, X, dtype=precision_of(X), check_finite=False)

    def _nearest(self, X: Array) -> Array:
        labels, finite = nearest_centres(X, kernel_ready(self.cluster_centers_), self.n_jobs)
        if not finite:
            cause = "values too large to square" if np.isfinite(X).all() else "NaN or infinity"
            raise InputError(f"X contains {cause}")
        return labels

    def _inertia(self, X: Array, labels: Array, weights: Array) -> float:
        centres = kernel_ready(self.cluster_centers_)
        return float(weights @ own_squares(X, centres, labels, self.n_jobs))

    def _training_rows(self, X: Any, sample_weight: Any) -> WeightedRows:
        for name in ("n_clusters", "n_init"):
            if getattr(self, name) != "auto":
                check_number(name, getattr(self, name), at_least=1, whole=True)
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        check_number("tol", self.tol, at_least=0)
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        X = fit_features(self, X, dtype=precision_of(X))
        return WeightedRows.of(X, row_weights(sample_weight, len(X)), self.n_jobs)

    def _elbow(self, data: WeightedRows, max_clusters: int, rng: np.random.Generator) -> Elbow:
        if not isinstance(self.init, str):
            raise InputError("the elbow curve needs init='k-means++' or 'random'")

        def inertia_of(rows: WeightedRows, n_clusters: int, rng: np.random.Generator) -> float:
            return self._best_start(rows, n_clusters, rng, _ELBOW_STARTS).inertia

        return elbow_curve(data, max_clusters, inertia_of, rng, self.n_jobs)

    def _best_start(
        self, data: WeightedRows, n_clusters: int, rng: np.random.Generator, usual_starts: int
    ) -> Partition:
        tolerance = self.tol * data.mean_variance
        if not isinstance(self.init, str):
            start = _given_centres(self.init, (n_clusters, len(data.mean)))
            return lloyd(data, start, self.max_iter, tolerance, self.n_jobs)
        check_choice("init", self.init, _SEEDINGS)
        n_starts = 10 if self.init == "random" else usual_starts
        n_starts = n_starts if self.n_init == "auto" else int(self.n_init)

        def run(rng: np.random.Generator) -> Partition:
            start = _SEEDINGS[self.init](data, n_clusters, rng)
            return lloyd(data, start, self.max_iter, tolerance, self.n_jobs)

        seeds = [rng] if n_starts == 1 else rng.spawn(n_starts)
        # One start of a long table fills the threads, and only the best labels need keeping.
        runs = (
            map(run, seeds) if len(stripes_of(data.X)) > 1 else map_threads(run, seeds, self.n_jobs)
        )
        return min(runs, key=lambda partition: partition.inertia)


def _given_centres(init: Any, shape: tuple[int, int]) -> Array:
    centres = None if callable(init) else np.asarray(init, np.float64)
    if centres is None or centres.shape != shape or not np.isfinite(centres).all():
        raise InputError(f"init must be 'k-means++', 'random' or finite centres of shape {shape}")
    return centres
