"""The `sevenfold` command: its subcommands, and every failure as one line."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from sevenfold import __version__
from sevenfold.cli.anomalies import anomalies
from sevenfold.cli.cluster import cluster
from sevenfold.cli.control import control
from sevenfold.cli.evaluate import evaluate
from sevenfold.cli.fit import fit
from sevenfold.cli.predict import predict
from sevenfold.cli.project import project
from sevenfold.cli.recommend import recommend
from sevenfold.cli.select import select
from sevenfold.cli.show import show
from sevenfold.cli.stages import stages
from sevenfold.core.errors import InputError
from sevenfold.report.text import printable

BAD_INPUT = 2
OUR_FAULT = 1
DEBUG_VARIABLE = "SEVENFOLD_DEBUG"

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    fit,
    predict,
    evaluate,
    show,
    stages,
    recommend,
    select,
    cluster,
    project,
    anomalies,
    control,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """From a table to an accurate model with an error figure that holds on new data.

    Start with: sevenfold fit table.csv --target COLUMN
    """
    if version:
        print(f"sevenfold {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run one command in this process and give its exit status."""
    # Warnings wait for the end, so that a failure is the only line.
    with warnings.catch_warnings(record=True) as caught:
        try:
            status = app(list(arguments), prog_name="sevenfold", standalone_mode=False)
            sys.stdout.flush()
        except Exception as error:
            if os.environ.get(DEBUG_VARIABLE):
                raise
            return _explain(error)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        _complain("Warning", message)
    return status or 0


def main() -> None:
    """The entry point of the process."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # removes drafts
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # The imports create a million lasting objects, which the collector would walk again and
    # again, and once more at exit.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    if status:  # Python would try a full or closed output again, and report it with a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def _explain(error: Exception) -> int:
    match error:
        case BrokenPipeError():  # the reader, such as `head`, has all that it wants
            return OUR_FAULT
        case InputError():
            message = str(error)
        case typer.TyperException():
            message = error.format_message()
        case OSError():
            cause = error.strerror or str(error)
            message = f"{error.filename}: {cause}" if error.filename else cause
        case MemoryError():
            message = "There is not enough memory for this job"
        case _:
            _complain(
                "Error",
                f"sevenfold failed unexpectedly ({type(error).__name__}: {error}); "
                f"set {DEBUG_VARIABLE}=1 to see where",
            )
            return OUR_FAULT
    _complain("Error", message)
    return BAD_INPUT


def _complain(kind: str, message: str) -> None:
    print(f"{kind}: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
