"""Structure without labels: k-means and Gaussian mixtures."""

from sevenfold.cluster.elbow import Elbow
from sevenfold.cluster.kmeans import KMeans
from sevenfold.cluster.mixture import GaussianMixture

__all__ = ["Elbow", "GaussianMixture", "KMeans"]

RECORDS = (Elbow,)
