"""The weights that training starts from."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, check_number
from sevenfold.neural.network import Layer

STARTS = ("xavier", "he", "uniform", "orthogonal", "nguyen_widrow")

_UNIFORM_BOUND = 0.1


def first_layers(
    sizes: Sequence[int],
    activations: Sequence[str],
    varies: Array,
    init: Any,
    init_scale: float,
    rng: np.random.Generator,
) -> list[Layer]:
    """Layers between `sizes`, the inputs first, with no weight on an input that never `varies`."""
    if not isinstance(init, Real):
        check_choice("init", init, STARTS)
    check_number("init_scale", init_scale, at_least=0)
    layers: list[Layer] = []
    for (n_inputs, width), activation in zip(pairwise(sizes), activations, strict=True):
        # Nguyen and Widrow place hidden neurons; the output layer has nothing to cover.
        last = len(layers) == len(activations) - 1
        rule = "xavier" if last and init == "nguyen_widrow" else init
        matrix, biases = _draw(rule, n_inputs, width, rng)
        layers.append(Layer(matrix * init_scale, biases * init_scale, activation))
    layers[0].matrix[~varies] = 0
    return layers


def _draw(init: Any, n_inputs: int, width: int, rng: np.random.Generator) -> tuple[Array, Array]:
    shape = (n_inputs, width)
    if not isinstance(init, str):
        return np.full(shape, float(init)), np.full(width, float(init))
    if init in ("xavier", "uniform"):
        bound = np.sqrt(6 / (n_inputs + width)) if init == "xavier" else _UNIFORM_BOUND
        return rng.uniform(-bound, bound, shape), rng.uniform(-bound, bound, width)
    normal = rng.standard_normal(shape)
    if init == "he":
        return normal * np.sqrt(2 / n_inputs), np.zeros(width)
    if init == "orthogonal":
        left, _, right = np.linalg.svd(normal, full_matrices=False)
        return left @ right, np.zeros(width)
    # Weights of one length and biases spread as widely share the inputs out among the neurons.
    length = 0.7 * width ** (1 / n_inputs)
    return normal * (length / np.linalg.norm(normal, axis=0)), rng.uniform(-length, length, width)
