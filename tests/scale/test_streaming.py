"""Tables that do not fit into memory."""

import json
import resource
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kstest

import sevenfold as sf
from sevenfold.auto.scale import memory, streaming
from sevenfold.auto.scale.completion import learn_from_all_rows
from sevenfold.auto.scale.streaming import TableStream
from sevenfold.cli.app import run
from sevenfold.tables import read_table, row_numbers

COLUMNS = list("abcd")
linux_only = pytest.mark.skipif(not psutil.LINUX, reason="these limits are Linux's")


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(streaming, "_FEWEST_CELLS", 3_600)
    monkeypatch.setattr(streaming, "_ROWS_A_CHUNK", 1_000)


@pytest.fixture
def saved(tmp_path):
    def save(table, name="table.csv", **options):
        if name.endswith(".parquet"):
            table.to_parquet(tmp_path / name, **options)
        else:
            table.to_csv(tmp_path / name, index=False, **options)
        return tmp_path / name

    return save


def _streamed(path, model, target):
    stream = TableStream(path, memory=0)
    sample = stream.read(0)
    model.fit(sample[COLUMNS], sample[target])
    learn_from_all_rows(model, stream)
    return model


def test_a_table_that_fits_is_read_whole(saved, labelled):
    path = saved(labelled(9_000))
    pd.testing.assert_frame_equal(TableStream(path, memory=10**8).read(0), read_table(path))


@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz", "table.parquet"])
def test_the_sample_is_uniform_and_keeps_order_types_and_row_numbers(saved, labelled, name):
    path = saved(labelled(25_000), name)
    stream = TableStream(path, memory=0)
    sample, whole = stream.read(0), read_table(path)
    places = row_numbers(sample, np.arange(len(sample))) - row_numbers(whole, 0)
    assert (len(stream.held), stream.n_rows) == (600, 25_000)
    assert (np.diff(places) > 0).all()
    assert kstest(places / 25_000, "uniform").pvalue > 0.01
    pd.testing.assert_frame_equal(sample, whole.take(places).reset_index(drop=True))


def test_a_forecast_gets_the_last_rows(saved, labelled):
    table = labelled(9_000)
    assert_array_equal(TableStream(saved(table), memory=0).read(latest=True).a, table.a[-600:])


def test_least_squares_learns_from_all_rows(saved, labelled):
    table = labelled(9_000).sort_values("amount")
    path = saved(table, sep=";", decimal=",")
    model = _streamed(path, sf.AutoRegressor(families=[sf.LinearRegression()]), "amount")
    member = model.ensemble_.members[-1]
    exact = sf.LinearRegression().fit(table[COLUMNS], table.amount).predict(table[COLUMNS])
    assert_allclose(member.outputs(model.schema_.matrix(table))[0], exact, atol=0.01)
    assert member.estimator.moments_.weight == 9_000
    assert "600 of its 9,000 rows. Saw all rows: 'LinearRegression()'" in model.summary_.notes[0]


def test_wild_rows_outside_the_sample_cannot_spoil_the_model(saved, labelled):
    table = labelled(9_000)
    sample = TableStream(saved(table), memory=0).read(0)
    unsampled = np.setdiff1d(table.index, row_numbers(sample, np.arange(600)) - 2)
    table.loc[unsampled[0], "amount"] = 1e7
    model = _streamed(saved(table), sf.AutoRegressor(families="linear", random_state=0), "amount")
    assert "Saw all rows: no family" in model.summary_.notes[0]
    fresh = labelled(2_000, seed=1)
    assert model.evaluate(fresh, fresh.amount).estimate.value < model.estimate_.high


def _curved(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-2, 2, (n_rows, 4)).round(3), columns=COLUMNS)
    curve = np.sin(2 * table.a) * table.b + table.c * np.cos(2 * table.d)
    return table.assign(amount=(curve + 0.2 * rng.normal(size=n_rows)).round(3))


