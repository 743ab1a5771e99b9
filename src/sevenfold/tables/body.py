"""The rows below the header, without blank rows, repeated headers and what follows the table."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.tables.cells import Cells, quoted
from sevenfold.tables.frames import dtype_kinds
from sevenfold.tables.layout import Layout, describe, footer_kind, is_blank
from sevenfold.tables.names import note_row_numbers, unique_names

_LONGEST_FOOTER = 20
_ROWS_COMPARED = 30
_FEW_ROWS = 500


def _blank_cells(column: pd.Series) -> Array:
    if column.dtype.kind in "iufb":
        return column.isna().to_numpy()
    cells = Cells(column)
    return cells.spread(np.array([is_blank(value) for value in cells.values], dtype=bool), True)


def _blank_rows(piece: pd.DataFrame, numeric: Array) -> Array:
    """The positions of rows that show nothing. Few outlast the first column looked at."""
    first, *others = np.argsort(~numeric, kind="stable")
    rows = np.flatnonzero(_blank_cells(piece.iloc[:, first]))
    for at in others:
        if len(rows) < _FEW_ROWS:
            break
        rows = rows[_blank_cells(piece.iloc[:, at].take(rows))]
    if not len(rows):
        return rows
    return rows[[all(map(is_blank, row)) for row in piece.take(rows).to_numpy(dtype=object)]]


def _header_rows(piece: pd.DataFrame, layout: Layout) -> Array:
    """The positions of the header's copies, which files that were joined have."""
    rows = np.arange(len(piece))
    for at in layout.columns:
        rows = rows[(piece.iloc[:, at].take(rows) == layout.labels[at]).to_numpy()]
        if not len(rows):
            break
    return rows


class Body:
    """Turns pieces of a sheet, indexed by row number, into frames with the table's names."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.notes = list(layout.notes)
        labels = layout.labels
        self.names = unique_names(labels[at] if labels else "" for at in layout.columns)
        self.reported: set[str] = set()
        spelled = (" ".join(str(labels[at]).split()) if labels else "" for at in layout.columns)
        repeats = [
            new for old, new in zip(spelled, self.names, strict=True) if new.startswith(f"{old}_")
        ]
        if labels and repeats:
            self.notes.append(f"Repeated column names were numbered, as in {quoted(repeats[0])}.")

    def frames(self, pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """The table in pieces. One piece is held back, since only the last can end in a footer."""
        held = None
        for piece in filter(len, map(self._without_fillers, pieces)):
            if held is None:
                held = piece
            elif len(piece) <= _LONGEST_FOOTER + _ROWS_COMPARED:
                held = pd.concat([held, piece])
                if len(held) > 4 * len(piece) + _LONGEST_FOOTER + _ROWS_COMPARED:
                    cut = len(held) - _LONGEST_FOOTER - _ROWS_COMPARED
                    yield self._named(held.iloc[:cut])
                    held = held.iloc[cut:]
            else:
                yield self._named(held)
                held = piece
        if held is None:
            raise InputError("The table has column names but no rows")
        yield self._named(self._without_footer(held))

    def _note_once(self, kind: str, text: str) -> None:
        if kind not in self.reported:
            self.reported.add(kind)
            self.notes.append(text)

    def _without_fillers(self, piece: pd.DataFrame) -> pd.DataFrame:
        numeric = np.isin(dtype_kinds(piece), list("iuf"))
        keep = np.ones(len(piece), dtype=bool)
        keep[_blank_rows(piece, numeric)] = False
        if self.layout.labels and len(self.names) > 1 and not numeric[self.layout.columns].any():
            copies = _header_rows(piece, self.layout)
            keep[copies] = False
            if len(copies):
                row = piece.index[copies[0]]
                self._note_once("header", f"Left out repeats of the header, first in row {row}.")
        kept = np.count_nonzero(keep)
        return piece.iloc[:kept] if keep[:kept].all() else piece[keep]

    def _without_footer(self, piece: pd.DataFrame) -> pd.DataFrame:
        tail = piece.iloc[-_LONGEST_FOOTER - _ROWS_COMPARED :]
        if piece.shape[1] > 1_000:
            tail = tail.iloc[:, :1_000]
        rows, numbers = tail.to_numpy(dtype=object).tolist(), tail.index.tolist()
        dropped: list[str] = []
        while len(rows) > 1 and len(dropped) < _LONGEST_FOOTER:
            # A footer of several rows has one blank row above them all.
            recent = numbers[-min(5, len(rows) // 2 + 1) :]
            after_blank = recent[-1] - recent[0] >= len(recent)
            kind = footer_kind(rows[-1], rows[:-1], after_blank, self.layout)
            if kind is None:
                break
            dropped.append(f"Left out the {kind} in row {numbers.pop()}: {describe(rows.pop())}.")
        self.notes += reversed(dropped)
        return piece.iloc[: len(piece) - len(dropped)]

    def _named(self, piece: pd.DataFrame) -> pd.DataFrame:
        for at in sorted(set(range(piece.shape[1])) - set(self.layout.columns)):
            filled = np.flatnonzero(~_blank_cells(piece.iloc[:, at]))
            if not len(filled):
                continue
            where = f"{piece.index[filled[0]]}"
            if at >= self.layout.width:
                raise too_many_cells(where, len(self.names))
            self._note_once("unnamed", f"Left out values under no name, first in row {where}.")
        if len(self.layout.columns) < piece.shape[1]:
            piece = piece.take(self.layout.columns, axis=1)
        frame = piece.set_axis(self.names, axis=1).reset_index(drop=True)
        note_row_numbers(frame, piece.index)
        frame.attrs["notes"] = list(self.notes)
        return frame


def too_many_cells(row: int | str, names: int) -> InputError:
    """The error for a row that is longer than the header."""
    return InputError(
        f"Row {row} has more cells than the table's {names} columns; a value that holds the "
        "separator needs quotes around it"
    )
