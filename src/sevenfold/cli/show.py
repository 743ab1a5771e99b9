"""`sevenfold show`: what a model file holds, and which columns it needs."""

from typing import Any

from sevenfold import PACKAGE_OF
from sevenfold.cli import options
from sevenfold.cli.results import to_json
from sevenfold.core.wording import counted
from sevenfold.report.text import listing, shorten

_MOST_COLUMNS = 40
_MOST_CLASSES = 12


def show(model: options.Model, as_json: options.Json = False) -> None:
    """Say what is in a model file and which columns it needs."""
    from sevenfold.cli.models import is_fitted, is_study, model_file
    from sevenfold.cli.outcome import print_summary, result_of
    from sevenfold.cli.terminal import say, say_rows
    from sevenfold.store import load

    estimator = load(model_file(model))
    fitted, study, columns = is_fitted(estimator), is_study(estimator), _typed_columns(estimator)
    facts = estimator.describe() if fitted and hasattr(estimator, "describe") else {}
    classes = getattr(estimator, "classes_", None)
    names = [column.name for column in columns] or list(getattr(estimator, "feature_names_in_", []))
    n_features = len(names) or getattr(estimator, "n_features_in_", None)
    if as_json:
        result = {
            "class": type(estimator).__name__,
            "parameters": estimator.get_params(deep=False),
            "fitted": fitted,
            "description": facts,
            "classes": classes,
            "n_features": n_features,
            "needs": names,
        }
        print(to_json(result | (result_of(estimator) if study else {})), end="")
        return
    if classes is not None:
        facts = facts | {"Classes": listing(list(classes), _MOST_CLASSES)}
    if study:
        print_summary(estimator.summary_, *facts.items())
    else:
        if type(estimator).__name__ in PACKAGE_OF or not columns:  # not a command's own class
            say(" ".join(repr(estimator).split()), "bold")
        say_rows(facts.items())
    say()
    if not fitted:
        say("It is not fitted.")
    elif columns:
        _print_columns(columns)
    elif n_features:
        which = listing(names, _MOST_COLUMNS) or "in the order of training"
        say(f"It needs {counted(n_features, 'column')}: {which}")


def _typed_columns(model: Any) -> list[Any]:
    """The columns of a model that reads tables by itself; none for one that takes numbers."""
    from sevenfold.tables import Column

    if not hasattr(model, "schema_"):
        return []
    columns = list(model.schema_.columns)
    if history := getattr(model, "history_", None):
        placing = [history.time, *(Column(key, "category") for key in history.keys)]
        columns += [place for place in placing if place and place.name not in model.schema_.names]
    return columns


def _print_columns(columns: list[Any]) -> None:
    from sevenfold.cli.terminal import say, say_rows
    from sevenfold.report.wording import values_seen

    say(f"It needs {counted(len(columns), 'column')}, in any order:")
    shown = columns[:_MOST_COLUMNS]
    say_rows(
        ((shorten(column.name), column.type, values_seen(column)) for column in shown),
        header=("column", "type", "seen in training"),
    )
    if len(columns) > len(shown):
        say(f"  and {len(columns) - len(shown):,} more, which --json lists")
