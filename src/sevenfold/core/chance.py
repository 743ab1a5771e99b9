"""Random numbers for kernels, from the SplitMix64 generator.

Draws are numbered, not sequential: each depends only on a seed and an index. So no generator is
carried along, a draw can be made again, and threads cannot change it.
"""

from typing import Any

from llvmlite import ir
from numba import types

from sevenfold.core.intrinsics import instruction
from sevenfold.core.jit import borrowing_kernel
from sevenfold.core.types import Array


def _bits(builder: Any, seed: Any, index: Any) -> Any:
    word = seed.type
    x = builder.add(seed, builder.mul(builder.add(index, word(1)), word(0x9E3779B97F4A7C15)))
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        x = builder.mul(builder.xor(x, builder.lshr(x, word(shift))), word(factor))
    return builder.xor(x, builder.lshr(x, word(31)))


def _seed(builder: Any, seed: Any, index: Any) -> Any:
    return builder.lshr(_bits(builder, seed, index), seed.type(11))


def _share(builder: Any, seed: Any, index: Any) -> Any:
    number = builder.sitofp(_seed(builder, seed, index), ir.DoubleType())
    return builder.fmul(number, number.type(2.0**-53))


# Of `(seed, index)`: 64 bits; a whole number below 2**53; a number from 0 to below 1.
random_bits = instruction(types.int64(types.int64, types.int64), _bits)
random_seed = instruction(types.int64(types.int64, types.int64), _seed)
random_share = instruction(types.float64(types.int64, types.int64), _share)


@borrowing_kernel
def shuffle(rows: Array, seed: int) -> None:
    """Put `rows` in a random order, in place."""
    for last in range(len(rows) - 1, 0, -1):
        other = int(random_share(seed, last) * (last + 1))
        rows[last], rows[other] = rows[other], rows[last]
