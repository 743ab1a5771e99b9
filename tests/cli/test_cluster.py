import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FOLDER = Path("table-cluster-sevenfold")


def customers(n_rows=150, seed=0):
    rng, kind = np.random.default_rng(seed), np.arange(n_rows) % 6 // 2 * (np.arange(n_rows) > 20)
    table = pd.DataFrame(
        {
            "code": [f"{row:06d}" for row in range(n_rows)],
            "<b>age</b>": (30 + 30 * (kind == 1) + 2 * rng.normal(size=n_rows)).round(1),
            "spent": (5e4 + 4e4 * (kind == 2) + 3e3 * rng.normal(size=n_rows)).round(2),
            "plan": np.where(kind == 2, "=gold", "basic"),
            "country": "NZ",
        }
    )
    return table, kind


@pytest.fixture
def cluster(command):
    def on_table(table, *options):
        table.to_csv("table.csv", index=False)
        return command("cluster", "table.csv", *options)

    return on_table


@pytest.mark.parametrize("method", ["kmeans", "mixture", "hierarchical", "spectral"])
def test_each_method_finds_the_groups_and_places_new_rows(cluster, command, method):
    (table, kind), (new, new_kind) = customers(), customers(seed=1)
    result = cluster(table, "--method", method, "--json").json()
    assert (result["n_clusters"], result["has_clusters"], result["warnings"]) == (3, True, [])
    rows = pd.read_csv(FOLDER / "clusters.csv", dtype=str)
    assert rows.code.tolist() == table.code.tolist()
    number_of = dict(zip(kind, rows.cluster, strict=True))
    assert rows.cluster.tolist() == [number_of[each] for each in kind]
    assert number_of[0] == "1"  # the largest
    new.iloc[:, ::-1].to_csv("new.csv", index=False)
    predicted = command("predict", FOLDER, "new.csv").table().prediction
    assert predicted.tolist() == [number_of[each] for each in new_kind]


def test_the_results_use_the_tables_own_words_and_keep_them_text(cluster, command):
    assert "high <b>age</b> (60" in cluster(customers()[0]).succeeded().out
    result = json.loads((FOLDER / "result.json").read_text())
    assert [column["name"] for column in result["columns"] if not column["used"]] == [
        "code",
        "country",
    ]
    assert any("plan = =gold (100% against 0%)" in each["summary"] for each in result["clusters"])
    page = (FOLDER / "report.html").read_text()
    assert (page.count("<svg"), "<b>" in page) == (3, False)
    assert ",'=gold," in (FOLDER / "clusters.csv").read_text()
    assert command("show", FOLDER, "--json").json()["needs"] == ["<b>age</b>", "spent", "plan"]
    assert "--force" in cluster(customers()[0]).refusal()


def test_noise_is_called_noise_also_when_it_is_sliced(command, monkeypatch):
    text = pd.DataFrame(np.random.default_rng(0).normal(size=(99, 3)), columns=list("abc")).to_csv()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    result = command("cluster", "-", "--k", 4, "--json").json()
    assert (result["n_clusters"], result["suggested"]) == (4, 1)
    assert "no real clusters" in result["verdict"]
    assert len(pd.read_csv(FOLDER / "clusters.csv")) == 99


def test_a_long_table_is_summarised_for_the_dendrogram_and_cut_by_level(cluster):
    result = cluster(customers(5_100)[0], "--level", 10, "--json").json()
    assert (result["method"], result["n_clusters"]) == ("hierarchical", 3)
    assert "summarised by k-means" in (FOLDER / "report.html").read_text()


def test_a_row_of_gaps_does_not_shift_the_answers(command):
    table, kind = customers()
    lines = table.iloc[:, 1:3].to_csv(index=False).splitlines()
    Path("table.csv").write_text("\n".join([*lines[:5], "NA,NA", *lines[5:]]))
    command("cluster", "table.csv").succeeded()
    rows = pd.read_csv(FOLDER / "clusters.csv", dtype=str, keep_default_na=False)
    assert rows.spent[4] == "NA"
    assert set(zip(kind, rows.cluster.drop(4), strict=True)) == {(0, "1"), (1, "3"), (2, "2")}


def test_impossible_requests_are_refused(cluster):
    repeated = pd.DataFrame({"a": [1.5, 2.5] * 10, "b": 3})
    assert "only 2 distinct rows" in cluster(repeated, "--clusters", 3).refusal()
    assert "no column is left" in cluster(repeated, "--ignore", "a").refusal()
    assert "--level" in cluster(repeated, "--level", 1, "--k", 2).refusal()
    assert not FOLDER.exists()
