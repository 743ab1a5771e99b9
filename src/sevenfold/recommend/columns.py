"""Which columns of a table hold the users, the items, the ratings and the titles."""

import re
from collections.abc import Mapping, Sequence

from sevenfold.core.errors import InputError
from sevenfold.tables import find_column
from sevenfold.tables.names import default_names, listed

# The words that name each role, the more telling first.
_WORDS = {
    "user": "user uid customer member reviewer rater visitor reader viewer client person",
    "item": """item iid movie film product book isbn asin sku song track artist game anime article
        business restaurant recipe joke title""",
    "rating": "rating ratings stars star score grade overall rate vote",
    "title": "title name label",
}
_TIME = re.compile(r"(?<![a-z])(date|time|timestamp|datetime|ts)(?![a-z])|_at$", re.IGNORECASE)


class UnclearColumnError(InputError):
    """No column's name says that it holds `role`."""

    def __init__(self, role: str, names: Sequence[str]) -> None:
        super().__init__(f"Cannot tell which of the columns {listed(names)} holds the {role}")
        self.role = role


def named_for(role: str, names: Sequence[str]) -> str | None:
    """The column whose name best says that it holds `role`, if there is one."""
    words = _WORDS[role].split()
    parts = {name: re.findall(r"[a-z]+", _spaced(name).lower()) for name in names}
    joined = {"".join(found): name for name, found in reversed(parts.items())}
    for word in words:
        if name := joined.get(f"{word}id") or joined.get(word):
            return name
    # Of the name "user rating", the last word says what the column holds.
    partial = [name for name in names if parts[name] and parts[name][-1] in words]
    return partial[0] if len(partial) == 1 else None


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)


def usable(names: Sequence[str]) -> list[str]:
    """The columns that could hold ids or ratings: all but those of times."""
    return [name for name in names if not _TIME.search(_spaced(name))]


def find_roles(names: Sequence[str], given: Mapping[str, str | None]) -> dict[str, str]:
    """The column for each role of `given`: the one given, or else the one named for it.

    The other roles take the other columns in order, if there are just as many or no header.
    """
    found: dict[str, str] = {}
    for role, name in given.items():
        if name is not None:
            found[role] = find_column(names, name)
    if len(set(found.values())) < len(found):
        raise InputError(f"The {' and the '.join(found)} need different columns")
    for role in given:
        free = [name for name in names if name not in found.values()]
        if role not in found and (name := named_for(role, free)):
            found[role] = name
    free = [name for name in usable(names) if name not in found.values()]
    missing = [role for role in given if role not in found]
    nameless = tuple(names) == default_names(len(names))
    if missing and not (len(free) >= len(missing) if nameless else len(free) == len(missing)):
        raise UnclearColumnError(missing[0], names)
    found |= zip(missing, free, strict=False)
    return {role: found[role] for role in given}
