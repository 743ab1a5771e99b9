"""Loss against time for each effort of the main job and for the recorded peers, with a plot."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.accuracy import measure, peer_figures, ratio
from benchmarks.printing import print_table

EFFORTS = ("quick", "normal", "thorough")
PICTURE = Path("loss_against_time.png")


def _points(folder):
    """Medians over the tables, on the one split that every peer has."""
    peers = peer_figures(folder, splits=(0,))
    ours = {effort: measure(folder, effort, splits=(0,)).set_index("table") for effort in EFFORTS}
    normal = ours["normal"]
    machine = (normal["AutoGluon, s"] / peers["seconds"].xs("autogluon", level="peer")).median()
    tools = {f"sevenfold {effort}": figures for effort, figures in ours.items()}
    for peer, figures in peers.drop("dummy", level="peer").groupby("peer"):
        tools[peer] = figures.droplevel("peer").dropna() * [1, machine]
    for tool, figures in tools.items():
        relative = pd.Series(map(ratio, figures["loss"], normal["loss"][figures.index]))
        yield tool, figures["seconds"].median(), relative.median()


def _draw(points):
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(
        *zip(*(point[1:] for point in points[: len(EFFORTS)]), strict=True), "o-", label="sevenfold"
    )
    axes.plot(*zip(*(point[1:] for point in points[len(EFFORTS) :]), strict=True), "o", c="grey")
    for tool, *place in points:
        label = tool.removeprefix("sevenfold ")
        axes.annotate(label, place, xytext=(0, 7), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="median seconds to fit, one core")
    axes.set(ylabel="median test loss, relative to the default effort")
    axes.margins(0.12)
    axes.legend(loc="lower left")
    figure.savefig(PICTURE, dpi=100)


def main(folder):
    points = list(_points(folder))
    print_table(
        {"tool": tool, "median seconds": f"{seconds:.2f}", "median loss / normal": f"{loss:.3f}"}
        for tool, seconds, loss in points
    )
    _draw(points)
