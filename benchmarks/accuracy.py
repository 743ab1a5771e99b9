"""The main job on real tables, beside the recorded losses and times of other tools.

The folder holds the tables, `index.csv` (name, target, task) and `peers.csv` (one row for each
table, split and tool, measured on one core).
"""

import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.printing import print_table
from sevenfold import AutoClassifier, AutoRegressor

SPLITS = (0, 1, 2)
_SMALL = 2_000


def read_tables(folder):
    """Each table's line of the index, its inputs and its target."""
    for entry in pd.read_csv(Path(folder) / "index.csv").itertuples():
        path = next(Path(folder).glob(f"{entry.name}.csv*"))
        table = pd.read_csv(path, keep_default_na=False, na_values=[""])
        yield entry, table.drop(columns=entry.target), table[entry.target]


def _split(X, y, classify, seed):
    strata = y if classify else None
    train, test = train_test_split(range(len(y)), test_size=0.3, random_state=seed, stratify=strata)
    return X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test]


def _seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def _forest_seconds(X, y, classify):
    """The recorded times come from another machine; this peer is timed on both."""
    encode = make_column_transformer(
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    forest = (RandomForestClassifier if classify else RandomForestRegressor)(random_state=0)
    return _seconds(lambda: make_pipeline(encode, forest).fit(X, y))


def _our_run(X, y, classify, seed, effort):
    X_train, y_train, X_test, y_test = _split(X, y, classify, seed)
    model = (AutoClassifier if classify else AutoRegressor)(effort=effort, n_jobs=1)
    seconds = _seconds(lambda: model.fit(X_train, y_train))
    predicted = model.predict(X_test)
    loss = np.mean(predicted != y_test) if classify else np.sqrt(np.mean((predicted - y_test) ** 2))
    return loss, model.estimate_.value, seconds


def ratio(ours, theirs):
    return 1.0 if ours == theirs else ours / theirs if theirs else np.inf


def peer_figures(folder, splits):
    """The mean loss and seconds of each peer on each table."""
    peers = pd.read_csv(Path(folder) / "peers.csv").query("split in @splits")
    peers["loss"] = peers["error"].fillna(peers["rmse"])
    return peers.groupby(["name", "peer"])[["loss", "seconds"]].mean()


def measure(folder, effort, splits=SPLITS):
    """One row of figures for each table."""
    peers = peer_figures(folder, splits)
    for kind in (AutoClassifier, AutoRegressor):  # compiles, or loads what is compiled
        kind(effort=effort).fit(np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 3)
    rows = []
    for entry, X, y in read_tables(folder):
        classify = entry.task == "classification"
        runs = np.array([_our_run(X, y, classify, seed, effort) for seed in splits])
        loss, promised, seconds = runs.mean(axis=0)
        theirs = peers.loc[entry.name]
        best = theirs["loss"].drop("autogluon").idxmin()
        forest = _forest_seconds(*_split(X, y, classify, 0)[:2], classify)
        rows.append(
            {
                "table": entry.name,
                "rows": len(y),
                "loss": loss,
                "best peer": best,
                "/ best": ratio(loss, theirs.loss[best]),
                "/ FLAML": ratio(loss, theirs.loss["flaml"]),
                "/ AutoGluon": ratio(runs[0, 0], theirs.loss["autogluon"]),
                "promised / test": ratio(promised, loss),
                "seconds": seconds,
                "AutoGluon, s": theirs.seconds["autogluon"],
                "machine": forest / theirs.seconds["random_forest"],
            }
        )
    figures = pd.DataFrame(rows)
    figures["AutoGluon, s"] *= figures.pop("machine").median()
    figures["times faster"] = figures["AutoGluon, s"] / figures["seconds"]
    return figures


def main(folder, effort="normal"):
    figures = measure(folder, effort)
    medians = figures.drop(columns=["rows", "loss"]).median(numeric_only=True)
    lines = [
        *figures.to_dict("records"),
        {**dict.fromkeys(figures, ""), **medians, "table": "median"},
    ]
    print_table({name: _shown(name, cell) for name, cell in line.items()} for line in lines)
    small = figures[figures["rows"] < _SMALL]["seconds"].median()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Median under {_SMALL:,} rows: {small:.2f} s. Peak memory: {peak:.0f} MB.\n")


def _shown(name, cell):
    if not isinstance(cell, float):
        return cell
    return f"{cell:.4g}" if name == "loss" else f"{cell:.2f}"
