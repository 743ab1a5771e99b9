"""Taking some of the rows."""

from typing import Any

import numpy as np

from sevenfold.core.types import Array


def sampled(n_rows: int, most: int, rng: np.random.Generator) -> Array:
    """The ascending positions of at most `most` rows drawn at random."""
    return np.arange(n_rows) if n_rows <= most else np.sort(rng.choice(n_rows, most, replace=False))


def take_rows(X: Any, rows: Array | None) -> Any:
    """Some rows of an array, sparse matrix, frame or list; all of them for None."""
    if rows is None:
        return X
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]
