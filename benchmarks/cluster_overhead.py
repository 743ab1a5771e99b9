"""What a task costs on a Dask cluster beyond its work, and the speed-up that this projects."""

import logging
import time
from functools import partial

import numpy as np

from benchmarks.printing import print_table
from sevenfold import AutoClassifier
from sevenfold.core.workers import spreading

_TASKS = 200
_SHARED_MEGABYTES = 100
_THREADS = (2, 8, 32)


def _seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure_overheads():
    """Seconds for an empty task, for a generation of empty members, and to send the shared data."""
    from distributed import Client, LocalCluster

    def send():
        with spreading(partial(np.take, np.ones(_SHARED_MEGABYTES * 10**6 // 8))) as crew:
            crew.map([0])

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster):
        with spreading(abs) as crew:
            tasks = _seconds(lambda: crew.each(range(_TASKS), lambda _: True, lambda *_: None))
            generations = _seconds(lambda: [crew.map(range(100)) for _ in range(20)])
        return tasks / _TASKS, generations / 20, _seconds(send)


def measure_task_graph(n_rows=3_000):
    """The seconds of each task of the main job on one core, and of all that is not a task."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 20))
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=n_rows) > 0
    model, marks = AutoClassifier(random_state=0, n_jobs=1), []
    model.fit(X[:200], y[:200])  # loads the compiled code
    total = _seconds(lambda: model.fit(X, y, progress=lambda *_: marks.append(time.perf_counter())))
    tasks = np.diff(marks)
    return tasks, total - tasks.sum()


def main():
    task, generation, sending = measure_overheads()
    overheads = {
        "ms a task": f"{1000 * task:.1f}",
        "ms a generation of 100": f"{1000 * generation:.0f}",
        f"s to send {_SHARED_MEGABYTES} MB to 2 workers": f"{sending:.1f}",
    }
    print_table([overheads])
    tasks, rest = measure_task_graph()
    graph = {
        "tasks": len(tasks) + 1,
        "their sum, s": f"{tasks.sum():.2f}",
        "longest, s": f"{tasks.max():.2f}",
        "not spread, s": f"{rest:.2f}",
    }
    for threads in _THREADS:
        # The search runs in two rounds, and each may end with its longest task alone.
        search = tasks.sum() / threads + 2 * tasks.max() * (1 - 1 / threads) + len(tasks) * task
        graph[f"projected speed-up, {threads} threads"] = (
            f"{(rest + tasks.sum()) / (rest + search):.1f}"
        )
    print_table([graph])
