"""`sevenfold fit`: the main job."""

import math
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from sevenfold.cli import options
from sevenfold.cli.results import MODEL_FILE, ResultFolder, source_name, to_json
from sevenfold.core.errors import InputError

REPORT_FILE, RESULT_FILE, OUT_OF_FOLD_FILE = "report.html", "result.json", "out_of_fold.csv"
FILES = MODEL_FILE, REPORT_FILE, RESULT_FILE, OUT_OF_FOLD_FILE

_METRICS = {
    "classification": ("error", "balanced_error", "log_loss", "auc", "f1"),
    "regression": ("rmse", "mae"),
}

Metric = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="What to be good at: error (default), balanced_error, log_loss, auc or f1 for "
        "classes; rmse (default) or mae for numbers.",
    ),
]
Lags = Annotated[
    int | None,
    Option(metavar="K", min=1, help="Forecast the next step from the K rows before."),
]
Costs = Annotated[
    list[str] | None,
    Option(
        "--cost",
        metavar="TRUE:PREDICTED=NUMBER",
        help="What a mistake costs, if not 1. Repeatable.",
    ),
]
Priors = Annotated[
    list[str] | None,
    Option("--prior", metavar="CLASS=P", help="A class's share among new rows. Repeatable."),
]
Reject = Annotated[
    float | None, Option(metavar="P", help="Give no answer where no class has this probability.")
]
Families = Annotated[
    list[str] | None,
    Option("--family", metavar="NAME", help="Try only this family of models. Repeatable."),
]
Effort = Annotated[
    Literal["quick", "normal", "thorough"],
    Option(metavar="quick|normal|thorough", help="How many models to try."),
]
MaxSeconds = Annotated[
    float | None, Option(metavar="S", help="Then finish with the models that are complete.")
]
TableOrFolder = Annotated[
    str,
    Argument(
        metavar="TABLE",
        help="CSV (also gzipped), xlsx or Parquet; - is standard input. "
        "Or a folder of Parquet parts, or with one subfolder of images for each class.",
    ),
]
Target = Annotated[
    str | None,
    Option("--target", "-t", metavar="COL", help="The column to predict; a table needs it."),
]
Pretrained = Annotated[
    str | None,
    Option(
        metavar="NAME|DIR",
        help="For images: a model on the Hugging Face Hub or in a folder. "
        "[default: facebook/dinov2-small]",
    ),
]


