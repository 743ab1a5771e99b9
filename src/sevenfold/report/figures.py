"""Plots as inline SVG in one style. Text stays text: the browser draws it, in any script."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any, Literal

import matplotlib
from cycler import cycler
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogFormatter, LogLocator, NullLocator

# Distinct for the common kinds of colour blindness.
COLORS = ("#2563a8", "#d9731a", "#1b9e77", "#b5478f", "#56a8d8", "#8a6d1d", "#7561c4", "#c9403a")
GREY = "#6b7480"

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a `$` in a user's name is a dollar sign
    "svg.fonttype": "none",
    "font.size": 9.5,
    "text.color": "#1d2530",
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.edgecolor": "#aab1bb",
    "axes.labelcolor": "#3d4653",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # finding a free height for a title costs as much as the rest of a plot
    "axes.formatter.useoffset": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.fontsize": 8.5,
    "legend.edgecolor": "none",
    "lines.linewidth": 1.8,
    "lines.markersize": 4,
}
# Left, bottom, right and top, in inches. Measuring the labels instead would double the time.
_MARGINS = (0.78, 0.5, 0.15, 0.12)
_TITLE_HEIGHT = 0.2
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
# Several plots share a page, where matplotlib's numbered group ids would repeat.
_GROUP_ID = re.compile(r'(?<=<g) id="[^"]*"')
_FONT = re.compile(r"""(<text [^>]*?)font-family: [^;"]*;? ?""")


def chart(
    draw: Callable[[Axes], object], description: str, size: tuple[float, float] = (4.6, 3.2)
) -> Markup:
    """One plot with short tick labels, drawn by `draw(axes)`; `size` is in inches.

    `description` is for those who cannot see it. Pass users' names through `text.shorten`.
    """

    def draw_figure(figure: Figure) -> None:
        axes = figure.add_subplot()
        draw(axes)
        (left, bottom, right, top), (width, height) = _MARGINS, size
        top += _TITLE_HEIGHT * bool(axes.get_title("left") or axes.get_title())
        figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)

    return _svg(draw_figure, description, size, layout=None)


def panels(draw: Callable[[Figure], object], description: str, size: tuple[float, float]) -> Markup:
    """Like `chart` for a whole figure, laid out to fit whatever `draw(figure)` puts in it."""
    return _svg(draw, description, size, layout="constrained")


def _svg(
    draw: Callable[[Figure], object],
    description: str,
    size: tuple[float, float],
    layout: Literal["constrained"] | None,
) -> Markup:
    output = io.StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        matplotlib.rcdefaults()  # the user's own settings, such as TeX for text, must not apply
        matplotlib.rcParams.update(_STYLE | {"svg.hashsalt": description})
        figure = Figure(size, layout=layout, frameon=False)
        draw(figure)
        for axes in figure.axes:
            _plain_log_ticks(axes)
        FigureCanvasSVG(figure).print_svg(output, metadata=_NO_METADATA)
    drawing = output.getvalue().partition("<svg")[2].partition(">")[2]
    width, height = size[0] * 72, size[1] * 72
    opening = Markup('<svg role="img" aria-label="{}" viewBox="0 0 {:g} {:g}" width="{:.0f}">')
    body = _FONT.sub(r"\1", _GROUP_ID.sub("", drawing))
    return opening.format(description, width, height, width * 1.4) + Markup(body)


def _plain_log_ticks(axes: Axes) -> None:
    # The default labels are mathtext, which is switched off.
    for axis in (axes.xaxis, axes.yaxis):
        if isinstance(axis.get_major_formatter(), LogFormatter):
            low, high = sorted(axis.get_view_interval())
            steps = (1.0,) if high > 100 * low else (1.0, 2.0, 5.0)
            axis.set_major_locator(LogLocator(subs=steps, numticks=6))
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        if axis.get_scale() == "log":
            axis.set_minor_locator(NullLocator())
