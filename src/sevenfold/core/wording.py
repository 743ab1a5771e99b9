"""Pieces of the messages and tables that users read."""

from collections.abc import Iterable
from typing import Any


def counted(amount: int, thing: str, things: str | None = None) -> str:
    """An amount with its noun: 1 row, 1,200 rows."""
    return f"{amount:,} {thing if amount == 1 else things or thing + 's'}"


def one_line(error: BaseException) -> str:
    """Another library's message without its line breaks."""
    return " ".join(str(error).split())


def numbered_columns(prefix: str, matrix: Any) -> dict[str, Any]:
    """The columns of a matrix, named `prefix_1`, `prefix_2` and so on."""
    return {f"{prefix}_{number}": column for number, column in enumerate(matrix.T, 1)}


def probability_columns(labels: Iterable[Any], probabilities: Any) -> dict[str, Any]:
    """The columns of (rows, classes) probabilities, under the names that result files give them."""
    names = [f"probability_{label}" for label in labels]
    return dict(zip(names, probabilities.T, strict=True))
