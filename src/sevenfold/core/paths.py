"""The path protocol: the predictions of a whole grid of models from one training run."""

import copy
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from sevenfold.core.types import Array, Grid


def grid_of(**values: Iterable[Any]) -> Grid:
    """Every combination of the given values; the last parameter changes fastest."""
    return [dict(zip(values, entry, strict=True)) for entry in product(*values.values())]


def class_scores(classifier: Any, X: Any) -> Array:
    """Probabilities if the classifier has them, otherwise its decision function."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    return classifier.decision_function(X)


def best_class(scores: Array) -> Array:
    """The index of each row's winning class; a single score favours the second when positive."""
    return (scores > 0).astype(np.int64) if scores.ndim == 1 else scores.argmax(axis=1)


def predict_path(
    estimator: Any, X: Any, y: Any, X_test: Any, grid: Grid, *, scores: bool = False
) -> list[Array]:
    """The path of any scikit-learn estimator: its own if it has one, else a fit for each entry."""
    if hasattr(estimator, "predict_path"):
        return estimator.predict_path(X, y, X_test, grid, scores=scores)
    return refit_path(estimator, X, y, X_test, grid, scores=scores)


def refit_path(
    estimator: Any, X: Any, y: Any, X_test: Any, grid: Grid, *, scores: bool = False
) -> list[Array]:
    """The definition of a path: one fresh fit for each entry of the grid."""
    models = (clone(estimator).set_params(**entry).fit(X, y) for entry in grid)
    if scores and is_classifier(estimator):
        return [class_scores(model, X_test) for model in models]
    return [model.predict(X_test) for model in models]


class PathEstimator(BaseEstimator):
    """An estimator that passes through many values of `path_params` in one training run."""

    path_params: ClassVar[tuple[str, ...]] = ()

    def predict_path(
        self, X: Any, y: Any, X_test: Any, grid: Grid, *, scores: bool = False
    ) -> list[Array]:
        """Predict `X_test` once for each entry of `grid`, leaving this estimator as it is.

        Entry i equals `clone(self).set_params(**grid[i]).fit(X, y).predict(X_test)`. With
        `scores`, a classifier gives `predict_proba`, or `decision_function` if it has none.
        Entries that differ only in `path_params` share one training run.
        """
        outputs: dict[int, Array] = {}
        for fixed, members in self._runs(grid):
            run = self._variant(fixed)
            own = {name: getattr(run, name) for name in self.path_params}
            steps = [{name: grid[i].get(name, own[name]) for name in own} for i in members]
            outputs.update(zip(members, run._path(X, y, X_test, steps), strict=True))
        path = [outputs[index] for index in range(len(grid))]
        if scores or not is_classifier(self):
            return path
        classes = np.unique(y)
        return [classes[best_class(output)] for output in path]

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        """Predictions (a classifier's `class_scores`) for each step, from unchecked input.

        Every step holds all of `path_params`, in any order. `self` is a throwaway copy.
        """
        raise NotImplementedError

    def _runs(self, grid: Grid) -> list[tuple[dict[str, Any], list[int]]]:
        runs: list[tuple[dict[str, Any], list[int]]] = []
        for index, entry in enumerate(grid):
            fixed = {name: value for name, value in entry.items() if name not in self.path_params}
            for known, members in runs:
                if _same_settings(known, fixed):
                    members.append(index)
                    break
            else:
                runs.append((fixed, [index]))
        return runs

    def _variant(self, params: Mapping[str, Any]) -> Self:
        # `clone` inspects signatures, which costs more than a path on a small fold.
        if params or hasattr(self, "n_features_in_"):
            return clone(self).set_params(**params)
        return copy.copy(self)


def _same_settings(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    return first.keys() == second.keys() and all(
        value is second[name] or (isinstance(value, str | int | float) and value == second[name])
        for name, value in first.items()
    )
