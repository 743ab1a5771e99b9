"""The optimal discriminant plane of Foley and Sammon."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from sevenfold.bayes.covariances import Spread, check_shrinkage, estimated_shrinkage, sphere_part
from sevenfold.core.errors import InputError
from sevenfold.core.moments import (
    NEGLIGIBLE,
    ClassMoments,
    add_scatters,
    class_moments,
    principal_axes,
    projected,
    rescaled,
    scatter_of,
)
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array
from sevenfold.core.validation import check_number, class_codes, fit_features
from sevenfold.features.projection import LinearProjection


class FoleySammon(LinearProjection):
    """Fisher's direction, then each time the best direction orthogonal to those before.

    Unlike Fisher's own components, these give a plane even for two classes. The training rows
    always look better separated than new rows will, so draw held-out ones.

    Parameters
    ----------
    n_components : int or None, default=None
        The number of directions: by default two, or one if there is only one column.
    shrinkage : float, "auto" or None, default=None
        The share of the standardised covariance within the classes that a sphere replaces.
        None is no shrinkage, unless that covariance is singular; then it is "auto".
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Orthogonal unit directions, along which the first class lies below the mean. Zero where
        the rows vary in too few directions.
    separation_ : ndarray of shape (n_components,)
        Fisher's criterion along each: the variance between the classes over that within them.
    shrinkage_ : float
        The shrinkage used.
    mean_ : ndarray of shape (n_features,)
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> FoleySammon().fit(X[::2], y[::2]).transform(X[1::2]).shape
    (284, 2)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        shrinkage: float | str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Find the directions that separate the classes `y` of the rows `X`."""
        check_shrinkage(self.shrinkage)
        with thread_budget(self.n_jobs):
            X = fit_features(self, X, dtype=None, check_finite=False)  # left to the moments
            count = min(2, X.shape[1]) if self.n_components is None else self.n_components
            check_number("n_components", count, at_least=1, at_most=X.shape[1], whole=True)
            self.classes_, codes = class_codes(y, len(X))
            if len(self.classes_) < 2:
                raise InputError("y holds only one class; at least two are needed")
            self._solve(class_moments(X, codes, len(self.classes_), "pooled", None), count)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _solve(self, moments: ClassMoments, count: int) -> None:
        shares = moments.counts / moments.n_rows
        self.mean_ = moments.centre(shares)
        gaps = moments.means_about(self.mean_) * np.sqrt(shares)[:, None]
        whitening, span = self._whitening(moments, gaps)
        white_gaps = gaps @ whitening.T
        self.components_, self.separation_ = np.zeros((count, len(self.mean_))), np.zeros(count)
        for at in range(min(count, len(whitening))):
            # After whitening, the criterion is a variance and the constraints are still linear.
            free = np.linalg.qr(whitening @ self.components_[:at].T, mode="complete").Q[:, at:]
            _, spreads, best = np.linalg.svd(white_gaps @ free, full_matrices=False)
            direction = (free @ best[0]) @ whitening
            if span is not None:
                direction = span @ (direction @ span)
            sign = -1 if gaps[0] @ direction > 0 else 1
            self.components_[at] = sign * direction / np.linalg.norm(direction)
            self.separation_[at] = spreads[0] ** 2

    def _whitening(self, moments: ClassMoments, gaps: Array) -> tuple[Array, Array | None]:
        """Rows that whiten the classes, and columns that span the data unless it fills all space.

        Outside that span, a direction could be orthogonal to another and yet show the same.
        """
        scale, n_rows = moments.column_scales(), moments.n_rows
        within = rescaled(moments.pooled_scatter, scale)
        # Only the span matters here, and far-apart classes must not drown the rest of it.
        between = gaps / scale / max(1.0, np.abs(gaps / scale).max()) * np.sqrt(n_rows)
        basis = principal_axes(add_scatters(within, scatter_of(between)))[1]
        variances, axes = np.linalg.eigh(projected(within, basis) / n_rows)
        variances, sphere = variances.clip(min=0), moments.mean_variance(scale)
        is_singular = bool((variances <= NEGLIGIBLE * sphere).any())
        if self.shrinkage == "auto" or (self.shrinkage is None and is_singular):
            spread = Spread.of_eigenvalues(variances)
            amount = float(estimated_shrinkage(spread, n_rows - len(gaps), moments))
        else:
            amount = float(self.shrinkage or 0.0)
        self.shrinkage_ = amount
        variances = (1 - amount) * variances + sphere_part(amount, sphere)
        span = np.linalg.qr((basis * scale).T).Q if len(basis) < len(scale) else None
        return (axes / np.sqrt(variances)).T @ basis / scale, span
