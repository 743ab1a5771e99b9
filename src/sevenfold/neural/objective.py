"""A network's cost on its examples, as a function of the flat weights."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready
from sevenfold.neural.costs import LOG_LOGISTIC, LOG_SOFTMAX
from sevenfold.neural.examples import Examples
from sevenfold.neural.network import Layer, flatten, layer_table, split
from sevenfold.neural.propagation import (
    UNITS_BEFORE,
    WIDTH,
    Buffers,
    Design,
    batch_cost,
    fill_jacobian,
    penalise,
)

BLOCK_ROWS = 512
_JACOBIAN_VALUES = 2**20


class Objective:
    """The mean loss of the training rows, plus `decay` / 2 times the squared weights.

    Biases and centres do not decay. `start` holds the weights of `layers`, and `free` is 1 for
    those that may change. No method changes the object, so threads can share it.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        examples: Examples,
        loss: int,
        decay: float,
        steepness: float = 1.0,
        dtype: Any = np.float32,
    ) -> None:
        self.layers, self.examples, self.dtype = layers, examples, dtype
        table = layer_table(layers, len(examples.inputs.mean), len(examples.targets.mean))
        self.start = flatten(layers, dtype)
        self.free, self.decay = np.zeros((2, len(self.start)), dtype)
        lowest_free = len(layers) - 1
        parts = zip(layers, split(layers, self.free), split(layers, self.decay), strict=True)
        for depth, (layer, (matrix, biases, slope), (decays, _, _)) in enumerate(parts):
            if not layer.frozen_matrix:
                # Nothing can be learnt about a constant column.
                matrix[:] = examples.scaling.varies[:, None] if depth == 0 else 1
                slope[:] = layer.activation == "prelu"
                if not layer.radial:
                    np.multiply(matrix, decay, out=decays)
            biases[:] = not layer.frozen_biases
            if not (layer.frozen_matrix and layer.frozen_biases):
                lowest_free = min(lowest_free, depth)
        whitening = kernel_ready(examples.scaling.whitening, dtype)
        self.design = Design(
            table, layers[0].radial, lowest_free, loss, float(steepness), whitening
        )

    def buffers(self, n_rows: int, dropout: bool = False) -> Buffers:
        """Memory for a batch of up to `n_rows`."""
        table = self.design.layers
        size = n_rows * (table[-1, UNITS_BEFORE] + table[-1, WIDTH])
        sums, outputs, deltas = np.empty((3, size), self.dtype)
        return Buffers(
            sums,
            outputs,
            np.empty(size, self.dtype) if dropout else outputs,
            deltas,
            np.empty((n_rows, table[-1, WIDTH]), self.dtype),
            np.empty(n_rows, self.dtype),
            np.empty((2, table[0, WIDTH]), self.dtype),
        )

    def cost(self, weights: Array) -> float:
        nothing = np.empty(0, self.dtype)
        loss = sum(part for part, _, _ in self._sweep(weights, self.examples.rows, nothing))
        return loss + penalise(weights, self.decay, self.free, np.zeros_like(weights))

    def cost_and_gradient(self, weights: Array) -> tuple[float, Array]:
        loss, gradient, of_block = 0.0, np.zeros_like(weights), np.zeros_like(weights)
        for part, _, _ in self._sweep(weights, self.examples.rows, of_block):
            loss += part
            gradient += of_block
        return loss + penalise(weights, self.decay, self.free, gradient), gradient

    def curvature(self, weights: Array, among: Array) -> Array:
        """The Gauss-Newton matrix of the cost, for the weights with the indices `among`."""
        examples, n_outputs = self.examples, len(self.examples.targets.mean)
        block_rows = min(len(examples.rows), _JACOBIAN_VALUES // (n_outputs * len(weights)) + 1)
        jacobian = np.zeros((block_rows, n_outputs, len(weights) + 1), self.dtype)
        curvature, buffers = np.diag(self.decay[among].astype(np.float64)), self.buffers(1)
        for block in row_blocks(len(examples.rows), block_rows):
            rows = examples.rows[block]
            fill_jacobian(examples.inputs, rows, self.design, weights, buffers, jacobian)
            outputs = jacobian[: len(rows), :, -1]
            # Under the log loss an output's error counts inversely to its variance.
            variances = {LOG_SOFTMAX: outputs, LOG_LOGISTIC: outputs * (1 - outputs)}
            variance = np.maximum(variances.get(self.design.loss, 1.0), 1e-7)
            shares = examples.weights[rows, None] / len(examples.rows) / variance
            slopes = jacobian[: len(rows)].take(among, axis=2) * np.sqrt(shares)[:, :, None]
            slopes = slopes.reshape(-1, len(among))
            curvature += slopes.T @ slopes
        return curvature

    def validate(self, weights: Array) -> tuple[float, float]:
        """The accuracy or R² on the held-out rows, and their loss."""
        rows, nothing = self.examples.held_out, np.empty(0, self.dtype)
        last, table = self.layers[-1], self.design.layers
        loss, hits, total, sums, squares, errors = np.zeros(6)
        for part, block, buffers in self._sweep(weights, rows, nothing):
            targets, shares = buffers.targets[: len(block)], self.examples.weights[block]
            start = len(block) * table[-1, UNITS_BEFORE]
            outputs = buffers.outputs[start : start + targets.size].reshape(targets.shape)
            loss, total = loss + part, total + shares.sum()
            if last.activation == "identity" and not last.radial:
                sums, squares = sums + shares @ targets, squares + shares @ targets**2
                errors = errors + shares @ (outputs - targets) ** 2
            else:
                hits += shares @ self._right(outputs, targets)
        if last.activation != "identity" or last.radial:
            return float(hits / total), float(loss)
        spread = squares - sums**2 / total
        # Targets that do not vary here are measured against their training variance, which is 1.
        return float(np.mean(1 - errors / np.where(spread > 1e-6 * total, spread, total))), loss

    def _right(self, outputs: Array, targets: Array) -> Array:
        if self.design.loss == LOG_LOGISTIC or outputs.shape[1] == 1:
            return ((outputs > 0.5) == (targets > 0.5)).all(axis=1)
        return targets[np.arange(len(targets)), outputs.argmax(axis=1)] == targets.max(axis=1)

    def _sweep(
        self, weights: Array, rows: Array, gradient: Array
    ) -> Iterator[tuple[float, Array, Buffers]]:
        """Each block's part of the mean loss, its rows, and the buffers as it leaves them."""
        examples, buffers = self.examples, self.buffers(min(len(rows), BLOCK_ROWS))
        for block in row_blocks(len(rows), BLOCK_ROWS):
            part = batch_cost(
                examples.inputs, examples.targets, examples.weights, rows[block], 1 / len(rows),
                self.design, weights, buffers, 0.0, 0.0, 0, gradient,
            )  # fmt: skip
            yield part, rows[block], buffers
