"""`sevenfold recommend`: top-N lists from a table of ratings, with held-out scores."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sevenfold.cli import options
from sevenfold.cli.results import MODEL_FILE, ResultFolder, check_output, to_json
from sevenfold.core.errors import InputError
from sevenfold.core.wording import counted
from sevenfold.report.text import number, shorten

RESULT_FILE, LISTS_FILE = "result.json", "recommendations.csv"

_LONGEST_TITLE = 70

Ratings = Annotated[
    str,
    Argument(
        metavar="RATINGS", help="A table of user, item and rating; or a model that --out saved."
    ),
]
Items = Annotated[
    str | None, Option("--items", metavar="FILE", help="A table with the items' titles.")
]
Users = Annotated[
    list[str] | None, Option("--user", "-u", metavar="ID", help="Whose list to print. Repeatable.")
]
Top = Annotated[int, Option("--top", "-n", metavar="N", min=1, max=10_000, help="Items in a list.")]
Everyone = Annotated[bool, Option("--all", help=f"Write every user's list to {LISTS_FILE}.")]
Out = Annotated[
    Path | None, Option("--out", "-o", metavar="DIR", help="Save the model and the lists here.")
]
UserColumn = Annotated[str | None, Option(metavar="COL", help="The column of users.")]
ItemColumn = Annotated[str | None, Option(metavar="COL", help="The column of items.")]
RatingColumn = Annotated[
    str | None, Option(metavar="COL|none", help="The column of ratings; none for purchases.")
]
TitleColumn = Annotated[str | None, Option(metavar="COL", help="The titles' column in --items.")]


def recommend(
    ratings: Ratings,
    items: Items = None,
    user: Users = None,
    top: Top = 10,
    out: Out = None,
    everyone: Everyone = False,
    user_column: UserColumn = None,
    item_column: ItemColumn = None,
    rating_column: RatingColumn = None,
    title_column: TitleColumn = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Recommend items from a table of ratings.

    Prints top-N lists, and the scores on held-out ratings beside those of the mean and popularity
    rules. Columns are found by their names. With --out, it saves a model that predict applies to
    pairs of user and item.
    """
    is_saved = (Path(ratings) / MODEL_FILE).is_file() or ratings.endswith(".sevenfold")
    if everyone and not out:
        raise InputError("--all needs --out DIR for the file of lists")
    names = [LISTS_FILE] if is_saved else [LISTS_FILE, MODEL_FILE, RESULT_FILE]
    folder = ResultFolder(ratings, out, names, force=force) if out else None
    if out and items:
        check_output(out / LISTS_FILE, inputs=[items], force=force)

    from sevenfold.cli import terminal

    with terminal.working("Reading the ratings") as advance:
        from sevenfold.cli.models import joined
        from sevenfold.cli.rating_files import read_ratings, read_titles
        from sevenfold.store.model_file import to_bytes
        from sevenfold.tables import read_chunks

        described = joined(read_chunks(items, encoding=encoding)) if items else None
        result: dict[str, Any]
        if is_saved:
            model, result = _load(Path(ratings), jobs), {"notes": []}
        else:
            table = read_ratings(
                read_chunks(
                    ratings, sheet=sheet, encoding=encoding, separator=separator, decimal=decimal
                ),
                {"user": user_column, "item": item_column, "rating": rating_column},
            )
            advance("Training and testing", 0, None)
            model, result = _train(table, top, seed, jobs)
        titles = None
        if described is not None:
            known_as = getattr(model, "feature_names_in_", ["user", "item"])[1]
            titles = read_titles(described, model.ratings_.items, known_as, title_column)
        asked: list[Any] = user or [None]
        places = model.ratings_.users.find_typed(asked).tolist()
        lists = [_list(model, place, top, titles) for place in places]
        result["lists"] = [
            entry if entry["known"] else entry | {"user": name}
            for entry, name in zip(lists, asked, strict=True)
        ]
        if folder:
            written = _every_list(model, top, titles, advance) if everyone else result["lists"]
            files: dict[str, str | bytes | bytearray] = {LISTS_FILE: _as_csv(written)}
            if not is_saved:
                files |= {MODEL_FILE: to_bytes(model), RESULT_FILE: to_json(result)}
            folder.write(files)
    if as_json:
        print(to_json(result), end="")
    else:
        _print(result, top, model.ratings_.is_varied, out)


def _load(path: Path, jobs: int | None) -> Any:
    from sevenfold.cli.models import load_fitted

    model = load_fitted(path, jobs)
    if not hasattr(model, "recommend"):
        raise InputError(f"{path} holds a {type(model).__name__}, which is not a recommender")
    return model


