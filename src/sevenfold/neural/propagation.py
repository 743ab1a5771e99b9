"""The forward and the backward pass over one batch, for every network and every solver.

All weights lie in one flat vector: for each layer its matrix (inputs x neurons), its biases, and
the slope of its rectifier. The buffers of a batch hold one block (rows x neurons) for each layer,
after a block for the inputs.
"""

from typing import NamedTuple

import numpy as np

from sevenfold.core.intrinsics import pointers, prefetch_row
from sevenfold.core.jit import inlined, kernel, reduction
from sevenfold.core.types import Array
from sevenfold.neural.activations import ZERO, activate, differentiate
from sevenfold.neural.chance import add_noise, drop
from sevenfold.neural.costs import LVQ1, SQUARED, output_cost, prototype_cost
from sevenfold.neural.sums import (
    add_biases,
    add_up_rows,
    radial_deltas,
    subtract_centres,
    to_radial,
)

# The columns of the table of layers. UNITS_BEFORE counts inputs and neurons of earlier layers.
N_INPUTS, WIDTH, ACTIVATION, FIRST_WEIGHT, UNITS_BEFORE = range(5)

ROWS_AHEAD = 32
# Decay would otherwise drive unused weights into subnormal numbers, which are slow.
_NEGLIGIBLE = np.float32(1e-12)


class Source(NamedTuple):
    """Row i reads (table[lookup[i]] - mean) * factor, so no scaled copy of the data is needed."""

    table: Array
    lookup: Array
    mean: Array
    factor: Array


class Design(NamedTuple):
    """All that stays fixed while a network is trained."""

    layers: Array
    radial: bool  # whether the first layer measures distances
    lowest_free: int  # layers below this one are frozen
    loss: int
    steepness: float
    whitening: Array  # empty for none


class Buffers(NamedTuple):
    """The memory of one batch. `passed` holds outputs after dropout; else it is `outputs`."""

    sums: Array
    outputs: Array
    passed: Array
    deltas: Array
    targets: Array
    shares: Array
    spare: Array


@reduction
def _gather(source: Source, rows: Array, batch: Array) -> None:
    table, lookup, mean, factor = source
    for row in range(len(rows)):
        if row + ROWS_AHEAD < len(rows):
            prefetch_row(pointers(source).table, batch.shape[1], lookup[rows[row + ROWS_AHEAD]])
        index = lookup[rows[row]]
        for column in range(batch.shape[1]):
            batch[row, column] = (table[index, column] - mean[column]) * factor[column]


@kernel
def _matrix(flat: Array, start: int | np.int64, n_rows: int, width: int) -> Array:
    return flat[start : start + n_rows * width].reshape((n_rows, width))


@inlined
def load(inputs: Source, design: Design, rows: Array, buffers: Buffers) -> None:
    """Put the scaled inputs of `rows` in the first block of `buffers.passed`."""
    start = np.int64(0)  # a literal would compile `_matrix` once more
    batch = _matrix(buffers.passed, start, len(rows), len(inputs.mean))
    whitened = len(design.whitening) > 0
    scaled = _matrix(buffers.sums, start, len(rows), len(inputs.mean)) if whitened else batch
    _gather(inputs, rows, scaled)
    if whitened:
        np.dot(scaled, design.whitening, batch)


@inlined
def forward(
    design: Design, weights: Array, buffers: Buffers, n_rows: int, dropout: float, seed: int
) -> None:
    """Fill the sums and outputs of all layers from the loaded inputs."""
    layers = design.layers
    for layer in range(len(layers)):
        n_inputs, width = layers[layer, N_INPUTS], layers[layer, WIDTH]
        first_bias = layers[layer, FIRST_WEIGHT] + n_inputs * width
        start = n_rows * layers[layer, UNITS_BEFORE]
        stop = start + n_rows * width
        inputs = _matrix(buffers.passed, start - n_rows * n_inputs, n_rows, n_inputs)
        matrix = _matrix(weights, layers[layer, FIRST_WEIGHT], n_inputs, width)
        sums = _matrix(buffers.sums, start, n_rows, width)
        biases, slope = weights[first_bias : first_bias + width], weights[first_bias + width]
        np.dot(inputs, matrix, sums)
        if design.radial and layer == 0:
            to_radial(inputs, matrix, biases, sums, buffers.spare)
        else:
            add_biases(sums, biases)
        outputs = buffers.outputs[start:stop]
        activate(layers[layer, ACTIVATION], slope, width, buffers.sums[start:stop], outputs)
        if dropout > 0 and layer < len(layers) - 1:
            drop(outputs, dropout, seed + layer, buffers.passed[start:stop])


