"""Quads: four float64 numbers that compiled code handles in one instruction.

LLVM maps them to whatever vector registers the processor has.
"""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from sevenfold.core.intrinsics import instruction
from sevenfold.core.types import Array

Quad: TypeAlias = Any

TAG_BITS = 0xFFFF
_VECTOR = ir.VectorType(ir.DoubleType(), 4)


class _QuadType(types.Type):
    """Four float64 numbers in one register."""


@register_model(_QuadType)
class _QuadModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_QUAD = _QuadType("quad")
_NUMBERS = types.CPointer(types.float64)


def _quad_address(builder: Any, numbers: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(numbers, [index]), _VECTOR.as_pointer())


def _pack(builder: Any, *numbers: Any) -> Any:
    vector = ir.Constant(_VECTOR, ir.Undefined)
    for position, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, ir.IntType(32)(position))
    return vector


def _add_to(builder: Any, numbers: Any, index: Any, vector: Any) -> None:
    address = _quad_address(builder, numbers, index)
    builder.store(builder.fadd(builder.load(address, align=8), vector), address, align=8)


def _if_below(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _shuffle(builder: Any, a: Any, b: Any, *picks: int) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), 4)(picks))


def _transpose(builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four quads: the first lanes of all, then the second lanes, and so on."""
    result = ir.ArrayType(_VECTOR, 4)(ir.Undefined)
    for odd in 0, 1:
        picks = odd, odd + 4, odd + 2, odd + 6
        pairs = _shuffle(builder, a, b, *picks), _shuffle(builder, c, d, *picks)
        result = builder.insert_value(result, _shuffle(builder, *pairs, 0, 1, 4, 5), odd)
        result = builder.insert_value(result, _shuffle(builder, *pairs, 2, 3, 6, 7), odd + 2)
    return result


def _sum_lanes(builder: Any, x: Any) -> Any:
    x = builder.fadd(x, _shuffle(builder, x, x, 2, 3, 0, 1))
    x = builder.fadd(x, _shuffle(builder, x, x, 1, 0, 3, 2))
    return builder.extract_element(x, ir.IntType(32)(0))


def _tag(builder: Any, x: Any, position: Any) -> Any:
    """Round away the last bits of four scores and count their positions down in them.

    A plain maximum then finds the best score, and the first position that has it.
    """
    words = ir.VectorType(ir.IntType(64), 4)
    bits = builder.add(builder.bitcast(x, words), words([TAG_BITS // 2] * 4))
    bits = builder.or_(bits, words([TAG_BITS] * 4))
    first = builder.insert_element(words(ir.Undefined), position, ir.IntType(32)(0))
    positions = builder.add(_shuffle(builder, first, first, 0, 0, 0, 0), words([0, 1, 2, 3]))
    return builder.bitcast(builder.sub(bits, positions), _VECTOR)


def _load_first(builder: Any, numbers: Any, index: Any, count: Any) -> Any:
    """Up to `count` numbers and then zeros; the memory after them is not touched."""
    counts = ir.VectorType(count.type, 4)
    first = builder.insert_element(counts(ir.Undefined), count, ir.IntType(32)(0))
    wanted = builder.icmp_signed(
        "<", counts([0, 1, 2, 3]), _shuffle(builder, first, first, 0, 0, 0, 0)
    )
    arguments = _quad_address(builder, numbers, index), ir.IntType(32)(8), wanted, _VECTOR(None)
    return _call(builder, "llvm.masked.load.v4f64.p0", _VECTOR, *arguments)


def _at_most(builder: Any, a: Any, b: Any) -> Any:
    """A bit for each lane in which `a` does not exceed `b`."""
    flags = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(4))
    return builder.zext(flags, ir.IntType(64))


def _power(builder: Any, x: Any, exponent: Any) -> Any:
    # LLVM would run its own power instruction even in a branch that is not taken.
    bases = (builder.extract_element(x, ir.IntType(32)(place)) for place in range(4))
    return _pack(builder, *(_call(builder, "pow", exponent.type, base, exponent) for base in bases))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)


quad = instruction(_QUAD(*[types.float64] * 4), _pack)
splat = instruction(_QUAD(types.float64), lambda builder, x: _pack(builder, x, x, x, x))
lane = instruction(types.float64(_QUAD, types.int32), ir.IRBuilder.extract_element)
plus = instruction(_QUAD(_QUAD, _QUAD), ir.IRBuilder.fadd)
minus = instruction(_QUAD(_QUAD, _QUAD), ir.IRBuilder.fsub)
times = instruction(_QUAD(_QUAD, _QUAD), ir.IRBuilder.fmul)
divided = instruction(_QUAD(_QUAD, _QUAD), ir.IRBuilder.fdiv)
if_below = instruction(_QUAD(*[_QUAD] * 4), _if_below)
# Both give their second argument where the first is NaN.
smaller = instruction(_QUAD(_QUAD, _QUAD), lambda builder, a, b: _if_below(builder, a, b, a, b))
larger = instruction(_QUAD(_QUAD, _QUAD), lambda builder, a, b: _if_below(builder, b, a, a, b))
absolute = instruction(
    _QUAD(_QUAD), lambda builder, a: _call(builder, "llvm.fabs.v4f64", _VECTOR, a)
)
power = instruction(_QUAD(_QUAD, types.float64), _power)
at_most = instruction(types.int64(_QUAD, _QUAD), _at_most)
lanes = instruction(types.UniTuple(_QUAD, 4)(*[_QUAD] * 4), _transpose)
sum_lanes = instruction(types.float64(_QUAD), _sum_lanes)
tagged = instruction(_QUAD(_QUAD, types.int64), _tag)
load = instruction(
    _QUAD(_NUMBERS, types.intp),
    lambda builder, numbers, index: builder.load(_quad_address(builder, numbers, index), align=8),
)
load_first = instruction(_QUAD(_NUMBERS, types.intp, types.intp), _load_first)
store = instruction(
    types.void(_NUMBERS, types.intp, _QUAD),
    lambda builder, numbers, index, vector: builder.store(
        vector, _quad_address(builder, numbers, index), align=8
    ),
)
add_to = instruction(types.void(_NUMBERS, types.intp, _QUAD), _add_to)


def aligned_zeros(size: int) -> Array:
    """Float64 zeros that start on a cache line, so that no quad straddles two."""
    numbers = np.zeros(size + 7)
    skip = -numbers.ctypes.data % 64 // 8
    return numbers[skip : skip + size]
