"""Fisher's linear discriminant, from the pseudo-inverse to the Euclidean-distance rule."""

from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from sevenfold.bayes.base import MomentClassifier, log_of
from sevenfold.bayes.covariances import (
    Spread,
    check_shrinkage,
    downdated_squares,
    estimated_shrinkage,
    growth,
    hyperplanes,
    remaining_volume,
    sphere_part,
)
from sevenfold.core.distances import squared_distances
from sevenfold.core.moments import NEGLIGIBLE, ClassMoments, as_matrix, principal_axes, rescaled
from sevenfold.core.state import require_array
from sevenfold.core.types import Array, Grid
from sevenfold.core.validation import check_choice, check_number, predict_features
from sevenfold.linear.base import output_classes
from sevenfold.linear.prediction import checked_scores, linear_scores, winning_classes

# A row that leaves less than this share of the covariance's determinant takes an axis with it.
_LOST_AXIS = 1e-6


class _PooledCovariance:
    """Factorised once, then solved against the class means at any shrinkage."""

    def __init__(self, moments: ClassMoments, priors: Array, standardise: bool) -> None:
        self.moments = moments
        self.scale = moments.column_scales() if standardise else np.ones(len(moments.squares))
        scatter = moments.pooled_scatter
        sums, self.axes = principal_axes(rescaled(scatter, self.scale) if standardise else scatter)
        self.variances = sums / moments.n_rows
        self.mean_variance = moments.mean_variance(self.scale)
        self.centre = moments.centre(priors)
        self.gaps = moments.means_about(self.centre)
        # The means' parts along the axes, and in the directions in which no class varies.
        self.inside = (self.gaps / self.scale) @ self.axes.T
        self.outside = self.gaps / self.scale - self.inside @ self.axes
        rounding = 100 * NEGLIGIBLE * self.mean_variance
        if len(sums) == len(self.scale) or np.vdot(self.outside, self.outside) < rounding:
            self.outside[:] = 0

    def amount(self, shrinkage: float | str | None) -> float:
        if isinstance(shrinkage, str):
            freedom = self.moments.n_rows - np.count_nonzero(self.moments.counts)
            spread = Spread.of_eigenvalues(self.variances)
            return float(estimated_shrinkage(spread, freedom, self.moments))
        return float(shrinkage or 0.0)

    def solve(self, shrinkage: float) -> Array:
        """The inverse of the shrunk covariance times each centred class mean."""
        variances = (1 - shrinkage) * self.variances + shrinkage * self.mean_variance
        inside = (self.inside / variances) @ self.axes
        return (inside + self.outside / sphere_part(shrinkage, self.mean_variance)) / self.scale


