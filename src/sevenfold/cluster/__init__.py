"""Structure without labels: k-means and Gaussian mixtures."""

from sevenfold.cluster.agglomerative import AgglomerativeClustering
from sevenfold.cluster.elbow import Elbow
from sevenfold.cluster.kmeans import KMeans
from sevenfold.cluster.mixture import GaussianMixture
from sevenfold.cluster.spectral import SpectralClustering

__all__ = ["AgglomerativeClustering", "Elbow", "GaussianMixture", "KMeans", "SpectralClustering"]

RECORDS = (Elbow,)
