"""Class means and covariances that merge over chunks.

A *scatter* is a sum of outer products of rows, kept in the smaller of two forms: the rows
themselves while they are fewer than the columns, and the square matrix from then on.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Literal, Self, TypeVar

import numpy as np
from sklearn.utils import assert_all_finite

from sevenfold.core.errors import InputError
from sevenfold.core.jit import kernel
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready

Form = Literal["diagonal", "pooled", "separate"]
Sums = TypeVar("Sums")

# A variance under this share of the mean variance is taken for rounding error.
NEGLIGIBLE = 1e-10

_BLOCK_ENTRIES = 2**17
_MOST_STRIPES = 16


def _is_thin(scatter: Array) -> bool:
    return len(scatter) < scatter.shape[1]


def scatter_of(rows: Array) -> Array:
    """The scatter of these rows about the origin."""
    return rows if _is_thin(rows) else np.dot(rows.T, rows)  # `@` keeps the GIL for small results


def as_matrix(scatter: Array) -> Array:
    """The square form of a scatter."""
    return scatter.T @ scatter if _is_thin(scatter) else scatter


def add_scatters(first: Array, second: Array) -> Array:
    """The scatter of both sets of rows."""
    if _is_thin(first) and _is_thin(second):
        return scatter_of(np.concatenate((first, second)))
    return as_matrix(first) + as_matrix(second)


def rescaled(scatter: Array, scale: Array) -> Array:
    """The scatter after each column has been divided by its scale."""
    return scatter / scale if _is_thin(scatter) else scatter / scale / scale[:, None]


def projected(scatter: Array, axes: Array) -> Array:
    """The square scatter of the rows' coordinates along `axes`, which are rows too."""
    if _is_thin(scatter):
        coordinates = scatter @ axes.T
        return coordinates.T @ coordinates
    return axes @ scatter @ axes.T


def principal_axes(scatter: Array) -> tuple[Array, Array]:
    """The eigenvalues that are not negligible, and their eigenvectors as rows."""
    thin = _is_thin(scatter)
    values, vectors = np.linalg.eigh(scatter @ scatter.T if thin else scatter)
    first = np.searchsorted(values, NEGLIGIBLE * values.sum() / scatter.shape[1], "right")
    values, vectors = values[first:], vectors[:, first:]
    return values, (vectors / np.sqrt(values)).T @ scatter if thin else vectors.T


@dataclass(frozen=True)
class ClassMoments:
    """Each class's count and mean, and the spread of the rows about their class's mean.

    `squares` holds each column's sum of squared deviations. `scatters` holds nothing more under
    the form "diagonal", one scatter under "pooled", and one for each class under "separate".
    """

    form: Form
    counts: Array
    means: Array
    squares: Array
    scatters: list[Array]

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @property
    def pooled_scatter(self) -> Array:
        return reduce(add_scatters, self.scatters)

    def means_about(self, centre: Array) -> Array:
        """The class means less `centre`; zero for a class without rows."""
        return (self.means - centre) * (self.counts > 0)[:, None]

    def centre(self, shares: Array) -> Array:
        """The weighted mean of the class means, exact in a constant column."""
        anchor = self.means[self.counts.argmax()]
        return anchor + shares @ self.means_about(anchor)

    def column_scales(self) -> Array:
        """Each column's deviation within the classes, never zero."""
        variances = self.squares / self.n_rows
        if not variances.all():
            shares = self.counts / self.n_rows
            between = shares @ self.means_about(self.centre(shares)) ** 2
            # A column that varies only between the classes must still keep them far apart.
            stand_in = np.where(between > 0, between / 100, 1.0)
            variances = np.where(variances > 0, variances, stand_in)
        return np.sqrt(variances)

    def mean_variance(self, scale: Array | float = 1.0) -> float:
        """The variance within the classes of an average column after scaling; never zero."""
        within = float(np.mean(self.squares / scale**2)) / self.n_rows
        return within or NEGLIGIBLE * float(np.mean((self.column_scales() / scale) ** 2))

    def merged(self, other: Self) -> Self:
        """The moments of both sets of rows together."""
        counts = self.counts + other.counts
        share = other.counts / np.maximum(counts, 1)
        gaps = other.means - self.means
        # The distance between the two sets' means is spread that neither has seen.
        unseen = gaps * np.sqrt(self.counts * share)[:, None]
        extras = {"diagonal": [], "pooled": [unseen], "separate": list(unseen[:, None])}[self.form]
        scatters = [
            add_scatters(add_scatters(own, added), scatter_of(extra[extra.any(axis=1)]))
            for own, added, extra in zip(self.scatters, other.scatters, extras, strict=True)
        ]
        squares = self.squares + other.squares + np.einsum("ij,ij->j", unseen, unseen)
        return type(self)(self.form, counts, self.means + gaps * share[:, None], squares, scatters)


