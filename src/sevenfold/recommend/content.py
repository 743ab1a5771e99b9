"""Recommendations from what is known about the items."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from sevenfold.core.errors import InputError
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array
from sevenfold.core.validation import check_fitted, check_number, kernel_ready
from sevenfold.recommend.algebra import regress_rows
from sevenfold.recommend.base import Recommender
from sevenfold.recommend.factors import paired_products, standardised
from sevenfold.recommend.ids import UNKNOWN, Identifiers
from sevenfold.recommend.ratings import RatingMatrix, rating_values, with_values
from sevenfold.recommend.variational import Regressions
from sevenfold.tables.cells import quoted

_SWEEPS = 30


class ContentRecommender(Recommender):
    """A linear regression for each user on the features of the items that they have rated.

    It can recommend an item that nobody has rated, and `infer_features` works the other way
    round: from known users' ratings of a new item to its features.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The ridge penalty that draws each user's intercept and weights towards those of one
        regression on everybody's ratings; features are standardised for it. "auto" learns a
        penalty for each feature from the ratings. 0 is least squares on the user's ratings alone.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    users_, items_ : ndarray
        The known ids, in the order of the rows below.
    coef_ : ndarray of shape (n_users, n_item_features)
    intercept_ : ndarray of shape (n_users,)
    item_features_ : ndarray of shape (n_items, n_item_features)
    weights_ : ndarray of shape (n_users + 1, 1 + n_item_features)
        Intercepts and coefficients. The last row is the common regression, for unknown users.
    design_ : ndarray of shape (n_items + 1, 1 + n_item_features)
        A one and the features. The last row is the average item, for unknown items.
    ratings_ : record
        The training ratings.

    Examples
    --------
    >>> films = {"Amelie": [0.9], "Heat": [0.1], "Up": [0.6], "Rocky": [0.3], "Carol": [1.0]}
    >>> pairs = [("Ana", "Amelie"), ("Ana", "Heat"), ("Ana", "Rocky")]
    >>> model = ContentRecommender(alpha=0).fit(pairs, [5, 1, 2], films)
    >>> model.recommend("Ana"), model.predict([("Ana", "Up")]).round(2).tolist()
    (['Carol', 'Up'], [3.5])
    """

    def __init__(
        self, alpha: float | Literal["auto"] = "auto", *, n_jobs: int | None = None
    ) -> None:
        self.alpha = alpha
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
        matrix = self.ratings_.sparse
        counts = np.bincount(matrix.indices, minlength=len(items))
        centre = counts @ features / matrix.nnz
        spread = np.sqrt(counts @ (features - centre) ** 2 / matrix.nnz)
        spread[np.ptp(features[counts > 0], axis=0) == 0] = np.inf
        design = np.column_stack([np.ones(len(items)), (features - centre) / spread])
        with thread_budget(self.n_jobs):
            weights = self._regressions(matrix, design, counts)
        weights[:, 1:] /= spread
        weights[:, 0] -= weights[:, 1:] @ centre
        self.weights_ = weights
        self.design_ = np.column_stack([np.ones(len(items) + 1), np.vstack([features, centre])])
        self.n_features_in_ = 2
        return self

    def _regressions(self, matrix: csr_array, design: Array, counts: Array) -> Array:
        """The weights on a standardised design of each user, and last of everybody."""
        standard, mean, scale = standardised(matrix)
        totals = np.bincount(matrix.indices, matrix.data - mean, len(design))
        common = np.linalg.solve(
            design.T * counts @ design + np.eye(design.shape[1]), totals @ design
        )
        common[0] += mean
        if self.alpha == 0:
            return np.vstack([regress_rows(matrix, design, None), common])
        left = with_values(matrix, matrix.data - (design @ common)[matrix.indices])
        if self.alpha == "auto":
            standard.data[:] = left.data / scale
            penalties = _learn_penalties(standard, design)
        else:
            penalties = np.full(design.shape[1], float(self.alpha))
        return np.vstack([common + regress_rows(left, design, penalties), common])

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
        weights, average = self.weights_[users], self.design_[-1]
        low, high = (-np.inf, np.inf) if bounds is None else bounds
        if not np.all(np.less(low, high)):
            raise InputError(f"bounds must be a lower and a higher value, not {bounds!r}")
        limits = low - average[1:], high - average[1:]
        change = lsq_linear(weights[:, 1:], values - weights @ average, limits, method="bvls").x
        return np.clip(average[1:] + change, low, high)

    def _predict(self, users: Array, items: Array) -> Array:
        return paired_products(self.weights_, self.design_, users, items)

    def _item_scores(self, user: int) -> Array:
        return self.design_[:-1] @ self.weights_[user]

    @property
    def coef_(self) -> Array:
        return self.weights_[:-1, 1:]

    @property
    def intercept_(self) -> Array:
        return self.weights_[:-1, 0]

    @property
    def item_features_(self) -> Array:
        return self.design_[:-1, 1:]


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
