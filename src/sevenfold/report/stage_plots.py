"""Pictures of the perceptron's training: its errors along the way, and each stage's boundary."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from sevenfold.core.paths import best_class
from sevenfold.core.types import Array
from sevenfold.linear import PerceptronStage, PerceptronTrajectory
from sevenfold.linear.objectives import spread_rows
from sevenfold.report.figures import COLORS, GREY
from sevenfold.report.text import shorten

TITLES = {
    "euclidean": "Euclidean",
    "regularized": "Regularised",
    "fisher": "Fisher",
    "pseudo_inverse": "Pseudo-inverse",
    "robust": "Robust",
    "minimum_error": "Minimum error",
    "maximum_margin": "Maximum margin",
}

_MOST_DRAWN_ROWS = 400


def plot_errors(axes: Axes, trajectory: PerceptronTrajectory, best: int | None = None) -> None:
    """The training and validation error at each recorded point, with the stages marked."""
    points = np.arange(len(trajectory.steps))
    axes.plot(points, trajectory.training_errors, color=GREY, label="on the training rows")
    if (validated := trajectory.validation_errors) is not None:
        axes.plot(points, validated, color=COLORS[0], label="on held-out rows")
        if best is not None:
            axes.plot(best, validated[best], "o", color=COLORS[1], ms=9, label="where to stop")
    for name, point in trajectory.landmarks.items():
        axes.axvline(point, color=GREY, linewidth=0.8, linestyle=":")
        height = axes.get_xaxis_transform()
        axes.text(point - 0.2, 1, TITLES[name], transform=height, rotation=90, ha="right", va="top")
    marked = np.unique(list(trajectory.landmarks.values()))
    marked = marked[np.diff(marked, append=np.inf) > len(points) / 15]  # numbers need room
    axes.set_xticks(marked, [f"{trajectory.steps[point]:,}" for point in marked])
    axes.set(xlabel="training step (each phase on its own scale)", ylabel="error rate")
    axes.set_ylim(0, max(0.01, 1.8 * axes.get_ylim()[1]))  # room for the names
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper center", bbox_to_anchor=(0.58, 1))  # in the gap after Fisher's rule


def stage_plane(X: Array, stages: Sequence[PerceptronStage], index: int) -> Array:
    """The rows in a plane that holds the weights of one stage, so that its boundary is exact.

    For two classes the first axis is the first stage's direction, and the boundary's tilt shows
    how far training has turned from it. Beyond three classes no plane holds all the weights.
    """
    X = X - X.mean(axis=0)
    if X.shape[1] == 1:
        return np.column_stack((X, np.random.default_rng(0).uniform(-1, 1, len(X))))
    first, own, last = (stages[at].coef for at in (0, index, -1))
    if own.ndim == 1:
        reference = np.linalg.qr(np.column_stack((first, last))).Q
        plane = np.linalg.qr(np.column_stack((first, own if index else last))).Q
    else:
        reference, plane = (_widest_plane(X, coef) for coef in (first, own))
    # Turned or mirrored to match the other panels.
    if own.ndim == 1:
        return X @ (plane * np.where((plane * reference).sum(axis=0) < 0, -1, 1))
    left, _, right = np.linalg.svd((X @ plane).T @ (X @ reference))
    return X @ (plane @ left @ right)


def _widest_plane(X: Array, coef: Array) -> Array:
    """The two directions along which the classes' scores differ most."""
    contrasts = coef - coef.mean(axis=0)
    scores = X @ contrasts.T
    mixtures = np.linalg.eigh(scores.T @ scores).eigenvectors[:, -2:]
    return np.linalg.qr(contrasts.T @ mixtures).Q


def plot_boundary(
    axes: Axes, stage: PerceptronStage, X: Array, view: Array, codes: Array, classes: Sequence[Any]
) -> None:
    """The rows of X at their places in the 2-D `view`, over the region of each class."""
    scores = X @ stage.coef.T + stage.intercept
    drawn = spread_rows(len(X), _MOST_DRAWN_ROWS)
    places, truth = view[drawn], codes[drawn]
    span = np.ptp(places, axis=0)
    padding = np.where(span > 0, 0.06 * span, 1.0)
    (left, bottom), (right, top) = places.min(axis=0) - padding, places.max(axis=0) + padding
    frame = np.array([[left, bottom, 1], [right, bottom, 1], [right, top, 1], [left, top, 1]])

    origin = view.mean(axis=0)
    by_class = np.column_stack((-scores, scores)) if scores.ndim == 1 else scores
    slopes = np.linalg.lstsq(view - origin, by_class - by_class.mean(axis=0))[0].T
    planes = np.column_stack((slopes, by_class.mean(axis=0) - slopes @ origin))
    for code, label in enumerate(classes):
        colour, region = COLORS[code % len(COLORS)], frame
        for rival in planes:
            region = _clipped(region, planes[code] - rival)
        if len(region):
            axes.fill(*region[:, :2].T, facecolor=(colour, 0.12), edgecolor=GREY, linewidth=0.9)
        axes.plot(
            *places[truth == code].T, "o", color=colour, ms=3, mew=0, label=shorten(label, 20)
        )
    wrong = places[best_class(scores[drawn]) != truth]
    axes.plot(*wrong.T, "o", ms=6, mfc="none", mec="black", mew=0.6)
    axes.set(xlim=(left, right), ylim=(bottom, top))


def _clipped(corners: Array, side: Array) -> Array:
    """The part of a convex polygon, with corners (x, y, 1), where `corners @ side` >= 0."""
    heights, kept = corners @ side, []
    for at in range(len(corners)):
        before, here = heights[at - 1], heights[at]
        if (before >= 0) != (here >= 0):
            kept.append((here * corners[at - 1] - before * corners[at]) / (here - before))
        if here >= 0:
            kept.append(corners[at])
    return np.reshape(kept, (-1, 3))
