"""The linear policy. One kernel acts for it everywhere, so training and use agree to the bit."""

from typing import NamedTuple

import numpy as np

from sevenfold.core.jit import kernel
from sevenfold.core.state import require_array
from sevenfold.core.types import Array


class LinearPolicy(NamedTuple):
    """`clip(weights @ (inputs - centre) + intercept, low, high)`."""

    weights: Array
    intercept: Array
    centre: Array
    low: Array
    high: Array

    def outputs(self, inputs: Array) -> Array:
        outputs = np.empty(len(self.intercept))
        act(*self, inputs, outputs, np.zeros((2, len(inputs))))
        return outputs

    def require_shape(self, n_outputs: int, n_inputs: int) -> None:
        require_array(self.weights, "the policy", np.float64, n_outputs, n_inputs)
        require_array(self.centre, "the policy's centre", np.float64, n_inputs)
        for vector in (self.intercept, self.low, self.high):
            require_array(vector, "the policy's range", np.float64, n_outputs)


@kernel
def act(
    weights: Array,
    intercept: Array,
    centre: Array,
    low: Array,
    high: Array,
    inputs: Array,
    outputs: Array,
    sums: Array,
) -> None:
    """Fill `outputs`, and add the centred inputs and their squares to the two rows of `sums`."""
    if len(inputs) != len(centre):
        raise ValueError("An observation does not have the shape of the observation space")
    for j in range(len(centre)):
        centred = inputs[j] - centre[j]
        sums[0, j] += centred
        sums[1, j] += centred * centred
    for i in range(len(intercept)):
        total = intercept[i]
        for j in range(len(centre)):
            total += weights[i, j] * (inputs[j] - centre[j])
        outputs[i] = min(max(total, low[i]), high[i])
