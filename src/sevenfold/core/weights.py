"""The meaning of `class_weight`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.validation import check_number


def class_weights(
    class_weight: Any, classes: Array, codes: Array, weights: Array | None = None
) -> Array:
    """One factor a class. "balanced" gives every class the same total of the rows' `weights`."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, weights, len(classes))
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.ones(len(classes)), where=totals > 0)
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}")
    labels = classes.tolist()
    strangers = [label for label in class_weight if label not in labels]
    # A fold may lack a class, so a stranger is a fault only if it may be a misspelt class.
    if strangers and any(label not in class_weight for label in labels):
        raise InputError(f"class_weight names {strangers[0]!r}, which is not a class of y")
    for factor in class_weight.values():
        check_number("class_weight", factor, at_least=0, at_most=1e100)
    factors = np.array([class_weight.get(label, 1) for label in labels], np.float64)
    if not (factors[codes] if weights is None else factors[codes] * weights).any():
        raise InputError("class_weight leaves no row with a weight above zero")
    return factors
