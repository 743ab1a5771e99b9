"""`sevenfold evaluate`: a model's error on labelled rows, beside what it promised."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from sevenfold.cli import options
from sevenfold.cli.results import to_json
from sevenfold.core.errors import InputError
from sevenfold.core.wording import counted
from sevenfold.report.text import percent

Target = Annotated[
    str | None,
    Option("--target", "-t", metavar="COL", help="The true answers. [default: as in training]"),
]


def evaluate(
    model: options.Model,
    table: options.Table,
    target: Target = None,
    jobs: options.Jobs = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    as_json: options.Json = False,
) -> None:
    """Test a model on labelled rows that it has not seen."""
    from sklearn.base import is_classifier, is_regressor

    from sevenfold.cli import scoring, terminal
    from sevenfold.cli.models import is_study, joined, load_fitted
    from sevenfold.report.wording import MEASURES
    from sevenfold.tables import find_column, read_chunks

    with terminal.working("Evaluating"):
        fitted = load_fitted(model, jobs)
        if not (is_classifier(fitted) or is_regressor(fitted)):
            raise InputError(f"The model {model} has no target to be evaluated against")
        summary = fitted.summary_ if is_study(fitted) else None
        target = target or getattr(summary or fitted, "target", None)
        if not target:
            raise InputError("This model does not know its target's name; give it with --target")
        from sevenfold.cli.images import holds_images, image_rows

        if holds_images(table):
            rows = image_rows(fitted, table, labelled=True)
        else:
            rows = joined(
                read_chunks(
                    table,
                    sheet=sheet,
                    encoding=encoding,
                    separator=separator,
                    decimal=decimal,
                    dates=dates,
                )
            )
        name = find_column(rows, target)
        X, y = rows.drop(columns=name), scoring.true_answers(fitted, rows, name)
        result = fitted.evaluate(X, y) if summary else scoring.evaluate_plain(fitted, X, y)
    notes = [*rows.attrs.get("notes", []), *result.notes]
    metric = summary.metric if summary else "error" if hasattr(fitted, "classes_") else "rmse"
    promised = summary and summary.estimate
    measure, measured = MEASURES[metric], result.estimate
    verdict = scoring.verdict(measured, promised) if promised else None
    if as_json:
        figures = {
            "target": name,
            "rows_used": result.rows_used,
            "metric": metric,
            "estimate": {"value": measured.value, "low": measured.low, "high": measured.high},
            "promised": promised and asdict(promised),
            "baseline": result.baseline,
            "rejected": result.rejected,
            "verdict": verdict,
            "notes": notes,
        }
        print(to_json(figures), end="")
        return
    terminal.say(
        f"On these {counted(result.rows_used, 'row')} the {measure.name} is "
        f"{measure.show(measured.value)}. {verdict or ''}".strip(),
        "bold",
    )
    terminal.say()
    terminal.say_rows(
        line
        for line in [
            ("Measured here", measure.with_interval(measured)),
            ("Promised", promised and measure.with_interval(promised)),
            ("Naive rule", f"{measure.show(result.baseline)} ({result.baseline_rule})"),
            ("Left unanswered", result.rejected and percent(result.rejected)),
        ]
        if line[1]
    )
    for note in notes:
        terminal.say(note)
