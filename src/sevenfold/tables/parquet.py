"""Parquet files, through the optional pyarrow."""

from collections.abc import Iterator
from typing import IO

import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.core.extras import import_extra
from sevenfold.core.wording import one_line
from sevenfold.tables import limits
from sevenfold.tables.names import note_row_numbers, unique_names
from sevenfold.tables.sources import size_of


def parquet_frames(file: IO[bytes], rows: int | None) -> Iterator[pd.DataFrame]:
    """The file in pieces of `rows` rows, or in one piece."""
    pyarrow = import_extra("pyarrow", "parquet", "Reading Parquet")
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading Parquet")
    size, first = size_of(file), 1
    try:
        table = parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**20)
        about = table.metadata
        limits.check_columns(about.num_columns)
        stated = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        limits.check_unpacked(max(stated, about.num_rows * about.num_columns), size)
        if not about.num_rows:
            raise InputError("The table has column names but no rows")
        for piece in table.iter_batches(rows) if rows else [table.read()]:
            frame = piece.to_pandas()
            unnamed = not any(frame.index.names)
            frame = frame.reset_index(drop=unnamed, allow_duplicates=True)
            frame.columns, frame.attrs = unique_names(frame.columns), {"notes": []}
            note_row_numbers(frame, pd.RangeIndex(first, first + len(frame)))
            first += len(frame)
            yield frame
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged ({one_line(error)})") from None
