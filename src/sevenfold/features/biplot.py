"""Row labels and column arrows over a picture of projected rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sevenfold.core.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ARROWS = 8
_MOST_LABELS = 40
_ARROW_COLOUR = "#8f2d28"
# The room of one line of text and of one letter, as shares of the picture.
_LINE, _LETTER = 0.035, 0.011


def draw_biplot(
    axes: "Axes", places: Array, labels: Sequence[Any] | None, arrows: Array, names: Sequence[Any]
) -> None:
    """Add the longest `arrows`, all stretched alike, and the labels of the outermost rows.

    A row's label that would cover other text is left out.
    """
    lengths = np.linalg.norm(arrows, axis=1)
    shown = np.argsort(-lengths, kind="stable")[: min(_MOST_ARROWS, np.count_nonzero(lengths))]
    reach = np.abs(places).max(axis=0)
    reach[reach <= 1e-9 * reach.max()] = reach.max() or 1.0
    tips = arrows[shown] * 0.85 / np.abs(arrows[shown] / reach).max(initial=1e-300)
    corners = np.concatenate([places, tips, [-reach / 4, reach / 4]])
    low, high = corners.min(axis=0), corners.max(axis=0)
    low, high = low - (high - low) * (0.14, 0.06), high + (high - low) * (0.14, 0.06)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    taken: list[tuple[float, float, float]] = []

    def write(text: str, place: Array, shifts: Sequence[float], **style: Any) -> None:
        across, up = (place - low) / (high - low)
        half = _LETTER * len(text) / 2
        for height in up + _LINE * np.array(shifts):
            if all(
                abs(height - y) > 0.9 * _LINE or abs(across - x) > half + h for x, y, h in taken
            ):
                taken.append((across, height, half))
                style |= {"ha": "center", "va": "center", "fontsize": 8, "parse_math": False}
                axes.text(across, height, text, transform=axes.transAxes, **style)
                return

    for column, tip in zip(shown, tips, strict=True):
        style = {"arrowstyle": "->", "color": _ARROW_COLOUR, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", tip, (0, 0), arrowprops=style)
        outwards = np.copysign(np.arange(2 * _MOST_ARROWS) + 0.6, tip[1])
        write(str(names[column]), tip, outwards.tolist(), color=_ARROW_COLOUR, weight="bold")
    if labels is not None:
        texts = np.asarray(labels, dtype=object)
        for row in np.argsort(-np.linalg.norm(places / reach, axis=1))[:_MOST_LABELS]:
            write(str(texts[row]), places[row], (0.7, -0.8))
