"""From class probabilities to decisions: changed priors and a cost for each kind of error."""

from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array

DONT_KNOW = "don't know"


def shift_priors(probabilities: Array, trained_priors: Array, new_priors: Array) -> Array:
    """Bayes' rule for a population in which the classes (the last axis) have other shares.

    A row that gives no chance to any class of the new population gets the new priors.
    """
    trained, new = np.asarray(trained_priors, np.float64), np.asarray(new_priors, np.float64)
    shifted = probabilities * np.divide(new, trained, out=np.zeros_like(new), where=trained > 0)
    shifted = np.where(shifted.any(axis=-1, keepdims=True), shifted, new)
    return shifted / shifted.sum(axis=-1, keepdims=True)


def cheapest_class(probabilities: Array, costs: Array | None) -> Array:
    """The index of the answer with the least expected cost, given `costs[true][predicted]`.

    Without costs all errors are alike, and the most probable class wins.
    """
    if costs is None:
        return probabilities.argmax(axis=-1)
    return (probabilities @ costs).argmin(axis=-1)


def dont_know_label(classes: Array) -> Any:
    """The answer for a rejected row: "don't know", or -1 (or lower, if taken) among numbers."""
    if classes.dtype.kind in "biuf":
        return -1 if -1 not in classes.tolist() else classes.min().item() - 1
    label = DONT_KNOW
    while label in classes.tolist():
        label += "?"
    return label


def labels_or_dont_know(classes: Array, codes: Array, rejected: Array, label: Any = None) -> Array:
    """`classes[codes]`, with `label` (by default `dont_know_label`) in the rejected rows."""
    answers = [*classes.tolist(), dont_know_label(classes) if label is None else label]
    alike = classes.dtype.kind != "O" and isinstance(answers[0], str) == isinstance(
        answers[-1], str
    )
    return np.array(answers, None if alike else object)[np.where(rejected, len(classes), codes)]


def checked_priors(priors: Any, n_classes: int) -> Array:
    """One share for each class, scaled to sum to 1."""
    shares = _numbers("priors", priors, (n_classes,))
    if shares.min() < 0 or not shares.any():
        raise InputError("priors must be non-negative and not all zero")
    return shares / shares.sum()


def checked_costs(costs: Any, n_classes: int) -> Array:
    """A finite matrix with a row for each true class and a column for each answer."""
    return _numbers("costs", costs, (n_classes, n_classes))


def _numbers(name: str, given: Any, shape: tuple[int, ...]) -> Array:
    wanted = (
        f"{name} must be {' x '.join(map(str, shape))} finite numbers, in the order of classes_"
    )
    try:
        values = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(wanted) from None
    if values.shape != shape or not np.isfinite(values).all():
        raise InputError(wanted)
    return values
