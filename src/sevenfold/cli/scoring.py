"""The judgement of a model on labelled rows behind `evaluate`."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.assess.estimate import Estimate
from sevenfold.assess.intervals import interval
from sevenfold.assess.metrics import error_rate, root_mean_square
from sevenfold.auto.checks.target import code_target
from sevenfold.auto.findings import Evaluation
from sevenfold.cli.models import answer_columns
from sevenfold.core.errors import InputError
from sevenfold.core.wording import counted
from sevenfold.tables import label_key, read_as
from sevenfold.tables.cells import GAPS_AMONG_NUMBERS
from sevenfold.tables.names import listed

_DATE_CLASS = re.compile(r"\d{4}-\d\d-\d\d( [\d:.]+)?")


def true_answers(model: Any, rows: pd.DataFrame, name: str) -> pd.Series:
    """The target column, read as the kind of value that the model predicts."""
    classes = getattr(model, "classes_", None)
    y = _read_like(classes, model, rows, name)
    if classes is not None and y.notna().any() and not (code_target(y, classes) >= 0).any():
        raise InputError(
            f"{name!r} holds {listed(list(map(str, y.dropna().unique())))}, "
            f"but the model's classes are {listed(list(map(str, classes)))}"
        )
    return y


def _read_like(classes: Any, model: Any, rows: pd.DataFrame, name: str) -> pd.Series:
    if classes is None or classes.dtype.kind in "iuf":
        decimal = model.schema_.decimal if hasattr(model, "schema_") else None
        return pd.Series(read_as(rows, name, "number", decimal=decimal), rows.index, name=name)
    if all(_DATE_CLASS.fullmatch(str(label)) for label in classes):
        dates = model.schema_.dates if hasattr(model, "schema_") else None
        return pd.Series(read_as(rows, name, "date", dates=dates), rows.index, name=name)
    gaps = GAPS_AMONG_NUMBERS - {label_key(label) for label in classes}
    cells = rows[name]
    return cells.mask(cells.isin([cell for cell in cells.unique() if label_key(cell) in gaps]))


def verdict(measured: Estimate, promised: Estimate) -> str:
    """Whether the model kept its promise."""
    gap = measured.value - promised.value
    # Both figures are uncertain, and independently so.
    if gap > math.hypot(measured.value - measured.low, promised.high - promised.value):
        return "That is clearly worse than promised: these rows may differ from the training rows."
    if -gap > math.hypot(measured.high - measured.value, promised.value - promised.low):
        return "That is clearly better than promised: check that the model has not seen these rows."
    return "That agrees with what the model promised."


def evaluate_plain(model: Any, X: pd.DataFrame, y: pd.Series) -> Evaluation:
    """The error rate or RMSE of an estimator that makes no promise of its own."""
    classes = getattr(model, "classes_", None)
    truth = code_target(y, classes)
    labelled = ~np.isnan(truth)
    if not labelled.any():
        raise InputError(f"No row has a value of {y.name!r}")
    truth, predicted = truth[labelled], answer_columns(model, X[labelled]).get("prediction")
    if predicted is None:
        raise InputError("This model predicts several targets, and evaluate takes only one")
    if classes is not None:
        score = error_rate(truth, code_target(predicted, classes))
        baseline = 1 - np.unique(truth, return_counts=True)[1].max() / len(truth)
    else:
        score, baseline = root_mean_square(predicted - truth), truth.std()
    unlabelled = len(y) - len(truth)
    notes = [f"Left out {counted(unlabelled, 'row')} without a true answer."] * bool(unlabelled)
    estimate = Estimate(score.value, *interval(score), math.nan)
    return Evaluation(estimate, float(baseline), len(truth), 0.0, notes)
