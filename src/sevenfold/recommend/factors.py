"""Ratings as a mean, a bias of the user, a bias of the item and a product of their factors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array, csr_array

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
_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 50_000
_FINAL_SWEEPS = 10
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
    trust: float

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
        vectors[:, FIRST_FACTOR:] *= self.trust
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
    """Learn the biases, and factors as far as they prove their worth. Also gives the sweeps made.

    Where ratings are skewed, as clicks are, a few outliers pass for factors. So the result is the
    blend of the models with and without factors that best predicts some held-out ratings.
    """
    standard, mean, scale = standardised(matrix)
    plain = final = _Alternation(standard)
    sweeps, trust = plain.settle(max_iter), 1.0
    if n_factors and standard.data.any():
        training, held_out = _held_out(standard, rng)
        rich = _Alternation(training)
        rich.settle(_BIAS_SWEEPS)
        before = rich.predict(held_out)
        rich.add_factors(n_factors, rng)
        sweeps = rich.settle(max_iter)
        change, miss = rich.predict(held_out) - before, held_out.data - before
        # The ones are a prior of full trust, for tables too small to say.
        trust = float(np.clip((change @ miss + 1) / (change @ change + 1), 0, 1))
        if trust > 0 and len(rich.users.priors) > FIRST_FACTOR:
            rich.users.learn_from(plain.users.matrix)
            rich.items.learn_from(plain.items.matrix)
            rich.settle(_FINAL_SWEEPS)
            rich.blend(plain, trust)
            final = rich
    fitted = RatingFactors(
        mean,
        scale,
        float(matrix.data.min()),
        float(matrix.data.max()),
        _with_unknown(final.users),
        _with_unknown(final.items),
        final.items.variances,
        final.noise / final.users.priors,
        final.users.trend,
        trust,
    )
    return fitted, sweeps


class _Alternation:
    """The users' and the items' regressions, each side on the other's vectors, and the noise."""

    def __init__(self, matrix: csr_array) -> None:
        self.users = Regressions(matrix, FIRST_FACTOR, USER_BIAS, ITEM_BIAS)
        self.items = Regressions(matrix.T.tocsr(), FIRST_FACTOR, ITEM_BIAS, USER_BIAS)
        self.noise = 0.5

    def predict(self, pairs: coo_array) -> Array:
        return paired_products(self.users.means, self.items.means, pairs.row, pairs.col)

    def settle(self, most: int) -> int:
        """Sweep until the noise settles, dropping idle factors. Gives the sweeps made."""
        for sweeps in range(1, most + 1):
            before, self.noise = self.noise, self._sweep()
            useful = self.users.priors * self.items.priors > _NEGLIGIBLE_FACTOR * self.noise
            useful[:FIRST_FACTOR] = True
            if not useful.all():
                self.users.keep(np.flatnonzero(useful))
                self.items.keep(np.flatnonzero(useful))
            elif abs(self.noise - before) < _TOLERANCE * self.noise:
                return sweeps
        return most

    def add_factors(self, most: int, rng: np.random.Generator) -> None:
        """Start the items' factors along the main directions of what the biases leave."""
        users, items, matrix = self.users, self.items, self.users.matrix
        n_users, n_items = matrix.shape
        user_counts, item_counts = np.diff(matrix.indptr), np.diff(items.matrix.indptr)
        left = matrix.data - np.repeat(users.means[:, USER_BIAS], user_counts)
        left -= items.means[matrix.indices, ITEM_BIAS]
        # Or else each direction would be little more than one keen user or one popular item.
        user_scales, item_scales = (
            ((counts + counts.mean()) ** -0.5).astype(np.float32)
            for counts in (user_counts, item_counts)
        )
        left *= np.repeat(user_scales, user_counts) * item_scales[matrix.indices]
        start = rng.standard_normal((n_items, min(most, n_items)), np.float32)
        blocks = user_blocks(with_values(matrix, left), rng)
        directions = leading_directions(blocks, start, _START_ROUNDS)[1] * item_scales[:, None]
        prior = (self.noise / max(1, directions.shape[1])) ** 0.5
        directions *= np.sqrt(prior * matrix.nnz / (item_counts @ np.square(directions)))
        items.append(directions, prior)
        users.append(np.zeros((n_users, directions.shape[1]), np.float32), prior)
        # Factors that have not yet found their direction would be dropped as noise.
        self.noise *= _WARM_UP_NOISE
        for _ in range(_WARM_UP_SWEEPS):
            self._sweep()

    def blend(self, plain: "_Alternation", trust: float) -> None:
        """Become `trust` times this model, plus the rest times one without factors."""
        self.users.means[:, FIRST_FACTOR:] *= trust
        for own, other in (self.users, plain.users), (self.items, plain.items):
            biases = own.means[:, own.bias]
            biases += (1 - trust) * (other.means[:, own.bias] - biases)
            own.trend += (1 - trust) * (other.trend - own.trend)

    def _sweep(self) -> float:
        """Improve each side in turn, and give the new estimate of the noise variance."""
        users, items = self.users, self.items
        users.improve(items.means, items.variances, self.noise)
        noise = items.improve(users.means, users.variances, self.noise)
        users.learn_priors()
        items.learn_priors()
        return noise


def _held_out(matrix: csr_array, rng: np.random.Generator) -> tuple[csr_array, coo_array]:
    """The matrix without some of its ratings, and those."""
    size = min(int(_HELD_OUT_SHARE * matrix.nnz), _MOST_HELD_OUT)
    held = np.sort(rng.choice(matrix.nnz, size, replace=False))
    rows = np.searchsorted(matrix.indptr, held, side="right") - 1
    starts = matrix.indptr - np.searchsorted(held, matrix.indptr).astype(matrix.indptr.dtype)
    rest = np.delete(matrix.data, held), np.delete(matrix.indices, held), starts
    chosen = matrix.data[held], (rows, matrix.indices[held])
    return csr_array(rest, shape=matrix.shape), coo_array(chosen, shape=matrix.shape)


def _with_unknown(side: Regressions) -> Array:
    """The vectors, and a last one that is expected of a newcomer."""
    unknown = np.zeros(side.means.shape[1], np.float32)
    unknown[side.bias], unknown[side.constant] = side.trend[0], 1
    return np.vstack([side.means, unknown])
