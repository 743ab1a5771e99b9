"""`sevenfold fit` under a memory cap, on a table three times that size. Needs Linux."""

import json
import os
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


def _blocks():
    """Two Gaussian classes two deviations apart, so the least possible error is 0.159."""
    import polars  # writes many times faster than pandas

    rng = np.random.default_rng(0)
    while True:
        y = rng.integers(2, size=_ROWS_A_BLOCK)
        X = rng.normal(size=(_ROWS_A_BLOCK, _COLUMNS)) + 2 / _COLUMNS**0.5 * y[:, None]
        yield polars.DataFrame(X).with_columns(y=np.where(y, "ill", "well"))


def _write_csv(path, size):
    blocks = _blocks()
    with path.open("wb") as file:
        while file.tell() < size:
            next(blocks).write_csv(file, include_header=file.tell() == 0)
        return file.tell()


def _write_parts(folder, size):
    folder.mkdir()
    blocks, sizes = _blocks(), []
    while sum(sizes) < size:
        part = folder / f"part.{len(sizes)}.parquet"
        next(blocks).write_parquet(part, compression="snappy")
        sizes.append(part.stat().st_size)
    return sum(sizes)


_WRITERS = {"table.csv": _write_csv, "parts": _write_parts}


def measure(name, megabytes):
    """The cap is `ulimit -d`: all memory that the process may write to, its libraries' included."""
    cap = megabytes * _MEGABYTE
    with tempfile.TemporaryDirectory() as folder:
        size = _WRITERS[name](Path(folder) / name, 3 * cap)
        command = ["prlimit", f"--data={cap}", sys.executable, "-m", "sevenfold", "fit", name]
        start = time.perf_counter()
        with subprocess.Popen(
            [*command, "-t", "y", "--json"], cwd=folder, stdout=subprocess.PIPE
        ) as process:
            result = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - start
    print(f"{name}: {result['notes'][0]}")
    return {
        "table": name,
        "cap, MB": megabytes,
        "on disk, MB": size // _MEGABYTE,
        "peak, MB": usage.ru_maxrss * 1024 // _MEGABYTE,
        "seconds": round(seconds),
        "CPU seconds": round(usage.ru_utime + usage.ru_stime),
        "estimate (best: 0.159)": "{value:.3f} ({low:.3f} to {high:.3f})".format(
            **result["estimate"]
        ),
    }


def main(megabytes=800):
    print_table([measure(name, int(megabytes)) for name in _WRITERS])
