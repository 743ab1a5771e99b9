"""Boosting's losses: residuals, the derivatives that trees are grown on, and leaf values."""

import math
from typing import NamedTuple

import numpy as np

from sevenfold.core.chance import random_share
from sevenfold.core.exponential import exp_of_minus
from sevenfold.core.intrinsics import Pointer, pointers, shifted
from sevenfold.core.jit import borrowing_kernel, helper, hot_helper
from sevenfold.core.types import Array
from sevenfold.trees.workspace import Rules, Workspace

SQUARED, LOG, QUANTILE, HUBER = range(4)

# A Newton step on rows that are confidently wrong is all but unbounded.
_LARGEST_LOGIT_STEP = 10.0
_TINY = 1e-16


class Objective(NamedTuple):
    """A loss on some rows. `scores` and `residuals` are rows x outputs."""

    loss: int
    alpha: float
    y: Array
    weights: Array
    scores: Array
    residuals: Array
    huber_width: Array
    order: Array
    n_rows: int
    n_outputs: int


def make_objective(loss: int, alpha: float, y: Array, weights: Array, baseline: Array) -> Objective:
    """The loss on rows whose scores all start at `baseline`."""
    scores = np.tile(baseline, (len(y), 1))
    order = np.arange(len(y) if loss == HUBER else 0, dtype=np.int32)
    return Objective(
        loss, alpha, y, weights, scores, np.empty_like(scores), np.zeros(1), order, *scores.shape
    )


@borrowing_kernel
def mean_loss(objective: Objective) -> float:
    """The loss of the current scores."""
    return update_residuals(pointers(objective))


@helper
def update_residuals(task: Objective) -> float:
    """Set each residual to the target less its prediction, and return the mean loss."""
    if task.loss == LOG:
        _update_probabilities(task)
        return _log_loss(task)
    residuals = task.residuals
    for row in range(task.n_rows):
        residuals[row] = task.y[row] - task.scores[row]
    width = math.inf
    if task.loss == HUBER:
        width = task.huber_width[0] = _quantile(task, task.order, task.n_rows, task.alpha, True)
    total = weight = 0.0
    for row in range(task.n_rows):
        size = abs(residuals[row])
        if task.loss == QUANTILE:
            loss = size * abs(task.alpha - (residuals[row] < 0))
        else:
            loss = min(size, width) * (size - min(size, width) / 2)
        total += task.weights[row] * loss
        weight += task.weights[row]
    return total / weight


@helper
def _update_probabilities(task: Objective) -> None:
    """The exponentials have loops of their own, which vectorise."""
    scores, residuals, n_classes = task.scores, task.residuals, task.n_outputs
    if n_classes == 1:
        for row in range(task.n_rows):
            odds = exp_of_minus(abs(scores[row]))
            residuals[row] = task.y[row] - (1.0 if scores[row] > 0 else odds) / (1 + odds)
        return
    for first in range(0, task.n_rows * n_classes, n_classes):
        highest = scores[first]
        for at in range(first, first + n_classes):
            highest = max(highest, scores[at])
        for at in range(first, first + n_classes):
            residuals[at] = highest - scores[at]
    for at in range(task.n_rows * n_classes):
        residuals[at] = exp_of_minus(residuals[at])
    for row in range(task.n_rows):
        first, total = row * n_classes, 0.0
        for at in range(first, first + n_classes):
            total += residuals[at]
        for at in range(first, first + n_classes):
            residuals[at] *= -1 / total
        residuals[first + int(task.y[row])] += 1


@hot_helper
def _log_loss(task: Objective) -> float:
    total, weight, product = 0.0, 0.0, 1.0
    for row in range(task.n_rows):
        own = row * task.n_outputs + int(task.y[row]) if task.n_outputs > 1 else row
        miss = abs(task.residuals[own])
        weight += task.weights[row]
        if task.weights[row] != 1:
            total -= task.weights[row] * math.log(1 - miss + _TINY)
            continue
        product *= 1 - miss + _TINY  # one logarithm serves many rows
        if product < 1e-280:
            total -= math.log(product)
            product = 1.0
    return (total - math.log(product)) / weight


