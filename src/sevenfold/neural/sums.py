"""What a neuron does before its activation: a weighted sum, or a distance from its centre."""

import math

from sevenfold.core.jit import reduction
from sevenfold.core.types import Array
from sevenfold.neural.activations import TWO, ZERO


@reduction
def add_biases(sums: Array, biases: Array) -> None:
    for row in range(sums.shape[0]):
        for unit in range(sums.shape[1]):
            sums[row, unit] += biases[unit]


@reduction
def add_up_rows(deltas: Array, totals: Array) -> None:
    for unit in range(deltas.shape[1]):
        totals[unit] = ZERO
    for row in range(deltas.shape[0]):
        for unit in range(deltas.shape[1]):
            totals[unit] += deltas[row, unit]


@reduction
def to_radial(inputs: Array, centres: Array, biases: Array, sums: Array, spare: Array) -> None:
    """Turn `sums` from inputs @ centres into -exp(bias) * the squared distance.

    `spare` has two rows of a value a neuron; the first is left holding exp(bias).
    """
    for unit in range(len(biases)):
        spare[0, unit], spare[1, unit] = math.exp(biases[unit]), ZERO
    for column in range(centres.shape[0]):
        for unit in range(centres.shape[1]):
            spare[1, unit] += centres[column, unit] * centres[column, unit]
    for row in range(sums.shape[0]):
        length = ZERO
        for column in range(inputs.shape[1]):
            length += inputs[row, column] * inputs[row, column]
        for unit in range(sums.shape[1]):
            distance = length + spare[1, unit] - TWO * sums[row, unit]
            sums[row, unit] = ZERO if distance < ZERO else -spare[0, unit] * distance


@reduction
def radial_deltas(sums: Array, spare: Array, deltas: Array, by_biases: Array) -> None:
    """Fill `by_biases`, and turn derivatives by radial sums into those by inputs @ centres."""
    for unit in range(len(by_biases)):
        by_biases[unit] = ZERO
    for row in range(deltas.shape[0]):
        for unit in range(deltas.shape[1]):
            by_biases[unit] += deltas[row, unit] * sums[row, unit]
            deltas[row, unit] *= TWO * spare[0, unit]


@reduction
def subtract_centres(centres: Array, pulls: Array, by_centres: Array) -> None:
    """Add the part of the gradient that comes from the centres' own lengths."""
    for column in range(centres.shape[0]):
        for unit in range(centres.shape[1]):
            by_centres[column, unit] -= centres[column, unit] * pulls[unit]
