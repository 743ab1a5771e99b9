"""The tree of a hierarchical clustering."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import dendrogram

from sevenfold.cluster import AgglomerativeClustering
from sevenfold.core.axes import given_or_new
from sevenfold.core.types import Array
from sevenfold.report.figures import COLORS, GREY
from sevenfold.report.text import shorten


def plot_dendrogram(
    model: AgglomerativeClustering,
    ax: Axes | None = None,
    *,
    names: Sequence[Any] | Array | None = None,
    clusters: Array | None = None,
    branches: int = 40,
) -> Axes:
    """The top `branches` of the tree, each marked with its number of rows or its row's name.

    Branches are coloured by `clusters`, by default the model's own, where nine in ten rows agree.
    """
    ax, tree, n_leaves = given_or_new(ax), model.linkage_matrix_, model.n_leaves_
    colours = (model.labels_ if clusters is None else clusters) % len(COLORS)
    counts = np.zeros((2 * n_leaves - 1, len(COLORS)), np.int64)
    np.add.at(counts, (model.leaf_of_row_, colours), 1)
    for node, (left, right) in enumerate(model.children_.tolist(), n_leaves):
        counts[node] = counts[left] + counts[right]
    sizes, first_row = counts.sum(axis=1), np.unique(model.leaf_of_row_, return_index=True)[1]

    def label(node: int) -> str:
        named = names is not None and sizes[node] == 1
        return shorten(np.asarray(names)[first_row[node]], 18) if named else f"({sizes[node]:,})"

    def colour(node: int) -> str:
        return COLORS[counts[node].argmax()] if counts[node].max() >= 0.9 * sizes[node] else GREY

    if n_leaves > 1:
        dendrogram(
            tree,
            branches,
            "lastp",
            leaf_label_func=label,
            link_color_func=colour,
            leaf_rotation=90,
            leaf_font_size=8,
            ax=ax,
        )
    ax.set(ylabel=f"height ({model.linkage} linkage)")
    return ax
