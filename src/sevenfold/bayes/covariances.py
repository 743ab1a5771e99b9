"""The algebra that the discriminants share: shrinking, leaving a row out, the linear rule."""

from typing import Any, NamedTuple

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.moments import NEGLIGIBLE, ClassMoments
from sevenfold.core.types import Array
from sevenfold.core.validation import check_number


def check_shrinkage(shrinkage: Any) -> None:
    """Refuse anything but None, "auto" and a number from 0 to 1."""
    if isinstance(shrinkage, str):
        if shrinkage != "auto":
            raise InputError(f"shrinkage must be None, 'auto' or from 0 to 1, not {shrinkage!r}")
    elif shrinkage is not None:
        check_number("shrinkage", shrinkage, at_least=0, at_most=1)


class Spread(NamedTuple):
    """The sum of a covariance's eigenvalues and of their squares; arrays for several."""

    total: Array
    squares: Array

    @classmethod
    def of_eigenvalues(cls, values: Array) -> "Spread":
        return cls(values.sum(axis=-1), (values**2).sum(axis=-1))

    @classmethod
    def of_matrices(cls, matrices: Array) -> "Spread":
        return cls(np.einsum("kii->k", matrices), np.einsum("kij,kij->k", matrices, matrices))


def estimated_shrinkage(spread: Spread, n_rows: Any, moments: ClassMoments) -> Array:
    """The oracle-approximating shrinkage.

    Unlike Ledoit and Wolf's it needs no fourth moments, so it can be learnt from chunks.
    """
    n_varying = max(np.count_nonzero(moments.squares), 1)
    total, squares = spread
    noise, unevenness = squares + total**2, (n_rows + 1) * (squares - total**2 / n_varying)
    return np.divide(noise, unevenness, out=np.ones_like(noise), where=unevenness > noise)


def growth(counts: Array) -> Array:
    """By this factor a row's distance from its class mean grows when the row is left out."""
    return counts / np.maximum(counts - 1, 1)


def remaining_volume(residuals: Array, variances: Array, weights: Array) -> Array:
    """det(D - w r r') / det(D), for each row's diagonal D, weight w and residual r."""
    return 1 - weights * np.einsum("ij,ij->i", residuals / variances, residuals)


def downdated_squares(gaps: Array, residuals: Array, variances: Array, boost: Array) -> Array:
    """g' (D - w r r')⁻¹ g for each row, by Sherman and Morrison; `boost` is w over the volume."""
    scaled = gaps / variances
    along_residual = np.einsum("ij,ij->i", scaled, residuals)
    return np.einsum("ij,ij->i", scaled, gaps) + boost * along_residual**2


def sphere_part(shrinkage: float, mean_variance: Any) -> Any:
    """The variance that shrinkage adds in every direction; never quite zero."""
    return max(shrinkage, NEGLIGIBLE) * mean_variance


def hyperplanes(
    weights: Array, gaps: Array, centre: Array, log_priors: Array
) -> tuple[Array, Array]:
    """`coef_` and `intercept_`, from the means' `gaps` to `centre` and `weights` = Σ⁻¹ gaps."""
    intercepts = log_priors - np.einsum("ij,ij->i", weights, centre + gaps / 2)
    if len(weights) == 2:
        return weights[1:] - weights[:1], intercepts[1:] - intercepts[:1]
    return weights, intercepts
