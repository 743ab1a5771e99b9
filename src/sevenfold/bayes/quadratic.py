"""The quadratic discriminant, shrunk towards the pooled covariance and towards a sphere."""

from collections import defaultdict
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from sevenfold.bayes.base import MomentClassifier, log_of
from sevenfold.bayes.covariances import (
    Spread,
    check_shrinkage,
    downdated_squares,
    estimated_shrinkage,
    growth,
    remaining_volume,
    sphere_part,
)
from sevenfold.core.errors import InputError
from sevenfold.core.gaussians import Gaussians, density_blocks
from sevenfold.core.moments import (
    NEGLIGIBLE,
    ClassMoments,
    add_scatters,
    as_matrix,
    principal_axes,
    projected,
    rescaled,
    scatter_of,
)
from sevenfold.core.threads import map_threads, thread_budget
from sevenfold.core.types import Array, Grid
from sevenfold.core.validation import check_choice, check_number, predict_features
from sevenfold.linear.products import cholesky


class TrainingSpan(NamedTuple):
    """Coordinates for the space that the training rows fill; `basis` is None if that is all."""

    centre: Array
    scale: Array
    basis: Array | None

    def coordinates(self, X: Array) -> tuple[Array, Array | None]:
        """The rows' coordinates, and their squared distances from the span."""
        scaled = np.subtract(X, self.centre, dtype=np.float64, order="C")
        scaled /= self.scale
        if self.basis is None:
            return scaled, None
        inside = scaled @ self.basis.T
        outside = np.einsum("ij,ij->i", scaled, scaled) - np.einsum("ij,ij->i", inside, inside)
        return inside, outside.clip(min=0)


def _basis(scatter: Array) -> Array | None:
    """Axes for the directions in which the rows vary, or None if they vary in all."""
    square = len(scatter) == scatter.shape[1]
    if square and cholesky(scatter) is not None:  # far quicker than the eigenvalues
        return None
    axes = principal_axes(scatter)[1]
    return axes if len(axes) < scatter.shape[1] else None


class _ClassCovariances:
    """The class means and scatters in the coordinates of the training span."""

    def __init__(self, moments: ClassMoments, standardise: bool) -> None:
        self.moments, self.standardised = moments, standardise
        n_features = len(moments.squares)
        centre = moments.centre(moments.counts / moments.n_rows)
        scale = moments.column_scales() if standardise else np.ones(n_features)
        self.means, basis = moments.means_about(centre) / scale, None
        scatters = moments.scatters
        if standardise:
            scatters = [rescaled(scatter, scale) for scatter in scatters]
        if standardise or n_features > moments.n_rows:
            basis = _basis(add_scatters(reduce(add_scatters, scatters), scatter_of(self.means)))
        if basis is not None:
            self.means = self.means @ basis.T
            scatters = [projected(scatter, basis) for scatter in scatters]
        self.span = TrainingSpan(centre, scale, basis)
        self.scatters = [as_matrix(scatter) for scatter in scatters]
        self.mean_variance = moments.mean_variance(scale)
        self.least_variance = NEGLIGIBLE * self.mean_variance

    def pooled(self, pooling: float, n_missing: int = 0, own: bool = False) -> Array:
        """Each class's covariance at this pooling.

        The divisors lack `n_missing` rows overall and, if `own`, in each class too.
        """
        sizes = np.maximum(self.moments.counts - own * n_missing, 1)
        covariances = np.array(self.scatters)
        common = pooling and covariances.sum(axis=0) * (pooling / (self.moments.n_rows - n_missing))
        covariances *= ((1 - pooling) / sizes)[:, None, None]
        covariances += common
        return covariances


class _Shrinking(NamedTuple):
    """For each class: the share of its covariance that stays, and the variance that is added."""

    kept: Array
    added: Array
    outside: Array  # the variance outside the span
    amounts: Array

    def of_eigenvalues(self, values: Array) -> Array:
        return self.kept[:, None] * values + self.added[:, None]


def _decorrelate(covariance: Array, kept: float, added: float) -> Array:
    """Overwrite a covariance by axes for its shrunk form, and return the variances along them."""
    covariance *= kept
    factor = cholesky(covariance, added, weakest_pivot=NEGLIGIBLE) if len(covariance) else None
    if factor is None:
        values, vectors = np.linalg.eigh(covariance)
        covariance[:] = vectors.T
        return values.clip(min=0) + added
    # Each column less what the earlier ones explain of it: ten times quicker than eigenvectors.
    deviations = factor.diagonal().copy()
    np.multiply(dtrtri(factor, lower=1, overwrite_c=1)[0], deviations[:, None], out=covariance)
    return deviations**2


