"""Side-by-side timing of one job: ours against its peers, with the quality that each reaches."""

import ctypes
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import make_classification, make_friedman1

OURS = "sevenfold"
_SECONDS_PER_CONTENDER = 0.2
_SECONDS_FOR_ONE_RUN = 0.5  # a job this slow gains nothing from a warm start
_LEVEL_SECONDS = 0.002  # against a peer this quick, level replaces the usual target of 2x
_NOTABLE_MEGABYTES = 2
_TEST_ROWS = 5_000


@dataclass(frozen=True)
class Race:
    """`prepare()` gives each contender's job by name, and the quality of a job's result."""

    name: str
    target: float
    prepare: Callable[[], tuple[dict[str, Callable], Callable]]


@cache
def classes(n_rows, n_features, n_classes=2):
    """Training rows and labels, then test rows and labels."""
    X, y = make_classification(
        n_rows + _TEST_ROWS,
        n_features,
        n_informative=min(n_features // 2, 20),
        n_redundant=0,
        n_classes=n_classes,
        random_state=0,
    )
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


@cache
def numbers(n_rows, n_features):
    """Like `classes`, with a numeric target."""
    X, y = make_friedman1(n_rows + _TEST_ROWS, n_features, noise=1.0, random_state=0)
    X = (X - 0.5) * np.sqrt(12)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def fit_race(name, target, data, estimators):
    """Time `fit`. `data()` is as `classes`; `estimators()` maps contenders to estimators."""

    def prepare():
        X, y, X_test, y_test = data()
        jobs = {who: partial(model.fit, X, y) for who, model in estimators().items()}
        return jobs, lambda model: model.score(X_test, y_test)

    return Race(name, target, prepare)


def predict_race(name, target, data, estimators, n_rows):
    """Time `predict` on `n_rows` rows; the quality is accuracy, or minus the squared error."""

    def prepare():
        X, y, X_test, y_test = data()
        rows = np.arange(n_rows) % len(y_test)
        X_new, truth = X_test[rows], y_test[rows]
        jobs = {who: partial(model.fit(X, y).predict, X_new) for who, model in estimators().items()}
        if truth.dtype.kind == "f":
            return jobs, lambda predicted: -np.mean((predicted - truth) ** 2)
        return jobs, lambda predicted: np.mean(predicted == truth)

    return Race(name, target, prepare)


class _Outcome(NamedTuple):
    seconds: float
    megabytes: float
    result: Any


def _timed(job):
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def _status():
    lines = re.findall(r"(\w+):\s+(\d+) kB", Path("/proc/self/status").read_text())
    return {name: int(kilobytes) / 1024 for name, kilobytes in lines}


def _weighed(job):
    """One run, with the rise of the process's resident memory at its peak, less loaded code."""
    if sys.platform != "linux":
        seconds, result = _timed(job)
        return _Outcome(seconds, 0.0, result)
    ctypes.CDLL(None).malloc_trim(0)  # or the job could reuse what another left, unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _status()
    seconds, result = _timed(job)
    after = _status()
    rise = after["VmHWM"] - before["VmRSS"] - (after["RssFile"] - before["RssFile"])
    return _Outcome(seconds, max(rise, 0.0), result)


def _best(job, compiles):
    time.sleep(0.1)  # lets the last contender's spinning threads go to sleep
    outcome = _weighed(job)
    if compiles or outcome.seconds < _SECONDS_FOR_ONE_RUN:
        outcome = _weighed(job)
    times = [outcome.seconds]
    while sum(times) < _SECONDS_PER_CONTENDER:
        times.append(_timed(job)[0])
    return outcome._replace(seconds=min(times))


def run(race):
    """One row of the results table."""
    jobs, quality = race.prepare()
    peers = {who: _best(job, compiles=who == OURS) for who, job in jobs.items()}
    ours = peers.pop(OURS)
    name = min(peers, key=lambda who: peers[who].seconds)
    peer = peers.pop(name)
    level = race.target == 1 or (race.target == 2 and peer.seconds < _LEVEL_SECONDS)
    notable = max(ours.megabytes, peer.megabytes) >= _NOTABLE_MEGABYTES
    return {
        "job": race.name,
        "ours, ms": f"{ours.seconds * 1e3:.2f}",
        "fastest peer, ms": f"{name} {peer.seconds * 1e3:.2f}",
        "speed-up": f"{peer.seconds / ours.seconds:.1f}x",
        "target": "level" if level else f"{race.target:g}x",
        "extra MB, ours / peer": f"{ours.megabytes:.0f} / {peer.megabytes:.0f}" if notable else "",
        "quality, ours / peer": f"{quality(ours.result):.4g} / {quality(peer.result):.4g}",
        "other peers": ", ".join(
            f"{who} {other.seconds / ours.seconds:.1f}x" for who, other in peers.items()
        ),
    }
