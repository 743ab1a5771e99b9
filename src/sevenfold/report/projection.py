"""The findings of `sevenfold project`, in words and as a page."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from sevenfold.auto.structure.projecting import TITLES, Picture, named_places
from sevenfold.core.rows import sampled
from sevenfold.core.types import Array
from sevenfold.features.biplot import draw_biplot
from sevenfold.report.figures import COLORS, GREY, chart
from sevenfold.report.page import render
from sevenfold.report.text import percent, shorten

_MOST_DRAWN_ROWS = 1500
_MOST_LOADINGS = 100
_MOST_LISTED = 15
_MARKERS = "os^"


def projection_result(picture: Picture) -> dict[str, Any]:
    """All that the command says, as it goes into JSON."""
    model, names = picture.model, picture.model.features_.names
    strongest = np.argsort(-np.linalg.norm(picture.loadings, axis=1), kind="stable")
    result = {
        "method": model.method,
        "rows_used": len(picture.places),
        "verdict": _verdict(picture),
        "components": list(named_places(picture.places)),
        "explained_variance": picture.kept,
        "explained_variance_ratio": picture.shares,
        "loadings": {names[at]: picture.loadings[at] for at in strongest[:_MOST_LOADINGS]},
        "label": picture.label,
        "target": picture.target,
        "classes": picture.classes,
        "columns": [asdict(column) for column in picture.columns],
        "warnings": picture.warnings,
        "notes": picture.warnings + picture.notes,
    }
    if separation := picture.separation:
        result |= {
            "metric": "error",
            "estimate": asdict(separation.estimate),
            "baseline": separation.baseline,
            "beats_baseline": separation.beats_baseline,
            "validation": {"scheme": separation.scheme, "column": separation.column},
        }
    return result


def projection_report(picture: Picture, labels: Any, source: str) -> str:
    """The page about one table, with an array of one label a row, or None."""
    result = projection_result(picture)
    drawn = sampled(len(picture.places), _MOST_DRAWN_ROWS, np.random.default_rng(0))
    rows = partial(_plot_rows, picture=picture, labels=labels, drawn=drawn)
    scree = None
    if picture.shares is not None:
        scree = chart(partial(_plot_shares, shares=picture.shares), "Explained variance", (9, 2.8))
    return render(
        "projection.html",
        result=result | {"notes": picture.notes},
        title=TITLES[picture.model.method],
        source=source,
        n_drawn=len(drawn),
        biplot=chart(rows, "The rows and columns on the first two components", (9, 6.2)),
        scree=scree,
        loadings=list(result["loadings"].items())[:_MOST_LISTED],
    )


def _verdict(picture: Picture) -> str:
    count = picture.model.n_components
    if separation := picture.separation:
        errors = (
            f"A linear rule on these {count} components gets {percent(separation.estimate.value)} "
            f"of the held-out rows wrong, and the naive rule {percent(separation.baseline)}."
        )
        apart = "separates" if separation.beats_baseline else "does not clearly separate"
        return f"The plane {apart} the classes of {shorten(picture.target)}. {errors}"
    assert picture.kept is not None
    assert picture.shares is not None
    if picture.model.method == "pca":
        return f"The first {count} components hold {percent(picture.kept)} of the variance."
    return (
        f"The autoencoder's {count} components reproduce {percent(picture.kept)} of these rows' "
        f"variance; as many principal components hold {percent(picture.shares[:count].sum())}."
    )


def _plot_rows(axes: Axes, picture: Picture, labels: Any, drawn: Array) -> None:
    places = picture.places[drawn, :2]
    style: Any = {"ms": 5.5 if len(drawn) < 200 else 3.8, "mew": 0, "alpha": 0.8, "linestyle": ""}
    if picture.codes is None:
        axes.plot(*places.T, marker="o", **style)
    else:
        codes = picture.codes[drawn]
        for code in np.unique(codes):
            marker = _MARKERS[max(code, 0) // len(COLORS) % len(_MARKERS)]
            colour = COLORS[code % len(COLORS)] if code >= 0 else "#b9c0c9"
            name = shorten(picture.classes[code], 24) if code >= 0 else "no value"
            axes.plot(*places[codes == code].T, marker=marker, color=colour, label=name, **style)
        if len(axes.lines) <= len(COLORS) * len(_MARKERS):
            lines = list(axes.lines)  # by itself, a legend skips names that start with _
            shown = [str(line.get_label()) for line in lines]
            axes.legend(lines, shown, title=shorten(picture.target))
    names = [shorten(name, 28) for name in picture.model.features_.names]
    texts = None if labels is None else [shorten(label, 20) for label in labels[drawn]]
    draw_biplot(axes, places, texts, picture.loadings[:, :2], names)
    titles = ["component 1", "component 2"]
    if picture.model.method == "pca" and picture.shares is not None:
        titles = [f"{title} ({percent(picture.shares[at])})" for at, title in enumerate(titles)]
    axes.set(xlabel=titles[0], ylabel=titles[1])


def _plot_shares(axes: Axes, shares: Array) -> None:
    shares = shares[:20]
    numbers = np.arange(1, len(shares) + 1)
    axes.bar_label(axes.bar(numbers, shares, width=0.6), [percent(share) for share in shares])
    axes.plot(numbers[1:], np.cumsum(shares)[1:], "o-", color=GREY, label="with those before")
    axes.set(xticks=numbers, xlabel="principal component", ylabel="share of the variance")
    axes.set_ylim(0, 1.15 * shares.sum() or 1.0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="center right")
