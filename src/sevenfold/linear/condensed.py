"""A least-squares problem without its rows, which merges with that of further rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sevenfold.core.moments import principal_axes, rescaled
from sevenfold.core.types import Array
from sevenfold.linear.columns import check_squarable, column_sizes
from sevenfold.linear.least_squares import LeastSquares


@dataclass(frozen=True)
class Condensed:
    """The total weight, the means and the scatter of the terms, followed by the targets.

    The means are `anchor + shift`, kept apart so that a huge offset costs no digits. `scatter`
    has one of the forms of `core.moments`. Chunks keep it thin, as a triangle of as many rows as
    there are terms: unlike the square form, that does not square the condition number.
    """

    n_terms: int
    weight: float
    anchor: Array
    shift: Array
    scatter: Array

    @classmethod
    def of_rows(cls, X: Array, Y: Array, weights: Array, intercept: bool) -> Self:
        rows, weight = np.hstack((X, Y)), float(weights.sum())
        anchor = rows[weights.argmax()] * bool(intercept)
        with np.errstate(over="ignore", invalid="ignore"):
            rows -= anchor
            shift = weights @ rows / weight * bool(intercept)
            rows -= shift
            rows *= np.sqrt(weights)[:, None]
            check_squarable(np.einsum("ij,ij->j", rows, rows))
        return cls(X.shape[1], weight, anchor, shift, _triangle(rows, X.shape[1]))

    @classmethod
    def of_problem(cls, problem: LeastSquares) -> Self:
        """From the products that a long problem has formed anyway."""
        means = np.concatenate((problem.x_mean, problem.y_mean))
        n_terms = problem.X.shape[1]
        return cls(n_terms, problem.total_weight, means, np.zeros_like(means), problem.scatter)

    def merged(self, other: Self) -> Self:
        """The problem of both sets of rows together."""
        weight = self.weight + other.weight
        gap = (other.anchor - self.anchor) + (other.shift - self.shift)
        unseen = gap * np.sqrt(self.weight / weight * other.weight)
        scatter = _triangle(np.vstack((self._rows(), other._rows(), unseen)), self.n_terms)
        shift = self.shift + gap * (other.weight / weight)
        return type(self)(self.n_terms, weight, self.anchor, shift, scatter)

    def problem(self) -> LeastSquares:
        """A few rows that have the same best coefficients as all rows, under any penalty."""
        # A row of zeros lets a full triangle count as long, whose solution ignores the units.
        rows = np.vstack((self._rows(), np.zeros(len(self.anchor))))
        X, Y = (np.ascontiguousarray(part) for part in np.hsplit(rows, [self.n_terms]))
        return LeastSquares(X, Y, None, intercept=False)

    def intercept(self, coef: Array) -> Array:
        """The best intercepts to go with `coef`."""
        x_mean, y_mean = np.split(self.anchor + self.shift, [self.n_terms])
        return y_mean - coef @ x_mean

    def _rows(self) -> Array:
        if len(self.scatter) < len(self.anchor):
            return self.scatter
        squares = self.scatter.diagonal().clip(min=0)
        values, axes = principal_axes(rescaled(self.scatter, column_sizes(squares)))
        return np.sqrt(values)[:, None] * axes * np.sqrt(squares)


def _triangle(rows: Array, n_terms: int) -> Array:
    # Below the first `n_terms` rows lies only what no coefficients could explain.
    return np.asarray(np.linalg.qr(rows, mode="r"))[:n_terms]
