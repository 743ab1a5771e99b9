"""Whether the rows are in time: does the target remember its past along some column?

How much evidence it takes depends on how plainly the column is a time axis.
"""

from enum import IntEnum

import numpy as np
from scipy.special import chdtrc, ndtri

from sevenfold.auto.checks.naming import name_hint
from sevenfold.auto.checks.survey import (
    Survey,
    centred,
    count_runs,
    is_monotone,
    mid_ranks,
    rank_scores,
    spread_out,
)
from sevenfold.auto.checks.timeline import (
    LONG_SERIES,
    Timeline,
    panel_keys,
    possible_keys,
    timeline_of,
)
from sevenfold.core.types import Array

_MOST_AXES = 4
_MOST_COVARIATES = 64
_FEWEST_MOMENTS = 10
_CERTAIN = 3.5  # standard errors
_PERIODS = 6
_FINE = 20  # values
_JUDGED_STEPS = 20_000
# Dates written 20240131, and seconds or milliseconds since 1970.
_STAMPS = ((19_000_101, 21_001_231), (6e8, 2.2e9), (6e11, 2.2e12))
_YEARS = ((1500, 2200), (190_001, 210_012))  # also with the month, as 202401


class Axis(IntEnum):
    """How plainly a column is a time axis."""

    PLAIN = 0
    POSSIBLE = 1
    ROW_ORDER = 2


_LEAST_MEMORY = {Axis.PLAIN: 0.2, Axis.POSSIBLE: 0.5, Axis.ROW_ORDER: 0.85}


def time_axes(survey: Survey, counters: list[int]) -> list[tuple[Axis, int]]:
    """The columns that could be time, the likeliest first. `counters` number the rows."""
    n_rows = survey.n_rows
    filled = (survey.distinct >= min(_FEWEST_MOMENTS, n_rows)) & (survey.present >= 0.8 * n_rows)
    axes = []
    for column in np.flatnonzero(filled & ~survey.prose).tolist():
        axis = _axis_of(survey, column, column in counters)
        if axis is not None:
            axes.append((axis, not is_monotone(survey.values[column]), column))
    axes.sort(key=lambda entry: (*entry[:2], -survey.distinct[entry[2]]))
    return [(axis, column) for axis, _, column in axes[:_MOST_AXES]]


def _axis_of(survey: Survey, column: int, is_counter: bool) -> Axis | None:
    hint, kind = name_hint(survey.names[column]), survey.types[column]
    values, n_moments = survey.values[column], survey.distinct[column]
    seldom_tied = 2 * n_moments > survey.n_rows
    if kind == "date":
        return None if hint == "birth" and not is_monotone(values) else Axis.PLAIN
    if hint == "time":
        in_order = n_moments >= 2 * _FEWEST_MOMENTS and is_monotone(values)
        if kind != "number":
            return Axis.PLAIN if in_order or seldom_tied or panel_keys(survey, column) else None
        if is_counter or _lie_within(values, _STAMPS) or in_order or panel_keys(survey, column):
            return Axis.PLAIN
        return Axis.POSSIBLE if seldom_tied else None
    if kind != "number":
        return None
    if not survey.whole[column]:  # years or seconds with their fractions
        in_calendar = seldom_tied and _lie_within(values, _YEARS[:1] + _STAMPS[1:])
        return Axis.POSSIBLE if in_calendar and is_monotone(values) and _is_steady(values) else None
    if is_counter:
        return Axis.ROW_ORDER if hint in ("identifier", "subject") else Axis.POSSIBLE
    if hint != "none" or n_moments < LONG_SERIES:
        return None
    if seldom_tied:
        return Axis.POSSIBLE if _lie_within(values, _STAMPS) else None
    balanced = n_moments * np.count_nonzero(values == values[0]) == survey.n_rows
    is_grid = balanced and np.ptp(values) == n_moments - 1 and panel_keys(survey, column)
    return Axis.POSSIBLE if is_grid else None


def _lie_within(values: Array, ranges: tuple[tuple[float, float], ...]) -> bool:
    low, high = np.nanmin(values), np.nanmax(values)
    return any(first <= low and high <= last for first, last in ranges)


def _is_steady(times: Array) -> bool:
    """Whether most rows follow the one before after the same step, give or take a month's days."""
    steps = np.diff(np.sort(times[~np.isnan(times)]))
    return bool(np.mean(np.abs(steps - np.median(steps)) < 0.15 * np.median(steps)) >= 0.7)


