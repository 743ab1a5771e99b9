"""Shuffled rows lie all over memory, so the next batch is asked for while this one is trained."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sevenfold.core.jit import kernel
from sevenfold.core.types import Array

_CACHE_LINE = 64
# Along a longer row the processor notices by itself that it is being read in order.
_MOST_BYTES = 512


@intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    """A hint to bring this address into the cache. It reads nothing, so any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        to_read, second_level, data = number(0), number(2), number(1)
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), to_read, second_level, data])
        return context.get_dummy_value()

    return types.void(types.intp), emit


@kernel
def prefetch_rows(address: Any, row_bytes: int, rows: Array) -> None:
    """Ask for these rows of the table that starts at `address`."""
    for row in rows:
        start = address + row * row_bytes
        stop = start + min(row_bytes, _MOST_BYTES)
        for line in range(start - start % _CACHE_LINE, stop, _CACHE_LINE):
            _prefetch(line)  # type: ignore[call-arg]
