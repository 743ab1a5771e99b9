"""Columns that a model must not use: constants and identifiers.

Each check maps the positions of the columns that it finds to the reason in words.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import pdtr

from sevenfold.auto.checks.naming import name_hint, names_a_measure
from sevenfold.auto.checks.survey import Survey, column_blocks, rank_scores
from sevenfold.core.types import Array

ROW_NUMBER = "a row number"

_IDENTIFIER = "an identifier: nearly every row has its own value"
_DENSITY_WINDOW = 5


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
