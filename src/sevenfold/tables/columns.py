"""What a model remembers of one column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sevenfold.core.state import require
from sevenfold.tables.categories import MAX_LEVELS, LevelIndex, learn_levels, learn_words
from sevenfold.tables.cells import Cells
from sevenfold.tables.dates import DATE_PARTS, seconds_of_datetimes, useful_parts

# A value is far out if it lies beyond the training range by this share of the range's width.
_MARGIN = 0.5


@dataclass(frozen=True)
class Column:
    """One input column as it was when the model was fitted.

    Attributes
    ----------
    name : str
    type : {"number", "category", "date", "text"}
    position : int
        Its place among the input columns, by which it is found in a table without names.
    low, high : float or None
        The range of a number, or of a date in seconds since 1970; None if there were no values.
    unit : str
        What stood beside the numbers, such as "kg" or "$".
    levels : tuple of str
        A category's levels in the order of their codes.
    rare_levels : tuple of str
        Further levels that were seen but count as gaps.
    parts : tuple of str
        The parts of a date, or the words of a text, that are features.
    """

    name: str
    type: str
    position: int = 0
    low: float | None = None
    high: float | None = None
    unit: str = ""
    levels: tuple[str, ...] = ()
    rare_levels: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()

    @property
    def feature_names(self) -> list[str]:
        """The names of the features made from this column."""
        if self.type == "date":
            return [f"{self.name} ({part})" for part in self.parts]
        if self.type == "text":
            return [f"{self.name} (length)", *(f"{self.name} has {word}" for word in self.parts)]
        return [self.name]

    @property
    def usual_range(self) -> tuple[float, float]:
        """The bounds beyond which a value is far from what the model has seen."""
        if self.low is None or self.high is None:
            return -np.inf, np.inf
        margin = _MARGIN * (self.high - self.low)
        return self.low - margin, self.high + margin

    @cached_property
    def level_index(self) -> LevelIndex:
        """The look-up of all levels, coded ones first."""
        return LevelIndex((*self.levels, *self.rare_levels))

    def check_state(self) -> None:
        """Refuse a column from a damaged model file."""
        require(self.type in ("number", "category", "date", "text"), "a column's type")
        lists = self.levels, self.rare_levels, self.parts
        require(all(isinstance(texts, tuple | list) for texts in lists), "a column's levels")
        texts = (self.name, self.unit, *self.levels, *self.rare_levels, *self.parts)
        require(all(isinstance(text, str) for text in texts), "a column's names")
        require(len(self.levels) <= MAX_LEVELS, "a column's levels")
        require(all(isinstance(v, float | int | None) for v in (self.low, self.high)), "a range")
        require(self.type != "date" or set(self.parts) <= set(DATE_PARTS), "a date's parts")


def bound(value: float) -> float | None:
    """One end of a range as it is stored."""
    return None if value != value else float(value)


def learn_column(
    name: str, type_: str, position: int, values: pd.Series, words: int, most_levels: int
) -> Column:
    """Describe a typed category, date or text column; text gets at most `words` words."""
    if type_ == "date":
        seconds = seconds_of_datetimes(values)
        low, high = (bound(end.reduce(seconds, initial=np.nan)) for end in (np.fmin, np.fmax))
        return Column(name, type_, position, low, high, parts=useful_parts(seconds))
    if type_ == "text":
        return Column(name, type_, position, parts=learn_words(Cells(values), words))
    levels, rare_levels = learn_levels(Cells(values.astype("category")), most_levels)
    return Column(name, type_, position, levels=levels, rare_levels=rare_levels)
