"""Families that compare rows by distance. Their sights make a typical distance one."""

from dataclasses import replace

import numpy as np

from sevenfold.auto.members import Family
from sevenfold.auto.relevance import MOST_MIXED_FEATURES
from sevenfold.auto.size import Size
from sevenfold.auto.views import Sight
from sevenfold.bayes import DensityClassifier
from sevenfold.core.paths import grid_of
from sevenfold.kernel_ridge import KernelRidge, KernelRidgeClassifier
from sevenfold.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sevenfold.svm import SVC, SVR

_PLAIN = Sight(unskew=False, distance="euclidean")
_WEIGHTED = Sight(focus="gradients", distance="euclidean")
_TURNED = Sight(focus="directions", distance="euclidean")

# An exact fit costs the cube of the rows, so longer tables get fewer variants, then low rank.
_ALL_VARIANTS_UP_TO = 700
_SOME_VARIANTS_UP_TO = 1_400
_EXACT_UP_TO = 2_200
_LOW_RANK_WORK = 1.2e9


def kernel_ridge(size: Size) -> list[Family]:
    laplace = Sight(focus="gradients" if size.classes else "correlation", distance="manhattan")
    families = [
        _ridge(size, "Laplace", "laplacian", laplace),
        _ridge(size, "Gaussian", "rbf", _WEIGHTED),
    ]
    if size.thorough and size.classes:
        families.append(_ridge(size, "all inputs", "laplacian", Sight(distance="manhattan")))
    elif size.thorough:
        families.append(_ridge(size, "around a plane", "rbf", replace(_WEIGHTED, detrend=True)))
    if size.effort < 1 or size.rows > _EXACT_UP_TO * size.effort:
        return families
    if size.rows <= _SOME_VARIANTS_UP_TO * size.effort and size.features <= MOST_MIXED_FEATURES:
        kernel = "exponential" if size.classes else "rbf"
        families.append(_ridge(size, "turned axes", kernel, _TURNED))
    if size.skewed_target:
        families.append(_ridge(size, "log scale", "rbf", replace(_WEIGHTED, unskew_target=True)))
    return families


def _ridge(size: Size, label: str, kernel: str, sight: Sight) -> Family:
    smooth = kernel == "rbf"
    gammas = [0.1, 0.5, 2.0, 6.0] if smooth else [0.3, 2.0]
    alphas = [3.0, 0.6, 0.1, 0.01, 0.001] if smooth else [2.0, 0.4, 0.08, 0.003]
    reach = size.effort ** (1 / 3)
    n_components, most_rows = None, int(30_000 * size.effort)
    if size.rows > _EXACT_UP_TO * reach:
        work = _LOW_RANK_WORK * size.effort * (1 if smooth else 2)
        n_components = int(np.clip((work / min(size.rows, most_rows)) ** 0.5, 300, 800 * reach))
        gammas = [0.3, 1.5, 6.0] if smooth else [1.0]
    elif size.rows > _SOME_VARIANTS_UP_TO * reach:
        gammas = [0.4, 3.0] if smooth else [1.0]
        alphas = [0.5, 0.02] if smooth else [1.0, 0.15, 0.01]
    elif size.rows > _ALL_VARIANTS_UP_TO * reach:
        gammas = [0.3, 1.5, 6.0] if smooth else [1.0]
        alphas = [1.0, 0.1, 0.003] if smooth else [1.5, 0.3, 0.05, 0.003]
    kind = KernelRidgeClassifier if size.classes else KernelRidge
    estimator = kind(kernel=kernel, fit_intercept=True, n_components=n_components)
    grid = grid_of(gamma=gammas, alpha=alphas)
    return Family(f"kernel ridge, {label}", estimator, grid, "alpha", sight, most_rows)


def support_vectors(size: Size) -> list[Family]:
    estimator = SVC(max_iter=100_000) if size.classes else SVR(max_iter=100_000)
    gammas = (0.5, 2.0, 6.0) if size.rows < _ALL_VARIANTS_UP_TO * size.effort else (2.0,)
    grid = grid_of(gamma=gammas, C=(0.3, 1.0, 4.0, 16.0))
    return [Family("svm", estimator, grid, "C", _PLAIN, int(6_000 * size.effort**0.5))]


def neighbours(size: Size) -> list[Family]:
    kind = KNeighborsClassifier if size.classes else KNeighborsRegressor
    # Even the smallest inner training set must hold the neighbours.
    counts = [count for count in (40, 20, 10, 5, 3) if count < size.rows / 4] or [1]
    grid = grid_of(n_neighbors=counts)
    most_rows = int(30_000 * size.effort)
    return [
        Family("neighbors", kind(weights="distance"), grid, "n_neighbors", _WEIGHTED, most_rows)
    ]


def parzen(size: Size) -> list[Family]:
    if not size.classes:
        return []
    grid = grid_of(bandwidth=(np.geomspace(1.3, 0.08, 7) * size.features**0.25).tolist())
    most_rows = int(10_000 * size.effort)
    return [Family("density", DensityClassifier(), grid, "bandwidth", Sight(), most_rows)]
