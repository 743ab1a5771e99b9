"""What to expect from a sample of a given size, before any model is fitted.

The classification formulas are for two equally likely Gaussian classes with one covariance,
whose means lie a Mahalanobis `distance` apart. The regression formulas are for least squares
with an intercept on Gaussian inputs. Where a size may be an array, so is the result.

>>> round(bayes_error(2.56), 4)
0.1003
>>> round(expected_error("fisher", n_per_class=20, n_features=10, distance=2.56), 4)
0.1509
>>> rows_for_error("fisher", error=0.11, n_features=10, distance=2.56)
96
"""

import math
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri
from sklearn.utils import check_array

from sevenfold.assess.intervals import wilson
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, check_number
from sevenfold.optim.steps import largest_eigenvalue

__all__ = [
    "bayes_error",
    "effective_problem",
    "error_interval",
    "expected_error",
    "least_squares_error",
    "least_squares_training_error",
    "mahalanobis_distance",
    "rows_for_error",
    "rows_for_interval",
    "rows_for_least_squares",
    "step_bound",
]

_RULES = ("euclidean", "fisher")


def mahalanobis_distance(first_mean: Any, second_mean: Any, covariance: Any) -> float:
    """The distance between two means, in standard deviations along the best direction."""
    gap, factor = _gap_and_factor(first_mean, second_mean, covariance)
    return float(np.linalg.norm(np.linalg.solve(factor, gap)))


def bayes_error(distance: Any) -> Any:
    """The least error that any classifier can have: Φ(-distance / 2)."""
    return _plain(ndtr(-_at_least("distance", distance, 0) / 2))


def expected_error(rule: str, n_per_class: Any, n_features: Any, distance: Any) -> Any:
    """The mean error of the "euclidean" or "fisher" rule, trained on so many rows of each class.

    Fisher's formula holds for any covariance, with fewer than 2 `n_per_class` - 2 features. The
    Euclidean one holds for a spherical covariance; for another, see `effective_problem`.
    """
    check_choice("rule", rule, _RULES)
    n, p = _at_least("n_per_class", n_per_class, 1), _at_least("n_features", n_features, 0)
    squared = _at_least("distance", distance, 0) ** 2
    spread = squared + 2 * p / n  # the price of estimating the means
    if rule == "fisher":
        if (p >= 2 * n - 2).any():
            raise InputError("Fisher's formula needs n_features below 2 * n_per_class - 2")
        spread = spread * 2 * n / (2 * n - p)  # and that of estimating the covariance
    return _plain(ndtr(-squared / 2 / np.sqrt(np.maximum(spread, np.finfo(np.float64).tiny))))


def effective_problem(first_mean: Any, second_mean: Any, covariance: Any) -> tuple[float, float]:
    """The `n_features` and `distance` of the spherical problem that the Euclidean rule sees."""
    gap, factor = _gap_and_factor(first_mean, second_mean, covariance)
    if not gap.any():
        return float(len(gap)), 0.0
    variance_along_gap = np.sum((gap @ factor) ** 2) / (gap @ gap)
    n_features = np.sum((factor @ factor.T) ** 2) / variance_along_gap**2
    return float(n_features), math.sqrt(gap @ gap / variance_along_gap)


def rows_for_error(rule: str, error: float, n_features: float, distance: float) -> int:
    """The fewest rows of each class at which `expected_error` is at most `error`."""
    check_choice("rule", rule, _RULES)
    check_number("error", error, above=0, at_most=0.5)
    check_number("n_features", n_features, above=0)
    if error <= (best := bayes_error(distance)):
        raise InputError(f"no number of rows reaches {error:g}: the Bayes error is {best:.4g}")
    # The squared ratio of the wanted margin to the best one, solved for the rows.
    ratio, means_price = (2 * ndtri(error) / distance) ** 2, 2 * n_features / distance**2
    if rule == "euclidean":
        return max(math.ceil(ratio * means_price / (1 - ratio)), 1)
    needed = (ratio * means_price + n_features / 2) / (1 - ratio)
    return max(math.ceil(needed), math.floor(n_features / 2) + 2)


def least_squares_error(n_rows: Any, n_features: Any, noise_variance: float = 1.0) -> Any:
    """The exact mean squared error on new rows; finite from `n_features` + 3 rows."""
    n, p = _at_least("n_rows", n_rows, 1), _at_least("n_features", n_features, 0)
    check_number("noise_variance", noise_variance, at_least=0)
    if (n <= p + 2).any():
        raise InputError("the expected error is finite only for n_rows above n_features + 2")
    return _plain(noise_variance * (1 + 1 / n) * (n - 2) / (n - p - 2))


