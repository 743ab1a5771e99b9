"""Dask DataFrames and arrays, summed up partition by partition and never collected."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.moments import ClassMoments, Form, class_moments
from sevenfold.core.threads import serial
from sevenfold.core.types import Array
from sevenfold.core.validation import class_codes, fit_features

Sums = TypeVar("Sums")


def is_partitioned(X: Any) -> bool:
    """Whether `X` is a Dask collection."""
    return hasattr(X, "to_delayed")


def reduce_partitions(
    summarise: Callable[..., Sums], merge: Callable[[Sums, Sums], Sums], X: Any, *others: Any
) -> Sums:
    """Merge `summarise(X, *others)` of all partitions with rows, in an order fixed beforehand.

    Each of `others` is None or is partitioned like `X`. Dask runs the work where it runs any.
    """
    from dask.delayed import delayed

    def of_partition(*parts: Any) -> Sums | None:
        with serial():
            return summarise(*parts) if len(parts[0]) else None

    def of_pair(first: Sums | None, second: Sums | None = None) -> Sums | None:
        if first is None or second is None:
            return second if first is None else first
        with serial():
            return merge(first, second)

    rows = _partitions(X)
    aligned = [[None] * len(rows) if other is None else _partitions(other) for other in others]
    if any(len(parts) != len(rows) for parts in aligned):
        raise InputError("With a Dask X, y and any weights must be partitioned like it")
    sums = [delayed(of_partition)(*parts) for parts in zip(rows, *aligned, strict=True)]
    while len(sums) > 1:
        sums = [delayed(of_pair)(*sums[at : at + 2]) for at in range(0, len(sums), 2)]
    if (total := sums[0].compute()) is None:
        raise InputError("X has no rows")
    return total


def first_rows(X: Any) -> Any:
    """The first partition of `X` that has rows."""
    for partition in _partitions(X):
        if len(rows := partition.compute()):
            return rows
    raise InputError("X has no rows")


def _partitions(collection: Any) -> list[Any]:
    if not is_partitioned(collection):
        return []
    if hasattr(collection, "rechunk") and collection.ndim == 2:
        collection = collection.rechunk({1: -1})
    return list(np.ravel(np.asarray(collection.to_delayed(), object)))


def partition_moments(estimator: Any, X: Any, y: Any, form: Form) -> tuple[Array, ClassMoments]:
    """The classes and their moments; without `y`, one class. Notes the columns on `estimator`."""

    def summarise(rows: Any, labels: Any) -> tuple[Array, ClassMoments]:
        rows = fit_features(copy.copy(estimator), rows)
        labels = np.zeros(len(rows), np.int64) if labels is None else labels
        classes, codes = class_codes(labels, len(rows))
        return classes, class_moments(rows, codes, len(classes), form)

    fit_features(estimator, first_rows(X))
    return reduce_partitions(summarise, _merge_classes, X, y)


def _merge_classes(
    first: tuple[Array, ClassMoments], second: tuple[Array, ClassMoments]
) -> tuple[Array, ClassMoments]:
    classes = np.union1d(first[0], second[0])
    return classes, _widened(*first, classes).merged(_widened(*second, classes))


def _widened(own: Array, moments: ClassMoments, classes: Array) -> ClassMoments:
    """The moments of the classes `own`, with empty entries for the other `classes`."""
    places, n_features = np.searchsorted(classes, own), moments.means.shape[1]
    counts, means = np.zeros(len(classes), np.int64), np.zeros((len(classes), n_features))
    counts[places], means[places] = moments.counts, moments.means
    scatters = moments.scatters
    if moments.form == "separate":
        by_place = dict(zip(places, scatters, strict=True))
        scatters = [by_place.get(at, np.empty((0, n_features))) for at in range(len(classes))]
    return replace(moments, counts=counts, means=means, scatters=scatters)
