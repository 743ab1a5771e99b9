import errno
import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sevenfold
from sevenfold.cli.fit import FILES


@pytest.fixture
def table(patients):
    patients().to_csv("table.csv", index=False)
    return "table.csv"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_result_holds_the_documented_fields(results):
    assert set(contents(results)) == set(FILES)
    result = json.loads((results / "result.json").read_text())
    estimate = result["estimate"]
    assert (result["task"], result["target"], result["metric"]) == ("classification", "y", "error")
    assert result["rows_used"] == 120
    assert estimate["low"] < 0.105 < estimate["high"] < result["baseline"]
    assert estimate["value"] == sevenfold.load(results / "model.sevenfold").estimate_.value
    assert (result["validation"]["scheme"], result["validation"]["column"]) == ("folds", None)
    assert result["columns"][2] == {"name": "ward", "type": "category", "used": True, "reason": ""}
    assert next(iter(result["importance"])) == "fever"


def test_out_of_fold_rows_are_numbered_as_in_a_spreadsheet(results, patients):
    held_out = pd.read_csv(results / "out_of_fold.csv")
    assert held_out.truth.tolist() == patients().y[held_out.row - 2].tolist()
    np.testing.assert_allclose(held_out.probability_ill + held_out.probability_well, 1, atol=1e-5)


def test_json_is_all_that_is_printed_and_equals_the_file(quick_fit, table):
    outcome = quick_fit(table, "--json")
    assert outcome.json() == json.loads(Path("table-sevenfold/result.json").read_text())