class QuadraticDiscriminantAnalysis(MomentClassifier):
    """Gaussian classes, each with a covariance of its own.

    It never fails on singular data: constant and redundant columns are ignored, and if a class's
    covariance is still singular while no shrinkage was asked for, "auto" shrinkage is used.

    Parameters
    ----------
    pooling : float, default=0.0
        The share of each class's covariance that the pooled covariance replaces; 1 is Fisher's
        rule. A path costs one factorisation for each distinct value.
    shrinkage : float, "auto" or None, default=None
        The share that a sphere of equal mean variance then replaces. "auto" shrinks towards the
        pooled column variances, and a class with few rows most. Free along a path.
    reg_param : float, default=0.0
        The share that the identity matrix then replaces, as in scikit-learn. Free along a path.
    priors : array of shape (n_classes,), "uniform" or None, default=None
        The classes' shares among new rows; by default their shares in `y`.
    solver : {"svd", "eigen"}, default="svd"
        Accepted so that code written for scikit-learn runs. One method serves both.
    store_covariance : bool, default=False
        Accepted so that code written for scikit-learn runs. `covariance_` is always there.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
    means_ : ndarray of shape (n_classes, n_features)
    covariance_ : ndarray of shape (n_classes, n_features, n_features)
        With divisor n, after all shrinkage.
    shrinkage_ : ndarray of shape (n_classes,)
        The shrinkage used.
    span_, span_means_, axes_, variances_, outside_variances_
        The factorised covariances: axes that decorrelate each class within the span of the
        training rows, its variances along them, and its variance in all other directions.
    moments_ : ClassMoments
        What `partial_fit` adds to.

    Examples
    --------
    >>> X, y = [[-1], [0], [1], [-9], [0], [9]], ["narrow"] * 3 + ["wide"] * 3
    >>> QuadraticDiscriminantAnalysis().fit(X, y).predict([[-5], [0.5], [5]]).tolist()
    ['wide', 'narrow', 'wide']
    """

    path_params = ("pooling", "shrinkage", "reg_param")
    _form = "separate"

    def __init__(
        self,
        *,
        pooling: float = 0.0,
        shrinkage: float | str | None = None,
        reg_param: float = 0.0,
        priors: Any = None,
        solver: str = "svd",
        store_covariance: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.reg_param = reg_param
        self.priors = priors
        self.solver = solver
        self.store_covariance = store_covariance
        self.n_jobs = n_jobs

    @property
    def covariance_(self) -> Array:
        _, scale, basis = self.span_
        outside, parts = self.outside_variances_[:, None, None], np.linalg.inv(self.axes_)
        inside = (parts * self.variances_[:, None]) @ parts.mT - outside * np.eye(parts.shape[1])
        scaled = inside if basis is None else basis.T @ inside @ basis
        return (scaled + outside * np.eye(len(scale))) * np.outer(scale, scale)

    def check_state(self) -> None:
        self._gaussians()

    def _check_parameters(self) -> None:
        check_number("pooling", self.pooling, at_least=0, at_most=1)
        check_shrinkage(self.shrinkage)
        check_number("reg_param", self.reg_param, at_least=0, at_most=1)
        check_choice("solver", self.solver, ("svd", "eigen"))
        if self.reg_param and self.shrinkage == "auto":
            raise InputError("reg_param cannot be combined with shrinkage='auto'")

    def _standardises(self) -> bool:
        """A sphere is defined in the user's units; without one, any units give the same rule."""
        return self.shrinkage == "auto" or not (self.shrinkage or self.reg_param)

    def _shrinking(
        self, classes: _ClassCovariances, spread: Spread, is_singular: bool
    ) -> _Shrinking:
        ones = np.ones_like(spread.total)
        if classes.standardised:
            amounts = 0 * ones
            if self.shrinkage == "auto" or is_singular:
                amounts = self._automatic_shrinkage(spread, classes.moments)
            # Constant and redundant columns must not favour a class, so the outside is common.
            return _Shrinking(1 - amounts, amounts, amounts.max() * ones, amounts)
        spheres = spread.total / len(classes.moments.squares)
        spheres[spheres <= classes.least_variance] = classes.mean_variance
        kept, added = self._blend(spheres)
        return _Shrinking(kept * ones, added, added, float(self.shrinkage or 0.0) * ones)

    def _automatic_shrinkage(self, spread: Spread, moments: ClassMoments) -> Array:
        own = (1 - self.pooling) ** 2
        rows = 1 / (own / np.maximum(moments.counts, 1) + (1 - own) / moments.n_rows)
        # The estimate minds the large variances, but the small ones decide a quadratic rule.
        # So the target always weighs at least as much as one row for each column.
        n_varying = np.count_nonzero(moments.squares)
        return np.maximum(
            estimated_shrinkage(spread, rows, moments), n_varying / (n_varying + rows)
        )

    def _blend(self, spheres: Array) -> tuple[float, Array]:
        """The share of the covariance that stays, and the variance added in every direction."""
        shrinkage, rest = float(self.shrinkage or 0.0), 1 - self.reg_param
        sphere = sphere_part(shrinkage, spheres) if shrinkage else 0 * spheres
        return rest * (1 - shrinkage), rest * sphere + self.reg_param

    def _solve(self, moments: ClassMoments) -> None:
        self.priors_ = self._shares(moments.counts)
        with thread_budget(self.n_jobs):
            classes = _ClassCovariances(moments, self._standardises())
            covariances = classes.pooled(self.pooling)
            is_singular = classes.standardised and any(
                cholesky(each, -classes.least_variance, 0.0) is None for each in covariances
            )
            shrinking = self._shrinking(classes, Spread.of_matrices(covariances), is_singular)
            variances = list(map(_decorrelate, covariances, shrinking.kept, shrinking.added))
        self.axes_, self.variances_ = covariances, np.array(variances)
        self.outside_variances_, self.shrinkage_ = shrinking.outside, shrinking.amounts
        self.means_, self.span_, self.span_means_ = moments.means, classes.span, classes.means

    def _checked_scores(self, X: Any) -> Array:
        return self._scores(predict_features(self, X, dtype=None))

    def _scores(self, X: Array) -> Array:
        return self._log_joint(X, self.span_, self._gaussians(), self.outside_variances_[None])[0]

    def _gaussians(self) -> Gaussians:
        return Gaussians(
            self.span_means_, self.axes_, self.variances_[:, None], log_of(self.priors_)
        )

    def _log_joint(
        self, X: Array, span: TrainingSpan, gaussians: Gaussians, outside: Array
    ) -> Array:
        """Scores (variants, rows, classes), given the variances (variants, classes) outside."""
        scores = np.empty((len(outside), len(X), outside.shape[1]))
        n_outside, outside = X.shape[1] - len(gaussians.origin), outside[:, None]

        def fill(rows: slice) -> None:
            coordinates, distances = span.coordinates(X[rows])
            scores[:, rows] = gaussians.log_densities(coordinates)
            # Where all classes have the same variance outside the span, that part cancels.
            if distances is not None and (outside != outside[..., :1]).any():
                scores[:, rows] -= (distances[:, None] / outside + n_outside * np.log(outside)) / 2

        map_threads(fill, density_blocks(len(X), gaussians.centres, full=True), self.n_jobs)
        return scores

    def _path_scores(self, X: Array, codes: Array, X_test: Array, steps: Grid) -> list[Array]:
        moments, models = self._moments(X, codes), list(self._at_each(steps))
        log_priors = log_of(self._shares(moments.counts))
        covariances = cache(partial(_ClassCovariances, moments))
        sharing = defaultdict(list)
        for index, model in enumerate(models):
            sharing[model._standardises(), model.pooling].append(index)
        scores: dict[int, Array] = {}
        for (standardise, pooling), members in sharing.items():
            classes = covariances(standardise)
            values, vectors = np.linalg.eigh(classes.pooled(pooling))
            values = values.clip(min=0)
            facts = Spread.of_eigenvalues(values), bool((values <= classes.least_variance).any())
            variants = [models[index]._shrinking(classes, *facts) for index in members]
            inside = np.stack([each.of_eigenvalues(values) for each in variants], axis=1)
            outside = np.array([each.outside for each in variants])
            gaussians = Gaussians(classes.means, vectors.mT, inside, log_priors)
            joint = self._log_joint(X_test, classes.span, gaussians, outside)
            scores.update(zip(members, joint, strict=True))
        return [scores[index] for index in range(len(models))]

    def _left_out_densities(self, moments: ClassMoments, X: Array, codes: Array) -> Array:
        (n_rows, n_features), counts = X.shape, moments.counts
        densities = np.full((n_rows, len(counts)), np.nan)
        if self.shrinkage == "auto":  # every row changes the standardisation
            return densities
        classes = _ClassCovariances(moments, self._standardises())
        places, grown = classes.span.coordinates(X)[0], growth(counts)[codes]
        n_outside = 0 if classes.standardised else n_features - places.shape[1]
        nearly_singular = 100 * classes.least_variance
        for own in (True, False):
            all_values, all_vectors = np.linalg.eigh(classes.pooled(self.pooling, 1, own))
            for code, (values, vectors) in enumerate(zip(all_values, all_vectors, strict=True)):
                rows = np.flatnonzero((codes == code) == own)
                residuals = (places[rows] - classes.means[codes[rows]]) @ vectors
                own_part = own * (1 - self.pooling) / max(counts[code] - 1, 1)
                weights = grown[rows] * (own_part + self.pooling / (n_rows - 1))
                spheres = (values.sum() - weights * (residuals**2).sum(axis=1)) / n_features
                kept, added = self._blend(spheres)
                variances, weights = kept * values + added[:, None], kept * weights
                volumes = remaining_volume(residuals, variances, weights)
                smallest = np.minimum(volumes * variances.min(axis=1, initial=np.inf), spheres)
                volumes[smallest < nearly_singular] = np.nan
                gaps = (places[rows] - classes.means[code]) @ vectors
                if own:
                    gaps *= grown[rows, None]
                squares = downdated_squares(gaps, residuals, variances, weights / volumes)
                log_volumes = np.log(variances).sum(axis=1) + np.log(volumes)
                log_volumes += n_outside * np.log(added) if n_outside else 0.0
                densities[rows, code] = -0.5 * (squares + log_volumes)
        return densities
