"""The tables that `recommend` reads. Ids are taken as typed, so "aB" and "Ab" stay apart."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.wording import counted
from sevenfold.recommend.columns import UnclearColumnError, find_roles, named_for, usable
from sevenfold.recommend.ids import Identifiers
from sevenfold.tables import find_column, read_as, row_label
from sevenfold.tables.cells import Cells, quoted
from sevenfold.tables.names import locate

_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")  # pandas adds .0 to a column with gaps


@dataclass
class RatingFile:
    """The usable rows of a table of ratings, the column of each role, and what was noticed."""

    pairs: pd.DataFrame
    ratings: Array | None
    columns: dict[str, str]
    notes: list[str]


def read_ratings(chunks: Iterator[pd.DataFrame], given: Mapping[str, str | None]) -> RatingFile:
    """Read pieces from `read_chunks`. `given` has the column, or None, for each role."""
    first = next(chunks)
    columns = _rating_columns(list(first.columns), dict(given))
    ids: dict[str, list[pd.Categorical]] = {columns["user"]: [], columns["item"]: []}
    values, n_rows = [], 0
    for chunk in itertools.chain([first], chunks):
        rated = _numbers(chunk, columns["rating"]) if "rating" in columns else np.ones(len(chunk))
        typed = {name: _as_typed(chunk[name]) for name in ids}
        whole = np.logical_and.reduce([~np.isnan(rated), *(c.codes >= 0 for c in typed.values())])
        for name, column in typed.items():
            ids[name].append(column[whole])
        values.append(rated[whole])
        n_rows += len(chunk)
    pairs = pd.DataFrame({name: _united(pieces) for name, pieces in ids.items()})
    notes = list(chunk.attrs.get("notes", []))
    if gaps := n_rows - len(pairs):
        notes.append(f"Left out {counted(gaps, 'row')} without a user, an item or a rating.")
    if "rating" not in columns:
        notes.append("There is no column of ratings, so each row counts as one pick.")
    ratings = np.concatenate(values) if "rating" in columns else None
    return RatingFile(pairs, ratings, columns, notes)


def _rating_columns(names: list[str], given: dict[str, str | None]) -> dict[str, str]:
    if len(names) < 2:
        raise InputError(
            "The table needs a column of users and one of items; it has only one. "
            "Fields must be parted by one character: name it with --separator, or replace a '::'"
        )
    rating = given["rating"]
    only_pairs = len(usable(names)) == 2 and not named_for("rating", names)
    if only_pairs if rating is None else rating.lower() == "none":
        del given["rating"]
    try:
        return find_roles(names, given)
    except UnclearColumnError as error:
        option = f"--{error.role}-column COL" + " (or none)" * (error.role == "rating")
        raise InputError(f"{error}; say which with {option}. A row is one rating") from error


def _numbers(chunk: pd.DataFrame, name: str) -> Array:
    values = read_as(chunk, name, "number")
    gaps = np.flatnonzero(np.isnan(values))
    cells = Cells(chunk[name].iloc[gaps])
    if len(gaps) and cells.filled.any():
        row = gaps[cells.first_row(cells.filled)]
        raise InputError(
            f"The rating {quoted(chunk[name].iloc[row])} in column {quoted(name)}, "
            f"{row_label(chunk, row)}, is not a number"
        )
    return values


def _as_typed(column: pd.Series) -> pd.Categorical:
    """The cells as tidy text, with a gap for an empty one."""
    cells = Cells(column)
    codes, texts = pd.factorize(pd.Index([text or None for text in cells.texts], dtype=object))
    return pd.Categorical.from_codes(cells.spread(codes, -1), texts)


def _united(pieces: list[pd.Categorical]) -> pd.Categorical | Array:
    """One column, of whole numbers if that loses nothing."""
    column = union_categoricals(pieces)
    if all(map(_WHOLE_NUMBER.fullmatch, column.categories)):
        numbers = [int(text.removesuffix(".0")) for text in column.categories]
        return np.array(numbers, np.int64)[column.codes]
    return column


def read_titles(
    table: pd.DataFrame, items: Identifiers, item_column: str, title_column: str | None
) -> Array:
    """The title of each of `items`, or "" if the table has none for it."""
    names = list(table.columns)
    if len(names) < 2:
        raise InputError("The table of --items has one column; it needs the items and their titles")
    named = [names[at] for at in locate(names, [item_column, "id"]) if at is not None]
    for key in (*named, named_for("item", names) or names[0], names[0]):
        places = items.find_typed(table[key])
        if (places >= 0).any():
            break
    else:
        raise InputError(
            f"The table of --items has none of the rated items; put their ids first, "
            f"or in a column named {quoted(item_column)}"
        )
    others = [name for name in names if name != key]
    title = find_column(names, title_column) if title_column else named_for("title", others)
    cells = Cells(table[title or others[0]])
    titles = np.full(len(items) + 1, "", dtype=object)  # the last takes the unrated items
    titles[places] = cells.spread(np.array(cells.texts, dtype=object), "")
    return titles[:-1]
