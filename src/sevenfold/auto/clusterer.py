"""The model that `sevenfold cluster` saves: it places the rows of any table in a cluster."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from sevenfold.auto.unlabelled import TableFeatures
from sevenfold.cluster import GaussianMixture
from sevenfold.cluster.nearest import nearest_centres
from sevenfold.core.search import NeighborIndex
from sevenfold.core.state import require, require_array
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready
from sevenfold.tables import Schema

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

    features_: TableFeatures
    landmarks_: Array
    clusters_: Array
    mixture_: GaussianMixture | None

    def __init__(self, method: str = "kmeans", n_jobs: int | None = None) -> None:
        self.method = method
        self.n_jobs = n_jobs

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
            shares = self.mixture_.set_params(n_jobs=self.n_jobs).predict_proba(features)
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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "clusters_")
