"""A table that is read twice: typed for the work, and as it was written for the output."""

import io
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from sevenfold.cli.answering import free_suffix
from sevenfold.cli.results import STANDARD_STREAM, source_name
from sevenfold.cli.terminal import say, say_notes
from sevenfold.tables import read_chunks, read_table, row_numbers, write_csv


class InputTable:
    """A command's table. `reading` holds the options of `read_table`."""

    def __init__(self, table: str, **reading: Any) -> None:
        self.table, self.reading, path = table, reading, Path(table)
        self.name = source_name(table)
        self.piped = None
        if table == STANDARD_STREAM:
            self.piped = sys.stdin.buffer.read()
        elif path.is_fifo():
            self.piped = path.read_bytes()

    def typed(self) -> pd.DataFrame:
        table = read_table(self._source(), **self.reading)
        self.rows = pd.Index(row_numbers(table))
        return table

    def with_columns(self, added: dict[str, Any], only: list[str] | None = None) -> bytearray:
        """CSV of every row and cell as typed, then `added`: an entry for each row of `typed`.

        `only` names the input columns to write, if not all.
        """
        answers, content = pd.DataFrame(added, self.rows), bytearray()
        for chunk in read_chunks(self._source(), **self.reading):
            chunk = chunk if only is None else chunk[only]
            if not content:
                answers = answers.add_suffix(free_suffix(list(added), set(chunk.columns)))
            # `typed` may lack a row that holds nothing but gaps, such as NA,NA.
            places = self.rows.get_indexer(row_numbers(chunk))
            own = answers.take(places).set_axis(chunk.index)
            if (places < 0).any():
                own = own.astype(object)[places >= 0]
            text = io.StringIO(newline="")
            write_csv(pd.concat([chunk, own], axis=1), text, header=not content)
            content += text.getvalue().encode(errors="replace")
        return content

    def _source(self) -> Any:
        return self.table if self.piped is None else io.BytesIO(self.piped)


def say_files(result: dict[str, Any], report: Path, rows: Path) -> None:
    """End a command's output: the first notes that are not warnings, and where the results are."""
    say_notes([note for note in result["notes"] if note not in result["warnings"]])
    say(f"Report: {report}", unbroken=True)
    say(f"Table:  {rows}", unbroken=True)
