"""Rows that are copies of each other but for a little noise, or for one changed cell."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from sevenfold.auto.checks.copies import cell_hashes, units_of
from sevenfold.auto.checks.survey import Survey, column_blocks, rank_scores, spread_out
from sevenfold.core.types import Array

_COLUMNS_JUDGED = 24
_FEW_LEVELS = 10
_PROBES = 128
_LONGEST_PROBED = 200_000
_MOST_COPIES = 24
_GAP_RATIOS = (0.05, 0.15, 0.35)
_FEWEST_LINKS = 8
_LEAST_SHARE = 0.05
_RARE = 0.05


def find_near_copies(survey: Survey, columns: Array, y: Array) -> Array | None:
    """A number for each row that its near copies share, or None if there are hardly any."""
    judged = spread_out(columns, _COLUMNS_JUDGED)
    fine = judged[survey.distinct[judged] > _FEW_LEVELS]
    measured = fine[survey.types[fine] == "number"]
    if len(measured) < 2:
        return None
    exact = np.zeros(survey.n_rows, np.uint64)
    for block in column_blocks(len(judged), survey.n_rows):
        exact += cell_hashes(survey.values[judged[block]], judged[block]).sum(axis=0)
    others = np.setdiff1d(judged, measured)
    found = [
        links
        for links in (
            _differing_in_one_cell(survey, judged, fine, exact),
            _differing_by_noise(survey, measured, others),
        )
        if _are_copies(links[:, exact[links[0]] != exact[links[1]]], y)
    ]
    if not found:
        return None
    first, second = np.hstack(found)
    return units_of(linked(first, second, survey.n_rows))


def linked(first: Array, second: Array, size: int) -> Array:
    """A number for each of `size` things, which those share that a chain of pairs joins."""
    links = coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _are_copies(links: Array, y: Array) -> bool:
    """Similar rows with targets of their own are separate cases, as in a designed experiment."""
    if len(np.unique(links)) < max(2 * _FEWEST_LINKS, _LEAST_SHARE * len(y)):
        return False
    scores = rank_scores(y)
    return bool(np.mean((scores[links[0]] - scores[links[1]]) ** 2) < 0.05)  # 2 by chance


def _differing_in_one_cell(survey: Survey, judged: Array, fine: Array, exact: Array) -> Array:
    """Pairs of rows that are equal in all columns but one, in values too rare to coincide."""
    links = [np.empty((2, 0), np.int64)]
    # A changed cell makes a new value, but the unchanged ones repeat theirs.
    if np.count_nonzero(survey.distinct[fine] < survey.n_rows) < 4:
        return links[0]
    rarity = {column: _rarity(survey.values[column]) for column in fine}
    total = sum(rarity.values())
    for column in judged:
        rows = np.flatnonzero(total - rarity.get(column, 0) > np.log(survey.n_rows) + 5)
        codes = pd.factorize(exact[rows] - cell_hashes(survey.values[column, rows], column))[0]
        # Codes are issued in order, so a first occurrence raises their running maximum.
        is_first = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
        links.append(np.array([rows[is_first][codes[~is_first]], rows[~is_first]]))
    return np.hstack(links)


def _rarity(values: Array) -> Array:
    """Minus the log of each value's share; 0 for gaps and common values, which go together."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    share = (np.bincount(codes) / len(values)).astype(np.float32)[codes]
    return np.where(np.isnan(values) | (share > _RARE), 0, -np.log(share))


def _differing_by_noise(survey: Survey, measured: Array, others: Array) -> Array:
    """Pairs of rows that lie far closer together than neighbours do, and agree in `others`."""
    none = np.empty((2, 0), np.int64)
    if survey.n_rows > _LONGEST_PROBED:
        return none
    points = np.column_stack([_standardised(survey.values[column]) for column in measured])
    radius = _radius_of_copies(points, survey.sample()[:_PROBES])
    if radius is None:
        return none
    near = KDTree(points).query(points, k=6, eps=0.5, distance_upper_bound=radius)[1]
    rows, rank = np.nonzero((near < len(points)) & (near != np.arange(len(points))[:, None]))
    links = np.array([rows, near[rows, rank]])
    differing = np.zeros(len(rows))
    for values in np.nan_to_num(survey.values[others], nan=-1):
        differing += values[links[0]] != values[links[1]]
    return links[:, differing <= 0.1 * len(others)]


def _standardised(values: Array) -> Array:
    """Scaled by the spread of the bulk, with outliers drawn in and gaps in the middle."""
    low, middle, high = np.nanquantile(values, [0.05, 0.5, 0.95])
    spread = high - low or np.nanmax(values) - np.nanmin(values)
    return np.arcsinh(np.nan_to_num((values - middle) / spread))


def _radius_of_copies(points: Array, probes: Array) -> float | None:
    """A distance that parts copies from mere neighbours, if the rows show such a gap.

    Where rows are spread smoothly, the narrower a gap between successive neighbours, the
    commoner it is. Copies give many wide gaps and few middling ones.
    """
    depth = min(_MOST_COPIES, len(points) // _FEWEST_LINKS)
    if depth < 2:
        return None
    lengths, nearest = np.einsum("ij,ij->i", points, points), []
    for block in column_blocks(len(probes), len(points)):
        squared = lengths - 2 * points[probes[block]] @ points.T + lengths[probes[block], None]
        nearest.append(np.sort(np.partition(squared, depth)[:, : depth + 1])[:, 1:])
    distances = np.sqrt(np.vstack(nearest).clip(min=1e-14))
    ratios = distances[:, :-1] / distances[:, 1:]
    at = np.arange(len(probes)), ratios.argmin(axis=1)
    ratio, inside, outside = ratios[at], distances[:, :-1][at], distances[:, 1:][at]
    for bar in reversed(_GAP_RATIOS):
        wide, middling = ratio < bar, (ratio >= bar) & (ratio < 2 * bar)
        if wide.sum() >= _FEWEST_LINKS + 4 * middling.sum():
            return float(min(2.5 * np.quantile(inside[wide], 0.9), np.median(outside[wide]) / 2))
    return None
