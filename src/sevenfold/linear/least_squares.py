"""Weighted least squares with a ridge, through the columns' or the rows' products."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from sevenfold.core.moments import rescaled
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready
from sevenfold.linear.columns import check_squarable, column_moments, column_sizes, lies_far
from sevenfold.linear.products import (
    BLOCK_ENTRIES,
    cholesky,
    cross_products,
    design,
    row_products,
    solve_factored,
    sum_over_blocks,
)

_RANK_TOLERANCE = 1e-11  # a singular value under this share of the largest is rounding error
_TRUSTED_EIGENVALUE = 1e-8  # likewise, for an eigenvalue of the products


class LeastSquares:
    """Minimise sum(weights * (Y - X coef' - intercept)^2) + alpha |coef|^2 for any alpha.

    Y has a column a target, and every `coef` a row a target. The products of the columns, or of
    the rows if those are fewer, are formed once. They square the condition number, so an
    ill-conditioned problem is solved from the singular values of the rows instead. X may have any
    numeric type and order, and is refused if it is not finite. No `weights` means ones.
    """

    def __init__(
        self, X: Array, Y: Array, weights: Array | None, intercept: bool, n_jobs: int | None = 1
    ) -> None:
        self.is_wide, self.n_jobs = X.shape[1] >= len(X), n_jobs
        self.X = kernel_ready(X) if self.is_wide else X
        self.Y, self.weights, self.has_intercept = Y, weights, intercept
        self.total_weight = float(len(X) if weights is None else weights.sum())
        anchor = 0 if weights is None else int(weights.argmax())
        with np.errstate(over="ignore", invalid="ignore"):
            if self.is_wide:
                self._take_means(anchor if intercept else None)
            else:
                self._take_column_products(anchor)
            check_squarable(self.target_squares)

    def _take_column_products(self, anchor: int) -> None:
        # Measuring from a row keeps huge offsets out of the sums and constant columns at zero.
        means = np.concatenate((self.X[anchor], self.Y[anchor]), dtype=np.float64)
        n_features, means = self.X.shape[1], means * bool(self.has_intercept)
        products = cross_products(self.X, means, self.weights, self.Y, self.n_jobs)
        check_squarable(products.diagonal(), self.X)
        if self.has_intercept:
            shift = products[-1] / self.total_weight
            products -= shift[:, None] * products[-1]
            means = means + shift[:-1]
        self.x_mean, self.y_mean = means[:n_features], means[n_features:]
        self.scatter = products[:-1, :-1]
        self.products = products[:n_features, :n_features]
        self.right_side = products[:n_features, n_features:-1]
        self.target_squares = products.diagonal()[n_features:-1]
        self.column_squares = self.products.diagonal()

    def _take_means(self, anchor: int | None) -> None:
        rows, shares = np.arange(len(self.X)), self._roots**2 / self.total_weight
        self.x_mean, mean_squares = column_moments(self.X, rows, shares, anchor)
        self.y_mean = column_moments(self.Y, rows, shares, anchor)[0]
        self.column_squares = mean_squares * self.total_weight
        self._is_far = lies_far(self.x_mean, mean_squares)
        self.right_side = self.targets
        self.target_squares = np.einsum("ij,ij->j", self.targets, self.targets)

    def _centred(self, values: Array, mean: Array) -> Array:
        deviations = np.subtract(values, mean, dtype=np.float64)
        if self.weights is not None:
            deviations *= self._roots[:, None]
        return deviations

    @cached_property
    def _roots(self) -> Array:
        return np.ones(len(self.X)) if self.weights is None else np.sqrt(self.weights)

    @cached_property
    def rows(self) -> Array:
        """X, centred and weighted."""
        return self._centred(self.X, self.x_mean)

    @cached_property
    def targets(self) -> Array:
        """Y, centred and weighted."""
        return self._centred(self.Y, self.y_mean)

    @cached_property
    def products(self) -> Array:
        """The matrix of the equations. Only a wide problem leaves it until it is needed."""
        # Centring the products saves a copy of X, but costs digits if X lies far from zero.
        roots = self._roots
        products = row_products(self.rows if self._is_far else self.X, self.n_jobs)
        check_squarable(products.diagonal())
        if self.has_intercept and not self._is_far:
            shares = roots**2 / self.total_weight
            towards_mean = products @ shares
            towards_mean -= towards_mean @ shares / 2
            products -= towards_mean
            products -= towards_mean[:, None]
        if self.weights is not None and not self._is_far:
            products *= roots * roots[:, None]
        self._filler = float(products.trace()) / len(products) or 1.0
        if self.has_intercept:
            # Centring leaves one direction empty. No target has a part in it, so fill it.
            products += self._filler / self.total_weight * roots * roots[:, None]
        return products

    def combine_rows(self, amounts: Array) -> Array:
        """`amounts @ rows` for a wide problem, if possible without forming `rows`."""
        if self._is_far:
            return amounts @ self.rows
        amounts = amounts * self._roots
        return amounts @ self.X - amounts.sum(axis=-1, keepdims=True) * self.x_mean

    def combine_columns(self, coef: Array) -> Array:
        """`rows @ coef` for a wide problem, likewise."""
        if self._is_far:
            return self.rows @ coef
        return (self.X @ coef - self.x_mean @ coef) * self._roots

    def some_columns(self, columns: Array) -> Array:
        """`rows[:, columns]`, without forming the others."""
        return self._centred(self.X.take(columns, axis=1), self.x_mean[columns])

    def intercept(self, coef: Array) -> Array:
        """The best intercepts to go with `coef`."""
        return self.y_mean - coef @ self.x_mean

    def solve(self, alpha: float) -> Array:
        """The coefficients; the shortest ones, where many fit equally well."""
        factor = self._factor(alpha)
        if factor is not None:
            return self._coef(solve_factored(factor, self.right_side).T)
        coef = None if self.is_wide else self._despite_redundant_columns(alpha)
        return self._from_singular_values(alpha)[0] if coef is None else coef

    def path(self, alphas: Sequence[float]) -> Array:
        """`solve` for each alpha, from one decomposition."""
        values, vectors = np.linalg.eigh(self.products)
        penalties = np.array(alphas, np.float64)
        trusted = values[0] + penalties > _TRUSTED_EIGENVALUE * values[-1]
        shrunk = (self.right_side.T @ vectors) / (values + penalties[trusted, None, None])
        coefs = np.empty((len(alphas), self.Y.shape[1], self.X.shape[1]))
        solved = self._coef(shrunk.reshape(-1, len(values)) @ vectors.T)
        coefs[trusted] = solved.reshape(-1, *coefs.shape[1:])
        for index in np.flatnonzero(~trusted):
            coefs[index] = self.solve(penalties[index])
        return coefs

    def solve_positive(self, alpha: float) -> Array:
        """The best coefficients that are not negative."""
        from scipy.optimize import nnls

        rows, targets = self._with_ridge_rows(alpha)
        return np.array([nnls(rows, target)[0] for target in targets.T])

    def left_out(self, alpha: float) -> Array:
        """Each row's prediction by the fit to all other rows. There must be no weights."""
        n_rows, factor = len(self.X), self._factor(alpha)
        if factor is not None and self.is_wide:
            inverse = solve_factored(factor, np.eye(n_rows))
            diagonal = inverse.diagonal() - self.has_intercept / (n_rows * (self._filler + alpha))
            return self.Y - inverse @ self.targets / diagonal[:, None]
        if factor is None:
            coef, leverage = self._from_singular_values(alpha)
        else:
            coef = solve_factored(factor, self.right_side).T
            whitened = solve_triangular(factor, self.rows.T, lower=True, check_finite=False)
            leverage = np.einsum("ij,ij->j", whitened, whitened)
        freedom = 1 - leverage - self.has_intercept / n_rows
        alone = freedom < 1e-7  # no other row shares a direction of these, so the formula is 0/0
        residuals = self.targets - self.rows @ coef.T
        predictions = self.Y - residuals / np.where(alone, 1.0, freedom)[:, None]
        for row in np.flatnonzero(alone):
            X, Y = np.delete(self.X, row, axis=0), np.delete(self.Y, row, axis=0)
            others = LeastSquares(X, Y, None, self.has_intercept)
            predictions[row] = others.solve(alpha) @ (self.X[row] - others.x_mean) + others.y_mean
        return predictions

    def _coef(self, solutions: Array) -> Array:
        return self.combine_rows(solutions) if self.is_wide else solutions

    def _factor(self, alpha: float) -> Array | None:
        # A constant column has an empty equation; any diagonal gives it the coefficient 0.
        return cholesky(self.products, alpha + (self.products.diagonal() == 0))

    def _with_ridge_rows(self, alpha: float) -> tuple[Array, Array]:
        if alpha == 0:
            return self.rows, self.targets
        n_features = self.X.shape[1]
        rows = np.vstack((self.rows, np.sqrt(alpha) * np.eye(n_features)))
        return rows, np.vstack((self.targets, np.zeros((n_features, self.Y.shape[1]))))

    def _despite_redundant_columns(self, alpha: float) -> Array | None:
        """The coefficients, if all that ails the products is exact redundancy, as of one-hots."""
        lengths = column_sizes(self.column_squares)
        values, vectors = np.linalg.eigh(rescaled(self.products, lengths))
        n_idle = np.count_nonzero(values <= _TRUSTED_EIGENVALUE * values[-1])
        idle, used = np.hsplit(vectors / lengths[:, None], [n_idle])
        with_ones = np.vstack((idle, np.zeros(n_idle)))

        @np.errstate(over="ignore", invalid="ignore")
        def squares_along_idle(rows: slice) -> Array:
            weights = None if self.weights is None else self.weights[rows]
            places = np.dot(design(self.X[rows], self.x_mean, weights), with_ones)
            return np.einsum("ij,ij->j", places, places)

        # Only the rows can tell a direction that is empty from one that is merely faint.
        block_rows = BLOCK_ENTRIES // len(lengths) + 64
        squares = sum_over_blocks(squares_along_idle, len(self.X), block_rows, self.n_jobs)
        if not (squares <= _RANK_TOLERANCE**2 * values[-1]).all():
            return None
        shortest = _shortest(used.T, vectors.T[:n_idle], lengths)
        matrix = np.diag(values[n_idle:]) + alpha * shortest @ shortest.T
        return np.linalg.solve(matrix, used.T @ self.right_side).T @ shortest

    def _from_singular_values(self, alpha: float) -> tuple[Array, Array]:
        """The coefficients, and each row's leverage."""
        if self.is_wide:
            left, values, right = np.linalg.svd(self.rows, full_matrices=False)
            kept = values > _RANK_TOLERANCE * values[0]
            left, values, right = left[:, kept], values[kept], right[kept]
            filters = values / (values**2 + alpha)
            return (self.targets.T @ left * filters) @ right, left**2 @ (filters * values)
        # With columns of one length, what counts as collinear does not depend on their units.
        lengths = column_sizes(self.column_squares + alpha)
        rows, targets = self._with_ridge_rows(alpha)
        left, values, right = np.linalg.svd(rows / lengths, full_matrices=False)
        rank = np.count_nonzero(values > _RANK_TOLERANCE * values[0])
        left = left[:, :rank]
        coef = (targets.T @ left / values[:rank]) @ right[:rank] / lengths
        leverage = np.einsum("ij,ij->i", left, left)[: len(self.X)]
        return _shortest(coef, right[rank:], lengths), leverage


def _shortest(coef: Array, idle_axes: Array, lengths: Array) -> Array:
    """`coef` less what no row can see. The axes are among the columns divided by `lengths`."""
    idle = np.linalg.qr((np.where(np.abs(idle_axes) > 1e-9, idle_axes, 0.0) / lengths).T).Q
    return coef - coef @ idle @ idle.T
