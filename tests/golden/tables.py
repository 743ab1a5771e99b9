"""Models that read tables by themselves, as the commands save them, and tables to fit them on."""

import numpy as np
import pandas as pd

from sevenfold.cli.app import run

COMMANDS = {
    "fit-classes": "fit -t kind --effort thorough --cost big:small=3 --reject 0.6",
    "fit-numbers": "fit -t price --ignore kind",
    "fit-forecast": "fit -t price --time day --lags 2 --effort quick",
    "fit-levels": "fit -t price --ignore kind --group none --family linear",
    "select": "select -t kind --ignore price",
    "cluster": "cluster",
    "project": "project",
    "anomalies": "anomalies",
}


def table(n_rows, seed):
    """Numbers with gaps, a category, dates and free text."""
    rng = np.random.default_rng(seed)
    size, colour = rng.normal(size=n_rows).round(2), rng.choice(["red", "blue"], n_rows)
    words = rng.choice(["old", "new", "very", "fine", "worn", "rare", "plain"], (n_rows, 5))
    return pd.DataFrame(
        {
            "day": pd.date_range(f"202{seed}-01-01", periods=n_rows).strftime("%Y-%m-%d"),
            "size": size,
            "weight": np.where(
                rng.random(n_rows) < 0.1, np.nan, rng.lognormal(size=n_rows).round(2)
            ),
            "colour": colour,
            "remark": [" ".join(row) for row in words],
            "kind": np.where(size + rng.normal(size=n_rows) / 2 > 0, "big", "small"),
            "price": np.exp(size + (colour == "red") + rng.normal(size=n_rows) / 4).round(2),
            "shop": [f"shop {at}" for at in rng.integers(130, size=n_rows)],
        }
    )


def write_model(name, folder):
    """Run the command, and give the path of its model file."""
    rows = table(400, seed=0) if name == "fit-levels" else table(50, seed=0).drop(columns="shop")
    rows.to_csv(folder / "train.csv", index=False)
    command, *options = COMMANDS[name].split()
    assert run([command, str(folder / "train.csv"), *options, "--out", str(folder / name)]) == 0
    return folder / name / "model.sevenfold"


def write_answers(model, rows, out):
    assert run(["predict", str(model), str(rows), "--out", str(out)]) == 0
