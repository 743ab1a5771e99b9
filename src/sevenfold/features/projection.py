"""What the linear projections share."""

import math
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from sevenfold.core.state import require_array
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import predict_features

_BLOCK_ENTRIES = 2**17


class LinearProjection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Coordinates along the rows of `components_`, with `mean_` as their origin."""

    n_jobs: int | None
    n_features_in_: int
    components_: Array
    mean_: Array

    def transform(self, X: Any) -> Array:
        """Each row's coordinates."""
        # A gap or an infinity shows in the coordinates, which are fewer to look through than X.
        rows = predict_features(self, X, dtype=None, check_finite=False)
        weights = self._weights()
        if len(rows) > len(weights):
            weights = np.ascontiguousarray(weights)  # with few columns, twice as quick in BLAS
        origin, coordinates = self.mean_ @ weights, np.empty((len(rows), weights.shape[1]))

        def fill(block: slice) -> bool:
            with np.errstate(invalid="ignore"):
                part = np.matmul(rows[block], weights, out=coordinates[block], dtype=np.float64)
            part -= origin
            return math.isfinite(np.vdot(part, part))

        blocks = row_blocks(len(rows), _BLOCK_ENTRIES // rows.shape[1] + 64)
        if not all(map_threads(fill, blocks, self.n_jobs)):
            predict_features(self, X)
        return coordinates

    def check_state(self) -> None:
        """Refuse loaded state whose parts do not fit together."""
        require_array(self.components_, "components_", np.float64, None, self.n_features_in_)
        require_array(self.mean_, "mean_", np.float64, self.n_features_in_)

    def _weights(self) -> Array:
        """The matrix that turns centred rows into coordinates."""
        return self.components_.T

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)
