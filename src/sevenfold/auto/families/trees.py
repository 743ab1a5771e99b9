"""Families of trees, which can take gaps and categories as they are."""

from dataclasses import replace
from typing import Any

import numpy as np

from sevenfold import trees
from sevenfold.auto.members import Family
from sevenfold.auto.size import Size
from sevenfold.auto.views import Sight
from sevenfold.core.paths import grid_of

_RAW = Sight(dense=False)
_SHORT = 600
_LONG = 50_000


def _stages(most: float) -> list[int]:
    shares = (0.05, 0.1, 0.2, 0.35, 0.6, 1)
    return sorted({max(1, round(most * share)) for share in shares})


def single(size: Size) -> list[Family]:
    kind = trees.DecisionTreeClassifier if size.classes else trees.DecisionTreeRegressor
    estimator = kind(min_samples_leaf=3)
    grid = grid_of(max_depth=(1, 2, 3, 4, 6, 8, 12, 16, 24))
    return [Family("tree", estimator, grid, "max_depth", _RAW)]


def forest(size: Size) -> list[Family]:
    """Extremely randomised trees, which beat the bootstrapped forest on most tables."""
    families = [_forest(size, "forest", breadth=1.0)]
    if size.thorough:
        families.append(_forest(size, "forest, bagged", breadth=0.6, bagged=True))
    if size.thorough and size.classes:
        families.append(_forest(size, "forest, greedy", breadth=3.0, leaf=2))
    return families


def _forest(size: Size, name: str, breadth: float, bagged: bool = False, leaf: int = 1) -> Family:
    kind = trees.RandomForestClassifier if size.classes else trees.RandomForestRegressor
    tried = breadth * size.seen_features**0.5 * (1.3 if size.classes else 2.5)
    estimator = kind(
        splitter="best" if bagged else "random",
        bootstrap=bagged,
        max_features=int(np.clip(round(tried), 1, size.seen_features)),
        min_samples_leaf=leaf + size.rows // (_LONG if size.classes else 5_000),
    )
    n_trees = round((100 if size.rows < _LONG else 50) * size.effort**0.5)
    grid = grid_of(n_estimators=(n_trees // 10, n_trees // 3, n_trees))
    return Family(name, estimator, grid, "n_estimators", _RAW, int(1e5 * size.effort))


def boosting(size: Size) -> list[Family]:
    """Shallow trees for nearly additive effects; deep ones where the rows allow interactions."""
    # Splits into two sets of levels overfit a category with many; one level at a time does not.
    by_level = Sight(unskew=False) if size.has_categories else _RAW
    shallow = _boosted(size, "boosting", max_depth=3, rounds=200 if size.rows < _SHORT else 300)
    if size.rows < _SHORT and not size.thorough:
        return [replace(shallow, sight=by_level)]
    if size.rows >= _LONG:
        # So many rows need no subsampling against overfitting, and it would double the time.
        leaves = 63 if size.rows < 6 * _LONG else 127
        shape = {
            "max_depth": 16,
            "max_leaf_nodes": leaves,
            "min_samples_leaf": 20,
            "subsample": 1.0,
        }
        return [_boosted(size, "boosting", rounds=450, **shape)]
    rounds = np.clip(size.rows / 8, 150, 600) / max(1, size.classes / 2) ** 0.4
    deep = _boosted(size, "boosting, deep", rounds=rounds, max_depth=6 + (size.rows > 5_000))
    deep = replace(deep, sight=by_level)
    families = [deep] if size.effort < 1 or size.classes > 4 else [shallow, deep]
    if size.thorough and not size.classes:
        around = _boosted(size, "boosting, around a plane", rounds=125, max_depth=4)
        families.append(replace(around, sight=Sight(detrend=True)))
    return families


def _boosted(size: Size, name: str, rounds: float, **shape: Any) -> Family:
    pace = size.effort**0.5
    settings = {
        "learning_rate": 0.1 / pace,
        "subsample": 0.7,
        "max_features": min(1.0, 2.5 / size.seen_features**0.5, 1 / size.seen_features + 0.6),
        "min_samples_leaf": 3,
        "l2_regularization": 1.0,
        "max_bins": 64 if size.rows < _SHORT or size.classes > 4 else 255,
    } | shape
    estimator: Any
    if size.classes:
        # A tree for each class is a little more accurate, but costs in proportion.
        strategy = "one_output_per_tree" if size.classes <= 4 else "multi_output_tree"
        estimator = trees.GradientBoostingClassifier(multi_strategy=strategy, **settings)
    else:
        estimator = trees.GradientBoostingRegressor(**settings)
    grid = grid_of(n_estimators=_stages(rounds * pace))
    return Family(name, estimator, grid, "n_estimators", _RAW)
