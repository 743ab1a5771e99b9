"""The target column: which task it sets, which rows have a label, and what the classes are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Task
from sevenfold.core.wording import counted
from sevenfold.tables import label_key, row_label
from sevenfold.tables.categories import numeral_key
from sevenfold.tables.limits import MAX_CLASSES
from sevenfold.tables.names import listed

MIN_ROWS = 8

_FEW_VALUES = 5  # whole numbers with so few values are always classes
_MANY_VALUES = 40  # and with more than this, never
_RARE_CLASS = 5


@dataclass(frozen=True)
class Target:
    """`values` has one entry for every input row: a class code or a number, NaN if unlabelled."""

    name: str
    values: Array
    classes: Array | None
    notes: list[str]


def infer_task(y: Any) -> tuple[Task, str]:
    """Classification or regression, and the reason in words.

    >>> infer_task([0.5, 1.25, 3.0])
    ('regression', 'the target holds numbers with decimals')
    """
    column = _as_column(y)
    if pd.api.types.is_datetime64_any_dtype(column) and column.nunique() > _MANY_VALUES:
        return "regression", "the target holds many dates"
    if not pd.api.types.is_any_real_numeric_dtype(column):
        return "classification", "the target holds labels, not numbers"
    numbers = column.to_numpy(np.float64, na_value=np.nan)
    levels, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if len(levels) <= 2:
        return "classification", f"the target has only {counted(len(levels), 'value')}"
    if not _is_whole(levels):
        return "regression", "the target holds numbers with decimals"
    values = f"{len(levels):,} different whole numbers"
    if _look_like_codes(levels, counts):
        return "classification", f"the target holds {values} that look like class codes"
    return "regression", f"the target holds {values} that look like counts or amounts"


def _look_like_codes(levels: Array, counts: Array) -> bool:
    if len(levels) > _MANY_VALUES or counts.mean() < 2.5:
        return False
    if len(levels) <= _FEW_VALUES:
        return True
    consecutive = levels[0] in (0, 1) and levels[-1] - levels[0] == len(levels) - 1
    if consecutive and counts.min() >= 0.4 * counts.mean():
        return len(levels) <= 10 or counts.min() >= 8
    # Counts thin out on both sides of one peak; the sizes of classes follow no order.
    flanks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    deep_dip = flanks - counts > 2.5 * np.sqrt(flanks + counts)
    return bool(len(levels) <= 10 and levels[-1] - levels[0] < 12 and deep_dip.any())


def read_target(y: Any, task: Task, frame: pd.DataFrame) -> Target:
    """Check the target of a training table and code its classes."""
    column = _as_column(y)
    name = "y" if column.name is None else str(column.name)
    if len(column) != len(frame):
        raise InputError(
            f"X and y have inconsistent numbers of samples: {len(frame)} and {len(column)}"
        )
    notes: list[str] = []
    if task == "regression":
        values, classes = _numbers(column, name, frame), None
    else:
        values, classes = _classes(column, name, notes)
    unlabelled = np.flatnonzero(np.isnan(values))
    _check_variety(np.delete(values, unlabelled), classes, name)
    if len(unlabelled):
        notes.append(
            f"Left out {counted(len(unlabelled), 'row')} without a value of {name!r} "
            f"(the first is {row_label(frame, unlabelled[0])})."
        )
    if classes is not None:
        notes += _rare_class_notes(np.delete(values, unlabelled), classes)
    return Target(name, values, classes, notes)


def code_target(y: Any, classes: Array | None) -> Array:
    """The target of new rows as float64: NaN if unlabelled, -1 for a class not in `classes`.

    Labels are matched as in training, without regard to case and outer spaces; 1 matches true,
    and 7 matches 007.
    """
    column = _as_column(y)
    if classes is None:
        return _numbers(column, "y" if column.name is None else str(column.name), column.to_frame())
    label_of_row, labels = pd.factorize(column)
    spellings = _spelled, label_key, lambda label: numeral_key(label_key(label))
    known: dict[str, float] = {
        spell(label): code for spell in reversed(spellings) for code, label in enumerate(classes)
    }
    known[""] = np.nan
    codes = [
        next((known[key] for spell in spellings if (key := spell(label)) in known), -1)
        for label in labels
    ]
    return np.array([*codes, np.nan])[label_of_row]


def _as_column(y: Any) -> pd.Series:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if not isinstance(y, pd.Series):
        # Lists go through objects, lest a gap among strings become the string "nan".
        cells = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
        if cells.dtype.kind == "c":
            raise InputError("Complex data not supported in the target")
        if isinstance(y, str):
            raise InputError(f"y must hold the target's values, not a name such as {y[:40]!r}")
        if cells.ndim != 1:
            cells = column_or_1d(cells, warn=True)
        y = pd.Series(cells, name=getattr(y, "name", None) or None)
    return y.infer_objects()


def _spelled(label: Any) -> str:
    return str(label).removesuffix(" 00:00:00") if isinstance(label, pd.Timestamp) else str(label)


def _is_whole(numbers: Array) -> bool:
    return bool(np.all(numbers == np.round(numbers)))


def _numbers(column: pd.Series, name: str, frame: pd.DataFrame) -> Array:
    if pd.api.types.is_datetime64_any_dtype(column):
        raise InputError(f"the target {name!r} holds dates; give a number of days instead")
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(np.isnan(numbers) & column.notna().to_numpy()).tolist():
        if str(column.iloc[row]).strip():
            raise InputError(
                f"regression needs numbers, but the target {name!r} holds "
                f"{str(column.iloc[row])[:40]!r} in {row_label(frame, row)}"
            )
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _classes(column: pd.Series, name: str, notes: list[str]) -> tuple[Array, Array]:
    if pd.api.types.is_float_dtype(column):
        column = column.where(np.isfinite(column))
    label_of_row, found = pd.factorize(column)
    labels = pd.Series(np.asarray(found)).infer_objects().to_numpy()
    n_labelled = np.count_nonzero(label_of_row >= 0)
    if labels.dtype.kind == "f" and not _is_whole(labels):
        if len(labels) > min(max(2, n_labelled / 3), _MANY_VALUES):
            raise InputError(
                f"Unknown label type: continuous. The target {name!r} holds numbers with "
                "decimals, which call for regression"
            )
    elif labels.dtype.kind == "f" and n_labelled < len(column):
        labels = labels.astype(np.int64)  # only the gaps made them floats
    elif labels.dtype.kind not in "iubf":
        _check_class_count(len(labels), name, spellings=5)
        counts = np.bincount(label_of_row[label_of_row >= 0], minlength=len(labels))
        labels = _merged_spellings([_spelled(label) for label in found], counts, notes)
    named = labels != "" if labels.dtype.kind == "U" else np.ones(len(labels), bool)
    classes = np.unique(labels[named])
    codes = np.append(np.where(named, np.searchsorted(classes, labels), np.nan), np.nan)
    return codes[label_of_row], classes.astype(object) if classes.dtype.kind == "U" else classes


def _merged_spellings(labels: list[str], counts: Array, notes: list[str]) -> Array:
    """Each label replaced by the commonest spelling of its class."""
    stripped = [label.strip() for label in labels]
    keys = [label_key(label) for label in labels]
    if _case_carries_meaning(set(stripped)):
        keys = stripped
    spellings: dict[str, list[int]] = {}
    for index in np.argsort(-counts, kind="stable"):
        spellings.setdefault(keys[index], []).append(index)
    merged = [
        f"{listed([labels[index] for index in indices])} as {stripped[indices[0]]!r}"
        for key, indices in spellings.items()
        if key and len(indices) > 1
    ]
    if merged:
        notes.append(
            "Merged spellings of a class that differ only in case or outer spaces: "
            f"{'; '.join(merged[:5])}{'; and more' if len(merged) > 5 else ''}."
        )
    return np.array([stripped[spellings[key][0]] for key in keys], dtype=str)


def _case_carries_meaning(labels: set[str]) -> bool:
    """Whether the classes are the letters of an alphabet, small and capital."""
    pairs = sum(label.islower() and label.upper() in labels for label in labels)
    return pairs >= 10 and all(len(label) <= 1 for label in labels)


def _check_class_count(count: int, name: str, spellings: int = 1) -> None:
    if count > MAX_CLASSES * spellings:
        raise InputError(f"the target {name!r} has {count:,} classes; the limit is {MAX_CLASSES:,}")


def _check_variety(values: Array, classes: Array | None, name: str) -> None:
    if len(values) < MIN_ROWS:
        raise InputError(
            f"too few rows: {counted(len(values), 'row')} with a value of {name!r} "
            f"(n_samples={len(values)}), and at least {MIN_ROWS} are needed"
        )
    if values.min() == values.max():
        value = f"{values[0]:g}" if classes is None else f"the class {str(classes[0])!r}"
        raise InputError(f"the target {name!r} has only one value, {value}: nothing to predict")
    if classes is None:
        return
    _check_class_count(len(classes), name)
    if len(classes) > max(20, 0.9 * len(values)):
        raise InputError(
            f"the target {name!r} has {len(classes)} classes in {len(values)} rows: "
            "too few rows of each to learn from"
        )


def _rare_class_notes(codes: Array, classes: Array) -> list[str]:
    counts = np.bincount(codes.astype(np.int64))
    single = [str(label) for label in classes[counts == 1]]
    rare = [str(label) for label in classes[(counts > 1) & (counts < _RARE_CLASS)]]
    notes = []
    if single:
        notes.append(f"The error of {_class_names(single)} cannot be estimated from one row.")
    if rare:
        notes.append(
            f"The error of {_class_names(rare)} rests on fewer than {_RARE_CLASS} rows "
            "and is very uncertain."
        )
    return notes


def _class_names(names: list[str]) -> str:
    return f"{'class' if len(names) == 1 else 'each of the classes'} {listed(names)}"
