"""Dropout and input noise. The backward pass draws dropout's mask again, so none is stored."""

from sevenfold.core.chance import random_bits
from sevenfold.core.jit import kernel
from sevenfold.core.types import Array
from sevenfold.neural.activations import ZERO

_PIECE = 0xFFFF


@kernel
def drop(values: Array, rate: float, seed: int, kept: Array) -> None:
    """Silence a share `rate` of the values, and raise the rest so that their mean stays."""
    limit, gain = int(rate * _PIECE), values.dtype.type(1 / (1 - rate))
    for i in range(len(values)):
        kept[i] = values[i] * (ZERO if random_bits(seed, i) & _PIECE < limit else gain)


@kernel
def add_noise(values: Array, deviation: float, seed: int) -> None:
    """Add bell-shaped noise: the sum of four uniform numbers, centred and scaled."""
    gain = deviation * 3**0.5 / _PIECE
    for i in range(len(values)):
        bits, total = random_bits(seed, i), -2 * _PIECE
        for shift in range(0, 64, 16):
            total += (bits >> shift) & _PIECE
        values[i] += gain * total
