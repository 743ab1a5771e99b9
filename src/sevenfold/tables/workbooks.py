"""Spreadsheet files."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from sevenfold.core.errors import InputError
from sevenfold.core.wording import one_line
from sevenfold.tables import limits
from sevenfold.tables.cells import quoted
from sevenfold.tables.layout import find_layout
from sevenfold.tables.names import locate, suggestion
from sevenfold.tables.sources import DAMAGE, blocks, size_of

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def _check_sizes(file: IO[bytes]) -> None:
    """Refuse what would unpack to too much. A sheet is held densely up to its farthest cell."""
    packed = size_of(file)
    archive = zipfile.ZipFile(file)
    limits.check_unpacked(sum(member.file_size for member in archive.infolist()), packed)
    for member in archive.infolist():
        letters, rows, rest = {b"A"}, 1, b""
        for block in blocks(archive.open(member)):  # reading to the end verifies the stated size
            if cells := _FILLED_CELL.findall(rest + block):
                letters.update(letter for letter, _ in cells)
                rows = max(rows, int(cells[-1][1]))
            rest = block[-200:]
        last = max(letters, key=lambda letter: (len(letter), letter))
        columns = sum((code - ord("@")) * 26**power for power, code in enumerate(reversed(last)))
        limits.check_cells(rows * columns, member.file_size // 8)


def _named_sheet(names: list[str], sheet: str | int) -> str:
    found = locate(names, [str(sheet)])[0]
    if found is None and str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        found = int(sheet) - 1
    if found is None:
        hint = suggestion(str(sheet), names)
        raise InputError(f"The workbook has no sheet {quoted(sheet)}; {hint}")
    return names[found]


def _main_sheet(book: CalamineWorkbook) -> tuple[Any, int]:
    """The first sheet that is not small beside the largest, and how many have content."""
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=True)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError("The table is empty")
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or sheets
    largest = max(sheet.height * sheet.width for sheet in tables)
    return next(sheet for sheet in tables if 5 * sheet.height * sheet.width > largest), len(sheets)


def _rows_of(sheet: Any) -> list[list[Any]]:
    """The rows from the top of the sheet. A cell merged downwards counts in each of its rows."""
    top, left = sheet.start or (0, 0)
    rows = [[]] * top + sheet.to_python(skip_empty_area=True)
    with suppress(MergedCellsNotSupported):
        for (first, column), (last, last_column) in sheet.merged_cell_ranges:
            if (
                column == last_column
                and top <= first < len(rows)
                and 0 <= column - left < sheet.width
            ):
                for row in rows[first + 1 : last + 1]:
                    row[column - left] = rows[first][column - left]
    return rows


class Workbook:
    """One sheet of an xlsx, xls, xlsb or ods file."""

    def __init__(self, file: IO[bytes], sheet: str | int | None) -> None:
        try:
            if zipfile.is_zipfile(file):
                _check_sizes(file)
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            if sheet is None:
                chosen, count = _main_sheet(book)
            else:
                name = _named_sheet(book.sheet_names, sheet)
                chosen, count = book.get_sheet_by_name(name, load_merged_cells=True), 1
            self.rows = _rows_of(chosen)
        except (CalamineError, *DAMAGE) as error:
            reason = one_line(error)
            raise InputError(f"The workbook is damaged or protected ({reason})") from None
        self.layout = find_layout(self.rows)
        if count > 1:
            note = f"Read the sheet {quoted(chosen.name)}; choose another with --sheet."
            self.layout.notes.insert(0, note)

    def as_typed(self, rows: int) -> Iterator[pd.DataFrame]:
        """Pieces of Python objects, with None for empty cells."""
        for start in range(self.layout.start, len(self.rows), rows):
            cells = [[_plain(cell) for cell in row] for row in self.rows[start : start + rows]]
            yield pd.DataFrame(cells, range(start + 1, start + 1 + len(cells)), dtype=object)


def _plain(cell: Any) -> Any:
    """A sheet holds every number as a float, but shows 3 and not 3.0."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return None if cell == "" else cell
