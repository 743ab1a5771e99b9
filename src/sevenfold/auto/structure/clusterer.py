"""The model that `sevenfold cluster` saves: it places the rows of any table in a cluster."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from sevenfold.auto.structure.unlabelled import TableFeatures
from sevenfold.cluster import AgglomerativeClustering, GaussianMixture, KMeans, SpectralClustering
from sevenfold.cluster.contrast import group_means
from sevenfold.cluster.nearest import nearest_centres
from sevenfold.cluster.valleys import are_nested
from sevenfold.core.rows import sampled
from sevenfold.core.search import NeighborIndex
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready
from sevenfold.tables import Schema

FITTED_ROWS = 20_000

_LANDMARKS = 3_000
_MOST_FULL_FEATURES = 60
_FEW_VALUES = 10
_TREE_FEATURES = 4


class TableClusterer(BaseEstimator):
    """Gives a row the cluster of its nearest landmark, or of its most probable component.

    Parameters
    ----------
    method : str
        How the clusters were found.
    n_jobs : int or None

    Attributes
    ----------
    features_ : TableFeatures
    landmarks_ : ndarray of shape (n_landmarks, n_features)
        Centres or training rows, as features.
    clusters_ : ndarray of shape (n_landmarks,)
        The cluster of each, numbered from 1 by falling size.
    mixture_ : GaussianMixture or None
        If there is one, its means are the landmarks.
    """

    def __init__(self, method: str = "kmeans", n_jobs: int | None = None) -> None:
        self.method = method
        self.n_jobs = n_jobs

    def fit(
        self,
        encoding: TableFeatures,
        features: Array,
        count: int,
        guide: tuple[Array, Array],
        tree: AgglomerativeClustering,
        rng: np.random.Generator,
    ) -> Self:
        """Find `count` clusters, numbered from 0. `guide` is some rows and their real groups."""
        sample = features[sampled(len(features), FITTED_ROWS, rng)]
        settings: dict[str, Any] = {"random_state": int(rng.integers(2**31)), "n_jobs": self.n_jobs}
        self.features_, self.clusters_ = encoding, np.arange(count)
        self.mixture_: GaussianMixture | None = None
        if self.method == "kmeans" or count == 1:
            start = _kmeans_start(sample, count, *guide, settings)
            self.landmarks_ = KMeans(count, init=start, **settings).fit(features).cluster_centers_
        elif self.method == "mixture":
            self.mixture_ = _mixture(sample, count, settings).set_params(n_jobs=None)
            self.landmarks_ = self.mixture_.means_
        elif self.method == "hierarchical":
            self.landmarks_ = features if tree.leaf_centers_ is None else tree.leaf_centers_
            self.clusters_ = np.empty(tree.n_leaves_, np.int64)
            self.clusters_[tree.leaf_of_row_] = tree.cut(count)
        else:
            labels = SpectralClustering(count, **settings).fit_predict(sample)
            rows = sampled(
                len(sample), FITTED_ROWS if len(sample) == len(features) else _LANDMARKS, rng
            )
            rows = np.union1d(rows, np.unique(labels, return_index=True)[1])
            self.landmarks_, self.clusters_ = sample[rows], labels[rows]
        return self

    def predict(self, X: Any) -> Array:
        """The cluster of each row of a table."""
        return self.answers_to(self.features_.transform(X))["prediction"]

    def answer_columns(self, rows: Any) -> dict[str, Array]:
        matrix, unusual = self.schema_.matrix_and_unusual(rows)
        return self.answers_to(self.features_.of_matrix(matrix)) | {"unusual": unusual}

    def answers_to(self, features: Array) -> dict[str, Array]:
        """The cluster of rows given as features, and under a mixture its probability."""
        landmarks = kernel_ready(self.landmarks_)
        if self.mixture_ is not None:
            with thread_budget(self.n_jobs):
                shares = self.mixture_.predict_proba(features)
            nearest, sureness = shares.argmax(axis=1), shares.max(axis=1).round(4)
            return {"prediction": self.clusters_[nearest], "probability": sureness}
        if landmarks.shape[1] <= _TREE_FEATURES and self.method != "kmeans":
            nearest = NeighborIndex.build(landmarks).query(features, 1, self.n_jobs)[1][:, 0]
        else:
            nearest = nearest_centres(features, landmarks, self.n_jobs)[0]
        return {"prediction": self.clusters_[nearest]}

    def describe(self) -> dict[str, str]:
        return {"Method": self.method, "Clusters": str(len(np.unique(self.clusters_)))}

    def check_state(self) -> None:
        width = len(self.features_.weights)
        require_array(self.landmarks_, "landmarks_", np.float64, None, width)
        require(self.landmarks_.size and np.isfinite(self.landmarks_).all(), "landmarks_")
        require_array(self.clusters_, "clusters_", np.int64, len(self.landmarks_))
        require(
            self.mixture_ is None or self.mixture_.means_.shape == self.landmarks_.shape, "means_"
        )

    @property
    def schema_(self) -> Schema:
        return self.features_.schema


def _kmeans_start(
    sample: Array, count: int, rows: Array, groups: Array, settings: dict[str, Any]
) -> Array:
    """Centres that follow the real groups, even where halving a large one leaves less inertia."""
    if groups.max() + 1 == count:
        guided = KMeans(count, init=group_means(rows, groups), **settings).fit(sample)
        if are_nested(guided.predict(rows), groups):
            return guided.cluster_centers_
    return KMeans(count, n_init=10, **settings).fit(sample).cluster_centers_


def _mixture(sample: Array, count: int, settings: dict[str, Any]) -> GaussianMixture:
    width = sample.shape[1]
    full = width <= _MOST_FULL_FEATURES and len(sample) >= 3 * count * width
    # Without a floor, a component would shrink onto one value of a discrete column.
    discrete = pd.DataFrame(sample).nunique().min() <= _FEW_VALUES
    return GaussianMixture(
        count,
        covariance_type="full" if full else "diag",
        reg_covar=0.1 if discrete else 1e-4,
        max_iter=300,
        n_init=5,
        **settings,
    ).fit(sample)
