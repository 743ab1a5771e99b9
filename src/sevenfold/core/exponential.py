"""exp(-x) for kernels, in the precision of x. Unlike the C library's, loops over it vectorise.

exp(-x) = 2^-k 2^f with k whole and |f| <= 1/2, the last factor by its Taylor series. Results
below 1e-12 (float32) or 1e-150 (float64) become 0, which keeps later products clear of subnormal
numbers, as they are slow. NaN counts as infinity.
"""

import math
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types

from sevenfold.core.intrinsics import generic_instruction

# A caller's own flags would be added to an instruction without any, and undo the rounding to k.
_FUSED = ("contract",)


class _Format(NamedTuple):
    bits: int
    mantissa: int
    bias: int
    n_terms: int
    most_halvings: int


_FORMATS = {
    types.float32: _Format(32, 23, 127, 6, 40),
    types.float64: _Format(64, 52, 1023, 12, 500),
}


def _factors(builder: Any, x: Any, form: _Format) -> tuple[Any, Any]:
    """2^-k and 2^f - 1."""
    real, word = x.type, ir.IntType(form.bits)
    halvings = builder.fmul(x, real(1 / math.log(2)), flags=_FUSED)
    notable = builder.fcmp_ordered("<", halvings, real(form.most_halvings))
    halvings = builder.select(notable, halvings, real(form.most_halvings))
    # This number has no bits for a fraction, so the difference ends in the exponent of 2^-k.
    large = real(2.0**form.mantissa + form.bias)
    rounded = builder.fsub(large, halvings, flags=_FUSED)
    fraction = builder.fsub(builder.fsub(large, rounded, flags=_FUSED), halvings, flags=_FUSED)
    scale = builder.bitcast(builder.shl(builder.bitcast(rounded, word), word(form.mantissa)), real)
    rest = real(-0.0)
    for n in range(form.n_terms, 0, -1):
        rest = builder.fadd(rest, real(math.log(2) ** n / math.factorial(n)), flags=_FUSED)
        rest = builder.fmul(rest, fraction, flags=_FUSED)
    return builder.select(notable, scale, real(0)), rest


def _exponential_less(x: Any, less: float) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scale, rest = _factors(builder, arguments[0], _FORMATS[x])
        whole = builder.fsub(scale, scale.type(less), flags=_FUSED)
        return builder.fadd(builder.fmul(scale, rest, flags=_FUSED), whole, flags=_FUSED)

    return x(x), codegen


@generic_instruction
def exp_of_minus(typing: Any, x: Any) -> Any:
    """exp(-x) for x >= 0."""
    return _exponential_less(x, 0.0)


@generic_instruction
def expm1_of_minus(typing: Any, x: Any) -> Any:
    """exp(-x) - 1 for x >= 0, which keeps its digits where x is small."""
    return _exponential_less(x, 1.0)
