"""Tables from files."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from sevenfold.tables.inference import as_frame


def read_chunks(source: Any, *, rows: int = 50_000, **options: Any) -> Iterator[pd.DataFrame]:
    """The rows of a file with their cells as typed."""
    yield from pd.read_csv(source, dtype=object, na_filter=False, chunksize=rows)


def read_table(source: Any, **options: Any) -> pd.DataFrame:
    """A file as a typed frame."""
    return as_frame(pd.read_csv(source, dtype=object, na_filter=False))
