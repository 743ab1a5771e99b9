"""Multilayer perceptrons beside scikit-learn's."""

import warnings
from functools import partial

import numpy as np
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning

import sevenfold
from benchmarks.race import OURS, Race, classes, fit_race, numbers, predict_race

warnings.simplefilter("ignore", ConvergenceWarning)

LARGE = partial(classes, 40_000, 30)
SMALL = partial(classes, 1_000, 20)
WIDE = partial(classes, 1_000, 1_000)


def networks(name, **settings):
    """The same settings for both, with stopping on a plateau put out of reach."""
    settings |= {"n_iter_no_change": 1000, "random_state": 0}
    libraries = {OURS: sevenfold, "scikit-learn": neural_network}
    return lambda: {who: getattr(home, name)(**settings) for who, home in libraries.items()}


def classifiers(hidden, batch_size, epochs, **settings):
    return networks(
        "MLPClassifier",
        hidden_layer_sizes=hidden,
        batch_size=batch_size,
        max_iter=epochs,
        **settings,
    )


def chunked():
    X, y, X_test, y_test = LARGE()

    def feed(who):
        model = classifiers((64,), 64, 1)()[who]
        for rows in np.split(np.arange(len(y)), 40):
            model.partial_fit(X[rows], y[rows], classes=[0, 1])
        return model

    jobs = {who: partial(feed, who) for who in (OURS, "scikit-learn")}
    return jobs, lambda model: model.score(X_test, y_test)


RACES = [
    fit_race("MLP 30-64, batch 64, 40,000 rows", 10, LARGE, classifiers((64,), 64, 10)),
    fit_race("MLP 30-32, batch 32, 40,000 rows", 10, LARGE, classifiers((32,), 32, 5)),
    fit_race(
        "MLP 30-64 tanh, 10 classes, batch 64, 40,000 rows",
        10,
        partial(classes, 40_000, 30, 10),
        classifiers((64,), 64, 10, activation="tanh"),
    ),
    fit_race("MLP 30-100, batch 200, 40,000 rows", 10, LARGE, classifiers((100,), 200, 20)),
    fit_race(
        "MLP regression 10-32-32, batch 64, 40,000 rows",
        10,
        partial(numbers, 40_000, 10),
        networks("MLPRegressor", hidden_layer_sizes=(32, 32), batch_size=64, max_iter=10),
    ),
    fit_race("MLP defaults, 1,000 x 20", 2, SMALL, networks("MLPClassifier")),
    fit_race("MLP L-BFGS, 1,000 x 20", 2, SMALL, classifiers((32,), "auto", 50, solver="lbfgs")),
    fit_race("MLP 1,000-100, 1,000 rows", 2, WIDE, classifiers((100,), 200, 20)),
    Race("MLP partial_fit, 40 chunks of 1,000 x 30", 2, chunked),
    predict_race("MLP predict, 1 row", 1, SMALL, classifiers((100,), 200, 50), 1),
    predict_race("MLP predict, 100,000 rows", 2, SMALL, classifiers((100,), 200, 50), 100_000),
]
