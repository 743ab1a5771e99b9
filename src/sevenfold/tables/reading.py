"""Tables from files: typed as a whole for fitting, or untyped in pieces for predicting."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.core.validation import check_choice, check_number
from sevenfold.tables.body import Body
from sevenfold.tables.cells import quoted
from sevenfold.tables.delimited import DelimitedFile
from sevenfold.tables.inference import infer_types
from sevenfold.tables.parquet import parquet_frames
from sevenfold.tables.parts import parquet_parts, part_frames
from sevenfold.tables.plain import refine_numbers
from sevenfold.tables.readings import agreed
from sevenfold.tables.sources import as_utf8, file_format, open_source, unpack
from sevenfold.tables.sums import ends_in_sums, sums_note, without_sums
from sevenfold.tables.workbooks import Workbook

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CELLS_PER_CHUNK = 1_000_000


def _chosen(decimal: str | None, dates: str | None) -> dict[str, str]:
    check_choice("decimal", decimal, (None, ".", ","))
    check_choice("dates", dates, (None, "dmy", "mdy"))
    return {name: value for name, value in (("decimal", decimal), ("dates", dates)) if value}


def _open(
    source: Any,
    stack: ExitStack,
    sheet: str | int | None,
    encoding: str | None,
    separator: str | None,
) -> DelimitedFile | Workbook | Callable[[int | None], Iterator[pd.DataFrame]]:
    """The reader for a file's format; for Parquet, a function from a size to its pieces."""
    if separator is not None:
        separator = _SEPARATOR_NAMES.get(separator, separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise InputError(
                f"separator must be one character, tab or space, not {quoted(separator)}"
            )
    if parquet_parts(source):
        return partial(part_frames, source)
    file, known_encoding = open_source(source, stack)
    file = unpack(file, stack)
    format_ = file_format(file)
    if format_ == "workbook":
        return Workbook(file, sheet)
    if sheet is not None:
        raise InputError(f"The file is not a workbook, so it has no sheet {quoted(sheet)}")
    if format_ == "parquet":
        return partial(parquet_frames, file)
    file, encoding = as_utf8(file, known_encoding or encoding, stack)
    reader = DelimitedFile(file, separator)
    if not encoding.startswith("utf"):
        reader.layout.notes.insert(0, f"Read the text as {encoding}; --encoding overrides.")
    return reader


def read_table(
    source: Any,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> pd.DataFrame:
    """Read a table as people save it, and type its columns.

    Parameters
    ----------
    source : path, "-" or open file
        Separated text (also packed with gzip, bzip2, xz or zip), a workbook, Parquet or a
        folder of Parquet parts. The content decides, not the name. "-" is standard input.
    sheet : str or int, optional
        A workbook's sheet by name, or by number from 1. By default the first that holds a table.
    encoding : str, optional
        The encoding of a text file. By default chardet detects it.
    separator : str, optional
        One character, "tab" or "space". By default it is found from the first lines.
    decimal : {".", ","}, optional
        The decimal mark of numbers such as 1,234. Needed only if the table does not show it.
    dates : {"dmy", "mdy"}, optional
        The order of dates such as 03/04/2020. Needed only if the table does not show it.

    Returns
    -------
    DataFrame
        Numbers are int64 or float64, categories `category` or boolean, dates `datetime64` and
        free text `str`. `attrs["notes"]` says what was skipped, merged or counted as a gap.

    Raises
    ------
    InputError
        If the file is unreadable, beyond a limit, or can be read in two ways.

    Examples
    --------
    >>> from io import StringIO
    >>> table = read_table(StringIO("Prices\\n\\nitem;cost\\n007;1.250,50\\n012;(3,25)\\n"))
    >>> table.to_dict("list")
    {'item': ['007', '012'], 'cost': [1250.5, -3.25]}
    >>> table.attrs["notes"]
    ["Skipped the row above the table, starting with 'Prices'."]
    """
    chosen = _chosen(decimal, dates)
    evidence: set[str] = set()
    with ExitStack() as stack:
        reader = _open(source, stack, sheet, encoding, separator)
        if isinstance(reader, DelimitedFile):
            evidence = reader.conventions()["decimal"]
            (cells,) = Body(reader.layout).frames([reader.with_numbers(decimal, evidence)])
        elif isinstance(reader, Workbook):
            (cells,) = Body(reader.layout).frames(reader.as_typed(len(reader.rows)))
        else:
            (cells,) = reader(None)
    cells.attrs |= chosen
    # Semicolons come from countries with a decimal comma, where 1.234 is a thousand and more.
    doubt_points = isinstance(reader, DelimitedFile) and reader.separator == ";"
    table = infer_types(cells, evidence, doubt_points)
    if not isinstance(reader, DelimitedFile | Workbook):
        return table
    if ends_in_sums(table):
        cells.attrs["notes"].append(sums_note(cells))
        table = infer_types(cells.iloc[:-1], evidence, doubt_points)
    return refine_numbers(table)


def read_chunks(
    source: Any,
    *,
    rows: int = 50_000,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Iterator[pd.DataFrame]:
    """The table of `read_table` in pieces of about `rows` rows, with its cells as typed.

    No type is guessed, so a fitted model reads each piece by the types that it has stored.
    Memory does not grow with the length of a text or Parquet file. The `attrs["notes"]` of the
    last piece cover the whole file. The other parameters are those of `read_table`.
    """
    check_number("rows", rows, at_least=1, whole=True)
    chosen = _chosen(decimal, dates)
    with ExitStack() as stack:
        reader = _open(source, stack, sheet, encoding, separator)
        if isinstance(reader, DelimitedFile):
            shown = {option: agreed(found) for option, found in reader.conventions().items()}
            chosen = {option: choice for option, choice in shown.items() if choice} | chosen

        def with_conventions(chunk: pd.DataFrame) -> pd.DataFrame:
            chunk.attrs |= chosen
            return chunk

        if isinstance(reader, DelimitedFile | Workbook):
            rows = min(rows, 1 + _CELLS_PER_CHUNK // reader.layout.width)
            yield from without_sums(
                lambda: map(with_conventions, Body(reader.layout).frames(reader.as_typed(rows)))
            )
        else:
            yield from map(with_conventions, reader(rows))
