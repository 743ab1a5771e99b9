"""The compiled loop of stochastic, mini-batch and batch descent."""

import math
from typing import NamedTuple

import numpy as np

from sevenfold.core.chance import random_bits, shuffle
from sevenfold.core.intrinsics import pointers, prefetch_rows
from sevenfold.core.jit import kernel
from sevenfold.core.types import Array
from sevenfold.neural.propagation import ROWS_AHEAD, Buffers, Design, Source, batch_cost, penalise
from sevenfold.optim.rules import Rule, update


class Regime(NamedTuple):
    """How epochs are run. The step of epoch t, from 1, is rate / t ** slowing."""

    batch_size: int
    shuffle: bool
    noise: float
    dropout: float
    slowing: float
    tol: float
    patience: int
    seed: int


class Progress(NamedTuple):
    """How far descent has come. `stale` counts the latest epochs that gained less than `tol`."""

    epochs: int = 0
    steps: int = 0
    best_cost: float = math.inf
    stale: int = 0


@kernel
def run_epochs(
    inputs: Source,
    targets: Source,
    row_weights: Array,
    rows: Array,
    design: Design,
    decay: Array,
    free: Array,
    buffers: Buffers,
    gradient: Array,
    regime: Regime,
    rule: Rule,
    rate: float,
    weights: Array,
    memory: Array,
    progress: Progress,
    costs: Array,
) -> Progress:
    """Run an epoch for each place in `costs`, or until the cost stalls or runs away."""
    epochs, steps, best_cost, stale = progress
    size, noise, dropout = regime.batch_size, regime.noise, regime.dropout
    for place in range(len(costs)):
        epochs += 1
        if regime.shuffle and size < len(rows):
            shuffle(rows, random_bits(regime.seed, -epochs))
        cost, step_size = 0.0, rate / float(epochs) ** regime.slowing
        for start in range(0, len(rows), size):
            steps += 1
            batch, seed = rows[start : start + size], random_bits(regime.seed, steps)
            coming = rows[start + size : start + 2 * size]
            prefetch_rows(pointers(inputs).table, len(inputs.mean), coming[:ROWS_AHEAD])
            for column in pointers((inputs.lookup, targets.lookup)):
                prefetch_rows(column, np.intp(1), coming)
            prefetch_rows(pointers((row_weights,))[0], np.intp(1), coming)
            # A short last batch gets a shorter step, or its few rows would count for more.
            cost += size * batch_cost(
                inputs, targets, row_weights, batch, 1 / size,
                design, weights, buffers, noise, dropout, seed, gradient,
            )  # fmt: skip
            cost += len(batch) * penalise(weights, decay, free, gradient)
            update(rule, weights, gradient, memory, steps, step_size)
        costs[place] = cost = cost / len(rows)
        stale = 0 if cost < best_cost - regime.tol else stale + 1
        best_cost = cost if cost < best_cost else best_cost
        if stale > regime.patience or not math.isfinite(cost):
            break
    return Progress(epochs, steps, best_cost, stale)
