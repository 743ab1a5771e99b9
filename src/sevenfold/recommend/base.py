"""What both recommenders do once they can score a user's items."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags

from sevenfold.core.state import require
from sevenfold.core.types import Array
from sevenfold.core.validation import check_fitted, check_number
from sevenfold.recommend.choices import ChoiceFactors
from sevenfold.recommend.columns import find_roles
from sevenfold.recommend.ids import UNKNOWN
from sevenfold.recommend.ratings import RatingMatrix, pair_frame
from sevenfold.tables import find_column

# In deviations of the ratings. A few enormous values, as among play counts, must not fill a list.
_STRONGEST_LIKING = 3.0


def best_items(scores: Array, rated: Array, n: int) -> Array:
    """The positions of the `n` highest scores outside `rated`; of equal ones, the first."""
    costs = -scores
    costs[rated] = np.inf
    n = min(n, len(scores) - len(rated))
    close = np.flatnonzero(costs <= np.partition(costs, n - 1)[n - 1])
    return close[np.argsort(costs[close], kind="stable")[:n]]


class Recommender(RegressorMixin, BaseEstimator, ABC):
    """A regressor on pairs of user and item that also draws up lists.

    The items with the highest predicted ratings are mostly obscure ones. So a list is ordered by
    the chance that its user picks an item, raised or lowered by the predicted rating.
    """

    n_choice_factors: int
    rating_weight: float
    ratings_: RatingMatrix
    choices_: ChoiceFactors

    @abstractmethod
    def _predict(self, users: Array, items: Array) -> Array:
        """The ratings of pairs of positions, which may be UNKNOWN."""

    @abstractmethod
    def _liking(self, user: int) -> Array:
        """A user's predicted rating of every item, in deviations from the mean rating."""

    def _read(self, pairs: Any, ratings: Any) -> RatingMatrix:
        check_number("n_choice_factors", self.n_choice_factors, at_least=0, whole=True)
        check_number("rating_weight", self.rating_weight, at_least=0, at_most=1000)
        frame = pair_frame(pairs)
        matrix = RatingMatrix.learn(frame, ratings)
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(pairs, "columns") and all(isinstance(name, str) for name in frame.columns):
            self.feature_names_in_ = frame.columns.to_numpy(dtype=object)
        return matrix

    def _in_order(self, pairs: Any) -> pd.DataFrame:
        """New pairs, by name if they have the columns of training."""
        check_fitted(self)
        frame = pair_frame(pairs)
        swapped = list(frame.columns)[::-1] == list(getattr(self, "feature_names_in_", []))
        return frame.iloc[:, ::-1] if swapped else frame

    @property
    def users_(self) -> Array:
        """The ids of the known users."""
        return self.ratings_.users.values

    @property
    def items_(self) -> Array:
        """The ids of the known items."""
        return self.ratings_.items.values

    def predict(self, pairs: Any) -> Array:
        """The expected rating for each row of user and item, known or not."""
        frame = self._in_order(pairs)
        users = self.ratings_.users.find(frame.iloc[:, 0])
        return self._predict(users, self.ratings_.items.find(frame.iloc[:, 1]))

    def recommend(self, user: Any, n: int = 10) -> list[Any]:
        """The ids of up to `n` items that `user` has not rated, best first.

        An unknown user gets the list that suits people in general.
        """
        check_fitted(self)
        check_number("n", n, at_least=0, whole=True)
        (position,) = self.ratings_.users.find([user])
        return self.items_[self.list_at(position, n)[0]].tolist()

    def list_at(self, user: int, n: int) -> tuple[Array, Array]:
        """The list of `users_[user]` (-1: a newcomer) as positions in `items_`, and its ratings."""
        history = self.ratings_.rated_by(user)
        liking = self._liking(user).clip(-_STRONGEST_LIKING, _STRONGEST_LIKING)
        scores = np.log(self.choices_.chances(history)) + self.rating_weight * liking
        best = best_items(scores, history, n)
        return best, self._predict(np.full(len(best), user), best)

    def answer_columns(self, rows: pd.DataFrame) -> dict[str, Array]:
        """The predictions for a table whose cells are as typed, and which of its ids are new."""
        if hasattr(self, "feature_names_in_"):
            user, item = (find_column(rows, name) for name in self.feature_names_in_)
        else:
            user, item = find_roles(list(rows.columns), {"user": None, "item": None}).values()
        users = self.ratings_.users.find_typed(rows[user])
        items = self.ratings_.items.find_typed(rows[item])
        remarks = np.array(["", "unknown user", "unknown item", "unknown user and item"], object)
        unusual = remarks[(users == UNKNOWN) + 2 * (items == UNKNOWN)]
        return {"prediction": self._predict(users, items), "unusual": unusual}

    def describe(self) -> dict[str, str]:
        """What the model has learnt from, for people."""
        values = self.ratings_.values
        return {
            "Users": f"{len(self.users_):,}",
            "Items": f"{len(self.items_):,}",
            "Ratings": f"{len(values):,}, from {values.min():g} to {values.max():g}",
        }

    def check_state(self) -> None:
        """Refuse a model from a damaged file."""
        require(isinstance(self.ratings_, RatingMatrix), "the ratings")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # the two columns hold ids, not measurements
        return tags
