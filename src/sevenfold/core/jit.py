"""The one place that holds Numba's settings."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[1]
_CALLED_FROM_EVERYWHERE = ("core", "optim")
_REORDERED = {"reassoc", "contract"}  # full fastmath would also turn tests for NaN false


@cache
def _fingerprint(package: Path) -> str:
    """Changes with any source that the package's kernels may be built from."""
    own = [path.read_bytes() for path in sorted(package.glob("*.py"))]
    shared = [
        path.read_bytes()
        for name in _CALLED_FROM_EVERYWHERE
        for path in sorted((_ROOT / name).glob("*.py"))
    ]
    with_kernels = [source for source in shared if re.search(rb"core\.jit|llvmlite", source)]
    return hashlib.sha256(b"".join(own + with_kernels)).hexdigest()[:10]


def _compile(function: Function, **options: Any) -> Function:
    # Numba names its cache after the function and watches only that function's file, so after an
    # upgrade it would go on running the old code of a callee from another file.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent)}"
    # Kernels are never passed as arguments, so the C wrapper would only add compile time.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**options)(function)


def kernel(function: Function) -> Function:
    """Compile on first use, with exact floating-point semantics."""
    return _compile(function)


def reduction(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered and fused so that they vectorise."""
    return _compile(function, fastmath=_REORDERED)


def borrowing_kernel(function: Function) -> Function:
    """A `kernel` that counts no references, which in a busy loop can cost as much as the work.

    It may not allocate or return an array, and may call only `inlined` and borrowing functions.
    """
    return _compile(function, _nrt=False)


def borrowing_reduction(function: Function) -> Function:
    """A `reduction` under the terms of `borrowing_kernel`."""
    return _compile(function, _nrt=False, fastmath=_REORDERED)


def inlined(function: Function) -> Function:
    """A small piece that is pasted into the kernels that call it."""
    return _compile(function, inline="always")


def helper(function: Function) -> Function:
    """A piece that only compiled code calls, so it needs no wrapper and no cache of its own."""
    return register_jitable(error_model="numpy", forceinline=False)(function)


def hot_helper(function: Function) -> Function:
    """A `helper` that LLVM pastes into its callers."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


class _FirstCompile(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self.pending = [callback]

    def on_start(self, event: Any) -> None:
        while self.pending:
            self.pending.pop()()

    def on_end(self, event: Any) -> None:
        pass


@contextmanager
def on_first_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` once if a kernel has to be compiled rather than read from the cache."""
    with event.install_listener("numba:compile", _FirstCompile(callback)):
        yield
