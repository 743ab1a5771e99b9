"""Where the columns lie and how large they are."""

import math

import numpy as np
from sklearn.utils import assert_all_finite

from sevenfold.core.errors import InputError
from sevenfold.core.jit import borrowing_reduction
from sevenfold.core.types import Array

_FAR = 30  # in deviations: a column whose mean lies farther from zero loses digits in a product


@borrowing_reduction
def _add_moments(
    X: Array, rows: Array, shares: Array, origin: Array, sums: Array, squares: Array
) -> None:
    for i in range(len(rows)):
        row, share = np.uintp(rows[i]), shares[i]
        for j in range(len(origin)):
            gap = X[row, j] - origin[j]
            sums[j] += share * gap
            squares[j] += share * gap * gap


def column_moments(X: Array, rows: Array, shares: Array, anchor: int | None) -> tuple[Array, Array]:
    """The columns' means over some rows, and their mean squares about these.

    Measuring from the row `anchor` keeps huge offsets out of the sums, and constant columns
    exact. Without one the means are taken to be zero.
    """
    origin = np.zeros(X.shape[1]) if anchor is None else X[anchor]
    shift, squares = np.zeros((2, X.shape[1]))
    _add_moments(X, rows, shares, origin, shift, squares)
    check_squarable(squares, X)
    return (origin, squares) if anchor is None else (origin + shift, squares - shift**2)


def column_sizes(mean_squares: Array) -> Array:
    """The roots, with 1 for a constant column."""
    return np.sqrt(np.where(mean_squares > 0, mean_squares, 1.0))


def lies_far(means: Array, mean_squares: Array) -> bool:
    """Whether the columns must be centred before a product, rather than the result after it."""
    return bool((np.abs(means) > _FAR * np.sqrt(np.abs(mean_squares))).any())


def check_squarable(squares: Array, X: Array | None = None) -> None:
    """Refuse data whose sums of squares are not finite. An unchecked `X` may be the cause."""
    if not math.isfinite(squares.sum()):
        if X is not None:
            assert_all_finite(X, input_name="X")
        raise InputError("The data holds values too large to square; rescale it")
