"""A tabular policy as arrows on its grid, in text and in a plot."""

from typing import Any

import numpy as np

from sevenfold.control.worlds import GOAL, START, TRAP, WALL, StateGrid
from sevenfold.core.types import Array

_ARROWS = {(-1, 0): "^", (0, 1): ">", (1, 0): "v", (0, -1): "<"}
_COLORS = {WALL: "#3d4653", GOAL: "#1b9e77", TRAP: "#c9403a"}
_INK = "#1d2530"


def _steered(grid: StateGrid, values: Array) -> Array:
    """The floor cells in which some move has been found to have a value."""
    return _is_learnt(values).reshape(grid.cells.shape) & ~np.isin(grid.cells, list(_COLORS))


def _is_learnt(values: Array) -> Array:
    return np.any(np.isfinite(values) & (values != 0), axis=1)


def grid_text(grid: StateGrid, values: Array) -> str:
    arrows = np.array([_ARROWS[tuple(heading)] for heading in grid.headings])
    chosen = arrows[values.argmax(axis=1)].reshape(grid.cells.shape)
    return "\n".join(map("".join, np.where(_steered(grid, values), chosen, grid.cells)))


def plot_grid(axes: Any, grid: StateGrid, values: Array) -> None:
    """The best move in each cell, over a shade for the cell's value."""
    from matplotlib.colors import ListedColormap

    steered = _steered(grid, values)
    _shade(axes, np.where(steered, values.max(axis=1).reshape(steered.shape), np.nan), "equal")
    for symbol, color in _COLORS.items():
        axes.imshow(
            np.where(grid.cells == symbol, 1, np.nan),
            cmap=ListedColormap([color]),
            interpolation="none",
        )
    rows, columns = np.nonzero(steered)
    down, right = grid.headings[values.argmax(axis=1)[steered.ravel()]].T
    sizes = {"units": "xy", "angles": "xy", "scale_units": "xy", "scale": 1.8, "width": 0.06}
    axes.quiver(columns, rows, right, down, pivot="middle", color=_INK, **sizes)
    for row, column in np.argwhere(grid.cells == START):
        axes.text(column - 0.44, row - 0.44, START, va="top", weight="bold", color=_INK)
    for row, column in np.argwhere(grid.cells == GOAL):
        axes.text(column, row, GOAL, ha="center", va="center", weight="bold", color="white")
    axes.set_axis_off()


def plot_table(axes: Any, values: Array) -> None:
    """Each action's value in each state, with a dot on the best."""
    _shade(axes, np.where(np.isfinite(values), values, np.nan).T, "auto")
    states = np.flatnonzero(_is_learnt(values))
    size = np.clip(2000 / len(values), 2, 30)
    axes.scatter(states, values[states].argmax(axis=1), size, _INK, rasterized=True)
    axes.set(xlabel="state", ylabel="action")
    axes.locator_params(integer=True)


def _shade(axes: Any, values: Array, aspect: str) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    shades = LinearSegmentedColormap.from_list("value", ["#f2f6fb", "#7fb0e0"])
    image = axes.imshow(values, cmap=shades, aspect=aspect, interpolation="none")
    axes.figure.colorbar(image, cax=axes.inset_axes([1.02, 0, 0.025, 1]), label="value")
