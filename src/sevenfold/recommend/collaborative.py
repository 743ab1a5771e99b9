"""Recommendations from everyone's ratings, without any description of the items."""

from typing import Any, Self

from sevenfold.core.errors import InputError
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, generator
from sevenfold.recommend.base import Recommender
from sevenfold.recommend.choices import fit_choices
from sevenfold.recommend.factors import FIRST_FACTOR, ITEM_BIAS, USER_BIAS, fit_factors
from sevenfold.recommend.ratings import RatingMatrix


class CollaborativeRecommender(Recommender):
    """Models of users and items learnt together, for predicted ratings and for top-N lists.

    `predict` adds the mean, a bias of the user, a bias of the item and the product of their
    factors. The penalties and the number of factors are learnt from the ratings, on any scale.

    `recommend` also learns which items go together in users' histories, and orders them by the
    chance that the user picks one, raised or lowered by its predicted rating.

    Parameters
    ----------
    n_factors : int, default=30
        The most factors for the ratings; those that the data does not support are dropped.
        With 0, `predict` uses the biases alone.
    n_choice_factors : int, default=64
        The factors for which items users pick. With 0, the chance of a pick is the item's
        popularity, which saves time if only `predict` is needed.
    rating_weight : float, default=0.5
        In a list, an item's chance is multiplied by `exp(rating_weight * z)`, where z is its
        predicted rating in standard deviations. 0 ignores the ratings; 10 all but ignores the
        chances. It can be changed after `fit`.
    max_iter : int, default=100
        The most sweeps over the ratings, besides a few that start and finish the factors.
    random_state : int, Generator or None, default=0
        For the starting directions and the users who are held out.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    users_, items_ : ndarray
        The known ids, in the order of the rows below.
    mean_ : float
        The mean rating.
    user_biases_, item_biases_ : ndarray of shape (n_users,) and (n_items,)
    user_factors_, item_factors_ : ndarray of shape (n_users, k) and (n_items, k)
        Biases and products of factors are in the ratings' units.
    n_iter_ : int
        The sweeps made.
    ratings_, factors_, choices_ : records
        The training ratings, the model of ratings and the model of picks.

    Examples
    --------
    >>> pairs = [("Ana", "Alien"), ("Ana", "Heat"), ("Bo", "Alien"), ("Bo", "Heat"), ("Cy", "Up")]
    >>> model = CollaborativeRecommender().fit(pairs, [5, 4, 5, 5, 2])
    >>> model.fold_in([("Di", "Alien")], [5]).recommend("Di", n=2)
    ['Heat', 'Up']
    """

    def __init__(
        self,
        n_factors: int = 30,
        *,
        n_choice_factors: int = 64,
        rating_weight: float = 0.5,
        max_iter: int = 100,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_factors = n_factors
        self.n_choice_factors = n_choice_factors
        self.rating_weight = rating_weight
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, pairs: Any, ratings: Any = None) -> Self:
        """Learn from rows of user and item, with ids of any type, and a rating for each.

        A repeated pair counts once, with its mean rating. Without ratings, as for purchases or
        clicks, every pair counts as 1.
        """
        check_number("n_factors", self.n_factors, at_least=0, whole=True)
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        self.ratings_ = self._read(pairs, ratings)
        matrix = self.ratings_.sparse
        for_ratings, for_choices = generator(self.random_state).spawn(2)
        with thread_budget(self.n_jobs):
            self.factors_, self.n_iter_ = fit_factors(
                matrix, self.n_factors, self.max_iter, for_ratings
            )
            self.choices_ = fit_choices(matrix, self.n_choice_factors, for_choices)
        self.n_features_in_ = 2
        return self

    def fold_in(self, pairs: Any, ratings: Any = None) -> Self:
        """Take in new users, or further ratings of known ones, without retraining.

        Only these users' answers change. A new rating replaces an earlier one of the same pair,
        and ratings of items that `fit` has not seen are left out.
        """
        new = RatingMatrix.learn(self._in_order(pairs), ratings)
        if ratings is None and self.factors_.low < self.factors_.high:
            raise InputError("The model was fitted on ratings, so fold_in needs them too")
        updated, changed = self.ratings_.updated(new)
        self.ratings_, self.factors_ = updated, self.factors_.refitted(updated.sparse, changed)
        return self

    def _predict(self, users: Array, items: Array) -> Array:
        return self.factors_.predict(users, items)

    def _liking(self, user: int) -> Array:
        return self.factors_.items[:-1] @ self.factors_.users[user]

    def describe(self) -> dict[str, str]:
        """What the model has learnt from and how large it is, for people."""
        ranks = self.factors_.items.shape[1] - FIRST_FACTOR, len(self.choices_.shares)
        return super().describe() | {"Factors": "{} for ratings, {} for picks".format(*ranks)}

    @property
    def mean_(self) -> float:
        return self.factors_.mean

    @property
    def user_biases_(self) -> Array:
        return self.factors_.scale * self.factors_.users[:-1, USER_BIAS]

    @property
    def item_biases_(self) -> Array:
        return self.factors_.scale * self.factors_.items[:-1, ITEM_BIAS]

    @property
    def user_factors_(self) -> Array:
        return self.factors_.scale * self.factors_.users[:-1, FIRST_FACTOR:]

    @property
    def item_factors_(self) -> Array:
        return self.factors_.items[:-1, FIRST_FACTOR:]
