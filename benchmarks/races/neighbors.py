"""Nearest neighbours beside scikit-learn, scikit-learn-intelex and faiss."""

from functools import partial

import numpy as np

from benchmarks.race import OURS, Race, classes, fit_race, predict_race

K = 5
MANY = 100_000


class FaissVote:
    """The exact index of faiss, with a vote on two classes."""

    def fit(self, X, y):
        import faiss

        self.index, self.y = faiss.IndexFlatL2(X.shape[1]), y
        self.index.add(X)
        return self

    def predict(self, X):
        return (self.y[self.index.search(X, K)[1]].sum(axis=1) > K // 2).astype(int)

    def score(self, X, y):
        return np.mean(self.predict(X) == y)


def estimators(with_faiss=True):
    import sklearn.neighbors
    import sklearnex.neighbors

    import sevenfold

    return {
        OURS: sevenfold.KNeighborsClassifier(K),
        "scikit-learn": sklearn.neighbors.KNeighborsClassifier(K, n_jobs=-1),
        "intelex": sklearnex.neighbors.KNeighborsClassifier(K, n_jobs=-1),
    } | ({"faiss": FaissVote()} if with_faiss else {})


def fit_and_predict(name, data, target=2):
    """Fitting is little more than a copy, so the job is to fit and then predict 5,000 rows."""

    def prepare():
        X, y, X_test, y_test = data()
        jobs = {
            who: lambda model=model: model.fit(X, y).predict(X_test)
            for who, model in estimators().items()
        }
        return jobs, lambda predicted: np.mean(predicted == y_test)

    return Race(f"neighbours fit and predict, {name}", target, prepare)


def predict_many(name, shape, contenders):
    """No two of the rows are alike, since a tree answers a repeated query more quickly."""

    def data():
        X, y = classes(shape[0] + MANY, shape[1])[:2]
        return X[MANY:], y[MANY:], X[:MANY], y[:MANY]

    return predict_race(f"neighbours predict {MANY:,} rows, {name}", 2, data, contenders, MANY)


SMALL, LARGE = partial(classes, 1_000, 20), partial(classes, 100_000, 20)
NARROW, WIDE = partial(classes, 100_000, 4), partial(classes, 2_000, 1_000)
TREES = partial(estimators, with_faiss=False)

RACES = [
    fit_and_predict("1,000 x 20", SMALL),
    fit_and_predict("100,000 x 20", LARGE),
    fit_and_predict("100,000 x 4", NARROW),
    fit_and_predict("100,000 x 10", partial(classes, 100_000, 10)),
    # All sides spend most of this job in one matrix product, so level is the target.
    fit_and_predict("2,000 x 1,000", WIDE, target=1),
    fit_race("neighbours tree, 100,000 x 4", 2, NARROW, TREES),
    # The peers take under 2 ms for one row, so level is the target.
    predict_race("neighbours predict 1 row, 1,000 x 20", 1, SMALL, estimators, 1),
    predict_race("neighbours predict 1 row, 100,000 x 20", 1, LARGE, estimators, 1),
    predict_many("1,000 x 20", (1_000, 20), estimators),
    predict_many("100,000 x 4", (100_000, 4), TREES),
]