@kernel
def _centre_classes(
    X: Array,
    codes: Array,
    counts: Array,
    ends: Array,
    means: Array,
    sums: Array,
    squares: Array,
    out: Array,
) -> None:
    """Write the rows less their class's mean to `out`, class by class, each up to its `ends`."""
    # Summing differences from a class's first row leaves a constant column exactly constant.
    n_rows, n_features = X.shape
    for i in range(n_rows):
        code = np.uintp(codes[i])
        if counts[code] == 0:
            for j in range(n_features):
                means[code, j] = X[i, j]
        counts[code] += 1
        for j in range(n_features):
            sums[code, j] += X[i, j] - means[code, j]
    for each in range(len(counts)):
        ends[each] = ends[each - 1] + counts[each - 1] if each > 0 else 0
        if counts[each] > 0:
            for j in range(n_features):
                means[each, j] += sums[each, j] / counts[each]
    for i in range(n_rows):
        code = np.uintp(codes[i])
        place = np.uintp(ends[code])
        ends[code] += 1
        for j in range(n_features):
            residual = X[i, j] - means[code, j]
            out[place, j] = residual
            squares[j] += residual * residual


def _block_moments(X: Array, codes: Array, n_classes: int, form: Form) -> ClassMoments:
    counts, squares = np.zeros(n_classes, np.int64), np.zeros(X.shape[1])
    means, residuals = np.zeros((n_classes, X.shape[1])), np.empty_like(X)
    ends = np.empty_like(counts)
    _centre_classes(X, codes, counts, ends, means, np.zeros_like(means), squares, residuals)
    if not math.isfinite(squares.sum()):
        assert_all_finite(X, input_name="X")
        raise InputError("X holds values too large to square; rescale it")
    if form == "separate":
        scatters = [scatter_of(rows) for rows in np.split(residuals, ends[:-1])]
    else:
        scatters = [scatter_of(residuals)] if form == "pooled" else []
    return ClassMoments(form, counts, means, squares, scatters)


def class_moments(
    X: Array, codes: Array, n_classes: int, form: Form, n_jobs: int | None = 1
) -> ClassMoments:
    """The moments of rows with int64 codes below `n_classes`, in bounded memory.

    `X` may have any numeric type and order. A gap or an infinity in it is refused.
    """
    n_rows, n_features = X.shape
    # A block must be long enough for its product to outweigh the merging.
    n_scatters = n_classes if form == "separate" else 1
    longest = max(_BLOCK_ENTRIES // n_features, 3 * n_features * n_scatters)
    blocks = row_blocks(n_rows, math.ceil(n_rows / math.ceil(n_rows / longest)))

    def of_block(rows: slice) -> ClassMoments:
        return _block_moments(kernel_ready(X[rows]), codes[rows], n_classes, form)

    return merge_blocks(of_block, ClassMoments.merged, blocks, n_jobs)


def merge_blocks(
    of_block: Callable[[slice], Sums],
    merge: Callable[[Sums, Sums], Sums],
    blocks: list[slice],
    n_jobs: int | None,
) -> Sums:
    """Merge the results of all blocks, holding few at a time, in an order that threads keep."""
    stripes = row_blocks(len(blocks), math.ceil(len(blocks) / _MOST_STRIPES))
    parts = map_threads(lambda run: reduce(merge, map(of_block, blocks[run])), stripes, n_jobs)
    return reduce(merge, parts)
