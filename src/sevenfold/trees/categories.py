"""Columns of categories as codes 0, 1, 2, ... with NaN for a gap or an unknown category."""

import sys
from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array

MAX_CATEGORIES = 1024
Categories = dict[int, Array]


def is_frame(X: Any) -> bool:
    # Whoever holds a data frame has imported pandas; nobody else should wait for it.
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def categorical_columns(wanted: Any, n_features: int, names: Any) -> Array:
    """The sorted positions meant by a mask, by positions or by column names."""
    if wanted is None:
        return np.empty(0, np.int64)
    given = np.asarray(wanted)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "biuUO"):
        raise InputError(f"categorical_features must be a mask, positions or names, not {wanted!r}")
    if given.dtype.kind == "b":
        if len(given) != n_features:
            raise InputError(
                f"categorical_features has {len(given)} entries for {n_features} columns"
            )
        return np.flatnonzero(given)
    known = list(range(n_features) if given.dtype.kind in "iu" or names is None else names)
    for entry in given.tolist():
        if entry not in known:
            raise InputError(f"categorical_features names {entry!r}, which is not a column of X")
    return np.unique([known.index(entry) for entry in given.tolist()]).astype(np.int64)


def frame_categories(frame: Any, wanted: Any, limit: int) -> Categories:
    """The labels of a pandas frame's category columns and of the columns in `wanted`."""
    columns = set(categorical_columns(wanted, frame.shape[1], frame.columns).tolist())
    columns |= {index for index, dtype in enumerate(frame.dtypes) if dtype.name == "category"}
    return {index: _labels(frame.iloc[:, index].dropna(), limit) for index in sorted(columns)}


def code_categories(X: Array, columns: Array, limit: int) -> Categories:
    """The labels of those columns whose numbers cannot serve as codes as they stand."""
    values = X[:, columns]
    unfit = ((values < 0) | (values >= limit) | (values > np.floor(values))).any(axis=0)
    present = ~np.isnan(values)
    return {
        int(columns[index]): _labels(values[present[:, index], index], limit)
        for index in np.flatnonzero(unfit)
    }


def _labels(values: Any, limit: int) -> Array:
    """The `limit` most frequent values, sorted; numbers stay numbers and the rest is text."""
    values = np.asarray(values)
    if values.dtype.kind == "O":
        values = np.array(values.tolist())
    labels, counts = np.unique(
        values if values.dtype.kind in "biuf" else values.astype(str), return_counts=True
    )
    return labels[np.sort(np.argsort(-counts, kind="stable")[:limit])]


def _codes(values: Array, labels: Array) -> Array:
    if len(labels) == 0:
        return np.full(len(values), np.nan)
    if labels.dtype.kind == "U":
        values = values.astype(str)
    elif values.dtype.kind not in "biuf":
        values = values.astype(np.float64)
    codes = np.searchsorted(labels, values).clip(max=len(labels) - 1)
    return np.where(labels[codes] == values, codes, np.nan)


def recode(X: Any, categories: Categories) -> Any:
    """A copy of a frame or an array with the columns of `categories` replaced by their codes."""
    if not categories:
        return X
    if is_frame(X):
        X = X.copy(deep=False)
        for index, labels in categories.items():
            if index < X.shape[1]:
                column, codes = X.iloc[:, index], np.full(len(X), np.nan)
                codes[column.notna()] = _codes(np.asarray(column.dropna()), labels)
                X.isetitem(index, codes)
        return X
    X = np.array(X)
    if X.ndim == 2 and X.shape[1] > max(categories):  # otherwise validation names the fault
        columns = {index: _codes(X[:, index], labels) for index, labels in categories.items()}
        X = X.astype(np.float64 if X.dtype.kind in "biuf" else object, copy=False)
        for index in categories:
            X[:, index] = columns[index]
    return X


def count_categories(X: Array, columns: Array) -> Array:
    """For each feature its number of codes; 0 for a number."""
    counts = np.zeros(X.shape[1], np.int64)
    if len(columns):
        counts[columns] = np.fmax.reduce(X[:, columns], axis=0, initial=0) + 1
    return counts
