"""The validation plan: by groups, forward in time, or in folds that keep copies together."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sevenfold.auto.checks.copies import find_copies
from sevenfold.auto.checks.near_copies import find_near_copies, linked
from sevenfold.auto.checks.ordering import (
    Axis,
    best_timeline,
    find_timeline,
    is_follow_up,
    time_axes,
)
from sevenfold.auto.checks.screening import identifiers
from sevenfold.auto.checks.subjects import find_subjects
from sevenfold.auto.checks.survey import Survey
from sevenfold.auto.checks.timeline import Timeline, timeline_of
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Plan
from sevenfold.core.types import Array
from sevenfold.core.wording import counted
from sevenfold.tables.names import listed

# A column's position, None for "there is none", or "auto" for "find out".
Choice = int | Literal["auto"] | None

_FEWEST_UNITS = 3
_FOUND_GROUP = ", because rows that share it resemble each other (--group none switches this off)"
_FOUND_TIME = ", because the target depends on that order (--time none switches this off)"


@dataclass(frozen=True)
class Design:
    """The plan with its grounds. `column` is the survey column that it follows, if any."""

    plan: Plan
    column: int | None
    timeline: Timeline | None
    notes: list[str]


def choose_design(
    survey: Survey,
    usable: Array,
    counters: list[int],
    y: Array,
    classify: bool,
    *,
    group: Choice,
    time: Choice,
    forecasting: bool,
) -> Design:
    """Follow the user's choice of columns, or else the evidence.

    `usable` are the columns that the model may see, `counters` those that number the rows.
    """
    if forecasting and time == "auto":
        time = _likeliest_time(survey, usable, counters, y, classify)
    if time != "auto" and (forecasting or time is not None):
        return _forward(survey, _asked_timeline(survey, y, group, time), "")
    strata = y if classify else None
    if isinstance(group, int):
        return _grouped(survey, usable, y, group, strata, "")
    copies = find_copies(survey, usable, y)
    subject, doubtful = _subjects_among_originals(survey, usable, y, copies)
    if time == "auto":
        # Even where groups are switched off, a subject's likeness must not pass for memory.
        units = copies if subject is None else survey.levels(subject)
        found = find_timeline(survey, usable, counters, units, y, classify)
        if found and not (group == "auto" and is_follow_up(survey, found, subject)):
            return _forward(survey, found, _FOUND_TIME)
    if group == "auto" and subject is not None:
        return _grouped(survey, usable, y, subject, strata, _FOUND_GROUP)
    notes = [
        f"Rows with the same {survey.names[column]!r} have similar targets. It is treated as an "
        "ordinary category; if new rows will bring new values of it, name it as the group "
        "(--group)."
        for column in doubtful[:2]
        if group == "auto"
    ]
    kind, remedy = "duplicate row", ""
    if group == "auto" and (near := find_near_copies(survey, usable, y)) is not None:
        copies = near if copies is None else _joined(copies, near)
        kind, remedy = "nearly duplicate row", " (--group none switches this off)"
    if copies is None or copies.max() + 1 < _FEWEST_UNITS:
        return Design(Plan.independent(survey.n_rows, strata), None, None, notes)
    n_originals = copies.max() + 1
    notes.append(
        f"Found {counted(survey.n_rows - n_originals, kind)}. Copies stay in one "
        f"fold, so the estimate rests on {n_originals:,} different rows{remedy}."
    )
    return Design(Plan("folds", copies, strata), None, None, notes)


def _likeliest_time(
    survey: Survey, usable: Array, counters: list[int], y: Array, classify: bool
) -> int | None:
    found = find_timeline(survey, usable, counters, None, y, classify)
    plain = (column for axis, column in time_axes(survey, counters) if axis == Axis.PLAIN)
    return found.column if found else next(plain, None)


def _asked_timeline(survey: Survey, y: Array, group: Choice, column: int | None) -> Timeline:
    if column is not None and survey.distinct[column] < _FEWEST_UNITS:
        raise InputError(_too_few("time", survey, column))
    if group == "auto":
        return best_timeline(survey, column, y)
    return timeline_of(survey, column, () if group is None else (group,))


def _too_few(role: str, survey: Survey, column: int) -> str:
    values = counted(survey.distinct[column], "different value")
    return f"the {role} column {survey.names[column]!r} has {values}, too few to validate by"


def _forward(survey: Survey, line: Timeline, reason: str) -> Design:
    axis = "the order of the rows" if line.column is None else repr(survey.names[line.column])
    notes = [f"Validated forward in {axis}, always training on earlier rows{reason}."]
    if line.keys:
        keys = listed([survey.names[key] for key in line.keys])
        notes.append(f"The table holds {line.n_series:,} series, told apart by {keys}.")
    if line.column is not None and survey.types[line.column] in ("category", "text"):
        notes.append(f"{axis} holds neither dates nor numbers, so its order is alphabetical.")
    if undated := int(np.count_nonzero(line.moment < 0)):
        notes.append(f"{axis} is missing in {counted(undated, 'row')}, never used for testing.")
    return Design(Plan("time", line.moment), line.column, line, notes)


def _subjects_among_originals(
    survey: Survey, usable: Array, y: Array, copies: Array | None
) -> tuple[int | None, list[int]]:
    """Among copies every column looks like a subject's name, so judge one row of each."""
    if copies is None or copies.max() + 1 > 0.98 * survey.n_rows:
        return find_subjects(survey, usable, y)
    rows = np.unique(copies, return_index=True)[1]
    originals = survey.of_rows(rows)
    subject, doubtful = find_subjects(originals, usable, y[rows])
    if subject is None:
        repeated = ~survey.nearly_unique
        subject = next((at for at in identifiers(originals, y[rows]) if repeated[at]), None)
    return subject, doubtful


def _grouped(
    survey: Survey, usable: Array, y: Array, column: int, strata: Array | None, reason: str
) -> Design:
    if survey.distinct[column] < 2:
        raise InputError(_too_few("group", survey, column))
    units = survey.levels(column)
    nameless = units < 0
    units[nameless] = units.max() + 1 + np.arange(nameless.sum())
    copies = find_copies(survey, usable[usable != column], y)  # one subject under two names
    if copies is not None:
        joined = _joined(units, copies)
        if 5 * joined.max() >= units.max():  # else a few common rows chain all subjects together
            units = joined
    name = survey.names[column]
    note = (
        f"Validated by {name!r}{reason}. The estimate is for new values of "
        f"{name!r}, and rests on the {survey.distinct[column]:,} in the table."
    )
    return Design(Plan("groups", units, strata), column, None, [note])


def _joined(first: Array, second: Array) -> Array:
    """The finest units that split neither of two numberings of the rows."""
    return linked(first, first.max() + 1 + second, first.max() + second.max() + 2)[first]
