"""Named members as nested parameters, and their fits on all rows and on the folds."""

from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier

from sevenfold.core.errors import InputError
from sevenfold.core.rows import take_rows
from sevenfold.core.types import Array


class NamedMembers(BaseEstimator):
    """Makes `name` and `name__parameter` of each pair in `estimators` a parameter."""

    estimators: Any

    def _named(self) -> dict[str, Any]:
        """The members by name; none while `estimators` is malformed, which `fit` reports."""
        pairs = self.estimators if isinstance(self.estimators, list | tuple) else []
        return dict(pairs) if all(map(_is_pair, pairs)) else {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep)
        for name, member in self._named().items() if deep else ():
            params[name] = member
            if hasattr(member, "get_params"):
                params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.estimators = params.pop("estimators", self.estimators)
        if params.keys() & self._named().keys():
            self.estimators = [(name, params.pop(name, old)) for name, old in self.estimators]
        return super().set_params(**params)

    def _checked_members(self) -> dict[str, Any]:
        """The members other than "drop", once they are known to be usable."""
        named = self._named()
        members = {name: member for name, member in named.items() if member != "drop"}
        if not members or len(named) != len(self.estimators):
            raise InputError("estimators must be a list of (name, estimator) with distinct names")
        for name, member in members.items():
            if "__" in name or name in self.get_params(deep=False):
                raise InputError(f"a member cannot be named {name!r}, which reads as a parameter")
            if not hasattr(member, "fit") or is_classifier(member) != is_classifier(self):
                kind = "classifier" if is_classifier(self) else "regressor"
                raise InputError(f"the member {name!r} is not a {kind}")
        return members


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[0], str)


def fit_member(
    member: Any, X: Any, y: Array, rows: Array | None, row_params: Mapping[str, Array]
) -> Any:
    """A fresh copy of `member`, fitted to a fold's training rows or, for None, to all rows."""
    y = take_rows(y, rows)
    if rows is not None and is_classifier(member) and (y == y[0]).all():
        member = DummyClassifier()  # the only row of the other class is being tested
    params = {name: take_rows(value, rows) for name, value in row_params.items()}
    return clone(member).fit(take_rows(X, rows), y, **params)
