"""A table that may not fit into memory: a sample of it, and its chunks one after another."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import generator
from sevenfold.tables import read_chunks, read_table, row_numbers
from sevenfold.tables.inference import infer_types
from sevenfold.tables.names import note_row_numbers
from sevenfold.tables.parts import parquet_extent, parquet_parts
from sevenfold.tables.plain import refine_numbers
from sevenfold.tables.sources import BLOCK_BYTES, file_format, open_source

# What the main job takes at its peak: for compiling, chunks and the report, and for each cell.
_FIXED_BYTES = 400 * 2**20
_BYTES_PER_CELL = 48
_FEWEST_CELLS = 200_000
_MOST_SAMPLED_ROWS = 1_000_000
_ROWS_A_CHUNK = 10_000


class TableStream:
    """A table that is read whole only if it fits into memory.

    Parameters
    ----------
    source : path or "-"
        As for `read_table`.
    memory : int, optional
        The bytes that the table and the main job may take. By default all that are free.
    **reading
        The options of `read_table`.

    Attributes
    ----------
    n_rows : int
        After `read`: the rows of the whole table.
    held : Index
        The numbers in the file of the rows that `read` returned.
    """

    def __init__(self, source: str | Path, *, memory: int | None = None, **reading: Any) -> None:
        self.source, self.memory, self.reading = source, memory, reading
        self.n_rows, self.held = 0, pd.Index([])

    def read(self, random_state: Seed = None, *, latest: bool = False) -> pd.DataFrame:
        """The typed table, or else as many rows as fit, drawn uniformly or the `latest`.

        The rows keep the order and the numbers that they have in the file.
        """
        if self._is_too_large():
            table = self._sample(None if latest else generator(random_state))
        else:
            table = read_table(self.source, **self.reading)
            self.n_rows = len(table)
        self.held = pd.Index(row_numbers(table))
        return table

    def chunks(self) -> Iterator[pd.DataFrame]:
        """All rows, with their cells as typed."""
        return read_chunks(self.source, rows=_ROWS_A_CHUNK, **self.reading)

    def is_held(self, chunk: pd.DataFrame) -> Array:
        """Which rows of a chunk `read` returned."""
        return self.held.get_indexer(row_numbers(chunk)) >= 0

    def _room(self) -> int:
        from sevenfold.auto.scale.memory import free_memory

        return free_memory() - _FIXED_BYTES if self.memory is None else self.memory

    def _is_too_large(self) -> bool:
        path = Path(self.source).expanduser()
        if parts := parquet_parts(self.source):
            cells, size = np.sum([parquet_extent(part) for part in parts], axis=0)
        elif self.source == "-" or not path.is_file():  # a pipe can be read only once
            return False
        else:
            cells, size = _extent(path)
        return cells > _FEWEST_CELLS and cells * _BYTES_PER_CELL + 2 * size > self._room()

    def _sample(self, rng: np.random.Generator | None) -> pd.DataFrame:
        reservoir, self.n_rows = None, 0
        for chunk in self.chunks():
            reservoir = reservoir or _Reservoir(self._capacity(chunk))
            places = np.arange(self.n_rows, self.n_rows + len(chunk))
            reservoir.offer(chunk, -1.0 * places if rng is None else rng.random(len(chunk)))
            self.n_rows += len(chunk)
        if reservoir is None:
            raise InputError("The table has column names but no rows")
        cells, numbers = reservoir.drain()
        cells.attrs = chunk.attrs
        note_row_numbers(cells, pd.Index(numbers))
        is_text = (cells.dtypes == np.dtype(object)).all()  # Parquet states its own types
        return refine_numbers(infer_types(cells)) if is_text else infer_types(cells)

    def _capacity(self, chunk: pd.DataFrame) -> int:
        """The rows to keep. They are held as typed, which takes more room than numbers do."""
        glance, width = chunk.iloc[:200], chunk.shape[1]
        typed_bytes = glance.memory_usage(deep=True).sum() / len(glance)
        rows = int(self._room() / (2 * typed_bytes + _BYTES_PER_CELL * width))
        # Rounded, lest each small change in the free memory draw another sample.
        rows = 2 ** (max(rows, 1).bit_length() - 1)
        return max(_FEWEST_CELLS // width, min(rows, _MOST_SAMPLED_ROWS))


def _extent(path: Path) -> tuple[float, float]:
    """About how many cells a file has, and how many bytes when it is unpacked."""
    with ExitStack() as stack:
        file = open_source(path, stack)[0]
        format_, head = file_format(file), file.read(BLOCK_BYTES)
    size = path.stat().st_size
    if format_ == "parquet":
        return parquet_extent(path)
    if head.startswith((b"\x1f\x8b", b"\xfd7zXZ", b"BZh", b"PK")):
        return size, 5 * size  # packing leaves a byte or more of most cells
    ends = head.count(b"\n") + max(head.count(mark) for mark in b",;\t| ")
    return size * ends / max(len(head), 1), size


class _Reservoir:
    """Keeps the rows with the smallest keys, in the order in which they came."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.pieces: list[tuple[pd.DataFrame, Array, Array]] = []  # cells, keys, row numbers
        self.n_held, self.bar = 0, np.inf

    def offer(self, chunk: pd.DataFrame, keys: Array) -> None:
        kept = np.flatnonzero(keys <= self.bar)
        if len(kept):
            cells = pd.DataFrame(chunk, copy=False).take(kept)
            self.pieces.append((cells, keys[kept], row_numbers(chunk, kept)))
            self.n_held += len(kept)
        if self.n_held > 1.25 * self.capacity:
            self._thin()

    def drain(self) -> tuple[pd.DataFrame, Array]:
        """The cells and the row numbers of the sample."""
        self._thin()
        cells, _, numbers = zip(*self.pieces, strict=True)
        self.pieces = []
        return pd.concat(cells, ignore_index=True), np.concatenate(numbers)

    def _thin(self) -> None:
        if self.n_held <= self.capacity:
            return
        all_keys = np.concatenate([keys for _, keys, _ in self.pieces])
        self.bar, self.n_held = np.partition(all_keys, self.capacity - 1)[self.capacity - 1], 0
        for at, (cells, keys, numbers) in enumerate(self.pieces):  # in place, to hold no two copies
            kept = np.flatnonzero(keys <= self.bar)
            self.pieces[at] = cells.take(kept), keys[kept], numbers[kept]
            self.n_held += len(kept)
        self.pieces = [piece for piece in self.pieces if len(piece[1])]
