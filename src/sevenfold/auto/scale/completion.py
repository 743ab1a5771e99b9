"""After a study of a sample: all rows for those members that can learn from chunks."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from sevenfold.auto.checks.target import code_target
from sevenfold.auto.members import Member
from sevenfold.auto.recipe import smooth_losses
from sevenfold.auto.scale.streaming import TableStream
from sevenfold.auto.study import Study
from sevenfold.core.threads import row_blocks, thread_budget
from sevenfold.core.types import Array
from sevenfold.tables import Schema, read_as
from sevenfold.tables.frames import with_columns
from sevenfold.tables.names import listed

# On the sample's rows, two equally good fits differ by about this factor.
_CHANCE = 1.005
_CELLS_AT_ONCE = 50_000  # reading text as numbers takes hundreds of bytes a cell


def learn_from_all_rows(
    model: Any, stream: TableStream, progress: Callable[[int, int], None] | None = None
) -> None:
    """Complete an `AutoClassifier` or `AutoRegressor` that was fitted to `stream.read()`.

    Members that are a function of moments are fitted again to all rows, with the same settings.
    The estimate stays that of the sample, so a member is exchanged only if it then answers the
    sample's tested rows as well as it did out of fold. The first note says who saw which rows.
    """
    if stream.n_held == stream.n_rows:
        return
    study: Study = model.study_
    members, better = list(study.ensemble.members), {}
    # A forecast's inputs reach back across chunks.
    able = [at for at, member in enumerate(members) if _has_moments(member) and not model.history_]
    if able:
        with thread_budget(model.n_jobs), study.search.stop.on_ctrl_c():
            better = _refitted(study, able, stream, progress)
    members = [better.get(at, member) for at, member in enumerate(members)]
    model.ensemble_ = replace(study.ensemble, members=members)
    note = _who_saw_what(study, better, stream)
    model.summary_ = replace(model.summary_, notes=[note, *model.summary_.notes])


def _has_moments(member: Member) -> bool:
    """Only those give the same answer from chunks in any order, as a sorted file needs."""
    return hasattr(member.estimator, "partial_fit") and hasattr(member.estimator, "moments_")


def _refitted(
    study: Study, able: list[int], stream: TableStream, progress: Callable[[int, int], None] | None
) -> dict[int, Member]:
    members, done = study.ensemble.members, 0
    fresh = {at: replace(members[at], estimator=clone(members[at].estimator)) for at in able}
    for chunk in stream.chunks():
        if study.search.stop.due(share_for_search=1.0):
            return {}
        try:
            matrix, y = _labelled(study, chunk)
            for member in fresh.values():
                _add(member, matrix, y)
        except (ValueError, MemoryError):  # an improvement must not cost the finished model
            return {}
        if progress:
            progress(done := done + len(chunk), stream.n_rows)
    return {at: member for at, member in fresh.items() if _is_no_worse(study, at, member)}


def _labelled(study: Study, chunk: pd.DataFrame) -> tuple[Array, Array]:
    """The features and the target of the rows whose target the study could know."""
    prepared = study.prepared
    if prepared.classes is None:
        y = read_as(chunk, prepared.target, "number", decimal=prepared.schema.decimal)
        known = ~np.isnan(y)
    else:
        y = code_target(chunk[prepared.target], prepared.classes)
        known = y >= 0
    chunk = _with_plain_numbers(chunk, prepared.schema)
    blocks = row_blocks(len(chunk), 1 + _CELLS_AT_ONCE // chunk.shape[1])
    matrix = np.vstack([prepared.schema.matrix(chunk.iloc[rows]) for rows in blocks])
    return matrix[known], y[known].astype(prepared.y.dtype)


def _with_plain_numbers(chunk: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Convert the columns that need none of the schema's care for units, marks and words."""
    plain = {}
    for column in schema.columns:
        if column.type == "number" and schema.decimal != ",":
            with suppress(ValueError, TypeError):
                plain[column.name] = chunk[column.name].to_numpy().astype(np.float64)
    converted = with_columns(chunk, plain)
    converted.attrs = chunk.attrs
    return converted


def _add(member: Member, matrix: Array, y: Array) -> None:
    if member.target is None:
        known = np.isin(y, member.present)
        if known.any():
            member.estimator.partial_fit(member.see(matrix[known]), y[known], member.present)
    elif len(y):
        member.estimator.partial_fit(member.see(matrix), member.target.transform(y))


def _is_no_worse(study: Study, at: int, member: Member) -> bool:
    ledger, ensemble = study.ledger, study.ensemble
    before = ledger.outputs[ensemble.recipe.members[at]]
    after = member.outputs(study.sample.matrix[ledger.schedule.rows]).astype(before.dtype)
    losses = smooth_losses(np.stack([before, after]), study.truth, ensemble.goal).mean(axis=1)
    return bool(losses[1] <= _CHANCE * losses[0])


def _who_saw_what(study: Study, complete: Iterable[int], stream: TableStream) -> str:
    names = [family.name for family, _ in study.chosen()]
    saw_all = [names[at] for at in complete]
    saw_sample = [name for name in names if name not in saw_all]
    drawn = "the last" if study.prepared.history else "a random sample of"
    return (
        f"The table was streamed: the search and the estimate used {drawn} {stream.n_held:,} of "
        f"its {stream.n_rows:,} rows. Saw all rows: {listed(saw_all) or 'no family'}. "
        f"Saw the sample: {listed(saw_sample) or 'no family'}."
    )
