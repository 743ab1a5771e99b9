"""Networks train on standardised numbers, and keep their weights in the user's own units."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from sevenfold.core.moments import ClassMoments, Form, as_matrix, class_moments, principal_axes
from sevenfold.core.state import require_array
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, kernel_ready
from sevenfold.neural.network import Layer

_BLOCK_VALUES = 2**16
_ROUNDING = 4 * np.finfo(np.float64).eps
_DIVISORS = {True: "each", False: "common", "auto": "none"}
# Columns all of this size train well as they are, and their proportions may mean something.
_HANDY_DEVIATIONS = (0.5, 8.0)


@dataclass(frozen=True)
class NetworkScaling:
    """Centres columns, then divides by the deviation of "each", by a "common" one, or by "none".

    A constant column becomes zero. `whitening`, unless empty, is then applied as a matrix.
    """

    n_rows: int
    mean: Array
    deviation: Array
    divisor: str
    whitening: Array = field(default_factory=lambda: np.empty((0, 0)))

    @classmethod
    def learn(cls, X: Array, rows: Array | None, scale: bool | str, whiten: bool = False) -> Self:
        """The scaling of `X[rows]`, or of all rows, for an estimator's parameter `scale`."""
        check_choice("scale", scale, _DIVISORS)
        moments = _moments(X, rows, "pooled" if whiten else "diagonal")
        scaling = cls(moments.n_rows, moments.means[0], _deviation(moments), _DIVISORS[scale])
        scaling = scaling._standardising_if_needed()
        if not whiten:
            return scaling
        covariance = as_matrix(moments.pooled_scatter) / moments.n_rows
        variances, axes = principal_axes(covariance * scaling.factor * scaling.factor[:, None])
        # Directions in which the data does not vary stay as they are, so the map has an inverse.
        whitening = np.eye(X.shape[1]) + (axes.T * (variances**-0.5 - 1)) @ axes
        return replace(scaling, whitening=whitening)

    def updated(self, X: Array, rows: Array | None) -> Self:
        """The scaling of the earlier rows and these together. The whitening stays."""
        squares = self.n_rows * self.deviation**2
        earlier = ClassMoments("diagonal", np.array([self.n_rows]), self.mean[None], squares, [])
        both = earlier.merged(_moments(X, rows, "diagonal"))
        scaling = replace(self, n_rows=both.n_rows, mean=both.means[0], deviation=_deviation(both))
        # Changing the divisor upsets what has been learnt, so a small drift is no reason to.
        return scaling._standardising_if_needed(slack=8)

    def _standardising_if_needed(self, slack: float = 1) -> Self:
        if self.divisor != "none":
            return self
        sizes, (least, most) = self.deviation[self.varies], _HANDY_DEVIATIONS
        handy = sizes.size and least / slack <= sizes.min() and sizes.max() <= most * slack
        return self if handy else replace(self, divisor="each")

    @cached_property
    def varies(self) -> Array:
        return self.deviation > _ROUNDING * np.abs(self.mean)

    @cached_property
    def unit(self) -> Array:
        """What one standardised step is in each column's own units."""
        if self.divisor == "none":
            return np.ones(len(self.mean))
        if self.divisor == "each" or not self.varies.any():
            return np.where(self.varies, self.deviation, 1.0)
        return np.full(len(self.mean), np.sqrt(np.mean(self.deviation[self.varies] ** 2)))

    @cached_property
    def factor(self) -> Array:
        return self.varies / self.unit

    def transform(self, X: Array) -> Array:
        scaled = (X - self.mean) * self.factor
        return scaled @ self.whitening if self.whitening.size else scaled

    def restore(self, scaled: Array) -> Array:
        """Standardised, unwhitened rows in the columns' own units."""
        return scaled * self.unit + self.mean

    def reading_raw(self, layer: Layer) -> Layer:
        """A first layer that gives for raw inputs what `layer` gives for scaled ones."""
        matrix = self.whitening @ layer.matrix if self.whitening.size else layer.matrix
        matrix = matrix / self.unit[:, None]
        return layer._replace(matrix=matrix, biases=layer.biases - self.mean @ matrix)

    def reading_scaled(self, layer: Layer) -> Layer:
        """The inverse of `reading_raw`."""
        matrix = layer.matrix * self.unit[:, None]
        if self.whitening.size:
            matrix = np.linalg.solve(self.whitening, matrix)
        return layer._replace(matrix=matrix, biases=layer.biases + self.mean @ layer.matrix)

    def writing_raw(self, layer: Layer) -> Layer:
        """A last layer that gives raw targets where `layer` gives scaled ones."""
        unit = self.unit * self.varies
        return layer._replace(matrix=layer.matrix * unit, biases=layer.biases * unit + self.mean)

    def writing_scaled(self, layer: Layer) -> Layer:
        """The inverse of `writing_raw`."""
        biases = (layer.biases - self.mean) * self.factor
        return layer._replace(matrix=layer.matrix * self.factor, biases=biases)

    def check_state(self) -> None:
        require_array(self.mean, "the column means", np.float64, None)
        require_array(self.deviation, "the column deviations", np.float64, len(self.mean))
        side = len(self.mean) if np.size(self.whitening) else 0
        require_array(self.whitening, "the whitening", np.float64, side, side)


def _moments(X: Array, rows: Array | None, form: Form) -> ClassMoments:
    def of_block(block: slice) -> ClassMoments:
        values = kernel_ready(X[block] if rows is None else X[rows[block]])
        return class_moments(values, np.zeros(len(values), np.int64), 1, form)

    block_rows = max(_BLOCK_VALUES // X.shape[1], X.shape[1] if form == "pooled" else 128)
    blocks = row_blocks(len(X if rows is None else rows), block_rows)
    return reduce(ClassMoments.merged, map(of_block, blocks))


def _deviation(moments: ClassMoments) -> Array:
    return np.sqrt(moments.squares / moments.n_rows)
