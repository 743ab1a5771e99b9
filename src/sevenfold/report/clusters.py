"""The findings of `sevenfold cluster`, in words and as a page."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sevenfold.auto.structure.clustering import Clustering
from sevenfold.auto.structure.profiles import Trait
from sevenfold.cluster.contrast import group_means, rounded
from sevenfold.cluster.valleys import leading_components
from sevenfold.core.moments import principal_axes, scatter_of
from sevenfold.core.rows import sampled
from sevenfold.core.types import Array
from sevenfold.core.wording import counted
from sevenfold.report.curves import plot_elbow
from sevenfold.report.dendrogram import plot_dendrogram
from sevenfold.report.figures import COLORS, chart, panels
from sevenfold.report.page import render
from sevenfold.report.text import number, shorten

TITLES = {
    "kmeans": "k-means",
    "mixture": "a Gaussian mixture",
    "hierarchical": "hierarchical clustering",
    "spectral": "spectral clustering",
}

_MOST_DRAWN_ROWS = 1_500
_MOST_NUMBERED = 24
_SUMMARY_TRAITS = 3
_FEW_ROWS = 30


def clusters_result(found: Clustering) -> dict[str, Any]:
    """All that the command says, as it goes into JSON."""
    separation, elbow, n_rows = found.separation, found.elbow, len(found.features)
    return {
        "method": found.model.method,
        "rows_used": n_rows,
        "n_clusters": len(found.profiles),
        "suggested": elbow.suggested,
        "has_clusters": elbow.suggested > 1,
        "verdict": _verdict(found),
        "clusters": [
            {
                "cluster": profile.cluster,
                "rows": profile.rows,
                "share": profile.rows / n_rows,
                "summary": "; ".join(map(_phrase, profile.traits[:_SUMMARY_TRAITS])),
                "traits": [asdict(trait) | {"text": _phrase(trait)} for trait in profile.traits],
            }
            for profile in found.profiles
        ],
        "valley": {"depth": separation.depth, "needed": separation.needed},
        "elbow": {name: curve for name, curve in asdict(elbow).items() if name != "suggested"},
        "summarised": found.tree.leaf_centers_ is not None,
        "columns": [asdict(column) for column in found.table.columns],
        "warnings": _warnings(found),
        "notes": found.notes,
    }


def clusters_report(found: Clustering, source: str) -> str:
    """The page about one table."""
    label, rows = found.table.label, found.tree_rows

    def draw_tree(figure: Figure) -> None:
        names = None if label is None else found.table.frame[label].iloc[rows].to_numpy(object)
        clusters = found.answers["prediction"][rows] - 1
        plot_dendrogram(found.tree, figure.add_subplot(), names=names, clusters=clusters)

    return render(
        "clusters.html",
        result=clusters_result(found),
        source=source,
        method=TITLES[found.model.method],
        colours=COLORS,
        scatter=chart(partial(_plot_rows, found=found), "The rows by cluster", (4.6, 3.6)),
        elbow=chart(partial(plot_elbow, found.elbow), "The elbow curve", (4.6, 3.6)),
        dendrogram=panels(draw_tree, "The dendrogram", (9, 3.6)),
    )


def _verdict(found: Clustering) -> str:
    made, real = len(found.profiles), found.elbow.suggested
    if real == 1:
        why = "the rows do not fall into separate groups"
        if len(found.features) < _FEW_ROWS:
            why = f"{len(found.features)} rows would show only very distinct groups"
        slices = f"The {made} parts below only slice up one cloud of rows."
        advice = "--k N slices the rows into N parts all the same." if made == 1 else slices
        return f"Found no real clusters: {why}. {advice}"
    if made == real:
        return f"The rows fall into {real} clusters, with thinly populated space between them."
    return f"Made {counted(made, 'cluster')}, as asked. The rows themselves suggest {real}."


def _warnings(found: Clustering) -> list[str]:
    if found.follows_groups:
        return []
    others = " or ".join(
        f"--method {m}" for m in ("spectral", "mixture") if m != found.model.method
    )
    return [
        f"These clusters cut across the real groups, which may be long or curved; try {others}."
    ]


def _phrase(trait: Trait) -> str:
    name, side = shorten(trait.feature, 60), "high" if trait.difference > 0 else "low"
    if trait.kind == "share":
        return f"{name} ({trait.here:.0%} against {trait.elsewhere:.0%})"
    if trait.kind == "part" or not np.isfinite(gap := abs(trait.here - trait.elsewhere)) or not gap:
        return f"{side} {name}"
    # Enough digits to show the difference, as between the years 2007 and 2009.
    digits = max(3, 2 + int(np.log10(max(abs(trait.here), abs(trait.elsewhere)) / gap)))
    return f"{side} {name} ({number(trait.here, digits)} against {number(trait.elsewhere, digits)})"


def _plot_rows(axes: Axes, found: Clustering) -> None:
    rng = np.random.default_rng(0)
    rows = sampled(len(found.features), _MOST_DRAWN_ROWS, rng)
    X, clusters = found.features[rows], found.answers["prediction"][rows]
    if X.shape[1] <= 2:
        places, titles = X, [f"{shorten(name)}, scaled" for name in found.model.features_.names]
    else:
        places = _widest_view(X - X.mean(axis=0), clusters, found.elbow.suggested > 1)
        titles = ["first direction", "second direction"][: places.shape[1]]
    while places.shape[1] < 2:
        places = np.column_stack([places, rng.random(len(rows))])
        titles.append("spread at random")
    for cluster in np.unique(clusters).tolist():
        own, colour = places[clusters == cluster], COLORS[(cluster - 1) % len(COLORS)]
        axes.plot(*own.T, "o", color=colour, ms=5 if len(rows) < 200 else 3, mew=0, alpha=0.7)
        if 1 < len(found.profiles) <= _MOST_NUMBERED:
            x, y = own[np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()]
            box = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": colour}
            axes.text(x, y, str(cluster), ha="center", va="center", weight="bold", bbox=box)
    axes.set(xlabel=titles[0], ylabel=titles[1])


def _widest_view(centred: Array, clusters: Array, are_real: bool) -> Array:
    """The principal plane, with the differences between the clusters counted several times."""
    groups = np.unique(clusters, return_inverse=True)[1]
    if are_real and groups.any():  # the gaps may show only as the search for them saw the rows
        centred = rounded(leading_components(centred), groups)
    stressed = centred + 2 * group_means(centred, groups)[groups]
    return centred @ principal_axes(scatter_of(stressed))[1][:-3:-1].T
