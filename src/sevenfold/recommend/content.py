"""Recommendations from what is known about the items."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from sevenfold.core.errors import InputError
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_fitted, check_number, generator, kernel_ready
from sevenfold.recommend.algebra import regress_rows
from sevenfold.recommend.base import Recommender
from sevenfold.recommend.choices import fit_choices
from sevenfold.recommend.factors import ITEM_BIAS, fit_factors, paired_products, standardised
from sevenfold.recommend.ids import UNKNOWN, Identifiers
from sevenfold.recommend.ratings import RatingMatrix, rating_values, with_values
from sevenfold.recommend.variational import Regressions
from sevenfold.tables.cells import quoted

_SWEEPS = 30


class ContentRecommender(Recommender):
    """A linear regression for each user on the features of the items that they have rated.

    It can rate and recommend an item that nobody has rated, and `infer_features` works the other
    way round: from known users' ratings of a new item to its features.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The ridge penalty that draws each user's intercept and weights towards those of one
        regression on everybody's ratings; features are standardised for it. "auto" learns a
        penalty for each feature, and a bias for what the features leave unsaid about each item.
        0 is least squares on the user's ratings alone.
    n_choice_factors, rating_weight, random_state, n_jobs
        As in `CollaborativeRecommender`, whose way of ordering a list this shares. An item that
        nobody has rated has the average chance of being picked.

    Attributes
    ----------
    users_, items_ : ndarray
        The known ids, in the order of the rows below.
    coef_ : ndarray of shape (n_users, n_item_features)
    intercept_ : ndarray of shape (n_users,)
    item_features_ : ndarray of shape (n_items, n_item_features)
    item_biases_ : ndarray of shape (n_items,)
        Added to the regressions; zero unless `alpha` is "auto".
    mean_, scale_ : float
        The mean and the deviation of the ratings.
    weights_ : ndarray of shape (n_users + 1, n_item_features + 2)
        The intercept, the coefficients and a one. The last row is for unknown users.
    design_ : ndarray of shape (n_items + 1, n_item_features + 2)
        A one, the features and the bias. The last row is the average item, for unknown ones.
    ratings_, choices_ : records
        The training ratings and the model of picks.

    Examples
    --------
    >>> films = {"Amelie": [0.9], "Heat": [0.1], "Up": [0.6], "Rocky": [0.3], "Carol": [1.0]}
    >>> pairs = [("Ana", "Amelie"), ("Ana", "Heat"), ("Ana", "Rocky")]
    >>> model = ContentRecommender(alpha=0).fit(pairs, [5, 1, 2], films)
    >>> model.recommend("Ana"), model.predict([("Ana", "Up")]).round(2).tolist()
    (['Carol', 'Up'], [3.5])
    """

    def __init__(
        self,
        alpha: float | Literal["auto"] = "auto",
        *,
        n_choice_factors: int = 64,
        rating_weight: float = 0.5,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.n_choice_factors = n_choice_factors
        self.rating_weight = rating_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, pairs: Any, ratings: Any, item_features: Any) -> Self:
        """Learn from rows of user and item, a rating for each, and numbers that describe items.

        `item_features` is a data frame indexed by item, a dictionary from item to numbers, or a
        matrix whose row i describes item i. A repeated pair counts once, with its mean rating.
        """
        if self.alpha != "auto":
            check_number("alpha", self.alpha, at_least=0)
        items, features = _catalogue(item_features)
        self.ratings_ = _on_catalogue(self._read(pairs, ratings), items)
        matrix, rng = self.ratings_.sparse, generator(self.random_state)
        self.mean_, self.scale_ = standardised(matrix)[1:]
        counts = np.bincount(matrix.indices, minlength=len(items))
        centre = counts @ features / matrix.nnz
        spread = np.sqrt(counts @ (features - centre) ** 2 / matrix.nnz)
        spread[np.ptp(features[counts > 0], axis=0) == 0] = np.inf
        design = np.column_stack([np.ones(len(items)), (features - centre) / spread])
        with thread_budget(self.n_jobs):
            weights, biases = self._regressions(matrix, design, counts, rng)
            self.choices_ = fit_choices(matrix, self.n_choice_factors, rng)
        weights[:, 1:] /= spread
        weights[:, 0] -= weights[:, 1:] @ centre
        self.weights_ = np.column_stack([weights, np.ones(len(weights))])
        self.design_ = np.column_stack(
            [np.ones(len(items) + 1), np.vstack([features, centre]), biases]
        )
        self.n_features_in_ = 2
        return self

    def _regressions(
        self, matrix: csr_array, design: Array, counts: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The users' weights on a standardised design and the items' biases; a newcomer's last."""
        totals = np.bincount(matrix.indices, matrix.data - self.mean_, len(design))
        common = np.linalg.solve(
            design.T * counts @ design + np.eye(design.shape[1]), totals @ design
        )
        common[0] += self.mean_
        biases = np.zeros(len(design) + 1)
        if self.alpha == 0:
            return np.vstack([regress_rows(matrix, design, None), common]), biases
        left = with_values(matrix, matrix.data - (design @ common)[matrix.indices])
        if self.alpha == "auto":
            biases = _item_biases(left, rng)
            left.data -= biases[left.indices]
            standard = with_values(left, (left.data / self.scale_).astype(np.float32))
            penalties = _learn_penalties(standard, design)
        else:
            penalties = np.full(design.shape[1], float(self.alpha))
        return np.vstack([common + regress_rows(left, design, penalties), common]), biases

    def infer_features(
        self, ratings: Mapping[Any, float] | pd.Series, bounds: tuple[Any, Any] | None = None
    ) -> Array:
        """The features of a new item that best explain known users' ratings of it.

        `ratings` maps users to ratings. `bounds` is the lowest and the highest value allowed,
        for all features or for each. What the ratings leave open stays near the average item's.
        """
        from scipy.optimize import lsq_linear

        check_fitted(self)
        raters = list(ratings.keys())
        values = rating_values([ratings[user] for user in raters], len(raters))
        users = self.ratings_.users.find(raters)
        if UNKNOWN in users:
            raise InputError(
                f"The user {quoted(raters[users.argmin()])} has no ratings in the model"
            )
        weights, average = self.weights_[users], self.design_[-1, 1:-1]
        surprises = values - weights @ self.design_[-1]
        low, high = (-np.inf, np.inf) if bounds is None else bounds
        if not np.all(np.less(low, high)):
            raise InputError(f"bounds must be a lower and a higher value, not {bounds!r}")
        limits = low - average, high - average
        change = lsq_linear(weights[:, 1:-1], surprises, limits, method="bvls").x
        return np.clip(average + change, low, high)

    def _predict(self, users: Array, items: Array) -> Array:
        return paired_products(self.weights_, self.design_, users, items)

    def _liking(self, user: int) -> Array:
        return (self.design_[:-1] @ self.weights_[user] - self.mean_) / self.scale_

    @property
    def coef_(self) -> Array:
        return self.weights_[:-1, 1:-1]

    @property
    def intercept_(self) -> Array:
        return self.weights_[:-1, 0]

    @property
    def item_features_(self) -> Array:
        return self.design_[:-1, 1:-1]

    @property
    def item_biases_(self) -> Array:
        return self.design_[:-1, -1]


