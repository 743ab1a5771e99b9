"""`sevenfold stages`: one neuron's way through seven classifiers on a table."""

from pathlib import Path
from typing import Any

from sevenfold.cli import options
from sevenfold.cli.results import ResultFolder, source_name, to_json
from sevenfold.core.errors import InputError

REPORT_FILE, RESULT_FILE = "stages.html", "stages.json"

_MOST_NUMERIC_CLASSES = 20


def stages(
    table: options.Table,
    target: options.Target,
    out: options.OutFolder = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    group: options.Group = "auto",
    time: options.Time = "auto",
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Watch one neuron pass through seven classifiers.

    Shows the error and the boundary at each stage, and where to stop. Writes stages.html and
    stages.json.
    """
    folder = ResultFolder(table, out, (REPORT_FILE, RESULT_FILE), force=force, command="stages")

    from sevenfold.cli import terminal

    with terminal.working("Reading the table") as advance:
        from sevenfold.auto.checks.preparation import prepare
        from sevenfold.auto.checks.target import infer_task
        from sevenfold.auto.stages import study_stages
        from sevenfold.report.stages import stages_report, stages_result
        from sevenfold.tables import find_column, read_table

        frame = read_table(
            table, sheet=sheet, encoding=encoding, separator=separator, decimal=decimal, dates=dates
        )
        y = frame[find_column(frame, target)]
        if infer_task(y)[0] == "regression" and y.nunique() > _MOST_NUMERIC_CLASSES:
            raise InputError(
                f"stages needs a target with classes, but {y.name!r} holds {y.nunique():,} "
                "different numbers; use fit to predict a number"
            )
        prepared = prepare(
            frame.drop(columns=y.name),
            y,
            task="classification",
            ignore=ignore or (),
            keep=keep or (),
            group=group,
            time=time,
        )
        advance("Training", 0, None)
        study = study_stages(
            prepared,
            random_state=seed,
            n_jobs=jobs,
            progress=lambda done, total: advance("Validating", done, total),
        )
        advance("Writing the report", 0, None)
        result = stages_result(study)
        report = stages_report(study, source_name(table))
        folder.write({REPORT_FILE: report, RESULT_FILE: to_json(result)})
    if as_json:
        print(to_json(result), end="")
    else:
        _print(result, folder.path / REPORT_FILE)


def _print(result: dict[str, Any], report: Path) -> None:
    from sevenfold.cli.terminal import say, say_notes, say_rows, say_warnings
    from sevenfold.core.wording import counted
    from sevenfold.report.stages import stage_lines
    from sevenfold.report.text import percent, shorten

    used = counted(sum(column["used"] for column in result["columns"]), "column")
    rows, target = counted(result["rows_used"], "row"), shorten(result["target"])
    say(f"The perceptron's stages for {target}, from {used} and {rows}")
    say()
    lines = [
        (
            line["title"],
            f"{line['step']:,}",
            percent(line["training_error"]),
            percent(line["validation_error"]),
            "stop here" if line["is_stop"] else "",
        )
        for line in stage_lines(result)
    ]
    say_rows(lines, ("Stage", "Step", "Training error", "Validation error", ""), numeric=(1, 2, 3))
    say()
    say_warnings(result["warnings"])
    say(result["verdict"], "bold")
    estimate = result["estimate"]
    say(
        f"The 95% interval is {percent(estimate['low'])} to {percent(estimate['high'])}, and the "
        f"naive rule gets {percent(result['baseline'])} wrong."
    )
    say(result["validation"]["description"])
    say()
    say_notes(result["notes"][len(result["warnings"]) :])
    say(f"Report: {report}", unbroken=True)
