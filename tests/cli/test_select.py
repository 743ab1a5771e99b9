from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sevenfold.auto.selection import study as selecting


def numbers(n_rows, n_columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rows, n_columns)).round(3)
    return pd.DataFrame(values).add_prefix("c")


@pytest.fixture
def select(command):
    def run(table, *options):
        table.to_csv("table.csv", index=False)
        return command("select", "table.csv", "-t", "y", "-o", "out", "--json", *options)

    return run


def test_noise_gets_an_error_of_one_half(select, command):
    result = select(numbers(60, 2000).assign(y=np.random.default_rng(1).permutation(60) % 2)).json()
    assert result["estimate"]["value"] == pytest.approx(0.5, abs=0.1)
    assert result["estimate"]["apparent"] < 0.1
    assert (result["selected"], result["beats_baseline"]) == ([], False)
    assert set(command("predict", "out", "table.csv").table().probability_1) == {"0.5"}


def test_a_pair_with_no_linear_trace_is_found_and_predicts(select, command):
    table = numbers(900, 12)
    table["y"] = np.where(table.c3 * table.c7 > 0, "same", "other")
    result = select(table[:300]).json()
    assert (sorted(result["selected"]), result["model"]) == (["c3", "c7"], "trees")
    assert result["stability"]["c3"] == result["stability"]["c7"] == 1
    table[300:][["c7", "c3"]].to_csv("new.csv", index=False)
    predicted = command("predict", "out", "new.csv").table().prediction
    assert np.mean(predicted != table.y[300:].to_numpy()) < result["estimate"]["high"] < 0.15
    table[300:].to_csv("labelled.csv", index=False)
    measured = command("evaluate", "out", "labelled.csv", "--json").json()["estimate"]["value"]
    assert measured == pytest.approx(np.mean(predicted != table.y[300:].to_numpy()))


def test_whole_columns_are_selected_and_every_row_is_written(select, command):
    rng, table = np.random.default_rng(1), numbers(150, 4)
    table.insert(0, "name", [f"=row {at}" for at in range(150)])
    table["<b>town"] = rng.choice(["007", "008", "009", "010"], 150)
    effect = table["<b>town"].map({"007": 0, "008": 4, "009": -4, "010": 1})
    table["y"] = (effect + 2 * table.c2 + 0.5 * rng.normal(size=150)).round(3).mask(table.index < 3)
    result = select(table).json()
    assert result["selected"] == ["<b>town", "c2"]
    assert result["estimate"]["low"] < 0.5 < result["estimate"]["high"]
    assert [point["size"] for point in result["curve"]] == [1, 2, 3, 4, 5]
    written = pd.read_csv("out/selected.csv", dtype=str)
    assert list(written) == ["name", "c2", "<b>town", "y"]
    assert written["<b>town"].tolist() == table["<b>town"].tolist()
    assert written.name[0] == "'=row 0"
    report = Path("out/report.html").read_text()
    assert "&lt;b&gt;town" in report
    assert "<b>" not in report
    assert command("show", "out", "--json").json()["needs"] == ["c2", "<b>town"]


@pytest.mark.parametrize("method", ["exhaustive", "genetic"])
def test_a_method_and_a_size_can_be_given(select, method):
    table = numbers(120, 8).assign(y=np.arange(120) % 2).sample(frac=1, random_state=0)
    table["c5"] = table.c1 + 0.03 * (table.c5 + 4 * table.y)
    result = select(table, "--method", method, "--size", 2, "--model", "linear").json()
    assert (sorted(result["selected"]), result["method"]) == (["c1", "c5"], method)


def test_repeated_subjects_do_not_make_noise_look_useful(select):
    subjects = np.repeat(np.arange(30), 5)
    table = numbers(30, 6).iloc[subjects].reset_index(drop=True) + numbers(150, 6, seed=1) / 50
    result = select(
        table.assign(who=[f"p{at}" for at in subjects], y=subjects % 2), "--group", "who"
    )
    assert result.json()["validation"]["scheme"] == "groups"
    assert result.json()["estimate"]["value"] > 0.35


def test_a_long_table_is_tested_on_rows_kept_apart(select, monkeypatch):
    monkeypatch.setattr(selecting, "_STUDY_ROWS", (300, 300))
    table = numbers(2000, 5)
    result = select(table.assign(y=3 * table.c1 + table.pop("c4")), "--model", "linear").json()
    assert result["selected"] == ["c1"]
    assert result["estimate"]["low"] < 1 < result["estimate"]["high"]
    assert "400 rows kept apart" in result["validation"]["description"]


def test_the_result_does_not_depend_on_the_cores(select, patients):
    assert select(patients(), "-j", 1).json() == select(patients(), "-j", 2, "--force").json()


def test_the_screen_names_the_columns(command, patients):
    patients().to_csv("table.csv", index=False)
    assert "Selected 1 of 3 columns: fever." in command("select", "table.csv", "-t", "y").out


def test_bad_requests_are_refused(select, patients):
    assert "only 3 of the columns" in select(patients(), "--size", 4).refusal()
    assert "'best' is not one of" in select(patients(), "--method", "best").refusal()
