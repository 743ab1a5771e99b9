"""Hierarchical and spectral clustering, and anomaly detection.

Quality is the adjusted Rand index against the true clusters, or the F1 on the planted anomalies.
"""

import warnings
from functools import partial

import numpy as np
from sklearn import cluster
from sklearn.covariance import EllipticEnvelope
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score, f1_score

from benchmarks.race import OURS, Race
from sevenfold.anomaly import GaussianAnomalyDetector
from sevenfold.cluster import AgglomerativeClustering, SpectralClustering


def _rings(n_rows, noise):
    return make_circles(n_rows, noise=noise, factor=0.4, random_state=0)


def _blobs(n_rows, n_features):
    """Clusters that touch, so that the neighbour graph is in one piece."""
    return make_blobs(
        n_rows, n_features, centers=4, cluster_std=n_features**0.5 * 1.5, random_state=0
    )


def _labels(model, X):
    with warnings.catch_warnings(action="ignore"):  # about a graph in several pieces
        return model.fit_predict(X)


def clustering(data, ours, theirs, **settings):
    X, truth = data()
    models = {OURS: ours, "scikit-learn": theirs}
    jobs = {
        who: partial(_labels, kind(truth.max() + 1, **settings), X) for who, kind in models.items()
    }
    return jobs, partial(adjusted_rand_score, truth)


def _planted(n_rows, n_features):
    rng = np.random.default_rng(0)
    X, odd = rng.normal(size=(n_rows, n_features)), rng.random(n_rows) < 0.03
    X[odd] += 3
    return X, odd


def _detectors():
    # The peer is told the share to flag: the anomalies, and our default rate of false alarms.
    envelope = EllipticEnvelope(contamination=0.04, random_state=0)
    return {OURS: GaussianAnomalyDetector(), "scikit-learn": envelope}


def detector_fit(n_rows, n_features):
    X, odd = _planted(n_rows, n_features)
    jobs = {who: partial(model.fit, X) for who, model in _detectors().items()}
    return jobs, lambda model: f1_score(odd, model.predict(X) < 0)


def detector_predict(n_rows):
    X, (new, odd) = _planted(400, 20)[0], _planted(n_rows, 20)
    jobs = {who: partial(model.fit(X).predict, new) for who, model in _detectors().items()}
    return jobs, lambda flags: f1_score(odd, flags < 0, zero_division=1.0)


spectral = partial(
    clustering,
    ours=SpectralClustering,
    theirs=partial(cluster.SpectralClustering, n_jobs=-1),
    affinity="nearest_neighbors",
    random_state=0,
)
ward = partial(clustering, ours=AgglomerativeClustering, theirs=cluster.AgglomerativeClustering)

GRAPHS = {
    "rings, 1,000": partial(_rings, 1_000, 0.05),
    "rings, 100,000": partial(_rings, 100_000, 0.05),
    "touching rings, 1,000": partial(_rings, 1_000, 0.1),
    "touching rings, 100,000": partial(_rings, 100_000, 0.075),
    "1,000 x 20": partial(_blobs, 1_000, 20),
    "4,000 x 20": partial(_blobs, 4_000, 20),
}
RACES = [
    *(
        Race(f"SpectralClustering, {name}", 2, partial(spectral, data))
        for name, data in GRAPHS.items()
    ),
    # On narrow tables both sides spend their time in SciPy's linkage.
    *(
        Race(
            f"AgglomerativeClustering, {n:,} x {p:,}", target, partial(ward, partial(_blobs, n, p))
        )
        for n, p, target in ((1_000, 20, 1), (5_000, 20, 1), (2_000, 1_000, 2))
    ),
    *(
        Race(f"GaussianAnomalyDetector fit, {n:,} x 20", 2, partial(detector_fit, n, 20))
        for n in (1_000, 20_000)
    ),
    *(
        Race(f"GaussianAnomalyDetector predict, {n:,} rows", 2, partial(detector_predict, n))
        for n in (1, 100_000)
    ),
]
