"""CSV output in which text stays text when a spreadsheet opens it."""

import re
from typing import Any, TextIO

import numpy as np
import pandas as pd

_FORMULA = re.compile(r"\s*[-+=@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_SIGNED_NUMBER = re.compile(
    r"\s*[-+](?:[$€£¥]?[\d.,][\d.,'\s]*(?:e[-+]?\d+)?\s?[%$€£¥]?|inf)?\s*", re.IGNORECASE
)
_LONE_RETURN = re.compile(r"\r(?!\n)")


def _defused(value: Any) -> Any:
    if not isinstance(value, str) or (value[:1].isalnum() and "\r" not in value):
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
    positions = np.arange(frame.shape[1])
    worded = np.array([dtype.kind not in "iufbMm" for dtype in frame.dtypes.tolist()], dtype=bool)
    frame = frame.reset_index(drop=True)
    block = frame.take(positions[worded], axis=1).to_numpy(dtype=object)
    safe = pd.DataFrame(np.frompyfunc(_defused, 1, 1)(block), dtype=object)
    joined = pd.concat([safe, frame.take(positions[~worded], axis=1)], axis=1)
    joined = joined.take(np.argsort(np.argsort(~worded, kind="stable")), axis=1)
    names = [_defused(str(name)) for name in frame.columns]
    joined.to_csv(file, header=header and names, index=False, lineterminator="\n")