class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, MomentClassifier
):
    """Fisher's rule: Gaussian classes that share one covariance.

    Where the pooled covariance is singular, as when features outnumber rows, the rule is the
    limit of vanishing shrinkage. That is pseudo-inverse Fisher, the minimum-norm least-squares
    fit to the labels. Its probabilities are 0 or 1; any shrinkage gives more useful ones.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}, default="svd"
        Accepted so that code written for scikit-learn runs. One method serves all three.
    shrinkage : float, "auto" or None, default=None
        The share of the covariance that a sphere of equal mean variance replaces: None or 0 is
        Fisher's rule and 1 the Euclidean-distance rule. "auto" shrinks the standardised columns
        by the oracle-approximating estimate. A path over this parameter costs one fit.
    priors : array of shape (n_classes,), "uniform" or None, default=None
        The classes' shares among new rows; by default their shares in `y`.
    n_components : int or None, default=None
        The columns that `transform` gives: at most, and by default, min(classes - 1, features).
    store_covariance : bool, default=False
        Accepted so that code written for scikit-learn runs. `covariance_` is always there.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
    means_ : ndarray of shape (n_classes, n_features)
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    shrinkage_ : float
        The shrinkage used.
    covariance_ : ndarray of shape (n_features, n_features)
        The pooled covariance, with divisor n, after shrinkage.
    xbar_, scalings_ : ndarray
        `transform` is `(X - xbar_) @ scalings_`.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Each component's share of the variance between the classes.
    moments_ : ClassMoments
        What `partial_fit` adds to.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> LinearDiscriminantAnalysis().fit(X, y).transform(X).shape
    (150, 2)
    >>> int((LinearDiscriminantAnalysis().predict_left_out(X, y) != y).sum())
    3
    """

    path_params = ("shrinkage",)
    _form = "pooled"

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: Any = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        return winning_classes(self, X)

    def transform(self, X: Any) -> Array:
        """Coordinates along the directions that best separate the classes."""
        return (predict_features(self, X) - self.xbar_) @ self.scalings_

    def check_state(self) -> None:
        n_outputs = len(output_classes(len(self.classes_)))
        require_array(self.coef_, "coef_", np.float64, n_outputs, self.n_features_in_)
        require_array(self.intercept_, "intercept_", np.float64, n_outputs)

    @property
    def covariance_(self) -> Array:
        moments = self.moments_
        scale = moments.column_scales() if self.shrinkage == "auto" else np.ones(len(self.xbar_))
        sphere = np.diag(moments.mean_variance(scale) * scale**2)
        pooled = as_matrix(moments.pooled_scatter) / moments.n_rows
        return (1 - self.shrinkage_) * pooled + self.shrinkage_ * sphere

    @property
    def _n_features_out(self) -> int:
        return self.scalings_.shape[1]

    def _check_parameters(self) -> None:
        check_choice("solver", self.solver, ("svd", "lsqr", "eigen"))
        check_shrinkage(self.shrinkage)

    def _standardises(self, n_rows: int, moments: ClassMoments) -> bool:
        """Fisher's rule ignores units, so it is solved in the best-conditioned ones.

        The sphere and the pseudo-inverse are defined in the user's units.
        """
        if self.shrinkage:
            return self.shrinkage == "auto"
        return len(moments.squares) <= n_rows - int(np.count_nonzero(moments.counts))

    def _solve(self, moments: ClassMoments) -> None:
        priors = self._shares(moments.counts)
        pooled = _PooledCovariance(moments, priors, self._standardises(moments.n_rows, moments))
        shrinkage = pooled.amount(self.shrinkage)
        weights = pooled.solve(shrinkage)
        self._find_components(weights * np.sqrt(priors)[:, None], pooled.gaps.T * np.sqrt(priors))
        self.coef_, self.intercept_ = hyperplanes(
            weights, pooled.gaps, pooled.centre, log_of(priors)
        )
        self.priors_, self.means_, self.xbar_ = priors, moments.means, pooled.centre
        self.shrinkage_ = shrinkage

    def _find_components(self, weights: Array, gaps: Array) -> None:
        most = min(len(weights) - 1, len(gaps))
        wanted = most if self.n_components is None else self.n_components
        check_number("n_components", wanted, at_least=1, at_most=most, whole=True)
        spreads, mixes = np.linalg.eigh(weights @ gaps)
        spreads, mixes = spreads[::-1], mixes[:, ::-1][:, :wanted]
        spreads = spreads * (spreads > spreads[0] * 1e-14)
        signs = np.sign(mixes[np.abs(mixes).argmax(axis=0), np.arange(wanted)])
        lengths = np.sqrt(np.where(spreads > 0, spreads, np.inf)[:wanted])
        self.scalings_: Array = weights.T @ (mixes * signs / lengths)
        self.explained_variance_ratio_ = spreads[:wanted] / (spreads.sum() or 1.0)

    def _checked_scores(self, X: Any) -> Array:
        return checked_scores(self, X)

    def _scores(self, X: Array) -> Array:
        return linear_scores(X, self.coef_, self.intercept_)

    def _path_scores(self, X: Array, codes: Array, X_test: Array, steps: Grid) -> list[Array]:
        moments = self._moments(X, codes)
        priors = self._shares(moments.counts)
        factorised, log_priors = cache(partial(_PooledCovariance, moments, priors)), log_of(priors)
        scores = []
        for model in self._at_each(steps):
            pooled = factorised(model._standardises(len(X), moments))
            weights = pooled.solve(pooled.amount(model.shrinkage))
            rule = hyperplanes(weights, pooled.gaps, pooled.centre, log_priors)
            scores.append(linear_scores(X_test, *rule))
        return scores

    def _left_out_densities(self, moments: ClassMoments, X: Array, codes: Array) -> Array:
        (n_rows, n_features), counts = X.shape, moments.counts
        squares = np.full((n_rows, len(counts)), np.nan)
        if self.shrinkage == "auto":  # every row changes the standardisation
            return squares
        standardise = self._standardises(n_rows - 1, moments)
        pooled = _PooledCovariance(moments, counts / n_rows, standardise)
        shrinkage, grown = pooled.amount(self.shrinkage), growth(counts)[codes]
        residuals = ((X - moments.means[codes]) / pooled.scale) @ pooled.axes.T

        own_share = grown * np.einsum("ij,ij->i", residuals, residuals) / n_features
        mean_variance = (n_rows * pooled.mean_variance - own_share) / (n_rows - 1)
        kept = (1 - shrinkage) / (n_rows - 1)
        variances = kept * n_rows * pooled.variances + shrinkage * mean_variance[:, None]
        outside_variance = sphere_part(shrinkage, mean_variance)
        weights = kept * grown
        volumes = remaining_volume(residuals, variances, weights)
        lost = volumes < _LOST_AXIS
        if standardise or shrinkage:
            volumes[lost] = np.nan
        else:  # the lost axis joins the outside; this is the volume to first order
            steepness = ((residuals[lost] / variances[lost]) ** 2).sum(axis=1)
            volumes[lost] = outside_variance[lost] * weights[lost] * steepness
        volumes[mean_variance < _LOST_AXIS * pooled.mean_variance] = np.nan

        places = residuals + pooled.inside[codes]
        for code, mean in enumerate(pooled.inside):
            squares[:, code] = downdated_squares(
                places - mean, residuals, variances, weights / volumes
            )
        squares[np.arange(n_rows), codes] *= grown**2
        if pooled.outside.any():
            apart = squared_distances(pooled.outside, pooled.outside)
            squares += apart[codes] / outside_variance[:, None]
        return -0.5 * squares
