"""What sets each cluster apart from the other rows, in the user's columns and units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sevenfold.auto.structure.unlabelled import Screened, TableFeatures
from sevenfold.core.rows import sampled
from sevenfold.core.types import Array

_SAMPLE_ROWS = 50_000
_MOST_TRAITS = 4
_LEAST_DIFFERENCE = 0.4


@dataclass(frozen=True)
class Trait:
    """One way in which a cluster differs.

    `kind` is "number" if `here` and `elsewhere` are medians of the column, "share" if they are
    the shares of rows of which `feature` is true, and "part" for part of a date or text.
    `difference` is between the means, in standard deviations.
    """

    column: str
    feature: str
    kind: str
    difference: float
    here: float
    elsewhere: float


@dataclass(frozen=True)
class Profile:
    cluster: int
    rows: int
    traits: list[Trait]


def profiles(
    table: Screened,
    encoding: TableFeatures,
    features: Array,
    clusters: Array,
    rng: np.random.Generator,
) -> list[Profile]:
    """A profile for each of the clusters, which are numbered from 1."""
    sizes = np.bincount(clusters)
    numbers, first_rows = np.unique(clusters, return_index=True)
    rows = np.union1d(sampled(len(clusters), _SAMPLE_ROWS, rng), first_rows)
    features, clusters, matrix = features[rows], clusters[rows], table.matrix[rows]
    names, total, scale = encoding.names, features.sum(axis=0), features.std(axis=0)
    columns, n_numbers = encoding.columns, len(encoding.encoder.numbers)

    def trait(at: int, own: Array, difference: float) -> Trait:
        column = table.schema.columns[columns[at]]
        middle: Any = np.mean if at >= n_numbers else np.median
        if at >= n_numbers:
            kind, values = "share", features[:, at] > 0
        else:
            kind = "number" if column.type == "number" else "part"
            values = matrix[:, encoding.encoder.numbers[at]]
        sides = (values[side & (values == values)] for side in (own, ~own))
        here, elsewhere = (float(middle(side)) if len(side) else np.nan for side in sides)
        return Trait(column.name, names[at], kind, difference, here, elsewhere)

    def traits(own: Array) -> list[Trait]:
        if own.all():
            return []
        inside = features[own].sum(axis=0)
        gaps = inside / own.sum() - (total - inside) / (~own).sum()
        gaps /= np.where(scale > 0, scale, np.inf)
        # The level that a cluster has says more than the one that it lacks.
        telling = np.abs(gaps) * np.where((np.arange(len(gaps)) >= n_numbers) & (gaps < 0), 0.5, 1)
        order = np.argsort(-telling)[: np.count_nonzero(telling >= _LEAST_DIFFERENCE)]
        best_of_column = np.sort(np.unique(columns[order], return_index=True)[1])
        return [trait(at, own, float(gaps[at])) for at in order[best_of_column[:_MOST_TRAITS]]]

    return [Profile(n, int(sizes[n]), traits(clusters == n)) for n in numbers.tolist()]
