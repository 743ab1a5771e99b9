"""The cost of a batch and its derivatives at the output layer. Arrays are (rows, outputs)."""

import math

from sevenfold.core.jit import kernel, reduction
from sevenfold.core.losses import logistic
from sevenfold.core.types import Array
from sevenfold.neural.activations import HALF, ONE, ZERO

SQUARED, LOG_SOFTMAX, LOG_LOGISTIC, LVQ1, GLVQ = range(5)


@reduction
def output_cost(
    loss: int, sums: Array, outputs: Array, targets: Array, shares: Array, deltas: Array
) -> float:
    """The rows' losses times their `shares`, added up.

    `deltas` gets the derivatives: by the outputs for squared error, by the sums for log loss.
    """
    cost = 0.0
    for row in range(sums.shape[0]):
        row_cost = ZERO
        for unit in range(sums.shape[1]):
            error = outputs[row, unit] - targets[row, unit]
            deltas[row, unit] = shares[row] * error
            row_cost += HALF * error * error
        # Logarithms are taken only of the largest probability, which cannot round to zero.
        if loss == LOG_SOFTMAX:
            best = 0
            for unit in range(sums.shape[1]):
                best = unit if sums[row, unit] > sums[row, best] else best
            row_cost = -math.log(outputs[row, best])
            for unit in range(sums.shape[1]):
                row_cost += targets[row, unit] * (sums[row, best] - sums[row, unit])
        elif loss == LOG_LOGISTIC:
            row_cost = ZERO
            for unit in range(sums.shape[1]):
                score, likelier = sums[row, unit], HALF + abs(outputs[row, unit] - HALF)
                guess = ONE if score > ZERO else ZERO
                row_cost += (guess - targets[row, unit]) * score - math.log(likelier)
        cost += shares[row] * row_cost
    return cost


@kernel
def prototype_cost(
    loss: int, steepness: float, sums: Array, targets: Array, shares: Array, deltas: Array
) -> float:
    """Like `output_cost`, where sums are minus the squared distances to prototypes.

    Targets are 1 for the prototypes of a row's own class. LVQ1 descends no cost: its deltas are
    Kohonen's moves, and what it gives is the share of errors.
    """
    cost = 0.0
    for row in range(sums.shape[0]):
        own, rival, to_own, to_rival = 0, 0, math.inf, math.inf
        for unit in range(sums.shape[1]):
            deltas[row, unit], distance = ZERO, -sums[row, unit]
            if targets[row, unit] > HALF:
                if distance < to_own:
                    own, to_own = unit, distance
            elif distance < to_rival:
                rival, to_rival = unit, distance
        both = to_own + to_rival
        if loss == LVQ1:
            if to_own <= to_rival:
                deltas[row, own] = -HALF * shares[row]
            else:
                deltas[row, rival] = HALF * shares[row]
                cost += shares[row]
        elif 1e-12 < both < math.inf:
            wrongness = logistic(steepness * (to_own - to_rival) / both)
            cost += shares[row] * wrongness
            pull = 2 * shares[row] * steepness * wrongness * (1 - wrongness) / (both * both)
            deltas[row, own], deltas[row, rival] = -pull * to_rival, pull * to_own
    return cost
