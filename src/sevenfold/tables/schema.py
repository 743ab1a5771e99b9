"""The stored column types of a model, and the feature matrix that they make of any table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.core.state import require
from sevenfold.core.types import Array
from sevenfold.tables.categories import USUAL_LEVELS, LevelIndex, word_features
from sevenfold.tables.cells import Cells, quoted
from sevenfold.tables.columns import Column, bound, learn_column
from sevenfold.tables.dates import DATE_PARTS, as_datetimes
from sevenfold.tables.frames import column_types, dtype_kinds, number_block, untyped_frame
from sevenfold.tables.names import default_names, find_column, listed, locate, suggestion
from sevenfold.tables.stored import StoredReader

# All text columns together get about this many matrix cells, and each between 8 and 64 words.
_TEXT_CELLS = 20_000_000
_MARKS_PER_ROW = 3


class _Marks:
    """What is unusual about each row: the first few findings, and a count of the rest."""

    def __init__(self, n_rows: int) -> None:
        self.counts = np.zeros(n_rows, dtype=np.int64)
        self.notes = np.full(n_rows, "", dtype=object)

    def add(self, rows: Array, column: Column, describe: Callable[[int], str]) -> None:
        for row in np.flatnonzero(rows & (self.counts < _MARKS_PER_ROW)).tolist():
            lead = "; " if self.notes[row] else "column "
            self.notes[row] += f"{lead}{column.name}: {describe(row)}"
        self.counts += rows

    def add_far(self, column: Column, values: Array) -> None:
        low, high = column.usual_range
        far = (values < low) | (values > high) | np.isinf(values)
        if not far.any():
            return

        def shown(value: Any) -> str:
            if column.type == "date":
                return str(as_datetimes(np.array([value]))[0].astype("M8[D]"))
            return f"{value:.6g}"

        seen = "" if column.low is None else f" {shown(column.low)} to {shown(column.high)}"
        self.add(
            far, column, lambda row: f"{shown(values[row])} is far outside the training range{seen}"
        )

    def add_cells(self, rows: Array, column: Column, cells: pd.Series, fault: str) -> None:
        if rows.any():
            values = cells.to_numpy(dtype=object)
            self.add(rows, column, lambda row: f"{quoted(values[row])} {fault}")

    def finish(self) -> Array:
        for row in np.flatnonzero(self.counts > _MARKS_PER_ROW):
            self.notes[row] += f"; and {self.counts[row] - _MARKS_PER_ROW} more"
        return self.notes


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads, and how each becomes features. No label enters it.

    Attributes
    ----------
    columns : tuple of Column
    n_inputs : int
        The width of the training table, which a table without names must have too.
    decimal, dates : str or None
        How the training table wrote 1,234 and 03/04/2020, if it showed that.

    Examples
    --------
    >>> from sevenfold.tables import as_frame
    >>> schema = Schema.learn(as_frame({"size": [1.5, 2.5], "code": ["007", "012"]}))
    >>> schema.matrix({"CODE": [12], "Size": ["2,25"]}).tolist()
    [[2.25, 1.0]]
    """

    columns: tuple[Column, ...]
    n_inputs: int = 0
    decimal: str | None = None
    dates: str | None = None

    @classmethod
    def learn(cls, frame: pd.DataFrame, most_levels: int = USUAL_LEVELS) -> "Schema":
        """Describe every column of a frame from `read_table` or `as_frame`.

        The `most_levels` commonest levels of a category get a code.
        """
        names, types = frame.columns.tolist(), column_types(frame)
        units = frame.attrs.get("units", {})
        numbers = np.flatnonzero([type_ == "number" for type_ in types])
        block = number_block(frame, numbers)
        lows, highs = (end.reduce(block, initial=np.nan).tolist() for end in (np.fmin, np.fmax))
        columns = {
            at: Column(names[at], "number", at, bound(low), bound(high), units.get(names[at], ""))
            for at, low, high in zip(numbers.tolist(), lows, highs, strict=True)
        }
        words = int(np.clip(_TEXT_CELLS // max(1, len(frame) * types.count("text")), 8, 64))
        for at, type_ in enumerate(types):
            if type_ != "number":
                values = frame.iloc[:, at]
                columns[at] = learn_column(names[at], type_, at, values, words, most_levels)
        ordered = tuple(columns[at] for at in range(len(names)))
        return cls(ordered, len(names), frame.attrs.get("decimal"), frame.attrs.get("dates"))

    def select(self, names: Iterable[str]) -> "Schema":
        """The schema of these columns only, in this order."""
        by_name = dict(zip(self.names, self.columns, strict=True))
        chosen = (by_name.get(name) or by_name[find_column(self.names, name)] for name in names)
        return replace(self, columns=tuple(chosen))

    @cached_property
    def names(self) -> list[str]:
        """The name of each column."""
        return [column.name for column in self.columns]

    @cached_property
    def feature_names(self) -> list[str]:
        """The name of each feature."""
        return [name for column in self.columns for name in column.feature_names]

    @cached_property
    def feature_column(self) -> Array:
        """For each feature, the index of the column that it comes from."""
        widths = [len(column.feature_names) for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def categorical(self) -> Array:
        """For each feature, whether it holds the codes of a category."""
        return (self._types == "category")[self.feature_column]

    @cached_property
    def _types(self) -> Array:
        return np.array([column.type for column in self.columns], dtype="U8")

    @cached_property
    def _first_features(self) -> Array:
        return np.searchsorted(self.feature_column, np.arange(len(self.columns) + 1))

    @cached_property
    def _positions(self) -> Array:
        return np.array([column.position for column in self.columns], dtype=np.intp)

    @cached_property
    def _usual_ranges(self) -> Array:
        return np.array([column.usual_range for column in self.columns]).reshape(-1, 2)

    def matrix(self, X: Any) -> Array:
        """The features of any table, as float64 with NaN for gaps and unseen categories."""
        return self._read(X, marked=False)[0]

    def unusual(self, X: Any) -> Array:
        """For each row, what in it the model has not seen; "" if nothing."""
        return self.matrix_and_unusual(X)[1]

    def matrix_and_unusual(self, X: Any) -> tuple[Array, Array]:
        """`matrix` and `unusual` from one pass over the table."""
        matrix, marks = self._read(X, marked=True)
        return matrix, marks.finish()

    def check_state(self) -> None:
        """Refuse a schema from a damaged model file."""
        require(isinstance(self.columns, tuple | list), "the list of columns")
        require(isinstance(self.n_inputs, int), "the number of columns")
        require(self.decimal in (None, ".", ",") and self.dates in (None, "dmy", "mdy"), "a format")
        for column in self.columns:
            require(isinstance(column, Column), "the list of columns")
            column.check_state()
            at = column.position
            require(isinstance(at, int) and 0 <= at < self.n_inputs, "a column's position")

    def _by_position(self, width: int) -> Array:
        if width != self.n_inputs:
            raise InputError(
                f"X has {width} features, but sevenfold is expecting {self.n_inputs} features as "
                "input; columns without names are matched by position"
            )
        return self._positions

    def _locate(self, names: list[str]) -> Array:
        """Where each column is among `names`."""
        if tuple(names) == default_names(len(names)) and len(names) == self.n_inputs:
            unnamed = all(column.name == names[column.position] for column in self.columns)
            if unnamed or not set(self.names) <= set(names):
                return self._positions
        found = locate(names, self.names)
        if None not in found:
            return np.array(found, dtype=np.intp)
        missing = [name for name, at in zip(self.names, found, strict=True) if at is None]
        nameless = all(name in (f"x{at}", str(at)) for at, name in enumerate(names)) or all(
            column.name in (f"x{column.position}", str(column.position)) for column in self.columns
        )
        if nameless and len(missing) == len(found):
            return self._by_position(len(names))
        spare = [names[at] for at in sorted(set(range(len(names))) - set(found))]
        hint = suggestion(missing[0], spare) if len(missing) == 1 and spare else ""
        raise InputError(
            f"The table lacks the column{'s' * (len(missing) > 1)} {listed(missing)}, which the "
            "model needs" + (f"; {hint}" if hint.endswith("?") else "")
        )

    def _read(self, X: Any, marked: bool) -> tuple[Array, _Marks]:
        ready = self._types == "number"
        is_array = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "iufb"
        if is_array and ready.all():  # building a frame would cost more than the rest
            block = X.take(self._by_position(X.shape[1]), axis=1).astype(np.float64, copy=False)
        else:
            frame, names = untyped_frame(X)
            bare = isinstance(X, np.ndarray | list | tuple) and tuple(names) == default_names(
                len(names)
            )
            positions = self._by_position(len(names)) if bare else self._locate(names)
            reader = StoredReader(frame, self.decimal, self.dates)
            block, ready = self._numbers(reader, positions)
        marks = _Marks(len(block) * marked)
        if marked:
            self._mark_block(block, np.flatnonzero(ready), marks)
        if ready.all():
            matrix = np.array(block, order="C", copy=None if is_array else True)
        else:
            matrix = np.empty((len(block), len(self.feature_column)))
            matrix[:, self._first_features[:-1][ready]] = block
            rest = {at: frame.iloc[:, positions[at]] for at in np.flatnonzero(~ready).tolist()}
            self._fill(matrix, reader, rest, marks if marked else None)
        np.copyto(matrix, np.nan, where=np.isinf(matrix))
        return matrix, marks

    def _numbers(self, reader: StoredReader, positions: Array) -> tuple[Array, Array]:
        """The number columns that can be had all at once, and which columns those are."""
        kinds = dtype_kinds(reader.frame)[positions]
        ready = (self._types == "number") & np.isin(kinds, list("iufb"))
        block = number_block(reader.frame, positions[ready])
        spelled = np.flatnonzero((self._types == "number") & (kinds == "O"))
        spelled = spelled[[not self.columns[at].unit for at in spelled]]
        if not len(spelled):
            return block, ready
        values, settled = reader.pooled(positions[spelled])
        order = np.argsort(np.concatenate([np.flatnonzero(ready), spelled[settled]]))
        ready[spelled[settled]] = True
        return np.hstack([block, values[:, settled]])[:, order], ready

    def _mark_block(self, block: Array, indices: Array, marks: _Marks) -> None:
        low, high = self._usual_ranges[indices].T
        for at in np.flatnonzero(((block < low) | (block > high) | np.isinf(block)).any(axis=0)):
            marks.add_far(self.columns[indices[at]], block[:, at])

    def _fill(
        self, matrix: Array, reader: StoredReader, rest: dict[int, pd.Series], marks: _Marks | None
    ) -> None:
        """Write the features of the columns that are not ready-made numbers."""
        for index, cells in rest.items():
            column = self.columns[index]
            if column.type in ("number", "date"):
                reader.add(column.name, cells, column.type, column.unit)
        for index, cells in rest.items():
            column = self.columns[index]
            features = matrix[:, self._first_features[index] : self._first_features[index + 1]]
            if column.type == "text":
                features[:] = word_features(Cells(cells), column.parts)
            elif column.type == "category":
                features[:, 0], unseen = _codes(column, Cells(cells))
                if marks:
                    marks.add_cells(unseen, column, cells, "is an unseen category")
            else:
                values, unreadable = reader.values(column.name, column.usual_range)
                if column.type == "number":
                    features[:, 0] = values
                for at, part in enumerate(column.parts):
                    features[:, at] = DATE_PARTS[part](values)
                if marks:
                    unit = f" in {quoted(column.unit)}" if column.unit else ""
                    marks.add_cells(unreadable, column, cells, f"is not a {column.type}{unit}")
                    marks.add_far(column, values)


def _codes(column: Column, cells: Cells) -> tuple[Array, Array]:
    """Each row's code, and which rows hold a level that training never saw."""
    found = column.level_index.find(cells)
    codes = np.where((found >= 0) & (found < len(column.levels)), found, np.nan)
    return cells.spread(codes, np.nan), cells.spread(found == LevelIndex.UNSEEN, False)