def is_follow_up(survey: Survey, line: Timeline, subject: int | None) -> bool:
    """Whether each subject has a few rows on a clock of its own, such as weeks of treatment.

    New rows then come from new subjects at the same times, not from later times.
    """
    if line.column is None or subject not in line.keys or not line.is_short:
        return False
    times = survey.values[line.column]
    in_calendar = survey.types[line.column] != "number" or _lie_within(times, _YEARS + _STAMPS)
    return not in_calendar and name_hint(survey.names[subject]) != "category"


def best_timeline(survey: Survey, column: int | None, y: Array) -> Timeline:
    """Time along `column`, split into series where the table holds several."""
    if column is None:
        return timeline_of(survey, None)
    if keys := panel_keys(survey, column):
        return timeline_of(survey, column, keys)
    # Series that are measured at moments of their own show only in the target.
    best = timeline_of(survey, column)
    scores = rank_scores(y)
    order, steady = best.order(), _is_steady(survey.values[column])
    bar = max(_memory(scores, best, order)[0], 0.2) + 0.1
    for key in possible_keys(survey, column) if bar < 1 else []:
        if survey.labels[key] or name_hint(survey.names[key]) != "none":
            split = timeline_of(survey, column, (key,))
            memory, errors = _memory(scores, split, split.order())
            # In one row a day, a weekday or a sale shifts the level but starts no series.
            shifted = _memory(centred(scores, split.series), best, order)[0] if steady else 0.0
            if memory > max(bar, shifted + 0.1) and errors > _CERTAIN:
                best, bar = split, memory
    return best


def find_timeline(
    survey: Survey,
    usable: Array,
    counters: list[int],
    units: Array | None,
    y: Array,
    classify: bool,
) -> Timeline | None:
    """The time order that the target depends on, if there is one.

    `units` numbers the rows that resemble each other in any order: copies, or one subject's.
    """
    if survey.n_rows < 2 * _FEWEST_MOMENTS:
        return None
    axes: list[tuple[Axis, int | None]] = [*time_axes(survey, counters), (Axis.ROW_ORDER, None)]
    scores = ndtri(mid_ranks(y))
    for axis, column in axes:
        in_series = best_timeline(survey, column, y)
        line, order = _steps(survey, in_series, units)
        if classify and _sorted_by_class(y, line, order):
            continue
        others = spread_out(usable[usable != column], _MOST_COVARIATES)
        if axis == Axis.PLAIN:
            found = _has_order_effect(survey, others, scores, line, order)
        elif axis == Axis.ROW_ORDER and (classify or 2 * count_runs(y[order]) < len(order)):
            # Long stretches of one value come from sorting more often than from time.
            found = _is_recording(survey, others, scores, line, order)
        else:
            found = _wanders(survey, others, scores, line, order, _LEAST_MEMORY[axis])
        if found:
            return in_series
    return None


def _steps(survey: Survey, line: Timeline, units: Array | None) -> tuple[Timeline, Array]:
    """The rows in time order, but one of each unit unless the units are the series."""
    if units is not None and line.is_short:
        line = timeline_of(survey, line.column)
    order = line.order()
    if units is None or units.max() < 1.2 * line.n_series:
        return line, order
    return line, order[np.sort(np.unique(units[order], return_index=True)[1])]


def _sorted_by_class(y: Array, line: Timeline, order: Array) -> bool:
    """Whether each class forms a block, or two where two sorted tables were joined."""
    by_moment = order[np.argsort(line.moment[order], kind="stable")]
    return count_runs(y[by_moment]) <= 2 * (y.max() + 1)


def _has_order_effect(
    survey: Survey, others: Array, scores: Array, line: Timeline, order: Array
) -> bool:
    """Whether the target, or what the other columns leave of it, has memory or drifts."""
    covariates = _covariates(survey, others, scores)
    residuals = _residuals(scores, covariates, line.series)
    for values in (scores, residuals):
        memory, errors = _memory(values, line, order)
        if memory >= _LEAST_MEMORY[Axis.PLAIN] and errors >= _CERTAIN:
            return True
    # A changing level shows in the residuals, a changing slope in their product with the column.
    period = line.moment[order] * _PERIODS // (line.moment.max() + 1)
    changing = [residuals, *(residuals * covariate for covariate in covariates)]
    share = max(_explained_share(values[order], period) for values in changing)
    return bool(share >= 0.04 and chdtrc(_PERIODS - 1, share * len(order)) < 2e-5)


