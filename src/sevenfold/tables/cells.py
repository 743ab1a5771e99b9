"""A column as its distinct values, so that each spelling is examined once."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.core.types import Array

_SPREADSHEET_ERRORS = ("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
GAPS = frozenset({"", "?", "n/a", "nan", "null", "<na>", "\\n", *_SPREADSHEET_ERRORS})
# These can also be real categories, so they are gaps only among numbers and dates.
GAPS_AMONG_NUMBERS = GAPS | {
    *("na", "n.a", "n.a.", "n/d", "nd", "n.d", "n.d.", "none", "nil", "nat", "-nan"),
    *("missing", "unknown", ".", "..", "...", "-", "--", "---", "\u2013", "\u2014", "??", "*"),
}
NUMBER_TYPES = (int, float, Decimal, np.integer, np.floating, np.bool_)

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_INNER_SPACE = re.compile(r"\s+")
_FULL_STOP = re.compile(r"(?<=[^\0.])\.(?=\0|\Z)")
_DIGITS_AS_NINES = str.maketrans("012345678", "9" * 9)


def as_objects(values: Sequence[Any]) -> Array:
    """A one-dimensional array of Python objects."""
    return np.fromiter(values, dtype=object, count=len(values))


def _all_at_once(change: Callable[[str], str], texts: Sequence[str]) -> list[str]:
    """Apply `change` to every text. One call on the joined texts is many times quicker."""
    changed = change("\0".join(texts)).split("\0")
    if len(changed) == len(texts):
        return changed
    return [change(text.replace("\0", "")) for text in texts]


def _visible(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text).replace("\xa0", " "))


def tidy(texts: Sequence[str]) -> list[str]:
    """Texts without outer spaces and invisible characters, and with accents composed."""
    return list(map(str.strip, _all_at_once(_visible, texts)))


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def fold(texts: Sequence[str]) -> list[str]:
    """Texts in lower case, with full-width and similar characters made plain."""
    return _all_at_once(_fold, texts)


def keys(texts: Sequence[str]) -> list[str]:
    """What is left of tidy names or labels without case, spacing and a final full stop."""
    return _all_at_once(lambda text: _FULL_STOP.sub("", _INNER_SPACE.sub(" ", _fold(text))), texts)


def as_text(value: Any) -> str:
    """A value as someone would type it: 1.0 is "1" and midnight is left off a date."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**63:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def label_key(value: Any) -> str:
    """The form in which two spellings of one label are equal: "Ill " and "ill", 1 and "1.0"."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", keys(tidy([as_text(value)]))[0])


def quoted(value: Any) -> str:
    """A value for a one-line message: short, and with control characters spelled out."""
    text = as_text(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def among(texts: Sequence[str], wanted: frozenset[str]) -> Array:
    """Which of `texts` are in `wanted`."""
    return np.fromiter(map(wanted.__contains__, texts), dtype=bool, count=len(texts))


def shape_of(text: str) -> str:
    """One text tidied and folded, with its digits as nines."""
    return _fold(_visible(text)).strip().translate(_DIGITS_AS_NINES)


def by_shape(texts: Sequence[str]) -> Iterator[tuple[str, Array]]:
    """Each text with its digits as nines, and the positions of the texts of that shape.

    A million amounts or dates have a handful of shapes, so patterns are matched against shapes
    and the digits are then picked out with array operations.
    """
    shapes = _all_at_once(lambda text: text.translate(_DIGITS_AS_NINES), texts)
    codes, distinct = pd.factorize(as_objects(shapes))
    order = np.argsort(codes, kind="stable")
    ends = np.cumsum(np.bincount(codes)).tolist()
    for shape, start, end in zip(distinct, [0, *ends], ends, strict=False):
        yield shape, order[start:end]


def characters(texts: Array) -> Array:
    """Texts of equal length as a matrix of bytes, with "?" for all that is not ASCII."""
    joined = "".join(texts).encode("ascii", errors="replace")
    return np.frombuffer(joined, dtype=np.uint8).reshape(len(texts), -1)


class Cells:
    """A column's distinct `values`, their `counts`, and each row's index (-1 for a gap)."""

    def __init__(self, column: Any) -> None:
        column = column.array if isinstance(column, pd.Series) else column
        if isinstance(column, pd.Categorical):
            codes, values = column.codes, column.categories
        else:
            try:
                codes, values = pd.factorize(column)
            except TypeError:  # lists and dictionaries cannot be hashed
                codes, values = pd.factorize(as_objects([as_text(cell) for cell in column]))
        self.codes: Array = codes
        self.values: Array = np.asarray(values.astype(object))
        counts = np.zeros(len(values) + 1, dtype=np.int64)  # the last is for the gaps
        np.add.at(counts, codes, 1)
        self.counts = counts[:-1]

    @cached_property
    def is_number(self) -> Array:
        """Which values are numbers already, and need no reading."""
        if pd.api.types.infer_dtype(self.values) == "string":
            return np.zeros(len(self.values), dtype=bool)
        return np.array([isinstance(value, NUMBER_TYPES) for value in self.values], dtype=bool)

    @cached_property
    def texts(self) -> list[str]:
        """Every value as tidy text."""
        if pd.api.types.infer_dtype(self.values) == "string":
            return tidy(self.values.tolist())
        return tidy([as_text(value) for value in self.values])

    @cached_property
    def folded(self) -> list[str]:
        """The values to be read as numbers or dates, in lower case; "" for ready numbers."""
        if not self.is_number.any():
            return fold(self.texts)
        folded = np.full(len(self.values), "", dtype=object)
        folded[~self.is_number] = fold(tidy([as_text(v) for v in self.values[~self.is_number]]))
        return folded.tolist()

    @cached_property
    def filled(self) -> Array:
        """Which values would not be a gap in a column of numbers or dates."""
        return self.is_number | ~among(self.folded, GAPS_AMONG_NUMBERS)

    def spread(self, per_value: Array, gap: Any) -> Array:
        """One entry a row from one entry a distinct value."""
        return np.append(per_value, np.array([gap], dtype=per_value.dtype)).take(self.codes)

    def first_row(self, chosen: Array) -> int:
        """The position of the first row that holds one of the `chosen` values."""
        return int(self.spread(chosen, False).argmax())
