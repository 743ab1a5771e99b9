"""From a decision for each pair of classes to votes and probabilities.

Pairs come in the order (0, 1), (0, 2) ... (1, 2) ..., and a positive decision favours the first.
"""

from functools import cache

import numpy as np

from sevenfold.core.losses import sigmoid, softplus
from sevenfold.core.types import Array

_LEAST_PROBABILITY = 1e-7


@cache
def pair_signs(n_classes: int) -> Array:
    """(pairs, classes): +1 at a pair's first class and -1 at its second."""
    first, second = np.triu_indices(n_classes, 1)
    return np.eye(n_classes)[first] - np.eye(n_classes)[second]


@cache
def pairs_of_class(n_classes: int) -> Array:
    """(classes, classes - 1): the pairs that each class is in, in the order of its rivals."""
    return np.nonzero(pair_signs(n_classes).T)[1].reshape(n_classes, -1)


def votes(decisions: Array, n_classes: int) -> Array:
    """How many of its pairs each class wins."""
    # Class c starts by winning the c pairs in which it comes second.
    return (decisions > 0) @ pair_signs(n_classes) + np.arange(n_classes)


def class_scores(decisions: Array, n_classes: int) -> Array:
    """The votes, plus a measure of confidence that is too small to outweigh a vote."""
    sums = decisions @ pair_signs(n_classes)
    return votes(decisions, n_classes) + sums / (3 * (abs(sums) + 1))


def fit_sigmoid(decisions: Array, is_first: Array) -> Array:
    """Platt's slope and offset: P(first) = sigmoid(slope * decision + offset)."""
    n_first, n_second = is_first.sum(), (~is_first).sum()
    targets = np.where(is_first, (n_first + 1) / (n_first + 2), 1 / (n_second + 2))
    design = np.column_stack([decisions, np.ones(len(decisions))])

    def loss(line: Array) -> float:
        return softplus(design @ line).sum() - targets @ design @ line

    line = np.array([0, np.log((n_first + 1) / (n_second + 1))])
    for _ in range(100):
        fitted = sigmoid(design @ line)
        gradient = design.T @ (fitted - targets)
        step = np.linalg.lstsq(design.T * (fitted * (1 - fitted)) @ design, gradient)[0]
        if step @ gradient < 1e-10:
            break
        before = loss(line)
        while loss(line - step) > before:
            step /= 2
        line -= step
    return line


def probabilities(decisions: Array, lines: Array, n_classes: int) -> Array:
    """The class probabilities that agree best with the pairs' own (Wu, Lin and Weng's second way).

    They minimise the sum over pairs of (P(j | pair) p_i - P(i | pair) p_j)², a linear system a row.
    """
    wins = sigmoid(decisions * lines[:, 0] + lines[:, 1])
    wins = wins.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if n_classes == 2:
        return np.hstack([wins, 1 - wins])
    first, second = np.triu_indices(n_classes, 1)
    signs, diagonal = pair_signs(n_classes), np.arange(n_classes)
    # Adding one to every entry makes the system regular and only scales its solution.
    system = np.ones((len(wins), n_classes, n_classes))
    system[:, first, second] = system[:, second, first] = 1 - wins * (1 - wins)
    system[:, diagonal, diagonal] += (1 - wins) ** 2 @ (signs > 0) + wins**2 @ (signs < 0)
    shares = np.linalg.solve(system, np.ones(n_classes)).clip(min=0)
    return shares / shares.sum(axis=1, keepdims=True)