@pytest.mark.parametrize("sorted_by", [[], ["amount"]])
def test_a_network_trains_on_and_is_tested_afresh(saved, sorted_by, tmp_path):
    stream = TableStream(saved(_curved(40_000).sort_values(sorted_by)), memory=0)
    sample, fresh = stream.read(0), _curved(10_000, seed=1)
    model = sf.AutoRegressor(families="mlp", effort="quick", random_state=0)
    before = model.fit(sample[COLUMNS], sample.amount).evaluate(fresh, fresh.amount).estimate
    learn_from_all_rows(model, stream)
    sf.save(model, tmp_path / "model")
    after = sf.load(tmp_path / "model").evaluate(fresh, fresh.amount).estimate
    assert "Saw all rows: 'mlp'" in model.summary_.notes[0]
    assert "rows outside the sample" in model.summary_.validation
    assert after.value < 0.95 * before.value
    assert model.estimate_.value == pytest.approx(after.value, rel=0.2)


def test_a_network_keeps_to_the_sample_where_rows_are_related(saved, labelled):
    path = saved(labelled(9_000).assign(a=np.arange(9_000) // 100))
    model = _streamed(path, sf.AutoClassifier(families="mlp", effort="quick", group="a"), "y")
    assert "Saw all rows: no family. Saw the sample: 'mlp'" in model.summary_.notes[0]


def test_the_command_streams_a_folder_of_parts(labelled, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(memory, "free_memory", lambda: 0)
    labelled(5_000).drop(columns="amount").to_parquet(tmp_path / "parts", partition_cols=["y"])
    (tmp_path / "parts/_SUCCESS").touch()
    options = ["-t", "y", "-o", str(tmp_path / "out"), "--family", "lda", "--effort", "quick"]
    assert run(["fit", str(tmp_path / "parts"), *options, "--json"]) == 0
    assert (
        "720 of its 5,000 rows. Saw all rows: 'lda'"
        in json.loads(capsys.readouterr().out)["notes"][0]
    )
    (member,) = sf.load(tmp_path / "out/model.sevenfold").ensemble_.members
    assert member.estimator.moments_.n_rows == 5_000
    assert run(["evaluate", str(tmp_path / "out"), str(tmp_path / "parts"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["estimate"]["value"] < 0.2


def test_parts_that_fit_are_read_whole(saved, labelled, tmp_path):
    for part in range(3):
        saved(labelled(2_000, seed=part), f"{part}.parquet")
    assert len(TableStream(tmp_path, memory=10**7).read(0)) == 6_000
    assert len(TableStream(tmp_path, memory=10**5).read(0)) == 600


@pytest.fixture
def vast_machine(tmp_path, monkeypatch):
    """A petabyte is free, the process holds 100 bytes, and its cgroups lie in `tmp_path`."""
    used = SimpleNamespace(vms=100, data=100, rss=100)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: used)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**15))
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")


@linux_only
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_free_memory_heeds_ulimit(vast_machine, monkeypatch, kind):
    def rlimit(_, asked):
        return 1_000 if asked == getattr(resource, kind) else resource.RLIM_INFINITY, None

    monkeypatch.setattr(psutil.Process, "rlimit", rlimit)
    assert memory.free_memory() == 900


@linux_only
@pytest.mark.parametrize(
    ("own", "limited"),
    [
        ("0::/jobs/mine", "jobs/memory.max"),
        ("0::/", "memory.max"),
        ("3:cpu,cpuacct:/docker/1\n2:memory:/docker/1", "memory/memory.limit_in_bytes"),
    ],
    ids=["a parent group", "a container", "a container under version 1"],
)
def test_free_memory_heeds_cgroups(vast_machine, tmp_path, own, limited):
    (tmp_path / "jobs/mine").mkdir(parents=True)
    (tmp_path / "memory").mkdir()
    (tmp_path / "jobs/mine/memory.max").write_text("max\n")
    (tmp_path / "own").write_text(own + "\n")
    (tmp_path / limited).write_text("1000\n")
    assert memory.free_memory() == 900
