"""A table that is read twice: typed for the work, and as it was written for the output."""

import io
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from sevenfold.cli.answering import free_suffix
from sevenfold.cli.results import STANDARD_STREAM
from sevenfold.cli.terminal import say
from sevenfold.core.wording import counted
from sevenfold.tables import read_chunks, read_table, write_csv

_MOST_NOTES = 3


class InputTable:
    """A command's table. `reading` holds the options of `read_table`."""

    def __init__(self, table: str, **reading: Any) -> None:
        self.table, self.reading, path = table, reading, Path(table)
        self.name = "standard input" if table == STANDARD_STREAM else path.name
        self.piped = None
        if table == STANDARD_STREAM:
            self.piped = sys.stdin.buffer.read()
        elif path.is_fifo():
            self.piped = path.read_bytes()

    def typed(self) -> pd.DataFrame:
        return read_table(self._source(), **self.reading)

    def with_columns(self, added: dict[str, Any], only: list[str] | None = None) -> bytearray:
        """CSV of every row and cell as typed, then `added`: an entry for each row of `typed`.

        `only` names the input columns to write, if not all.
        """
        answers, content, start = pd.DataFrame(added), bytearray(), 0
        for chunk in read_chunks(self._source(), **self.reading):
            chunk = chunk if only is None else chunk[only]
            if start == 0:
                answers = answers.add_suffix(free_suffix(list(added), set(chunk.columns)))
            own = answers.iloc[start : start + len(chunk)]
            own = own.set_axis(chunk.index[: len(own)])
            text = io.StringIO(newline="")
            write_csv(pd.concat([chunk, own], axis=1), text, header=start == 0)
            content += text.getvalue().encode(errors="replace")
            start += len(chunk)
        return content

    def _source(self) -> Any:
        return self.table if self.piped is None else io.BytesIO(self.piped)


def say_files(result: dict[str, Any], report: Path, rows: Path) -> None:
    """End a command's output: the first notes, and where the results are."""
    notes = result["notes"]
    for note in notes[:_MOST_NOTES]:
        say(note)
    if hidden := len(notes[_MOST_NOTES:]):
        say(f"The report has {counted(hidden, 'more note')}.")
    say(f"Report: {report}", unbroken=True)
    say(f"Table:  {rows}", unbroken=True)
