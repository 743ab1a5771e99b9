"""A date that is spread over several columns, such as a year and a month."""

import numpy as np
import pandas as pd

from sevenfold.auto.checks.naming import name_words
from sevenfold.core.types import Array
from sevenfold.tables import find_column, label_key
from sevenfold.tables.dates import DAY, MONTHS, as_datetimes, midnight

_UNITS = {
    "year": "year yr jahr",
    "month": "month mon mnth monat",
    "quarter": "quarter qtr quartal",
    "week": "week wk woche",
    "day": "day tag",
    "hour": "hour hr stunde",
}
_CHAINS = ("year", "month", "day", "hour"), ("year", "week"), ("year", "quarter")
_UNIT_OF_WORD = {word: unit for unit, words in _UNITS.items() for word in words.split()}
# The lowest value, and the range of the highest: a "day" that ends at 7 is a weekday.
_RANGES = {
    "year": (1500, 1500, 2200),
    "month": (1, 2, 12),
    "quarter": (1, 2, 4),
    "week": (0, 7, 53),
    "day": (1, 8, 31),
    "hour": (0, 1, 24),
}


def find_split_date(frame: pd.DataFrame) -> dict[str, str]:
    """The column of each unit, from the year downwards; empty if the table has no such date.

    >>> find_split_date(pd.DataFrame({"SaleMonth": ["Dec", "Jan"], "SaleYear": [2020, 2021]}))
    {'year': 'SaleYear', 'month': 'SaleMonth'}
    """
    by_stem: dict[tuple[str, ...], dict[str, str]] = {}
    for name in frame.columns:
        words = name_words(name)
        for word in _UNIT_OF_WORD.keys() & words:
            stem = tuple(other for other in words if other != word)
            by_stem.setdefault(stem, {}).setdefault(_UNIT_OF_WORD[word], name)
    for named in by_stem.values():
        for units in _CHAINS:
            parts = {}
            for unit in units:
                if unit not in named or not _is_in_range(unit, frame[named[unit]]):
                    break
                parts[unit] = named[unit]
            if len(parts) > 1:
                return parts
    return {}


def are_date_parts(parts: object) -> bool:
    """Whether `find_split_date` could have given this."""
    if not isinstance(parts, dict) or not all(isinstance(name, str) for name in parts.values()):
        return False
    return len(parts) != 1 and any(set(parts) == set(units[: len(parts)]) for units in _CHAINS)


def _numbers(column: pd.Series) -> Array:
    """Whole numbers, names of months or Q1 to Q4 as float64; anything else is NaN."""
    codes, cells = pd.factorize(column)
    texts = [label_key(cell).removeprefix("q") for cell in cells]
    numbers = [float(text) if text.isdecimal() else MONTHS.get(text, np.nan) for text in texts]
    return np.array([*numbers, np.nan])[codes]


def _is_in_range(unit: str, column: pd.Series) -> bool:
    lowest, least_top, highest = _RANGES[unit]
    if not 0 < column.nunique() <= highest - lowest + 1:
        return False
    numbers = _numbers(column.dropna())
    return bool(numbers.min() >= lowest and least_top <= numbers.max() <= highest)


def joined_seconds(frame: pd.DataFrame, parts: dict[str, str]) -> Array:
    """Each row's date in seconds since 1970; NaN if a part is missing or there is no such day."""
    found = {unit: _numbers(frame[find_column(frame, name)]) for unit, name in parts.items()}
    if "week" in found:
        fourth = _midnight(found["year"], 1, 4) / DAY  # lies in the first ISO week
        return DAY * (fourth - (fourth + 3) % 7 + 7 * (found["week"] - 1))  # day 0 is a Thursday
    month = found["month"] if "month" in found else 3 * found["quarter"] - 2
    return _midnight(found["year"], month, found.get("day", 1)) + 3600 * found.get("hour", 0)


def _midnight(*date: Array | int) -> Array:
    return midnight(*(np.nan_to_num(part).clip(0, 9999).astype(np.int64) for part in date))


def split_again(seconds: Array, parts: dict[str, str]) -> pd.DataFrame:
    """The inverse of `joined_seconds`."""
    dates = pd.DatetimeIndex(as_datetimes(seconds))
    calendar = dates.isocalendar().reset_index(drop=True) if "week" in parts else dates
    return pd.DataFrame({name: getattr(calendar, unit) for unit, name in parts.items()})
