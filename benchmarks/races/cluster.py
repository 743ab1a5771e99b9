"""k-means and the Gaussian mixture. Quality is the inertia a row, or the mean log-likelihood."""

import warnings
from functools import partial

import numpy as np
from sklearn import cluster, mixture
from sklearn.exceptions import ConvergenceWarning

from benchmarks.race import OURS, Race, classes
from sevenfold.cluster import GaussianMixture, KMeans
from sevenfold.core.distances import squared_distances

SIZES = {"1,000 x 20": (1_000, 20), "100,000 x 20": (100_000, 20), "2,000 x 1,000": (2_000, 1_000)}
ROUNDS = 25


def _kmeans(n_clusters, **settings):
    from sklearnex import cluster as intelex

    kinds = {OURS: KMeans, "scikit-learn": cluster.KMeans, "intelex": intelex.KMeans}
    return {who: kind(n_clusters, n_init=1, **settings) for who, kind in kinds.items()}


def _faiss(X, start):
    import faiss

    model = faiss.Kmeans(X.shape[1], len(start), niter=ROUNDS, max_points_per_centroid=len(X))
    model.train(X, init_centroids=start)
    model.assign(X)  # the others label the rows too
    return model.centroids.astype(np.float64)


def kmeans_fit(shape, n_clusters, equal_starts):
    """From equal starts all make the same rounds on all rows; else each seeds and converges."""
    X = classes(*shape)[0]
    start = X[:n_clusters]
    settings = {"init": start, "max_iter": ROUNDS} if equal_starts else {"random_state": 0}
    jobs = {
        who: lambda model=model: model.fit(X).cluster_centers_
        for who, model in _kmeans(n_clusters, **settings).items()
    }
    if equal_starts:
        jobs["faiss"] = partial(_faiss, X.astype(np.float32), start.astype(np.float32))
    return jobs, lambda centres: squared_distances(X, centres).min(axis=1).mean()


def kmeans_predict(n_rows):
    X, new = classes(1_000, 20)[0], classes(100_000, 20)[0][:n_rows]
    models = _kmeans(10, init=X[:10])
    squares = squared_distances(new, models[OURS].fit(X).cluster_centers_)
    jobs = {who: partial(model.fit(X).predict, new) for who, model in models.items()}
    return jobs, lambda labels: squares[np.arange(n_rows), labels].mean()


def _mixtures(X, covariance_type, rounds):
    n_features, full = X.shape[1], covariance_type == "full"
    settings = {
        "covariance_type": covariance_type,
        "max_iter": rounds,
        "tol": 0,
        "init_params": "random_from_data",
        "weights_init": np.full(5, 0.2),
        "means_init": X[:5],
        "precisions_init": np.tile(np.eye(n_features), (5, 1, 1)) if full else np.ones_like(X[:5]),
    }
    kinds = {OURS: GaussianMixture, "scikit-learn": mixture.GaussianMixture}
    return {who: kind(5, **settings) for who, kind in kinds.items()}


def _fit_quietly(model, X):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X)


def mixture_fit(shape, covariance_type):
    X = classes(*shape)[0]
    models = _mixtures(X, covariance_type, rounds=10)
    jobs = {who: partial(_fit_quietly, model, X) for who, model in models.items()}
    return jobs, lambda model: model.score(X)


def mixture_predict(n_rows):
    X, new = classes(1_000, 20)[0], classes(100_000, 20)[0][:n_rows]
    models = _mixtures(X, "full", rounds=10)
    jobs = {who: partial(_fit_quietly(model, X).predict, new) for who, model in models.items()}
    chances = models["scikit-learn"].predict_proba(new)
    return jobs, lambda labels: chances[np.arange(n_rows), labels].mean()


RACES = [
    *(
        Race(f"KMeans fit, {size}, k = 10, {start}", 2, partial(kmeans_fit, shape, 10, equal))
        for start, equal in (("equal starts", True), ("own start", False))
        for size, shape in SIZES.items()
    ),
    Race("KMeans fit, 100,000 x 20, k = 100", 2, partial(kmeans_fit, (100_000, 20), 100, True)),
    *(Race(f"KMeans predict, {n:,} rows", 2, partial(kmeans_predict, n)) for n in (1, 100_000)),
    *(
        Race(f"GaussianMixture fit, {kind}, {n:,} x {p}", 2, partial(mixture_fit, (n, p), kind))
        for kind in ("full", "diag")
        for n, p in ((1_000, 20), (100_000, 20), (5_000, 200))
    ),
    *(
        Race(f"GaussianMixture predict, {n:,} rows", 2, partial(mixture_predict, n))
        for n in (1, 100_000)
    ),
]
