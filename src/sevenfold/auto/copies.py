"""Rows that are copies of each other, told from rows that are equal by chance."""

import numpy as np
import pandas as pd

from sevenfold.auto.survey import Survey, column_blocks, spread_out
from sevenfold.core.types import Array

_COLUMNS_JUDGED = 32
# Related columns coincide more often than the estimate of chance says.
_MARGIN_OVER_CHANCE = 4


def find_copies(survey: Survey, columns: Array, y: Array) -> Array | None:
    """A number for each row that its copies share, or None if there are no copies."""
    # A serial number or a time stamp may be all that tells a copy from its original.
    serial = (survey.distinct == survey.n_rows) & (survey.whole | (survey.types != "number"))
    columns = columns[~serial[columns]]
    if len(columns) == 0 or (survey.distinct[columns] == survey.n_rows).any():
        return None
    features = np.zeros(survey.n_rows, np.uint64)
    for block in column_blocks(len(columns), survey.n_rows):
        features += _hashes(survey.values[columns[block]], columns[block]).sum(axis=0)
    if _equal_pairs(features) == 0:
        return None
    judged = [(survey.values[column], column) for column in spread_out(columns, _COLUMNS_JUDGED)]
    target = (y, len(survey.names))
    for rows, parts in ((features, judged), (features + _hashes(*target), [*judged, target])):
        units = _units(rows)
        kept = np.bincount(units)[units] > 1
        if kept.any() and not _equal_by_chance(rows, units, parts):
            return units
    return None


def _hashes(values: Array, column: Array | int) -> Array:
    """64 well-mixed bits for each cell. A row's hash is their sum, so one can be taken out."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    salt = pd.util.hash_array(np.atleast_1d(column) + 1)
    salted = bits + (salt[:, None] if values.ndim == 2 else salt)
    return pd.util.hash_array(salted.ravel()).reshape(values.shape)


def _equal_pairs(keys: Array) -> float:
    sizes = np.unique(keys, return_counts=True)[1]
    return float(sizes @ (sizes - 1) / 2)


def _units(hashes: Array) -> Array:
    """Equal rows share a number, except for a default row such as all zeros."""
    units = pd.factorize(hashes)[0]
    sizes = np.bincount(units)
    default = (sizes > 10 * np.median(sizes)) & (sizes > 0.1 * len(units))
    return pd.factorize(np.where(default[units], -1 - np.arange(len(units)), units))[0]


def _equal_by_chance(hashes: Array, units: Array, parts: list[tuple[Array, int]]) -> bool:
    """Where rows are equal by chance, many more differ in just one column; not so among copies.

    If two cells of a column agree with probability q, every pair of rows that differs only there
    stands for q / (1 - q) pairs that agree by chance.
    """
    all_pairs = len(hashes) * (len(hashes) - 1) / 2
    equal = _equal_pairs(hashes)
    by_chance = []
    for values, column in parts:
        cells = _hashes(values, column)
        agree = min(_equal_pairs(cells) / all_pairs, 0.9)
        by_chance.append((_equal_pairs(hashes - cells) - equal) * agree / (1 - agree))
    return bool(_equal_pairs(units) < _MARGIN_OVER_CHANCE * np.mean(by_chance))
