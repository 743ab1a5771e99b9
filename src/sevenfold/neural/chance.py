"""Shuffling, dropout and input noise, from random numbers that depend only on a seed and a place.

No generator is carried along, so dropout's mask need not be stored for the backward pass.
"""

import numpy as np

from sevenfold.core.jit import kernel
from sevenfold.core.types import Array
from sevenfold.neural.activations import ZERO

_STRIDE, _FIRST_MIX, _SECOND_MIX = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64
)
_PIECE = 0xFFFF


@kernel
def random_bits(seed: int, place: int) -> int:
    """Number `place` of the SplitMix64 sequence that starts at `seed`."""
    bits = np.uint64(seed) + np.uint64(place) * _STRIDE
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@kernel
def shuffle(rows: Array, seed: int) -> None:
    for last in range(len(rows) - 1, 0, -1):
        other = int((random_bits(seed, last) & (2**52 - 1)) * 2.0**-52 * (last + 1))
        rows[last], rows[other] = rows[other], rows[last]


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
