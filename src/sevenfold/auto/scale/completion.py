"""After a study of a sample: all rows for those members that can learn from chunks."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd

from sevenfold.auto.checks.preparation import Prepared
from sevenfold.auto.checks.target import code_target
from sevenfold.auto.scale.second_pass import MomentPass, NetworkPass
from sevenfold.auto.scale.streaming import TableStream
from sevenfold.auto.study import Study
from sevenfold.core.threads import row_blocks, thread_budget
from sevenfold.core.types import Array
from sevenfold.tables import read_as
from sevenfold.tables.names import listed

Progress = Callable[[int, int], None]

_CELLS_AT_ONCE = 50_000  # reading text as numbers takes hundreds of bytes a cell


def learn_from_all_rows(model: Any, stream: TableStream, progress: Progress | None = None) -> None:
    """Complete an `AutoClassifier` or `AutoRegressor` that was fitted to `stream.read()`.

    Members that are a function of moments are fitted again to all rows, and multilayer networks
    train on through them. Either replaces the sample's member only if it answers no worse. The
    first note says who saw which rows.
    """
    if len(stream.held) == stream.n_rows:
        return
    study: Study = model.study_
    if not model.history_:  # a forecast's inputs reach back across chunks
        with (
            suppress(ValueError, MemoryError, OSError),  # no improvement is worth the model
            thread_budget(model.n_jobs),
            study.search.stop.on_ctrl_c(),
            tempfile.TemporaryFile() as spill,
        ):
            _improve(model, stream, spill, progress)
    pairs = zip(model.ensemble_.members, study.ensemble.members, strict=True)
    note = _who_saw_what(study, (new is not old for new, old in pairs), stream)
    model.summary_ = replace(model.summary_, notes=[note, *model.summary_.notes])


def _improve(model: Any, stream: TableStream, spill: IO[bytes], progress: Progress | None) -> None:
    study, done = model.study_, 0
    moments = MomentPass(study)
    networks = NetworkPass(study, stream.n_rows, model.random_state, spill)
    if not moments.members and not networks.members:
        return
    for chunk in stream.chunks():
        if study.search.stop.due(share_for_search=1.0):
            return
        matrix, y, known = _labelled(study.prepared, chunk)
        moments.add(matrix, y)
        networks.add(matrix, y, stream.is_held(chunk)[known])
        if progress:
            progress(done := done + len(chunk), stream.n_rows)
    model.ensemble_ = moments.improved(model.ensemble_)
    model.ensemble_, model.summary_ = networks.improved(model.ensemble_, model.summary_)


def _labelled(prepared: Prepared, chunk: pd.DataFrame) -> tuple[Array, Array, Array]:
    """The features and targets of the rows whose target the study could know, and their mask."""
    if prepared.classes is None:
        y = read_as(chunk, prepared.target, "number", decimal=prepared.schema.decimal)
        known = ~np.isnan(y)
    else:
        y = code_target(chunk[prepared.target], prepared.classes)
        known = y >= 0
    blocks = row_blocks(len(chunk), 1 + _CELLS_AT_ONCE // chunk.shape[1])
    matrix = np.vstack([prepared.schema.matrix(chunk.iloc[rows]) for rows in blocks])
    return matrix[known], y[known].astype(prepared.y.dtype), known


def _who_saw_what(study: Study, renewed: Iterable[bool], stream: TableStream) -> str:
    saw_all: list[str] = []
    saw_sample: list[str] = []
    for (family, _), is_new in zip(study.chosen(), renewed, strict=True):
        (saw_all if is_new else saw_sample).append(family.name)
    drawn = "the last" if study.prepared.history else "a random sample of"
    return (
        f"The table was streamed: the search used {drawn} {len(stream.held):,} of "
        f"its {stream.n_rows:,} rows. Saw all rows: {listed(saw_all) or 'no family'}. "
        f"Saw the sample: {listed(saw_sample) or 'no family'}."
    )