def fit(
    table: TableOrFolder,
    target: Target = None,
    out: options.OutFolder = None,
    task: options.Task = None,
    metric: Metric = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    group: options.Group = "auto",
    time: options.Time = "auto",
    lags: Lags = None,
    costs: Costs = None,
    priors: Priors = None,
    reject: Reject = None,
    families: Families = None,
    effort: Effort = "normal",
    max_seconds: MaxSeconds = None,
    pretrained: Pretrained = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a model and say how well it will do on new rows.

    Writes model.sevenfold, report.html, result.json and out_of_fold.csv.
    """
    folder = ResultFolder(table, out, FILES, force=force)
    metric = _metric(metric)
    decisions: dict[str, Any] = {
        "costs": _numbers_by_name("--cost", "TRUE:PREDICTED=NUMBER", costs),
        "priors": _numbers_by_name("--prior", "CLASS=P", priors),
        "reject": reject,
    }
    decisions = {name: value for name, value in decisions.items() if value is not None}

    from sevenfold.cli import terminal
    from sevenfold.core.workers import connected
    from sevenfold.tables.parts import parquet_parts

    search: dict[str, Any] = {
        "families": families or None,
        "effort": effort,
        "max_seconds": max_seconds,
        "random_state": seed,
        "n_jobs": jobs,
    }
    if Path(table).is_dir() and not parquet_parts(table):
        from sevenfold.auto import AutoClassifier
        from sevenfold.cli import images

        for_tables: dict[str, Any] = {
            "--target": target,
            "--ignore": ignore,
            "--keep": keep,
            "--lags": lags,
        }
        for_tables |= {"--group": group != "auto", "--time": time != "auto"}
        images.refuse_table_options(table, for_tables | {"--task regression": task == "regression"})
        rows = images.read_folder(table, labelled=True)
        if "costs" in decisions:
            decisions["costs"] = _by_class_pair(decisions["costs"], rows[images.CLASS_COLUMN])
        classifier = AutoClassifier(metric or "error", **search, **decisions)
        with connected(scheduler):
            images.fit_folder(table, rows, pretrained, classifier, folder, as_json=as_json)
        return
    if target is None:
        raise InputError(
            f"Name the column to predict with --target; {table} is not a folder of images"
        )
    if pretrained is not None:
        raise InputError("--pretrained is for a folder of images, not for a table")

    with terminal.working("Reading the table") as advance, connected(scheduler), ExitStack() as end:
        from sevenfold.auto import AutoClassifier, AutoRegressor
        from sevenfold.auto.scale.streaming import TableStream
        from sevenfold.auto.stopping import Stop
        from sevenfold.cli.outcome import out_of_fold_csv, print_fit, result_of
        from sevenfold.store.model_file import to_bytes
        from sevenfold.tables import find_column
        from sevenfold.tables.names import row_numbers

        stream = TableStream(
            table, sheet=sheet, encoding=encoding, separator=separator, decimal=decimal, dates=dates
        )
        frame = stream.read(seed, latest=lags is not None)
        y = frame[find_column(frame, target)]
        chosen_task, task_note = choose_task(task, metric, bool(decisions), y)
        if "costs" in decisions:
            decisions["costs"] = _by_class_pair(decisions["costs"], y)
        model = (AutoClassifier if chosen_task == "classification" else AutoRegressor)(
            metric=metric or _METRICS[chosen_task][0],
            ignore=ignore or (),
            keep=keep or (),
            group=group,
            time=time,
            lags=lags,
            **search,
            **decisions,
        )
        model.fit(
            frame.drop(columns=y.name), y, progress=lambda done, of, step: advance(step, done, of)
        )
        model.summary_ = replace(model.summary_, notes=[task_note, *model.summary_.notes])

        from sevenfold.auto.scale.completion import learn_from_all_rows

        learn_from_all_rows(model, stream, lambda done, of: advance("All rows", done, of))

        end.enter_context(Stop(None).on_ctrl_c())  # a late Ctrl-C must not cost the model
        advance("Writing the report", 0, None)
        from sevenfold.report.study import study_report

        diagnostics = model.diagnose()
        model.n_jobs = None  # --jobs is about this machine, and the file may go to another
        report = study_report(model, diagnostics, frame, source_name(table))
        held_out = diagnostics.out_of_fold
        tested = row_numbers(frame, held_out.rows)
        result = to_json(result_of(model) | {"importance": diagnostics.importance})
        folder.write(
            {
                MODEL_FILE: to_bytes(model),
                REPORT_FILE: report,
                OUT_OF_FOLD_FILE: out_of_fold_csv(model, held_out, "row", tested),
                RESULT_FILE: result,
            }
        )
    if as_json:
        print(result, end="")
    else:
        print_fit(model.summary_, diagnostics, folder.path / REPORT_FILE, folder.path / MODEL_FILE)


def _metric(typed: str | None) -> str | None:
    if typed is None:
        return None
    known = [name for names in _METRICS.values() for name in names]
    for name in known:
        if name.replace("_", "") == "".join(filter(str.isalnum, typed.lower())):
            return name
    raise InputError(f"--metric must be one of {', '.join(known)}, not {typed!r}")


def _numbers_by_name(option: str, form: str, typed: list[str] | None) -> dict[str, float] | None:
    numbers = {}
    for item in typed or ():
        name, _, text = item.rpartition("=")
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not name or not math.isfinite(number) or name.count(":") < form.count(":"):
            raise InputError(f"{option} takes the form {form}, not {item!r}")
        if name in numbers:
            raise InputError(f"{option} is given twice for {name!r}")
        numbers[name] = number
    return numbers or None


def _by_class_pair(costs: dict[str, float], y: Any) -> dict[tuple[str, str], float]:
    """Split each TRUE:PREDICTED at the colon that leaves classes, which may hold colons too."""
    from sevenfold.tables import label_key

    classes = {label_key(label) for label in y.dropna().unique()}

    def pair(text: str) -> tuple[str, str]:
        splits = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == ":"]
        return max(splits, key=lambda names: sum(label_key(name) in classes for name in names))

    return {pair(text): cost for text, cost in costs.items()}


def choose_task(given: str | None, metric: str | None, decides: bool, y: Any) -> tuple[str, str]:
    """The task, and a sentence that gives the reason."""
    from sevenfold.auto.checks.target import infer_task

    demands = [(given, f"--task {given}")] if given else []
    demands += [(task, f"--metric {metric}") for task in _METRICS if metric in _METRICS[task]]
    demands += [("classification", "--cost, --prior or --reject")] * decides
    if not demands:
        inferred, reason = infer_task(y)
        return inferred, f"The task is {inferred}, because {reason}; --task overrides this."
    (task, option), *others = demands
    for other_task, other_option in others:
        if other_task != task:
            raise InputError(f"{other_option} is for {other_task}, so it cannot go with {option}")
    return task, f"The task is {task}, because {option} asks for it."
