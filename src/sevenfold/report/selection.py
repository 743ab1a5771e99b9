"""The findings of `sevenfold select`, in words and as a page."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from sevenfold.auto.selection.study import Selection
from sevenfold.core.wording import counted
from sevenfold.report.figures import COLORS, GREY, chart
from sevenfold.report.page import render
from sevenfold.report.text import listing
from sevenfold.report.wording import MEASURES

MODELS = {"linear": "a linear model", "trees": "a forest of trees", "naive": "the naive rule"}

_SHAKY = 0.5
_MOST_LISTED = 30


def selection_result(found: Selection) -> dict[str, Any]:
    """All that the command says, as it goes into JSON."""
    table, curve = found.table, found.curves[found.shown]
    points = zip(*asdict(curve).values(), found.subsets, strict=True)
    keys = "size", "error", "low", "high", "apparent", "columns"
    return {
        "task": "regression" if table.classes is None else "classification",
        "target": table.target,
        "classes": table.classes,
        "rows_used": len(table.y),
        "metric": _metric(found),
        "verdict": _verdict(found),
        "selected": found.selected,
        "model": found.model.kind,
        "method": found.method,
        "estimate": asdict(found.estimate),
        "baseline": found.baseline,
        "baseline_rule": found.baseline_rule,
        "beats_baseline": found.beats_baseline,
        "validation": {
            "scheme": table.plan.scheme,
            "column": table.plan_column,
            "description": _validation(found),
        },
        "stability": dict.fromkeys(found.selected, 0.0) | found.stability,
        "curve": [dict(zip(keys, point, strict=True)) for point in points],
        "columns": [asdict(column) for column in table.columns],
        "warnings": table.warnings,
        "notes": table.warnings + table.notes,
    }


def selection_report(found: Selection, source: str) -> str:
    """The page about one table."""
    result, selected = selection_result(found), set(found.selected)
    shares = [(name, share, name in selected) for name, share in result["stability"].items()]
    curve = partial(_plot_curves, found=found)
    return render(
        "selection.html",
        result=result | {"notes": found.table.notes},
        found=found,
        source=source,
        measure=MEASURES[_metric(found)],
        models=MODELS,
        shares=shares[:_MOST_LISTED],
        n_unlisted=len(shares[_MOST_LISTED:]),
        curve=chart(curve, "Error against the number of columns", (9, 3.6)),
    )


def _metric(found: Selection) -> str:
    return "rmse" if found.table.classes is None else "error"


def _verdict(found: Selection) -> str:
    measure, selected = MEASURES[_metric(found)], found.selected
    expectation = (
        f"On new rows, expect {measure.promise.format(measure.show(found.estimate.value))}."
    )
    n_columns = len(found.table.schema.names)
    if not selected:
        return f"No column clearly helps to predict the target, so none is selected. {expectation}"
    verdict = f"Selected {len(selected):,} of {counted(n_columns, 'column')}: {listing(selected)}."
    if len(selected) == n_columns > 1:
        verdict = f"All {n_columns:,} columns are selected."
    if not found.beats_baseline:
        return f"{verdict} {expectation} That is not clearly better than {found.baseline_rule}."
    if shaky := [name for name in selected if found.stability.get(name, 0) < _SHAKY]:
        expectation += f" Other columns could take the place of {listing(shaky, 3)}."
    return f"{verdict} {expectation}"


def _validation(found: Selection) -> str:
    how = {"folds": "", "groups": ", with each group kept whole", "time": ", forward in time"}
    tested = f"Tested on {counted(found.tested_rows, 'row')}"
    repeats = f"{counted(found.n_searches, 'time')}{how[found.table.plan.scheme]}"
    if found.searched_rows < len(found.table.y):
        return (
            f"{tested} kept apart from the search, which used a sample of "
            f"{found.searched_rows:,} other rows and was repeated {repeats}."
        )
    return f"{tested}. The whole search was repeated {repeats}, without the rows to be tested."


def _plot_curves(axes: Axes, found: Selection) -> None:
    shown = found.curves[found.shown]
    places = np.arange(len(shown.sizes))
    axes.fill_between(places, shown.low, shown.high, color=COLORS[0], alpha=0.12, linewidth=0)
    for kind, curve in found.curves.items():
        colour = COLORS[0] if kind == found.shown else COLORS[2]
        axes.plot(places, curve.errors, "o-", color=colour, label=f"{MODELS[kind]}, on unseen rows")
    axes.plot(places, shown.apparent, "--", color=GREY, label="if the search sees the test rows")
    axes.axhline(found.baseline, color=GREY, linewidth=1, linestyle=":", label=found.baseline_rule)
    if found.selected:
        at = shown.sizes.searchsorted(len(found.selected))
        axes.plot(at, shown.errors[at], "o", color=COLORS[1], ms=9, label="selected")
    axes.set_xticks(places, [f"{size:,}" for size in shown.sizes])
    measure = MEASURES[_metric(found)]
    axes.set(xlabel="number of columns", ylabel=measure.name)
    axes.set_ylim(0, 1.25 * axes.get_ylim()[1])  # room for the legend
    if measure.is_share:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(ncols=3, loc="upper right")
