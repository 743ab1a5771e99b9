"""All that the main job decides about a table before any model is fitted."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.auto.checks import screening
from sevenfold.auto.checks.forecasting import History
from sevenfold.auto.checks.leaks import find_leaks, leak_warnings
from sevenfold.auto.checks.naming import name_hint
from sevenfold.auto.checks.planning import Choice, Design, choose_design
from sevenfold.auto.checks.screening import ColumnUse
from sevenfold.auto.checks.split_dates import find_split_date, joined_seconds
from sevenfold.auto.checks.stems import stem_codes
from sevenfold.auto.checks.survey import Survey
from sevenfold.auto.checks.target import MIN_ROWS, read_target
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Plan
from sevenfold.core.types import Array, Task
from sevenfold.core.validation import check_number
from sevenfold.core.wording import counted
from sevenfold.tables import Schema, as_frame, find_column, label_key
from sevenfold.tables.categories import MAX_LEVELS
from sevenfold.tables.names import listed, locate

IGNORED = "ignored on request"


@dataclass(frozen=True)
class Prepared:
    """A table made ready for the study.

    `matrix`, `y`, `plan` and `last_value` have one entry for each of `rows`, the positions in the
    input of the rows used. `y` holds numbers, or indices into `classes`. `last_value` is the
    answer of the rule "as the last value" under a time plan. `schema` covers the used columns,
    `columns` all of them. `warnings` head the report; `notes` follow the result.
    """

    schema: Schema
    matrix: Array
    y: Array
    classes: Array | None
    target: str
    rows: Array
    plan: Plan
    plan_column: str | None
    last_value: Array | None
    columns: list[ColumnUse]
    notes: list[str]
    warnings: list[str]
    history: History | None

    @property
    def layout(self) -> Schema | History:
        """What describes `matrix`, and makes the like from new rows."""
        return self.history or self.schema

    @property
    def source_names(self) -> list[str]:
        """The user's column names that `layout.feature_column` indexes."""
        return [*self.schema.names, self.target] if self.history else self.schema.names

    @property
    def last_feature(self) -> int | None:
        """The feature that holds the previous target, when forecasting."""
        return self.history.last_feature if self.history else None


def prepare(
    X: Any,
    y: Any,
    *,
    task: Task,
    ignore: Any = (),
    keep: Any = (),
    group: str | int | None = "auto",
    time: str | int | None = "auto",
    lags: int | None = None,
) -> Prepared:
    """Read the target, choose the columns and plan the validation.

    Columns are given by name or position. `group` and `time` take a column, "auto" to look for
    one, or None. With `lags`, each row is described by that many earlier rows instead of itself.
    """
    if lags is not None:
        check_number("lags", lags, at_least=1, whole=True)
    frame = as_frame(X)
    target = read_target(y, task, frame)
    _check_roles(frame, target.name, ignore=ignore, keep=keep, group=group, time=time)
    classify = task == "classification"
    rows = np.flatnonzero(~np.isnan(target.values))
    truth = target.values[rows].astype(np.int64 if classify else np.float64)
    schema = Schema.learn(frame, MAX_LEVELS)
    names, types = list(frame.columns), [column.type for column in schema.columns]
    survey = Survey.of_frame(frame, types, rows)

    kept = positions_of(frame, keep)
    ignored = dict.fromkeys(positions_of(frame, ignore), IGNORED)
    if both := sorted(kept & ignored.keys()):
        raise InputError(f"{listed([names[at] for at in both])} cannot be both kept and ignored")
    found = screening.constants(survey) | screening.identifiers(survey, truth)
    counters = [at for at, reason in found.items() if reason == screening.ROW_NUMBER]
    leaks, strong = find_leaks(survey, _others(survey, found | ignored), truth, classify)
    found |= leaks
    group_at, time_at = _choice(frame, group), _choice(frame, time)
    date_parts = find_split_date(frame)
    parts_at = [names.index(name) for name in date_parts.values()]
    if parts_at and group_at not in parts_at:
        survey.set_column(parts_at[0], joined_seconds(frame, date_parts)[rows], "date")
        time_at = parts_at[0] if time_at in parts_at else time_at
    row_names = [at for at in found if at != time_at] if group_at == "auto" and not lags else []
    shortened = _shorten_names(survey, frame, rows, row_names)
    design = choose_design(
        survey,
        _others(survey, found | ignored),
        counters,
        truth,
        classify,
        group=group_at,
        time=time_at,
        forecasting=lags is not None,
    )
    if design.timeline is None or design.column not in parts_at[:1] or group_at in parts_at:
        date_parts = {}
    found = _amended(found, design, survey)
    if lags is None and types == ["number"] and survey.distinct[0] > 1:
        kept.add(0)  # the only column is what the user means to predict from
    reasons = {at: reason for at, reason in found.items() if at not in kept} | ignored
    if len(reasons) == len(names) and lags is None:
        why = "; ".join(f"{names[at]!r} is {reasons[at]}" for at in sorted(reasons)[:3])
        raise InputError(f"no column is left to predict from: {why}")
    warnings = []
    if lags is None:  # a forecast sees nothing of its own row
        usable = _others(survey, reasons)
        warnings = leak_warnings(survey, usable, strong, [*leaks], truth, classify, design)
    notes = [*frame.attrs["notes"], *target.notes, *left_out_notes(reasons, names), *design.notes]
    if date_parts:
        notes.append(f"The time is the date that {listed([*date_parts.values()])} make together.")
    if design.column in shortened:
        notes.append(f"A group is what {names[design.column]!r} says before its last number.")
    del survey  # as large as the matrix that follows

    used = schema.select([name for at, name in enumerate(names) if at not in reasons])
    plan, line, history = design.plan, design.timeline, None
    last_value = line.last_value(truth, classify) if line else None
    if line and last_value is not None and lags is not None:
        axis = None if line.column is None else schema.columns[line.column]
        keys = [names[key] for key in line.keys]
        history, ready, matrix = History.learn(
            frame, used, target, axis, keys, int(lags), date_parts
        )
        notes.append(_forecast_note(len(rows), len(ready), lags))
        among = np.searchsorted(rows, ready)
        rows, truth, plan, last_value = ready, truth[among], plan.subset(among), last_value[among]
    else:
        matrix = used.matrix(frame) if len(rows) == len(frame) else used.matrix(frame)[rows]
    return Prepared(
        schema=used,
        matrix=matrix,
        y=truth,
        classes=target.classes,
        target=target.name,
        rows=rows,
        plan=plan,
        plan_column=None if design.column is None else names[design.column],
        last_value=last_value,
        columns=[
            ColumnUse(name, types[at], at not in reasons, reasons.get(at, ""))
            for at, name in enumerate(names)
        ],
        notes=notes,
        warnings=warnings,
        history=history,
    )


