"""Order among members with one criterion or several, where lower is better."""

import numpy as np

from sevenfold.core.types import Array


def best_first(values: Array) -> Array:
    """Order the rows of (members, criteria): front by front, and in a front the loneliest first."""
    if values.shape[1] == 1:
        return np.argsort(values[:, 0], kind="stable")
    beats = _beats(values)
    beaten_by = beats.sum(axis=0)
    fronts = []
    while len(front := np.flatnonzero(beaten_by == 0)):
        fronts.append(front[_loneliest_first(values[front])])
        beaten_by -= beats[front].sum(axis=0)
        beaten_by[front] = -1
    return np.concatenate(fronts)


def pareto_front(values: Array, capacity: int) -> Array:
    """At most `capacity` distinct rows that no other beats, sorted by the first criterion."""
    if values.shape[1] == 1:
        return values.argmin(axis=0)
    distinct = np.unique(values, axis=0, return_index=True)[1]
    front = distinct[~_beats(values[distinct]).any(axis=0)]
    return front[np.sort(_loneliest_first(values[front])[:capacity])]


def _beats(values: Array) -> Array:
    """Entry (i, j): whether i is worse than j by no criterion and better by some."""
    no_worse = np.logical_and.reduce([column[:, None] <= column for column in values.T])
    return no_worse & ~no_worse.T


def _loneliest_first(values: Array) -> Array:
    """Preferring members far from their neighbours spreads a front; its ends always stay."""
    room = np.zeros(len(values))
    for column in values.T:
        order = np.argsort(column, kind="stable")
        finite = order[np.isfinite(column[order])]
        if len(finite) > 2 and (span := np.ptp(column[finite])) > 0:
            room[finite[1:-1]] += (column[finite[2:]] - column[finite[:-2]]) / span
        room[order[[0, -1]]] = np.inf
    return np.argsort(-room, kind="stable")