def _wanders(
    survey: Survey,
    others: Array,
    scores: Array,
    line: Timeline,
    order: Array,
    least: float,
) -> bool:
    """Whether the target has memory that no sorting of the table and no smooth curve explains."""
    memory, errors = _memory(scores, line, order)
    if memory < least or errors < _CERTAIN:
        return False
    steps = np.sign(np.diff(scores[order]))
    if abs(steps.sum()) >= 0.9 * np.abs(steps).sum():
        return False  # merely sorted by the target
    blocks = line.series
    for other in others:
        along = survey.values[other, order]
        if survey.distinct[other] > len(order) / 5:
            if is_monotone(along):
                return False
        elif count_runs(along) <= 2 * survey.distinct[other]:
            blocks = np.unique(blocks * len(blocks) + survey.levels(other), return_inverse=True)[1]
    place = line.moment / line.moment.max() - 0.5
    curve = [place, place**2, place**3]
    residuals = _residuals(scores, [*_covariates(survey, others, scores), *curve], blocks)
    memory, errors = _memory(residuals, line, order)
    return memory >= 0.6 * least and errors >= _CERTAIN


def _is_recording(
    survey: Survey, others: Array, scores: Array, line: Timeline, order: Array
) -> bool:
    """Whether the target stays for a while, and most measurements move in small steps."""
    memory, errors = _memory(scores, line, order)
    measured = others[(survey.types[others] == "number") & (survey.distinct[others] > _FINE)]
    if memory < _LEAST_MEMORY[Axis.POSSIBLE] or errors < _CERTAIN or len(measured) < 2:
        return False
    if is_monotone(scores[order]):
        return False
    n_moving = 0
    for column in measured:
        along = survey.values[column, order[:_JUDGED_STEPS]]
        if is_monotone(along):
            return False  # the table is sorted by it
        steps = np.diff(rank_scores(along)) ** 2
        # Blocks of like rows have tiny steps too, but jump from one block to the next.
        evenly = np.median(steps) > 0.1 * steps.mean()
        n_moving += evenly and 1 - steps.mean() / 2 >= _LEAST_MEMORY[Axis.ROW_ORDER]
    return n_moving >= max(2, len(measured) / 2)


def _explained_share(values: Array, blocks: Array) -> float:
    total = values.var()
    return 1 - centred(values, blocks).var() / total if total > 1e-12 else 0.0


def _memory(values: Array, line: Timeline, order: Array) -> tuple[float, float]:
    """The correlation of successive values within a series, and its size in standard errors."""
    along = centred(values, line.series)[order]
    steps = np.diff(line.series[order]) == 0
    products = along[1:][steps] * along[:-1][steps]
    spread = (along[1:][steps] ** 2 + along[:-1][steps] ** 2).sum() / 2
    if spread <= 1e-9 * len(order):
        return 0.0, 0.0
    # The second scale guards against two rows of a rare class that happen to be neighbours.
    scale = max(spread / np.sqrt(len(products)), np.sqrt(products @ products) / 1.5)
    return products.sum() / spread, products.sum() / scale


def _covariates(survey: Survey, columns: Array, scores: Array) -> list[Array]:
    """The columns most related to the target, standardised, with outliers clipped."""
    rows = survey.sample()[:2000]
    target = scores[rows] - scores[rows].mean()
    relation = [abs(rank_scores(survey.values[column, rows]) @ target) for column in columns]
    covariates = []
    for column in columns[np.argsort(relation)[::-1][: min(12, survey.n_rows // 8)]]:
        values = survey.values[column] / (np.nanmax(np.abs(survey.values[column])) or 1.0)
        about_zero = np.nan_to_num(values - np.nanmean(values))
        covariates.append((about_zero / (about_zero.std() or 1.0)).clip(-3, 3))
    return covariates


def _residuals(scores: Array, covariates: list[Array], blocks: Array) -> Array:
    """What a linear fit with a level for each block leaves."""
    scores = centred(scores, blocks)
    if not covariates:
        return scores
    design = np.array([centred(covariate, blocks) for covariate in covariates])
    return scores - np.linalg.lstsq(design @ design.T, design @ scores)[0] @ design
