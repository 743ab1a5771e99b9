from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FOLDER = Path("table-anomalies-sevenfold")


def machines(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    load = rng.normal(50, 10, n_rows)
    return pd.DataFrame(
        {
            "when": pd.date_range(f"{2020 + seed}-01-01", periods=n_rows, freq="h"),
            "load": load.round(2),
            "<i>heat</i>": (load + rng.normal(size=n_rows)).round(2),
            "wait": rng.lognormal(size=n_rows).round(3),
            "site": rng.choice(["north", "south", "west"], n_rows, p=[0.7, 0.27, 0.03]),
            "version": 3,
        }
    )


def with_faults(table):
    table.loc[0, "wait"] = 9e4
    table.loc[1, ["load", "<i>heat</i>"]] = 40, 60
    table.loc[2, "site"] = "mars"
    return table


@pytest.fixture
def anomalies(command):
    def on_table(table, *options):
        table.to_csv("table.csv", index=False)
        return command("anomalies", "table.csv", *options)

    return on_table


def written():
    return pd.read_csv(FOLDER / "anomalies.csv", keep_default_na=False)


def test_flagged_rows_name_their_odd_columns(anomalies):
    result = anomalies(with_faults(machines()), "--json").json()
    rows = written()
    assert len(rows) == 600
    assert rows.flagged[:3].all()
    assert rows.flagged.sum() == result["flagged"] < 9
    named = [set(names.split("; ")) for names in rows.odd_columns[:3]]
    assert named == [{"wait"}, {"load", "<i>heat</i>"}, {"site"}]
    assert "does not fit the other columns" in rows.reason[1]
    assert {2, 3, 4} <= {each["row"] for each in result["anomalies"]}
    assert "<i>" not in (FOLDER / "report.html").read_text()


def test_normal_rows_judge_a_later_table_and_predict_agrees(anomalies, command):
    machines().to_csv("normal.csv", index=False)
    later = with_faults(machines(200, seed=1))
    later.loc[3, "version"] = 4
    later.loc[4, ["load", "site"]] = None
    later.loc[100:, "<i>heat</i>"] += 15
    assert "shifted" in anomalies(later, "--normal", "normal.csv").succeeded().out
    rows = written()
    assert rows.flagged[:5].tolist() == [True, True, True, True, False]
    assert (rows.flagged[5:100].sum() <= 2, rows.flagged[100:].all()) == (True, True)
    assert rows.reason[2] == "site is 'mars', never seen before"
    predicted = command("predict", FOLDER, "table.csv").table()
    assert predicted.prediction.tolist() == rows.flagged.astype(str).tolist()
    assert predicted.reason.tolist() == rows.reason.tolist()


def test_labels_set_the_threshold_and_are_no_input(anomalies):
    table = machines().assign(state=["broken"] * 150 + ["fine"] * 440 + [None] * 10)
    table.loc[:149, "<i>heat</i>"] += 10
    result = anomalies(table, "--labels", "STATE", "--json").json()
    assert (result["labels"]["anomaly_label"], result["labels"]["caught"]) == ("broken", 150)
    assert result["labels"]["held_out_f1"] > 0.98
    assert not result["columns"][-1]["used"]


def test_the_server_example(command, shared):
    train, validation = (shared / f"data/examples/servers_{n}.csv" for n in ("train", "validation"))
    options = "--normal", train, "--labels", "anomaly", "--json"
    result = command("anomalies", validation, *options).json()
    assert (result["flagged"], result["f1"]) == (7, 0.875)


def test_a_table_of_categories_alone(anomalies):
    result = anomalies(with_faults(machines())[["site", "version"]], "--json").json()
    assert [each["row"] for each in result["anomalies"]] == [4]


def test_bad_requests_are_refused(anomalies):
    table = machines(60)
    table.to_csv("normal.csv", index=False)
    assert "must have two values" in anomalies(table, "--labels", "load").refusal()
    assert "too few rows" in anomalies(table[:5]).refusal()
    assert "false-alarm rate" in anomalies(table, "--false-alarm-rate", 5).refusal()
    lacking = table.drop(columns="wait")
    assert "lacks the column 'wait'" in anomalies(lacking, "--normal", "normal.csv").refusal()
    assert not FOLDER.exists()
