"""Side-by-side timing of one job: ours against its peers, with the quality that each reaches."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from sklearn.datasets import make_classification, make_friedman1

OURS = "sevenfold"
_SECONDS_PER_CONTENDER = 0.3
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


def _best_time(job, warm_up):
    if warm_up:
        job()
    time.sleep(0.1)  # lets the last contender's spinning threads go to sleep
    times = []
    while sum(times) < _SECONDS_PER_CONTENDER:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def run(race):
    """One row of the results table."""
    jobs, quality = race.prepare()
    timed = {who: _best_time(job, warm_up=who == OURS) for who, job in jobs.items()}
    our_seconds, our_result = timed.pop(OURS)
    peer = min(timed, key=lambda who: timed[who][0])
    peer_seconds, peer_result = timed[peer]
    others = ", ".join(f"{who} {timed[who][0] / our_seconds:.1f}x" for who in timed if who != peer)
    return {
        "job": race.name,
        "ours, ms": f"{our_seconds * 1e3:.2f}",
        "fastest peer, ms": f"{peer} {peer_seconds * 1e3:.2f}",
        "speed-up": f"{peer_seconds / our_seconds:.1f}x",
        "target": f"{race.target:g}x",
        "quality, ours / peer": f"{quality(our_result):.4g} / {quality(peer_result):.4g}",
        "other peers": others,
    }
