"""The two steps of expectation-maximisation, fused into one pass over blocks of rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from sevenfold.core.errors import InputError
from sevenfold.core.gaussians import Gaussians, density_blocks
from sevenfold.core.jit import reduction
from sevenfold.core.losses import softmax_and_log_sum
from sevenfold.core.moments import merge_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready

# Keeps a covariance positive definite in columns so large that `reg_covar` is lost in rounding.
_RELATIVE_FLOOR = 1e-12
_LEAST_MASS = 10 * np.finfo(np.float64).eps
# Most rows have no say in most components, and skipping them saves most of the work.
_LEAST_SHARE = 1e-20


class Components(NamedTuple):
    """Weighted Gaussians. `covariances` and `roots` hold a matrix or a diagonal for each.

    A root times its transpose is the inverse of the covariance.
    """

    weights: Array
    means: Array
    covariances: Array
    roots: Array

    @classmethod
    def of(cls, weights: Array, means: Array, covariances: Array) -> "Components":
        if covariances.ndim == 2:
            definite = covariances.min() > 0
            roots = 1 / np.sqrt(covariances) if definite else covariances
        else:
            factors, failures = zip(*(dpotrf(matrix) for matrix in covariances), strict=True)
            definite, roots = not any(failures), np.array([dtrtri(upper)[0] for upper in factors])
        if not definite:
            raise InputError("a component's covariance is not positive definite; raise reg_covar")
        return cls(weights, means, covariances, roots)

    def gaussians(self) -> Gaussians:
        axes, steepness = None, self.roots
        if self.roots.ndim == 3:
            steepness = self.roots.diagonal(axis1=1, axis2=2)
            axes = np.divide(self.roots.mT, steepness[:, :, None], order="C")
        log_weights = np.log(np.maximum(self.weights, 1e-300))
        return Gaussians(self.means, axes, steepness[:, None] ** -2, log_weights)


@reduction
def _add_squares(X: Array, means: Array, shares: Array, first: Array, second: Array) -> None:
    for row in range(len(X)):
        for component in range(len(means)):
            share = shares[row, component]
            if share > _LEAST_SHARE:
                for j in range(X.shape[1]):
                    gap = X[row, j] - means[component, j]
                    first[component, j] += share * gap
                    second[component, j] += share * gap * gap


@reduction
def _weighted_gaps(
    X: Array, means: Array, shares: Array, component: int, first: Array, out: Array
) -> int:
    """Write the rows whose product is a component's scatter to `out`, and count them."""
    count, own = 0, np.uintp(component)
    for row in range(len(X)):
        if shares[row, own] > _LEAST_SHARE:
            root, slot = math.sqrt(shares[row, own]), np.uintp(count)
            for j in range(X.shape[1]):
                gap = root * (X[row, j] - means[own, j])
                out[slot, j] = gap
                first[own, j] += root * gap
            count += 1
    return count


class Sums(NamedTuple):
    """Each component's weighted sums of 1, of the gaps to its mean, and of their squares."""

    masses: Array
    first: Array
    second: Array
    log_likelihood: float

    @classmethod
    def of(
        cls, X: Array, means: Array, shares: Array, full: bool, log_likelihood: float = 0.0
    ) -> "Sums":
        means, shares, first = kernel_ready(means), kernel_ready(shares), np.zeros(means.shape)
        if full:
            second, gaps = np.empty((*means.shape, X.shape[1])), np.empty_like(X)
            for component, scatter in enumerate(second):
                count = _weighted_gaps(X, means, shares, component, first, gaps)
                np.dot(gaps[:count].T, gaps[:count], out=scatter)
        else:
            second = np.zeros(means.shape)
            _add_squares(X, means, shares, first, second)
        return cls(np.ones(len(X)) @ shares, first, second, log_likelihood)

    def merged(self, other: "Sums") -> "Sums":
        pairs: Any = zip(self, other, strict=True)
        return Sums(*(own + added for own, added in pairs))


def given_sums(
    X: Array, means: Array, shares_of: Callable[[slice], Array], full: bool, n_jobs: int | None
) -> Sums:
    """The sums when `shares_of(rows)` says how much of each row belongs to each component."""

    def of_block(rows: slice) -> Sums:
        return Sums.of(X[rows], means, shares_of(rows), full)

    return merge_blocks(of_block, Sums.merged, density_blocks(len(X), means, full), n_jobs)


def expected_sums(X: Array, components: Components, n_jobs: int | None) -> Sums:
    """The sums when each row is shared out by the components' posterior probabilities."""
    gaussians, means, full = components.gaussians(), components.means, components.roots.ndim == 3

    def of_block(rows: slice) -> Sums:
        shares, log_densities = softmax_and_log_sum(gaussians.log_densities(X[rows])[0])
        return Sums.of(X[rows], means, shares, full, log_densities.sum())

    return merge_blocks(of_block, Sums.merged, density_blocks(len(X), means, full), n_jobs)


def maximised(sums: Sums, means: Array, covariance_type: str, reg_covar: float) -> Components:
    """The most likely components, from sums that were taken about `means`."""
    masses = sums.masses + _LEAST_MASS
    weights, moves = masses / masses.sum(), sums.first / masses[:, None]
    if sums.second.ndim == 2:
        squares = sums.second / masses[:, None]
        spreads = squares - moves**2 + np.maximum(reg_covar, _RELATIVE_FLOOR * squares)
        if covariance_type == "spherical":
            spreads[:] = spreads.mean(axis=1, keepdims=True)
        return Components.of(weights, means + moves, spreads)
    squares = sums.second / masses[:, None, None]
    spreads = squares - moves[:, :, None] * moves[:, None]
    floors = np.maximum(reg_covar, _RELATIVE_FLOOR * squares.diagonal(axis1=1, axis2=2))
    np.einsum("kii->ki", spreads)[:] += floors
    if covariance_type == "tied":
        spreads[:] = np.tensordot(weights, spreads, 1)
    return Components.of(weights, means + moves, spreads)
