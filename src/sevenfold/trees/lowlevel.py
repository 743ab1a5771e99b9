"""What the tree kernels need and Numba lacks: bare pointers, four-number vectors, bit tricks.

A kernel calls `pointers` on its arrays and hands the result to helpers. A pointer carries no
shape, reference count or test for negative indices, so code that uses it compiles several times
faster and a call for each small node costs next to nothing. Indexing is flat and unchecked.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_jitable, register_model

Function = TypeVar("Function", bound=Callable[..., Any])
Pointer: TypeAlias = Any
Quad: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), 4)


def helper(function: Function) -> Function:
    """A piece that only compiled code calls, so it needs no wrapper and no cache of its own."""
    return register_jitable(error_model="numpy")(function)


def hot_helper(function: Function) -> Function:
    """A `helper` that LLVM pastes into its callers."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


class _QuadType(types.Type):
    """Four float64 numbers in one register."""


@register_model(_QuadType)
class _QuadModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_QUAD = _QuadType("quad")
_NUMBERS = types.CPointer(types.float64)


def _instruction(signature: Any, emit: Callable[..., Any]) -> Any:
    """A function for compiled code that `emit(builder, *arguments)` writes as LLVM instructions."""

    def codegen(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        result = emit(builder, *arguments)
        return context.get_dummy_value() if signature.return_type == types.void else result

    # Numba reads the number of arguments from the typing function.
    typers: list[Callable[..., Any]] = [
        lambda typing, a: (signature, codegen),
        lambda typing, a, b: (signature, codegen),
        lambda typing, a, b, c: (signature, codegen),
        lambda typing, a, b, c, d: (signature, codegen),
    ]
    return intrinsic(typers[len(signature.args) - 1])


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


quad = _instruction(_QUAD(*[types.float64] * 4), _pack)
splat = _instruction(_QUAD(types.float64), lambda builder, x: _pack(builder, x, x, x, x))
lane = _instruction(types.float64(_QUAD, types.int32), ir.IRBuilder.extract_element)
plus = _instruction(_QUAD(_QUAD, _QUAD), ir.IRBuilder.fadd)
minus = _instruction(_QUAD(_QUAD, _QUAD), ir.IRBuilder.fsub)
times = _instruction(_QUAD(_QUAD, _QUAD), ir.IRBuilder.fmul)
load = _instruction(
    _QUAD(_NUMBERS, types.intp),
    lambda builder, numbers, index: builder.load(_quad_address(builder, numbers, index), align=8),
)
store = _instruction(
    types.void(_NUMBERS, types.intp, _QUAD),
    lambda builder, numbers, index, vector: builder.store(
        vector, _quad_address(builder, numbers, index), align=8
    ),
)
add_to = _instruction(types.void(_NUMBERS, types.intp, _QUAD), _add_to)

float_bits = _instruction(
    types.int64(types.float64), lambda builder, x: builder.bitcast(x, ir.IntType(64))
)
bits_float = _instruction(
    types.float64(types.int64), lambda builder, x: builder.bitcast(x, ir.DoubleType())
)
bit = _instruction(
    types.int64(types.int64),
    lambda builder, x: builder.shl(x.type(1), builder.and_(x, x.type(63))),
)
count_bits = _instruction(types.int64(types.int64), ir.IRBuilder.ctpop)
lowest_bit = _instruction(
    types.int64(types.int64), lambda builder, x: builder.cttz(x, ir.IntType(1)(0))
)
without_lowest_bit = _instruction(
    types.int64(types.int64), lambda builder, x: builder.and_(x, builder.sub(x, x.type(1)))
)


def _random_bits(builder: Any, seed: Any, index: Any) -> Any:
    """The top 53 bits of the SplitMix64 generator's output number `index`."""
    word = seed.type
    x = builder.add(seed, builder.mul(builder.add(index, word(1)), word(0x9E3779B97F4A7C15)))
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        x = builder.mul(builder.xor(x, builder.lshr(x, word(shift))), word(factor))
    return builder.lshr(builder.xor(x, builder.lshr(x, word(31))), word(11))


def _random_share(builder: Any, seed: Any, index: Any) -> Any:
    number = builder.sitofp(_random_bits(builder, seed, index), ir.DoubleType())
    return builder.fmul(number, number.type(2.0**-53))


# Draws are numbered, not sequential: what a node draws does not depend on the nodes before it.
random_seed = _instruction(types.int64(types.int64, types.int64), _random_bits)
random_share = _instruction(types.float64(types.int64, types.int64), _random_share)


def _element_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(arguments[0], [arguments[1]])


@intrinsic
def shifted(typing: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` elements further on."""
    return pointer(pointer, types.intp), _element_address


@intrinsic
def record(typing: Any, pointer: Any, index: Any) -> Any:
    """One element of an array of records, to read and to write."""
    return pointer.dtype(pointer, types.intp), _element_address


@intrinsic
def pointers(typing: Any, group: Any) -> Any:
    """A tuple or named tuple with each C-contiguous array replaced by a pointer to its start."""
    members = [types.CPointer(t.dtype) if isinstance(t, types.Array) else t for t in group]
    result = types.BaseTuple.from_types(members, getattr(group, "instance_class", None))

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [builder.extract_value(arguments[0], index) for index in range(len(group))]
        for index, member in enumerate(group):
            if isinstance(member, types.Array):
                values[index] = context.make_array(member)(context, builder, values[index]).data
        return context.make_tuple(builder, result, values)

    return result(group), codegen


def aligned_zeros(size: int) -> Any:
    """Float64 zeros that start on a cache line, so that no quad straddles two."""
    numbers = np.zeros(size + 7)
    skip = -numbers.ctypes.data % 64 // 8
    return numbers[skip : skip + size]
