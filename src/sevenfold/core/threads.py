"""One thread budget for the process, spent by the outermost parallel loop."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import numba
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

from sevenfold.core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


@cache
def _cores() -> int:
    # joblib knows container quotas; it also sets NUMBA_NUM_THREADS in its own workers.
    return min(joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool() -> ThreadPoolExecutor:
    # Kept alive because starting threads costs more than a small fit.
    return ThreadPoolExecutor(max(1, _cores() - 1), thread_name_prefix="sevenfold")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count(n_jobs: int | None) -> int:
    """Threads to use here: None or -1 is all cores, -2 all but one; 1 inside a parallel loop."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
    allowed = getattr(_this_thread, "allowed", None) or _cores()
    if n_jobs is None:
        return allowed
    return min(allowed, n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs))


class _BlasLimit:
    """BLAS's thread count is process-wide, so the last one out restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.restore = ExitStack()
        self.blas = ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self.lock:
            if self.holders == 0:
                self.restore.enter_context(self.blas.limit(limits=1))
            self.holders += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self.restore.close()


_blas_limit = _BlasLimit()


@contextmanager
def thread_budget(n_jobs: int | None) -> Iterator[None]:
    """Cap the threads of everything that this thread calls.

    BLAS is held to one thread, because its rounding depends on how many it has.
    """
    before = getattr(_this_thread, "allowed", None)
    _this_thread.allowed = thread_count(n_jobs)
    try:
        with _blas_limit:
            yield
    finally:
        _this_thread.allowed = before


def serial() -> AbstractContextManager[None]:
    """Keep everything that this thread calls, BLAS included, on one core."""
    return thread_budget(1)


def map_threads(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> list[Result]:
    """`[function(item) for item in items]` on threads; loops nested in it run serially."""
    work = list(items)
    threads = min(thread_count(n_jobs), len(work))
    if threads <= 1:
        with serial() if n_jobs == 1 else nullcontext():
            return [function(item) for item in work]
    results: list[Any] = [None] * len(work)
    waiting = iter(range(len(work)))

    def take_items() -> None:
        with serial():
            try:
                for index in waiting:
                    results[index] = function(work[index])
            finally:
                for _ in waiting:  # after a failure, no thread starts another item
                    pass

    # The context holds the caller's `np.errstate` and `unconverged_allowed`.
    helpers = [_pool().submit(copy_context().run, take_items) for _ in range(threads - 1)]
    try:
        take_items()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


def row_blocks(n_rows: int, block_rows: int) -> list[slice]:
    """Consecutive blocks that do not depend on the thread count, so neither do their sums."""
    return [slice(start, min(start + block_rows, n_rows)) for start in range(0, n_rows, block_rows)]
