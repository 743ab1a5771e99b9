"""Images and sequences as checked arrays, which become float32 only a batch at a time."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse

from sevenfold.core.errors import InputError
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array

_MOST_COLOURS = 4
_BLOCK_VALUES = 2**20
# A new value further out than this many deviations could overflow inside a network.
_FURTHEST = 1e6


def numbers(X: Any, what: str) -> Array:
    """`X` as an array of finite numbers of its own type."""
    if issparse(X):
        raise InputError(f"The {what} must be a dense array, not a sparse one")
    try:
        array = np.asarray(X)
        if array.dtype.kind not in "fiubc":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must be numbers in an array of regular shape") from error
    if array.size == 0:
        raise InputError(f"The {what} are empty: their shape is {array.shape}")
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: the {what} must be real numbers")
    if not np.isfinite([array.min(), array.max()]).all():
        raise InputError(f"The {what} must not hold NaN or infinity")
    return array


def has_colours_last(shape: tuple[int, ...]) -> bool:
    """Whether one image of this shape is (height, width, channels), as image libraries give it."""
    return len(shape) == 3 and shape[2] <= _MOST_COLOURS < shape[0]


def image_array(X: Any) -> Array:
    """A view of `X` with the shape (n, channels, height, width)."""
    images = numbers(X, "images")
    if images.ndim not in (3, 4):
        raise InputError(
            "Images must have the shape (n, height, width) or (n, channels, height, width), "
            f"not {images.shape}"
        )
    if has_colours_last(images.shape[1:]):
        return np.moveaxis(images, 3, 1)
    return images[:, None] if images.ndim == 3 else images


class Sequences(NamedTuple):
    """Sequences of any lengths, with all their steps end to end in `steps`."""

    steps: Array
    starts: Array
    lengths: Array

    @classmethod
    def of(cls, X: Any) -> Self:
        if isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and X.dtype == object):
            parts = [numbers(part, "steps of a sequence") for part in X]
            if len({part.shape[1:] for part in parts}) != 1 or parts[0].ndim not in (1, 2):
                raise InputError(
                    "Give a list of sequences, each of the shape (steps,) or (steps, features), "
                    "all with the same features"
                )
            steps, lengths = np.concatenate(parts), np.array([len(part) for part in parts])
        else:
            steps = numbers(X, "sequences")
            if steps.ndim not in (2, 3):
                raise InputError(
                    "Sequences must have the shape (n, steps) or (n, steps, features), "
                    f"not {steps.shape}"
                )
            lengths = np.full(len(steps), steps.shape[1])
        return cls(steps.reshape(lengths.sum(), -1), np.cumsum(lengths) - lengths, lengths)

    def padded(self, rows: Array) -> Array:
        """These sequences as (n, steps, features); a short one repeats its last step."""
        last = self.lengths[rows, None] - 1
        return self.steps[self.starts[rows, None] + np.minimum(np.arange(last.max() + 1), last)]


@dataclass(frozen=True)
class Standardiser:
    """The mean and deviation along axis 1: of each column, or of each channel of images."""

    mean: Array
    deviation: Array

    @classmethod
    def learn(cls, values: Array) -> Self:
        others = (0, *range(2, values.ndim))
        low = values.min(others, keepdims=True)[0].astype(np.float64)
        span = values.max(others, keepdims=True)[0] - low
        unit = np.where(span > 0, span, 1)  # in which no square overflows or vanishes
        sums = np.zeros((2, *low.shape))
        for block in row_blocks(len(values), max(1, _BLOCK_VALUES // values[0].size)):
            shares = (values[block] - low) / unit
            sums += [power.sum(others, keepdims=True)[0] for power in (shares, shares**2)]
        mean, square = sums / (values.size / values.shape[1])
        return cls(low + unit * mean, unit * np.sqrt(square - mean**2))

    def apply(self, values: Array) -> Array:
        """Standard float32 values. What never varied in training stays 0."""
        standard = (values - self.mean) / np.where(self.deviation > 0, self.deviation, np.inf)
        return standard.clip(-_FURTHEST, _FURTHEST, out=standard).astype(np.float32)

    def undo(self, standard: Array) -> Array:
        return standard * self.deviation + self.mean
