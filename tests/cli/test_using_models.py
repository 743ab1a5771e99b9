"""`predict`, `evaluate` and `show`."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sevenfold
import sevenfold.tables

ADDED = ["prediction", "probability_ill", "probability_well", "unusual"]


def saved(frame, name="new.csv"):
    frame.to_csv(name, index=False)
    return name


@pytest.fixture
def small_chunks(monkeypatch):
    read_chunks = sevenfold.tables.read_chunks
    monkeypatch.setattr(sevenfold.tables, "read_chunks", partial(read_chunks, rows=7))


def test_every_cell_is_kept_as_typed_and_answers_equal_the_library(command, results, patients):
    rows = patients(30, seed=1)[["ward", "noise", "fever"]].assign(code="007", debt="-1.50")
    answers = command("predict", results / "model.sevenfold", saved(rows)).table()
    assert list(answers) == [*rows, *ADDED]
    assert answers[list(rows)].to_dict("list") == rows.astype(str).to_dict("list")
    model = sevenfold.load(results / "model.sevenfold")
    assert answers.prediction.tolist() == model.predict(rows).tolist()
    np.testing.assert_allclose(answers[ADDED[1:3]].astype(float), model.predict_proba(rows))


def test_chunks_change_nothing(command, results, patients, request):
    whole = command("predict", results, saved(patients(30))).table()
    request.getfixturevalue("small_chunks")
    pieces = command("predict", results, "new.csv").table()
    pd.testing.assert_frame_equal(pieces.drop(columns=ADDED[1:3]), whole.drop(columns=ADDED[1:3]))
    np.testing.assert_allclose(
        pieces[ADDED[1]].astype(float), whole[ADDED[1]].astype(float), atol=1e-6
    )


def test_regression_gives_a_range_and_negative_numbers(command, regression_results, patients):
    rows = patients(200, seed=2).drop(columns="y")
    answers = command("predict", regression_results, saved(rows)).table()
    low, high = answers.low.astype(float), answers.high.astype(float)
    truth = -3 * rows.fever + np.random.default_rng(3).normal(size=200)
    assert 0.88 < truth.between(low, high).mean() < 1
    assert (high < 0).all()


def test_formulas_stay_text(command, results, patients):
    answers = command("predict", results, saved(patients(2).assign(remark="=1+1"))).table()
    assert answers.remark.tolist() == ["'=1+1"] * 2


def test_added_columns_give_way_to_those_of_the_input(command, results, patients):
    outcome = command("predict", results, saved(patients(3).assign(prediction="mine")))
    assert list(outcome.table())[-4:] == [f"{name}_2" for name in ADDED]
    assert outcome.table().prediction.tolist() == ["mine"] * 3
    assert "end in _2" in outcome.err


def test_unusual_rows_are_marked_and_counted(command, results, patients):
    rows = patients(4)
    rows.loc[1, "fever"], rows.loc[3, "ward"] = 101.3, "east"
    outcome = command("predict", results, saved(rows))
    marks = outcome.table().unusual
    assert (marks[0], "fever" in marks[1], marks[2], "east" in marks[3]) == ("", True, "", True)
    assert "2 of 4 rows" in outcome.err


def test_json_holds_the_rows_or_where_they_went(command, results, patients, small_chunks):
    rows = command("predict", results, saved(patients(9)), "--json").json()["predictions"]
    assert [list(row) for row in rows] == [[*patients(), *ADDED]] * 9
    written = command("predict", results, "new.csv", "--json", "--out", "a/b.csv").json()
    assert written == {"rows": 9, "unusual_rows": 0, "out": "a/b.csv"}
    assert pd.read_csv("a/b.csv").prediction.tolist() == [row["prediction"] for row in rows]


def test_output_replaces_only_with_force_and_never_an_input(command, results, patients):
    predict = partial(command, "predict", results, saved(patients(3)), "--out")
    Path("out.csv").write_text("earlier")
    assert "--force" in predict("out.csv").refusal()
    assert "is an input" in predict("new.csv", "--force").refusal()
    assert "is an input" in predict(results / "model.sevenfold", "--force").refusal()
    predict("out.csv", "--force").succeeded()
    assert len(pd.read_csv("out.csv")) == 3


def test_a_missing_column_is_named_and_the_earlier_output_stays(command, results, patients):
    Path("out.csv").write_text("earlier")
    table = saved(patients(3).drop(columns="fever"))
    assert "fever" in command("predict", results, table, "--out", "out.csv", "--force").refusal()
    assert {path.name for path in Path().iterdir()} == {"out.csv", table}
    assert Path("out.csv").read_text() == "earlier"


def test_a_forecast_continues_its_series(command, quick_fit, results, small_chunks):
    noise = np.random.default_rng(0).normal(size=153)
    wave = 10 * np.sin(np.arange(153) / 2) + 0.1 * noise
    series = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=153), "y": wave.round(2)})
    quick_fit(saved(series[:150]), "--time", "day", "--lags", 3, "--out", "wave").succeeded()
    future = command("predict", "wave", "new.csv", "--steps", 3).table()[150:]
    assert future.day.tolist() == series.day[150:].astype(str).tolist()
    np.testing.assert_allclose(future.prediction.astype(float), wave[150:], atol=1.5)
    assert "--lags" in command("predict", results, "new.csv", "--steps", 1).refusal()


def test_evaluate_counts_the_errors(command, results, patients, small_chunks):
    rows = patients(200, seed=5)
    wrong = (command("predict", results, saved(rows)).table().prediction != rows.y).mean()
    result = command("evaluate", results, "new.csv", "--json").json()
    assert result["estimate"]["low"] < wrong < result["estimate"]["high"]
    assert result["estimate"]["value"] == pytest.approx(wrong)
    assert (
        result["promised"]["value"]
        == command("show", results, "--json").json()["estimate"]["value"]
    )
    assert "agrees" in command("evaluate", results, "new.csv").succeeded().out


def test_evaluate_says_when_the_promise_is_broken(command, regression_results, patients):
    rows = patients(100, seed=6).assign(truth=lambda rows: 5 - 3 * rows.fever).drop(columns="y")
    assert "no column 'y'" in command("evaluate", regression_results, saved(rows)).refusal()
    printed = command("evaluate", regression_results, "new.csv", "--target", "truth").succeeded()
    assert "clearly worse" in printed.out


def test_show_lists_the_needed_columns(command, results):
    assert command("show", results, "--json").json()["needs"] == ["fever", "noise", "ward"]
    assert "north" in command("show", results).succeeded().out


@pytest.mark.parametrize("name", ["predict", "evaluate", "show"])
def test_a_damaged_model_is_one_line(command, results, name):
    Path("cut").write_bytes((results / "model.sevenfold").read_bytes()[:-9])
    table = [] if name == "show" else [results.parent / "table.csv"]
    assert "cut short" in command(name, "cut", *table).refusal()


def test_a_plain_estimator_takes_its_columns_by_name(command, patients):
    rows = patients()
    model = sevenfold.LinearDiscriminantAnalysis().fit(rows[["noise", "fever"]], rows.y)
    sevenfold.save(model, "model")
    expected = model.predict(rows[["noise", "fever"]])
    assert command("predict", "model", saved(rows)).table().prediction.tolist() == list(expected)
    result = command("evaluate", "model", "new.csv", "--target", "y", "--json").json()
    assert result["estimate"]["value"] == pytest.approx(np.mean(expected != rows.y))
    assert "--target" in command("evaluate", "model", "new.csv").refusal()
    assert "noise and fever" in command("show", "model").succeeded().out
    for cell, cause in [("", "a gap in row 4"), ("hot", "'hot'")]:
        rows["fever"] = rows.fever.astype(str).mask(rows.index == 2, cell)
        assert cause in command("predict", "model", saved(rows)).refusal()


def test_a_plain_estimator_without_names_takes_them_by_position(command, patients):
    numbers = patients()[["fever", "noise"]]
    model = sevenfold.KMeans(2, random_state=0).fit(numbers.to_numpy())
    sevenfold.save(model, "model")
    answers = command("predict", "model", saved(numbers)).table()
    assert answers.prediction.astype(int).tolist() == model.labels_.tolist()
    assert "exactly its 2 columns" in command("predict", "model", saved(patients())).refusal()


def test_an_unfitted_model_can_be_shown_but_not_used(command, patients):
    sevenfold.save(sevenfold.KMeans(2), "model")
    assert command("show", "model", "--json").json()["fitted"] is False
    assert "before it was fitted" in command("predict", "model", saved(patients())).refusal()


def test_a_model_may_answer_and_describe_itself(command, patients, monkeypatch):
    def answer_columns(self, rows):
        return {"shout": rows.ward.str.upper().to_numpy()}

    monkeypatch.setattr(sevenfold.KMeans, "answer_columns", answer_columns, raising=False)
    monkeypatch.setattr(sevenfold.KMeans, "describe", lambda self: {"Mood": "calm"}, raising=False)
    sevenfold.save(sevenfold.KMeans(2).fit(np.eye(3)), "model")
    assert set(command("predict", "model", saved(patients())).table().shout) == {"NORTH", "SOUTH"}
    assert "Mood  calm" in command("show", "model").succeeded().out
    assert "no target" in command("evaluate", "model", "new.csv").refusal()


def test_dates_as_classes_are_evaluated_in_any_spelling(command, quick_fit, patients):
    table = patients()
    ill = table["y"] == "ill"
    quick_fit(saved(table.assign(y=np.where(ill, "2024-01-31", "2024-02-29"))), "-o", "m")
    respelled = saved(table.assign(y=np.where(ill, "31 Jan 2024", "29 Feb 2024")))
    assert command("evaluate", "m", respelled, "--json").json()["estimate"]["value"] < 0.2
    assert set(command("predict", "m", respelled).table()["prediction"]) == {
        "2024-01-31",
        "2024-02-29",
    }
    many = saved(table.assign(y=pd.date_range("2020-01-01", periods=60).repeat(2)))
    assert "holds dates" in quick_fit(many).refusal()


def test_evaluate_leaves_out_an_unlabelled_row_of_sums(command, regression_results):
    table = pd.read_csv(regression_results.parent / "table.csv")
    summed = pd.concat([table, table.sum(numeric_only=True).to_frame().T])
    result = command("evaluate", regression_results, saved(summed), "--json").json()
    assert result["rows_used"] == len(table)
    assert "row 122" in result["notes"][0]


def test_evaluate_matches_one_with_true_and_refuses_other_classes(command, quick_fit, patients):
    table = patients()
    ill = table["y"] == "ill"
    quick_fit(saved(table.assign(y=ill)), "-o", "m").succeeded()
    as_numbers = command("evaluate", "m", saved(table.assign(y=ill.astype(int))), "--json")
    assert as_numbers.json()["estimate"]["value"] < 0.2
    assert "classes are 'False', 'True'" in command("evaluate", "m", saved(table)).refusal()


def test_a_column_that_lost_its_values_is_named(command, results, patients):
    patients().assign(fever=np.nan).to_csv("new.csv", index=False)
    assert "No row has a value of fever" in command("predict", results, "new.csv").succeeded().err
    patients().assign(fever=[np.nan] * 119 + [38]).to_csv("new.csv", index=False)
    assert command("predict", results, "new.csv").succeeded().err == ""
