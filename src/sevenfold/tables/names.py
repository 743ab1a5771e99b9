"""What columns and rows are called."""

import difflib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.tables.cells import as_text, keys, quoted, tidy

_NAMES_LISTED = 8


@lru_cache(maxsize=4)
def default_names(count: int) -> tuple[str, ...]:
    """The names of columns that have none."""
    return tuple(f"x{position}" for position in range(count))


def _label_text(label: Any) -> str:
    if isinstance(label, tuple):
        return " ".join(map(_label_text, label))
    return "" if label is None else as_text(label)


def unique_names(labels: Iterable[Any]) -> list[str]:
    """Tidy text names. A blank one is named for its position, and a second "a" becomes "a_2"."""
    texts = tidy([label if type(label) is str else _label_text(label) for label in labels])
    names = [" ".join(text.split()) or f"x{position}" for position, text in enumerate(texts)]
    taken = set(names)
    if len(taken) == len(names):
        return names
    copies: dict[str, int] = {}
    for position, name in enumerate(names):
        if name in copies:
            while names[position] in taken:
                copies[name] += 1
                names[position] = f"{name}_{copies[name]}"
            taken.add(names[position])
        copies.setdefault(name, 1)
    return names


def _name_keys(names: Sequence[str]) -> list[str]:
    return [key.replace("_", " ") for key in keys(names)]


def locate(names: Sequence[str], wanted: Sequence[str]) -> list[int | None]:
    """Where each wanted name is: as spelled, or else the only one in another case or spacing."""
    exact = {name: position for position, name in enumerate(names)}
    found = [exact.get(name) for name in wanted]
    if None not in found:
        return found
    loose: dict[str, int | None] = {}
    claimed = set(found)
    for position, key in enumerate(_name_keys(names)):
        if position not in claimed:
            loose[key] = None if key in loose else position
    return [
        loose.get(key) if position is None else position
        for position, key in zip(found, _name_keys(wanted), strict=True)
    ]


def listed(names: Sequence[Any]) -> str:
    """The first few names, quoted, for a message."""
    more = len(names) - _NAMES_LISTED
    return ", ".join(map(quoted, names[:_NAMES_LISTED])) + (f" and {more} more" * (more > 0))


def suggestion(name: str, names: Sequence[str]) -> str:
    """The end of a message about a name that is not among `names`."""
    by_key = dict(zip(keys(names), names, strict=True))
    near = difflib.get_close_matches(keys([name])[0], by_key, n=1, cutoff=0.7)
    return f"did you mean {quoted(by_key[near[0]])}?" if near else f"it has {listed(names)}"


def find_column(table: pd.DataFrame | Sequence[str], name: Any) -> str:
    """The column that `name` means, whatever its letter case; a near miss gets a suggestion."""
    names = list(table.columns if isinstance(table, pd.DataFrame) else table)
    wanted = unique_names([name])
    position = locate(names, wanted)[0] if name != "" else None
    if position is None:
        raise InputError(f"The table has no column {quoted(name)}; {suggestion(str(name), names)}")
    return names[position]


def note_row_numbers(frame: pd.DataFrame, numbers: pd.Index) -> None:
    """Record the ascending numbers that the rows of `frame` have in their file."""
    unbroken = numbers[-1] - numbers[0] == len(numbers) - 1
    jumps = np.flatnonzero(np.diff(numbers[:1] if unbroken else numbers, prepend=-1) != 1)
    # Pairs of position and number, as text because pandas copies `attrs` deeply all the time.
    pairs = np.column_stack([jumps, numbers[jumps]]).ravel().tolist()
    frame.attrs["row_numbers"] = " ".join(map(str, pairs))


def _is_from_file(frame: pd.DataFrame) -> bool:
    return "row_numbers" in frame.attrs and frame.index.dtype.kind == "i"


def row_numbers(frame: pd.DataFrame, positions: Any = None) -> Array:
    """The numbers that a spreadsheet shows for these rows, or for all; without a file, from 1."""
    positions = np.arange(len(frame)) if positions is None else positions
    if not _is_from_file(frame):
        return np.asarray(positions) + 1
    labels = frame.index.to_numpy()[positions]
    jumps, numbers = np.array(frame.attrs["row_numbers"].split(), dtype=np.int64).reshape(-1, 2).T
    run = np.searchsorted(jumps, labels, side="right") - 1
    return numbers[run] + labels - jumps[run]


def row_label(frame: pd.DataFrame, position: int) -> str:
    """A row as its user knows it: by its number in the file, or else by its index."""
    if _is_from_file(frame):
        return f"row {row_numbers(frame, position)}"
    label = frame.index[position]
    return f"row {quoted(label) if isinstance(label, str) else label}"
