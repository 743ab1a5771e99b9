"""The commands on long and on wide tables: time, memory, their growth, and the error reached."""

import json
import tempfile
from pathlib import Path

import lightgbm
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.commands import measure
from benchmarks.printing import print_table
from sevenfold import load

_TEST_ROWS = 50_000
LONG, WIDE = [(100_000, 30), (1_000_000, 30)], [(200, 2_000), (200, 20_000)]


def _table(n_rows, n_columns):
    X, y = make_classification(
        n_rows, n_columns, n_informative=15, n_clusters_per_class=4, flip_y=0.05, random_state=0
    )
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(y=y)


def _errors(train, test, results):
    """Ours, promised and measured, beside LightGBM with many leaves and early stopping."""
    (X, y), (X_test, y_test) = ((part.drop(columns="y"), part["y"]) for part in (train, test))
    cut = len(y) * 19 // 20
    peer = lightgbm.LGBMClassifier(n_estimators=600, num_leaves=127, verbose=-1)
    stop = lightgbm.early_stopping(20, verbose=False)
    peer.fit(X[:cut], y[:cut], eval_X=X[cut:], eval_y=y[cut:], callbacks=[stop])
    promised = json.loads((results / "result.json").read_text())["estimate"]["value"]
    ours = 1 - load(results / "model.sevenfold").score(X_test, y_test)
    theirs = 1 - peer.score(X_test, y_test)
    return f"Error: promised {promised:.2%}, measured {ours:.2%}, LightGBM {theirs:.2%}.\n"


def _commands(shape, folder):
    size = "{:,} x {:,}".format(*shape)
    target = "120" if shape == LONG[-1] else ""
    fit = ["fit", "table.csv", "--target", "y", "--out", "model", "--force"]
    yield measure(f"`fit`, {size}", target, fit, folder)
    predict = ["predict", "model", "table.csv", "--out", "answers.csv", "--force"]
    yield measure(f"`predict`, {size}", "", predict, folder)
    for name in ("cluster", "project", "anomalies"):
        yield measure(
            f"`{name}`, {size}", "", [name, "table.csv", "--ignore", "y", "--force"], folder
        )


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _table(20_000, 30).to_csv(folder / "table.csv", index=False)
        list(_commands((20_000, 30), folder))  # loads or compiles every kernel
        for shape in LONG + WIDE:
            table = _table(shape[0] + _TEST_ROWS * (shape in LONG), shape[1])
            table[: shape[0]].to_csv(folder / "table.csv", index=False)
            print_table(_commands(shape, folder))
            if shape == LONG[-1]:
                print(_errors(table[: shape[0]], table[shape[0] :], folder / "model"))
