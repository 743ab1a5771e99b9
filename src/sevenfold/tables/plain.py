"""A second look at a file's plain numbers: some are integers, and some are dates."""

import re
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.core.types import Array
from sevenfold.tables.dates import as_datetimes, seconds_of_numbers
from sevenfold.tables.frames import column_types, dtype_kinds, number_block, with_columns
from sevenfold.tables.names import listed

_ROWS_GLANCED = 64
_DATE_NAME = re.compile(
    r"(?i:(.*[\W_])?(date|datum|fecha|дата|dt|timestamp)([\W_].*)?)"
    r"|.*[a-z]Date([A-Z].*)?|Date[A-Z].*|.*(日期|日付|날짜)"
    r"|(?i:day|week|month|period|when|datetime|tag|jour|.*[a-z][ _](at|on))"
)
_SERIAL_DATES = 20_000, 60_000  # 1954 to 2064
_COMPACT_DATES = 1900_01_01, 2100_12_31


def whole_if_possible(values: Array) -> Array:
    """Floats as integers if every one of them is whole."""
    glance = values[:_ROWS_GLANCED]
    if len(values) and (glance == np.floor(glance)).all() and np.abs(values).max() < 2**53:
        whole = values.astype(np.int64)
        return whole if (whole == values).all() else values
    return values


def _as_dates(name: str, values: Array) -> Array | None:
    """20240131 is a date if many such numbers all are; 45322 only under a name that says so."""
    known = values[~np.isnan(values)]
    low, high = _COMPACT_DATES if known[0] > _SERIAL_DATES[1] else _SERIAL_DATES
    if known.min() < low or known.max() > high:
        return None
    is_evident = low == _COMPACT_DATES[0] and len(np.unique(known // 100)) > 3
    if not (is_evident or _DATE_NAME.fullmatch(name)):
        return None
    seconds = seconds_of_numbers(values)
    return as_datetimes(seconds) if np.count_nonzero(~np.isnan(seconds)) == len(known) else None


def refine_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Make the type of a number column independent of blank rows, of 12.0, and of date formats."""
    numbers = np.flatnonzero([type_ == "number" for type_ in column_types(table)])
    bare = pd.DataFrame(table, copy=False)
    glance = number_block(bare.iloc[:_ROWS_GLANCED], numbers)
    changed: dict[str, Any] = {}
    whole = (glance == np.floor(glance)).all(axis=0) & (dtype_kinds(bare)[numbers] == "f")
    for at in numbers[whole]:
        changed[bare.columns[at]] = whole_if_possible(bare.iloc[:, at].to_numpy())
    dated = []
    for at in numbers[np.fmin.reduce(glance, axis=0) >= _SERIAL_DATES[0]]:
        name = bare.columns[at]
        if (dates := _as_dates(name, bare.iloc[:, at].to_numpy(np.float64))) is not None:
            changed[name] = dates
            dated.append(name)
    refined = with_columns(bare, changed)
    refined.attrs = table.attrs
    if dated:
        refined.attrs["notes"].append(f"Read the numbers in {listed(dated)} as dates.")
    return refined