def least_squares_training_error(n_rows: Any, n_features: Any, noise_variance: float = 1.0) -> Any:
    """The exact mean squared error on the training rows themselves."""
    n, p = _at_least("n_rows", n_rows, 1), _at_least("n_features", n_features, 0)
    check_number("noise_variance", noise_variance, at_least=0)
    return _plain(noise_variance * np.maximum(n - p - 1, 0) / n)


def rows_for_least_squares(error: float, n_features: int, noise_variance: float = 1.0) -> int:
    """The fewest rows at which `least_squares_error` is at most `error`."""
    check_number("noise_variance", noise_variance, above=0)
    check_number("error", error, above=noise_variance)
    check_number("n_features", n_features, at_least=1, whole=True)
    # (n + 1)(n - 2) = ratio n (n - p - 2) is a quadratic in n.
    ratio = error / noise_variance
    slope = ratio * (n_features + 2) - 1
    root = (slope + math.sqrt(slope**2 - 8 * (ratio - 1))) / (2 * (ratio - 1))
    return max(math.ceil(root), n_features + 3)


def error_interval(
    error: float, n_rows: int, method: str = "wilson", confidence: float = 0.95
) -> tuple[float, float]:
    """The interval for an error rate that was measured on `n_rows` independent test rows.

    `method` is "wilson", "clopper-pearson" (never too narrow) or "normal" (the error plus and
    minus a multiple of its standard deviation, which is poor near 0 and 1).
    """
    check_choice("method", method, ("wilson", "clopper-pearson", "normal"))
    check_number("error", error, at_least=0, at_most=1)
    check_number("n_rows", n_rows, at_least=1)
    check_number("confidence", confidence, above=0, at_most=1 - 1e-12)
    tail = (1 - confidence) / 2
    if method == "wilson":
        return wilson(error, n_rows, -float(ndtri(tail)))
    if method == "normal":
        half = -float(ndtri(tail)) * math.sqrt(error * (1 - error) / n_rows)
        return max(error - half, 0.0), min(error + half, 1.0)
    wrong, right = error * n_rows, (1 - error) * n_rows
    low = betaincinv(wrong, right + 1, tail) if wrong else 0.0
    high = betaincinv(wrong + 1, right, 1 - tail) if right else 1.0
    return float(low), float(high)


def rows_for_interval(error: float, width: float, confidence: float = 0.95) -> int:
    """The fewest test rows for which Wilson's interval around `error` is at most `width` wide."""
    check_number("error", error, at_least=0, at_most=1)
    check_number("width", width, above=0, at_most=1)
    check_number("confidence", confidence, above=0, at_most=1 - 1e-12)
    twice_variance, squared = 2 * error * (1 - error), width**2
    reach = math.sqrt(twice_variance**2 + squared * (1 - 2 * twice_variance))
    rows = ndtri((1 - confidence) / 2) ** 2 * (twice_variance - squared + reach) / squared
    return max(math.ceil(rows), 1)


def step_bound(X: Any, *, intercept: bool = True, activation: str = "linear") -> float:
    """Batch descent of one neuron's mean squared error on `X` converges below this step.

    The bound is exact for a "linear" neuron, and holds for a "sigmoid" one while its outputs
    stay near one half. A cost with the factor 1/2 allows twice the step.
    """
    check_choice("activation", activation, ("linear", "sigmoid"))
    largest = largest_eigenvalue(check_array(X), intercept=intercept)
    return (16 if activation == "sigmoid" else 1) / largest if largest > 0 else math.inf


def _gap_and_factor(first_mean: Any, second_mean: Any, covariance: Any) -> tuple[Array, Array]:
    first, second = np.ravel(first_mean), np.ravel(second_mean)
    matrix = np.atleast_2d(np.asarray(covariance, np.float64))
    if matrix.shape != (len(first), len(second)) or len(first) != len(second):
        raise InputError("the two means and the covariance must have the same number of features")
    gap = np.subtract(first, second, dtype=np.float64)
    if not (np.isfinite(gap).all() and np.isfinite(matrix).all() and np.allclose(matrix, matrix.T)):
        raise InputError("the means must be finite, and the covariance finite and symmetric")
    try:
        return gap, np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise InputError("the covariance must be positive definite") from None


def _at_least(name: str, values: Any, least: float) -> Array:
    array = np.asarray(values, np.float64)
    if not (np.isfinite(array) & (array >= least)).all():
        raise InputError(f"{name} must be finite and at least {least}")
    return array


def _plain(result: Any) -> Any:
    return result if np.ndim(result) else float(result)
