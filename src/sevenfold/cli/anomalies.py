"""`sevenfold anomalies`: the rows that are unlike the others, and the columns that make them so."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from sevenfold.cli import options
from sevenfold.cli.results import MODEL_FILE, STANDARD_STREAM, ResultFolder, check_output, to_json
from sevenfold.core.errors import InputError
from sevenfold.report.text import shorten

REPORT_FILE, RESULT_FILE, ROWS_FILE = "report.html", "result.json", "anomalies.csv"
FILES = (MODEL_FILE, REPORT_FILE, RESULT_FILE, ROWS_FILE)

_USUAL_RATE = 0.002
_MOST_LISTED = 10

Normal = Annotated[
    str | None,
    Option(metavar="FILE", help="A table of normal rows to learn from. [default: TABLE itself]"),
]
Labels = Annotated[
    str | None,
    Option(metavar="COL", help="TABLE's column of known anomalies; sets the threshold by best F1."),
]
Rate = Annotated[
    float | None,
    Option(metavar="P", help=f"The share of normal rows to flag. [default: {_USUAL_RATE}]"),
]
Covariance = Annotated[
    Literal["full", "independent"],
    Option(metavar="full|independent", help="Judge the numbers together, or each by itself."),
]


def anomalies(
    table: options.Table,
    out: options.OutFolder = None,
    normal: Normal = None,
    labels: Labels = None,
    false_alarm_rate: Rate = None,
    covariance: Covariance = "full",
    ignore: options.Ignore = None,
    keep: options.Keep = None,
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
    """Flag odd rows, and name the columns that make them odd.

    Writes model.sevenfold, report.html, result.json and anomalies.csv.
    """
    if labels is not None and false_alarm_rate is not None:
        raise InputError("--labels and --false-alarm-rate both set the threshold; give one of them")
    if normal == table == STANDARD_STREAM:
        raise InputError("TABLE and --normal cannot both be standard input")
    folder = ResultFolder(table, out, FILES, force=force, command="anomalies")
    for name in FILES if normal else ():
        check_output(folder.path / name, inputs=[str(normal)], force=force)

    from sevenfold.cli import terminal

    with terminal.working("Reading the table") as advance:
        from sevenfold.auto.structure.anomalies import find_anomalies
        from sevenfold.cli.rows import InputTable
        from sevenfold.report.anomalies import anomalies_report, anomalies_result
        from sevenfold.store.model_file import to_bytes

        source = InputTable(
            table, sheet=sheet, encoding=encoding, separator=separator, decimal=decimal, dates=dates
        )
        reference = None
        if normal is not None:
            is_alike = Path(normal).suffix == Path(table).suffix
            reference = InputTable(
                normal, **source.reading | {"sheet": sheet if is_alike else None}
            )
        frame, normal_rows = source.typed(), reference.typed() if reference else None
        advance("Scoring the rows", 0, None)
        found = find_anomalies(
            frame,
            normal=normal_rows,
            labels=labels,
            false_alarm_rate=_USUAL_RATE if false_alarm_rate is None else false_alarm_rate,
            covariance_type="auto" if covariance == "full" else "diag",
            ignore=ignore or (),
            keep=keep or (),
            random_state=seed,
            n_jobs=jobs,
        )
        advance("Writing the results", 0, None)
        result = anomalies_result(found, reference.name if reference else None)
        answers = dict(found.answers)
        folder.write(
            {
                MODEL_FILE: to_bytes(found.model.set_params(n_jobs=None)),
                REPORT_FILE: anomalies_report(found, result, source.name),
                ROWS_FILE: source.with_columns({"flagged": answers.pop("prediction"), **answers}),
                RESULT_FILE: to_json(result),
            }
        )
    if as_json:
        print(to_json(result), end="")
    else:
        _print(result, folder.path)


def _named(anomaly: dict[str, Any]) -> str:
    name = anomaly["name"]  # a number would only be taken for the row's
    return f"{shorten(name, 30)}: " if name and not name.isdigit() else ""


def _print(result: dict[str, Any], folder: Path) -> None:
    from sevenfold.cli.rows import say_files
    from sevenfold.cli.terminal import say, say_rows, say_warnings

    say(result["verdict"], "bold")
    say_warnings(result["warnings"])
    say()
    if listed := result["anomalies"][:_MOST_LISTED]:
        lines = [
            (each["row"], f"{each['score']:,.2f}", _named(each) + shorten(each["reason"], 200))
            for each in listed
        ]
        say_rows(lines, ("Row", "Score", "What is odd"), numeric=(0, 1))
        if (hidden := result["flagged"] - len(lines)) > 0:
            say(f"  and {hidden:,} more")
        say()
    say_files(result, folder / REPORT_FILE, folder / ROWS_FILE)
