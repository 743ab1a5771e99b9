"""CSV output in which text stays text when a spreadsheet opens it."""

import re
from typing import Any, TextIO

import numpy as np
import pandas as pd

from sevenfold.tables.cells import Cells, as_objects

_FORMULA = re.compile(r"\s*[-+=@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_SIGNED_NUMBER = re.compile(
    r"\s*[-+](?:[$€£¥]?[\d.,][\d.,'\s]*(?:e[-+]?\d+)?\s?[%$€£¥]?|inf)?\s*", re.IGNORECASE
)
_LONE_RETURN = re.compile(r"\r(?!\n)")


def _defused(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        value = "'" + value
    # The csv module leaves a lone carriage return unquoted, where it would start a new row.
    return _LONE_RETURN.sub("\n", value) if "\r" in value else value


def write_csv(frame: pd.DataFrame, file: TextIO, *, header: bool = True) -> None:
    """Write rows to a text file opened with `newline=""`.

    Names and cells that a spreadsheet would run as a formula get a leading apostrophe. Negative
    numbers stay as they are, also where they are held as text.
    """
    columns = {}
    for position, dtype in enumerate(frame.dtypes.tolist()):
        column = frame.iloc[:, position].array
        if dtype.kind not in "iufbMm":
            cells = Cells(column)
            safe = as_objects([_defused(value) for value in cells.values])
            changed = cells.spread(safe != cells.values, False)
            if changed.any():
                column = np.where(changed, cells.spread(safe, None), np.asarray(column, object))
        columns[position] = column
    names = [_defused(str(name)) for name in frame.columns]
    pd.DataFrame(columns, copy=False).to_csv(
        file, header=header and names, index=False, lineterminator="\n"
    )
