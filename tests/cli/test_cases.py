"""Tables that other tools get wrong, through the commands with their default settings."""

from functools import cache

import pytest


@pytest.fixture(scope="module")
def fit(shared, command, tmp_path_factory):
    @cache
    def fit(name, *options):
        out = tmp_path_factory.mktemp("case")
        table = shared / "cases" / name
        result = command("fit", table, "--target", "y", "--out", out, "--json", *options).json()
        columns = {column["name"]: column for column in result["columns"]}
        return result | {
            "out": out,
            "columns": columns,
            "unused": {name for name, column in columns.items() if not column["used"]},
            "error": result["estimate"]["value"],
            "said": " ".join([result["verdict"], *result["notes"]]),
        }

    return fit


@pytest.fixture
def predict(fit, shared, command):
    return lambda name: command("predict", fit("clean.csv")["out"], shared / "cases" / name)


def test_the_reference(fit):
    assert fit("clean.csv")["error"] == pytest.approx(0.16, abs=0.06)


@pytest.mark.parametrize("name", ["semicolons_title.csv", "utf16_tabs.txt"])
def test_another_form_gives_exactly_the_reference(fit, name):
    for field in ("estimate", "leaderboard", "columns"):
        assert fit(name)[field] == fit("clean.csv")[field]


def test_label_spellings(fit):
    result = fit("label_spellings.csv")
    assert len(result["classes"]) == 2
    assert "spellings" in result["said"]
    assert "3 rows" in result["said"]


def test_gaps_in_numbers(fit):
    assert fit("gaps_in_numbers.csv")["columns"]["m1"]["type"] == "number"


def test_none_is_a_class(fit):
    result = fit("none_is_a_class.csv")
    assert "None" in result["classes"]
    assert result["rows_used"] == 120


def test_constant_columns(fit):
    result = fit("constant_columns.csv")
    assert result["unused"] == {"site", "blank"}
    assert None not in result["estimate"].values()
    assert ",," not in (result["out"] / "out_of_fold.csv").read_text()


def test_infinity(fit):
    (note,) = (note for note in fit("infinity.csv")["notes"] if "infinit" in note.lower())
    assert "'m2'" in note
    assert "row 19" in note


def test_one_row_class(fit):
    assert "class 'other' cannot be estimated from one row" in fit("one_row_class.csv")["said"]


def test_one_class(shared, command):
    refusal = command("fit", shared / "cases" / "one_class.csv", "--target", "y").refusal()
    assert "one value" in refusal


def test_counts(fit):
    assert "regression, because" in fit("counts.csv")["said"]
    assert fit("counts.csv", "--task", "classification")["task"] == "classification"


def test_row_number(fit):
    assert fit("row_number.csv")["unused"] == {"no"}
    assert fit("row_number.csv")["error"] > 0.38


def test_copied_target(fit):
    result = fit("copied_target.csv")
    assert "copy of the target" in result["columns"]["code"]["reason"]
    assert result["error"] == pytest.approx(0.16, abs=0.06)
    assert fit("copied_target.csv", "--keep", "code")["error"] < 0.03


def test_duplicates(fit):
    estimate = fit("duplicates.csv")["estimate"]
    assert estimate["value"] > 0.35
    assert estimate["high"] - estimate["low"] > 0.24


def test_repeat_visits(fit):
    result = fit("repeat_visits.csv")
    assert (result["validation"]["scheme"], result["validation"]["column"]) == ("groups", "patient")
    assert result["error"] > 0.35
    assert fit("repeat_visits.csv", "--group", "none")["validation"]["scheme"] == "folds"


def test_random_walk(fit):
    result = fit("random_walk.csv")
    assert (result["validation"]["scheme"], result["validation"]["column"]) == ("time", "day")
    assert "Nothing beats the naive rule" in result["said"]


def test_rare_positives(fit):
    said = fit("rare_positives.csv")["said"]
    assert "Nothing beats the naive rule" in said
    assert "'ill'" in said


def test_predict_shuffled(predict):
    shuffled, reference = predict("predict_shuffled.csv").table(), predict("clean.csv").table()
    assert shuffled.prediction.tolist() == reference.prediction[: len(shuffled)].tolist()
    assert set(shuffled.remark) == {"'=1+1"}


def test_predict_missing_column(predict):
    assert "m1" in predict("predict_missing_column.csv").refusal()


def test_predict_other_units(predict):
    assert predict("predict_other_units.csv").table().unusual.str.contains("m1").all()