def _item_biases(matrix: csr_array, rng: np.random.Generator) -> Array:
    """Each item's bias, and last a new item's. Those without ratings get the average."""
    fitted = fit_factors(matrix, 0, _SWEEPS, rng)[0]
    biases = fitted.scale * fitted.items[:, ITEM_BIAS].astype(np.float64)
    rated = np.bincount(matrix.indices, minlength=len(biases)) > 0
    return np.where(rated, biases, biases[rated].mean())


def _learn_penalties(matrix: csr_array, design: Array) -> Array:
    """For each column of the design, the noise over the variance of its weight among users."""
    users, noise = Regressions(matrix, design.shape[1], bias=0), 0.5
    users.priors[1:] /= design.shape[1]
    design = kernel_ready(design, np.float32)
    certain = np.zeros_like(design)
    for _ in range(_SWEEPS):
        noise = users.improve(design, certain, noise)
        users.learn_priors()
    return noise / users.priors


def _catalogue(item_features: Any) -> tuple[Identifiers, Array]:
    """The described items and their features."""
    if issparse(item_features):
        item_features = item_features.toarray()
    try:
        if isinstance(item_features, Mapping):
            ids, rows = list(item_features), list(item_features.values())
            features = np.array(rows, np.float64)
        else:
            frame = pd.DataFrame(item_features)
            ids, features = frame.index, frame.to_numpy(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"item_features must hold a row of numbers an item: {error}") from error
    if features.size == 0:
        raise InputError("item_features is empty")
    features = features.reshape(len(features), -1)
    items, codes = Identifiers.learn(ids, "item of item_features")
    if len(items) < len(codes):
        twice = items.values[np.bincount(codes).argmax()]
        raise InputError(f"item_features has more than one row for the item {quoted(twice)}")
    for row in np.flatnonzero(~np.isfinite(features).all(axis=1))[:1]:
        raise InputError(f"item_features has a gap or infinity for {quoted(items.values[row])}")
    return items, features


def _on_catalogue(ratings: RatingMatrix, items: Identifiers) -> RatingMatrix:
    """The same ratings, with items numbered as in the catalogue."""
    places = items.find(ratings.items.values).astype(np.int32)
    if UNKNOWN in places:
        lacking = ratings.items.values[places.argmin()]
        raise InputError(f"item_features has no row for the rated item {quoted(lacking)}")
    return RatingMatrix(ratings.users, items, ratings.starts, places[ratings.rated], ratings.values)
