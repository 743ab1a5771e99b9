"""The stream of answered rows behind `predict`."""

import io
import itertools
import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from sevenfold.cli.models import UNUSUAL, answer_columns, joined
from sevenfold.cli.results import plain
from sevenfold.cli.terminal import Advance
from sevenfold.core.wording import counted
from sevenfold.report.text import listing
from sevenfold.store.atomic import replacing
from sevenfold.tables import find_column, row_label, write_csv
from sevenfold.tables.layout import is_blank
from sevenfold.tables.names import locate

_TELLING_ROWS = 20  # in fewer, a column is often empty by chance


class Answering:
    """Adds the answers to blocks of rows, and keeps count."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.rows = 0
        self.unusual_rows = 0

    def answered(self, chunks: Iterable[pd.DataFrame], advance: Advance) -> Iterator[pd.DataFrame]:
        suffix, first_unusual, empty = None, "", _needed_columns(self.model)
        for chunk in chunks:
            empty = _empty_among(empty, chunk)
            answers = pd.DataFrame(answer_columns(self.model, chunk), index=chunk.index)
            if UNUSUAL in answers and (marked := (answers[UNUSUAL] != "").to_numpy()).any():
                at = marked.argmax()
                first_unusual = (
                    first_unusual or f"{row_label(chunk, at)}, {answers[UNUSUAL].iloc[at]}"
                )
                self.unusual_rows += int(marked.sum())
            if suffix is None:
                suffix = free_suffix(list(answers.columns), set(chunk.columns))
            self.rows += len(chunk)
            advance(f"Predicting: {counted(self.rows, 'row')}", 0, None)
            yield pd.concat([chunk, answers.add_suffix(suffix)], axis=1)
        for note in chunk.attrs.get("notes", []):
            warnings.warn(note, stacklevel=1)
        if empty and self.rows >= _TELLING_ROWS:
            warnings.warn(
                f"No row has a value of {listing(empty)}, which the model uses", stacklevel=1
            )
        if self.unusual_rows:
            warnings.warn(
                f"Marked {self.unusual_rows:,} of {counted(self.rows, 'row')} as unlike the "
                f"training rows, which makes a prediction less sure. The first is {first_unusual}",
                stacklevel=1,
            )


def _needed_columns(model: Any) -> list[str]:
    """The columns that a model reads. A forecast fills its own gaps, and so has none."""
    is_forecast = getattr(model, "history_", None) is not None
    return model.schema_.names if hasattr(model, "schema_") and not is_forecast else []


def _empty_among(names: list[str], chunk: pd.DataFrame) -> list[str]:
    if not names:
        return []
    first, places = chunk.iloc[0].tolist(), locate(chunk.columns.tolist(), names)
    return [
        name
        for name, at in zip(names, places, strict=True)
        if at is not None and is_blank(first[at]) and all(map(is_blank, chunk.iloc[:, at]))
    ]


def whole_series(chunks: Iterable[pd.DataFrame], history: Any, steps: int) -> pd.DataFrame:
    """All rows at once, since a forecast looks back, and then `steps` rows still to come."""
    rows = joined(chunks)
    if not steps:
        return rows
    future = history.next_rows(rows, steps).astype(str)
    future.columns = [find_column(rows, name) for name in future.columns]
    future.index += rows.index[-1] + 1
    series = pd.concat([rows, future.reindex(columns=rows.columns, fill_value="")])
    series.attrs = rows.attrs
    return series


def free_suffix(added: list[str], present: set[str]) -> str:
    """An ending that keeps the added columns apart from those of the input."""
    clashes = [name for name in added if name in present]
    if not clashes:
        return ""
    suffixes = (f"_{number}" for number in itertools.count(2))
    suffix = next(end for end in suffixes if present.isdisjoint(name + end for name in added))
    warnings.warn(
        f"The table already has {listing(clashes, most=3)}, so the added columns end in {suffix}",
        stacklevel=1,
    )
    return suffix


@contextmanager
def output(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as (file,):
        text = io.TextIOWrapper(file, "utf-8", newline="")
        yield text
        text.detach()  # flushes, and leaves the closing to `replacing`


def write_as_csv(chunks: Iterable[pd.DataFrame], file: TextIO) -> None:
    for index, chunk in enumerate(chunks):
        write_csv(chunk, file, header=index == 0)


def write_as_json(chunks: Iterable[pd.DataFrame], file: TextIO) -> None:
    opening, separator = '{"predictions": [', "\n"
    for chunk in chunks:
        for record in chunk.to_dict("records"):
            file.write(opening + separator + json.dumps(plain(record), default=str))
            opening, separator = "", ",\n"
    file.write(opening + "\n]}\n")
