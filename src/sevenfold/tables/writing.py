"""CSV output in which text stays text when a spreadsheet opens it."""

import re
from contextlib import suppress
from typing import Any, TextIO

import numpy as np
import pandas as pd

from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array

_FORMULA = re.compile(r"\s*[-+=@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_SIGNED_NUMBER = re.compile(
    r"\s*[-+](?:[$€£¥]?[\d.,][\d.,'\s]*(?:e[-+]?\d+)?\s?[%$€£¥]?|inf)?\s*", re.IGNORECASE
)
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_HARMLESS_CELL = r'(?:\w[^,"\r\n]*+|-[\d.]++(?:e-\d++)?)?+'
_BLOCK_CELLS = 2**20


def write_csv(frame: pd.DataFrame, file: TextIO, *, header: bool = True) -> None:
    """Write rows to a text file opened with `newline=""`.

    Names and cells that a spreadsheet would run as a formula get a leading apostrophe. Negative
    numbers stay as they are, also where they are held as text.
    """
    harmless = re.compile(f"{_HARMLESS_CELL}(?:,{_HARMLESS_CELL}){{{frame.shape[1] - 1}}}")

    def line(row: list[Any]) -> str:
        # Looking at a whole line takes a tenth of the time of looking at each cell.
        with suppress(TypeError):  # some cell is not text
            if (text := ",".join(row)) and harmless.fullmatch(text):
                return text
        return ",".join(map(_field, row)) or '""'

    if header:
        file.write(line(frame.columns.tolist()) + "\n")
    for rows in row_blocks(len(frame), 1 + _BLOCK_CELLS // frame.shape[1]):
        file.write("\n".join(map(line, _cells(frame.iloc[rows]).tolist())) + "\n")


def _cells(frame: pd.DataFrame) -> Array:
    """The cells as objects; those of typed columns as text, with "" for a gap."""
    cells = frame.to_numpy(dtype=object, copy=True)
    dtypes = frame.dtypes.tolist()
    for dtype in set(dtypes) - {np.dtype(object)}:
        at = np.flatnonzero([own == dtype for own in dtypes])
        if dtype == np.float64 or dtype.kind in "iub":
            texts = np.frompyfunc(str, 1, 1)(cells[:, at])
        else:  # pandas leaves midnight off dates, and spurious digits off float32
            texts = frame.take(at, axis=1).astype(str).to_numpy(dtype=object)
        cells[:, at] = np.where(frame.take(at, axis=1).isna(), "", texts)
    return cells


def _field(value: Any) -> str:
    if not isinstance(value, str):
        value = "" if pd.isna(value) is True else str(value)
    if _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value
