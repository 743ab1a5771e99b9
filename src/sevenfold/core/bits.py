"""The bits of a 64-bit word, for kernels."""

from llvmlite import ir
from numba import types

from sevenfold.core.intrinsics import instruction

# The bits of numbers that are not negative sort as the numbers do.
float_bits = instruction(
    types.int64(types.float64), lambda builder, x: builder.bitcast(x, ir.IntType(64))
)
bits_float = instruction(
    types.float64(types.int64), lambda builder, x: builder.bitcast(x, ir.DoubleType())
)
bit = instruction(
    types.int64(types.int64),
    lambda builder, x: builder.shl(x.type(1), builder.and_(x, x.type(63))),
)
count_bits = instruction(types.int64(types.int64), ir.IRBuilder.ctpop)
lowest_bit = instruction(
    types.int64(types.int64), lambda builder, x: builder.cttz(x, ir.IntType(1)(0))
)
without_lowest_bit = instruction(
    types.int64(types.int64), lambda builder, x: builder.and_(x, builder.sub(x, x.type(1)))
)
