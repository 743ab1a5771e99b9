import io
import os
import subprocess
import sys
import threading

import pytest

import sevenfold
from sevenfold.cli import terminal
from sevenfold.cli.app import app
from sevenfold.core.jit import kernel


def process(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], text=True, **options)


def test_help_imports_no_numerical_library():
    result = process("-X", "importtime", "-m", "sevenfold", "--help", capture_output=True)
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "fit" in result.stdout
    assert not imported & {"numpy", "pandas", "sklearn", "numba", "matplotlib", "jinja2"}


def test_version(command):
    assert command("--version").succeeded().out == f"sevenfold {sevenfold.__version__}\n"


def test_no_arguments_print_the_help(command):
    assert "Commands:" in command().succeeded().out


@pytest.mark.parametrize("name", [entry.callback.__name__ for entry in app.registered_commands])
def test_every_command_offers_json(command, name):
    assert "--json" in command(name, "--help").succeeded().out


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["fti"], "fti"),
        (["fit", "table.csv"], "--target"),
        (["fit", "table.csv", "--target", "y", "--seed", "x"], "--seed"),
        (["fit", "table.csv", "--target", "y", "--effort", "huge"], "thorough"),
        (["show", "no\nsuch\x1b[2J"], "no such\\x1b[2J"),
    ],
)
def test_wrong_usage_is_one_line(command, arguments, named):
    assert named in command(*arguments).refusal()


def test_a_fault_of_ours_is_one_line_unless_debugging(command, monkeypatch):
    monkeypatch.setattr("sevenfold.store.load", lambda path: 1 / 0)
    monkeypatch.delenv("SEVENFOLD_DEBUG", raising=False)
    outcome = command("show", "model")
    assert (outcome.status, len(outcome.err.splitlines())) == (1, 1)
    monkeypatch.setenv("SEVENFOLD_DEBUG", "1")
    with pytest.raises(ZeroDivisionError):
        command("show", "model")


def test_a_reader_that_stops_early_causes_no_complaint(results):
    reading, writing = os.pipe()
    os.close(reading)
    arguments = "-m", "sevenfold", "predict", results, results.parent / "table.csv"
    result = process(*arguments, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert result.stderr.replace(terminal._WHY_WAITING, "").strip() == ""


class _Screen(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    screen = _Screen()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    with terminal.working("[bold]step"):
        pass
    assert "[bold]step" in screen.getvalue()


def test_a_wait_for_the_compiler_is_explained(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(terminal, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    others = set(threading.enumerate())
    with terminal.working("step"):
        kernel(lambda value: value + 1)(1)
        for thread in set(threading.enumerate()) - others:
            if isinstance(thread, threading.Timer):
                thread.join()
    assert capsys.readouterr().err.count("compiling") == 1
