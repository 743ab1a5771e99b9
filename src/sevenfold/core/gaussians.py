"""Log-densities of several Gaussians at once."""

import numpy as np

from sevenfold.core.jit import reduction
from sevenfold.core.state import require
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready

_BLOCK_ENTRIES = 2**17


@reduction
def _fill_log_densities(
    places: Array, centres: Array, precisions: Array, heights: Array, out: Array
) -> None:
    n_gaussians, n_variants, n_axes = precisions.shape
    for gaussian in range(n_gaussians):
        own = np.uintp(min(gaussian, places.shape[1] - 1))
        for variant in range(n_variants):
            for row in range(len(places)):
                total = 0.0
                for axis in range(n_axes):
                    gap = places[row, own, axis] - centres[gaussian, axis]
                    total += gap * gap * precisions[gaussian, variant, axis]
                out[variant, row, gaussian] = heights[gaussian, variant] - total / 2


class Gaussians:
    """Gaussians that are prepared once and then asked about many blocks of rows.

    The rows of each Gaussian's `axes` decorrelate it and preserve volume; None stands for the
    features themselves. `variances` (Gaussians, variants, axes) holds one or more sets of
    variances along them. `log_weights` is added to each Gaussian's log-density.
    """

    def __init__(
        self, means: Array, axes: Array | None, variances: Array, log_weights: Array
    ) -> None:
        n_gaussians, n_axes = means.shape
        require(variances.ndim == 3 and variances.shape[::2] == means.shape, "a covariance")
        require(log_weights.shape == (n_gaussians,), "a weight")
        self.origin, self.axes = means.sum(axis=0) / n_gaussians, None
        if axes is not None:
            self.axes = axes.reshape(means.size, n_axes).T
            means = (axes @ (means - self.origin)[:, :, None]).reshape(means.shape)
        self.centres, self.precisions = kernel_ready(means), kernel_ready(1 / variances)
        self.heights = kernel_ready(
            log_weights[:, None] - 0.5 * np.log(2 * np.pi * variances).sum(axis=2)
        )

    def log_densities(self, X: Array) -> Array:
        """An array (variants, rows, Gaussians) for one block of kernel-ready rows."""
        n_gaussians, n_variants, n_axes = self.precisions.shape
        if self.axes is None:
            places = X.reshape(len(X), 1, n_axes)
        else:
            places = ((X - self.origin) @ self.axes).reshape(len(X), n_gaussians, n_axes)
        out = np.empty((n_variants, len(X), n_gaussians))
        _fill_log_densities(places, self.centres, self.precisions, self.heights, out)
        return out


def density_blocks(n_rows: int, means: Array, full: bool) -> list[slice]:
    """Blocks of rows that stay in the cache, yet fill a product with `full` covariances."""
    n_gaussians, n_features = means.shape
    width = n_gaussians * (n_features + 1) if full else n_features + 4 * n_gaussians
    return row_blocks(n_rows, max(_BLOCK_ENTRIES // width, 512 if full else 16))
