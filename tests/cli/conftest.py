import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from sevenfold.cli.app import run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def succeeded(self):
        assert self.status == 0, self.err
        return self

    def json(self):
        return json.loads(self.succeeded().out, parse_constant=pytest.fail)

    def table(self):
        return pd.read_csv(io.StringIO(self.succeeded().out), dtype=str, keep_default_na=False)

    def refusal(self):
        """The one line with which bad input was turned down."""
        assert (self.status, self.out) == (2, ""), self.err
        (line,) = self.err.splitlines()
        return line


# Whether the notice about compiling shows would depend on the cache and on the clock.
@patch("sevenfold.cli.terminal._PATIENCE_SECONDS", 1e6)
def _command(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = run([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


@pytest.fixture(scope="session")
def command():
    """Runs `sevenfold ARGUMENTS...` in this process."""
    return _command


@pytest.fixture(scope="session")
def quick_fit():
    """Runs `fit` on the target y with little work."""
    return lambda table, *options: _command(
        "fit", table, "--target", "y", "--effort", "quick", "--family", "linear", *options
    )


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _patients(n_rows=120, seed=0):
    rng = np.random.default_rng(seed)
    ill = rng.random(n_rows) < 0.4
    return pd.DataFrame(
        {
            "fever": (37 + 2 * ill + 0.8 * rng.normal(size=n_rows)).round(2),
            "noise": rng.normal(size=n_rows).round(2),
            "ward": rng.choice(["north", "south"], n_rows),
            "y": np.where(ill, "ill", "well"),
        }
    )


@pytest.fixture(scope="session")
def patients():
    """Makes a table in which fever tells the ill from the well with an error of about 0.1."""
    return _patients


@pytest.fixture(scope="session")
def results(tmp_path_factory, quick_fit):
    """The folder of a classifier fitted to `patients()`, which lies beside it as table.csv."""
    folder = tmp_path_factory.mktemp("classes")
    _patients().to_csv(folder / "table.csv", index=False)
    quick_fit(folder / "table.csv", "--out", folder / "results").succeeded()
    return folder / "results"


@pytest.fixture(scope="session")
def regression_results(tmp_path_factory, quick_fit):
    """Like `results`, for y = -3 fever + noise of deviation 1."""
    folder = tmp_path_factory.mktemp("numbers")
    table = _patients()
    table["y"] = (-3 * table.fever + np.random.default_rng(1).normal(size=len(table))).round(3)
    table.to_csv(folder / "table.csv", index=False)
    quick_fit(folder / "table.csv", "--out", folder / "results").succeeded()
    return folder / "results"
