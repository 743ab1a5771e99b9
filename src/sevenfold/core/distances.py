"""Pairwise distances and kernel matrices.

Arrays are C-contiguous, writable, and all float64 or all float32 (see `kernel_ready`).
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.exponential import exp_of_minus
from sevenfold.core.jit import reduction
from sevenfold.core.state import require
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, check_number

# Each kernel is a function of one measure, which kernels along a path therefore share.
_MEASURE_OF_KERNEL = {
    "linear": "products",
    "poly": "products",
    "polynomial": "products",
    "sigmoid": "products",
    "rbf": "squared",
    "laplacian": "manhattan",
    "exponential": "euclidean",
}
_BLOCK_BYTES = 2**20
_FEW_ROWS = 2
# A squared distance under this share of the squared lengths has lost too many digits.
_CANCELLED: dict[Any, Any] = {
    np.dtype(t): t(np.finfo(t).eps ** 0.4) for t in (np.float32, np.float64)
}


@reduction
def _finish_squared(out: Array, A: Array, B: Array, a2: Array, b2: Array, cancelled: float) -> None:
    """Turn -2ab into |a - b|², summing it afresh wherever the expansion cancels."""
    for i in range(out.shape[0]):
        length = a2[i]
        doubtful, first = np.int32(0), np.int32(out.shape[1])
        for j in range(out.shape[1]):
            lengths = length + b2[j]
            value = out[i, j] + lengths
            out[i, j] = value
            sound = value > cancelled * lengths
            doubtful = np.int32(doubtful + (not sound))
            first = min(first, np.int32(out.shape[1] if sound else j))
        j = int(first)
        while doubtful > 0 and j < out.shape[1]:
            if not out[i, j] > cancelled * (length + b2[j]):
                total = 0.0
                for k in range(A.shape[1]):
                    gap = A[i, k] - B[j, k]
                    total += gap * gap
                out[i, j] = total
                doubtful = np.int32(doubtful - 1)
            j += 1


@reduction
def _add_manhattan(out: Array, A: Array, columns: Array) -> None:
    whole = A.shape[1] // 4
    for i in range(out.shape[0]):
        for group in range(whole):  # four features to each load and store of the sums
            k = 4 * group
            a, b, c, d = A[i, k], A[i, k + 1], A[i, k + 2], A[i, k + 3]
            for j in range(out.shape[1]):
                first = abs(a - columns[k, j]) + abs(b - columns[k + 1, j])
                out[i, j] += first + abs(c - columns[k + 2, j]) + abs(d - columns[k + 3, j])
        for k in range(4 * whole, A.shape[1]):
            a = A[i, k]
            for j in range(out.shape[1]):
                out[i, j] += abs(a - columns[k, j])


@reduction
def _decay(values: Array, gamma: float, out: Array) -> None:
    rate = values.dtype.type(gamma)
    for i in range(len(values)):
        out[i] = exp_of_minus(rate * values[i])


class Reference:
    """Rows to measure other rows against. What each measure needs of them is prepared once."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    @cached_property
    def _columns(self) -> Array:
        return np.ascontiguousarray(self.rows.T)

    @cached_property
    def _expansion(self) -> tuple[Array, Array, Array]:
        sample = self.rows[:: len(self.rows) // 64 + 1]
        centre = sample.sum(axis=0) / max(len(sample), 1)
        centred = self.rows - centre
        lengths = np.einsum("ij,ij->i", centred, centred)
        centred *= -2
        return centre, centred.T, lengths

    def products(self, A: Array) -> Array:
        """Dot products, one row for each row of `A`."""
        with np.errstate(over="ignore", invalid="ignore"):  # `Kernel.of` names the cause
            return A @ self.rows.T

    def squared(self, A: Array) -> Array:
        """Squared Euclidean distances: exactly 0 between equal rows, whatever their offset."""
        if len(A) <= _FEW_ROWS:  # preparing would cost more than summing every entry afresh
            out = np.zeros((len(A), len(self.rows)), A.dtype)
            a2, b2 = np.zeros(len(A), A.dtype), np.zeros(len(self.rows), A.dtype)
        else:
            with np.errstate(over="ignore", invalid="ignore"):  # such entries are summed afresh
                centre, doubled, b2 = self._expansion
                centred = A - centre
                out, a2 = centred @ doubled, np.einsum("ij,ij->i", centred, centred)
        _finish_squared(out, A, self.rows, a2, b2, _CANCELLED[A.dtype])
        return out

    def euclidean(self, A: Array) -> Array:
        """Euclidean distances."""
        out = self.squared(A)
        return np.sqrt(out, out=out)

    def manhattan(self, A: Array) -> Array:
        """Sums of absolute differences."""
        out = np.zeros((len(A), len(self.rows)), A.dtype)
        _add_manhattan(out, A, self._columns)
        return out

    def blocks(self, n_rows: int) -> list[slice]:
        """Blocks of rows whose distances stay in the cache, yet fill a matrix product."""
        n_references, n_features = self.rows.shape
        entries = _BLOCK_BYTES // self.rows.itemsize
        fewest = min(max(32, 2 * n_features), 256, 64 * entries // (n_references + 1) + 4)
        return row_blocks(n_rows, max(fewest, entries // (n_references + n_features)))


def squared_distances(A: Array, B: Array) -> Array:
    """Squared Euclidean distances from each row of `A` to each row of `B`."""
    return Reference(B).squared(A)


class Kernel(NamedTuple):
    """A kernel function with its settings.

    "linear" is a.b, "poly" (gamma a.b + coef0)^degree and "sigmoid" tanh(gamma a.b + coef0).
    "rbf", "exponential" and "laplacian" are exp(-gamma d), where d is the squared Euclidean,
    the Euclidean and the Manhattan distance.
    """

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @classmethod
    def checked(cls, name: Any, gamma: Any, degree: Any, coef0: Any) -> "Kernel":
        """The kernel for a user's parameters."""
        check_choice("kernel", name, _MEASURE_OF_KERNEL)
        check_number("gamma", gamma, at_least=0)
        check_number("degree", degree, at_least=0, whole=True)
        check_number("coef0", coef0)
        return cls(name, float(gamma), int(degree), float(coef0))

    def check_state(self) -> None:
        require(self == self.checked(*self), "the kernel")

    @property
    def measure(self) -> str:
        """The method of `Reference` that this kernel is a function of."""
        return _MEASURE_OF_KERNEL[self.name]

    @property
    def stationary(self) -> bool:
        """Whether it depends only on differences, and so lies between 0 and 1."""
        return self.measure != "products"

    def of(self, measured: Array, out: Array | None = None) -> Array:
        """The kernel's values from its measure, in a new array or in a contiguous `out`."""
        out = np.empty_like(measured) if out is None else out
        if self.stationary:
            _decay(measured.reshape(-1), float(self.gamma), out.reshape(-1))
            return out
        with np.errstate(over="ignore", invalid="ignore"):
            if self.name == "linear":
                out[...] = measured
            elif self.name == "sigmoid":
                np.tanh(self.gamma * measured + self.coef0, out=out)
            else:
                base = self.gamma * measured + self.coef0
                out[...] = 1
                for _ in range(self.degree):  # far quicker than a general power
                    out *= base
        if not np.isfinite(out).all():
            raise InputError(f"the {self.name} kernel overflows on these values; rescale X")
        return out


def kernel_values(kernels: Sequence[Kernel], A: Array, reference: Reference) -> Iterator[Array]:
    """Each kernel's matrix in turn. Neighbouring kernels of one measure share it."""
    measure, measured = "", A
    for kernel in kernels:
        if kernel.measure != measure:
            measure = kernel.measure
            measured = getattr(reference, measure)(A)
        yield kernel.of(measured)


def kernel_matrix(kernel: Kernel, A: Array, reference: Reference, n_jobs: int | None = 1) -> Array:
    """The kernel between each row of `A` and each reference row, using no second matrix."""
    out = np.empty((len(A), len(reference.rows)), A.dtype)
    measure = getattr(reference, kernel.measure)
    blocks = reference.blocks(len(A))
    map_threads(lambda rows: kernel.of(measure(A[rows]), out[rows]), blocks, n_jobs)
    return out


def kernel_products(
    kernels: Sequence[Kernel], A: Array, B: Array, weights: Sequence[Array], n_jobs: int | None = 1
) -> list[Array]:
    """`kernel(A, B) @ weight` for each kernel and its weight, in bounded memory."""
    if all(kernel.name == "linear" for kernel in kernels):
        return [A @ (B.T @ weight) for weight in weights]
    reference = Reference(B)
    outputs = [np.empty((len(A), *weight.shape[1:]), weight.dtype) for weight in weights]

    def fill(rows: slice) -> None:
        matrices = kernel_values(kernels, A[rows], reference)
        for matrix, weight, output in zip(matrices, weights, outputs, strict=True):
            np.matmul(matrix, weight, out=output[rows])

    map_threads(fill, reference.blocks(len(A)), n_jobs)
    return outputs
