"""Principal components, and forward selection with Fisher's rule."""

from functools import cache, partial

import numpy as np
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as PeerFisher
from sklearn.feature_selection import SequentialFeatureSelector

from benchmarks.race import OURS, Race, classes
from sevenfold.bayes import LinearDiscriminantAnalysis
from sevenfold.features import PCA, FeatureSelector


@cache
def table(n_rows, n_features):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(n_rows, 15)) / np.arange(1, 16) @ rng.normal(size=(15, n_features))
    return signal + rng.normal(size=signal.shape)


def contenders(count):
    from sklearnex.decomposition import PCA as Intelex

    return {OURS: PCA(count), "scikit-learn": decomposition.PCA(count), "intelex": Intelex(count)}


def components(shape, count):
    X = table(*shape)
    jobs = {who: partial(model.fit, X) for who, model in contenders(count).items()}
    return jobs, lambda model: model.explained_variance_ratio_.sum()


def coordinates(n_rows):
    X = table(200_000, 50)
    jobs = {
        who: partial(model.fit(X[:1_000]).transform, X[:n_rows])
        for who, model in contenders(10).items()
    }
    return jobs, lambda places: np.mean(places**2)


def forward(shape, count):
    X, y, X_test, y_test = classes(*shape)
    ours = FeatureSelector(LinearDiscriminantAnalysis(), "forward", count)
    theirs = SequentialFeatureSelector(PeerFisher(solver="lsqr"), n_features_to_select=count)

    def accuracy(selector):
        return PeerFisher().fit(selector.transform(X), y).score(selector.transform(X_test), y_test)

    return {OURS: partial(ours.fit, X, y), "scikit-learn": partial(theirs.fit, X, y)}, accuracy


def _size(shape):
    return f"{shape[0]:,} x {shape[1]:,}"


RACES = [
    *(
        Race(f"PCA fit, {_size(shape)}, {count or 'all'}", 1, partial(components, shape, count))
        for shape, count in [
            ((1_000, 20), None),
            ((200_000, 50), 10),
            ((5_000, 500), 10),
            ((2_000, 1_000), 10),
            ((300, 2_000), None),
        ]
    ),
    Race("PCA fit, 200 x 20,000, 10", 1, partial(components, (200, 20_000), 10)),
    *(Race(f"PCA transform, {n:,} rows", 1, partial(coordinates, n)) for n in (1, 100_000)),
    *(
        Race(f"Forward selection, {count} of {_size(shape)}", 50, partial(forward, shape, count))
        for shape, count in [((1_000, 20, 2), 5), ((50_000, 20, 3), 4), ((100, 200, 2), 2)]
    ),
]
