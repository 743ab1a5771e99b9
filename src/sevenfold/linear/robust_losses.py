"""Losses that limit the pull of a far-off value, and the robust mean."""

from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, check_number

# In standard deviations: the widths at which each loss keeps 95% of the efficiency of least
# squares on Gaussian noise.
EFFICIENT_WIDTHS = {"tukey": 4.685, "huber": 1.345, "truncated": 2.795}
MEDIAN_TO_DEVIATION = 1.482602218505602  # for absolute Gaussian noise


def check_loss(loss: str, width: float | None) -> None:
    check_choice("loss", loss, EFFICIENT_WIDTHS)
    if width is not None:
        check_number("width", width, above=0)


def pull_weights(loss: str, residuals: Array, width: Array | float) -> Array:
    """Each value's weight in the least-squares fit that lowers the loss: 1 at 0, and falling."""
    with np.errstate(over="ignore"):
        sizes = np.abs(residuals) / width
    if loss == "huber":
        return 1 / np.maximum(sizes, 1.0)
    if loss == "truncated":
        return (sizes <= 1).astype(np.float64)
    weights = 1 - np.square(np.minimum(sizes, 1.0, out=sizes), out=sizes)
    return np.square(weights, out=weights)


def robust_mean(
    values: Any, loss: str = "tukey", width: float | None = None, *, axis: int | None = 0
) -> Any:
    """A mean that far-off values cannot drag away.

    Parameters
    ----------
    values : array-like
        Gaps (NaN) are skipped, and infinities count as far-off values.
    loss : {"tukey", "huber", "truncated"}, default="tukey"
        What a value beyond `width` does. "truncated" ignores it, "tukey" fades it out on the way
        there, and "huber" lets it pull no harder than a value at `width`.
    width : float, optional
        In the values' units. By default it follows their median deviation from their median.
    axis : int or None, default=0
        The axis to average over, so a table gives a mean a column. None takes all values.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> round(robust_mean([9.8, 10.1, 9.9, 10.2, 1000.0]), 2)
    10.0
    """
    check_loss(loss, width)
    values = np.asarray(values, np.float64)
    values = np.moveaxis(values, axis, -1) if axis is not None and values.ndim else values.ravel()
    if values.size == 0:
        raise InputError("robust_mean needs at least one value")
    series = values.reshape(-1, values.shape[-1])
    means = np.array([_location(one[~np.isnan(one)], loss, width) for one in series])
    return means.reshape(values.shape[:-1]) if values.ndim > 1 else float(means[0])


def _location(values: Array, loss: str, width: float | None) -> float:
    if 2 * np.isfinite(values).sum() <= len(values):
        raise InputError("robust_mean needs mostly finite values in each column")
    median = float(np.median(values))
    deviations = np.clip(values - median, -1e300, 1e300)
    if width is None:
        width = EFFICIENT_WIDTHS[loss] * MEDIAN_TO_DEVIATION * float(np.median(np.abs(deviations)))
    shift = 0.0
    for _ in range(200 if width > 0 else 0):
        weights = pull_weights(loss, deviations - shift, width)
        if not weights.any():  # a narrow width in a gap between the values
            break
        before, shift = shift, float(weights @ deviations / weights.sum())
        if abs(shift - before) <= 1e-11 * width:
            break
    return median + shift
