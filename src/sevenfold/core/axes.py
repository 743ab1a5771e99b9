"""Where a plot goes. Matplotlib is slow to import, so it loads only when a figure is needed."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def given_or_new(ax: "Axes | None", size: tuple[float, float] | None = None) -> "Axes":
    """The caller's axes, or else those of a new figure of `size` inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]
