"""Work on a real cluster gives what it gives here."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from unittest import mock

import dask
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone

import sevenfold as sf
from sevenfold.cli.app import run
from sevenfold.core import dask_crew
from sevenfold.core.errors import InputError
from sevenfold.core.workers import on_cluster, spreading

COLUMNS = list("abcd")
PATIENCE = 600  # seconds; only a hang should reach it, however busy the machine


@contextmanager
def _cluster():
    """The address of a scheduler with two worker processes, all on the loopback interface."""
    with (
        mock.patch.dict(os.environ),  # Dask sets its workers' variables in this process
        dask.config.set({"distributed.comm.timeouts": {"connect": PATIENCE, "tcp": PATIENCE}}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            memory_limit=0,  # else a share by the number of cores, beyond which workers pause
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address=None,
            # Even without a dashboard, the scheduler serves status pages; by default to everyone.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        cluster.wait_for_workers(2, timeout=PATIENCE)
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def scheduler():
    with _cluster() as address:
        yield address


def _auto(**settings):
    settings = {"families": ["lda", "linear", "qda"]} | settings
    return sf.AutoClassifier(effort="quick", random_state=3, **settings)


def _assert_same_model(remote, local, X):
    assert remote.summary_ == local.summary_
    assert_array_equal(remote.predict_proba(X), local.predict_proba(X))


def _shipments(client):
    held = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for names in held.values() for name in names if name.startswith("sevenfold")]


def _tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_without_a_client_the_work_stays_here():
    with spreading(lambda item: (item, os.getpid())) as crew:
        assert crew.map(range(3)) == [(item, os.getpid()) for item in range(3)]


def test_dask_is_imported_only_by_the_user():
    code = "import sys, sevenfold.core.workers as w; w.on_cluster(); print('dask' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_shared_data_reaches_each_worker_once_and_is_removed(scheduler, tmp_path):
    class Shared:
        def __getstate__(self):
            return str(tmp_path / "arrivals")

        def __setstate__(self, path):
            with open(path, "a") as log:  # noqa: PTH123
                print(os.getpid(), file=log)

        def __call__(self, item):
            return item, os.getpid(), on_cluster()

    with Client(scheduler) as client:
        with spreading(Shared()) as crew:
            assert crew.map([]) == []
            results = [result for _ in range(5) for result in crew.map(range(9))]
        assert _shipments(client) == []
    items, processes, nested = zip(*results, strict=True)
    arrivals = list(map(int, (tmp_path / "arrivals").read_text().split()))
    assert items == tuple(range(9)) * 5
    assert len(arrivals) == len(set(arrivals)) == 2
    assert set(processes) <= set(arrivals)
    assert not any(nested)


def test_work_that_cannot_travel_is_refused(scheduler):
    lock = threading.Lock()
    with Client(scheduler), pytest.raises(InputError, match="cannot be sent"):
        sf.genetic_search(lambda x: lock.locked(), [(0, 1)])


def test_the_main_job(scheduler, labelled):
    table, steps = labelled(200), []
    local = _auto().fit(table[COLUMNS], table.y)
    with Client(scheduler):
        remote = _auto().fit(table[COLUMNS], table.y, progress=lambda *step: steps.append(step))
    _assert_same_model(remote, local, table)
    assert [done for done, _, _ in steps] == list(range(1, steps[0][1] + 1))


def test_a_family_that_fails_on_a_worker_is_reported(scheduler, labelled):
    class Broken(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            raise RuntimeError(f"broke on {get_worker().address}")

    table = labelled(100)
    with Client(scheduler):
        model = _auto(families=["lda", Broken()]).fit(table[COLUMNS], table.y)
    assert "broke on tcp://127.0.0.1" in " ".join(model.summary_.warnings + model.summary_.notes)
    assert list(model.leaderboard_.family) == ["lda"]


@pytest.mark.parametrize("cause", ["Ctrl-C", "the limit"])
def test_stopping_early_keeps_the_first_family(scheduler, labelled, cause):
    def progress(done, total, family):
        if cause == "Ctrl-C" and done == 1:
            signal.raise_signal(signal.SIGINT)

    table, model = labelled(100), _auto(max_seconds=1e-3 if cause == "the limit" else None)
    with Client(scheduler) as client:
        model.fit(table[COLUMNS], table.y, progress=progress)
        assert _shipments(client) == []
    assert "lda" in set(model.leaderboard_.family)
    assert "qda" not in set(model.leaderboard_.family)
    assert cause in model.summary_.warnings[0]


def test_a_genetic_search(scheduler):
    here = os.getpid()

    def search(cost):
        return sf.genetic_search(cost, [(-2, 2)] * 3, population=12, generations=5, random_state=0)

    local = search(lambda x: (x**2).sum())
    with Client(scheduler) as client:
        remote = search(lambda x: np.inf if os.getpid() == here else (x**2).sum())
        with pytest.raises(ZeroDivisionError):
            search(lambda x: 1 / 0)
        assert _shipments(client) == []
    assert_array_equal(remote.history, local.history)
    assert_array_equal(remote.x, local.x)


def test_rollouts(scheduler):
    pytest.importorskip("gymnasium")
    local = sf.ARS(n_directions=4, random_state=0, n_jobs=1).fit("CartPole-v1", 1_500)
    with Client(scheduler) as client:
        before = _tasks_done(client)
        remote = clone(local).fit("CartPole-v1", 1_500)
        assert _tasks_done(client) > before
    assert_array_equal(remote.search_.weights, local.search_.weights)


def test_a_feature_search(scheduler, labelled):
    table = labelled(80)
    selector = sf.FeatureSelector(sf.KNeighborsClassifier(), n_features=2, cv=2, outer_cv=2)
    local = clone(selector).fit(table[COLUMNS], table.y)
    with Client(scheduler) as client:
        before = _tasks_done(client)
        remote = selector.fit(table[COLUMNS], table.y)
        assert _tasks_done(client) > before
    assert_array_equal(remote.get_support(), local.get_support())
    assert remote.estimate_ == local.estimate_


@pytest.mark.parametrize(
    ("estimator", "target", "method"),
    [
        (sf.Ridge(degree=2), "amount", "predict"),
        (sf.LinearDiscriminantAnalysis(), "y", "predict_proba"),
        (sf.QuadraticDiscriminantAnalysis(), "y", "predict_proba"),
        (sf.NearestCentroid(), "y", "predict_proba"),
        (sf.PCA(2), "amount", "transform"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_dask_frame_is_never_collected(
    scheduler, labelled, monkeypatch, estimator, target, method
):
    table = labelled(300).sort_values("y", ignore_index=True)  # most partitions lack a class
    parts = dd.from_pandas(table, npartitions=6)
    parts, table = parts.query("index >= 50"), table[50:]  # and the first is empty
    monkeypatch.setattr(dd.DataFrame, "__array__", lambda *_, **__: pytest.fail("collected"))
    with Client(scheduler):
        remote = clone(estimator).fit(parts[COLUMNS], parts[target])
    local = clone(estimator).fit(table[COLUMNS], table[target])
    answers = [getattr(model, method)(table[COLUMNS]) for model in (remote, local)]
    assert_allclose(*answers, atol=1e-9)
    assert list(remote.feature_names_in_) == COLUMNS


def test_the_command(scheduler, labelled, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(dask_crew, "_PATIENCE_SECONDS", PATIENCE)
    labelled(150).drop(columns="amount").to_csv(table := tmp_path / "table.csv", index=False)

    def fit(*options):
        quick = ["--family", "lda", "--effort", "quick", "--json", "--force"]
        assert run(["fit", str(table), "-t", "y", "-o", str(tmp_path), *quick, *options]) == 0
        return json.loads(capsys.readouterr().out)

    assert fit("--scheduler", scheduler) == fit()
    assert not on_cluster()


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_scheduler_gives_one_line(listening, tmp_path):
    # In a process of its own, whose standard error no other cluster writes to.
    code = (
        "from sevenfold.core import dask_crew; dask_crew._PATIENCE_SECONDS = 0.5; "
        "from sevenfold.cli.app import main; main()"
    )
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        if listening:
            unserved.listen()
        address = f"tcp://127.0.0.1:{unserved.getsockname()[1]}"
        command = [sys.executable, "-c", code, "fit", "t.csv", "-t", "y", "--scheduler", address]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert f"Cannot reach a Dask scheduler at '{address}'" in line


def test_a_worker_that_lacks_the_data_at_the_end_does_not_cost_the_result(scheduler):
    with Client(scheduler) as client, spreading(abs) as crew:
        assert crew.map([-1]) == [1]
        (name,) = set(_shipments(client))
        client.run(lambda dask_worker: dask_worker.plugins.pop(name) and None)


def test_a_worker_killed_in_mid_run_changes_nothing(labelled):
    table, killed = labelled(200), []
    local = _auto().fit(table[COLUMNS], table.y)
    # A cluster of its own, where the worker that replaces the victim may join at any moment.
    with _cluster() as address, Client(address) as client:
        victim, process = min(client.run(os.getpid).items())

        def kill(done, total, family):
            if done == 2:
                os.kill(process, signal.SIGKILL)
                killed.append(victim)
                while victim in client.nthreads():
                    time.sleep(0.01)

        remote = _auto().fit(table[COLUMNS], table.y, progress=kill)
    assert killed
    _assert_same_model(remote, local, table)
