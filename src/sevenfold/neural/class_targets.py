"""From classes to the outputs that a network should give, and from its sums to probabilities."""

from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.losses import class_probabilities, softmax, softplus
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, check_number
from sevenfold.neural.base import Targets
from sevenfold.neural.costs import LOG_LOGISTIC, LOG_SOFTMAX, SQUARED
from sevenfold.neural.examples import class_source


def output_activation(n_classes: int, loss: str, multilabel: bool = False) -> str:
    check_choice("loss", loss, ("log_loss", "squared_error"))
    return "logistic" if multilabel or n_classes == 2 or loss == "squared_error" else "softmax"


def class_targets(
    codes: Array, n_classes: int, activation: str, loss: str = "log_loss", levels: Any = (0, 1)
) -> Targets:
    """Two classes share one output. Two-dimensional `codes` are labels that are each 0 or 1."""
    if np.shape(levels) != (2,):
        raise InputError(f"targets must be a pair such as (0.1, 0.9), not {levels!r}")
    low, high = levels
    check_number("the lower of targets", low, at_least=0, at_most=0.5)
    check_number("the higher of targets", high, above=0.5, at_most=1)
    if codes.ndim == 2:
        table, codes = np.where(codes, high, low), np.arange(len(codes))
    elif n_classes == 2:
        table = np.array([[low], [high]])
    else:
        if activation == "softmax":  # its outputs add up to 1, so the targets must too
            low, high = ((1 - high) / (n_classes - 1), high) if n_classes > 1 else (0, 1)
        table = np.where(np.eye(n_classes), high, low)
    log_loss = LOG_SOFTMAX if activation == "softmax" else LOG_LOGISTIC
    return Targets(class_source(table, codes), SQUARED if loss == "squared_error" else log_loss)


def probabilities(sums: Array, n_classes: int, activation: str) -> Array:
    """A column a class. Logistic outputs, one a class, are divided by their total."""
    if n_classes == 2:
        return class_probabilities(sums[:, 0])
    return softmax(sums if activation == "softmax" else -softplus(-sums))


def winners(sums: Array, n_classes: int) -> Array:
    """The index of each row's most probable class."""
    return (sums[:, 0] > 0).view(np.uint8) if n_classes == 2 else sums.argmax(axis=1)
