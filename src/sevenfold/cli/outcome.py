"""The outcome of the main job as JSON, as CSV and as one screen of text."""

import io
import shlex
from dataclasses import asdict
from itertools import accumulate
from pathlib import Path
from typing import Any

import pandas as pd

from sevenfold.auto.findings import Diagnostics, OutOfFold, Summary
from sevenfold.cli.terminal import say, say_notes, say_rows, say_warnings
from sevenfold.core.types import Array
from sevenfold.core.wording import counted, probability_columns
from sevenfold.report import wording
from sevenfold.report.text import listing, shorten
from sevenfold.tables import write_csv

# What the rest of the summary leaves of a screen of 24 lines of 80 characters.
_LINES_FOR_NOTES = 8
_LINE_LENGTH = 80
_LEAST_IMPORTANCE = 0.1  # of the first column's; useless columns get a little by chance


def result_of(model: Any) -> dict[str, Any]:
    """What a fitted `AutoClassifier` or `AutoRegressor` says about itself."""
    summary: Summary = model.summary_
    return {
        "task": summary.task,
        "target": summary.target,
        "classes": getattr(model, "classes_", None),
        "rows_used": summary.rows_used,
        "metric": summary.metric,
        "estimate": asdict(summary.estimate),
        "baseline": summary.baseline,
        "baseline_rule": summary.baseline_rule,
        "beats_baseline": summary.beats_baseline,
        "rejected": summary.rejected,
        "verdict": wording.verdict(summary),
        "validation": {
            "scheme": summary.scheme,
            "column": summary.plan_column,
            "description": summary.validation,
        },
        "variants_tried": summary.variants_tried,
        "columns": [asdict(column) for column in summary.columns],
        "leaderboard": [asdict(line) for line in summary.leaderboard],
        "warnings": summary.warnings,
        "notes": summary.warnings + summary.notes,
    }


def out_of_fold_csv(model: Any, held_out: OutOfFold, heading: str, names: Array) -> str:
    """Each tested row under its name, as predicted by models that were trained without it."""
    columns = {
        heading: names,
        "fold": held_out.fold + 1,
        "truth": held_out.truth,
        "prediction": wording.spelled_answers(
            held_out.prediction, getattr(model, "classes_", None)
        ),
    }
    if held_out.probabilities is not None:
        columns |= probability_columns(model.classes_, held_out.probabilities)
    output = io.StringIO(newline="")
    write_csv(pd.DataFrame(columns), output)
    return output.getvalue()


def print_summary(summary: Summary, *more_rows: tuple[str, str]) -> None:
    """The verdict and the figures behind it."""
    measure, estimate = wording.MEASURES[summary.metric], summary.estimate
    used = sum(column.used for column in summary.columns)
    say(
        f"Predicting {shorten(summary.target)} from {counted(used, 'column')} "
        f"and {counted(summary.rows_used, 'row')}"
    )
    say()
    say_warnings(summary.warnings)
    say(wording.verdict(summary), "bold")
    say()
    own_score = f"the best of {counted(summary.variants_tried, 'variant')}; do not quote it"
    rows = [
        (f"Expected {measure.name}", measure.with_interval(estimate)),
        ("Naive rule", f"{measure.show(summary.baseline)} ({summary.baseline_rule})"),
        ("Uncorrected score", f"{measure.show(estimate.apparent)} ({own_score})"),
        ("Model", wording.recipe(summary)),
        ("Check", summary.validation),
        *more_rows,
    ]
    say_rows(row for row in rows if row[1])


def print_fit(summary: Summary, diagnostics: Diagnostics, report: Path, model: Path) -> None:
    """One screen about a finished study; the report has the rest."""
    least = _LEAST_IMPORTANCE * max([0, *diagnostics.importance.values()])
    telling = [name for name, rise in diagnostics.importance.items() if rise > least]
    print_summary(summary, ("Matter most", listing(telling[:3]) if summary.beats_baseline else ""))
    say()
    lines = accumulate(1 + len(note) // _LINE_LENGTH for note in summary.warnings + summary.notes)
    shown = max(2, sum(total <= _LINES_FOR_NOTES for total in lines) - len(summary.warnings))
    say_notes(summary.notes, shown)
    say()
    say(f"Report: {report}", unbroken=True)
    say(f"Next:   sevenfold predict {shlex.quote(str(model))} NEW_TABLE", unbroken=True)
