"""Text files. A sample decides the layout and which columns pandas may parse as numbers."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain, islice, zip_longest
from typing import IO, Any

import numpy as np
import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.tables import limits
from sevenfold.tables.body import too_many_cells
from sevenfold.tables.cells import Cells, as_objects
from sevenfold.tables.dates import read_dates
from sevenfold.tables.layout import find_layout, is_blank, is_remark
from sevenfold.tables.numbers import PLAIN_GAPS, read_numbers
from sevenfold.tables.readings import agreed
from sevenfold.tables.scanning import scan
from sevenfold.tables.separators import SPACES, check_width, find_separator, split_lines
from sevenfold.tables.sources import BLOCK_BYTES, size_of, wrong_encoding

_LINES_SAMPLED = 12
_HEAD_BYTES = 2**15
_CELLS_AS_EVIDENCE = 5_000
_GAP = "|".join(map(re.escape, PLAIN_GAPS))
# Columns that pandas reads as `read_numbers` would: no codes such as 007, no grouped digits.
_PLAIN = {
    mark: re.compile(rf"(?:(?:[-+]?{number}(?:[eE][-+]?\d+)? *|{_GAP})\n)*+", re.ASCII)
    for mark, number in (
        (".", r"(?:\d*\.\d++|0|[1-9]\d{0,14}+)"),
        (",", r"(?:\d*,\d++|0|[1-9]\d{0,14}+)"),
        (None, r"(?:0|[1-9]\d{0,14}+)"),
    )
}
_NUMBER_LIKE = re.compile(r"^ *[-+]?[\d.,]+(?:[eE][-+]?\d+)? *$", re.MULTILINE)


def _first_lines(file: IO[bytes], size: int) -> list[bytes]:
    """All lines of a small file; of a large one enough to show the layout."""
    head, breaks = bytearray(), 0
    while block := file.read(BLOCK_BYTES if size <= BLOCK_BYTES else _HEAD_BYTES):
        head += block
        breaks += max(block.count(b"\n"), block.count(b"\r"))
        if breaks > _LINES_SAMPLED or len(head) > 2 * limits.MAX_LINE_BYTES:
            break
    lines = bytes(head).splitlines(keepends=True)
    if not file.read(1):
        return lines
    if len(lines[-1]) > limits.MAX_LINE_BYTES:
        check_width(lines[-1].decode(errors="replace"))
        raise limits.long_line()
    return lines[:-1]


def _are_plain(column: Sequence[str], mark: str | None) -> bool:
    return any(column) and _PLAIN[mark].fullmatch("\n".join(column) + "\n") is not None


def _open_quotation(row: int) -> InputError:
    return InputError(f"Row {row} opens a quotation mark that is never closed")


class DelimitedFile:
    """A UTF-8 file of separated values."""

    def __init__(self, file: IO[bytes], separator: str | None) -> None:
        self.file, self.size = file, size_of(file)
        offset = len(codecs.BOM_UTF8) * (file.read(3) == codecs.BOM_UTF8)
        file.seek(offset)
        with self._explained(0):
            encoded = _first_lines(file, self.size)
            self.is_sampled_whole = offset + sum(map(len, encoded)) == self.size
            lines = [line.decode() for line in encoded]
        for line in lines:
            check_width(line)
        if lines and (declared := re.fullmatch(r'"?sep=(.)"?[\s,;]*', lines[0], re.IGNORECASE)):
            separator, lines[0] = separator or declared[1], "\n"
        self.separator = separator or find_separator(lines)
        rows, ends = self._split(lines)
        self.layout = find_layout(rows)
        self.offset = offset + sum(map(len, encoded[: ends[self.layout.start]]))
        self.spaced = any(f"{self.separator} " in line or line[0] == " " for line in lines)
        # pandas reads a path on several threads, but must then count the rows to skip itself.
        path = getattr(file, "name", None)
        countable = ends[self.layout.start] == self.layout.start and lines[0].endswith("\n")
        self.path = (
            path if isinstance(path, str) and countable and not self.is_sampled_whole else None
        )
        self.sample = (
            rows[self.layout.start : None if self.is_sampled_whole else -1]
            or rows[self.layout.start :]
        )
        self.width = max(self.layout.width, *map(len, self.sample + self._last_rows()), 1)
        self._note_short_rows()
        self.sample += self._scan()

    def _split(self, lines: list[str]) -> tuple[list[list[str]], list[int]]:
        """The rows, and the number of lines before each; a quoted cell may span several."""
        reader, rows, ends = split_lines(lines, self.separator), [], [0]
        try:
            for row in reader:
                rows.append(row)
                ends.append(reader.line_num)
        except csv.Error:
            raise limits.long_cell(f"row {len(rows) + 1}") from None
        return rows, ends

    def _split_loosely(self, lines: Sequence[bytes]) -> list[list[str]]:
        """Lines from the middle of the file, which may lie inside a quoted cell."""
        texts = ([line.decode(errors="replace")] for line in lines)
        return [row for text in texts for row in split_lines(text, self.separator)]

    def _last_rows(self) -> list[list[str]]:
        self.file.seek(max(self.offset, self.size - 2_000))
        return (
            [] if self.is_sampled_whole else self._split_loosely(self.file.read().splitlines()[1:])
        )

    def _note_short_rows(self) -> None:
        for number, row in enumerate(self.sample, self.layout.start + 1):
            if 1 < len(row) <= self.layout.columns[-1] and not (
                is_remark(row) or all(map(is_blank, row))
            ):
                self.layout.notes.append(
                    f"Rows with too few cells end in gaps; the first is row {number}."
                )
                return

    def _scan(self) -> list[list[str]]:
        """Check the limits along the whole file, and collect rows with codes such as 007."""
        self.file.seek(self.offset)
        may_hide_codes = not self.is_sampled_whole and any(
            _are_plain(column, None) for column in self._sample_columns()
        )
        most = 1 + _CELLS_AS_EVIDENCE // self.width if may_hide_codes else 0
        found = scan(self.file, self.separator, most)
        limits.check_cells(found.n_lines * self.width, self.size)
        rows = self._split_loosely(found.with_codes)
        return [row for row in rows if len(row) >= len(self.layout.columns)]

    def _sample_columns(self) -> list[tuple[str, ...]]:
        columns = list(zip_longest(*self.sample, fillvalue=""))
        return columns + [("",)] * (self.width - len(columns))

    def conventions(self) -> dict[str, set[str]]:
        """The decimal marks and date orders that the sample shows."""
        columns = self._sample_columns()
        step = 1 + len(columns) * len(self.sample) // _CELLS_AS_EVIDENCE
        chosen = [columns[at] for at in sorted(self.layout.value_columns)]
        cells = Cells(as_objects([cell for column in chosen for cell in column[::step]]))
        return {"decimal": read_numbers(cells).evidence(), "dates": read_dates(cells).evidence()}

    @cached_property
    def _text(self) -> IO[str]:
        return io.TextIOWrapper(self.file, "utf-8", newline="")

    def as_typed(self, rows: int) -> Iterator[pd.DataFrame]:
        """Pieces whose cells are all text, in one block; pandas would make one for each column."""
        self._text.seek(self.offset)
        # The added line is an empty row, unless it lands in an open quotation.
        reader = split_lines(chain(self._text, ["\n"]), self.separator, self.spaced)
        first, is_closed = self.layout.start + 1, True
        while True:
            cells: list[str] = []  # a list for each row would keep the garbage collector busy
            try:
                for row in islice(reader, rows):
                    is_closed = not row
                    if len(row) != self.width:
                        row = self._to_width(row, first + len(cells) // self.width)
                    cells += row
            except UnicodeDecodeError:
                raise wrong_encoding("utf-8") from None
            except csv.Error:
                too_long = limits.long_cell(f"row {first + len(cells) // self.width}")
                raise InputError(f"{too_long}, or opens a quotation that is never closed") from None
            if not cells:
                break
            block = np.fromiter(cells, object, len(cells)).reshape(-1, self.width)
            numbers = range(first, first := first + len(block))
            yield pd.DataFrame(block, numbers, dtype=object, copy=False)
        if not is_closed:
            raise _open_quotation(first - 1)

    def _to_width(self, row: list[str], number: int) -> list[str]:
        if not all(map(is_blank, row[self.width :])):
            raise too_many_cells(number, len(self.layout.columns))
        return row[: self.width] + [""] * (self.width - len(row))

    def with_numbers(self, decimal: str | None, evidence: set[str]) -> pd.DataFrame:
        """All rows, with the columns of plain numbers parsed and the others left as text."""
        mark = decimal or agreed(evidence)
        if not mark and not evidence and self.separator != ";":
            mark = "."
        if mark == self.separator:
            mark = None
        gaps, dtypes = {}, {}
        for at, column in enumerate(self._sample_columns()):
            if _are_plain(column, mark):
                gaps[at] = PLAIN_GAPS
            elif self.is_sampled_whole or _NUMBER_LIKE.search("\n".join(column)) or not any(column):
                # pandas finds plain words by itself, and more quickly than when it is told.
                few = len(set(column)) <= len(column) / 10 and not self.is_sampled_whole
                dtypes[at] = "category" if few else object
        first = self.layout.start + 1
        with self._explained(first), warnings.catch_warnings():
            # A late word in a column of numbers gives a mixed column, which is read like any other.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            na_values = PLAIN_GAPS if len(gaps) == self.width else gaps
            read = partial(self._read, na_values=na_values, decimal=mark or ".")
            frame = read(dtype=dtypes or None)
            # Among words, pandas takes a long run of codes such as 007 for numbers.
            worded = frame.dtypes.drop([*gaps, *dtypes])
            if mixed := [at for at, dtype in worded.items() if dtype not in ("str", "bool")]:
                frame = read(dtype=dtypes | dict.fromkeys(mixed, object))
        if self.width > 100 and frame.size < 2_000_000:
            frame = frame.copy()  # joins the columns in blocks, which speeds up all later steps
        return frame.set_axis(frame.index + first)

    def _read(self, **options: Any) -> Any:
        self.file.seek(self.offset)
        return pd.read_csv(
            self.path or self.file,
            skiprows=self.layout.start if self.path else 0,
            compression=None,
            sep=r"\s+" if self.separator == SPACES else self.separator,
            header=None,
            names=range(self.width),
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=self.spaced,
            keep_default_na=False,
            **options,
        )

    @contextmanager
    def _explained(self, first_row: int) -> Iterator[None]:
        """Turn the parser's complaints into messages with the file's own row numbers."""
        first_row = 1 if first_row and self.path else first_row
        try:
            yield
        except UnicodeDecodeError:
            raise wrong_encoding("utf-8") from None
        except pd.errors.ParserError as error:
            if long := re.search(r"fields in line (\d+)", str(error)):
                raise too_many_cells(
                    first_row + int(long[1]) - 1, len(self.layout.columns)
                ) from None
            if quote := re.search(r"inside string starting at row (\d+)", str(error)):
                raise _open_quotation(first_row + int(quote[1])) from None
            raise InputError(f"The file is not a readable table: {str(error).strip()}") from None
