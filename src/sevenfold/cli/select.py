"""`sevenfold select`: which columns are enough to predict a target."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from sevenfold.cli import options
from sevenfold.cli.fit import choose_task
from sevenfold.cli.results import MODEL_FILE, ResultFolder, to_json

if TYPE_CHECKING:
    from sevenfold.auto.selection.study import Selection

REPORT_FILE, RESULT_FILE, ROWS_FILE = "report.html", "result.json", "selected.csv"

_MOST_LISTED = 15

Method = Annotated[
    Literal[
        "individual", "pairs", "exhaustive", "random", "reinforced",
        "forward", "backward", "floating", "genetic",
    ]
    | None,
    Option(
        metavar="NAME",
        help="The search: individual, pairs, exhaustive, random, reinforced, forward, backward, "
        "floating or genetic. [default: pairs for the linear model, backward for the trees]",
    ),
]  # fmt: skip
Model = Annotated[
    Literal["linear", "trees"] | None,
    Option(metavar="linear|trees", help="Judge the columns by this model only. [default: both]"),
]
Size = Annotated[
    int | None,
    Option(metavar="N", min=1, help="Select this many columns. [default: as few as do as well]"),
]


def select(
    table: options.Table,
    target: options.Target,
    out: options.OutFolder = None,
    method: Method = None,
    model: Model = None,
    size: Size = None,
    task: options.Task = None,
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
    """Find out which columns are enough to predict a target.

    The error allows for the search. Writes model.sevenfold, report.html, result.json and
    selected.csv.
    """
    folder = ResultFolder(
        table, out, (MODEL_FILE, REPORT_FILE, RESULT_FILE, ROWS_FILE), force=force, command="select"
    )

    from sevenfold.cli import terminal

    with terminal.working("Reading the table") as advance:
        from sevenfold.auto.checks.preparation import prepare
        from sevenfold.auto.selection.study import row_names, select_columns
        from sevenfold.cli.rows import InputTable
        from sevenfold.core.threads import thread_budget
        from sevenfold.report.selection import selection_report, selection_result
        from sevenfold.store.model_file import to_bytes
        from sevenfold.tables import find_column

        source = InputTable(
            table, sheet=sheet, encoding=encoding, separator=separator, decimal=decimal, dates=dates
        )
        frame = source.typed()
        y = frame[find_column(frame, target)]
        chosen_task: Any
        chosen_task, task_note = choose_task(task, None, False, y)
        with thread_budget(jobs):
            prepared = prepare(
                frame.drop(columns=y.name),
                y,
                task=chosen_task,
                ignore=ignore or (),
                keep=keep or (),
                group=group,
                time=time,
            )
            prepared.notes.insert(0, task_note)
            found = select_columns(
                prepared,
                kinds=[model] if model else ["linear", "trees"],
                method=method,
                size=size,
                seed=seed,
                progress=lambda done, total: advance("Searching", done, total),
            )
        advance("Writing the results", 0, None)
        result = selection_result(found)
        written = {*found.selected, *row_names(prepared.columns), prepared.plan_column, y.name}
        folder.write(
            {
                MODEL_FILE: to_bytes(found.model),
                REPORT_FILE: selection_report(found, source.name),
                ROWS_FILE: source.with_columns(
                    {}, only=[name for name in frame if name in written]
                ),
                RESULT_FILE: to_json(result),
            }
        )
    if as_json:
        print(to_json(result), end="")
    else:
        _print(found, result, folder.path)


def _print(found: "Selection", result: dict[str, Any], folder: Path) -> None:
    from sevenfold.cli.rows import say_files
    from sevenfold.cli.terminal import say, say_rows, say_warnings
    from sevenfold.report.selection import MODELS
    from sevenfold.report.text import shorten
    from sevenfold.report.wording import MEASURES

    say_warnings(result["warnings"])
    say(result["verdict"], "bold")
    say()
    measure = MEASURES[result["metric"]]
    say_rows(
        [
            (f"Expected {measure.name}", measure.with_interval(found.estimate)),
            (found.baseline_rule.capitalize(), measure.show(found.baseline)),
            ("Uncorrected score", f"{measure.show(found.estimate.apparent)} (do not quote it)"),
            ("Model", MODELS[result["model"]]),
            ("Check", result["validation"]["description"]),
        ]
    )
    say()
    if listed := found.selected[:_MOST_LISTED]:
        shares = ((shorten(name), f"{result['stability'][name]:.0%}") for name in listed)
        say_rows(shares, ("Column", "Taken by the repeated searches"), numeric=(1,))
        say()
    say_files(result, folder / REPORT_FILE, folder / ROWS_FILE)
