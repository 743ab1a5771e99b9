"""Does the learning curve of a subsample foretell the error at twice its rows?"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sevenfold
from benchmarks.printing import print_table

FEWEST_ROWS, MOST_SUBSAMPLE = 800, 2_000
DRAWS, TOLERANCE = 3, 0.02


def learners():
    return {
        "Fisher": sevenfold.LinearDiscriminantAnalysis(shrinkage="auto"),
        "neighbours": make_pipeline(StandardScaler(), sevenfold.KNeighborsClassifier()),
        "forest": sevenfold.RandomForestClassifier(n_estimators=40, random_state=0),
    }


def tables(folder):
    index = pd.read_csv(folder / "index.csv").query("task == 'classification'")
    for entry in index[index.rows >= FEWEST_ROWS].itertuples():
        frame = pd.read_csv(folder / f"{entry.name}.csv.gz", keep_default_na=False, na_values=[""])
        y = pd.factorize(frame.pop(entry.target))[0]
        X = pd.get_dummies(frame).astype(float)
        yield entry.name, X.fillna(X.median()).to_numpy(), y


def measured_error(estimator, X, y, n_rows):
    """The mean error of models trained on `n_rows` random rows and tested on the others."""
    share = 1 - n_rows / len(y)
    settings = {"test_size": share, "n_repeats": 10, "random_state": 0}
    return sevenfold.estimate_error(estimator, X, y, "holdout", **settings).value


def comparisons(folder):
    for name, X, y in tables(folder):
        n_rows, rng = min(len(y) // 3, MOST_SUBSAMPLE), np.random.default_rng(0)
        subsamples = [rng.choice(len(y), n_rows, replace=False) for _ in range(DRAWS)]
        for learner, estimator in learners().items():
            measured = measured_error(estimator, X, y, 2 * n_rows)
            predicted = [
                sevenfold.learning_curve(estimator, X[rows], y[rows], random_state=0).loss_at_twice
                for rows in subsamples
            ]
            yield {
                "table": name,
                "learner": learner,
                "rows seen": n_rows,
                "error at twice, %": f"{100 * measured:.1f}",
                "predicted from each subsample, %": ", ".join(f"{100 * p:.1f}" for p in predicted),
                "within 2 points": sum(abs(p - measured) <= TOLERANCE for p in predicted),
            }


def main(folder):
    """Print the comparison for the larger classification tables that `folder/index.csv` lists."""
    rows = print_table(comparisons(Path(folder)))
    hits = sum(row["within 2 points"] for row in rows)
    print(f"Within 2 points: {hits} of {DRAWS * len(rows)} predictions\n")


if __name__ == "__main__":
    main(sys.argv[1])
