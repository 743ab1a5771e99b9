"""How a family sees the inputs and the target. Each view is learnt from training rows alone."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from sevenfold.auto import relevance
from sevenfold.auto.sample import Sample
from sevenfold.core.state import require
from sevenfold.core.types import Array
from sevenfold.tables.encoding import DenseEncoder


@dataclass(frozen=True)
class Sight:
    """What a family wants to see.

    `dense` inputs are standardised, with indicators for categories and gaps, and with long tails
    shortened if `unskew`. `focus` scales them by their relevance. With a `distance`, two rows
    lie about one apart by that measure. `unskew_target` shortens the target's tail too. With
    `detrend` the estimator learns only what a plane through the dense inputs leaves.
    """

    dense: bool = True
    unskew: bool = True
    focus: Literal["correlation", "gradients", "directions"] | None = None
    distance: Literal["euclidean", "manhattan"] | None = None
    unskew_target: bool = False
    detrend: bool = False


@dataclass(frozen=True)
class InputView:
    """`stretch` is a weight for each encoded feature, or a matrix to multiply the rows by."""

    encoder: DenseEncoder | None
    stretch: Array | None

    @classmethod
    def learn(cls, sight: Sight, sample: Sample) -> tuple[Self, Array]:
        """The view, and the training rows as it shows them."""
        if not sight.dense:
            return cls(None, None), sample.matrix
        encoder = DenseEncoder.learn(sample.matrix, sample.categorical, unskew=sight.unskew)
        dense = encoder.transform(sample.matrix)
        if sight.focus is None and sight.distance is None:
            return cls(encoder, None), dense
        if sight.focus is None:
            stretch = np.ones(dense.shape[1])
        elif sight.focus == "correlation":
            stretch = relevance.by_correlation(dense, sample)
        else:
            stretch = relevance.by_gradients(dense, sample, mixing=sight.focus == "directions")
        stretch *= relevance.unit_factor(dense, stretch, sight.distance)
        return cls(encoder, stretch), _single(relevance.stretched(dense, stretch))

    def transform(self, matrix: Array) -> Array:
        if self.encoder is None:
            return matrix
        dense = self.encoder.transform(matrix)
        return dense if self.stretch is None else _single(relevance.stretched(dense, self.stretch))

    def check_state(self) -> None:
        require(isinstance(self.encoder, DenseEncoder | None), "a member's encoder")
        require(isinstance(self.stretch, np.ndarray | None), "a member's feature weights")


def _single(rows: Array) -> Array:
    return rows.astype(np.float32)  # halves the cost of distances and factorisations


@dataclass(frozen=True)
class TargetView:
    """A numeric target, standardised; after `asinh((y - origin) / reach)` if `reach` is set.

    `most` bounds the standardised predictions before that is undone, lest they explode.
    """

    centre: float
    scale: float
    origin: float = 0.0
    reach: float = 0.0
    most: float = np.inf

    @classmethod
    def learn(cls, sight: Sight, y: Array) -> tuple[Self, Array]:
        """The view, and the training target as it shows it."""
        origin = float(y.min())
        reach = float(y.mean() - origin) / 3 if sight.unskew_target else 0.0
        bent = cls(0.0, 1.0, origin, reach).transform(y)
        view = cls(float(bent.mean()), float(bent.std()) or 1.0, origin, reach)
        seen = view.transform(y)
        return replace(view, most=float(seen.max()) + 0.5), seen

    def transform(self, y: Array) -> Array:
        bent = np.arcsinh((y - self.origin) / self.reach) if self.reach else y
        return (bent - self.centre) / self.scale

    def restore(self, seen: Array) -> Array:
        if self.reach == 0:
            return seen * self.scale + self.centre
        bent = seen.clip(-self.most - 3, self.most) * self.scale + self.centre
        return np.sinh(bent) * self.reach + self.origin
