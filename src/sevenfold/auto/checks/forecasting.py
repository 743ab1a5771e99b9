"""Forecasting: a row is described by the rows before it in its series, never by itself."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from sevenfold.auto.checks.split_dates import are_date_parts, joined_seconds, split_again
from sevenfold.auto.checks.target import Target, code_target
from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.types import Array
from sevenfold.tables import Column, Schema, find_column, label_key, read_as, row_label
from sevenfold.tables.categories import USUAL_LEVELS
from sevenfold.tables.dates import DAY, as_datetimes, seconds_of_datetimes
from sevenfold.tables.frames import untyped_frame
from sevenfold.tables.names import locate

_CELLS_KEPT = 100_000


class _Sequence:
    """Rows sorted by series and moment. `values` may be filled in as forecasts arrive."""

    def __init__(self, series: Array, moments: Array, values: Array) -> None:
        self.order = np.lexsort((moments, series))
        self.place = np.argsort(self.order)
        series, moments = series[self.order], moments[self.order]
        positions = np.arange(len(series))
        new_series = np.diff(series, prepend=-1) != 0
        new_moment = new_series | (np.diff(moments, prepend=np.nan) != 0)
        self.series_start = np.maximum.accumulate(positions * new_series)
        self.moment_start = np.maximum.accumulate(positions * new_moment)
        self.values = values[self.order]
        self.unknown = np.isnan(self.values[:, -1])
        for column in self.values.T:  # a gap takes the last known value of its series
            column[:] = column[np.maximum.accumulate(positions * (new_series | ~np.isnan(column)))]

    def lagged(self, places: Array, lag: Array, feature: Array) -> Array:
        """Column j holds `feature[j]` of the row that is `lag[j]` before the row's moment."""
        matrix = np.empty((len(places), len(lag)))
        for steps in range(1, lag.max() + 1):
            source = self.moment_start[places] - steps
            block = self.values[source.clip(min=0)][:, feature[lag == steps]]
            block[source < self.series_start[places]] = np.nan
            matrix[:, lag == steps] = block
        return matrix


