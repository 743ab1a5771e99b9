"""Copies of words and atomic counters for the tree kernels."""

from typing import Any

from llvmlite import ir
from numba import types

from sevenfold.core.intrinsics import instruction


def _copy_eight_words(builder: Any, target: Any, source: Any) -> None:
    eight = ir.VectorType(ir.IntType(32), 8).as_pointer()
    words = builder.load(builder.bitcast(source, eight), align=4)
    builder.store(words, builder.bitcast(target, eight), align=4)


_WORDS = types.CPointer(types.uint32)
copy_words = instruction(types.void(_WORDS, _WORDS), _copy_eight_words)


def _atomic_read(builder: Any, counters: Any, index: Any) -> Any:
    builder.fence("seq_cst")  # also slows a waiting loop, which spares the core's other thread
    return builder.load_atomic(builder.gep(counters, [index]), "seq_cst", 8, typ=ir.IntType(64))


# These two return the value that the counter had.
_COUNTERS = types.CPointer(types.int64)
atomic_add = instruction(
    types.int64(_COUNTERS, types.intp, types.int64),
    lambda builder, counters, index, step: builder.atomic_rmw(
        "add", builder.gep(counters, [index]), step, "seq_cst"
    ),
)
atomic_swap_if = instruction(
    types.int64(_COUNTERS, types.intp, types.int64, types.int64),
    lambda builder, counters, index, expected, new: builder.extract_value(
        builder.cmpxchg(builder.gep(counters, [index]), expected, new, "seq_cst"), 0
    ),
)
atomic_read = instruction(types.int64(_COUNTERS, types.intp), _atomic_read)
