"""The findings of `sevenfold stages`, in words and as a page."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sevenfold.auto.stages import StageStudy
from sevenfold.core.types import Array
from sevenfold.report.figures import COLORS, chart
from sevenfold.report.page import render
from sevenfold.report.stage_plots import TITLES, plot_boundary, plot_errors, stage_plane
from sevenfold.report.text import percent, shorten

MEANINGS = {
    "euclidean": "goes by the class means alone",
    "regularized": "allows for part of the correlation between columns",
    "fisher": "allows for all of the correlation",
    "pseudo_inverse": "fits the training rows exactly, with the shortest weights",
    "robust": "pays little heed to far-off rows",
    "minimum_error": "makes as few training errors as it can",
    "maximum_margin": "leaves the widest gap between the classes",
}
_CHECKS = {
    "folds": "Validated on folds of the rows.",
    "groups": "Validated on folds that keep each group whole.",
    "time": "Validated on rows later than those trained on.",
}


def stages_result(study: StageStudy) -> dict[str, Any]:
    """All that the command says, as it goes into JSON."""
    table, trajectory = study.table, study.trajectory

    def described(point: int, name: str | None = None) -> dict[str, Any]:
        stage = trajectory.stage(point)
        return {
            "stage": name or trajectory.stage_name(point),
            "step": stage.step,
            "training_error": stage.training_error,
            "validation_error": stage.validation_error,
        }

    stop = described(study.best)
    verdict = (
        f'Stop after step {stop["step"]:,}, in the stage "{TITLES[stop["stage"]]}". '
        f"On new rows, expect about {percent(study.estimate.value)} of its answers to be wrong."
    )
    if study.estimate.high >= study.baseline:
        verdict += " That is not clearly better than the naive rule."
    return {
        "target": table.target,
        "classes": table.classes,
        "rows_used": len(table.y),
        "verdict": verdict,
        "stop": stop,
        "estimate": asdict(study.estimate),
        "baseline": study.baseline,
        "validation": {
            "scheme": table.plan.scheme,
            "column": table.plan_column,
            "description": _CHECKS[table.plan.scheme],
        },
        "stages": [described(point, name) for name, point in trajectory.landmarks.items()],
        "trajectory": [described(point) for point in range(len(trajectory.steps))],
        "columns": [asdict(column) for column in table.columns],
        "warnings": table.warnings,
        "notes": table.warnings + table.notes,
    }


def stage_lines(result: dict[str, Any]) -> list[dict[str, Any]]:
    """The stages in order, each with a title, and among them the point to stop at."""
    stop = result["stop"]
    lines = result["stages"] if stop in result["stages"] else [*result["stages"], stop]
    return [
        line | {"title": TITLES[line["stage"]], "is_stop": line == stop}
        for line in sorted(lines, key=lambda line: line["step"])
    ]


def stages_report(study: StageStudy, source: str) -> str:
    """The page about one table."""
    table, trajectory = study.table, study.trajectory
    classes: Any = table.classes
    names = list(trajectory.landmarks)
    stages = [trajectory.stage(point) for point in trajectory.landmarks.values()]
    result, own_axes = stages_result(study), _own_axes(study)

    def draw(index: int, axes: Axes) -> None:
        if own_axes is None:
            view = stage_plane(study.inputs, stages, index)
            axes.set(xlabel="first direction", ylabel="second direction")
        else:
            view, (across, up) = own_axes
            axes.set(xlabel=shorten(across), ylabel=shorten(up))
        plot_boundary(axes, stages[index], study.inputs, view, table.y, classes)
        axes.set_title(TITLES[names[index]])
        if index == 0 and len(classes) <= len(COLORS):
            axes.legend(handletextpad=0, markerscale=1.6)

    errors = partial(plot_errors, trajectory=trajectory, best=study.best)
    return render(
        "stages.html",
        result=result,
        lines=stage_lines(result),
        source=source,
        meanings=MEANINGS,
        errors=chart(errors, "Training and validation error along the training", (9, 3.6)),
        boundaries={
            name: chart(partial(draw, index), f"The boundary of {TITLES[name]}", (3.6, 3.2))
            for index, name in enumerate(names)
        },
        is_projected=own_axes is None,
    )


def _own_axes(study: StageStudy) -> tuple[Array, list[str]] | None:
    """The table's own values and column names, if it has just two numbers to predict from."""
    encoder = study.encoder
    if study.inputs.shape[1] != 2 or len(encoder.numbers) != 2:
        return None
    names = np.array(study.table.layout.feature_names)[encoder.numbers].tolist()
    return study.inputs * encoder.scale + encoder.centre, names
