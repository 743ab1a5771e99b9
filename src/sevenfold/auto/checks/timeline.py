"""Rows placed in time: their moments, the series they belong to, and each one's predecessor."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from sevenfold.auto.checks.naming import name_hint
from sevenfold.auto.checks.survey import Survey
from sevenfold.core.types import Array

LONG_SERIES = 15  # subjects with fewer rows each are groups rather than series

_MOST_KEYS = 8
_JUDGED_ROWS = 500


@dataclass(frozen=True)
class Timeline:
    """`moment` and `series` number each row's time (-1 if unknown) and series from 0.

    They come from the survey's `column`, where None is the order of the rows, and `keys`.
    """

    column: int | None
    keys: tuple[int, ...]
    moment: Array
    series: Array

    @property
    def n_series(self) -> int:
        return int(self.series.max()) + 1

    @property
    def is_short(self) -> bool:
        """Whether the series have too few rows each to show a memory of their own."""
        return len(self.series) < LONG_SERIES * self.n_series

    @property
    def is_grid(self) -> bool:
        """Whether a series has one row a moment, and not by the chance of being one of many."""
        known, n_moments = self.moment >= 0, self.moment.max() + 1
        cells = len(pd.unique(self.series[known] * n_moments + self.moment[known]))
        return bool(cells >= 0.97 * known.sum() and cells >= 0.25 * self.n_series * n_moments)

    def order(self) -> Array:
        """The rows with a known time, series by series; rows of one moment in a random order."""
        # In the order of the file, ties would look related whenever the file is sorted.
        rows = np.flatnonzero(self.moment >= 0)
        rows = np.random.default_rng(0).permutation(rows)
        return rows[np.argsort(self.series[rows] * len(self.moment) + self.moment[rows])]

    def last_value(self, y: Array, classify: bool) -> Array:
        """Each row's target at the moment before, in its own series if that had begun."""
        overall = _previous(np.zeros_like(self.series), self.moment, y, classify)
        own = _previous(self.series, self.moment, y, classify) if self.keys else overall
        known = np.where(np.isnan(own), overall, own)
        return np.where(np.isnan(known), y, known).astype(y.dtype)  # first rows are never tested


def _previous(series: Array, moment: Array, y: Array, classify: bool) -> Array:
    """The mean, or the commonest class, of the preceding moment in the series; else NaN."""
    span = len(moment) + 1
    cells, cell_of_row = np.unique(series * span + moment + 1, return_inverse=True)
    if classify:
        n_classes = y.max() + 1
        pairs, counts = np.unique(cell_of_row * n_classes + y, return_counts=True)
        pairs = pairs[np.argsort(counts, kind="stable")]
        typical = np.empty(len(cells))
        typical[pairs // n_classes] = pairs % n_classes
    else:
        typical = np.bincount(cell_of_row, y) / np.bincount(cell_of_row)
    before = np.append(np.nan, np.where(np.diff(cells // span) == 0, typical[:-1], np.nan))
    return before[cell_of_row]


def timeline_of(survey: Survey, column: int | None, keys: tuple[int, ...] = ()) -> Timeline:
    moment = np.arange(survey.n_rows) if column is None else survey.levels(column)
    return Timeline(column, keys, moment, _joint_levels(survey, keys))


def _joint_levels(survey: Survey, columns: tuple[int, ...]) -> Array:
    joint = np.zeros(survey.n_rows, np.int64)
    for column in columns:
        joint = pd.factorize(joint * (survey.n_rows + 1) + survey.levels(column))[0]
    return joint


def possible_keys(survey: Survey, time: int) -> list[int]:
    """Columns that could tell several series apart, labels first."""
    fitting = (survey.distinct >= 2) & (3 * survey.distinct <= survey.n_rows)
    labels = np.flatnonzero(fitting & survey.labels)[:_MOST_KEYS]
    numbers = np.flatnonzero(fitting & survey.counts)[:_MOST_KEYS]
    columns = [*labels.tolist(), *numbers.tolist()]
    return [at for at in columns if at != time and name_hint(survey.names[at]) != "time"]


def panel_keys(survey: Survey, time: int) -> tuple[int, ...]:
    """The one to three columns that tell apart the rows of each moment, if there are such."""
    if survey.present[time] < 1.2 * survey.distinct[time]:
        return ()
    moment = survey.levels(time)
    busiest = np.flatnonzero(moment == np.bincount(moment[moment >= 0]).argmax())[:_JUDGED_ROWS]
    # A grid has a quarter of its cells filled, so no key can have more values than this.
    most = 4 * survey.present[time] / survey.distinct[time]
    possible = [key for key in possible_keys(survey, time) if survey.distinct[key] <= most]
    for width in (1, 2, 3):
        sizes = {}
        for keys in combinations(possible[: _MOST_KEYS if width == 3 else None], width):
            at_one_moment = set(zip(*(survey.values[key, busiest] for key in keys), strict=True))
            enough = np.prod(survey.distinct[[*keys]] + 1.0) >= most / 5
            if enough and len(at_one_moment) >= 0.5 * len(busiest):
                line = Timeline(time, keys, moment, _joint_levels(survey, keys))
                if line.is_grid:
                    sizes[keys] = line.n_series
        if sizes:
            return min(sizes, key=sizes.__getitem__)
    return ()