def _train(table: Any, top: int, seed: int, jobs: int | None) -> tuple[Any, dict[str, Any]]:
    """The model of all the ratings, and the figures of one that saw four fifths of them."""
    from sevenfold.recommend import CollaborativeRecommender, held_out_scores
    from sevenfold.recommend.scoring import FEWEST_PAIRS

    model = CollaborativeRecommender(random_state=seed, n_jobs=jobs).fit(table.pairs, table.ratings)
    values, notes, scores = model.ratings_.values, table.notes, None
    if repeats := len(table.pairs) - len(values):
        notes.append(f"Merged {counted(repeats, 'row')} with another of the same user and item.")
    if len(values) < FEWEST_PAIRS:
        notes.append(f"Fewer than {FEWEST_PAIRS} ratings are too few for a test.")
    else:
        scores = held_out_scores(model, table.pairs, table.ratings, n=top, random_state=seed)
        if not model.ratings_.is_varied:
            scores["rmse"] = None
    sizes = {"ratings": len(values), "users": len(model.users_), "items": len(model.items_)}
    return model, {"columns": table.columns, **sizes, "held_out": scores, "notes": notes}


def _list(model: Any, place: int, top: int, titles: Any) -> dict[str, Any]:
    """The list of the user at this position, with titles and predicted ratings."""
    best, expected = model.list_at(place, top)
    entries = [
        {"item": item, "title": titles[at] if titles is not None else "", "prediction": rating}
        for at, item, rating in zip(best, model.items_[best].tolist(), expected, strict=True)
    ]
    return {
        "user": model.users_[place] if place >= 0 else None,
        "known": place >= 0,
        "rated": len(model.ratings_.rated_by(place)),
        "items": entries,
    }


def _every_list(model: Any, top: int, titles: Any, advance: Any) -> Iterator[dict[str, Any]]:
    for place in range(len(model.users_)):
        advance("Drawing up the lists", place, len(model.users_))
        yield _list(model, place, top, titles)


def _as_csv(lists: Any) -> str:
    import pandas as pd

    from sevenfold.tables import write_csv

    rows = [
        (entry["user"], rank, *line.values())
        for entry in lists
        for rank, line in enumerate(entry["items"], 1)
    ]
    text = io.StringIO(newline="")
    write_csv(pd.DataFrame(rows, columns=["user", "rank", "item", "title", "prediction"]), text)
    return text.getvalue()


def _print(result: dict[str, Any], top: int, with_ratings: bool, out: Path | None) -> None:
    from sevenfold.cli.terminal import say

    if columns := result.get("columns"):
        used = ", ".join(f"{role}s in {shorten(name)!r}" for role, name in columns.items())
        sizes = (counted(result[f"{thing}s"], thing) for thing in ("rating", "user", "item"))
        say("{} by {} of {} ({})".format(*sizes, used))
        say()
    if result.get("held_out"):
        _print_scores(result["held_out"], top)
    for entry in result["lists"]:
        _print_list(entry, with_ratings)
    for note in result["notes"]:
        say(note)
    if out:
        say(f"Results: {out}", unbroken=True)


def _print_scores(scores: dict[str, Any], top: int) -> None:
    from sevenfold.cli.terminal import say, say_rows

    measures = {
        "rmse": ("RMSE of ratings, lower is better", "the mean rating"),
        "ndcg": (f"nDCG@{top} of lists, higher is better", "the most popular items"),
    }
    rows = [
        (
            name,
            number(figures["value"], 4),
            f"{number(figures['low'])} to {number(figures['high'])}",
            f"{number(figures['baseline'], 4)} ({rule})",
        )
        for key, (name, rule) in measures.items()
        if (figures := scores[key])
    ]
    say(f"On {counted(scores['ratings'], 'held-out rating')}:", "bold")
    say_rows(rows, ("", "Model", "95% interval", "Naive rule"))
    say()


def _print_list(entry: dict[str, Any], with_ratings: bool) -> None:
    from sevenfold.cli.terminal import say, say_rows

    name = shorten(entry["user"])
    if entry["known"]:
        say(f"For user {name}, who has rated {counted(entry['rated'], 'item')}:", "bold")
    elif entry["user"] is None:
        say("For a new user (--user ID gives someone's own list):", "bold")
    else:
        say(f"User {name} has no ratings, so this is the list for any new user:", "bold")
    lines = entry["items"]
    columns: dict[str, Any] = {
        "": range(1, len(lines) + 1),
        "Item": [shorten(line["item"]) for line in lines],
    }
    if any(line["title"] for line in lines):
        columns["Title"] = [shorten(line["title"], _LONGEST_TITLE) for line in lines]
    if with_ratings:
        columns["Predicted rating"] = [number(line["prediction"]) for line in lines]
    numeric = (0, len(columns) - 1) if with_ratings else (0,)
    say_rows(zip(*columns.values(), strict=True), list(columns), numeric=numeric)
    say("" if lines else "  No item is left to recommend.")
