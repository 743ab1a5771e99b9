"""Reading tables: speed against pandas, growth with length, and refusals beyond the limits."""

import gzip
import json
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.printing import print_table
from sevenfold.core.errors import InputError
from sevenfold.tables import read_chunks, read_table

MEGABYTES = 100


def _numbers(rng, n_rows):
    columns = {f"m{index}": rng.normal(size=n_rows).round(4) for index in range(20)}
    return columns | {"y": rng.choice(["ill", "well"], n_rows)}


def _mixed(rng, n_rows):
    return {f"m{index}": rng.normal(size=n_rows).round(3) for index in range(8)} | {
        "customer": np.char.add("C", rng.integers(0, 20_000, n_rows).astype(str)),
        "day": np.datetime64("2020-01-01") + rng.integers(0, 1_500, n_rows),
        "city": rng.choice(["Oslo", "New York", "São Paulo", "Vilnius"], n_rows),
        "count": rng.integers(0, 5_000, n_rows),
        "with gaps": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows).round(3)),
        "paid": rng.random(n_rows) < 0.5,
    }


def _unique(rng, n_rows):
    """Columns in which no value repeats, so that nothing can be read once for many rows."""
    seconds = np.datetime64("2020-01-01T00:00:00") + rng.integers(0, 10**8, n_rows)
    return {f"m{index}": rng.normal(size=n_rows).round(4) for index in range(8)} | {
        "order": np.char.add("A-", rng.permutation(n_rows).astype(str)),
        "time": seconds.astype(str),
    }


def _wide(rng, n_rows):
    return {f"g{index}": rng.normal(size=n_rows).round(4) for index in range(5_000)}


TABLES = {"numbers": _numbers, "mixed": _mixed, "ids and times": _unique, "5,000 columns": _wide}


def write_table(kind, path, megabytes):
    import polars  # writes many times faster than pandas

    def table(n_rows):
        return polars.DataFrame(TABLES[kind](np.random.default_rng(0), n_rows)).fill_nan(None)

    row_bytes = len(table(100).write_csv(include_header=False)) / 100
    table(int(megabytes * 1e6 / row_bytes)).write_csv(path)
    return path


def _seconds(read, path):
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def against_pandas(kind, path):
    dates = [name for name in pd.read_csv(path, nrows=0) if name in ("day", "time")]
    readers = read_table, pd.read_csv, partial(pd.read_csv, parse_dates=dates)
    turns = [[_seconds(read, path) for read in readers] for _ in range(5)]
    ours, theirs, with_dates = np.min(turns, axis=0)
    return {
        f"{MEGABYTES} MB of": kind,
        "read_table, s": f"{ours:.2f}",
        "pandas.read_csv, s": f"{theirs:.2f}",
        "ratio": f"{ours / theirs:.2f}",
        "target": "1.5",
        "ratio if pandas parses the dates too": f"{ours / with_dates:.2f}",
    }


def _peak_megabytes():
    # getrusage would report the parent's peak.
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _measure_here(how, path):
    before, start, refusal = _peak_megabytes(), time.perf_counter(), ""
    try:
        read_table(path) if how == "whole" else sum(map(len, read_chunks(path)))
    except InputError as error:
        refusal = str(error)
    print(json.dumps([time.perf_counter() - start, before, _peak_megabytes(), refusal]))


def _measure(how, path):
    """In a fresh process: seconds, peak MB before and after, and the refusal if there was one."""
    command = [sys.executable, "-m", "benchmarks.reading", how, str(path)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def growth(folder):
    for megabytes in (MEGABYTES // 10, MEGABYTES):
        path = write_table("mixed", folder / "growth.csv", megabytes)
        for how in ("whole", "in chunks"):
            seconds, before, after, _ = _measure(how, path)
            yield {
                "file, MB": megabytes,
                "read": how,
                "s": f"{seconds:.2f}",
                "added memory, MB": f"{after - before:.0f}",
            }


def _beyond_limits(folder):
    path = folder / "beyond"
    path.write_bytes((b"a," * 3_000_000 + b"y\n") * 3)
    yield "3,000,000 columns", path
    path.write_bytes(b"x,y\n" + b"1,a\n" * 500_000 + b"2," + b"a" * 200_000_000)
    yield "a cell of 200 MB", path
    path.write_bytes(gzip.compress(b"1,2\n" * 2_500_000) * 1_000)
    yield "gzip of 10 GB", path
    path.write_bytes(
        ",".join(f"c{index}" for index in range(5_000)).encode() + b"\n1,2" * 5_000_000
    )
    yield "25 billion omitted cells", path
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/workbook.xml", "")
        book.writestr("xl/worksheets/sheet1.xml", b" " * 300_000_000)
    yield "workbook of 300 MB of padding", path


def refusals(folder):
    for name, path in _beyond_limits(folder):
        seconds, _, peak, refusal = _measure("whole", path)
        yield {
            "input": name,
            "refused": "yes" if "limit" in refusal else "NO",
            "s (target 5)": f"{seconds:.2f}",
            "peak MB (target 1,000)": f"{peak:.0f}",
        }


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = ((kind, write_table(kind, folder / "table.csv", MEGABYTES)) for kind in TABLES)
        print_table(against_pandas(kind, path) for kind, path in paths)
        print_table(growth(folder))
        print_table(refusals(folder))


if __name__ == "__main__":
    _measure_here(*sys.argv[1:]) if sys.argv[1:] else main()
