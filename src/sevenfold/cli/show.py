"""`sevenfold show`: what a model file holds, and which columns it needs."""

from typing import Any

from sevenfold.cli import options
from sevenfold.cli.results import to_json
from sevenfold.report.text import count, listing, shorten

_MOST_COLUMNS = 40


def show(model: options.Model, as_json: options.Json = False) -> None:
    """Say what is in a model file and which columns it needs."""
    from sevenfold.cli.models import is_study, model_file
    from sevenfold.store import load

    estimator = load(model_file(model))
    (_show_study if is_study(estimator) else _show_plain)(estimator, as_json)


def _show_study(model: Any, as_json: bool) -> None:
    from sevenfold.cli.outcome import print_summary, result_of
    from sevenfold.cli.terminal import say, say_rows

    columns = model.schema_.columns
    if as_json:
        needs = [column.name for column in columns]
        print(to_json(_identity(model) | result_of(model) | {"needs": needs}), end="")
        return
    print_summary(model.summary_, ("Classes", listing(list(getattr(model, "classes_", [])), 12)))
    say()
    say(f"It needs {count(len(columns), 'column')}, in any order:")
    say_rows(
        ((shorten(column.name), column.type, _seen(column)) for column in columns[:_MOST_COLUMNS]),
        header=("column", "type", "seen in training"),
    )
    if len(columns) > _MOST_COLUMNS:
        say(f"  and {len(columns) - _MOST_COLUMNS:,} more, which --json lists")


def _seen(column: Any) -> str:
    import pandas as pd

    if column.low is None:
        return listing([*column.levels, *column.rare_levels], most=4)
    ends = column.low, column.high
    if column.type == "date":
        return " to ".join(str(pd.Timestamp(int(end), unit="s").date()) for end in ends)
    return " to ".join(f"{end:.6g}" for end in ends) + f" {column.unit}".rstrip()


def _show_plain(model: Any, as_json: bool) -> None:
    from sevenfold.cli.models import is_fitted
    from sevenfold.cli.terminal import say, say_rows

    names, classes = getattr(model, "feature_names_in_", None), getattr(model, "classes_", None)
    n_features = getattr(model, "n_features_in_", None)
    if as_json:
        facts = {"fitted": is_fitted(model), "classes": classes, "n_features": n_features}
        print(to_json(_identity(model) | facts | {"needs": names}), end="")
        return
    say(" ".join(repr(model).split()), "bold")
    if not is_fitted(model):
        say("It is not fitted.")
        return
    which = "in the order of training" if names is None else listing(list(names), _MOST_COLUMNS)
    rows = [("Needs", f"{count(n_features or 0, 'column')} of numbers: {which}")]
    say_rows(rows if classes is None else [*rows, ("Classes", listing(list(classes), 12))])


def _identity(model: Any) -> dict[str, Any]:
    return {"class": type(model).__name__, "parameters": model.get_params(deep=False)}
