"""Checks of fitted state read from a file. Kernels do not check bounds, so these must."""

from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array


def require(condition: Any, what: str) -> None:
    """Refuse state in which `what` is wrong."""
    if not condition:
        raise InputError(f"{what} does not fit the rest of the model")


def require_array(array: Any, what: str, dtype: Any, *shape: int | None) -> None:
    """Refuse anything but an array of this type and shape; None stands for any length."""
    require(isinstance(array, np.ndarray) and array.dtype == dtype, what)
    require(array.ndim == len(shape), what)
    require(all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)), what)


def require_indices(indices: Array, what: str, stop: int, start: int = 0) -> None:
    """Refuse indices outside `range(start, stop)`."""
    require(indices.size == 0 or (indices.min() >= start and indices.max() < stop), what)