def _check_roles(frame: pd.DataFrame, target: str, **roles: Any) -> None:
    """The target is not in `frame`, but "no such column" would puzzle whoever named it."""
    for role, columns in roles.items():
        named = {str(column) for column in _as_list(columns)} - {"auto", "none"}
        if any(label_key(name) == label_key(target) for name in named) and (
            locate(list(frame.columns), [target]) == [None]
        ):
            raise InputError(f"{target!r} is the target, so --{role} cannot name it")


def _as_list(columns: Any) -> list[Any]:
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return list(columns) if several else [] if columns is None else [columns]


def _position(frame: pd.DataFrame, column: Any) -> int:
    if not isinstance(column, Integral):
        return frame.columns.get_loc(find_column(frame, str(column)))
    check_number("a column's position", column, at_least=0, at_most=frame.shape[1] - 1)
    return int(column)


def positions_of(frame: pd.DataFrame, columns: Any) -> set[int]:
    return {_position(frame, column) for column in _as_list(columns)}


def _choice(frame: pd.DataFrame, column: str | int | None) -> Choice:
    if column is None or (column == "none" and column not in frame.columns):
        return None
    return "auto" if column == "auto" else _position(frame, column)


def _others(survey: Survey, left_out: dict[int, str]) -> Array:
    return np.delete(np.arange(len(survey.names)), list(left_out))


def _shorten_names(
    survey: Survey, frame: pd.DataFrame, rows: Array, left_out: list[int]
) -> list[int]:
    """Let names of rows stand for their stems, which may name subjects. Gives those columns."""
    shortened, is_name = [], survey.nearly_unique & survey.labels
    for at in left_out:
        if is_name[at] and name_hint(survey.names[at]) != "time":
            codes = stem_codes(frame.iloc[rows, at])
            if codes is not None:
                survey.set_column(at, codes, survey.types[at])
                shortened.append(at)
    return shortened


def _amended(reasons: dict[int, str], design: Design, survey: Survey) -> dict[int, str]:
    """The reasons to leave columns out, now that the plan has given one of them a role."""
    column = design.column
    if column is None:
        return reasons
    if design.plan.scheme == "groups":
        return reasons | {column: "the name of the group that validation keeps together"}
    if survey.labels[column] or name_hint(survey.names[column]) in ("identifier", "subject"):
        return reasons | {column: "the time order that validation follows"}
    if reasons.get(column) == "constant":  # the only year of a date in several columns
        return reasons
    # Validated forward, the time can no longer leak, and it carries trend and season.
    return {at: reason for at, reason in reasons.items() if at != column}


def left_out_notes(reasons: dict[int, str], names: list[str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for at, reason in sorted(reasons.items()):
        if reason != IGNORED:
            by_reason.setdefault(reason, []).append(names[at])
    return [f"Left out {listed(columns)}: {reason}." for reason, columns in by_reason.items()]


def _forecast_note(n_labelled: int, n_ready: int, lags: int) -> str:
    if n_ready < MIN_ROWS:
        raise InputError(
            f"too few rows: {n_ready} have {counted(lags, 'earlier row')} in their series, "
            f"and at least {MIN_ROWS} are needed"
        )
    return (
        f"Forecasting one step ahead from the {counted(lags, 'row')} before. Rows with a shorter "
        f"past ({n_labelled - n_ready:,}) serve only as history."
    )
