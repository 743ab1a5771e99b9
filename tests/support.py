"""Data and assertions that the tests of several packages share."""

import numpy as np
from sklearn.base import is_classifier

from sevenfold.core.paths import refit_path


def blobs(n_rows=120, n_features=4, n_classes=3, distance=2.0, seed=0):
    """Gaussian classes of equal size whose centres lie about `distance` from the origin."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(n_classes, n_features)) * distance / np.sqrt(n_features)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    return centres[y] + rng.normal(size=(n_rows, n_features)), y


def curve(n_rows=120, n_features=4, noise=0.3, seed=0):
    """A smooth target with a linear and a non-linear part."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    return X, 2 * X[:, 0] + np.sin(2 * X[:, -1]) + noise * rng.normal(size=n_rows)


def angle(first, second):
    """Degrees between two directions, precise even where they nearly agree."""
    first, second = first / np.linalg.norm(first), second / np.linalg.norm(second)
    return np.degrees(2 * np.arcsin(np.linalg.norm(first - second) / 2))


def assert_path_contract(estimator, grid, data=None, atol=1e-6):
    """Entry i of the path equals a fresh fit with the parameters `grid[i]`."""
    X, y = data or (blobs() if is_classifier(estimator) else curve())
    cut = len(y) * 3 // 4
    arguments = X[:cut], y[:cut], X[cut:], grid
    for scores in (False, True):
        path = estimator.predict_path(*arguments, scores=scores)
        refits = refit_path(estimator, *arguments, scores=scores)
        for entry, ours, refit in zip(grid, path, refits, strict=True):
            if refit.dtype.kind == "f":
                np.testing.assert_allclose(ours, refit, atol=atol, err_msg=str(entry))
            else:
                np.testing.assert_array_equal(ours, refit, err_msg=str(entry))
    assert not hasattr(estimator, "n_features_in_")
