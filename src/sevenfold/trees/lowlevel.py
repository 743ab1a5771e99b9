"""What the tree kernels need and Numba lacks: bare pointers, bit tricks and atomic counters.

A kernel calls `pointers` on its arrays and hands the result to helpers. A pointer carries no
shape, reference count or test for negative indices, so code that uses it compiles several times
faster and a call for each small node costs next to nothing. Indexing is flat and unchecked.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Pointer: TypeAlias = Any


def _intrinsic(function: Callable[..., Any]) -> Any:
    # Callers leave out the first parameter, which a type checker cannot know.
    return intrinsic(function)


def helper(function: Function) -> Function:
    """A piece that only compiled code calls, so it needs no wrapper and no cache of its own."""
    return register_jitable(error_model="numpy", forceinline=False)(function)


def hot_helper(function: Function) -> Function:
    """A `helper` that LLVM pastes into its callers."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


def instruction(signature: Any, emit: Callable[..., Any]) -> Any:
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


def _copy_eight_words(builder: Any, target: Any, source: Any) -> None:
    eight = ir.VectorType(ir.IntType(32), 8).as_pointer()
    words = builder.load(builder.bitcast(source, eight), align=4)
    builder.store(words, builder.bitcast(target, eight), align=4)


_WORDS = types.CPointer(types.uint32)
copy_words = instruction(types.void(_WORDS, _WORDS), _copy_eight_words)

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
random_seed = instruction(types.int64(types.int64, types.int64), _random_bits)
random_share = instruction(types.float64(types.int64, types.int64), _random_share)


def _element_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    # Code that works on pointers has short or hand-vectorised loops. Unrolling them, which this
    # attribute stops, gains no speed and takes a sixth of the compile time.
    builder.function.attributes.add("optsize")
    return builder.gep(arguments[0], [arguments[1]])


@_intrinsic
def shifted(typing: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` elements further on."""
    return pointer(pointer, types.intp), _element_address


@_intrinsic
def record(typing: Any, pointer: Any, index: Any) -> Any:
    """One element of an array of records, to read and to write."""
    return pointer.dtype(pointer, types.intp), _element_address


@_intrinsic
def prefetch(typing: Any, pointer: Any, index: Any) -> Any:
    """Start loading an element into the cache. The address need not be valid."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        element = builder.bitcast(builder.gep(arguments[0], [arguments[1]]), address)
        builder.call(function, [element, number(0), number(3), number(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.void(pointer, types.intp), codegen


@_intrinsic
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
