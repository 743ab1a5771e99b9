"""A network as a list of layers: its answers, and its weights as the flat vector of training."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sevenfold.core.distances import squared_distances
from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array
from sevenfold.neural.activations import CODES, SLOPES, activate

# A block of rows is sized so that its widest layer stays in the processor's cache.
_BLOCK_VALUES = 2**16
_FEWEST_BLOCK_ROWS = 128


class Layer(NamedTuple):
    """Neurons that share their inputs. `matrix` is (inputs, neurons).

    A radial neuron's column is its centre, and its sum is -exp(bias) * the squared distance.
    """

    matrix: Array
    biases: Array
    activation: str
    learnt_slope: float | None = None
    radial: bool = False
    frozen_matrix: bool = False
    frozen_biases: bool = False

    @property
    def slope(self) -> float:
        """A rectifier's slope below zero."""
        if self.activation == "prelu" and self.learnt_slope is not None:
            return self.learnt_slope
        return SLOPES.get(self.activation, 0.0)

    def sums(self, inputs: Array) -> Array:
        if self.radial:
            sums = squared_distances(inputs, np.ascontiguousarray(self.matrix.T))
            sums *= -np.exp(self.biases)
        else:
            sums = inputs @ self.matrix
            sums += self.biases
        return sums

    def activated(self, sums: Array) -> Array:
        outputs = np.empty(sums.shape)
        activate(CODES[self.activation], self.slope, sums.shape[1], sums.ravel(), outputs.ravel())
        return outputs


def last_sums(
    layers: Sequence[Layer],
    X: Array,
    n_jobs: int | None,
    prepare: Callable[[Array], Array] = lambda rows: rows.astype(np.float64, copy=False),
    finish: Callable[[Array], Array] = lambda sums: sums,
) -> Array:
    """The last layer's sums before its activation, in float64.

    Rows go through `prepare`, the layers and `finish` block by block, which bounds the memory.
    """

    def of_rows(rows: Array) -> Array:
        values = prepare(rows)
        for layer in layers[:-1]:
            values = layer.activated(layer.sums(values))
        return finish(layers[-1].sums(values))

    widest = max(max(layer.matrix.shape) for layer in layers)
    block_rows = max(_FEWEST_BLOCK_ROWS, _BLOCK_VALUES // widest)
    if len(X) <= block_rows:
        return of_rows(X)
    first = of_rows(X[:1])
    results = np.empty((len(X), *first.shape[1:]), first.dtype)

    def fill(rows: slice) -> None:
        results[rows] = of_rows(X[rows])

    map_threads(fill, row_blocks(len(X), block_rows), n_jobs)
    return results


def check_layers(layers: Sequence[Layer], n_inputs: int, n_outputs: int) -> None:
    """Refuse layers from a file that do not lead from `n_inputs` to `n_outputs`."""
    for layer in layers:
        require_array(layer.matrix, "a layer's weights", np.float64, n_inputs, None)
        n_inputs = layer.matrix.shape[1]
        require_array(layer.biases, "a layer's biases", np.float64, n_inputs)
        require(n_inputs > 0 and layer.activation in CODES, "a layer")
    require(len(layers) > 0 and n_inputs == n_outputs, "the output layer")


def layer_table(layers: Sequence[Layer], n_inputs: int, n_outputs: int) -> Array:
    """The shapes and places that the compiled passes rely on; see `propagation`."""
    table: list[tuple[int, ...]] = []
    first_weight, units_before = 0, n_inputs
    for layer in layers:
        width = np.size(layer.biases)
        if np.shape(layer.matrix) != (n_inputs, width) or width == 0:
            raise InputError(
                f"Layer {len(table)} has {n_inputs} inputs and {width} biases, "
                f"but weights of shape {np.shape(layer.matrix)}"
            )
        table.append((n_inputs, width, CODES[layer.activation], first_weight, units_before))
        first_weight += (n_inputs + 1) * width + 1
        n_inputs, units_before = width, units_before + width
    if n_inputs != n_outputs:
        raise InputError(f"The network has {n_inputs} outputs, but the target needs {n_outputs}")
    return np.array(table, np.int64)


def flatten(layers: Sequence[Layer], dtype: Any) -> Array:
    """All weights in one vector."""
    parts = [part for layer in layers for part in (layer.matrix, layer.biases, layer.slope)]
    return np.concatenate(parts, axis=None, dtype=dtype)


def split(layers: Sequence[Layer], flat: Array) -> list[tuple[Array, Array, Array]]:
    """Views of each layer's matrix, biases and slope in a vector laid out as by `flatten`."""
    views, start = [], 0
    for layer in layers:
        first_bias = start + layer.matrix.size
        slope = first_bias + layer.biases.size
        matrix = flat[start:first_bias].reshape(layer.matrix.shape)
        views.append((matrix, flat[first_bias:slope], flat[slope : slope + 1]))
        start = slope + 1
    return views


def with_weights(layers: Sequence[Layer], flat: Array) -> list[Layer]:
    """The same layers with the weights `flat`, in float64."""
    views = split(layers, flat.astype(np.float64))
    return [
        Layer(matrix, biases, layer.activation, float(slope[0]), *layer[4:])
        for layer, (matrix, biases, slope) in zip(layers, views, strict=True)
    ]
