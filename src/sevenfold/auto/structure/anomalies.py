"""The odd rows of a user's table: by itself, against normal rows, or with labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from sevenfold.anomaly.bulk import folds_of
from sevenfold.anomaly.thresholds import best_f1
from sevenfold.auto.checks.naming import name_hint
from sevenfold.auto.checks.screening import ColumnUse
from sevenfold.auto.checks.survey import Survey, is_monotone
from sevenfold.auto.structure.detector import TableDetector
from sevenfold.auto.structure.unlabelled import Screened, screen
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.validation import check_number, generator
from sevenfold.core.wording import counted
from sevenfold.tables import column_types, find_column, label_key
from sevenfold.tables.cells import as_text, quoted
from sevenfold.tables.names import listed, locate

FEWEST_NORMAL_ROWS = 10

_LABELS = "the labels"
_WHEN = "a date or time, by which all later rows would look odd"
_ODD_WORDS = ("-1", "1", "true", "yes", "anomaly", "anomalous", "outlier", "abnormal", "fraud")


@dataclass(frozen=True)
class LabelledResult:
    """How the flags agree with the labels. `held_out_f1` has the threshold chosen on other rows."""

    column: str
    anomaly_label: str
    anomalies: int
    caught: int
    false_alarms: int
    f1: float
    held_out_f1: float | None


@dataclass(frozen=True)
class Anomalies:
    """All that was found in `frame`. `normal` is what the model learnt from."""

    frame: pd.DataFrame
    normal: Screened
    model: TableDetector
    matrix: Array
    answers: dict[str, Array]
    blamed: Counter[str]
    labelled: LabelledResult | None
    notes: list[str]


def find_anomalies(
    frame: pd.DataFrame,
    *,
    normal: pd.DataFrame | None = None,
    labels: str | None = None,
    false_alarm_rate: float = 0.002,
    covariance_type: str = "auto",
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Anomalies:
    """Score a typed table against `normal`, or against its own rows that are not labelled odd."""
    check_number("the false-alarm rate", false_alarm_rate, above=0, at_most=0.5)
    training = frame if normal is None else normal
    marks, odd_label, usable = None, "", np.ones(len(training), bool)
    if labels is not None:
        labels = find_column(frame, labels)
        marks, odd_label = _marks(frame[labels])
        usable = marks != 1 if normal is None else usable
    if usable.sum() < FEWEST_NORMAL_ROWS:
        raise InputError(
            f"too few rows: {usable.sum()} can show what is normal, and at least "
            f"{FEWEST_NORMAL_ROWS} are needed"
        )
    names = list(training.columns)
    label_at = None if labels is None else locate(names, [labels])[0]
    if label_at is not None and any(find_column(names, name) == names[label_at] for name in keep):
        raise InputError(f"{quoted(labels)} holds the labels, so it cannot be kept as a column")
    # A column that only the table has is left out anyway.
    ignore = [name for name in ignore if _is_in(training, name) or not _is_in(frame, name)]
    amend = partial(_amended, label_at=label_at, trusted=normal is not None)
    table = screen(training, ignore=ignore, keep=keep, amend=amend)
    model = TableDetector(false_alarm_rate, covariance_type, n_jobs)
    learnt_from = table.matrix if usable.all() else table.matrix[usable]
    model.fit(table.schema, learnt_from, generator(random_state))
    matrix, cells = model.read(frame)
    scores, labelled = model.scores(matrix), None
    if labels is not None and marks is not None:
        known = ~np.isnan(marks)
        model.threshold_, labelled = _by_labels(scores[known], marks[known] == 1, labels, odd_label)
    answers, named = model.answers_to(matrix, cells, scores)
    notes = list(table.notes)
    if normal is not None:
        notes = list(dict.fromkeys([*frame.attrs["notes"], *notes]))
        table = replace(table, columns=[*table.columns, *_extra_columns(frame, names, labels)])
    if bent := [table.schema.feature_names[at] for at in model.numbers_[model.tails_.features]]:
        notes.append(f"Measured {listed(bent)} on a logarithmic scale, because of a long tail.")
    if model.gaussian_ and model.gaussian_.bulk_.whitener is None and covariance_type != "diag":
        notes.append(
            f"Judged each column by itself: {counted(len(learnt_from), 'row')} are too few to "
            "learn how so many go together."
        )
    blamed = Counter(name for columns in named for name in columns)
    return Anomalies(frame, table, model, matrix, answers, blamed, labelled, notes)


def _is_in(frame: pd.DataFrame, name: str) -> bool:
    return locate(list(frame.columns), [name])[0] is not None


def _extra_columns(frame: pd.DataFrame, known: list[str], labels: str | None) -> list[ColumnUse]:
    names = list(frame.columns)
    return [
        ColumnUse(name, type_, False, _LABELS if name == labels else "not among the normal rows")
        for name, type_, at in zip(names, column_types(frame), locate(known, names), strict=True)
        if at is None
    ]


def _amended(
    survey: Survey, reasons: dict[int, str], label_at: int | None, trusted: bool
) -> dict[int, str]:
    if trusted:  # what never changes in normal rows is worth watching
        reasons = {at: reason for at, reason in reasons.items() if reason != "constant"}
    for at, (name, type_) in enumerate(zip(survey.names, survey.types, strict=True)):
        timed = type_ == "number" and name_hint(name) == "time" and survey.distinct[at] > 5
        if type_ == "date" or (timed and is_monotone(survey.values[at])):
            reasons[at] = _WHEN
        elif type_ == "text":
            reasons.setdefault(at, "free text")
    return reasons if label_at is None else reasons | {label_at: _LABELS}


def _marks(column: pd.Series) -> tuple[Array, str]:
    """1 for an anomaly, 0 for a normal row and NaN for no label; and the anomalies' label."""
    codes, labels = pd.factorize(column)
    if len(labels) != 2:
        found = f": {listed([as_text(label) for label in labels])}" * bool(len(labels))
        raise InputError(
            f"The labels in {quoted(column.name)} must have two values, one for anomalies and one "
            f"for normal rows, but have {len(labels):,}{found}"
        )
    keys = [label_key(label) for label in labels]
    rarer = int(np.bincount(codes[codes >= 0]).argmin())
    odd = next((keys.index(word) for word in _ODD_WORDS if word in keys), rarer)
    if keys[odd] == "1" and keys[1 - odd] != "0":  # 1 and 2, say, suggest nothing
        odd = rarer
    return np.where(codes < 0, np.nan, codes == odd), as_text(labels[odd])


def _by_labels(
    scores: Array, anomalous: Array, column: str, label: str
) -> tuple[float, LabelledResult]:
    threshold, f1 = best_f1(scores, anomalous)
    held_out_f1 = None
    if anomalous.sum() > 1:
        flags = np.zeros(len(scores), bool)
        for training, test in folds_of(np.argsort(anomalous, kind="stable")):
            flags[test] = scores[test] > best_f1(scores[training], anomalous[training])[0]
        held_out_f1 = float(2 * (flags & anomalous).sum() / (flags.sum() + anomalous.sum()))
    caught, false_alarms = (
        int((scores[side] > threshold).sum()) for side in (anomalous, ~anomalous)
    )
    n_anomalies = int(anomalous.sum())
    return threshold, LabelledResult(
        column, label, n_anomalies, caught, false_alarms, f1, held_out_f1
    )
