"""Trees beside scikit-learn's, forests beside intelex's, and boosting beside LightGBM.

scikit-learn's forests and its exact boosting are many times slower than these peers.
"""

from functools import partial

import numpy as np

from benchmarks.race import OURS, classes, fit_race, numbers, predict_race
from sevenfold import trees


def tree(task):
    import sklearn.tree

    name = f"DecisionTree{task}"
    return {
        OURS: getattr(trees, name)(random_state=0),
        "scikit-learn": getattr(sklearn.tree, name)(random_state=0),
    }


def forest(task, n_estimators=100, extra=False):
    import sklearnex.ensemble

    shared = {"n_estimators": n_estimators, "random_state": 0, "n_jobs": -1}
    ours = {"splitter": "random", "bootstrap": False} if extra else {}
    peer = f"ExtraTrees{task}" if extra else f"RandomForest{task}"
    return {
        OURS: getattr(trees, f"RandomForest{task}")(**shared, **ours),
        "intelex": getattr(sklearnex.ensemble, peer)(**shared),
    }


def boosting(task, n_estimators=100):
    import lightgbm

    size = {"max_depth": None, "max_leaf_nodes": 31, "min_samples_leaf": 20}  # LightGBM's defaults
    return {
        OURS: getattr(trees, f"GradientBoosting{task}")(n_estimators=n_estimators, **size),
        "LightGBM": getattr(lightgbm, f"LGBM{task}")(n_estimators=n_estimators, verbose=-1),
    }


def one_hot(n_rows, n_features):
    """`classes` with each column cut into twelve ranges, and a column for each range."""
    X, y, X_test, y_test = classes(n_rows, n_features)
    X, X_test = (
        np.eye(12)[(1.5 * rows + 6).clip(0, 11).astype(int)].reshape(len(rows), -1)
        for rows in (X, X_test)
    )
    return X, y, X_test, y_test


C, R = "Classifier", "Regressor"
SMALL, LARGE, WIDE = (1_000, 20), (40_000, 20), (200, 2_000)
FITS = [
    ("tree", 2, tree, C, SMALL, {}),
    ("tree", 2, tree, R, SMALL, {}),
    ("tree", 4, tree, C, LARGE, {}),
    ("tree", 4, tree, R, LARGE, {}),
    ("tree", 2, tree, C, WIDE, {}),
    ("forest", 2, forest, C, SMALL, {}),
    ("forest", 2, forest, R, SMALL, {}),
    ("forest", 2, forest, C, LARGE, {}),
    ("forest", 2, forest, C, (*LARGE, 10), {"n_estimators": 30}),
    ("forest", 2, forest, R, LARGE, {"n_estimators": 20}),
    ("forest", 2, forest, C, WIDE, {}),
    ("extra trees", 2, forest, R, SMALL, {"extra": True}),
    ("extra trees", 2, forest, C, LARGE, {"extra": True, "n_estimators": 30}),
    ("boosting", 2, boosting, C, SMALL, {}),
    ("boosting", 2, boosting, R, SMALL, {}),
    ("boosting", 1, boosting, R, LARGE, {}),
    ("boosting", 1, boosting, C, (*LARGE, 5), {"n_estimators": 30}),
    ("boosting", 1, boosting, C, (200_000, 30), {}),
    ("boosting", 2, boosting, C, WIDE, {}),
]


def _shape(task, size):
    kind = "numbers" if task == R else f"{(*size, 2)[2]} classes"
    return f"{size[0]:,} x {size[1]:,}, {kind}"


RACES = (
    [
        fit_race(
            f"{name} fit, {_shape(task, size)}",
            target,
            partial(classes if task == C else numbers, *size),
            partial(contenders, task, **settings),
        )
        for name, target, contenders, task, size, settings in FITS
    ]
    + [
        fit_race(
            f"{contenders.__name__} fit, 40,000 x 120, one-hot",
            target,
            partial(one_hot, 40_000, 10),
            partial(contenders, C),
        )
        for contenders, target in ((tree, 4), (boosting, 1))
    ]
    + [
        predict_race(
            f"{contenders.__name__} predict, {n_rows:,} rows",
            2,
            partial(classes, 10_000, 20),
            partial(contenders, C),
            n_rows,
        )
        for contenders in (tree, forest, boosting)
        for n_rows in (1, 100_000)
    ]
)
