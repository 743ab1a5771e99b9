"""Columns that give the target away: copies are left out, and the others raise a warning."""

import numpy as np

from sevenfold.auto.checks.formulas import find_formula
from sevenfold.auto.checks.planning import Design
from sevenfold.auto.checks.survey import Survey, column_blocks, count_runs, is_monotone, rank_scores
from sevenfold.core.types import Array
from sevenfold.tables.names import listed

_COPY_OF_TARGET = "a copy of the target"
# A column is almost perfect if it leaves less than this share of the target unexplained.
_UNEXPLAINED_CLASSES = 0.11
_UNEXPLAINED_VARIANCE = 0.02


def find_leaks(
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


def leak_warnings(
    survey: Survey,
    usable: Array,
    strong: list[int],
    copied: list[int],
    y: Array,
    classify: bool,
    design: Design,
) -> list[str]:
    """About columns that are used although they may give the target away."""
    strong = _strong_across_units(survey, strong, y, classify, design.plan.units)
    if design.timeline:
        strong = _strong_beyond_time(survey, strong, y, classify, design.timeline.order())
    suspects = [at for at in (*strong, *copied) if at in usable and at != design.column]
    warnings = []
    if columns := [survey.names[at] for at in suspects]:
        subject = listed(columns) if len(columns) == 1 else f"Each of {listed(columns)}"
        warnings.append(
            f"{subject} alone predicts the target almost perfectly. If it is not known before the "
            "target is, leave it out (--ignore): the estimate is then too good."
        )
    terms = find_formula(survey, usable, y, classify)
    if not set(terms) <= set(suspects):
        warnings.append(
            f"The target can be worked out from {listed([survey.names[at] for at in terms])}. If "
            "one of them is not known before the target is, leave it out (--ignore): the estimate "
            "is then too good."
        )
    return warnings


def _strong_across_units(
    survey: Survey, strong: list[int], y: Array, classify: bool, units: Array
) -> list[int]:
    """Those columns that do not owe their strength to copies or to the rows of one subject."""
    rows = np.unique(units, return_index=True)[1]
    if not strong or len(rows) == len(units) or y[rows].min() == y[rows].max():
        return strong
    copied, still = find_leaks(survey.of_rows(rows), np.array(strong), y[rows], classify)
    return sorted([*copied, *still])


def _strong_beyond_time(
    survey: Survey, strong: list[int], y: Array, classify: bool, order: Array
) -> list[int]:
    """Those columns that say more than the row before does; a clock or a lag does not."""
    if not strong:
        return strong
    values = np.vstack([np.arange(len(order)), survey.values[strong][:, order]])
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
