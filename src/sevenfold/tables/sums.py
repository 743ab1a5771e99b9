"""A last row that adds up the others, whatever it is called."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from sevenfold.core.types import Array
from sevenfold.tables.cells import Cells
from sevenfold.tables.inference import read_column
from sevenfold.tables.names import row_label
from sevenfold.tables.numbers import NumberReadings, read_numbers

_COLUMNS_SUMMED = 20
_COLUMNS_EXAMINED = 200
_ROWS_COMPARED = 50
_FEWEST_TERMS = 4


def ends_in_sums(last: pd.DataFrame, earlier: Callable[[], Iterable[pd.DataFrame]] = tuple) -> bool:
    """Whether the final row of `last` holds the sums of all rows above it.

    Those begin with the pieces of `earlier()`, which is called only if the row stands out.
    """
    tail = last.iloc[-_ROWS_COMPARED - 1 :, :_COLUMNS_EXAMINED]
    columns = [tail.iloc[:, at] for at in range(tail.shape[1])]
    numeric = (at for at, column in enumerate(columns) if _holds_numbers(column))
    places = list(islice(numeric, _COLUMNS_SUMMED))
    if not places or len(tail) < 2:
        return False
    numbers = partial(_numbers, places=places, decimal=last.attrs.get("decimal"))
    *recent, totals = np.nan_to_num(numbers(tail))
    # Among mixed signs, an ordinary value can equal the sum by chance.
    usual = np.abs(recent).max(axis=0) * (2 if len(recent) == _ROWS_COMPARED else 1)
    if not (abs(totals) > usual).any():
        return False
    sums, terms = np.zeros((2, len(places)))
    for pieces in (earlier(), [last.iloc[:-1]]):
        for block in map(np.nan_to_num, map(numbers, pieces)):
            sums += block.sum(axis=0)
            terms += np.count_nonzero(block, axis=0)
    stated = ~np.isnan(numbers(tail.iloc[-1:])[0])
    if not np.isclose(sums, totals, rtol=1e-4, atol=0)[stated].all():
        return False
    telling = np.count_nonzero((totals != 0) & (terms >= _FEWEST_TERMS))
    if telling == 1:
        return sum(map(_ends_in_lone_gap, columns)) >= max(1, (len(columns) - 1) // 2)
    return bool(telling)


def sums_note(rows: pd.DataFrame) -> str:
    """What to say when the last of `rows` is left out."""
    return f"Left out {row_label(rows, len(rows) - 1)}, which holds the sums of the rows above."


def without_sums(read: Callable[[], Iterator[pd.DataFrame]]) -> Iterator[pd.DataFrame]:
    """The pieces of `read()`, less a last row of sums. To be sure of one, they are read again."""
    pieces, count = read(), 0
    last = next(pieces)
    for piece in pieces:
        yield last
        last, count = piece, count + 1
    if ends_in_sums(last, lambda: islice(read(), count)):
        last.attrs["notes"].append(sums_note(last))
        last = last.iloc[:-1]
    yield last


def _holds_numbers(column: pd.Series) -> bool:
    if column.dtype != np.dtype(object):
        return column.dtype.kind in "iuf"
    return isinstance(read_column(Cells(column)), NumberReadings)


def _numbers(piece: pd.DataFrame, places: list[int], decimal: str | None) -> Array:
    def read(column: pd.Series) -> Array:
        if column.dtype.kind in "iuf":
            return column.to_numpy(np.float64, na_value=np.nan)
        cells = Cells(column)
        return cells.spread(read_numbers(cells).under(decimal), np.nan)

    values = np.column_stack([read(piece.iloc[:, at]) for at in places])
    return np.where(np.isinf(values), np.nan, values)


def _ends_in_lone_gap(column: pd.Series) -> bool:
    gaps = (column.isna() | column.isin([""])).to_numpy()
    return bool(gaps[-1] and gaps.mean() < 0.5)
