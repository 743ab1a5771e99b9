"""A folder of Parquet parts as one table."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.core.extras import import_extra
from sevenfold.core.wording import one_line
from sevenfold.tables.names import listed, note_row_numbers
from sevenfold.tables.parquet import parquet_frames
from sevenfold.tables.sources import open_source

_HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"


def parquet_parts(source: Any) -> list[Path]:
    """The Parquet files under a folder, without the side files that Spark and others leave."""
    if not isinstance(source, str | os.PathLike) or source in ("", "-"):
        return []
    folder = Path(os.path.expanduser(source))  # noqa: PTH111
    return sorted(
        (
            path
            for path in (folder.rglob("*") if os.path.isdir(folder) else [])  # noqa: PTH112
            if path.suffix.lower() in (".parquet", ".parq", ".pq")
            and path.is_file()
            and not any(name.startswith(("_", ".")) for name in path.relative_to(folder).parts)
        ),
        key=lambda path: (path.parent, len(path.name), path.name),  # part.2 before part.10
    )


def parquet_extent(path: Path) -> tuple[int, int]:
    """The cells of a Parquet file, and their bytes when unpacked."""
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading Parquet")
    try:
        about = parquet.read_metadata(path)
    except (ValueError, OSError) as error:
        raise InputError(f"The Parquet file {path} is damaged ({one_line(error)})") from None
    unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    return about.num_rows * about.num_columns, unpacked


def part_frames(folder: Any, rows: int | None) -> Iterator[pd.DataFrame]:
    """The parts in pieces of at most `rows` rows, or in one piece, numbered as one file."""
    pieces = _pieces(Path(folder).expanduser(), rows)
    first = 1
    for frame in pieces if rows else [pd.concat(pieces, ignore_index=True)]:
        frame.attrs = {"notes": []}
        note_row_numbers(frame, pd.RangeIndex(first, first + len(frame)))
        first += len(frame)
        yield frame


def _pieces(folder: Path, rows: int | None) -> Iterator[pd.DataFrame]:
    names = None
    for part in parquet_parts(folder):
        if not parquet_extent(part)[0]:
            continue
        # A folder named month=May stands for a column that its files leave out.
        pairs = (name.split("=", 1) for name in part.parent.relative_to(folder).parts)
        implied = {pair[0]: unquote(pair[1]) for pair in pairs if len(pair) == 2}
        with ExitStack() as stack:
            for frame in parquet_frames(open_source(part, stack)[0], rows):
                for name in (name for name in implied if name not in frame):
                    frame[name] = None if implied[name] == _HIVE_GAP else implied[name]
                names = names or list(frame)
                if odd := sorted(set(names) ^ set(frame)):
                    raise InputError(f"{part} differs from the first part in having {listed(odd)}")
                yield frame[names]
    if names is None:
        raise InputError("The table has column names but no rows")
