import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sevenfold
from sevenfold.recommend.columns import find_roles


@pytest.fixture(autouse=True)
def ratings(in_an_empty_folder):
    """Even users mostly pick even films and like them; odd users, odd films."""
    rng = np.random.default_rng(0)
    own = np.add.outer(np.arange(80), np.arange(40)) % 2 == 0
    users, films = np.nonzero(rng.random(own.shape) < np.where(own, 0.5, 0.1))
    stars = np.where(own[users, films], 4, 1) + rng.integers(2, size=len(users))
    table = pd.DataFrame({"time": 1, "Stars": stars, "movieId": films, "userId": users})
    table.to_csv("ratings.csv", index=False)
    titles = [f"={film} [bold]days" for film in range(40)]
    pd.DataFrame({"year": 1999, "Title": titles, "id": range(40)}).to_csv("films.csv", index=False)
    return table


def test_it_beats_the_naive_rules_and_names_the_titles(command):
    result = command("recommend", "ratings.csv", "--items", "films.csv", "-u", 3, "--json").json()
    assert result["columns"] == {"user": "userId", "item": "movieId", "rating": "Stars"}
    rmse, ndcg = result["held_out"]["rmse"], result["held_out"]["ndcg"]
    assert 0.5 < rmse["value"] < rmse["high"] < 0.7 < rmse["baseline"]  # 0.5 is the noise
    assert ndcg["low"] > ndcg["baseline"]
    for line in result["lists"][0]["items"][:5]:
        assert line["item"] % 2 == 1
        assert line["title"] == f"={line['item']} [bold]days"
    assert sorted(path.name for path in Path().iterdir()) == ["films.csv", "ratings.csv"]


def test_the_printout_has_the_rules_and_says_who_is_unknown(command):
    out = command("recommend", "ratings.csv", "--items", "films.csv", "-u", 3, "-u", "x").out
    for words in "the mean rating", "most popular", "For user 3", "User x has no", "[bold]days":
        assert words in out


def test_the_saved_model_serves_predict_show_and_more_lists(command, ratings):
    first = command("recommend", "ratings.csv", "-u", 3, "--out", "saved", "--json").json()
    assert json.loads(Path("saved/result.json").read_text()) == first
    assert command("recommend", "saved", "-u", 3, "--json").json()["lists"] == first["lists"]
    assert "--force" in command("recommend", "ratings.csv", "--out", "saved").refusal()
    Path("pairs.csv").write_text("MOVIEID,userId\n5,3\n005,3\n99,3\n")
    answers = command("predict", "saved", "pairs.csv").table()
    expected = sevenfold.load("saved/model.sevenfold").predict([(3, 5), (3, 5), (3, 99)])
    np.testing.assert_allclose(answers.prediction.astype(float), expected)
    assert answers.unusual.tolist() == ["", "", "unknown item"]
    assert f"{len(ratings):,}, from 1 to 5" in command("show", "saved").succeeded().out


def test_all_lists_are_written_with_titles_as_text(command):
    command("recommend", "ratings.csv", "--items", "films.csv", "--all", "-o", "all", "-n", 2)
    lists = pd.read_csv("all/recommendations.csv")
    assert lists.groupby("user")["rank"].agg(list).tolist() == [[1, 2]] * 80
    assert lists.title.str.startswith("'=").all()
    assert "--out" in command("recommend", "ratings.csv", "--all").refusal()


def test_ids_stay_as_typed_and_gaps_and_repeats_are_noted(command):
    rows = "aB,1.1,5\nAb,1.10,4\nAb,1.10,2\nNA,007,3\n,7,1\nAb,7,\n"
    Path("few.csv").write_text("user,item,rating\n" + rows)
    result = command("recommend", "few.csv", "-u", "Ab", "--json").json()
    assert (result["users"], result["items"], result["held_out"]) == (3, 3, None)
    assert {line["item"] for line in result["lists"][0]["items"]} == {"1.1", "007"}
    assert "Left out 2 rows" in result["notes"][0]
    assert "Merged 1 row" in result["notes"][1]


def test_whole_ids_are_the_same_with_a_decimal_point(command):
    Path("few.csv").write_text("user,item,rating\n1,7.0,5\n1.0,8,4\n2,7,3\n")
    result = command("recommend", "few.csv", "-u", 2, "--json").json()
    assert (result["users"], result["items"], result["lists"][0]["items"][0]["item"]) == (2, 2, 8)


def test_pairs_alone_are_taken_as_picks(command, ratings):
    ratings.drop(columns="Stars").to_csv("picks.csv", index=False)
    for arguments in ["picks.csv"], ["ratings.csv", "--rating-column", "none"]:
        scores = command("recommend", *arguments, "--json").json()["held_out"]
        assert scores["rmse"] is None
        assert scores["ndcg"]["value"] > scores["ndcg"]["baseline"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Book-Rating,ISBN,User-ID,Age", "User-ID,ISBN,Book-Rating"),
        ("movie title,movie,user rating,user,movie_id", "user,movie_id,user rating"),
        ("overall,reviewerName,reviewerID,asin", "reviewerID,asin,overall"),
        ("x0,x1,x2,x3", "x0,x1,x2"),
        ("date,Kunde,Artikel,Note", "Kunde,Artikel,Note"),
    ],
)
def test_columns_are_found_by_their_names(names, expected):
    found = find_roles(names.split(","), dict.fromkeys(["user", "item", "rating"]))
    assert ",".join(found.values()) == expected


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("user,item,rating\n1,1,5\n2,1,great\n", [], "'great' in column 'rating', row 3"),
        ("a,b,c,d\n1,1,5,1\n2,1,3,1\n", [], "--user-column"),
        ("user,item,rating\n1,1,5\n", ["--item-column", "iten"], "did you mean 'item'"),
        ("user,item,rating\n1,1,\n2,1,\n", [], "no ratings"),
        ("user,item,rating\n1,a,5\n", ["--items", "films.csv"], "none of the rated items"),
        ("user\n1\n2\n", [], "only one"),
    ],
)
def test_bad_input_gets_one_line(command, text, options, cause):
    Path("bad.csv").write_text(text)
    assert cause in command("recommend", "bad.csv", *options).refusal()
