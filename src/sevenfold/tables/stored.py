"""Reading the cells of new rows as the types that a model has stored."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice
from sevenfold.tables.cells import Cells
from sevenfold.tables.dates import (
    as_datetimes,
    read_dates,
    seconds_of_datetimes,
    seconds_of_numbers,
)
from sevenfold.tables.frames import untyped_frame, with_plain_times
from sevenfold.tables.inference import ambiguity
from sevenfold.tables.names import find_column
from sevenfold.tables.numbers import NumberReadings, read_numbers, read_plain_numbers
from sevenfold.tables.readings import Readings, agreed

_TRUTH = {"true": 1.0, "false": 0.0}
_MANY_CELLS = 1_000


def _numbers(cells: Cells, unit: str) -> NumberReadings:
    """Numbers, but not those in another unit than the stored one, if there is one."""
    numbers = read_numbers(cells)
    for other in set(numbers.units) - {"", unit} if unit else ():
        numbers.first[numbers.units == other] = numbers.second[numbers.units == other] = np.nan
    for index in np.flatnonzero(~numbers.readable):
        numbers.first[index] = numbers.second[index] = _TRUTH.get(cells.folded[index], np.nan)
    return numbers


def _dates(cells: Cells) -> Readings:
    dates = read_dates(cells)
    rest = np.flatnonzero(cells.filled & ~dates.readable)
    if len(rest):
        numbers = Cells(cells.values[rest])
        seconds = seconds_of_numbers(read_numbers(numbers).under(None))
        dates.first[rest] = dates.second[rest] = numbers.spread(seconds, np.nan)
    return dates


class StoredReader:
    """Reads columns of one frame as numbers or dates. `add` them all, then ask for `values`.

    A cell with two readings is decided by the first of these that has an answer: the option
    given for the file, the rest of its column, the other columns, the range of the training
    values, and the convention of the training table.
    """

    def __init__(self, frame: pd.DataFrame, decimal: str | None, dates: str | None) -> None:
        self.frame = frame
        self.trained = {"decimal": decimal, "dates": dates}
        self.evidence: dict[str, set[str]] = {"decimal": set(), "dates": set()}
        self.ready: dict[str, Array] = {}
        self.pending: dict[str, tuple[Cells, Readings]] = {}

    def pooled(self, positions: Array) -> tuple[Array, Array]:
        """Many number columns read as one: the values, and which columns need no second look."""
        block = self.frame.take(positions, axis=1).to_numpy(dtype=object)
        if block.size >= _MANY_CELLS:
            plain = read_plain_numbers(block.ravel(), self.frame.attrs.get("decimal"))
            if plain is not None:
                return plain.reshape(block.shape), np.ones(len(positions), dtype=bool)
        cells = Cells(block.ravel(order="F"))
        numbers = read_numbers(cells)
        self.evidence["decimal"] |= numbers.evidence()
        choice = self.frame.attrs.get("decimal") or agreed(self.evidence["decimal"])
        doubtful = (cells.filled & ~numbers.readable) | (numbers.ambiguous & (choice is None))
        values = cells.spread(numbers.under(choice), np.nan).reshape(block.shape, order="F")
        clear = cells.spread(~doubtful, True).reshape(block.shape, order="F")
        return values, np.logical_and.reduce(clear, axis=0)

    def add(self, name: str, column: pd.Series, type_: str, unit: str = "") -> None:
        """Take in a column whose stored type is "number" or "date"."""
        column = with_plain_times(column)
        if type_ == "date" and column.dtype.kind == "M":
            self.ready[name] = seconds_of_datetimes(column)
            return
        cells = Cells(column)
        readings = _numbers(cells, unit) if type_ == "number" else _dates(cells)
        self.pending[name] = cells, readings
        self.evidence[readings.option] |= readings.evidence()

    def values(self, name: str, usual: Iterable[float] = (-np.inf, np.inf)) -> tuple[Array, Array]:
        """Each row's number or seconds since 1970, and which rows hold something unreadable."""
        if name in self.ready:
            return self.ready[name], np.zeros(len(self.frame), dtype=bool)
        cells, readings = self.pending[name]
        option = readings.option
        choice = self.frame.attrs.get(option) or agreed(readings.evidence())
        choice = choice or agreed(self.evidence[option])
        values = readings.under(choice or self.trained[option])
        in_doubt = readings.ambiguous & (choice is None)
        if isinstance(readings, NumberReadings) and in_doubt.any():
            if self.trained[option] != ",":
                in_doubt &= readings.commas
            low, high = usual
            first, second = ((low <= v) & (v <= high) for v in (readings.first, readings.second))
            decided = in_doubt & (first != second)
            values[decided] = np.where(first, readings.first, readings.second)[decided]
            in_doubt &= ~decided
        if in_doubt.any() and self.trained[option] is None:
            raise ambiguity(self.frame, name, cells, readings)
        return cells.spread(values, np.nan), cells.spread(cells.filled & np.isnan(values), False)


def read_as(
    X: Any, name: str, type_: str, *, decimal: str | None = None, dates: str | None = None
) -> Array:
    """One column of untyped rows as float64 ("number") or datetime64 ("date").

    Cells that cannot be read become gaps. `decimal` and `dates` are the conventions to fall
    back on where the rows themselves do not show one.
    """
    check_choice("type_", type_, ("number", "date"))
    frame, names = untyped_frame(X)
    name = find_column(names, name)
    reader = StoredReader(frame, decimal, dates)
    reader.add(name, frame.iloc[:, names.index(name)], type_)
    values = reader.values(name)[0]
    return as_datetimes(values) if type_ == "date" else np.where(np.isinf(values), np.nan, values)
