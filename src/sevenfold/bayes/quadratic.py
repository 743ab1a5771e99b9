"""The quadratic discriminant, shrunk towards the pooled covariance and towards a sphere."""

from collections import defaultdict
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from sevenfold.bayes.base import MomentClassifier, log_of
from sevenfold.bayes.covariances import (
    check_shrinkage,
    downdated_squares,
    estimated_shrinkage,
    growth,
    remaining_volume,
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
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Grid
from sevenfold.core.validation import check_choice, check_number
from sevenfold.linear.products import cholesky


class TrainingSpan(NamedTuple):
    """Coordinates for the space that the training rows fill; `basis` is None if that is all."""

    centre: Array
    scale: Array
    basis: Array | None

    def coordinates(self, X: Array) -> tuple[Array, Array | None]:
        """The rows' coordinates, and their squared distances from the span."""
        scaled = (X - self.centre) / self.scale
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
        scatters = [rescaled(scatter, scale) for scatter in moments.scatters]
        if standardise or n_features > moments.n_rows:
            basis = _basis(add_scatters(reduce(add_scatters, scatters), scatter_of(self.means)))
        if basis is not None:
            self.means = self.means @ basis.T
            scatters = [projected(scatter, basis) for scatter in scatters]
        self.span = TrainingSpan(centre, scale, basis)
        self.scatters = np.array([as_matrix(scatter) for scatter in scatters])
        self.mean_variance = moments.mean_variance(scale)

    def factorised(self, pooling: float, n_missing: int = 0, own: bool = False) -> Any:
        """Each class's eigenvalues and eigenvectors (columns) at this pooling.

        The divisors lack `n_missing` rows overall and, if `own`, in each class too.
        """
        sizes = np.maximum(self.moments.counts - own * n_missing, 1)
        pooled = self.scatters.sum(axis=0) * (pooling / (self.moments.n_rows - n_missing))
        return np.linalg.eigh(self.scatters * ((1 - pooling) / sizes)[:, None, None] + pooled)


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
        The factorised covariances: each class's axes within the span of the training rows,
        its variances along them, and its variance in every other direction.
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
        axes = self.axes_ if basis is None else self.axes_ @ basis
        outside = self.outside_variances_[:, None, None]
        scaled = axes.mT @ ((self.variances_[:, :, None] - outside) * axes)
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

    def _shrunk(self, values: Array, classes: _ClassCovariances) -> tuple[Array, Array, Array]:
        """Each class's variances along its axes and outside the span, and its shrinkage."""
        moments, values = classes.moments, values.clip(min=0)
        least = NEGLIGIBLE * classes.mean_variance
        if classes.standardised:
            amounts = np.zeros(len(values))
            if self.shrinkage == "auto" or (values <= least).any():
                amounts = self._automatic_shrinkage(values, moments)
            # Constant and redundant columns must not favour a class, so the outside is common.
            outside = np.full(len(values), amounts.max())
            return values + amounts[:, None] * (1 - values), outside, amounts
        spheres = values.sum(axis=1) / len(moments.squares)
        kept, added = self._blend(np.where(spheres > least, spheres, classes.mean_variance))
        return kept * values + added[:, None], added, np.full(len(values), self.shrinkage or 0.0)

    def _automatic_shrinkage(self, values: Array, moments: ClassMoments) -> Array:
        own = (1 - self.pooling) ** 2
        rows = 1 / (own / np.maximum(moments.counts, 1) + (1 - own) / moments.n_rows)
        # The estimate minds the large variances, but the small ones decide a quadratic rule.
        # So the target always weighs at least as much as one row for each column.
        n_varying = np.count_nonzero(moments.squares)
        return np.maximum(
            estimated_shrinkage(values, rows, moments), n_varying / (n_varying + rows)
        )

    def _blend(self, spheres: Array) -> tuple[float, Array]:
        """The share of the covariance that stays, and the variance added in every direction."""
        shrinkage, rest = float(self.shrinkage or 0.0), 1 - self.reg_param
        return rest * (1 - shrinkage), rest * shrinkage * spheres + self.reg_param

    def _solve(self, moments: ClassMoments) -> None:
        self.priors_ = self._shares(moments.counts)
        classes = _ClassCovariances(moments, self._standardises())
        values, vectors = classes.factorised(self.pooling)
        self.variances_, self.outside_variances_, self.shrinkage_ = self._shrunk(values, classes)
        self.means_, self.span_ = moments.means, classes.span
        self.axes_, self.span_means_ = np.ascontiguousarray(vectors.mT), classes.means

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
            values, vectors = classes.factorised(pooling)
            shrunk = [models[index]._shrunk(values, classes) for index in members]
            inside, outside, _ = map(np.array, zip(*shrunk, strict=True))
            gaussians = Gaussians(classes.means, vectors.mT, inside.swapaxes(0, 1), log_priors)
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
        nearly_singular = 100 * NEGLIGIBLE * classes.mean_variance
        for own in (True, False):
            all_values, all_vectors = classes.factorised(self.pooling, 1, own)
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
