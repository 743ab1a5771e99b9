"""`sevenfold predict`: a table with the model's answers added, a block of rows at a time."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from sevenfold.cli import options
from sevenfold.cli.results import STANDARD_STREAM, check_output, to_json
from sevenfold.core.errors import InputError
from sevenfold.core.wording import counted

OutFile = Annotated[
    Path | None,
    Option("--out", "-o", metavar="FILE", help="The CSV file to write. [default: standard output]"),
]
Steps = Annotated[
    int,
    Option(metavar="N", min=0, max=100_000, help="For a forecast: add N rows after the last."),
]


def predict(
    model: options.Model,
    table: options.Table,
    out: OutFile = None,
    steps: Steps = 0,
    jobs: options.Jobs = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Add a model's predictions to a table.

    The output is CSV: every input row and column, then the prediction, each class's probability
    or a 95% range, and a remark on rows unlike those that the model learnt from.
    """
    from sevenfold.cli import answering, terminal
    from sevenfold.cli.models import load_fitted, model_file
    from sevenfold.tables import read_chunks

    if out == Path(STANDARD_STREAM):
        out = None
    if out:
        check_output(out, inputs=[table, model_file(model)], force=force)
    # A bar would garble rows that scroll by on the same screen.
    with terminal.working("Predicting", bar=bool(out) or not sys.stdout.isatty()) as advance:
        job = answering.Answering(load_fitted(model, jobs))
        from sevenfold.cli.images import holds_images, image_rows

        if holds_images(table):
            chunks = iter([image_rows(job.model, table, labelled=False)])
        else:
            chunks = read_chunks(
                table,
                sheet=sheet,
                encoding=encoding,
                separator=separator,
                decimal=decimal,
                dates=dates,
            )
        if history := getattr(job.model, "history_", None):
            chunks = iter([answering.whole_series(chunks, history, steps)])
        elif steps:
            raise InputError("--steps needs a model that was fitted with --lags")
        with answering.output(out) as file:
            write = answering.write_as_json if as_json and not out else answering.write_as_csv
            write(job.answered(chunks, advance), file)
    if out and as_json:
        print(to_json({"rows": job.rows, "unusual_rows": job.unusual_rows, "out": out}), end="")
    elif out:
        terminal.say(f"Wrote {counted(job.rows, 'row')} to {out}", unbroken=True)
