"""Deciding the type of each column, once, when a model is fitted."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array
from sevenfold.tables import limits
from sevenfold.tables.categories import as_category, as_free_text, is_free_text
from sevenfold.tables.cells import Cells, quoted
from sevenfold.tables.dates import DateReadings, as_datetimes, read_dates
from sevenfold.tables.frames import (
    dtype_kinds,
    number_block,
    untyped_frame,
    with_columns,
    with_plain_times,
)
from sevenfold.tables.long_columns import LONG, type_long_column
from sevenfold.tables.names import listed, row_label
from sevenfold.tables.numbers import CLOCK_UNITS, NumberReadings, is_currency, read_numbers
from sevenfold.tables.plain import whole_if_possible
from sevenfold.tables.readings import Readings, agreed

_PROBED_VALUES = 500
_NOTES_OF_A_KIND = 10
_MANY_VALUES = 10
_LETTERED = re.compile(r"\d+-?[ab]")
_NUMBER_KINDS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")


def as_frame(X: Any) -> pd.DataFrame:
    """A table in memory as a typed pandas frame with text names.

    Parameters
    ----------
    X : array, pandas or Polars frame, list of rows or dictionary of columns
        It is never changed. Text that spells numbers or dates is read as `read_table` reads it.

    Returns
    -------
    DataFrame
        Numbers are integers or floats, categories `category` or boolean, dates `datetime64` and
        free text `str`. `attrs["notes"]` lists what was merged or counted as a gap.

    Examples
    --------
    >>> as_frame([["1.5", "Red"], ["n/a", "red"], ["2", "red "]]).to_dict("list")
    {'x0': [1.5, nan, 2.0], 'x1': ['red', 'red', 'red']}
    """
    frame, names = untyped_frame(X)
    if not names:  # in the words that scikit-learn's users know
        raise InputError(
            f"Found 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    return infer_types(frame.set_axis(names, axis=1))


def _mostly(readable: Array, values: Array, cells: Cells) -> bool:
    """Whether the cells that cannot be read are strays, and not the levels of a category."""
    strays = cells.filled & ~readable
    share = cells.counts[strays].sum() / max(1, cells.counts[cells.filled].sum())
    if share <= 0.02:
        return True
    distinct = np.count_nonzero(readable)
    if distinct > _MANY_VALUES and np.count_nonzero(strays) <= 3:
        return True
    return bool(share <= 0.25 and _is_varied(readable, values, cells))


def _is_varied(readable: Array, values: Array, cells: Cells) -> bool:
    """Whether the values look like measurements rather than a few grades."""
    distinct = np.count_nonzero(readable)
    if distinct > _MANY_VALUES or distinct > cells.counts[readable].sum() / 2:
        return True
    return bool((values[readable] != np.round(values[readable])).any())


def _main_unit(numbers: NumberReadings, cells: Cells) -> str:
    with_unit = numbers.units != ""
    if not with_unit.any():
        return ""
    codes, units = pd.factorize(numbers.units[with_unit])
    return str(units[np.bincount(codes, weights=cells.counts[with_unit]).argmax()])


def _has_letters(cells: Cells, readable: Array) -> bool:
    """Whether several rows are like 207a and 207b, which makes the numbers beside them codes."""
    lettered = [at for at in np.flatnonzero(~readable) if _LETTERED.fullmatch(cells.folded[at])]
    return bool(cells.counts[lettered].sum() > 1)


def _as_numbers(cells: Cells) -> NumberReadings | None:
    numbers = read_numbers(cells)
    values, unit = numbers.under(None), _main_unit(numbers, cells)
    allowed = {""}
    if unit == "%" or is_currency(unit) or _is_varied(numbers.units == unit, values, cells):
        allowed.add(unit)
    if unit:
        other = np.array([found not in allowed for found in numbers.units], dtype=bool)
        numbers.first[other] = numbers.second[other] = np.nan
        numbers.units[other] = ""
    readable = numbers.readable
    whole = (values[readable] == np.round(values[readable])).all()
    long_codes = numbers.too_long.sum() > readable.sum() / 2
    if whole and (numbers.zero_padded.any() or long_codes or _has_letters(cells, readable)):
        return None
    return numbers if _mostly(readable, values, cells) else None


def _as_dates(cells: Cells) -> DateReadings | None:
    dates = read_dates(cells)
    return dates if _mostly(dates.readable, dates.under(None), cells) else None


def read_column(cells: Cells) -> Readings | None:
    """The column as numbers or as dates, or None if it holds words."""
    step = len(cells.values) // _PROBED_VALUES
    probe = Cells(cells.values[::step]) if step > 1 else None
    for read, accept in ((read_numbers, _as_numbers), (read_dates, _as_dates)):
        if probe is not None and read(probe).readable.mean() < 0.5:
            continue
        if (readings := accept(cells)) is not None:
            return readings
    return None


def ambiguity(frame: pd.DataFrame, name: str, cells: Cells, readings: Readings) -> InputError:
    """The error for a column with a value that can be read in two ways."""
    row = cells.first_row(readings.ambiguous)
    index = cells.codes[row]
    return InputError(
        f"Column {quoted(name)}, {row_label(frame, row)}: {quoted(cells.values[index])} "
        + readings.both(index)
    )


def _examine(column: pd.Series) -> Any:
    """A column that is not plain numbers: typed if that needs no reading, or else its `Cells`."""
    column = with_plain_times(column)
    if column.dtype.kind == "M":
        return column.to_numpy(dtype="M8[us]")
    if column.dtype.kind in "iu" and not column.hasnans:
        return column.to_numpy(np.int64)
    if column.dtype.kind in "iuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype == np.dtype(object) and pd.api.types.infer_dtype(column) in _NUMBER_KINDS:
        return whole_if_possible(column.to_numpy(np.float64, na_value=np.nan))
    typed = type_long_column(column)
    return Cells(column) if typed is None else typed


class _Inference:
    """The typed columns of one table, with the notes and conventions that typing them gave."""

    def __init__(self, frame: pd.DataFrame, evidence: Iterable[str], doubt_points: bool) -> None:
        self.frame = frame
        self.evidence: dict[str, set[str]] = {"decimal": set(evidence), "dates": set()}
        self.doubt_points = doubt_points
        self.columns: dict[str, Any] = {}
        self.unsettled: dict[str, tuple[Cells, Readings]] = {}
        self.notes: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self.units: dict[str, str] = dict(frame.attrs.get("units", {}))
        self.saw_commas = False

    def note(self, kind: str, name: str, text: str) -> None:
        self.notes[kind].append((name, f"Column {quoted(name)}: {text}."))

    def add(self, name: str, examined: Any, dtype: Any) -> None:
        """Take what `_examine` made of a column; numbers and dates in text wait for `settle`."""
        if isinstance(examined, Cells):
            self.add_cells(name, examined, dtype)
        elif examined.dtype.kind == "f":
            self.add_numbers(name, examined)
        else:
            self.columns[name] = examined

    def add_cells(self, name: str, cells: Cells, dtype: Any) -> None:
        declared = isinstance(dtype, pd.CategoricalDtype)
        kind = pd.api.types.infer_dtype(cells.values)
        if declared and kind != "string":
            column = pd.Categorical.from_codes(cells.codes, dtype=dtype)
            self.columns[name] = column.remove_unused_categories()
            return
        texts = cells.texts if kind == "string" else cells.folded
        if max(map(len, texts), default=0) > limits.MAX_CELL_CHARACTERS:
            row = cells.first_row(np.array([len(t) > limits.MAX_CELL_CHARACTERS for t in texts]))
            raise limits.long_cell(f"column {quoted(name)}, {row_label(self.frame, row)},")
        readings = None if declared or _is_truth(cells, kind) else read_column(cells)
        if readings is not None:
            self.unsettled[name] = cells, readings
            self.evidence[readings.option] |= readings.evidence()
        elif not declared and is_free_text(cells):
            self.columns[name] = as_free_text(cells)
        else:
            self.columns[name], merged = as_category(cells, declared and dtype.ordered)
            if merged:
                self.note("merged spellings", name, f"spellings merged: {', '.join(merged)}")

    def add_numbers(self, name: str, values: Array) -> None:
        infinite = np.isinf(values)
        if infinite.any():
            where = self.cells_at(int(infinite.sum()), int(infinite.argmax()))
            self.note("infinite values", name, f"infinity in {where} counts as a gap")
            values = np.where(infinite, np.nan, values)
        self.columns[name] = values

    def cells_at(self, count: int, first: int) -> str:
        others = f" and {count - 1:,} more" if count > 1 else ""
        return row_label(self.frame, first) + others

    def convention(self, option: str) -> str | None:
        """What the user chose, or else what the whole table agrees on."""
        return self.frame.attrs.get(option) or agreed(self.evidence[option])

    def settle(self, name: str, cells: Cells, readings: Readings) -> None:
        own = readings.evidence()
        choice = self.frame.attrs.get(readings.option) or agreed(own)
        choice = choice or self.convention(readings.option)
        if choice is None and readings.ambiguous.any():
            plain = isinstance(readings, NumberReadings) and readings.only_points_in_doubt()
            if own or self.doubt_points or not plain:
                raise ambiguity(self.frame, name, cells, readings)
        values = readings.under(choice)
        strays = cells.filled & ~readings.readable
        if strays.any():
            row = cells.first_row(strays)
            what = "a number" if isinstance(readings, NumberReadings) else "a date"
            where = self.cells_at(int(cells.counts[strays].sum()), row)
            text = f"{quoted(cells.values[cells.codes[row]])} in {where} is not {what}"
            self.note("stray words", name, f"{text} and counts as a gap")
        if isinstance(readings, NumberReadings):
            self.saw_commas |= bool(readings.commas.any())
            values = self.apply_unit(name, cells, readings, values)
            self.add_numbers(name, whole_if_possible(cells.spread(values, np.nan)))
        else:
            self.columns[name] = cells.spread(as_datetimes(values), "NaT")

    def apply_unit(self, name: str, cells: Cells, numbers: NumberReadings, values: Array) -> Array:
        unit = _main_unit(numbers, cells)
        if unit in CLOCK_UNITS:
            self.note("units", name, f"times read as {unit} and counted in seconds")
            return values
        if unit != "%":
            if unit:
                self.units[name] = unit
                self.note("units", name, f"read as numbers without the unit {quoted(unit)}")
            return values
        signed = numbers.units == "%"
        bare = numbers.readable & ~signed
        if not bare.any() or np.median(np.abs(values[bare])) <= 1:
            self.note("units", name, "percentages read as fractions, so 5% is 0.05")
            return values
        self.note("units", name, "numbers with and without % read on the same scale")
        if cells.counts[bare].sum() > cells.counts[signed].sum():
            return np.where(signed, np.round(values * 100, 12), values)
        return np.where(bare, values / 100, values)

    def attrs(self) -> dict[str, Any]:
        notes = list(self.frame.attrs.get("notes", ()))
        for kind, found in self.notes.items():
            notes += [text for _, text in found[:_NOTES_OF_A_KIND]]
            if rest := [name for name, _ in found[_NOTES_OF_A_KIND:]]:
                notes.append(f"There are also {kind} in the columns {listed(rest)}.")
        decimal = self.convention("decimal")
        learnt = {
            # A file without commas says nothing about what 1,234 would mean in a later one.
            "decimal": decimal if decimal == "," or self.saw_commas else None,
            "dates": self.convention("dates"),
            "units": self.units,
        }
        return self.frame.attrs | {k: v for k, v in learnt.items() if v} | {"notes": notes}


def _is_truth(cells: Cells, kind: str) -> bool:
    """Whether a column holds True or False, which would otherwise pass for 1 and 0."""
    if kind == "string" or len(cells.values) > _MANY_VALUES:
        return False
    return any(isinstance(value, bool | np.bool_) for value in cells.values)


def infer_types(
    frame: pd.DataFrame, evidence: Iterable[str] = (), doubt_points: bool = False
) -> pd.DataFrame:
    """Type the columns of a frame whose names are unique text.

    `evidence` holds the decimal marks of columns that are numbers already. With `doubt_points`,
    1.234 is not taken for a decimal without evidence.
    """
    limits.check_columns(frame.shape[1])
    inference = _Inference(frame, evidence, doubt_points)
    bare = pd.DataFrame(frame, copy=False).reset_index(drop=True)
    kinds, dtypes = dtype_kinds(bare), bare.dtypes.tolist()
    ready = np.isin(kinds, list("iufb")) & [isinstance(dtype, np.dtype) for dtype in dtypes]
    floats = np.flatnonzero(ready & (kinds == "f"))
    for start in range(0, len(floats), step := max(1, 2**22 // max(1, len(bare)))):
        block = floats[start : start + step]
        ready[block] = ~np.isinf(number_block(bare, block)).any(axis=0)
    columns = [bare.iloc[:, position] for position in np.flatnonzero(~ready)]
    examined = map_threads(_examine, columns, None if len(bare) >= LONG else 1)
    for column, result in zip(columns, examined, strict=True):
        inference.add(column.name, result, column.dtype)
    for name, (cells, readings) in inference.unsettled.items():
        inference.settle(name, cells, readings)
    typed = with_columns(bare, inference.columns)
    typed.index, typed.attrs = frame.index, inference.attrs()
    return typed
