"""Ratings as a mean, a bias of the user, a bias of the item and a product of their factors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.recommend.algebra import leading_directions, regress_rows, user_blocks
from sevenfold.recommend.ratings import with_values
from sevenfold.recommend.variational import Regressions, trend_terms

# A user's vector is (bias, 1, factors...) and an item's (1, bias, factors...).
USER_BIAS, ITEM_BIAS, FIRST_FACTOR = 0, 1, 2

_BIAS_SWEEPS = 8
_START_ROUNDS = 3
_WARM_UP_SWEEPS = 15
_WARM_UP_NOISE = 1 / 16  # of what the biases leave
_NEGLIGIBLE_FACTOR = 1e-4  # of the noise variance
_TOLERANCE = 1e-4
_PAIRS_PER_BLOCK = 4096


@dataclass(frozen=True)
class RatingFactors:
    """A rating is `mean + scale * users[u] @ items[i]`, kept between `low` and `high`.

    The last row of `users` and of `items` stands for anyone unknown. The other fields are what
    a new user's regression needs.
    """

    mean: float
    scale: float
    low: float
    high: float
    users: Array
    items: Array
    item_variances: Array
    user_penalties: Array
    user_trend: Array

    def predict(self, users: Array, items: Array) -> Array:
        standard = paired_products(self.users, self.items, users, items)
        return np.clip(self.mean + self.scale * standard, self.low, self.high)

    def refitted(self, matrix: csr_array, changed: Array) -> "RatingFactors":
        """With the vectors of the `changed` rows of `matrix` solved anew, and the items held."""
        own, free = matrix[changed], np.arange(self.items.shape[1]) != ITEM_BIAS
        counts = np.diff(own.indptr)
        vectors = np.tile(self.users[-1], (len(changed), 1))
        vectors[:, USER_BIAS] = trend_terms(counts) @ self.user_trend
        expected = np.repeat(vectors[:, USER_BIAS], counts) + self.items[own.indices, ITEM_BIAS]
        surprises = with_values(own, (own.data - self.mean) / self.scale - expected)
        doubts = with_values(own, np.ones(own.nnz, np.float32)) @ self.item_variances
        penalties = self.user_penalties + doubts
        vectors[:, free] += regress_rows(surprises, self.items[:, free], penalties[:, free])
        n_new = matrix.shape[0] + 1 - len(self.users)
        users = np.vstack([self.users, np.tile(self.users[-1], (n_new, 1))])
        users[changed] = vectors
        return replace(self, users=users)


def paired_products(left: Array, right: Array, left_rows: Array, right_rows: Array) -> Array:
    """`left[a] @ right[b]` for each pair of rows, without gathering them all at once."""
    products = np.empty(len(left_rows))
    for block in row_blocks(len(products), _PAIRS_PER_BLOCK):
        products[block] = np.einsum("pf,pf->p", left[left_rows[block]], right[right_rows[block]])
    return products


def standardised(matrix: csr_array) -> tuple[csr_array, float, float]:
    """The ratings as float32 of mean 0 and variance 1, and their mean and deviation."""
    varied = matrix.data.min() < matrix.data.max()
    mean, scale = (matrix.data.mean(), matrix.data.std()) if varied else (matrix.data[0], 1)
    values = ((matrix.data - mean) / scale).astype(np.float32)
    return with_values(matrix, values), float(mean), float(scale)


def fit_factors(
    matrix: csr_array, n_factors: int, max_iter: int, rng: np.random.Generator
) -> tuple[RatingFactors, int]:
    """Learn the biases, then add factors for what they leave. Also gives the sweeps made."""
    standard, mean, scale = standardised(matrix)
    users = Regressions(standard, FIRST_FACTOR, USER_BIAS, ITEM_BIAS)
    items = Regressions(standard.T.tocsr(), FIRST_FACTOR, ITEM_BIAS, USER_BIAS)
    noise, sweeps = _alternate(users, items, 0.5, _BIAS_SWEEPS if n_factors else max_iter)
    if n_factors and standard.data.any():
        _add_factors(users, items, n_factors, noise, rng)
        # Factors that have not yet found their direction would be dropped as noise.
        for _ in range(_WARM_UP_SWEEPS):
            _sweep(users, items, _WARM_UP_NOISE * noise)
        noise, sweeps = _alternate(users, items, _WARM_UP_NOISE * noise, max_iter)
    fitted = RatingFactors(
        mean,
        scale,
        float(matrix.data.min()),
        float(matrix.data.max()),
        _with_unknown(users),
        _with_unknown(items),
        items.variances,
        noise / users.priors,
        users.trend,
    )
    return fitted, sweeps


def _sweep(users: Regressions, items: Regressions, noise: float) -> float:
    """Improve each side in turn, and give the new estimate of the noise variance."""
    users.improve(items.means, items.variances, noise)
    noise = items.improve(users.means, users.variances, noise)
    users.learn_priors()
    items.learn_priors()
    return noise


def _alternate(
    users: Regressions, items: Regressions, noise: float, most: int
) -> tuple[float, int]:
    """Sweep until the noise settles, dropping idle factors. Gives the noise and the sweeps."""
    sweeps, settled = 0, False
    while sweeps < most and not settled:
        before, noise = noise, _sweep(users, items, noise)
        useful = users.priors * items.priors > _NEGLIGIBLE_FACTOR * noise
        useful[:FIRST_FACTOR] = True
        if not useful.all():
            users.keep(np.flatnonzero(useful))
            items.keep(np.flatnonzero(useful))
        sweeps, settled = sweeps + 1, useful.all() and abs(noise - before) < _TOLERANCE * noise
    return noise, sweeps


def _add_factors(
    users: Regressions, items: Regressions, most: int, noise: float, rng: np.random.Generator
) -> None:
    """Start the items' factors along the main directions of what the biases leave."""
    matrix = users.matrix
    n_users, n_items = matrix.shape
    user_counts, item_counts = np.diff(matrix.indptr), np.diff(items.matrix.indptr)
    rows = np.repeat(np.arange(n_users, dtype=np.int32), user_counts)
    left = matrix.data - users.means[rows, USER_BIAS] - items.means[matrix.indices, ITEM_BIAS]
    # Without this, each direction would be little more than one keen user or one popular item.
    user_scales, item_scales = (
        ((counts + counts.mean()) ** -0.5).astype(np.float32)
        for counts in (user_counts, item_counts)
    )
    left *= user_scales[rows] * item_scales[matrix.indices]
    start = rng.standard_normal((n_items, min(most, n_items)), np.float32)
    blocks = user_blocks(with_values(matrix, left), rng)
    directions = leading_directions(blocks, start, _START_ROUNDS)[1] * item_scales[:, None]
    prior = (noise / max(1, directions.shape[1])) ** 0.5
    directions *= np.sqrt(prior * matrix.nnz / (item_counts @ np.square(directions)))
    items.append(directions, prior)
    users.append(np.zeros((n_users, directions.shape[1]), np.float32), prior)


def _with_unknown(side: Regressions) -> Array:
    """The vectors, and a last one that is expected of a newcomer."""
    unknown = np.zeros(side.means.shape[1], np.float32)
    unknown[side.bias], unknown[side.constant] = side.trend[0], 1
    return np.vstack([side.means, unknown])
