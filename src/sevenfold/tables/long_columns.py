"""Long columns of ids, prose or time stamps, which pandas can type without listing each value."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.tables import limits
from sevenfold.tables.cells import GAPS, Cells
from sevenfold.tables.dates import read_dates
from sevenfold.tables.numbers import read_numbers

LONG = 50_000
_GAP_SPELLINGS = sorted({case(gap) for gap in GAPS for case in (str, str.upper)} | {"NaN", "Null"})
_VALUES_READ = 300


def _repeats_per_row(column: pd.Series) -> tuple[float, Cells]:
    """How many other rows share a row's value, judged by the coincidences in a sample."""
    size = 10 * math.isqrt(len(column))
    rows = np.random.default_rng(0).choice(len(column), size, replace=False, shuffle=False)
    sample = column.take(np.sort(rows))
    sample = sample[sample.notna() & (sample != "")]
    repeats = sample.duplicated().sum() * 2 * len(column) / size / max(1, len(sample))
    return (repeats if len(sample) > size / 10 else math.inf), Cells(
        sample.iloc[:: 1 + size // _VALUES_READ]
    )


def _iso_dates(column: pd.Series) -> Any:
    if column.dtype.storage == "pyarrow":
        with suppress(ValueError):  # Arrow is ten times as fast, but takes no zones or empty cells
            return column.astype("timestamp[us][pyarrow]").to_numpy(dtype="M8[us]")
    moments = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True, cache=False)
    unread = Cells(column[moments.isna()])
    return None if unread.filled.any() else moments.to_numpy(dtype="M8[us]")


def type_long_column(column: pd.Series) -> Any:
    """The column as dates or free text if it plainly is one of them; otherwise None."""
    if len(column) < LONG or not isinstance(column.dtype, pd.StringDtype):
        return None
    if column.iloc[:_VALUES_READ].nunique() < _VALUES_READ / 20:
        return None
    repeats, sample = _repeats_per_row(column)
    if repeats > 10:
        return None
    dates = read_dates(sample).readable
    if dates.mean() > 0.9 and all(text[4:5] == "-" for text in np.compress(dates, sample.texts)):
        return _iso_dates(column)
    if repeats > 0.1 or (dates | read_numbers(sample).readable).mean() > 0.25:
        return None
    if column.str.len().max() > limits.MAX_CELL_CHARACTERS:
        return None
    texts = column.str.strip().astype(pd.StringDtype(na_value=np.nan))
    gaps = texts.isin(_GAP_SPELLINGS)
    return (texts.mask(gaps) if gaps.any() else texts).array
