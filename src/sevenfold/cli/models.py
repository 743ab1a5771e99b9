"""Saved models as the commands use them: the main job's, and any other estimator."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from sevenfold.cli.results import MODEL_FILE
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.wording import numbered_columns, probability_columns
from sevenfold.report.wording import spelled_answers
from sevenfold.store import load
from sevenfold.tables import Column, Schema, row_label
from sevenfold.tables.names import note_row_numbers, row_numbers

UNUSUAL = "unusual"


def model_file(path: Path) -> Path:
    """The file itself, given it or the folder of results that holds it."""
    return path / MODEL_FILE if path.is_dir() else path


def is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def is_study(model: Any) -> bool:
    """Whether the model comes from the main job, and so reads tables by itself."""
    return hasattr(model, "summary_")


def load_fitted(path: Path, jobs: int | None) -> Any:
    """A model that is ready to predict, on the cores asked for now rather than in training."""
    model = load(model_file(path))
    if not is_fitted(model):
        raise InputError(f"The {type(model).__name__} in {path} was saved before it was fitted")
    if hasattr(model, "n_jobs"):
        model.n_jobs = jobs
    return model


def joined(chunks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The pieces from `read_chunks` as one frame that still knows its rows' numbers."""
    pieces = list(chunks)
    rows = pd.concat(pieces, ignore_index=True)
    rows.attrs = pieces[-1].attrs
    note_row_numbers(rows, np.concatenate([row_numbers(piece) for piece in pieces]))
    return rows


def answer_columns(model: Any, rows: pd.DataFrame) -> dict[str, Array]:
    """The columns that `predict` adds to rows whose cells are as typed."""
    if hasattr(model, "answer_columns"):
        return model.answer_columns(rows)
    if is_study(model):
        prediction, probabilities, bounds, unusual = model.answer(rows)
        last = {} if bounds is None else {"low": bounds[0], "high": bounds[1]}
        last[UNUSUAL] = unusual
    else:
        X, last = features(model, rows), {}
        if not hasattr(model, "predict"):
            return numbered_columns("component", np.asarray(model.transform(X)))
        prediction = model.predict(X)
        probabilities = model.predict_proba(X) if hasattr(model, "predict_proba") else None
    if getattr(model, "reject", None) is not None:
        prediction = spelled_answers(prediction, model.classes_)
    columns = (
        {"prediction": prediction.ravel()}
        if prediction.size == len(prediction)
        else numbered_columns("prediction", prediction)
    )
    if probabilities is not None:
        labels = getattr(model, "classes_", range(probabilities.shape[1]))
        columns |= probability_columns(labels, probabilities)
    return columns | last


def features(model: Any, rows: pd.DataFrame) -> Any:
    """The numbers that a plain estimator takes: by name if it was fitted with names."""
    named = hasattr(model, "feature_names_in_")
    if not named and rows.shape[1] != model.n_features_in_:
        raise InputError(
            f"The model was fitted without column names, so the table must have exactly its "
            f"{model.n_features_in_} columns, in order; it has {rows.shape[1]}"
        )
    names = list(model.feature_names_in_ if named else rows.columns)
    schema = Schema(tuple(Column(name, "number", at) for at, name in enumerate(names)), len(names))
    matrix, faults = schema.matrix_and_unusual(rows)
    for row in np.flatnonzero(faults != "")[:1]:
        raise InputError(f"The model takes only numbers; in {row_label(rows, row)}, {faults[row]}")
    if not get_tags(model).input_tags.allow_nan:
        for row, column in np.argwhere(np.isnan(matrix))[:1]:
            raise InputError(
                f"The column {names[column]!r} has a gap in {row_label(rows, row)}, "
                f"which a {type(model).__name__} cannot take"
            )
    return pd.DataFrame(matrix, columns=names, copy=False) if named else matrix
