"""How long a step may be, how it adapts, and what to say when it was too long."""

import numpy as np
import scipy.linalg

from sevenfold.core.errors import InputError
from sevenfold.core.jit import inlined
from sevenfold.core.types import Array
from sevenfold.optim.rules import ADADELTA, ADAGRAD, NESTEROV, Rule

GROWTH = 1.07
CUT = 0.7

# Beyond this many rows and columns, a few products cost less than the matrix of all products.
_DENSE_LIMIT = 200


class DivergenceError(InputError):
    """Training ran away instead of settling."""


@inlined
def success_rule(rate: float, succeeded: bool, growth: float = GROWTH) -> float:
    """The next step size. The caller undoes a step that raised the cost."""
    return rate * (growth if succeeded else CUT)


def largest_eigenvalue(X: Array, *, intercept: bool = True) -> float:
    """The largest eigenvalue of X'X / rows, where `intercept` adds a column of ones to X."""
    X = np.asarray(X, np.float64)
    if intercept:
        X = np.column_stack([X, np.ones(len(X))])
    tall = X if X.shape[0] >= X.shape[1] else X.T
    if tall.shape[1] <= _DENSE_LIMIT or not tall.any():
        return float(scipy.linalg.eigvalsh(tall.T @ tall)[-1]) / len(X)
    from scipy.sparse.linalg import svds

    start = np.random.default_rng(0).normal(size=tall.shape[1])
    return float(svds(tall, 1, v0=start, tol=1e-4, return_singular_vectors=False)[0]) ** 2 / len(X)


def safe_step(X: Array, *, intercept: bool = True, curvature: float = 1.0) -> float:
    """Half of the step at which batch descent of a linear model on X starts to diverge.

    `curvature` is the most that the second derivative of one row's loss can be: 1 for half the
    squared error, 2 for the squared error and 1/4 for the log loss.
    """
    steepest = curvature * largest_eigenvalue(X, intercept=intercept)
    return 1 / steepest if steepest > 0 else 1.0


def usual_rate(rule: Rule, safe: float) -> float:
    """A first choice of step for `rule`, where `safe` is a safe step for plain descent."""
    if rule.code <= NESTEROV:
        return safe
    # The other rules divide the gradient by its own size, so the data's scale drops out.
    return {ADAGRAD: 0.5, ADADELTA: 1.0}.get(rule.code, 0.01)


def diverged(epoch: int, rate: float, safe: float | None = None) -> DivergenceError:
    """The error to raise when the cost has run away in pass number `epoch`."""
    advice = "lower it" if safe is None or safe >= rate else f"{safe:.3g} is safe here; use that"
    return DivergenceError(
        f"Training diverged in pass {epoch} because the learning rate {rate:.3g} is too large "
        f"for this data: {advice}, or standardise the columns"
    )
