"""A first fit that follows the majority of the rows, however bad the others' inputs or targets."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from sevenfold.core.types import Array
from sevenfold.linear.robust_losses import pull_weights

_RANDOM_STARTS = 200
_RANDOM_START_WORK = 4e4  # starts times the cube of the number of weights
_ROWS_TO_JUDGE_STARTS = 200
_MOST_REFINEMENTS = 8
_RIVAL_REFINEMENTS = 3
_SETTLED = 0.85  # a refinement that leaves this share of the squared residuals is the last
_BREAKDOWN_WIDTH = 2.3  # in median residuals: Tukey's loss then resists half of the rows


def majority_fit(
    inputs: Array, y: Array, is_continuous: Array, alpha: Array, rng: np.random.Generator
) -> Array:
    """The weights for `inputs`, which are robustly standardised and end with any ones.

    Several guesses at the sound rows are refined side by side, while they disagree on which rows
    are bad. The one that leaves the smallest residuals on just over half of the rows wins.
    """
    n_rows, width = inputs.shape
    majority = min(n_rows - 1, (n_rows + width) // 2)
    ridge = alpha + 1e-9
    rows = np.column_stack((inputs, y))

    def fits(weights: Array) -> Array:
        products = np.array([_weighted_products(rows, each) for each in weights])
        return _solutions(products[:, :-1, :-1], products[:, :-1, -1], ridge)

    def judged(candidates: Array) -> tuple[Array, Array]:
        residuals = y - candidates @ inputs.T
        if inputs[0, -1]:  # move each plane to where its residuals crowd
            middles = _crowded_halves(residuals.T, majority)[0]
            candidates[:, -1] += middles
            residuals -= middles[:, None]
        sizes = np.abs(residuals)
        return sizes, np.partition(sizes, majority, axis=1)[:, : majority + 1]

    continuous = inputs[:, : len(is_continuous)][:, is_continuous]
    together = np.column_stack((continuous, y))
    distances = _extremes(continuous, majority), _core_distances(together, majority)
    guesses = [np.ones(n_rows)]
    surest = min(majority, max(majority // 2, 3 * width))  # fewer rows let in fewer bad ones
    guesses += [each <= np.partition(each, surest)[surest] for each in distances]
    candidates = fits(np.array(guesses))
    if n_rows > 2 * width and (count := int(_RANDOM_START_WORK / width**3)) >= 10:
        exact = _best_exact_fits(inputs, y, min(count, _RANDOM_STARTS), rng)
        candidates = np.vstack((candidates, exact))
    before = np.inf
    for refinement in range(_MOST_REFINEMENTS):
        sizes, smallest = judged(candidates)
        widths = _BREAKDOWN_WIDTH * smallest[:, -1:] + 1e-12
        squares = np.einsum("ij,ij->i", smallest, smallest)
        best = squares.argmin()
        if len(candidates) > 1:
            kept = _rivals(sizes / widths[best], best) & (refinement < _RIVAL_REFINEMENTS)
            kept[best] = True
            sizes, widths = sizes[kept], widths[kept]
        if len(sizes) == 1 and squares[best] > _SETTLED * before:
            return candidates[best]
        candidates, before = fits(pull_weights("tukey", sizes, widths)), squares[best]
    return candidates[0]


def _rivals(sizes: Array, best: int) -> Array:
    """The fits that rely on a row that the best rejects, or the reverse. `sizes` are in widths."""
    near, far = sizes < 1, sizes > 2
    return ((near & far[best]) | (far & near[best])).any(axis=1)


def _weighted_products(rows: Array, weights: Array) -> Array:
    used = np.flatnonzero(weights)
    chosen = rows.take(used, axis=0)
    chosen *= np.sqrt(weights[used])[:, None]
    return chosen.T @ chosen


def _solutions(products: Array, right_sides: Array, ridge: Array | float) -> Array:
    """Solve a stack of normal equations, which may be singular. Overwrites `products`."""
    diagonals = np.einsum("kii->ki", products)
    diagonals += ridge + 1e-12 * diagonals
    return np.linalg.solve(products, right_sides[:, :, None])[:, :, 0]


def _crowded_halves(columns: Array, majority: int) -> tuple[Array, Array]:
    """The middle and the length of each column's shortest range that holds a majority."""
    ordered = np.sort(columns, axis=0)
    lengths = ordered[majority:] - ordered[: len(ordered) - majority]
    shortest = lengths.argmin(axis=0), np.arange(columns.shape[1])
    return ordered[shortest] + lengths[shortest] / 2, lengths[shortest]


def _extremes(columns: Array, majority: int) -> Array:
    """How far each row's oddest value lies from the most crowded half of its column."""
    middles, lengths = _crowded_halves(columns, majority)
    return (np.abs(columns - middles) / (lengths + 1e-12)).max(axis=1, initial=0.0)


def _core_distances(columns: Array, majority: int) -> Array:
    """How far each row lies from the core of the cloud, allowing for the core's shape."""
    distances = np.einsum("ij,ij->i", columns, columns)
    for _ in range(2 if 0 < 2 * columns.shape[1] < majority else 0):
        core = columns[np.argpartition(distances, majority)[: majority + 1]]
        distances = mahalanobis(columns, core)
    return distances


def mahalanobis(rows: Array, cloud: Array) -> Array:
    """The squared distances of rows from a cloud of robustly standardised rows."""
    centre = cloud.sum(axis=0) / len(cloud)
    cloud, rows = cloud - centre, rows - centre
    covariance = cloud.T @ cloud / len(cloud)
    whitening = dtrtri(dpotrf(covariance + np.diag(1e-9 * (1 + covariance.diagonal())))[0])[0]
    whitened = rows @ whitening
    return np.vecdot(whitened, whitened)


def _best_exact_fits(inputs: Array, y: Array, count: int, rng: np.random.Generator) -> Array:
    """Of planes through randomly chosen rows, the two with the smallest median residual."""
    width = inputs.shape[1]
    chosen = rng.integers(len(y), size=(count, width))
    rows = inputs[chosen]
    planes = _solutions(rows.mT @ rows, (rows.mT @ y[chosen, None])[:, :, 0], 1e-9)
    judges = rng.permutation(len(y))[:_ROWS_TO_JUDGE_STARTS]
    sizes = np.abs(planes @ inputs[judges].T - y[judges])
    middle = (len(judges) + width) // 2
    return planes[np.argsort(np.partition(sizes, middle, axis=1)[:, middle])[:2]]
