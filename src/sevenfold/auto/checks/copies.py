"""Rows that are copies of each other, told from rows that are equal by chance."""

import numpy as np
import pandas as pd

from sevenfold.auto.checks.survey import Survey, column_blocks, spread_out
from sevenfold.core.types import Array

_Part = tuple[Array, int]  # a column's values and its position

_COLUMNS_JUDGED = 32
_FEW_LEVELS = 10
_FEW_COMBINATIONS = 30
# Related columns coincide more often than the estimate of chance says.
_MARGIN = 4


def find_copies(survey: Survey, columns: Array, y: Array) -> Array | None:
    """A number for each row that its copies share, or None if there are no copies."""
    # A serial number or a time stamp may be all that tells a copy from its original.
    serial = (survey.distinct == survey.n_rows) & (survey.whole | (survey.types != "number"))
    columns = columns[~serial[columns]]
    if len(columns) == 0 or (survey.distinct[columns] == survey.n_rows).any():
        return None
    features = np.zeros(survey.n_rows, np.uint64)
    for block in column_blocks(len(columns), survey.n_rows):
        features += cell_hashes(survey.values[columns[block]], columns[block]).sum(axis=0)
    n_different = len(pd.unique(features))
    discrete = (survey.whole & (survey.distinct <= _FEW_LEVELS))[columns].all()
    if discrete and n_different <= _FEW_COMBINATIONS:
        return None
    judged = [(survey.values[column], column) for column in spread_out(columns, _COLUMNS_JUDGED)]
    target = (y, len(survey.names))
    whole_rows = features + cell_hashes(*target)
    attempts = [(features, judged), (whole_rows, [*judged, target])]
    for hashes, parts in attempts if n_different < survey.n_rows else []:
        units = units_of(hashes)
        if units.max() + 1 < len(units) and not _equal_by_chance(hashes, units, parts):
            return units
    return _copies_but_for_a_tag(survey, whole_rows, judged, target)


def _copies_but_for_a_tag(
    survey: Survey, whole_rows: Array, judged: list[_Part], target: _Part
) -> Array | None:
    """Copies that differ in one column of few values, such as their source or repeat number."""
    tags = [part for part in judged if survey.distinct[part[1]] <= _FEW_LEVELS]
    if not tags or len(judged) - len(tags) < 2:
        return None
    rows = survey.sample()
    tag = max(
        tags, key=lambda part: _matches(whole_rows[rows] - cell_hashes(part[0][rows], part[1]))[1]
    )
    hashes = whole_rows - cell_hashes(*tag)
    units = units_of(hashes)
    parts = [*(part for part in judged if part is not tag), target]
    return (
        None
        if units.max() + 1 > 0.95 * len(units) or _equal_by_chance(hashes, units, parts)
        else units
    )


def cell_hashes(values: Array, column: Array | int) -> Array:
    """64 well-mixed bits for each cell. A row's hash is their sum, so one can be taken out."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    salt = pd.util.hash_array(np.atleast_1d(column) + 1)
    salted = bits + (salt[:, None] if values.ndim == 2 else salt)
    return pd.util.hash_array(salted.ravel()).reshape(values.shape)


def _matches(keys: Array) -> Array:
    """Two counts: pairs of equal keys suit a crowded table, surplus keys a sparse one."""
    sizes = np.unique(keys, return_counts=True)[1]
    return np.array([sizes @ (sizes - 1) / 2, len(keys) - len(sizes)])


def units_of(hashes: Array) -> Array:
    """Equal rows share a number, except for a default row such as all zeros."""
    units = pd.factorize(hashes)[0]
    sizes = np.bincount(units)
    default = (sizes > 10 * np.median(sizes)) & (sizes > 0.1 * len(units))
    return pd.factorize(np.where(default[units], -1 - np.arange(len(units)), units))[0]


def _equal_by_chance(hashes: Array, units: Array, parts: list[_Part]) -> bool:
    """Where rows are equal by chance, many more differ in just one column; not so among copies.

    If two cells of a column agree with probability q, every match that appears when the column is
    taken out stands for q / (1 - q) matches by chance. Where related columns crowd the rows into
    a corner, that is too few; but then the repeated rows are the ones with near twins.
    """
    all_pairs = len(hashes) * (len(hashes) - 1) / 2
    equal = _matches(hashes)
    _, first, sizes = np.unique(hashes, return_index=True, return_counts=True)
    has_near_twin = np.zeros(len(first), bool)
    by_chance = []
    for values, column in parts:
        cells = cell_hashes(values, column)
        agree = min(_matches(cells)[0] / all_pairs, 0.9)
        by_chance.append((_matches(hashes - cells) - equal) * agree / (1 - agree))
        has_near_twin |= pd.Index((hashes - cells)[first]).duplicated(keep=False)
    crowded = np.mean(sizes > 1) < 0.8 and has_near_twin[sizes > 1].mean() >= 0.5
    return bool(crowded or (_matches(units) < _MARGIN * np.mean(by_chance, axis=0)).any())
