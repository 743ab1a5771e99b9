"""What people read in the terminal. Text from a table is never taken as markup or as control."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from sevenfold.core.jit import on_first_compile
from sevenfold.core.wording import counted
from sevenfold.report.text import printable

# A step's name, how much of it is done, and how much there is (None if unknown).
Advance = Callable[[str, float, float | None], None]

_WIDEST = 100
_UNWRAPPED = 10_000
_PATIENCE_SECONDS = 1.0
_WHY_WAITING = (
    "First run: compiling the numerical code for this machine. "
    "This takes up to a minute and happens only once."
)


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _WIDEST)
    return console


def say(text: str = "", style: str = "", *, unbroken: bool = False) -> None:
    """Print a paragraph. Only a terminal gets line breaks, so that logs can be searched."""
    console = _console()
    console.print(Text(printable(text), style), soft_wrap=unbroken or not console.is_terminal)


def say_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}", "yellow")


def say_notes(notes: Sequence[str], most: int = 3) -> None:
    """Print the first notes, and how many more the report has."""
    for note in notes[:most]:
        say(note)
    if hidden := len(notes[most:]):
        say(f"The report has {counted(hidden, 'more note')}.")


def say_rows(
    rows: Iterable[Sequence[object]], header: Sequence[str] = (), *, numeric: Sequence[int] = ()
) -> None:
    """Print aligned columns, `numeric` ones to the right. With no header, the first is a label."""
    cells = [[Text(printable(str(cell))) for cell in row] for row in rows]
    if not cells:
        return
    table = Table(box=None, show_header=bool(header), pad_edge=False, header_style="dim")
    for index in range(len(cells[0])):
        table.add_column(
            Text(printable(header[index])) if header else "",
            justify="right" if index in numeric else "left",
            style="dim" if index == 0 and not header else "",
            overflow="fold",
        )
    for row in cells:
        table.add_row(*row)
    console = _console()
    console.width = console.width - 2 if console.is_terminal else _UNWRAPPED
    with console.capture() as rendered:
        console.print(table)
    for line in rendered.get().splitlines():
        print(f"  {line.rstrip()}")


@contextmanager
def working(step: str, *, bar: bool = True) -> Iterator[Advance]:
    """Show progress on standard error if that is a terminal, and say why a first run waits."""
    notice = threading.Timer(_PATIENCE_SECONDS, lambda: print(_WHY_WAITING, file=sys.stderr))
    with _progress_bar(step, bar) as advance, on_first_compile(notice.start):
        try:
            yield advance
        finally:
            notice.cancel()


@contextmanager
def _progress_bar(step: str, wanted: bool) -> Iterator[Advance]:
    if not (wanted and sys.stderr.isatty()):
        yield lambda step, done, total: None
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    console = _console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(step), total=None)
        yield lambda step, done, total: bar.update(
            task, description=printable(step), completed=done, total=total
        )
