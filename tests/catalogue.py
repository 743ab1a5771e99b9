"""Every public estimator with small settings, and data to fit it on."""

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

import sevenfold
from tests.support import blobs, curve

NAMES = [
    name
    for name in sevenfold.__all__
    if isinstance(public := getattr(sevenfold, name), type) and issubclass(public, BaseEstimator)
]
METHODS = "predict", "predict_proba", "decision_function", "transform", "score_samples"

_SMALL = {"random_state": 0, "n_estimators": 8, "hidden_layer_sizes": (8,), "effort": "quick"}


def _own_settings(name):
    match name:
        case "AutoClassifier" | "AutoRegressor":
            return {"families": ["linear"]}
        case "DecisionRule":
            return {"estimator": sevenfold.LinearDiscriminantAnalysis()}
        case "FeatureSelector":
            return {"estimator": sevenfold.Ridge(), "max_features": 3, "cv": 2, "outer_cv": 2}
        case "FusionClassifier":
            members = "LinearDiscriminantAnalysis", "DecisionTreeClassifier"
            return {"estimators": [(member, small(member)) for member in members]}
        case "FusionRegressor":
            members = "Ridge", "DecisionTreeRegressor"
            return {"estimators": [(member, small(member)) for member in members]}
        case "GradientBoostingClassifier" | "GradientBoostingRegressor":
            return {"n_estimators": 20}
    return {}


def small(name):
    estimator = getattr(sevenfold, name)(**_own_settings(name))
    parameters = estimator.get_params(deep=False)
    shared = {key: value for key, value in _SMALL.items() if key in parameters}
    return estimator.set_params(**shared | _own_settings(name))


def rated_pairs():
    """Half of the ratings of 12 items by 16 users, and the two features that decide them."""
    rng = np.random.default_rng(0)
    tastes, features = rng.normal(size=(16, 2)), rng.normal(size=(12, 2))
    pairs = rng.permutation(np.argwhere(rng.random((16, 12)) < 0.5))
    return pairs, (tastes @ features.T)[tuple(pairs.T)], features


def fitted(name):
    """The fitted estimator and some rows that it has not seen."""
    estimator = small(name)
    if name == "ARS":
        return estimator.fit("Pendulum-v1", 1), np.random.default_rng(0).normal(size=(12, 3))
    if name == "QLearning":
        return estimator.fit("S.#G\n#..."), np.argwhere(np.ones((2, 4)))
    if name.endswith("Recommender"):
        pairs, ratings, features = rated_pairs()
        described = {"item_features": features} if name == "ContentRecommender" else {}
        return estimator.fit(pairs[12:], ratings[12:], **described), pairs[:12]
    if is_classifier(estimator) or name == "FoleySammon":
        X, codes = blobs(72)
        y = np.array(["ant", "bee", "wasp"])[codes]
    else:
        X, y = curve(72)
    return estimator.fit(X[:60], y[:60]), X[60:]


def answers(model, X):
    """All that the model can say about these rows, by method."""
    return {method: getattr(model, method)(X) for method in METHODS if hasattr(model, method)}
