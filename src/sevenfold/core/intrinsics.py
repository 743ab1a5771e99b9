"""What busy kernels need and Numba lacks: single LLVM instructions, and bare pointers.

A kernel calls `pointers` on its arrays and hands the result to helpers. A pointer carries no
shape, reference count or test for negative indices, so code that uses it compiles several times
faster and a call for each small piece of work costs next to nothing. Indexing is flat and
unchecked.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sevenfold.core.jit import helper, hot_helper
from sevenfold.core.types import Array

Pointer: TypeAlias = Any

# Along a longer row the processor notices by itself that it is being read in order.
_MOST_PREFETCHED = 64


def generic_instruction(typer: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`. Callers leave out the first parameter, which mypy cannot know."""
    return intrinsic(typer)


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


def _element_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    # Code that works on pointers has short or hand-vectorised loops. Unrolling them, which this
    # attribute stops, gains no speed and takes a sixth of the compile time.
    builder.function.attributes.add("optsize")
    return builder.gep(arguments[0], [arguments[1]])


@generic_instruction
def shifted(typing: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` elements further on."""
    return pointer(pointer, types.intp), _element_address


@generic_instruction
def record(typing: Any, pointer: Any, index: Any) -> Any:
    """One element of an array of records, to read and to write."""
    return pointer.dtype(pointer, types.intp), _element_address


@generic_instruction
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


@generic_instruction
def move(typing: Any, target: Any, start: Any, source: Any, first: Any, count: Any) -> Any:
    """`target[start : start + count] = source[first : first + count]`; the two may overlap."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        to, origin = (builder.gep(arguments[place], [arguments[place + 1]]) for place in (0, 2))
        cgutils.raw_memmove(builder, to, origin, arguments[4], target.dtype.bitwidth // 8)
        return context.get_dummy_value()

    return types.void(target, types.intp, target, types.intp, types.intp), codegen


def _members(tuple_type: Any) -> Any:
    return tuple_type.types


@generic_instruction
def pointers(typing: Any, group: Any) -> Any:
    """A tuple, named or nested, with each C-contiguous array replaced by a pointer to its start."""

    def bare(kind: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            members = [bare(member) for member in _members(kind)]
            return types.BaseTuple.from_types(members, getattr(kind, "instance_class", None))
        return types.CPointer(kind.dtype) if isinstance(kind, types.Array) else kind

    def strip(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            pairs = zip(_members(kind), cgutils.unpack_tuple(builder, value), strict=True)
            values = [strip(context, builder, *pair) for pair in pairs]
            return context.make_tuple(builder, bare(kind), values)
        if isinstance(kind, types.Array):
            return context.make_array(kind)(context, builder, value).data
        return value

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return strip(context, builder, group, arguments[0])

    return bare(group)(group), codegen


@hot_helper
def prefetch_row(table: Pointer, width: int, row: int) -> None:
    """Ask for a row that lies far off in memory, while earlier ones are worked on."""
    for column in range(0, min(width - 1, _MOST_PREFETCHED), 8):
        prefetch(table, row * width + column)
    prefetch(table, row * width + width - 1)


@helper
def prefetch_rows(table: Pointer, width: Any, rows: Array) -> None:
    """`prefetch_row` for some dozens of rows; the processor would drop more."""
    for index in range(len(rows)):
        prefetch_row(table, width, rows[index])
