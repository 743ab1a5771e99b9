"""`sevenfold fit` under a memory cap, on a file three times that size. Needs Linux."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.printing import print_table

_COLUMNS = 20
_ROWS_A_BLOCK = 100_000
_MEGABYTE = 10**6


def write_table(path, megabytes):
    """Two Gaussian classes two deviations apart, so the least possible error is 0.159."""
    import polars  # writes many times faster than pandas

    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        while file.tell() < megabytes * _MEGABYTE:
            y = rng.integers(2, size=_ROWS_A_BLOCK)
            X = rng.normal(size=(_ROWS_A_BLOCK, _COLUMNS)) + 2 / _COLUMNS**0.5 * y[:, None]
            block = polars.DataFrame(X).with_columns(y=np.where(y, "ill", "well"))
            block.write_csv(file, include_header=file.tell() == 0)


def main(megabytes=800):
    """The cap is `ulimit -d`: all memory that the process may write to, its libraries' included."""
    cap = int(megabytes) * _MEGABYTE
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"
        write_table(table, 3 * int(megabytes))
        command = ["prlimit", f"--data={cap}", sys.executable, "-m", "sevenfold", "fit", table]
        start = time.perf_counter()
        printed = subprocess.check_output([*command, "-t", "y", "--json"], cwd=folder)
        seconds, size = time.perf_counter() - start, table.stat().st_size
    result, usage = json.loads(printed), resource.getrusage(resource.RUSAGE_CHILDREN)
    row = {
        "cap, MB": megabytes,
        "file, MB": size // _MEGABYTE,
        "peak, MB": usage.ru_maxrss * 1024 // _MEGABYTE,
        "seconds": round(seconds),
        "CPU seconds": round(usage.ru_utime + usage.ru_stime),
        "estimate (best: 0.159)": "{value:.3f} ({low:.3f} to {high:.3f})".format(
            **result["estimate"]
        ),
    }
    print_table([row])
    print(next(note for note in result["notes"] if "streamed" in note))