@dataclass(frozen=True)
class History:
    """The end of the training series, and the recipe that makes features of earlier rows.

    Like a `Schema` it has `matrix`, `unusual`, `categorical`, `feature_names` and
    `feature_column`, in which the target counts as one more column after those of `schema`.

    Attributes
    ----------
    time : Column or None
        None stands for the order of the rows.
    keys, labels : list
        The columns that tell several series apart, and their values for each series.
    series, moments, values : ndarray
        The latest training rows: index into `labels`, time, and features with the target last.
    date_parts : dict
        If `time` is the year of a date in several columns, the column of each unit.
    """

    schema: Schema
    target: str
    classes: Array | None
    lags: int
    time: Column | None
    keys: list[str]
    labels: list[list[str]]
    series: Array
    moments: Array
    values: Array
    date_parts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def learn(
        cls,
        frame: pd.DataFrame,
        schema: Schema,
        target: Target,
        time: Column | None,
        keys: list[str],
        lags: int,
        date_parts: dict[str, str],
    ) -> tuple[Self, Array, Array]:
        """The history of a training table, the rows that have a full past, and their features."""
        if time is not None and time.type not in ("date", "number"):
            raise InputError(f"forecasting needs dates or numbers in the column {time.name!r}")
        values = np.column_stack([schema.matrix(frame), target.values])
        nothing = np.empty(0, np.int64), np.empty(0), values[:0]
        blank = cls(schema, target.name, target.classes, lags, time, keys, [], *nothing, date_parts)
        series, labels = blank._series_of(frame)
        moments = blank._moments_of(frame)
        dated = np.flatnonzero(~np.isnan(moments))
        past = _Sequence(series[dated], moments[dated], values[dated])
        row_at = dated[past.order]
        has_past = past.moment_start - past.series_start >= lags
        has_past &= ~np.isnan(past.values[past.moment_start - 1, -1])
        ready = np.flatnonzero((has_past & ~past.unknown)[past.place])
        matrix = past.lagged(past.place[ready], *blank._layout) if len(ready) else values[:0]

        known = np.flatnonzero(~past.unknown)
        of_known = series[row_at[known]]
        to_end = np.searchsorted(of_known, of_known, side="right") - np.arange(len(known))
        kept = known[to_end <= max(lags + 1, _CELLS_KEPT // (len(labels) * values.shape[1]))]
        rows = row_at[kept]
        history = replace(
            blank,
            labels=labels,
            series=series[rows],
            moments=moments[rows],
            values=past.values[kept],
        )
        return history, dated[ready], matrix

    @cached_property
    def _layout(self) -> tuple[Array, Array]:
        """The lag of each feature, and its column in `values`."""
        columns = [self.schema.columns[index] for index in self.schema.feature_column]
        # One row's time and series say all that those of the rows before it could.
        once = [column.name in (*self._time_names, *self.keys) for column in columns]
        first, later = np.arange(len(columns) + 1), np.flatnonzero(~np.array([*once, False]))
        lag = np.repeat(np.arange(1, self.lags + 1), [len(first)] + [len(later)] * (self.lags - 1))
        return lag, np.concatenate([first, np.tile(later, self.lags - 1)])

    @property
    def _time_names(self) -> list[str]:
        return [*self.date_parts.values()] or ([self.time.name] if self.time else [])

    @property
    def last_feature(self) -> int:
        """The feature that holds the previous target."""
        return len(self.schema.feature_column)

    @property
    def feature_column(self) -> Array:
        return np.append(self.schema.feature_column, len(self.schema.columns))[self._layout[1]]

    @property
    def categorical(self) -> Array:
        coded = self.classes is not None and len(self.classes) <= USUAL_LEVELS
        return np.append(self.schema.categorical, coded)[self._layout[1]]

    @property
    def feature_names(self) -> list[str]:
        names = [*self.schema.feature_names, self.target]
        return [f"{names[at]} (lag {lag})" for lag, at in zip(*self._layout, strict=True)]

    def matrix(
        self, X: Any, y: Any = None, predict: Callable[[Array], Array] | None = None
    ) -> Array:
        """The features of each row of `X`, from the earlier rows of `X` and of the training table.

        Targets come from `y`, or from the column of that name in `X`. Where one is missing,
        `predict` (features to numbers or class codes) supplies it for the rows that follow.
        """
        frame = self._complete(X)
        series, moments = self._series_of(frame)[0], self._moments_of(frame)
        if np.isnan(moments).any() and self.time:
            row = row_label(frame, int(np.isnan(moments).argmax()))
            raise InputError(f"forecasting needs the time {self.time.name!r}, but {row} has none")
        values = np.column_stack([self.schema.matrix(frame), self._targets_of(frame, y)])
        past = self._continued(series, moments, values)
        if predict is not None:
            unknown_before = np.cumsum(past.unknown) - past.unknown
            depth = unknown_before - unknown_before[past.series_start]
            followed = np.append(np.diff(past.series_start) == 0, False)
            waiting = np.flatnonzero(past.unknown & followed)
            for _, wave in pd.Series(waiting).groupby(depth[waiting]):
                places = wave.to_numpy()
                past.values[places, -1] = predict(past.lagged(places, *self._layout))
        return past.lagged(past.place[: len(frame)], *self._layout)

    def unusual(self, X: Any) -> Array:
        """For each row, what in it the model has not seen. A later time is as it should be."""
        others = [name for name in self.schema.names if name not in self._time_names]
        return self.schema.select(others).unusual(self._complete(X))

    def next_rows(self, X: Any = None, steps: int = 1) -> pd.DataFrame:
        """The time and series of the rows that follow `X`, or else the training table."""
        series, labels, moments = self.series, self.labels, self.moments
        if X is not None:
            frame = self._complete(X)
            (series, labels), moments = self._series_of(frame), self._moments_of(frame)
        ends = pd.Series(moments).groupby(series).max()
        rows = pd.DataFrame(
            [labels[index] for index in ends.index for _ in range(steps)], columns=self.keys
        )
        if self.time is not None:
            ahead = np.tile(np.arange(1, steps + 1), len(ends))
            later = pd.Series(self._later(np.repeat(ends.to_numpy(), steps), ahead))
            times = later.to_frame(self.time.name)
            if self.date_parts:
                times = split_again(seconds_of_datetimes(later), self.date_parts)
            rows = pd.concat([times, rows], axis=1)
        return rows

    def check_state(self) -> None:
        """Refuse a history from a damaged model file."""
        require(isinstance(self.schema, Schema), "the forecast's list of columns")
        require(isinstance(self.time, Column | None), "the forecast's time column")
        require_array(self.values, "the history", np.float64, None, self.last_feature + 1)
        require_array(self.moments, "the history's times", np.float64, len(self.values))
        require_array(self.series, "the history's series", np.int64, len(self.values))
        require_indices(self.series, "the history's series", len(self.labels))
        require(all(len(label) == len(self.keys) for label in self.labels), "the series' names")
        require(isinstance(self.lags, int) and self.lags >= 1, "the number of lags")
        require(are_date_parts(self.date_parts), "the columns of the date")

    def _complete(self, X: Any) -> pd.DataFrame:
        """`X` as a frame. One that gives only time and series gets the other columns, empty."""
        frame, names = untyped_frame(X)
        frame = frame.set_axis(names, axis=1)
        placing = [*self.keys, *self._time_names]
        if len(names) == len(placing) and None not in locate(names, placing):
            rest = [name for name in self.schema.names if name not in placing]
            return frame.reindex(columns=[*names, *rest])
        return frame

    def _series_of(self, frame: pd.DataFrame) -> tuple[Array, list[list[str]]]:
        """Each row's index into the labels, to which unseen series are added."""
        if not self.keys:
            return np.zeros(len(frame), np.int64), [[]]
        cells = frame[[find_column(frame, key) for key in self.keys]]
        grouped = cells.groupby(list(cells.columns), sort=False, dropna=False, observed=True)
        found = grouped.head(1).astype(object).fillna("").astype(str).to_numpy().tolist()
        labels = list(self.labels)
        index = {tuple(map(label_key, label)): at for at, label in enumerate(labels)}
        codes = []
        for label in found:
            codes.append(index.setdefault(tuple(map(label_key, label)), len(labels)))
            labels += [label] * (codes[-1] == len(labels))
        return np.array(codes, np.int64)[grouped.ngroup().to_numpy()], labels

    def _moments_of(self, frame: pd.DataFrame) -> Array:
        if self.time is None:
            return self.moments.max(initial=-1) + 1 + np.arange(len(frame), dtype=np.float64)
        if self.date_parts:
            return joined_seconds(frame, self.date_parts)
        decimal, dates = self.schema.decimal, self.schema.dates
        times = read_as(frame, self.time.name, self.time.type, decimal=decimal, dates=dates)
        return seconds_of_datetimes(pd.Series(times)) if self.time.type == "date" else times

    def _targets_of(self, frame: pd.DataFrame, y: Any) -> Array:
        if y is None:
            at = locate(list(frame.columns), [*self.schema.names, self.target])[-1]
            if at is None or self.target in self.schema.names:
                return np.full(len(frame), np.nan)
            y = frame.iloc[:, at]
            if self.classes is None:
                y = read_as(frame, self.target, "number", decimal=self.schema.decimal)
        targets = code_target(y, self.classes)
        return targets if self.classes is None else np.where(targets < 0, np.nan, targets)

    def _continued(self, series: Array, moments: Array, values: Array) -> _Sequence:
        """New rows, then the stored ones. A row given again keeps the stored cells it lacks."""
        stored, given = self.series + 1j * self.moments, series + 1j * moments
        twin = np.searchsorted(stored, given).clip(max=len(stored) - 1)
        again = (stored[twin] == given)[:, None] & np.isnan(values)
        rest = ~np.isin(stored, given)
        return _Sequence(
            np.concatenate([series, self.series[rest]]),
            np.concatenate([moments, self.moments[rest]]),
            np.concatenate([np.where(again, self.values[twin], values), self.values[rest]]),
        )

    def _later(self, moments: Array, steps: Array) -> Any:
        gaps = np.diff(self.moments)[np.diff(self.series) == 0]
        step = np.median(gaps[gaps > 0]) if (gaps > 0).any() else 1.0
        if self.time is None or (self.time.type == "number" and not self.date_parts):
            return pd.to_numeric(moments + steps * step, downcast="integer")
        if step < 28 * DAY:
            return as_datetimes(moments + steps * step)
        months = steps * round(step / (30.44 * DAY))
        return [
            day + (pd.offsets.MonthEnd(count) if day.is_month_end else pd.DateOffset(months=count))
            for day, count in zip(pd.DatetimeIndex(as_datetimes(moments)), months, strict=True)
        ]
