"""The plots of the main job's report. Each draws on the axes that it is given."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.metrics import auc, roc_curve

from sevenfold.auto.findings import ComplexityCurve, OutOfFold
from sevenfold.core.types import Array
from sevenfold.report.figures import GREY
from sevenfold.report.text import shorten
from sevenfold.report.wording import Measure

MOST_ROC_CURVES = 6
_PARAMETERS = {
    "alpha": "penalty (alpha)",
    "C": "cost of a training error (C)",
    "max_depth": "depth",
    "max_iter": "passes over the rows",
    "n_estimators": "trees",
    "n_neighbors": "neighbours",
    "shrink_threshold": "shrinkage",
    "stop": "point of the training",
}
_MOST_POINTS = 1000
_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--", "zorder": 1}


def complexity(
    axes: Axes, curve: ComplexityCurve, measure: Measure, scale: tuple[float, float]
) -> None:
    """A family's loss along its path, on a scale that all families share."""
    # Steps are spaced evenly, since paths run up, down, in multiples, or to infinity.
    steps = np.arange(len(curve.values))
    axes.plot(steps, curve.losses)
    axes.plot(
        curve.chosen, curve.losses[curve.chosen], "o", color="C1", markersize=7, clip_on=False
    )
    ticks = steps[:: -(-len(steps) // 4)]
    axes.set_xticks(ticks, [_setting(curve.values[step]) for step in ticks])
    axes.yaxis.set_major_locator(MaxNLocator(4))
    if measure.is_share:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    parameter = _PARAMETERS.get(curve.parameter, curve.parameter)
    axes.set(ylim=scale, xlabel=parameter, ylabel=measure.loss_name, title=curve.family)


def roc(axes: Axes, codes: Array, probabilities: Array, classes: Array) -> None:
    """Each class against the rest: the rarer of two, or the hardest few of many."""
    sizes = np.bincount(codes, minlength=len(classes))
    shown = [_rarer(sizes)] if len(classes) == 2 else np.flatnonzero(sizes)
    curves = {code: roc_curve(codes == code, probabilities[:, code])[:2] for code in shown}
    areas = {code: auc(*curve) for code, curve in curves.items()}
    hardest = sorted(areas, key=areas.__getitem__)[:MOST_ROC_CURVES]
    lines = [axes.plot(*curves[code], clip_on=False)[0] for code in hardest]
    # The area comes first because matplotlib hides a label that starts with an underscore.
    labels = [f"AUC {areas[code]:.3f}: {shorten(classes[code], 22)}" for code in hardest]
    axes.legend(lines, labels, loc="lower right")
    _share_axes(axes, "other rows flagged by mistake", "rows of the class found", 1.0)


def calibration(axes: Axes, codes: Array, probabilities: Array, classes: Array) -> None:
    """Stated probabilities against how often they came true."""
    if len(classes) == 2:
        rarer = _rarer(np.bincount(codes, minlength=2))
        stated, came_true = probabilities[:, rarer], codes == rarer
        name = shorten(classes[rarer], 20)
        labels = f"stated probability of {name}", "rows where it was so"
    else:
        stated, came_true = probabilities.max(axis=1), probabilities.argmax(axis=1) == codes
        labels = "stated probability of the likeliest class", "rows where it was right"
    n_bins = int(np.clip(len(codes) // 30, 4, 10))
    bins = np.minimum(stated / stated.max(initial=1e-9) * n_bins, n_bins - 1).astype(int)
    bins = np.unique(bins, return_inverse=True)[1]
    sizes = np.bincount(bins)
    x, y = np.bincount(bins, stated) / sizes, np.bincount(bins, came_true) / sizes
    axes.scatter(x, y, s=12 + 220 * sizes / sizes.max(), alpha=0.8, linewidths=0, clip_on=False)
    _share_axes(axes, *labels, min(1.0, 1.2 * max(x.max(), y.max(), 0.01)))


def predicted_against_true(axes: Axes, held_out: OutOfFold, target: str) -> None:
    truth, prediction = _sample(held_out)
    _dots(axes, prediction, truth)
    axes.axline((prediction[0], prediction[0]), slope=1, **_GUIDE)
    axes.set(xlabel=f"predicted {shorten(target, 30)}", ylabel=f"true {shorten(target, 24)}")


def residuals(axes: Axes, held_out: OutOfFold, target: str) -> None:
    truth, prediction = _sample(held_out)
    _dots(axes, prediction, truth - prediction)
    axes.axhline(0, **_GUIDE)
    axes.set(xlabel=f"predicted {shorten(target, 30)}", ylabel="residual (true - predicted)")


def _setting(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "none"
    return f"{value:,.0f}" if 10 <= value < 1e6 else f"{value:.2g}"


def _rarer(two_sizes: Array) -> int:
    return int(two_sizes[1] <= two_sizes[0])


def _share_axes(axes: Axes, xlabel: str, ylabel: str, top: float) -> None:
    axes.plot([0, top], [0, top], **_GUIDE)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel=xlabel, ylabel=ylabel)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5))
        axis.set_major_formatter(PercentFormatter(1))


def _sample(held_out: OutOfFold) -> tuple[Array, Array]:
    rows = np.random.default_rng(0).permutation(len(held_out.truth))[:_MOST_POINTS]
    return held_out.truth[rows], held_out.prediction[rows]


def _dots(axes: Axes, x: Array, y: Array) -> None:
    axes.plot(x, y, "o", alpha=0.8 if len(x) < 150 else 0.4, markeredgewidth=0)
    axes.locator_params(nbins=5)
