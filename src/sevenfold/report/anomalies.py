"""The findings of `sevenfold anomalies`, in words and as a page."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sevenfold.auto.structure.anomalies import Anomalies
from sevenfold.core.rows import sampled
from sevenfold.core.types import Array
from sevenfold.core.wording import counted
from sevenfold.report.figures import COLORS, GREY, chart
from sevenfold.report.page import render
from sevenfold.report.text import percent, shorten
from sevenfold.tables import row_numbers
from sevenfold.tables.cells import as_text

_MOST_LISTED = 100
_MOST_BLAMED = 12
_MOST_DRAWN = 1_000
_MANY = 0.1
_NORMAL, _FLAGGED = COLORS[0], COLORS[-1]


def anomalies_result(found: Anomalies, normal: str | None) -> dict[str, Any]:
    """All that the command says, as it goes into JSON. `normal` names the file of normal rows."""
    answers, frame, label = found.answers, found.frame, found.normal.label
    flagged = np.flatnonzero(answers["prediction"])
    worst = flagged[np.argsort(-answers["score"][flagged], kind="stable")[:_MOST_LISTED]]
    warnings = []
    if len(flagged) > _MANY * len(frame) and not found.labelled:
        warnings.append(
            f"So many flags suggest that this table has shifted away from {shorten(normal)}."
            if normal
            else "So many flags suggest a second population; sevenfold cluster can show it."
        )
    return {
        "rows_used": len(frame),
        "flagged": len(flagged),
        "verdict": _verdict(found, len(flagged)),
        "threshold": found.model.threshold_,
        "false_alarm_rate": None if found.labelled else found.model.false_alarm_rate,
        "normal": normal,
        "labels": found.labelled and asdict(found.labelled),
        "f1": found.labelled and found.labelled.f1,
        "anomalies": [
            {
                "row": number,
                "name": _name(frame, label, at),
                "score": answers["score"][at],
                "odd_columns": answers["odd_columns"][at],
                "reason": answers["reason"][at],
            }
            for at, number in zip(worst, row_numbers(frame, worst).tolist(), strict=True)
        ],
        "odd_columns": dict(found.blamed.most_common()),
        "columns": [asdict(column) for column in found.normal.columns],
        "warnings": warnings,
        "notes": found.notes,
    }


def anomalies_report(found: Anomalies, result: dict[str, Any], source: str) -> str:
    """The page about one table."""
    rng, flags = np.random.default_rng(0), found.answers["prediction"]
    sides = (np.flatnonzero(~flags), np.flatnonzero(flags))
    drawn = [rows[sampled(len(rows), _MOST_DRAWN, rng)] for rows in sides]
    names, plane = found.model.schema_.feature_names, None
    pair = sorted(found.model.numbers_.tolist(), key=lambda at: -found.blamed[names[at]])[:2]
    if len(pair) == 2:
        draw = partial(_plot_pair, found=found, drawn=drawn, pair=pair)
        plane = chart(draw, "The rows in the two number columns that are most often odd")
    return render(
        "anomalies.html",
        result=result,
        source=source,
        label=found.normal.label if found.normal.label in found.frame else None,
        blamed=found.blamed.most_common(_MOST_BLAMED),
        scores=chart(partial(_plot_scores, found=found, drawn=drawn), "The score of each row"),
        plane=plane,
    )


def _name(frame: pd.DataFrame, label: str | None, at: int) -> str | None:
    cell = frame[label].iloc[at] if label in frame else None
    return None if pd.isna(cell) else as_text(cell)


def _verdict(found: Anomalies, flagged: int) -> str:
    n_rows = len(found.frame)
    opening = f"Flagged {flagged:,} of {counted(n_rows, 'row')} ({percent(flagged / n_rows)})."
    if not (labelled := found.labelled):
        by_chance = found.model.false_alarm_rate * n_rows
        expected = "Fewer than 1" if by_chance < 1 else f"About {by_chance:,.0f}"
        return f"{opening} {expected} would be flagged by chance among as many normal rows."
    verdict = (
        f"{opening} That catches {labelled.caught:,} of the {labelled.anomalies:,} labelled "
        f"{shorten(labelled.anomaly_label)!r}, with "
        f"{counted(labelled.false_alarms, 'false alarm')}: an F1 of {labelled.f1:.3f}"
    )
    if labelled.held_out_f1 is None:
        return f"{verdict}, on the rows that chose the threshold."
    return f"{verdict}, or {labelled.held_out_f1:.3f} with the threshold chosen on other rows."


def _dots(axes: Axes, x: Array, y: Array, drawn: list[Array]) -> None:
    for rows, colour, name in zip(drawn, (_NORMAL, _FLAGGED), ("normal", "flagged"), strict=True):
        size, alpha = (3, 0.45) if name == "normal" else (4.5, 0.9)
        axes.plot(x[rows], y[rows], "o", color=colour, ms=size, mew=0, alpha=alpha, label=name)


def _plot_scores(axes: Axes, found: Anomalies, drawn: list[Array]) -> None:
    threshold = found.model.threshold_
    scores = found.answers["score"].clip(max=4 * max(threshold, 3))
    _dots(axes, row_numbers(found.frame, np.arange(len(scores))), scores, drawn)
    axes.axhline(threshold, color=GREY, linestyle=":")
    axes.set(xlabel="row", ylabel="score")


def _plot_pair(axes: Axes, found: Anomalies, drawn: list[Array], pair: list[int]) -> None:
    across, up = (shorten(found.model.schema_.feature_names[at]) for at in pair)
    _dots(axes, found.matrix[:, pair[0]], found.matrix[:, pair[1]], drawn)
    axes.set(xlabel=across, ylabel=up)
    axes.legend()
