"""Structure without labels: k-means and Gaussian mixtures."""

from sevenfold.cluster.elbow import Elbow
from sevenfold.cluster.kmeans import KMeans

__all__ = ["Elbow", "KMeans"]

RECORDS = (Elbow,)
