"""Plots of error estimates, theory, learning, selection and elbow curves.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from sevenfold import theory
from sevenfold.assess import ErrorEstimate, Estimate, LearningCurve, SelectionCurves
from sevenfold.core.axes import given_or_new
from sevenfold.report.figures import GREY
from sevenfold.report.wording import MEASURES

if TYPE_CHECKING:
    from sevenfold.cluster import Elbow


def plot_estimate(estimate: Estimate | Mapping[str, Estimate], ax: Axes | None = None) -> Axes:
    """One estimate with each class's error below it, or several by name, with their intervals."""
    ax = given_or_new(ax)
    lines = dict(estimate) if isinstance(estimate, Mapping) else {"all rows": estimate}
    if isinstance(estimate, ErrorEstimate):
        lines |= {f"class {label}": own for label, own in estimate.class_errors.items()}
    estimates, places = list(lines.values()), np.arange(len(lines))
    values, low, high, apparent = np.array(
        [(e.value, e.low, e.high, e.apparent) for e in estimates]
    ).T
    spans = values - low, high - values
    ax.errorbar(values, places, xerr=spans, fmt="o", color="C0", label="estimate, 95% interval")
    ax.plot(apparent, places, "x", color="C1", label="apparent")
    metric, first = "loss", estimates[0]
    if isinstance(first, ErrorEstimate):
        metric = first.metric
        ax.axvline(first.baseline, color=GREY, linestyle=":", label=f"naive: {first.baseline_rule}")
    ax.set_yticks(places, list(lines))
    ax.set_ylim(1.45 * len(lines) - 0.5, -0.5)  # leaves room for the legend
    _label_losses(ax, "x", metric)
    ax.legend(loc="lower left")
    return ax


def plot_expected_error(n_features: int, distance: float, ax: Axes | None = None) -> Axes:
    """What theory expects of the Euclidean and Fisher rules as the training sample grows."""
    ax, fewest = given_or_new(ax), n_features // 2 + 2
    for rule, label, start in (("euclidean", "Euclidean", 2), ("fisher", "Fisher", fewest)):
        sizes = np.geomspace(start, 40 * fewest, 100)
        ax.plot(sizes, theory.expected_error(rule, sizes, n_features, distance), label=label)
    ax.axhline(theory.bayes_error(distance), color=GREY, linestyle=":", label="Bayes error")
    _label_counts(ax, "training rows of each class")
    _label_losses(ax, "y", "error")
    ax.legend()
    return ax


def plot_learning_curve(curve: LearningCurve, ax: Axes | None = None) -> Axes:
    """The measured losses with their intervals, and the fitted curve beyond twice the rows."""
    ax, twice = given_or_new(ax), 2 * curve.rows_at_hand
    ax.fill_between(curve.rows, curve.low, curve.high, color="C0", alpha=0.15, linewidth=0)
    ax.plot(curve.rows, curve.losses, "o", color="C0", label="measured, 95% interval")
    rows = np.geomspace(np.min(curve.rows), 2 * twice, 60)
    ax.plot(rows, curve.extrapolation.loss_at(rows), "--", color="C1", label="fitted curve")
    ax.plot(twice, curve.loss_at_twice, "D", color="C1", label=f"twice the rows ({twice:,})")
    _label_counts(ax, "training rows")
    _label_losses(ax, "y", curve.metric)
    ax.legend()
    return ax


def plot_selection_curves(curves: SelectionCurves, ax: Axes | None = None) -> Axes:
    """The winner's apparent and actual loss against the number of variants tried."""
    ax, tried = given_or_new(ax), curves.n_variants
    ax.fill_between(tried, curves.apparent, curves.actual, color="C1", alpha=0.12, linewidth=0)
    ax.plot(tried, curves.actual, color="C0", label="actual")
    ax.plot(tried, curves.apparent, "--", color="C1", label="apparent")
    _label_counts(ax, "variants tried")
    _label_losses(ax, "y", curves.metric)
    ax.legend(loc="lower left")
    return ax


def plot_elbow(elbow: "Elbow", ax: Axes | None = None) -> Axes:
    """The inertia against the number of clusters, beside that of rows without clusters."""
    ax = given_or_new(ax)
    ax.plot(elbow.n_clusters, elbow.inertia, "o-", color="C0", label="these rows")
    ax.plot(elbow.n_clusters, elbow.without_clusters, ":", color=GREY, label="without clusters")
    chosen = elbow.inertia[elbow.suggested - 1]
    ax.plot(elbow.suggested, chosen, "D", color="C1", label=f"suggested: {elbow.suggested}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="clusters", ylabel="inertia", ylim=(0, None))
    ax.legend()
    return ax


def _label_counts(ax: Axes, label: str) -> None:
    ax.set(xscale="log", xlabel=label)
    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=(1.0,) if high > 150 * low else (1.0, 2.0, 5.0)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    ax.xaxis.set_minor_locator(NullLocator())


def _label_losses(ax: Axes, direction: str, metric: str) -> None:
    axis, measure = ax.xaxis if direction == "x" else ax.yaxis, MEASURES.get(metric)
    axis.set_label_text(measure.loss_name if measure else metric)
    if measure and measure.is_share:
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 6):g}%"))
