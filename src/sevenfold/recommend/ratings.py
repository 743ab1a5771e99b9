"""Ratings as they are given, and as a sparse matrix of users by items."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.types import Array
from sevenfold.recommend.ids import Identifiers
from sevenfold.tables.frames import untyped_frame


def pair_frame(pairs: Any) -> pd.DataFrame:
    """The column of users and the column of items."""
    frame = untyped_frame(pairs)[0]
    if frame.shape[1] != 2:
        raise InputError(f"pairs must have two columns, user and item, not {frame.shape[1]}")
    return frame


def rating_values(ratings: Any, n_pairs: int) -> Array:
    """One finite float64 a pair; ones if there are no ratings."""
    if n_pairs == 0:
        raise InputError("There are no ratings to learn from")
    try:
        values = np.ones(n_pairs) if ratings is None else np.asarray(ratings, np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"ratings must be numbers: {error}") from error
    if len(values) != n_pairs:
        raise InputError(f"There are {n_pairs:,} pairs but {len(values):,} ratings")
    if not (finite := np.isfinite(values)).all():
        row = finite.argmin()
        raise InputError(f"The rating in row {row}, counting from 0, is {values[row]}")
    return values


def averaged(users: Array, items: Array, values: Array, shape: tuple[int, int]) -> csr_array:
    """The matrix of these ratings, with the mean for a repeated pair. Zeros are stored too."""
    matrix = csr_array((values, (users, items)), shape=shape)
    if matrix.nnz < len(values):
        matrix.data /= csr_array((np.ones(len(values)), (users, items)), shape=shape).data
    return matrix


def with_values(matrix: csr_array, values: Array) -> csr_array:
    """The same pairs with other values."""
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


@dataclass(frozen=True)
class RatingMatrix:
    """Who rated what: user u gave `values[starts[u]:starts[u + 1]]` to the same run of `rated`."""

    users: Identifiers
    items: Identifiers
    starts: Array
    rated: Array
    values: Array

    @classmethod
    def of(cls, users: Identifiers, items: Identifiers, matrix: csr_array) -> "RatingMatrix":
        starts, rated = matrix.indptr.astype(np.int32), np.asarray(matrix.indices, np.int32)
        return cls(users, items, starts, rated, matrix.data)

    @classmethod
    def learn(cls, pairs: pd.DataFrame, ratings: Any) -> "RatingMatrix":
        """From a frame of `pair_frame` and its ratings."""
        values = rating_values(ratings, len(pairs))
        users, user_codes = Identifiers.learn(pairs.iloc[:, 0], "user")
        items, item_codes = Identifiers.learn(pairs.iloc[:, 1], "item")
        shape = len(users), len(items)
        return cls.of(users, items, averaged(user_codes, item_codes, values, shape))

    @property
    def sparse(self) -> csr_array:
        shape = len(self.users), len(self.items)
        return csr_array((self.values, self.rated, self.starts), shape=shape)

    @property
    def is_varied(self) -> bool:
        """Whether the ratings say more than which pairs occurred."""
        return bool(self.values.min() < self.values.max())

    def rated_by(self, user: int) -> Array:
        """The positions of the items that a user has rated; none for an unknown user."""
        return (
            self.rated[self.starts[user] : self.starts[user + 1]] if user >= 0 else self.rated[:0]
        )

    def updated(self, new: "RatingMatrix") -> tuple["RatingMatrix", Array]:
        """With the ratings that `new` has of known items, and the positions of its users."""
        users = self.users.extended(new.users)
        changed, n_items = users.find(new.users.values), len(self.items)
        added, old = new.sparse.tocoo(), self.sparse.tocoo()
        items = self.items.find(new.items.values)[added.col]
        known = items >= 0
        rows, items = changed[added.row[known]], items[known]
        kept = ~np.isin(old.row.astype(np.int64) * n_items + old.col, rows * n_items + items)
        parts = (old.row, rows), (old.col, items), (old.data, added.data[known])
        rows, items, values = (np.concatenate([before[kept], after]) for before, after in parts)
        matrix = averaged(rows, items, values, (len(users), n_items))
        return RatingMatrix.of(users, self.items, matrix), changed

    def check_state(self) -> None:
        """Refuse ratings from a damaged model file: SciPy trusts these indices."""
        require(all(isinstance(ids, Identifiers) for ids in (self.users, self.items)), "the ids")
        require_array(self.starts, "the ratings", np.int32, len(self.users) + 1)
        require(self.starts[0] == 0 and (self.starts[:-1] <= self.starts[1:]).all(), "the ratings")
        require_array(self.rated, "the ratings", np.int32, self.starts[-1])
        require_array(self.values, "the ratings", np.float64, self.starts[-1])
        require_indices(self.rated, "the ratings", len(self.items))
