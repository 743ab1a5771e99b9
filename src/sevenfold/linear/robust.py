"""Linear regression that bad values in the inputs or the target cannot drag away."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, fit_features, generator, numeric_target
from sevenfold.linear.base import warn_unconverged
from sevenfold.linear.least_squares import LeastSquares
from sevenfold.linear.objectives import spread_rows
from sevenfold.linear.prediction import checked_scores
from sevenfold.linear.robust_losses import (
    EFFICIENT_WIDTHS,
    MEDIAN_TO_DEVIATION,
    check_loss,
    pull_weights,
)
from sevenfold.linear.robust_start import mahalanobis, majority_fit

_FARTHEST = 1e6  # in robust deviations: farther values are no less plainly wrong
_OUTLYING = 3.5  # in deviations of the noise


def _median(values: Array) -> Any:
    """The upper median along the last axis, without the overhead of `np.median`."""
    middle = values.shape[-1] // 2
    return np.partition(values, middle)[..., middle]


class _Fit:
    """Reweighted least squares on all rows, from a start that most of the rows agree on."""

    def __init__(self, model: "RobustRegression", X: Array, y: Array) -> None:
        self.model, self.X, self.y = model, X, y
        self.sample = spread_rows(len(X), max(300, 15 * X.shape[1], min(len(X) // 10, 2000)))
        columns = np.vstack((X[self.sample].T, y[self.sample]))
        self.medians = _median(columns)
        sizes = np.abs(columns - self.medians[:, None])
        spreads = _median(sizes)
        self.is_continuous = spreads[:-1] > 0  # the others mostly hold one value, as indicators do
        for column in np.flatnonzero(spreads == 0):
            others = sizes[column][sizes[column] > 0]
            spreads[column] = _median(others) if len(others) else 1.0
        self.spreads = spreads
        # Noise below this is rounding error, or the start's slight ridge.
        self.finest = 1e-7 * spreads[-1] + 1e-13 * abs(self.medians[-1])
        self._start(columns)

    def _start(self, columns: Array) -> None:
        model, n_features = self.model, self.X.shape[1]
        origin = self.medians * bool(model.fit_intercept)
        units = self.spreads + np.abs(self.medians - origin)
        scaled = ((columns - origin[:, None]) / units[:, None]).clip(-_FARTHEST, _FARTHEST)
        y = scaled[-1].copy()
        scaled[-1] = bool(model.fit_intercept)
        ridge = np.append(model.alpha * len(y) / len(self.X) / units[:-1] ** 2, 0.0)
        rng = generator(model.random_state)
        weights = majority_fit(scaled.T, y, self.is_continuous, ridge, rng) * units[-1]
        self.coef = weights[:n_features] / units[:-1]
        self.intercept = weights[-1] + origin[-1] - self.coef @ origin[:-1]
        self.residuals = self.y - self.X @ self.coef - self.intercept

    def noise(self) -> float:
        """The deviation of the noise in the rows that are not outlying."""
        sizes, n_weights = np.sort(np.abs(self.residuals)), self.X.shape[1] + 1
        count = len(sizes)
        for _ in range(3):  # bad rows inflate the first estimate, but it shows which they are
            # As many residuals as there are weights can be made zero, so they say nothing.
            middle = min(count - 1, (count + n_weights) // 2)
            noise = max(MEDIAN_TO_DEVIATION * float(sizes[middle]), self.finest)
            count = max(int(np.searchsorted(sizes, _OUTLYING * noise)), len(sizes) // 2 + 1)
        return noise

    def readmit_rare_values(self, width: float) -> None:
        """Give an indicator back its effect if the start took all of its rows for outliers."""
        for column in np.flatnonzero(~self.is_continuous):
            values = self.X[:, column] - self.medians[column]
            rows = np.flatnonzero(values)
            if len(rows) == 0:
                continue
            change = _median(self.residuals[rows] / values[rows])
            moved = self.residuals[rows] - change * values[rows]
            if (np.abs(moved) < width).sum() > (np.abs(self.residuals[rows]) < width).sum():
                self.residuals[rows] = moved

    def bad_leverage(self, width: float) -> Array:
        """The rows that both miss the fit and have inputs far from those of the others."""
        missed = np.abs(self.residuals) > width
        if missed.any() and (count := self.is_continuous.sum()):
            medians, spreads = self.medians[:-1], self.spreads[:-1]
            far, cloud = (
                ((rows - medians) / spreads)[:, self.is_continuous].clip(-_FARTHEST, _FARTHEST)
                for rows in (self.X[missed], self.X[self.sample][~missed[self.sample]])
            )
            missed[missed] = mahalanobis(far, cloud) > count + 5 * math.sqrt(2 * count) + 5
        return missed if self.is_continuous.any() else np.zeros_like(missed)

    def refine(self, loss: str, width: float, ignored: Array | None, enough: float) -> int | None:
        """Reweight until the fitted values move by under `enough`; None if they never do."""
        model = self.model
        for iteration in range(1, model.max_iter + 1):
            weights = pull_weights(loss, self.residuals, width)
            if ignored is not None:
                weights[ignored] = 0.0
            if not weights.any():
                return iteration
            problem = LeastSquares(
                self.X, self.y[:, None], weights, model.fit_intercept, model.n_jobs
            )
            coef = problem.solve(model.alpha)
            self.coef, self.intercept = coef[0], problem.intercept(coef)[0]
            before, self.residuals = self.residuals, self.y - self.X @ self.coef - self.intercept
            moves = (self.residuals - before) * weights
            if math.sqrt(moves @ moves / problem.total_weight) <= enough:
                return iteration
        return None


class RobustRegression(RegressorMixin, BaseEstimator):
    """A linear fit to the sound majority of the rows, whether the rest have bad inputs or targets.

    It starts from the plane that fits just over half of the rows best, and then lets in all rows
    that lie within `width` of the fit.

    Parameters
    ----------
    loss : {"tukey", "huber", "truncated"}, default="tukey"
        What a residual beyond `width` does. "truncated" ignores the row, and "tukey" fades it out
        on the way there. "huber" lets it pull no harder than one at `width`, and ignores it only
        if its inputs are far off too.
    width : float, optional
        In the target's units. By default a multiple of the noise, estimated from the sound rows,
        that keeps 95% of the efficiency of least squares on clean data.
    alpha : float, default=0.0
        A ridge penalty, as in `Ridge`.
    fit_intercept : bool, default=True
    max_iter : int, default=200
        The most reweightings.
    tol : float, default=1e-3
        Stop when the fitted values move by less than this many deviations of the noise.
    random_state : int, Generator or None, default=0
        Seeds the search for the start.
    n_jobs : int, optional
        Threads; None is all cores.

    Attributes
    ----------
    coef_ : ndarray of shape (features,)
    intercept_ : float
    scale_ : float
        The standard deviation of the noise in the sound rows.
    width_ : float
    outliers_ : ndarray of bool, shape (rows,)
        The training rows that lie more than 3.5 times `scale_` from the fit.
    n_iter_ : int

    Examples
    --------
    >>> X = [[1], [2], [3], [4], [5], [6], [70]]
    >>> RobustRegression().fit(X, [2, 4, 6, 8, 10, 12, 14]).coef_.round(6)
    array([2.])
    """

    def __init__(
        self,
        loss: str = "tukey",
        *,
        width: float | None = None,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        max_iter: int = 200,
        tol: float = 1e-3,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.width = width
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Find the sound rows and fit them."""
        check_loss(self.loss, self.width)
        check_number("alpha", self.alpha, at_least=0, at_most=1e100)
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        check_number("tol", self.tol, at_least=0)
        with thread_budget(self.n_jobs):
            X = fit_features(self, X)
            return self._finish(_Fit(self, X, numeric_target(y, len(X))))

    def _finish(self, fit: _Fit) -> Self:
        # The start has seen few rows, so the noise is measured again after a rough fit to all.
        noise, tukey = fit.noise(), EFFICIENT_WIDTHS["tukey"]
        fit.readmit_rare_values(tukey * noise)
        fit.refine("tukey", tukey * noise, None, 0.1 * noise)
        self.scale_ = noise = fit.noise()
        self.width_ = float(self.width or EFFICIENT_WIDTHS[self.loss] * noise)

        ignored = None
        if self.loss == "huber":
            ignored = fit.bad_leverage(max(tukey * noise, self.width_))
        n_iter = fit.refine(self.loss, self.width_, ignored, max(self.tol * noise, fit.finest / 10))
        if n_iter is None:
            warn_unconverged(self)
        self.coef_, self.intercept_ = fit.coef, float(fit.intercept)
        self.outliers_ = np.abs(fit.residuals) > _OUTLYING * noise
        self.n_iter_ = n_iter or self.max_iter
        return self

    def predict(self, X: Any) -> Array:
        """The fitted value of each row."""
        return checked_scores(self, X)
