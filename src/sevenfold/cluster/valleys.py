"""Whether rows fall into real clusters: groups with thinly populated space between them.

k-means cuts any cloud into slices, and skewed or discrete columns make those look good by their
inertia. So slices are judged by the rows along the line between their centres instead. Two are
apart only if the middle of that line is emptier than both ends, and by more than happens in
reference tables of evenly spread rows. Slices that are not apart join into one group.

A few rows cannot show a deep valley. A visible one between all slices is enough if the slices are
also tighter than those of the references (the gap statistic), or have a strong `contrast`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform
from scipy.special import xlogy
from sklearn.metrics.cluster import contingency_matrix

from sevenfold.cluster.contrast import FEWEST_ROWS, contrast, group_means, sharpened
from sevenfold.cluster.graphs import neighbour_graph
from sevenfold.cluster.lloyd import WeightedRows, lloyd
from sevenfold.cluster.seeding import spread_rows
from sevenfold.core.distances import squared_distances
from sevenfold.core.moments import principal_axes, scatter_of
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready

_SLICE_COUNTS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 17, 24)
_MOST_CONTRASTED = 10
_REFERENCES = 10
_REFERENCE_ROWS = 1_000
_STARTS = 3
_ROWS_PER_AXIS = 12
_MOST_AXES = 50
# The line between two centres has this many bins, and windows on it are (first bin, last + 1).
_BINS = 20
_ENDS = np.array([(-1, 1), (-2, 2), (-3, 3), (-4, 4)])
_MIDDLES = np.array([(8, 12), (6, 14), (4, 16), (2, 18), (5, 10), (10, 15)])
_BEFORE = 4
# This many of their standard deviations beyond the references' mean is not chance.
_CONVINCING = 3.5
_VISIBLE = 2.0
_NESTED_SHARE = 0.85
_NEIGHBOURS = 10
_MOST_ISLAND_ROWS = 600  # among more rows along a line, chance breaks the graph too
_LEAST_GAIN = 0.05
_LEAST_SPREAD = 0.45


class Separation(NamedTuple):
    """What the search for real clusters found.

    `groups` numbers each row's group, with -1 for rows in slices too small to judge. `depth` is
    that of the clearest valley, in standard errors, and `needed` is what chance does not reach.
    """

    n_groups: int
    groups: Array
    depth: float
    needed: float


class _Slicing(NamedTuple):
    """Each row's slice, and the tree that joins the slices across the shallowest valleys.

    `looseness` is the logarithm of the share of the variance that is left within the slices.
    """

    slices: Array
    tree: Array
    looseness: float

    @property
    def depth(self) -> float:
        return float(self.tree[:, 2].max(initial=0))

    @property
    def shallowest(self) -> float:
        return float(self.tree[:, 2].min(initial=self.depth))

    def groups(self, depth: float) -> Array:
        """Each row's group if only valleys deeper than this divide the slices."""
        return np.append(fcluster(self.tree, depth, "distance") - 1, -1)[self.slices]


def find_separation(X: Array, rng: np.random.Generator, n_jobs: int | None = None) -> Separation:
    """Search a few thousand rows of continuous features for separate groups.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.lognormal(size=(300, 2))
    >>> find_separation(X, rng).n_groups, find_separation(np.vstack([X, -4 - X]), rng).n_groups
    (1, 2)
    """
    X = X - X.mean(axis=0)
    if len(X) < 2 * FEWEST_ROWS or not X.any():
        return Separation(1, np.zeros(len(X), np.int64), 0.0, np.inf)
    halves, X = _best_halves(X), kernel_ready(leading_components(X))

    def slicings(task: tuple[int, np.random.Generator]) -> list[_Slicing]:
        is_reference, rng = task
        if not is_reference:
            return _slicings(X, halves, rng)
        box = (rng.random((min(len(X), _REFERENCE_ROWS), X.shape[1])) - 0.5) * X.std(axis=0)
        return _slicings(box, _best_halves(box), rng)

    own, *references = map_threads(slicings, enumerate(rng.spawn(1 + _REFERENCES)), n_jobs)
    chance = np.array([max(slicing.depth for slicing in each) for each in references])
    needed = float(chance.mean() + _CONVINCING * max(chance.std(ddof=1), _LEAST_SPREAD))
    depth, tight = max(slicing.depth for slicing in own), _tight_slices(own, references)
    shaped = [slicing.groups(needed) for slicing in own if slicing.depth > needed]
    # The hole of a ring looks like a valley until the ring is sliced finer, so the finest rules.
    finest = shaped[-1] if shaped else _islands(X)
    compact = [each.slices for each in _settled(X, shaped) if each.shallowest > needed]
    compact += [] if tight is None else [tight]
    compact += _contrasting(X, own)
    fitting = (groups for groups in compact if are_nested(groups, finest))
    groups = max(fitting, key=np.max, default=finest)
    return Separation(int(groups.max()) + 1, groups, depth, needed)