@hot_helper
def _curvature(residual: float) -> float:
    """The log loss's second derivative p(1 - p)."""
    return abs(residual) * (1 - abs(residual)) + _TINY


@helper
def write_derivatives(task: Objective, work: Workspace, first_output: int) -> None:
    """Fill `work.stats`. Outputs that share a tree share the mean of their second derivatives."""
    n_outputs = work.stride - 1
    width = task.huber_width[0] if task.loss == HUBER else math.inf
    for row in range(task.n_rows):
        stats = shifted(work.stats, row * work.stride)
        residuals = shifted(task.residuals, row * task.n_outputs + first_output)
        weight = task.weights[row]
        if task.loss == QUANTILE:
            stats[0], stats[1] = weight, weight * (task.alpha - (residuals[0] < 0))
        elif task.loss != LOG:
            stats[0], stats[1] = weight, weight * max(-width, min(residuals[0], width))
        elif n_outputs == 1:
            stats[0], stats[1] = weight * _curvature(residuals[0]), weight * residuals[0]
        else:
            curvature = 0.0
            for k in range(n_outputs):
                stats[1 + k] = weight * residuals[k]
                curvature += _curvature(residuals[k])
            stats[0] = weight * curvature / n_outputs


@helper
def leaf_step(
    task: Objective, rules: Rules, work: Workspace, rows: Pointer, size: int, output: int
) -> float:
    """The change of one output's score that suits these rows. They may be reordered."""
    slope = curvature = 0.0
    if task.loss in (QUANTILE, HUBER):
        centre = _quantile(task, rows, size, task.alpha if task.loss == QUANTILE else 0.5, False)
        width = task.huber_width[0]
        for index in range(size):
            weight = task.weights[rows[index]]
            slope += weight * max(-width, min(task.residuals[rows[index]] - centre, width))
            curvature += weight
        return (centre + slope / curvature) * (curvature / (curvature + rules.l2))
    if work.stride == 2:
        for index in range(size):
            curvature += work.stats[2 * rows[index]]
            slope += work.stats[2 * rows[index] + 1]
    else:
        for index in range(size):
            residual = task.residuals[rows[index] * task.n_outputs + output]
            curvature += task.weights[rows[index]] * _curvature(residual)
            slope += task.weights[rows[index]] * residual
    step = slope / (curvature + rules.l2)
    if task.loss == SQUARED:
        return step
    if task.n_outputs > 1:
        step *= 1 - 1 / task.n_outputs
    return max(-_LARGEST_LOGIT_STEP, min(step, _LARGEST_LOGIT_STEP))


@helper
def _quantile(task: Objective, rows: Pointer, size: int, share: float, absolute: bool) -> float:
    """A weighted quantile of the rows' residuals, or of their sizes, by quickselect."""
    wanted = 0.0
    for index in range(size):
        wanted += task.weights[rows[index]]
    wanted *= share
    low, high = 0, size
    while True:
        pivot = task.residuals[rows[low + int(random_share(low, high) * (high - low))]]
        pivot = abs(pivot) if absolute else pivot
        below = equal = 0.0
        smaller, index, larger = low, low, high
        while index < larger:
            row = rows[index] + 0
            value = abs(task.residuals[row]) if absolute else task.residuals[row]
            if value > pivot:
                larger -= 1
                rows[index], rows[larger] = rows[larger], row
                continue
            if value < pivot:
                rows[index], rows[smaller] = rows[smaller], row
                smaller += 1
                below += task.weights[row]
            else:
                equal += task.weights[row]
            index += 1
        if wanted <= below and smaller > low:
            high = smaller
        elif wanted > below + equal and larger < high:
            low, wanted = larger, wanted - below - equal
        else:
            return pivot
