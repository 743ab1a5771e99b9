"""The report of the main job."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from sevenfold.auto import AutoClassifier, AutoRegressor
from sevenfold.auto.findings import ComplexityCurve, Diagnostics, OutOfFold
from sevenfold.bayes.decisions import DONT_KNOW
from sevenfold.core.types import Array
from sevenfold.report import plots, wording
from sevenfold.report.curves import plot_learning_curve, plot_selection_curves
from sevenfold.report.figures import chart
from sevenfold.report.page import render
from sevenfold.report.text import number, percent, shorten
from sevenfold.tables.names import row_numbers

_WORST_ROWS = 10
_COLUMNS_BESIDE_WORST_ROWS = 4
_LARGEST_MATRIX = 26
_COMMONEST_CONFUSIONS = 15


class Confusion(NamedTuple):
    """The whole matrix of counts where it fits the page, otherwise the commonest mistakes."""

    answers: list[str]
    matrix: list[list[int]] | None
    commonest: list[tuple[str, str, int]]


def study_report(
    model: AutoClassifier | AutoRegressor,
    diagnostics: Diagnostics,
    table: pd.DataFrame,
    source: str,
) -> str:
    """The page for a model fitted to `table`, which was read from the file named `source`."""
    summary, classes = model.summary_, getattr(model, "classes_", None)
    measure = wording.MEASURES[summary.metric]
    held_out = diagnostics.out_of_fold
    held_out = replace(held_out, prediction=wording.spelled_answers(held_out.prediction, classes))
    important = [name for name in diagnostics.importance if name in table.columns]
    shown_columns = important[:_COLUMNS_BESIDE_WORST_ROWS]
    if classes is None:
        mistakes = _regression_mistakes(held_out, summary.target)
    else:
        mistakes = classification_mistakes(held_out, classes)
    return render(
        "study.html",
        summary=summary,
        diagnostics=diagnostics,
        source=source,
        seen={column.name: wording.values_seen(column) for column in model.schema_.columns},
        gaps=table.isna().sum().to_dict(),
        measure=measure,
        wording=wording,
        importance_loss=wording.MEASURES[diagnostics.importance_loss].name,
        complexity=_complexity_charts(diagnostics.curves, measure),
        shown_columns=shown_columns,
        worst_rows=_worst_rows(held_out, table, shown_columns),
        learning=diagnostics.learning
        and chart(partial(plot_learning_curve, diagnostics.learning), "Loss against training rows"),
        selection=diagnostics.selection
        and chart(
            partial(plot_selection_curves, diagnostics.selection),
            "The winner's apparent and actual loss against the number of variants tried",
        ),
        **mistakes,
    )


def _complexity_charts(curves: list[ComplexityCurve], measure: wording.Measure) -> list[Markup]:
    curves = [curve for curve in curves if len(curve.values) > 1]
    if not curves:
        return []
    losses = np.concatenate([curve.losses for curve in curves])
    highest_best = max(curve.losses[curve.chosen] for curve in curves)
    # The scale shows every family's best, but does not stretch to a variant that blew up.
    losses = losses[np.isfinite(losses)]
    low, high = losses.min(), max(highest_best, np.quantile(losses, 0.93))
    room = 0.15 * (high - low) or 0.1 * high or 0.01
    scale = max(0.0, low - room), high + room
    return [
        chart(
            partial(plots.complexity, curve=curve, measure=measure, scale=scale),
            f"{curve.family}: {measure.loss_name} against {curve.parameter}",
            size=(3.4, 2.3),
        )
        for curve in curves
    ]


def _regression_mistakes(held_out: OutOfFold, target: str) -> dict[str, Any]:
    data: dict[str, Any] = {"held_out": held_out, "target": target}
    return {
        "scatter": chart(partial(plots.predicted_against_true, **data), "True against predicted"),
        "residuals": chart(partial(plots.residuals, **data), "Residuals against predictions"),
    }


def classification_mistakes(held_out: OutOfFold, classes: Array) -> dict[str, Any]:
    codes = wording.answer_codes(held_out.truth, classes)
    data: dict[str, Any] = {
        "codes": codes,
        "probabilities": held_out.probabilities,
        "classes": classes,
    }
    # A time plan can leave a single class among the tested rows.
    separable = len(np.unique(codes)) > 1
    return {
        "confusion": _confusion(codes, wording.answer_codes(held_out.prediction, classes), classes),
        "roc": separable and chart(partial(plots.roc, **data), "ROC curves"),
        "roc_is_partial": len(classes) > plots.MOST_ROC_CURVES,
        "calibration": chart(
            partial(plots.calibration, **data), "Calibration of the probabilities"
        ),
    }


def _confusion(truth: Array, answered: Array, classes: Array) -> Confusion:
    # A withheld answer has the code -1, and so lands in the last column.
    answers = [str(label) for label in classes] + [DONT_KNOW] * bool((answered < 0).any())
    counts = np.zeros((len(classes), len(answers)), np.int64)
    np.add.at(counts, (truth, answered), 1)
    if len(classes) <= _LARGEST_MATRIX:
        return Confusion(answers, counts.tolist(), [])
    np.fill_diagonal(counts, 0)
    cells = sorted(zip(*counts.nonzero(), strict=True), key=lambda cell: -counts[cell])
    commonest = [(answers[i], answers[j], counts[i, j]) for i, j in cells[:_COMMONEST_CONFUSIONS]]
    return Confusion(answers, None, commonest)


def _worst_rows(held_out: OutOfFold, table: pd.DataFrame, columns: list[str]) -> list[list[str]]:
    rows = []
    for index in np.argsort(-held_out.miss, kind="stable")[:_WORST_ROWS]:
        position, miss = held_out.rows[index], held_out.miss[index]
        truth, prediction = held_out.truth[index], held_out.prediction[index]
        if held_out.probabilities is None:
            outcome = [number(value, 4) for value in (truth, prediction, miss)]
        else:
            outcome = [shorten(truth), shorten(prediction), percent(1 - miss)]
        cells = [_cell(table[name].iloc[position]) for name in columns]
        rows.append([str(row_numbers(table, np.array([position]))[0]), *outcome, *cells])
    return rows


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.10g}" if isinstance(value, float) else shorten(value)
