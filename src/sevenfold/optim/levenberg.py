"""Levenberg-Marquardt: Gauss-Newton steps, damped towards gradient descent while they fail."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import scipy.linalg

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.validation import check_number
from sevenfold.optim.descent import Minimum

# Damping, as a share of the curvature: the first, and the range that rounding allows.
_FIRST_DAMPING = 1e-2
_LEAST_DAMPING = 1e-15
_MOST_DAMPING = 1e12


def damped_steps(
    cost_of: Callable[[Array], float],
    quadratic_model: Callable[[Array], tuple[Array, Array]],
    weights: Array,
    *,
    same_units: bool,
) -> Iterator[tuple[Array, float]]:
    """Give the weights and their cost after each step, until no step lowers the cost.

    `quadratic_model(weights)` gives the gradient and the Gauss-Newton matrix of curvatures.
    Weights in the `same_units` are damped alike; others each by the most curvature it has shown.
    """
    cost, damping = cost_of(weights), _FIRST_DAMPING
    most_curvature = np.zeros(len(weights))
    while True:
        gradient, curvature = quadratic_model(weights)
        largest = curvature.diagonal().max()
        if not (0 < largest < math.inf and gradient.any()):
            return
        np.maximum(most_curvature, curvature.diagonal(), out=most_curvature)
        units = largest if same_units else np.where(most_curvature > 0, most_curvature, 1)
        while True:
            move = _damped_move(gradient, curvature, damping * units)
            if move is not None and (new_cost := cost_of(weights + move)) < cost:
                break
            if (damping := damping * 4) > _MOST_DAMPING:
                return
        weights, cost = weights + move, new_cost
        damping = max(damping / 3, _LEAST_DAMPING)
        yield weights, cost


def _damped_move(gradient: Array, curvature: Array, damping: Array | float) -> Array | None:
    damped = curvature.copy(order="F")
    damped[np.diag_indices_from(damped)] += damping
    try:
        factor = scipy.linalg.cho_factor(damped, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:  # rounding outweighs so little damping
        return None
    return -scipy.linalg.cho_solve(factor, gradient, check_finite=False)


def levenberg_marquardt(
    residuals: Callable[[Array], Any],
    start: Any,
    jacobian: Callable[[Array], Any] | None = None,
    *,
    max_iter: int = 200,
    tol: float = 1e-12,
) -> Minimum:
    """Minimise half the sum of squared residuals.

    Parameters
    ----------
    residuals : callable
        Gives the vector of residuals for a vector of weights.
    start : array-like of shape (n_weights,)
        The first weights.
    jacobian : callable, optional
        Gives the derivatives, (n_residuals, n_weights). By default, finite differences.
    max_iter : int, default=200
        The most steps.
    tol : float, default=1e-12
        Stop when a step lowers the cost by less than this share of it.

    Returns
    -------
    Minimum
        `weights`, the curve `costs`, and `converged`.

    Examples
    --------
    >>> x = np.linspace(0, 2, 20)
    >>> y = 3 * np.exp(-1.5 * x)
    >>> levenberg_marquardt(lambda w: w[0] * np.exp(w[1] * x) - y, [1, 0]).weights.round(6)
    array([ 3. , -1.5])
    """
    from scipy.optimize import approx_fprime

    check_number("max_iter", max_iter, at_least=1, whole=True)
    check_number("tol", tol, at_least=0)

    def errors_of(weights: Array) -> Array:
        return np.asarray(residuals(weights.copy()), np.float64).ravel()

    def cost_of(weights: Array) -> float:
        with np.errstate(over="ignore", invalid="ignore"):  # such a step is simply refused
            errors = errors_of(weights)
            return float(errors @ errors) / 2

    def quadratic_model(weights: Array) -> tuple[Array, Array]:
        errors = errors_of(weights)
        if jacobian is None:
            slopes = approx_fprime(weights, errors_of, 1.5e-8 * np.maximum(1, np.abs(weights)))
        else:
            slopes = np.asarray(jacobian(weights.copy()), np.float64)
        slopes = slopes.reshape(len(errors), -1) if slopes.ndim < 2 else slopes
        if slopes.shape != (len(errors), len(weights)) or not np.isfinite(slopes).all():
            raise InputError(
                f"The Jacobian must be finite and of shape {(len(errors), len(weights))}"
            )
        return slopes.T @ errors, slopes.T @ slopes

    weights = np.array(start, np.float64).ravel()
    costs = [cost_of(weights)]
    if not math.isfinite(costs[0]):
        raise InputError("The residuals at the start are infinite or undefined")
    steps = damped_steps(cost_of, quadratic_model, weights, same_units=False)
    for reached, cost in islice(steps, max_iter):
        weights = reached
        costs.append(cost)
        if costs[-2] - cost <= tol * cost:
            return Minimum(weights, np.array(costs), True)
    return Minimum(weights, np.array(costs), len(costs) <= max_iter)