def test_the_summary_fits_one_screen(quick_fit, table):
    lines = quick_fit(table).succeeded().out.splitlines()
    assert sum(1 + len(line) // 81 for line in lines) <= 24
    assert any(line.startswith("On new rows, expect about") for line in lines)


def test_noise_is_said_to_beat_nothing(quick_fit, patients):
    patients().drop(columns="fever").to_csv("noise.csv", index=False)
    assert "Nothing beats the naive rule" in quick_fit("noise.csv").succeeded().out


def test_names_stay_text_in_the_terminal(quick_fit, patients):
    name = "[/bold]:smile:\x1b[2J"
    patients().rename(columns={"fever": name}).to_csv("odd.csv", index=False)
    printed = quick_fit("odd.csv").succeeded().out
    assert "[/bold]:smile:\\x1b[2J" in printed
    assert "\x1b" not in printed


def test_earlier_results_are_refused_before_the_table_is_read(quick_fit, results):
    assert "--force" in quick_fit("missing.csv", "--out", results).refusal()


def test_force_replaces_our_files_and_no_others(quick_fit, table):
    Path("out").mkdir()
    for name in ("result.json", "mine.txt"):
        Path("out", name).write_text("earlier")
    quick_fit(table, "--out", "out", "--force").succeeded()
    assert [name for name, content in contents("out").items() if content == b"earlier"] == [
        "mine.txt"
    ]


def test_the_input_is_never_replaced(quick_fit, table):
    shutil.copy(table, "out_of_fold.csv")
    assert "is an input" in quick_fit("out_of_fold.csv", "--out", ".", "--force").refusal()


def test_a_full_disk_leaves_the_earlier_set_whole(quick_fit, table, results, monkeypatch):
    shutil.copytree(results, "out")
    room = [False, True, True, True]

    def fsync(descriptor):
        if not room.pop():
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert "No space" in quick_fit(table, "--out", "out", "--force", "--seed", 1).refusal()
    assert contents("out") == contents(results)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "empty"),
        ("x,y\n", "row"),
        ("x,y\n1,a\n2,b\n", "too few rows"),
        ("x,y\n" + "".join(f"{row}.5,a\n" for row in range(20)), "one value"),
        ("x,z\n1,2\n", "no column 'y'"),
    ],
)
def test_a_bad_table_leaves_earlier_results_alone(quick_fit, results, text, named):
    shutil.copytree(results, "out")
    Path("bad.csv").write_text(text)
    assert named in quick_fit("bad.csv", "--out", "out", "--force").refusal()
    assert contents("out") == contents(results)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--ignore", "fevr"], "did you mean 'fever'"),
        (["--metric", "luck"], "balanced_error"),
        (["--task", "classification", "--metric", "mae"], "--metric mae is for regression"),
        (["--task", "regression", "--reject", "0.8"], "is for classification"),
        (["--cost", "ill=5"], "TRUE:PREDICTED=NUMBER"),
        (["--cost", "ill:well=much"], "TRUE:PREDICTED=NUMBER"),
        (["--cost", "ill:dead=5"], "dead"),
        (["--prior", "ill=0.2", "--prior", "ill=0.3"], "twice"),
        (["--family", "magic"], "magic"),
        (["--jobs", "0"], "jobs"),
        (["--out", "table.csv"], "not a folder"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(quick_fit, table, options, named):
    assert named in quick_fit(table, *options).refusal()
    assert [path.name for path in Path().iterdir()] == [table]


def test_costs_reach_the_saved_model_even_if_classes_hold_colons(command, quick_fit, patients):
    patients().replace({"y": {"ill": "a:1", "well": "b:2"}}).to_csv("table.csv", index=False)
    assert quick_fit("table.csv", "--cost", "a:1:b:2=20", "--json").json()["metric"] == "cost"
    answers = command("predict", "table-sevenfold", "table.csv").table()
    doubtful = answers["probability_a:1"].astype(float).between(0.1, 0.5)
    assert set(answers.prediction[doubtful]) == {"a:1"}


@pytest.mark.parametrize("labels", [("ill", "well"), (True, False), (1, -1)])
def test_rejected_rows_get_no_answer(command, quick_fit, patients, labels):
    patients().assign(y=lambda rows: np.where(rows.y == "ill", *labels)).to_csv(
        "t.csv", index=False
    )
    assert quick_fit("t.csv", "--reject", 0.9, "--json").json()["rejected"] > 0.1
    answers = command("predict", "t-sevenfold", "t.csv").table()
    sure = answers.filter(like="probability").astype(float).max(axis=1) >= 0.9
    assert set(answers.prediction[sure]) == {str(label) for label in labels}
    assert set(answers.prediction[~sure]) == {"don't know"}


@pytest.mark.parametrize("metric", ["balanced-error", "log_loss", "AUC", "f1"])
def test_each_metric_is_reported_as_a_loss(quick_fit, table, metric):
    result = quick_fit(table, "--metric", metric, "--json").json()
    assert result["metric"] == metric.lower().replace("-", "_")
    assert 0 < result["estimate"]["value"] < result["baseline"]


def test_a_metric_for_numbers_chooses_regression(quick_fit, patients):
    patients().assign(y=lambda rows: rows.fever.round().clip(37, 39)).to_csv("t.csv", index=False)
    assert quick_fit("t.csv", "--metric", "mae", "--json").json()["task"] == "regression"


def test_one_seed_gives_the_same_files_whatever_the_cores(quick_fit, table):
    for jobs in (1, 2):
        quick_fit(table, "--jobs", jobs, "--out", jobs).succeeded()
    for name in FILES:
        assert contents("1")[name] == contents("2")[name]


def test_ctrl_c_during_the_report_loses_nothing(table, quick_fit, monkeypatch):
    diagnose = sevenfold.AutoClassifier.diagnose

    def interrupted(model):
        signal.raise_signal(signal.SIGINT)
        return diagnose(model)

    monkeypatch.setattr(sevenfold.AutoClassifier, "diagnose", interrupted)
    quick_fit(table).succeeded()
    assert {path.name for path in Path("table-sevenfold").iterdir()} == set(FILES)


@pytest.mark.parametrize("option", ["--ignore", "--keep", "--group", "--time"])
def test_the_target_cannot_take_another_role(table, quick_fit, option):
    assert f"'y' is the target, so {option} cannot" in quick_fit(table, option, "Y").refusal()


def test_another_command_never_replaces_the_model(table, quick_fit, command):
    quick_fit(table).succeeded()
    before = {path: path.read_bytes() for path in Path("table-sevenfold").iterdir()}
    command("anomalies", table, "--force").succeeded()
    assert {path: path.read_bytes() for path in Path("table-sevenfold").iterdir()} == before
