"""Columns that a model must not use: constants, identifiers and copies of the target.

Each check maps the positions of the columns that it finds to the reason in words.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import pdtr

from sevenfold.auto.checks.naming import name_hint, names_a_measure
from sevenfold.auto.checks.survey import Survey, column_blocks, count_runs, is_monotone, rank_scores
from sevenfold.core.types import Array

_COPY_OF_TARGET = "a copy of the target"
ROW_NUMBER = "a row number"

_IDENTIFIER = "an identifier: nearly every row has its own value"
_DENSITY_WINDOW = 5
# A column is almost perfect if it leaves less than this share of the target unexplained.
_UNEXPLAINED_CLASSES = 0.11
_UNEXPLAINED_VARIANCE = 0.02


@dataclass(frozen=True)
class ColumnUse:
    """How one input column was read, and why it was left out if it was."""

    name: str
    type: str
    used: bool
    reason: str


def constants(survey: Survey) -> dict[int, str]:
    """Columns without variation. One value beside many gaps is a tick box, and stays."""
    gaps = survey.n_rows - survey.present
    still = (survey.distinct == 0) | ((survey.distinct == 1) & (gaps < 2))
    return {
        int(column): "constant" if survey.present[column] else "empty"
        for column in np.flatnonzero(still)
    }


def identifiers(survey: Survey, y: Array) -> dict[int, str]:
    """Columns that name the rows instead of describing them."""
    unique = survey.nearly_unique
    reasons = dict.fromkeys(np.flatnonzero(unique & survey.labels).tolist(), _IDENTIFIER)
    numbers = np.flatnonzero(unique & survey.counts & (survey.present > _DENSITY_WINDOW))
    for block in column_blocks(len(numbers), survey.n_rows):
        columns = numbers[block]
        values = survey.values[columns]
        ordered = np.sort(values)
        counter = _avoid_repeats(ordered, survey.present[columns], 1e-3 / len(numbers))
        issued = _look_issued(values, ordered, y)
        for column, is_counter, is_issued in zip(columns.tolist(), counter, issued, strict=True):
            if (is_counter or is_issued) and names_a_measure(survey.names[column]):
                continue
            if is_counter:
                reasons[column] = ROW_NUMBER
            elif is_issued or name_hint(survey.names[column]) in ("subject", "identifier"):
                reasons[column] = _IDENTIFIER
    return reasons


def _avoid_repeats(ordered: Array, present: Array, chance: float) -> Array:
    """Measured whole numbers this close together would often coincide; issued ones do not."""
    gaps = np.nan_to_num(np.diff(ordered)).clip(max=2.0**62).astype(np.int64)
    step = np.gcd.reduce(gaps, axis=1, keepdims=True)
    span = ordered[:, _DENSITY_WINDOW:] - ordered[:, :-_DENSITY_WINDOW]
    filled = _DENSITY_WINDOW * step / np.maximum(span, _DENSITY_WINDOW * step)
    # Under Poisson sampling a share f of filled places has f/2 + f^2/3 + ... repeats a value.
    expected = np.nanmean(filled / 2 + filled**2 / 3, axis=1) * present
    repeats = present - 1 - np.count_nonzero(gaps, axis=1)
    return (repeats < 0.3 * expected) & (pdtr(repeats, expected) < chance)


def _look_issued(values: Array, ordered: Array, y: Array) -> Array:
    """Evenly spread numbers that come in steady steps, or are long and say nothing of `y`."""
    n_rows = values.shape[1]
    low, high = ordered[:, 0], ordered[:, -1]
    place = (ordered - low[:, None]) / (high - low)[:, None]
    even = np.abs(place - np.linspace(0, 1, n_rows)).max(axis=1) < 1.7 / np.sqrt(n_rows)
    even &= (np.abs(12 * place.var(axis=1) - 1) < 0.25) & (n_rows >= 30)
    if not even.any():
        return even
    # The gaps between random values vary as much as they measure on average.
    steady = np.diff(place).std(axis=1) * (n_rows - 1) < min(0.8, 1 - 3.3 / np.sqrt(n_rows))
    rising = (np.diff(values) > 0).all(axis=1) & (low > high - low)
    relation = (values - low[:, None]) @ rank_scores(y) / (high - low) * np.sqrt(12 / n_rows)
    long = (low >= 1e5) & (np.abs(relation) < 2)
    return even & (steady | rising | long)


def leaks(
    survey: Survey, columns: Array, y: Array, classify: bool
) -> tuple[dict[int, str], list[int]]:
    """The columns that restate the target, and those that merely predict it almost perfectly."""
    rows = survey.sample()
    limit = _UNEXPLAINED_CLASSES if classify else _UNEXPLAINED_VARIANCE
    reasons, strong = {}, []
    for block in column_blocks(len(columns), len(rows)):
        values = survey.values[columns[block]].take(rows, axis=1)
        overall, where_present = _unexplained(values, y[rows], classify)
        for index in np.flatnonzero(np.minimum(overall, where_present) < 0.25):
            column = int(columns[block][index])
            if reason := _restates_target(survey, column, y, classify):
                reasons[column] = reason
            elif overall[index] < limit and _beyond_chance(y, classify, len(columns)):
                strong.append(column)
    return reasons, strong


def strong_across_units(
    survey: Survey, strong: list[int], y: Array, classify: bool, units: Array
) -> list[int]:
    """Those columns that do not owe their strength to copies or to the rows of one subject."""
    rows = np.unique(units, return_index=True)[1]
    if not strong or len(rows) == len(units) or y[rows].min() == y[rows].max():
        return strong
    copied, still = leaks(survey.of_rows(rows), np.array(strong), y[rows], classify)
    return sorted([*copied, *still])


def strong_beyond_time(
    survey: Survey, strong: list[int], y: Array, classify: bool, order: Array
) -> list[int]:
    """Those columns that say more than the row before does; a clock or a lag does not."""
    if not strong:
        return strong
    values = np.vstack([np.arange(len(order)), survey.values[np.ix_(strong, order)]])
    by_time, *by_column = _unexplained(values, y[order], classify)[0]
    return [column for column, left in zip(strong, by_column, strict=True) if left <= by_time / 2]


def _unexplained(values: Array, y: Array, classify: bool) -> tuple[Array, Array]:
    """How much the target differs between neighbours in each column's order; 1 is by chance.

    The first result treats a gap as one more value; the second passes over the gaps.
    """
    order = np.argsort(values)
    along = (y if classify else rank_scores(y))[order]
    if classify:
        shares = np.bincount(y.astype(np.int64)) / len(y)
        differences = along[:, 1:] != along[:, :-1]
        by_chance, unavoidable = float(1 - shares @ shares), int(np.count_nonzero(shares)) - 1
    else:
        differences, by_chance, unavoidable = np.diff(along) ** 2, 2.0, 0
    pairs = np.count_nonzero(values == values, axis=1) - 1
    filled = np.arange(len(y) - 1) < pairs[:, None]
    overall = (differences.sum(axis=1) - unavoidable) / max(by_chance * len(y) - unavoidable, 1)
    among_filled = (differences * filled).sum(axis=1) - unavoidable
    return overall, among_filled / np.maximum(by_chance * pairs - unavoidable, 1)


def _beyond_chance(y: Array, discrete: bool, n_columns: int) -> bool:
    """Whether a perfect match with this target is too unlikely to be luck."""
    if not discrete:
        return len(y) >= 6 + np.log10(n_columns)
    sizes = np.unique(y, return_counts=True)[1]
    # A relabelling can match each value's first row for free.
    return -(sizes - 1) @ np.log(sizes / len(y)) > np.log(1000 * n_columns)


def _restates_target(survey: Survey, column: int, y: Array, classify: bool) -> str:
    filled = ~np.isnan(survey.values[column])
    values, y = survey.values[column][filled], y[filled]
    if survey.distinct[column] < 2 or y.min() == y.max():
        return ""
    order = np.lexsort((y, values))
    n_values, n_columns = len(np.unique(y)), len(survey.names)
    sorts_target = count_runs(y[order]) == n_values and _beyond_chance(y, True, n_columns)
    if survey.types[column] == "date":
        mirrors = classify and sorts_target and is_monotone(values)
        return "only mirrors the order of a table that is sorted by class" if mirrors else ""
    one_to_one = survey.distinct[column] == n_values == count_runs(values[order] + 1j * y[order])
    if sorts_target and one_to_one and (classify or survey.labels[column]):
        return _COPY_OF_TARGET
    if classify or survey.types[column] != "number":
        return ""
    correlation = np.corrcoef(values / np.abs(values).max(), y / np.abs(y).max())[0, 1]
    if abs(correlation) > 1 - 1e-9 and _beyond_chance(y, False, n_columns):
        return _COPY_OF_TARGET
    if is_monotone(y) and abs(correlation) < 0.9999:
        return ""  # two series that both only grow are in step too
    # Another unit, a logarithm and rounding all keep the order, which no noisy column does.
    rising = y * np.sign(correlation)
    in_step = (np.diff(rising[np.lexsort((rising, values))]) >= 0).all()
    fine_grained = min(survey.distinct[column], n_values) >= 10 and len(y) >= 30
    return _COPY_OF_TARGET if in_step and fine_grained else ""