@inlined
def backward(
    design: Design,
    weights: Array,
    buffers: Buffers,
    n_rows: int,
    dropout: float,
    seed: int,
    by_outputs: bool,
    gradient: Array,
) -> None:
    """Fill `gradient` from the last layer's deltas: derivatives `by_outputs`, or by its sums."""
    layers = design.layers
    for layer in range(len(layers) - 1, design.lowest_free - 1, -1):
        n_inputs, width = layers[layer, N_INPUTS], layers[layer, WIDTH]
        first_bias = layers[layer, FIRST_WEIGHT] + n_inputs * width
        start = n_rows * layers[layer, UNITS_BEFORE]
        stop, below = start + n_rows * width, start - n_rows * n_inputs
        flat, hidden = buffers.deltas[start:stop], layer < len(layers) - 1
        if dropout > 0 and hidden:
            drop(flat, dropout, seed + layer, flat)
        if by_outputs or hidden:
            code, slope = layers[layer, ACTIVATION], weights[first_bias + width]
            gradient[first_bias + width] = differentiate(
                code, slope, width, buffers.sums[start:stop], buffers.outputs[start:stop], flat
            )
        deltas = _matrix(buffers.deltas, start, n_rows, width)
        matrix = _matrix(weights, layers[layer, FIRST_WEIGHT], n_inputs, width)
        by_matrix = _matrix(gradient, layers[layer, FIRST_WEIGHT], n_inputs, width)
        by_biases = gradient[first_bias : first_bias + width]
        radial = design.radial and layer == 0
        if radial:
            sums = _matrix(buffers.sums, start, n_rows, width)
            radial_deltas(sums, buffers.spare, deltas, by_biases)
        np.dot(_matrix(buffers.passed, below, n_rows, n_inputs).T, deltas, by_matrix)
        add_up_rows(deltas, buffers.spare[1] if radial else by_biases)
        if radial:
            subtract_centres(matrix, buffers.spare[1], by_matrix)
        if layer > design.lowest_free:
            np.dot(deltas, matrix.T, _matrix(buffers.deltas, below, n_rows, n_inputs))


@inlined
def batch_cost(
    inputs: Source,
    targets: Source,
    row_weights: Array,
    rows: Array,
    share: float,
    design: Design,
    weights: Array,
    buffers: Buffers,
    noise: float,
    dropout: float,
    seed: int,
    gradient: Array,
) -> float:
    """`share` times the weighted loss of `rows`; also its `gradient`, unless that is empty."""
    n_rows, last = len(rows), len(design.layers) - 1
    load(inputs, design, rows, buffers)
    if noise > 0:
        add_noise(buffers.passed[: n_rows * len(inputs.mean)], noise, seed - 1)
    forward(design, weights, buffers, n_rows, dropout, seed)

    start, width = n_rows * design.layers[last, UNITS_BEFORE], design.layers[last, WIDTH]
    sums = _matrix(buffers.sums, start, n_rows, width)
    outputs = _matrix(buffers.outputs, start, n_rows, width)
    deltas = _matrix(buffers.deltas, start, n_rows, width)
    wanted, shares = buffers.targets, buffers.shares
    _gather(targets, rows, wanted)
    for row in range(n_rows):
        shares[row] = share * row_weights[rows[row]]
    if design.loss >= LVQ1:
        cost = prototype_cost(design.loss, design.steepness, sums, wanted, shares, deltas)
    else:
        cost = output_cost(design.loss, sums, outputs, wanted, shares, deltas)
    if len(gradient):
        backward(design, weights, buffers, n_rows, dropout, seed, design.loss == SQUARED, gradient)
    return cost


@reduction
def penalise(weights: Array, decay: Array, free: Array, gradient: Array) -> float:
    """Add weight decay to `gradient`, zero it where `free` is 0, and give the penalty."""
    penalty = ZERO
    for i in range(len(weights)):
        pull = decay[i] * (weights[i] if abs(weights[i]) > _NEGLIGIBLE else ZERO)
        gradient[i] = free[i] * (gradient[i] + pull)
        penalty += pull * weights[i]
    return penalty / 2


@kernel
def fill_jacobian(
    inputs: Source, rows: Array, design: Design, weights: Array, buffers: Buffers, jacobian: Array
) -> None:
    """Fill (rows, outputs, weights + 1) with each output's derivatives and, last, its value."""
    start = design.layers[len(design.layers) - 1, UNITS_BEFORE]
    for row in range(len(rows)):
        load(inputs, design, rows[row : row + 1], buffers)
        forward(design, weights, buffers, 1, 0.0, 0)
        for output in range(jacobian.shape[1]):
            for unit in range(jacobian.shape[1]):
                buffers.deltas[start + unit] = unit == output
            backward(design, weights, buffers, 1, 0.0, 0, True, jacobian[row, output])
            jacobian[row, output, len(weights)] = buffers.outputs[start + output]
