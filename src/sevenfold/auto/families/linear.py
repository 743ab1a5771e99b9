"""Families with linear or quadratic boundaries."""

from sevenfold.auto.members import Family
from sevenfold.auto.size import Size
from sevenfold.auto.views import Sight
from sevenfold.bayes import (
    LinearDiscriminantAnalysis,
    NearestCentroid,
    QuadraticDiscriminantAnalysis,
)
from sevenfold.core.paths import grid_of
from sevenfold.linear import LogisticRegression, Ridge, RobustRegression, SingleLayerPerceptron

_AS_GIVEN = Sight(unskew=False)
_ROUGH = 1e-3  # a closer optimum costs time and answers new rows no better


def _rows_for(size: Size, cells: float) -> int:
    """So few parameters are settled long before a long table ends."""
    return max(5_000, int(cells * size.effort / (size.features * size.outputs)))


def penalised(size: Size) -> list[Family]:
    """It sees all features, in case many weak ones add up."""
    most_rows = _rows_for(size, 2e6)
    if size.classes:
        # Weak penalties converge slowly, and with many weights they overfit anyway.
        few_weights = size.features * size.classes < 400 * size.effort
        strengths = [0.001, 0.01, 0.05, 0.25, 1.0] + [10.0, 100.0] * few_weights
        grid = grid_of(C=strengths if size.rows * size.classes < 30_000 else strengths[1:6:2])
        estimator = LogisticRegression(tol=_ROUGH)
        return [Family("linear", estimator, grid, "C", Sight(), most_rows, size.features)]
    grid = grid_of(alpha=(1e4, 2e3, 400.0, 100.0, 25.0, 5.0, 1.0, 0.1, 0.01, 1e-4, 1e-8))
    # Only the inputs as they are given can show an exactly linear law.
    logged = Sight(unskew_target=size.skewed_target)
    return [
        Family("linear", Ridge(), grid, "alpha", _AS_GIVEN, most_features=size.features),
        Family("linear, log scale", Ridge(), grid, "alpha", logged, most_rows),
    ]


def lasso(size: Size) -> list[Family]:
    most_rows = _rows_for(size, 1e6)
    rows = min(size.rows, most_rows)
    if size.classes:
        grid = grid_of(C=[share / rows**0.5 for share in (0.5, 1, 2, 4, 8, 20)])
        estimator = LogisticRegression(l1_ratio=0.9, tol=_ROUGH)
        return [Family("lasso", estimator, grid, "C", Sight(), most_rows)]
    grid = grid_of(alpha=[share * rows**0.5 for share in (4, 2, 1, 0.5, 0.25, 0.1)])
    return [Family("lasso", Ridge(l1_ratio=0.9, tol=1e-4), grid, "alpha", _AS_GIVEN, most_rows)]


def robust(size: Size) -> list[Family]:
    if size.classes:
        return []
    return [
        Family("robust", RobustRegression(alpha=0.1), [{}], "", _AS_GIVEN, _rows_for(size, 5e5))
    ]


def perceptron(size: Size) -> list[Family]:
    if not size.classes:
        return []
    grid = grid_of(stop=(1, 3, 10, 30, 100, 300, 1_000))
    estimator = SingleLayerPerceptron(cv=None)
    return [Family("perceptron", estimator, grid, "stop", Sight(), _rows_for(size, 2e5))]


def centroid(size: Size) -> list[Family]:
    if not size.classes:
        return []
    grid = grid_of(shrink_threshold=(4.0, 3.0, 2.0, 1.2, 0.5, 0.1))
    estimator = NearestCentroid(priors="empirical")
    return [Family("centroid", estimator, grid, "shrink_threshold", Sight())]


def fisher(size: Size) -> list[Family]:
    if not size.classes:
        return []
    grid = grid_of(shrinkage=(1.0, 0.9, 0.6, 0.3, 0.1, 0.01, 1e-4))
    estimator = LinearDiscriminantAnalysis()
    return [Family("lda", estimator, grid, "shrinkage", Sight(), _rows_for(size, 2e7))]


def quadratic(size: Size) -> list[Family]:
    if not size.classes:
        return []
    pooling = (1.0, 0.7, 0.2) if size.rows < 3_000 else (0.7, 0.05)
    grid = grid_of(
        pooling=pooling, shrinkage=(0.8, 0.4, 0.1, 0.01, 1e-4)[(size.rows > 3_000) * 2 :]
    )
    estimator = QuadraticDiscriminantAnalysis()
    return [Family("qda", estimator, grid, "shrinkage", Sight(), _rows_for(size, 2e7))]
