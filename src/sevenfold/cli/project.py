"""`sevenfold project`: a table as a picture in two dimensions."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from sevenfold.cli import options
from sevenfold.cli.fit import choose_task
from sevenfold.cli.results import MODEL_FILE, ResultFolder, to_json
from sevenfold.core.errors import InputError

REPORT_FILE, RESULT_FILE, ROWS_FILE = "report.html", "result.json", "projection.csv"

_MOST_LISTED = 8

Target = Annotated[
    str | None,
    Option("--target", "-t", metavar="COL", help="The classes to separate, or to colour by."),
]
Method = Annotated[
    Literal["pca", "foley-sammon", "autoencoder"] | None,
    Option(
        metavar="NAME",
        help="pca, foley-sammon or autoencoder. [default: foley-sammon with --target, else pca]",
    ),
]
Components = Annotated[
    int, Option(metavar="N", min=2, help="The coordinates to write; the first two are drawn.")
]
Label = Annotated[
    str | None,
    Option(metavar="COL", help="The column that names the rows. [default: an identifier]"),
]


def project(
    table: options.Table,
    target: Target = None,
    out: options.OutFolder = None,
    method: Method = None,
    components: Components = 2,
    label: Label = None,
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
    """Draw a table in two dimensions.

    Shows principal components, or with --target the plane that best separates its classes.
    Writes model.sevenfold, report.html, result.json and projection.csv.
    """
    method = method or ("pca" if target is None else "foley-sammon")
    if method == "foley-sammon" and target is None:
        raise InputError("--method foley-sammon needs a --target whose classes it separates")
    folder = ResultFolder(
        table,
        out,
        (MODEL_FILE, REPORT_FILE, RESULT_FILE, ROWS_FILE),
        force=force,
        command="project",
    )

    from sevenfold.cli import terminal

    with terminal.working("Reading the table") as advance:
        from sevenfold.auto.structure import projecting
        from sevenfold.cli.rows import InputTable
        from sevenfold.core.threads import thread_budget
        from sevenfold.report.projection import projection_report, projection_result
        from sevenfold.store.model_file import to_bytes
        from sevenfold.tables import find_column

        source = InputTable(
            table, sheet=sheet, encoding=encoding, separator=separator, decimal=decimal, dates=dates
        )
        whole = frame = source.typed()
        y: Any = None
        chosen_task: Any = None
        if target is not None:
            y = whole[find_column(whole, target)]
            frame, chosen_task = whole.drop(columns=y.name), choose_task(task, None, False, y)[0]
        label = label and find_column(whole, label)
        is_input = label in frame and label not in {find_column(frame, one) for one in keep or ()}
        roles: Any = {"ignore": [*(ignore or ()), *[label] * is_input], "keep": keep or ()}
        model = projecting.TableProjection(method, components, seed)
        advance("Projecting", 0, None)
        with thread_budget(jobs):
            if method == "foley-sammon":
                roles |= {"group": group, "time": time}
                picture = projecting.project_classes(model, frame, y, chosen_task, **roles)
            else:
                picture = projecting.project_unlabelled(model, frame, y, chosen_task, **roles)
        advance("Writing the results", 0, None)
        picture = replace(picture, label=label or picture.label)
        labels = None if picture.label is None else whole[picture.label].array
        result = projection_result(picture)
        folder.write(
            {
                MODEL_FILE: to_bytes(model),
                REPORT_FILE: projection_report(picture, labels, source.name),
                ROWS_FILE: source.with_columns(projecting.named_places(picture.places)),
                RESULT_FILE: to_json(result),
            }
        )
    if as_json:
        print(to_json(result), end="")
    else:
        _print(result, folder.path)


def _print(result: dict[str, Any], folder: Path) -> None:
    from sevenfold.cli.rows import say_files
    from sevenfold.cli.terminal import say, say_rows, say_warnings
    from sevenfold.report.text import shorten

    say_warnings(result["warnings"])
    say(result["verdict"], "bold")
    say()
    lines = [
        (shorten(name), f"{values[0]:+z.2f}", f"{values[1]:+z.2f}")
        for name, values in list(result["loadings"].items())[:_MOST_LISTED]
    ]
    say_rows(lines, ("Column", "Component 1", "Component 2"), numeric=(1, 2))
    say()
    say_files(result, folder / REPORT_FILE, folder / ROWS_FILE)
