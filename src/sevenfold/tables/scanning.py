"""One quick pass over the bytes of a text file, for what a sample of its rows would miss."""

import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from sevenfold.core.types import Array
from sevenfold.tables import limits
from sevenfold.tables.sources import BLOCK_BYTES

_LINE = re.compile(rb"[^\r\n]*")
_ZERO, _SPACE = b"0 "
_INNER_SIGNS = range(ord("-"), ord(":") + 1)  # of numbers, dates and times, with the digits


class Scan(NamedTuple):
    """The number of lines, and for each column that has codes such as 007 a line with one."""

    n_lines: int
    with_codes: list[bytes]


def scan(file: IO[bytes], separator: str, most_codes: int) -> Scan:
    """Look through the rest of a file, and refuse a line that is too long."""
    n_lines, found = 0, dict[int, bytes]()
    for block, end in _whole_lines(file):
        codes = np.frombuffer(block, np.uint8, end)
        n_lines += int(np.count_nonzero(codes == codes[-1]))
        if len(found) < most_codes:
            for column, start in _padded_cells(codes, ord(separator)).items():
                if column not in found and (line := _LINE.match(block, start)):
                    found[column] = line[0]
    return Scan(n_lines, list(dict.fromkeys(found.values())))


def _whole_lines(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Blocks that start a line, each with the place at which its last whole line ends."""
    size = BLOCK_BYTES
    while len(block := file.read(size)) == size:
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1
        if end:
            yield block, end
        elif size > limits.MAX_LINE_BYTES:
            raise limits.long_line()
        file.seek(end - size, 1)
        size = BLOCK_BYTES if end else min(4 * size, limits.MAX_LINE_BYTES + 1)
    yield block + b"\n", len(block) + 1


def _padded_cells(codes: Array, separator: int) -> dict[int, int]:
    """For each column with a leading zero, where the first line that has it starts."""
    # Few passes over all bytes leave few candidates for the exact test.
    candidates = (codes[:-1] == _ZERO) & (codes[1:] - _ZERO < 10)
    if separator not in _INNER_SIGNS:
        candidates[1:] &= codes[:-2] - _INNER_SIGNS.start >= len(_INNER_SIGNS)
    cells = np.flatnonzero(candidates)
    before = codes[cells - 1]
    # A space opens a cell only after a separator, and not as in 2024-01-31 08:30.
    before = np.where((before == _SPACE) & (separator != _SPACE), codes[cells - 2], before)
    cells = cells[(before == separator) | (before <= ord('"'))]
    if not len(cells):
        return {}
    starts = np.append(0, np.flatnonzero(codes == codes[-1]) + 1)
    starts = starts[np.searchsorted(starts, cells, side="right") - 1]
    marks = np.flatnonzero(codes == separator)
    columns = np.searchsorted(marks, cells) - np.searchsorted(marks, starts)
    columns, first = np.unique(columns, return_index=True)
    return dict(zip(columns.tolist(), starts[first].tolist(), strict=True))
