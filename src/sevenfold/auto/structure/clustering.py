"""The clusters of a user's table: whether there are any, how many, and which rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.auto.structure.clusterer import FITTED_ROWS, TableClusterer
from sevenfold.auto.structure.profiles import Profile, profiles
from sevenfold.auto.structure.unlabelled import Screened, TableFeatures, screen
from sevenfold.cluster import AgglomerativeClustering, Elbow, KMeans
from sevenfold.cluster.valleys import Separation, are_nested, find_separation
from sevenfold.core.errors import InputError
from sevenfold.core.rows import sampled
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, generator
from sevenfold.core.wording import counted
from sevenfold.tables.names import listed

METHODS = ("kmeans", "mixture", "hierarchical", "spectral")

_JUDGED_ROWS = 5_000
_TREE_ROWS = 5_000
_SHOWN_TREE_ROWS = 2_000
_ELBOW_CELLS = 200_000


@dataclass(frozen=True)
class Clustering:
    """All that was found. `follows_groups` is False if the clusters cut across the real groups."""

    table: Screened
    model: TableClusterer
    features: Array
    answers: dict[str, Array]
    separation: Separation
    follows_groups: bool
    elbow: Elbow
    tree: AgglomerativeClustering
    tree_rows: Array
    profiles: list[Profile]
    notes: list[str]


def find_clusters(
    X: Any,
    *,
    method: str = "kmeans",
    n_clusters: int | None = None,
    level: float | None = None,
    linkage: str = "ward",
    ignore: Any = (),
    keep: Any = (),
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Clustering:
    """Cluster a table. Without `n_clusters` or the tree's `level`, take the real groups' number."""
    check_choice("method", method, METHODS)
    table, rng = screen(X, ignore=ignore, keep=keep), generator(random_state)
    model = TableClusterer(method, n_jobs)
    encoding = TableFeatures.learn(table.schema, table.matrix, tame=True)
    features = encoding.of_matrix(table.matrix)
    if n_clusters and (distinct := _distinct_rows(features, n_clusters)) < n_clusters:
        raise InputError(
            f"{n_clusters:,} clusters were asked for, but the table has only "
            f"{counted(distinct, 'distinct row')} in the columns used"
        )
    with thread_budget(n_jobs):
        judged = _judged_rows(table.matrix, encoding, features, rng)
        smooth = _smoothed(table.matrix[judged], encoding, features[judged], rng)
        separation = find_separation(smooth, rng, n_jobs)
        suggested = min(separation.n_groups, _distinct_rows(features, separation.n_groups))
        # For the other methods the tree is only shown, and may be coarser.
        is_cut = method == "hierarchical"
        tree_rows = sampled(len(features), len(features) if is_cut else FITTED_ROWS, rng)
        most = _TREE_ROWS if is_cut else _SHOWN_TREE_ROWS
        tree = AgglomerativeClustering(1, linkage=linkage, max_rows=most, n_jobs=n_jobs)
        tree.fit(features if is_cut else features[tree_rows])
        count = tree.cut(level=level).max() + 1 if level is not None else n_clusters or suggested
        guide = features[judged], separation.groups
        model.fit(encoding, features, int(count), guide, tree, rng)
        answers = model.answers_to(features)
        elbow = _elbow(features, suggested, rng, n_jobs)
    order = np.argsort(-np.bincount(answers["prediction"], minlength=count), kind="stable")
    numbers = np.argsort(order) + 1
    model.clusters_ = numbers[model.clusters_]
    clusters = answers["prediction"] = numbers[answers["prediction"]]
    return Clustering(
        table,
        model,
        features,
        answers,
        separation,
        are_nested(clusters[judged], separation.groups),
        elbow,
        tree,
        tree_rows,
        profiles(table, encoding, features, clusters, rng),
        [*table.notes, *_notes(model, tree, len(features))],
    )


def _distinct_rows(features: Array, enough: int) -> int:
    """How many distinct rows there are, or any number that is at least `enough`."""
    glance = len(_without_copies(features[: 2 * enough]))
    return glance if glance >= enough else len(_without_copies(features))


def _without_copies(X: Array) -> Array:
    """The positions of the rows that equal no earlier one."""
    return np.flatnonzero(~pd.Series([row.tobytes() for row in X + 0.0]).duplicated())  # no -0.0


def _judged_rows(
    matrix: Array, encoding: TableFeatures, features: Array, rng: np.random.Generator
) -> Array:
    """Rows that each count as evidence: not copies, and without gaps if enough have none."""
    rows = sampled(len(matrix), _JUDGED_ROWS, rng)
    complete = ~np.isnan(matrix[rows][:, encoding.encoder.numbers]).any(axis=1)
    rows = rows[complete] if complete.mean() >= 0.5 else rows
    distinct = rows[_without_copies(features[rows])]
    # Among few possible values equal rows are a coincidence; among many they are copies.
    n_values = pd.DataFrame(features[distinct, :50]).nunique().max()
    return distinct if n_values > max(len(distinct) / 3, 15) else rows


def _smoothed(
    matrix: Array, encoding: TableFeatures, features: Array, rng: np.random.Generator
) -> Array:
    """The features without the empty space between neighbouring values, which is no valley."""
    encoder, columns = encoding.encoder, []
    for at, source in enumerate(encoder.numbers):
        values, gaps = features[:, at].copy(), np.isnan(matrix[:, source])
        if not gaps.all():
            values[gaps] = rng.choice(values[~gaps], gaps.sum())
        columns.append(_dithered(values, rng))
    indicators = features[:, len(encoder.numbers) :]
    for source in np.unique(encoder.flagged):
        own = indicators[:, encoder.flagged == source]
        codes = own @ np.arange(1, own.shape[1] + 1)
        _, place, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        # Levels in the order of their size make one peak.
        ranks = np.argsort(np.argsort(-sizes))[place] + rng.random(len(place))
        columns.append(ranks * np.sqrt(own.var(axis=0).sum()) / ranks.std())
    return np.column_stack(columns)


def _dithered(values: Array, rng: np.random.Generator) -> Array:
    """Each value anywhere in its own cell, which ends midway to the next unless that is far."""
    levels, place = np.unique(values, return_inverse=True)
    if len(levels) < 2:
        return values
    steps = np.diff(levels)
    around = np.pad(steps, 1, "reflect")
    steps = np.minimum(steps, 3 * np.maximum(around[:-2], around[2:]))
    below, above = np.r_[steps[0], steps][place] / 2, np.r_[steps, steps[-1]][place] / 2
    smooth = values + rng.uniform(-below, above)
    return smooth * values.std() / smooth.std()


def _elbow(features: Array, suggested: int, rng: np.random.Generator, n_jobs: int | None) -> Elbow:
    most = int(np.clip(_ELBOW_CELLS // features.shape[1], 200, _JUDGED_ROWS))
    sample = features[sampled(len(features), most, rng)]
    kmeans = KMeans(random_state=rng, n_jobs=n_jobs)
    elbow, per_row = kmeans.elbow(sample, max(10, suggested + 2)), len(features) / len(sample)
    curves = {name: getattr(elbow, name) * per_row for name in ("inertia", "without_clusters")}
    return replace(elbow, suggested=suggested, **curves)


def _notes(model: TableClusterer, tree: AgglomerativeClustering, n_rows: int) -> list[str]:
    encoding, notes = model.features_, []
    if len(encoding.tails.features):
        names = [encoding.schema.feature_names[at] for at in encoding.tails.features]
        notes.append(f"Measured {listed(names)} on a logarithmic scale, because of a long tail.")
    if tree.leaf_centers_ is not None:
        notes.append(
            f"The table is too long for a dendrogram, so its rows were first summarised by "
            f"k-means: each of the {tree.n_leaves_:,} leaves is a small group of similar rows."
        )
    if len(tree.labels_) < n_rows:
        notes[-1] += f" It shows {len(tree.labels_):,} random rows."
    if model.method in ("mixture", "spectral") and n_rows > FITTED_ROWS:
        notes.append(f"Found the clusters in {FITTED_ROWS:,} random rows, then placed the rest.")
    return notes
