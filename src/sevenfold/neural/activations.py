"""Activation functions and their derivatives, compiled for float32 and float64 alike."""

import numpy as np

from sevenfold.core.exponential import exp_of_minus, expm1_of_minus
from sevenfold.core.jit import hot_helper, reduction
from sevenfold.core.types import Array

# One rectifier serves four activations, which differ in their slope below zero.
RECTIFIER, TANH, LOGISTIC, THRESHOLD, SOFTMAX, EXPONENTIAL = range(6)
CODES = {
    "identity": RECTIFIER,
    "linear": RECTIFIER,
    "relu": RECTIFIER,
    "leaky_relu": RECTIFIER,
    "prelu": RECTIFIER,
    "tanh": TANH,
    "logistic": LOGISTIC,
    "sigmoid": LOGISTIC,
    "threshold": THRESHOLD,
    "softmax": SOFTMAX,
    "exponential": EXPONENTIAL,
}
SLOPES = {"identity": 1.0, "linear": 1.0, "leaky_relu": 0.01, "prelu": 0.25}


# Plain literals would turn float32 arithmetic into float64. These are exact in both.
ZERO, HALF, ONE, TWO = np.array([0, 0.5, 1, 2], np.float32)


@hot_helper
def _tanh(x: float) -> float:
    below_one = expm1_of_minus(TWO * abs(x))
    value = below_one / (below_one + TWO)
    return value if x < ZERO else -value


@reduction
def activate(code: int, slope: float, width: int, sums: Array, outputs: Array) -> None:
    """Fill `outputs` from `sums`; both are flat, and hold `width` values for each row."""
    if code == RECTIFIER:
        for i in range(len(sums)):
            outputs[i] = sums[i] if sums[i] > ZERO else slope * sums[i]
    elif code == THRESHOLD:
        for i in range(len(sums)):
            outputs[i] = ONE if sums[i] > ZERO else ZERO
    elif code <= LOGISTIC:
        gain, middle = (ONE, ZERO) if code == TANH else (HALF, HALF)
        for i in range(len(sums)):
            outputs[i] = middle + gain * _tanh(gain * sums[i])
    else:
        for start in range(0, len(sums), width):
            row, shifted = sums[start : start + width], outputs[start : start + width]
            shift = ZERO
            if code == SOFTMAX:
                shift = row[0]
                for j in range(width):
                    shift = row[j] if row[j] > shift else shift
            for j in range(width):
                shifted[j] = row[j] - shift
        for i in range(len(outputs)):
            outputs[i] = exp_of_minus(-outputs[i])
        if code == SOFTMAX:
            for start in range(0, len(outputs), width):
                row, total = outputs[start : start + width], ZERO
                for j in range(width):
                    total += row[j]
                for j in range(width):
                    row[j] /= total


@reduction
def differentiate(
    code: int, slope: float, width: int, sums: Array, outputs: Array, deltas: Array
) -> float:
    """Turn the cost's derivatives by `outputs` into those by `sums`, in place.

    Gives its derivative by a rectifier's slope.
    """
    by_slope = ZERO
    if code == RECTIFIER:
        for i in range(len(deltas)):
            by_slope += deltas[i] * (ZERO if sums[i] > ZERO else sums[i])
            deltas[i] *= ONE if sums[i] > ZERO else slope
    elif code == SOFTMAX:
        for start in range(0, len(deltas), width):
            row, shares = deltas[start : start + width], outputs[start : start + width]
            mean = ZERO
            for j in range(width):
                mean += row[j] * shares[j]
            for j in range(width):
                row[j] = shares[j] * (row[j] - mean)
    else:
        # Each derivative is a polynomial of the output o: 1 - o², o - o², or o.
        constant, linear = (ONE, ZERO) if code == TANH else (ZERO, ONE)
        quadratic = ZERO if code == EXPONENTIAL else ONE
        for i in range(len(deltas)):
            deltas[i] *= constant + outputs[i] * (linear - quadratic * outputs[i])
    return by_slope