def leading_components(centred: Array) -> Array:
    """The rows on so few principal axes that chance alone will not separate them."""
    n_axes = min(max(len(centred) // _ROWS_PER_AXIS, 2), _MOST_AXES)
    return centred @ principal_axes(scatter_of(centred))[1][-n_axes:].T


def _islands(X: Array) -> Array:
    """The pieces of the neighbour graph, which show thin shapes in rows too few for valleys."""
    if len(X) <= _MOST_ISLAND_ROWS and X.shape[1] > 1:
        graph, node_of_row = neighbour_graph(X, _NEIGHBOURS, 1)
        pieces = connected_components(graph)[1][node_of_row]
        if np.bincount(pieces).min() >= 2 * _NEIGHBOURS:
            return pieces
    return np.zeros(len(X), np.int64)


def _settled(X: Array, groupings: list[Array]) -> list[_Slicing]:
    """What k-means makes of each grouping. It keeps the groups if they are compact."""
    data = WeightedRows.of(X, np.ones(len(X)), 1)
    return [_slicing(data, [group_means(X, groups)]) for groups in groupings]


def _tight_slices(own: list[_Slicing], references: list[list[_Slicing]]) -> Array | None:
    """The slices that most outdo the references' in tightness, of those visibly apart."""
    looseness = np.array([[slicing.looseness for slicing in each] for each in references])
    gains = looseness.mean(axis=0) - [slicing.looseness for slicing in own]
    spreads = np.maximum(looseness.std(axis=0, ddof=1), _LEAST_GAIN / _CONVINCING)
    for at in np.argsort(-gains)[: np.count_nonzero(gains > _LEAST_GAIN)]:
        deeper = (own[at].shallowest - _VISIBLE) / _LEAST_SPREAD
        if deeper >= 0 and deeper + gains[at] / spreads[at] > _CONVINCING:
            return own[at].slices
    return None


def _contrasting(X: Array, slicings: list[_Slicing]) -> Iterator[Array]:
    """The slicings, sharpened, in which all slices are visibly apart and have a strong contrast."""
    for slicing in slicings:
        groups = slicing.slices.copy()
        if not 2 <= groups.max() + 1 <= _MOST_CONTRASTED:
            continue
        judged = groups >= 0
        stretched, slices = sharpened(X[judged], groups[judged])
        if contrast(stretched, slices) > _CONVINCING:
            depths = _valley_depths(stretched, group_means(stretched, slices), slices)
            if squareform(depths, checks=False).min() > _VISIBLE:
                groups[judged] = slices
                yield groups


def are_nested(first: Array, second: Array) -> bool:
    """Whether the finer of two partitions mostly just splits the other. -1 is in neither."""
    both = (first >= 0) & (second >= 0)
    together = contingency_matrix(first[both], second[both])
    sizes = together.max(axis=int(together.shape[0] > together.shape[1]), initial=0)
    return bool(sizes.sum() >= _NESTED_SHARE * both.sum())


def _best_halves(X: Array) -> Array:
    """The split of centred rows by one column that leaves the least inertia."""
    above = X > 0
    sizes = above.sum(axis=0)
    gains = (X * above).sum(axis=0) ** 2 / np.maximum(sizes * (len(X) - sizes), 1)
    return above[:, gains.argmax()].astype(np.int64)


def _slicings(X: Array, halves: Array, rng: np.random.Generator) -> list[_Slicing]:
    data, found = WeightedRows.of(X, np.ones(len(X)), 1), []
    for count in (count for count in _SLICE_COUNTS if count * FEWEST_ROWS <= len(X)):
        starts = [spread_rows(data, count, rng) for _ in range(_STARTS)]
        if count == 2:  # among many columns of noise, random starts seldom find the telling one
            starts.append(group_means(X, halves))
        found.append(_slicing(data, starts))
    return found


def _slicing(data: WeightedRows, starts: list[Array]) -> _Slicing:
    runs = (lloyd(data, start, 50, 1e-4 * data.mean_variance, 1) for start in starts)
    inertia, centres, labels, _ = min(runs, key=lambda run: run.inertia)
    # A handful of rows cannot show a valley, and so would join any two groups.
    sizes = np.bincount(labels, minlength=len(centres))
    judged = sizes >= max(FEWEST_ROWS, sizes.mean() / 20)
    slices, tree = np.where(judged, np.cumsum(judged) - 1, -1)[labels], np.empty((0, 4))
    if judged.sum() > 1:
        depths = _valley_depths(data.X[slices >= 0], centres[judged], slices[slices >= 0])
        tree = linkage(squareform(depths, checks=False), "single")
    return _Slicing(slices, tree, np.log(max(inertia / data.squares.sum(), 1e-20)))


def _valley_depths(X: Array, centres: Array, slices: Array) -> Array:
    """For each two slices, by how many standard errors the middle is emptier than either end."""
    count, width = len(centres), _BINS + 2 * _BEFORE + 2
    squares, lengths = squared_distances(X, centres), squared_distances(centres, centres)
    own = np.take_along_axis(squares, slices[:, None], axis=1)
    along = 0.5 + (own - squares) / (2 * np.where(lengths > 0, lengths, np.inf)[slices])
    bins = (along * _BINS + _BEFORE + 1).clip(0, width - 1).astype(np.int64)
    pairs = slices[:, None] * count + np.arange(count)
    rows = np.bincount((pairs * width + bins).ravel(), minlength=count * count * width)
    rows = rows.reshape(count, count, width)
    running = (rows + rows.transpose(1, 0, 2)[:, :, ::-1]).cumsum(axis=2)
    ends, middles = (np.diff(running[:, :, at + _BEFORE])[..., 0] for at in (_ENDS, _MIDDLES))
    # The likelihood ratio against an even density, for each end window with each middle one.
    ends, middles = ends[..., None], middles[:, :, None]
    share = np.diff(_ENDS) / (np.diff(_ENDS) + np.diff(_MIDDLES).T)
    total = np.maximum(ends + middles, 1)
    ratio = xlogy(ends, ends / total / share) + xlogy(middles, middles / total / (1 - share))
    depths = np.sqrt(2 * ratio.clip(min=0) * (ends > total * share)).max(axis=2)
    mirrored = [_MIDDLES.tolist().index([_BINS - b, _BINS - a]) for a, b in _MIDDLES.tolist()]
    return np.minimum(depths, depths.transpose(1, 0, 2)[:, :, mirrored]).max(axis=2)
