"""Splitting the first lines of a text file into cells, and finding what separates them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sevenfold.tables import limits
from sevenfold.tables.layout import VALUE, WORD, kind_of

SPACES = " "
_CANDIDATES = ("\t", ";", ",", "|", SPACES)  # the earlier wins a tie
_QUOTED = re.compile(r'"[^"]*"')
_STRAY_MARK = re.compile(r'[\t;,|"]')
_LINES_JUDGED = 60
_CHARACTERS_JUDGED = 50_000


def split_lines(lines: Iterable[str], separator: str, spaced: bool = True) -> Any:
    """A `csv` reader that splits as pandas will."""
    # The limit belongs to the process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced or separator == SPACES)


def check_width(line: str) -> None:
    """Refuse a line with too many cells before it is split, which would take long."""
    if len(line) > limits.MAX_COLUMNS:
        bare = _QUOTED.sub("", line.split('"')[0] if line.count('"') == 1 else line)
        marks = max(bare.count(mark) for mark in _CANDIDATES[:-1])
        if marks > limits.MAX_COLUMNS or len(bare) > limits.MAX_CELL_CHARACTERS:
            limits.check_columns(marks or len(bare.split(maxsplit=2 * limits.MAX_COLUMNS)))


def _score(lines: Sequence[str], separator: str) -> float:
    """High if `separator` splits every line, into equally many cells with no other marks left."""
    try:
        rows = [row for row in split_lines(lines, separator) if "".join(row).strip() or row[1:]]
    except csv.Error:
        return 0.0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    width, regular = widths.most_common(1)[0]
    split = [row[:20] for row in rows if len(row) > 1]
    kinds = ["".join(map(kind_of, row)) for row in split]
    if separator == SPACES:  # phrases split at spaces too, but seldom evenly or into numbers
        values = "".join(kinds).count(VALUE) / len("".join(kinds))
        if len(rows) - regular > (len(rows) / 2 if values >= 0.5 else 2 * (values > 0)):
            return 0.0
    # One column of phrases or of decimal commas has a name that does not split.
    if len(split) < len(rows) and len(rows[0]) == 1:
        if width == 2 and all(kind_of(separator.join(row)) == VALUE for row in split):
            return 0.0
        if not any(VALUE in row for row in kinds) and regular < 0.75 * len(rows):
            return 0.0
    cells = [
        (c, k) for row, ks in zip(split, kinds, strict=True) for c, k in zip(row, ks, strict=True)
    ]
    untidy = sum(kind == WORD and bool(_STRAY_MARK.search(cell)) for cell, kind in cells)
    return (len(split) + regular) / len(rows) + 1 - untidy / len(cells)


def find_separator(lines: Sequence[str]) -> str:
    """The separator that fits the first lines best."""
    judged, size = [], 0
    for line in lines[:_LINES_JUDGED]:
        judged.append(line)
        size += len(line)
        if size > _CHARACTERS_JUDGED and len(judged) >= 4:
            break
    present = [mark for mark in _CANDIDATES if any(mark in line for line in judged)]
    scores = {mark: _score(judged, mark) for mark in present}
    # Spaces also stand between words, and beside other separators.
    if SPACES in scores:
        scores[SPACES] -= 0.5
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best] <= 1.25:  # a single column
        return next((mark for mark in (",", "\t", ";", "|") if mark not in present), "\x1f")
    return best
