"""The commands as whole processes: start-up, the first run, a small table and a long file."""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import sevenfold
from benchmarks.printing import print_table

SMALL_ROWS = 700
LONG_ROWS = 500_000

# Peak memory is inherited from the parent, so a small process starts and measures each command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_table(path, n_rows):
    """Ten columns of numbers, two of categories, and three classes."""
    import pandas as pd
    from sklearn.datasets import make_classification

    X, y = make_classification(n_rows, 12, n_informative=6, n_classes=3, random_state=0)
    table = pd.DataFrame(X.round(3)).add_prefix("x")
    for name in ("x0", "x1"):
        table[name] = pd.qcut(table[name], 4, labels=list("abcd"))
    table.assign(y=y).to_csv(path, index=False)


def measure(job, target, arguments, folder, repeats=1, cold=False):
    """One row of the table: the best of `repeats` runs, or a `cold` one that must compile."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "sevenfold", *arguments]
    environment = os.environ | ({"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)} if cold else {})
    runs = [
        subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True)
        for _ in range(repeats)
    ]
    seconds, peak = min(tuple(map(float, run.stdout.split())) for run in runs)
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return {
        "job": job,
        "seconds": f"{seconds:.2f}",
        "target": target,
        "peak MB": f"{megabytes:.0f}",
    }


def rows(folder):
    compileall.compile_dir(sevenfold.__path__[0], quiet=1)  # as an install does
    write_table(folder / "small.csv", SMALL_ROWS)
    write_table(folder / "long.csv", LONG_ROWS)
    example = ["fit", Path(__file__).parents[1] / "examples/penguins.csv", "--target", "species"]
    fit = ["fit", "small.csv", "--target", "y", "--out", "model", "--force"]
    predict = ["predict", "model", "--out", "answers.csv", "--force"]
    yield measure("`--help`", "0.5", ["--help"], folder, repeats=5)
    yield measure(
        "`fit` on the penguins, first run after install", "45", example, folder, cold=True
    )
    yield measure(f"`fit`, {SMALL_ROWS} rows", "6", fit, folder, repeats=3)
    yield measure("`show`", "", ["show", "model"], folder, repeats=2)
    yield measure(
        f"`evaluate`, {SMALL_ROWS} rows", "", ["evaluate", "model", "small.csv"], folder, 2
    )
    yield measure(f"`predict`, {SMALL_ROWS} rows", "", [*predict, "small.csv"], folder, repeats=2)
    yield measure(f"`predict`, {LONG_ROWS:,} rows", "", [*predict, "long.csv"], folder)


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_table(rows(Path(folder)))


if __name__ == "__main__":
    main()
