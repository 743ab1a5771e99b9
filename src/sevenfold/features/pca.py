"""Principal components, from all rows at once or from chunks."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import check_array

from sevenfold.core.axes import given_or_new
from sevenfold.core.errors import InputError
from sevenfold.core.moments import ClassMoments, Form, class_moments, rescaled
from sevenfold.core.partitions import is_partitioned, partition_moments
from sevenfold.core.state import require_array
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import (
    check_choice,
    check_fitted,
    check_number,
    fit_features,
    generator,
    predict_features,
)
from sevenfold.features.biplot import draw_biplot
from sevenfold.features.projection import LinearProjection
from sevenfold.features.spectrum import leading_axes, likeliest_rank, sampled_axes, singular_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")
# Up to this many rows or columns, the exact answer costs no more than a randomised one.
_ALWAYS_EXACT = 800
# A variance under this share of the largest is rounding error.
_ROUNDING = 1e-15


class PCA(LinearProjection):
    """The orthogonal directions along which the rows vary most.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        A count; a share of the variance to exceed; Minka's estimate; or all of them.
    scale : bool, default=False
        Standardise the columns first, with divisor n - 1. Use it where their units differ.
    whiten : bool, default=False
        Give each coordinate unit variance. One without any variance stays near zero.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default="auto"
        "covariance_eigh" and "arpack" solve the smaller of the two product matrices exactly.
        So does "auto", but it is "randomized" for a few components of more than 800 rows and
        columns. "full" is slower, and keeps the digits of variances far below the largest.
    iterated_power : int or "auto", default="auto"
    n_oversamples : int, default=10
    random_state : int, Generator or None, default=None
        The passes, spare directions and seed of the randomised solver.
    copy, tol, power_iteration_normalizer
        Accepted so that code written for scikit-learn runs. `X` is never changed.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Unit axes, among the standardised columns if `scale`. The largest entry is positive.
    explained_variance_, explained_variance_ratio_, singular_values_ : ndarray
        For each component. Variances have divisor n - 1.
    loadings_ : ndarray of shape (n_features, n_components)
        The axes times their deviations; with `scale`, each column's correlation with them.
    noise_variance_ : float
        The mean variance of the components left out.
    mean_, scale_ : ndarray of shape (n_features,)
    n_components_, n_samples_ : int
    moments_ : ClassMoments or None
        What `partial_fit` adds to. `fit` keeps it after an exact fit to more rows than columns.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X = load_wine().data
    >>> model = PCA(0.8, scale=True).fit(X)
    >>> model.explained_variance_ratio_.round(2).tolist()
    [0.36, 0.19, 0.11, 0.07, 0.07]
    >>> model.inverse_transform(model.transform(X)).shape
    (178, 13)
    """

    moments_: ClassMoments | None

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        scale: bool = False,
        whiten: bool = False,
        svd_solver: str = "auto",
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        random_state: Seed = None,
        copy: bool = True,
        tol: float = 0.0,
        power_iteration_normalizer: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.random_state = random_state
        self.copy = copy
        self.tol = tol
        self.power_iteration_normalizer = power_iteration_normalizer
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of the rows `X`; `y` is ignored.

        A Dask DataFrame or array is summed up partition by partition, and solved exactly.
        """
        if is_partitioned(X):
            moments = partition_moments(self, X, None, "pooled")[1]
            with thread_budget(self.n_jobs):
                self._solve(moments, self._count(min(moments.n_rows, self.n_features_in_)))
            return self._keep(moments)
        with thread_budget(self.n_jobs):
            X = fit_features(self, X, dtype=None, check_finite=False)  # left to the moments
            count = self._count(min(X.shape))
            if self.svd_solver == "full" or self._randomises(count, min(X.shape)):
                moments = _moments(X, "diagonal")
                rows = np.subtract(X, moments.means[0], dtype=np.float64, order="C")
                if self.scale:
                    rows /= self._scales(moments)
                self._adopt(moments, *self._axes_of_rows(rows, count))
            else:
                moments = _moments(X, "pooled")
                self._solve(moments, count)
        return self._keep(moments)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a chunk of rows. The model is the one that an exact `fit` gives on all so far."""
        is_first = not hasattr(self, "moments_")
        with thread_budget(self.n_jobs):
            X = fit_features(self, X) if is_first else predict_features(self, X)
            count, moments = self._count(X.shape[1]), _moments(X, "pooled")
            if not is_first:
                if self.moments_ is None:
                    raise InputError(
                        "This fit kept no moments to add to; use partial_fit for every chunk"
                    )
                moments = self.moments_.merged(moments)
            self._solve(moments, min(count, moments.n_rows))
        self.moments_ = moments
        return self

    def inverse_transform(self, X: Any) -> Array:
        """The rows that these coordinates stand for, in the original units."""
        check_fitted(self)
        coordinates = check_array(X, dtype=np.float64)
        if coordinates.shape[1] != self.n_components_:
            raise InputError(f"X has {coordinates.shape[1]} components, not {self.n_components_}")
        return (coordinates * self._units()) @ (self.components_ * self.scale_) + self.mean_

    def reconstruction_error(self, X: Any) -> Array:
        """Each row's mean squared distance from the components, standardised if `scale`."""
        return np.mean(self._parts(X)[1] ** 2, axis=1)

    def score_samples(self, X: Any) -> Array:
        """Each row's log-density under the Gaussian whose covariance is `get_covariance()`."""
        inside, outside = self._parts(X)
        variances, noise = self._model_variances()
        n_outside = self.n_features_in_ - self.n_components_
        squares = inside**2 @ (1 / variances)
        if n_outside:
            squares += np.einsum("ij,ij->i", outside, outside) / noise + n_outside * np.log(noise)
        volume = np.log(variances).sum() + np.log(2 * np.pi * self.scale_**2).sum()
        return -(squares + volume) / 2

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def get_covariance(self) -> Array:
        """The covariance with the components' variances, and `noise_variance_` elsewhere."""
        return self._model_matrix(1)

    def get_precision(self) -> Array:
        """The inverse of `get_covariance()`."""
        return self._model_matrix(-1)

    @property
    def loadings_(self) -> Array:
        return self.components_.T * np.sqrt(self.explained_variance_)

    def biplot(
        self, X: Any, labels: Sequence[Any] | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the rows, with any `labels`, and the columns' arrows on the first two components."""
        places = np.asarray(self.transform(X))[:, :2]
        if self.n_components_ < 2:
            raise InputError("A biplot needs at least two components")
        if labels is not None and len(labels) != len(places):
            raise InputError(f"There are {len(labels)} labels for {len(places)} rows")
        ax = given_or_new(ax)
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(len(self.mean_))])
        ax.plot(*places.T, "o", ms=4, mew=0, alpha=0.8)
        draw_biplot(ax, places, labels, self.loadings_[:, :2], names)
        first, second = self.explained_variance_ratio_[:2]
        ax.set(xlabel=f"component 1 ({first:.1%})", ylabel=f"component 2 ({second:.1%})")
        return ax

    def check_state(self) -> None:
        """Refuse loaded state whose parts do not fit together."""
        super().check_state()
        require_array(self.scale_, "scale_", np.float64, self.n_features_in_)
        require_array(self.explained_variance_, "a variance", np.float64, len(self.components_))

    def _keep(self, moments: ClassMoments) -> Self:
        # The scatter of a wide table is the table itself, which a model should not carry along.
        is_tall = moments.n_rows > self.n_features_in_
        self.moments_ = moments if moments.scatters and is_tall else None
        return self

    def _count(self, most: int) -> int:
        """How many components have to be computed, after checking the parameters."""
        check_choice("svd_solver", self.svd_solver, _SOLVERS)
        wanted = self.n_components
        if isinstance(wanted, Integral):
            check_number("n_components", wanted, at_least=1, at_most=most)
            return int(wanted)
        if wanted not in (None, "mle"):
            check_number("n_components, as a share,", wanted, above=0, at_most=1)
        return most

    def _randomises(self, count: int, most: int) -> bool:
        if self.svd_solver == "auto":
            return most > _ALWAYS_EXACT and count < most / 10
        return self.svd_solver == "randomized" and count < most

    def _axes_of_rows(self, rows: Array, count: int) -> tuple[Array, Array]:
        if self.svd_solver == "full":
            return singular_axes(rows, count)
        n_passes: Any = 7 if self.iterated_power == "auto" else self.iterated_power
        check_number("iterated_power", n_passes, at_least=0, whole=True)
        check_number("n_oversamples", self.n_oversamples, at_least=0, whole=True)
        return sampled_axes(rows, count, self.n_oversamples, n_passes, generator(self.random_state))

    def _scales(self, moments: ClassMoments) -> Array:
        deviations = np.sqrt(moments.squares / max(1, moments.n_rows - 1))
        return np.where(bool(self.scale) & (deviations > 0), deviations, 1.0)

    def _solve(self, moments: ClassMoments, count: int) -> None:
        scatter = moments.pooled_scatter
        if self.scale:
            scatter = rescaled(scatter, self._scales(moments))
        self._adopt(moments, *leading_axes(scatter, count, moments.n_rows - 1))

    def _adopt(self, moments: ClassMoments, sums: Array, axes: Array) -> None:
        """Set the fitted attributes from the leading eigenvalues and axes of the scatter."""
        self.mean_, self.scale_ = moments.means[0], self._scales(moments)
        self.n_samples_ = n_rows = moments.n_rows
        total = float((moments.squares / self.scale_**2).sum())
        shares, count = sums / (total or 1.0), len(sums)
        if self.n_components == "mle":
            if n_rows < len(self.mean_):
                raise InputError("n_components='mle' needs at least as many rows as columns")
            count = likeliest_rank(sums / max(1, n_rows - 1), n_rows)
        elif isinstance(self.n_components, float | np.floating):
            count = min(count, 1 + int(np.cumsum(shares).searchsorted(self.n_components, "right")))
        sums, axes = sums[:count], axes[:count]
        signs = np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])
        self.components_, self.n_components_ = axes * signs[:, None], count
        self.explained_variance_ = sums / max(1, n_rows - 1)
        self.explained_variance_ratio_, self.singular_values_ = shares[:count], np.sqrt(sums)
        n_left = min(n_rows, len(self.mean_)) - count
        left = max(0.0, total - float(sums.sum()))
        self.noise_variance_ = left / n_left / (n_rows - 1) if n_left else 0.0

    def _units(self) -> Array | float:
        """What each coordinate is divided by."""
        if not self.whiten:
            return 1.0
        variances = self.explained_variance_
        return np.sqrt(np.where(variances > _ROUNDING * variances[0], variances, variances[0] or 1))

    def _weights(self) -> Array:
        if not (self.scale or self.whiten):
            return self.components_.T
        return (self.components_ / self.scale_).T / self._units()

    def _parts(self, X: Any) -> tuple[Array, Array]:
        """The rows' coordinates, and what is left of the rows beside the components."""
        rows = (predict_features(self, X) - self.mean_) / self.scale_
        inside = rows @ self.components_.T
        return inside, rows - inside @ self.components_

    def _model_variances(self) -> tuple[Array, float]:
        check_fitted(self)
        least = _ROUNDING * (self.explained_variance_[0] or 1.0)
        return self.explained_variance_.clip(min=least), max(self.noise_variance_, least)

    def _model_matrix(self, power: int) -> Array:
        variances, noise = self._model_variances()
        rest = noise**power if self.n_components_ < self.n_features_in_ else 0.0
        inner = (self.components_.T * (variances**power - rest)) @ self.components_
        return (inner + rest * np.eye(len(inner))) * np.outer(self.scale_, self.scale_) ** power


def _moments(X: Array, form: Form) -> ClassMoments:
    return class_moments(X, np.zeros(len(X), np.int64), 1, form, None)
