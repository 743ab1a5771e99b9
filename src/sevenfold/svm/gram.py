"""The kernel matrix of the training rows: whole if small, otherwise made as it is needed."""

from functools import cached_property

import numpy as np

from sevenfold.core.distances import Kernel, Reference, kernel_matrix, kernel_products
from sevenfold.core.jit import kernel
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array

WORKING_ROWS = 512
_MOST_WHOLE_ROWS = 2048
# With fewer features than this, a row is computed as quickly as it is stored and read back.
_FEWEST_CACHED_FEATURES = 32


@kernel
def _add_rows(total: Array, matrix: Array, rows: Array, factors: Array) -> None:
    for k in range(len(rows)):
        row, factor = matrix[rows[k]], factors[k]
        for t in range(len(total)):
            total[t] += factor * row[t]


@kernel
def _gather(out: Array, matrix: Array, rows: Array, columns: Array) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            out[i, j] = matrix[rows[i], columns[j]]


def _square(matrix: Array, rows: Array, columns: Array) -> Array:
    out = np.empty((len(rows), len(columns)), matrix.dtype)
    _gather(out, matrix, rows, columns)
    return out


class Gram:
    """The kernel between the rows of `X`, keeping at most `budget` bytes of it."""

    def __init__(
        self,
        kernel: Kernel,
        X: Array,
        budget: float,
        n_jobs: int | None,
        whole: Array | None = None,
    ) -> None:
        self.kernel, self.X, self.budget, self.n_jobs = kernel, X, budget, n_jobs
        self.capacity = int(min(len(X), budget / (len(X) * X.itemsize)))
        small = len(X) <= WORKING_ROWS or len(X) <= min(_MOST_WHOLE_ROWS, self.capacity)
        self.whole = self._among(X) if whole is None and small else whole
        dear = X.shape[1] >= _FEWEST_CACHED_FEATURES and kernel.name != "linear"
        self.caches = dear and self.whole is None and self.capacity > 0

    @property
    def gains_by_shrinking(self) -> bool:
        """Not if that would give up a cache that has room for every row."""
        return not (self.caches and self.capacity == len(self.X))

    def subset(self, rows: Array) -> "Gram":
        """The same for some of the rows. It takes over the budget."""
        vars(self).pop("_cache", None)
        whole = None if self.whole is None else _square(self.whole, rows, rows)
        return Gram(self.kernel, self.X[rows], self.budget, self.n_jobs, whole)

    def among(self, rows: Array) -> Array:
        """The square matrix of these rows."""
        if self.caches and len(rows) <= self.capacity:
            return _square(self._cache.store, self._cache.slots(rows), rows)
        return self._among(self.X[rows])

    def product(self, rows: Array, factors: Array, at: Array | None = None) -> Array:
        """`K[at, rows] @ factors`; by default at every row."""
        if self.whole is not None:
            total = np.zeros(len(self.X))
            _add_rows(total, self.whole, rows, factors)
            return total if at is None else total[at]
        if self.caches and at is None:
            return self._cache.product(rows, factors)
        X, factors = self.X if at is None else self.X[at], factors.astype(self.X.dtype)
        return kernel_products([self.kernel], X, self.X[rows], [factors], self.n_jobs)[0]

    def _among(self, X: Array) -> Array:
        return kernel_matrix(self.kernel, X, Reference(X), self.n_jobs)

    @cached_property
    def _cache(self) -> "_RowCache":
        return _RowCache(self.kernel, self.X, self.capacity, self.n_jobs)


class _RowCache:
    """Rows of the kernel matrix. The one unused for longest makes room for a new one."""

    def __init__(self, kernel: Kernel, X: Array, capacity: int, n_jobs: int | None) -> None:
        self.kernel, self.reference, self.n_jobs = kernel, Reference(X), n_jobs
        self.store = np.empty((capacity, len(X)), X.dtype)
        self.slot_of_row = np.full(len(X), -1)
        self.row_in_slot = np.full(capacity, -1)
        self.last_use = np.zeros(capacity, np.int64)
        self.clock = 0

    def product(self, rows: Array, factors: Array) -> Array:
        total = np.zeros(self.store.shape[1])
        batch = min(WORKING_ROWS, len(self.store))
        for start in range(0, len(rows), batch):
            part = slice(start, start + batch)
            _add_rows(total, self.store, self.slots(rows[part]), factors[part])
        return total

    def slots(self, rows: Array) -> Array:
        self.clock += 1
        held = self.slot_of_row[rows]
        self.last_use[held[held >= 0]] = self.clock
        missing = rows[held < 0]
        if len(missing):
            slots = np.argsort(self.last_use, kind="stable")[: len(missing)]
            evicted = self.row_in_slot[slots]
            self.slot_of_row[evicted[evicted >= 0]] = -1
            self.slot_of_row[missing], self.row_in_slot[slots] = slots, missing
            self.last_use[slots] = self.clock
            map_threads(self._fill, np.array_split(slots, 2 + len(slots) // 300 * 2), self.n_jobs)
        return self.slot_of_row[rows]

    def _fill(self, slots: Array) -> None:
        X = self.reference.rows[self.row_in_slot[slots]]
        self.store[slots] = kernel_matrix(self.kernel, X, self.reference)
