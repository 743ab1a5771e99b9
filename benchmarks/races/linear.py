"""The linear models beside scikit-learn and scikit-learn-intelex."""

from functools import partial
from importlib import import_module

import numpy as np

import sevenfold
from benchmarks.race import OURS, classes, fit_race, numbers, predict_race

SMALL, LARGE, WIDE = (1_000, 20), (200_000, 20), (300, 5_000)
_IN_INTELEX = ("LinearRegression", "LogisticRegression", "Ridge")


def contenders(name, peer=None, peer_settings=None, **settings):
    """Ours and scikit-learn's class of the same name, or else its class `peer`."""
    libraries = ["sklearn", "sklearnex"] if peer is None and name in _IN_INTELEX else ["sklearn"]
    theirs = settings if peer_settings is None else peer_settings

    def build():
        peers = {
            library: getattr(import_module(f"{library}.linear_model"), peer or name)(**theirs)
            for library in libraries
        }
        return {OURS: getattr(sevenfold, name)(**settings), **peers}

    return build


def spoilt(n_rows, n_features):
    """`numbers`, with a wild target in every twentieth training row."""
    X, y, X_test, y_test = numbers(n_rows, n_features)
    y = y.copy()
    y[::20] += 100
    return X, y, X_test, y_test


def noisy_winners(n_rows, n_features, n_classes):
    """Like `classes`, but on independent columns that all count a little."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows + 2_000, n_features))
    scores = X @ rng.normal(size=(n_features, n_classes)) / n_features**0.5
    y = (scores + 0.6 * rng.normal(size=scores.shape)).argmax(axis=1)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def unscaled(n_rows, n_features):
    """`numbers`, with each column in a unit of its own.

    scikit-learn's lasso does not converge on it, which acts as a further penalty and scores better.
    """
    X, y, X_test, y_test = numbers(n_rows, n_features)
    units = np.geomspace(1_000, 0.1, n_features)
    return X * units, y, X_test * units, y_test


def fits(title, target, data, estimators, *shapes):
    return [
        fit_race(
            f"{title} fit {shape[0]:,} x {shape[1]:,}", target, partial(data, *shape), estimators
        )
        for shape in shapes
    ]


def predictions(title, data, estimators):
    return [
        predict_race(f"{title} predict {count:,}", 2, partial(data, *SMALL), estimators, count)
        for count in (1, 100_000)
    ]


ridge, logistic = contenders("Ridge"), contenders("LogisticRegression")
ten_classes = partial(classes, n_classes=10)
lasso = contenders("Ridge", "Lasso", {"alpha": 0.2}, alpha=0.2 * WIDE[0], l1_ratio=1)
stochastic = contenders("LinearRegression", "SGDRegressor", {}, solver="sgd", random_state=0)
stochastic_logistic = contenders(
    "LogisticRegression", "SGDClassifier", {"loss": "log_loss"}, solver="sgd", random_state=0
)
robust = contenders("RobustRegression", "HuberRegressor")

RACES = [
    *fits("Ridge", 2, numbers, ridge, SMALL, LARGE, (100_000, 100), WIDE),
    *fits("LinearRegression", 2, numbers, contenders("LinearRegression"), SMALL, LARGE),
    *fits("lasso", 2, numbers, lasso, WIDE),
    *fits("unscaled lasso", 2, unscaled, lasso, WIDE),
    *fits("LogisticRegression", 2, classes, logistic, SMALL, LARGE, (100_000, 100), WIDE),
    *fits("softmax, 10 classes,", 2, ten_classes, logistic, SMALL, (100_000, 20)),
    *fits("logistic, weak columns,", 2, noisy_winners, logistic, (2_000, 500, 2)),
    *fits("softmax, 40 classes,", 2, noisy_winners, logistic, (5_000, 50, 40)),
    *fits("stochastic least squares", 2, numbers, stochastic, SMALL, LARGE),
    *fits("stochastic logistic", 2, classes, stochastic_logistic, SMALL, LARGE),
    *fits("Perceptron", 2, classes, contenders("Perceptron"), SMALL, LARGE),
    *fits("RobustRegression", 5, spoilt, robust, SMALL, (1_000, 50), LARGE),
    *predictions("Ridge", numbers, ridge),
    *predictions("LogisticRegression", classes, logistic),
    *predictions("softmax, 10 classes,", ten_classes, logistic),
]
