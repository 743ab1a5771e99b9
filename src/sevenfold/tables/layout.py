"""Finding the table on a sheet: the names above it, and the totals and footnotes below."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.tables import limits
from sevenfold.tables.cells import GAPS_AMONG_NUMBERS, as_text, keys, quoted, shape_of, tidy
from sevenfold.tables.dates import is_date_shape
from sevenfold.tables.numbers import is_number_shape

Row = Sequence[Any]

# What a cell holds. A value is a number or a date.
EMPTY, GAP, VALUE, WORD = " ", "-", "9", "a"
_ROWS_EXAMINED = 60
_COLUMNS_EXAMINED = 200
_TOTAL = re.compile(
    r"(grand |sub-?|overall )?(totals?|totale|totaal|totalt|sums?|summe|summa|somme|suma|gesamt"
    r"|insgesamt|gesamtergebnis|итого|всего|合计|总计|合計|합계)( général| general)?( ?\(.*\))?:?"
)
_STATISTIC = re.compile(r"(average|avg|mean|median|count|min|max|all|overall|sd|std|total .+):?")
_REMARK = re.compile(r"(sources?|notes?|quelle|legend)\s*:|[*#†©]+ |```|\(\d+ rows?\b")


@lru_cache(maxsize=4096)
def _kind_of_text(text: str) -> str:
    shape = shape_of(text)
    if not shape:
        return EMPTY
    if shape in GAPS_AMONG_NUMBERS or shape.lstrip("+-") == "inf" or text.startswith("#DIV"):
        return GAP
    return VALUE if is_number_shape(shape) or is_date_shape(shape) else WORD


def kind_of(cell: Any) -> str:
    """EMPTY, GAP, VALUE or WORD."""
    if isinstance(cell, str):
        return _kind_of_text(cell[:100])
    if cell is None or cell != cell:
        return EMPTY
    return WORD if isinstance(cell, bool) else VALUE


def is_blank(cell: Any) -> bool:
    """Whether a cell shows nothing."""
    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True


def _texts(row: Row) -> list[str]:
    return tidy([as_text(cell) for cell in row[:_COLUMNS_EXAMINED] if not is_blank(cell)])


def describe(row: Row) -> str:
    """The start of a row, for a note."""
    return quoted(" ".join(_texts(row)))


@dataclass
class Layout:
    """Where the table is. Rows and columns count from 0."""

    labels: list[Any]  # the header's cells; empty if the table has none
    start: int  # the first row below the header
    columns: list[int]  # those that have a name or values
    width: int  # a value at or beyond this column belongs to no name
    value_columns: set[int]
    notes: list[str] = field(default_factory=list)


class _Top:
    """The first rows that are not blank, each reduced to the kinds of its cells."""

    def __init__(self, rows: Sequence[Row]) -> None:
        filled = (at for at, row in enumerate(rows) if not all(map(is_blank, row)))
        self.places = list(islice(filled, _ROWS_EXAMINED))
        if not self.places:
            raise InputError("The table is empty")
        self.rows = [rows[at] for at in self.places]
        width = min(max(map(len, self.rows)), _COLUMNS_EXAMINED)
        self.kinds = ["".join(map(kind_of, row[:width])).ljust(width) for row in self.rows]
        self.counts = [width - kinds.count(EMPTY) for kinds in self.kinds]
        lower = sorted(self.counts[len(self.counts) // 2 :])
        usual = lower[len(lower) * 3 // 4]
        self.full = [
            at
            for at, count in enumerate(self.counts)
            if count > usual / 2 or self.kinds[at] == EMPTY + WORD  # an index has no name
        ]
        # Export details above a short table must not outvote its rows.
        widest = next(at for at in self.full if self.counts[at] >= usual)
        below = [at for at in self.full if at > widest] or [widest]
        body = [self.kinds[at] for at in below[len(below) // 3 :]]
        self.by_column = ["".join(column) for column in zip(*body, strict=True)]
        self.value_columns = {
            at
            for at, column in enumerate(self.by_column)
            if column.count(VALUE) >= max(1, column.count(WORD))
        }

    def words_over_values(self, at: int) -> int:
        """The number of different words that a row has in the columns of values."""
        kinds, row = self.kinds[at], self.rows[at]
        return len({row[column] for column in self.value_columns if kinds[column] == WORD})

    def looks_like_data(self, at: int) -> bool:
        kinds = [self.kinds[at][column] for column in self.value_columns]
        return kinds.count(VALUE) > kinds.count(WORD)

    def after_blank(self, at: int) -> bool:
        return at > 0 and self.places[at] > self.places[at - 1] + 1

    def header(self) -> int:
        """The row that is the header, if any is."""
        best, run = self.full[0], 0
        for at in self.full:
            run = run + 1 if self.looks_like_data(at) else 0
            if run == 3 or at > best + 30:
                break
            if at > best and self._is_better_header(at, best):
                best = at
        return best

    def _is_better_header(self, at: int, above: int) -> bool:
        """Whether `above` holds a title, export details or group names, and `at` the names."""
        fuller = len(set(_texts(self.rows[at]))) - len(set(_texts(self.rows[above])))
        words, to_beat = self.words_over_values(at), self.words_over_values(above)
        half = len(self.value_columns) / 2
        if words > half and VALUE not in self.kinds[at] and fuller >= 0:
            if any(self._recurs(at, column) for column in self._category_columns(at)):
                return False
            wins_ties = fuller > 0 or self.after_blank(at) or is_remark(self.rows[above])
            return words > to_beat or (words == to_beat and wins_ties)
        # Types give no hint here, so only missing names speak against the row above.
        pairs = zip(self.kinds[above][1:], self.kinds[at][1:], strict=True)
        unnamed = sum(upper == EMPTY != lower for upper, lower in pairs)
        if fuller <= 0 or not unnamed or to_beat > half:
            return False
        return self.after_blank(at) or (at == above + 1 and unnamed > 1 and not self.value_columns)

    def _recurs(self, at: int, column: int) -> bool:
        cells = [as_text(row[column]) for row in self.rows[at:] if column < len(row)]
        first, *rest = keys(tidy(cells))
        return first in rest

    def _category_columns(self, at: int) -> list[int]:
        """The columns of words in which this row has a word and the rows below repeat theirs."""
        found = []
        for column, kind in enumerate(self.kinds[at]):
            cells = [row[column] for row in self.rows[at + 1 :] if column < len(row)]
            if (
                kind == WORD
                and column not in self.value_columns
                and len(set(cells)) <= len(cells) / 2
            ):
                found.append(column)
        return found

    def is_data(self, at: int) -> bool:
        """Whether the row that would be the header is one more row of the table."""
        if self.words_over_values(at):
            return False
        categories = self._category_columns(at)
        recurring = sum(self._recurs(at, column) for column in categories)
        values = [
            cell for cell, k in zip(self.rows[at], self.kinds[at], strict=False) if k == VALUE
        ]
        if not values:
            return len(categories) > 1 and recurring > 0.75 * len(categories)
        if categories and len(self.rows) > 10:
            return recurring > 0 or not (len(set(values)) == len(values) and _ascend(values, 1))
        return not _are_headings(values, has_words=WORD in self.kinds[at])

    def is_units(self, at: int) -> bool:
        """Whether a row below the header gives units, or only underlines the names."""
        if at + 1 >= len(self.rows) or any(self.kinds[at][c] == VALUE for c in self.value_columns):
            return False
        if self.counts[at] > 1 and all(
            re.fullmatch(r":?[-=]+:?", text) for text in _texts(self.rows[at])
        ):
            return True
        words = [column for column, kind in enumerate(self.kinds[at]) if kind == WORD]
        units = [column for column in words if column in self.value_columns]
        others = [column for column in words if column not in self.value_columns]
        if not units or any(self._recurs(at, column) for column in words):
            return False
        return len(units) > 1 or all(self.rows[at][c].strip()[0] in "([" for c in others)


def _steps(values: Row) -> list[float] | None:
    try:
        return [float(b) - float(a) for a, b in pairwise(values)]
    except (TypeError, ValueError):
        return None


def _ascend(values: Row, at_least: int) -> bool:
    steps = _steps(values)
    return len(values) >= at_least and (steps is None or all(step > 0 for step in steps))


def _are_headings(values: Row, has_words: bool) -> bool:
    """Whether numbers are names: 0, 1, 2, or years, or a long run such as wavelengths."""
    texts, steps = _texts(values), _steps(values)
    if steps is None:
        return has_words and len(values) > 2 and all(is_date_shape(shape_of(t)) for t in texts)
    if all(re.fullmatch(r"(19|20)\d\d", text) for text in texts):
        return _ascend(values, 2)
    if texts == [str(number) for number in range(len(texts))] and len(texts) > 1:
        return True
    even = len(set(steps)) == 1 and steps[0] != 0 and len(values) >= 4 - has_words
    return even or (len(values) >= 10 and (min(steps) > 0 or max(steps) < 0))


def _has_row_names(labels: Row, body: Sequence[Row]) -> bool:
    """Whether each row starts with a name that the header leaves out, as R writes tables."""
    rows = [row for row in body if not all(map(is_blank, row))]
    if not rows or any(len(row) != len(labels) + 1 for row in rows):
        return False
    names = [row[0] for row in rows]
    counted = names == [str(number) for number in range(1, len(names) + 1)]
    worded = len(set(names)) == len(names) and all(kind_of(name) == WORD for name in names)
    return (counted or worded) and not all(is_blank(row[-1]) for row in rows)


def find_layout(rows: Sequence[Row]) -> Layout:
    """Locate the table in the first rows of a file."""
    top = _Top(rows)
    at = top.header()
    notes = []
    if at:
        above = f"the {at} rows" if at > 1 else "the row"
        notes.append(f"Skipped {above} above the table, starting with {describe(top.rows[0])}.")
    labels, start = list(top.rows[at]), top.places[at] + 1
    if top.is_data(at):
        labels, start = [], start - 1
        notes.append("The first row holds values, not names; the columns are called x0, x1, ...")
    elif top.is_units(at + 1):
        start = top.places[at + 1] + 1
        notes.append(f"Skipped row {start} below the names: {describe(top.rows[at + 1])}.")
    body = rows[start:]
    if labels and _has_row_names(labels, body):
        labels.insert(0, "")
    elif labels[:1] == ["#"] and all(len(row) < len(labels) for row in body):
        del labels[0]  # NumPy writes its header as a comment
    named = [column for column, label in enumerate(labels) if not is_blank(label)]
    width = len(labels) or max(len(top.rows[full]) for full in top.full)
    if labels and any(len(row) > width for row in body):
        width = named[-1] + 1
    unnamed = set(range(width)) - set(named)
    in_use = {c for c in unnamed if any(c < len(row) and not is_blank(row[c]) for row in body)}
    columns = sorted({*named, *in_use})
    limits.check_columns(len(columns))
    return Layout(labels, start, columns, width, top.value_columns, notes)


def is_remark(row: Row) -> bool:
    """Whether a row starts as footnotes do."""
    first = next((cell for cell in row if not is_blank(cell)), None)
    return isinstance(first, str) and _REMARK.match(first.strip().lower()) is not None


def footer_kind(row: Row, above: Sequence[Row], after_blank: bool, layout: Layout) -> str | None:
    """What a last row is if it is not data: "totals row" or "footnote"."""
    kinds = "".join(map(kind_of, row))
    if WORD not in kinds:
        return None
    at = kinds.index(WORD)
    label = keys(tidy([as_text(row[at])]))[0]
    earlier = keys(tidy([as_text(other[at]) for other in above]))
    if label in earlier:
        return None
    misplaced = after_blank or at in layout.value_columns
    filled = len(kinds) - kinds.count(EMPTY)
    if filled == 1 and len(layout.columns) > 1:
        sentence = len(label.split()) > 2 + max(len(text.split()) for text in earlier)
        if misplaced or sentence or is_remark(row) or _TOTAL.fullmatch(label):
            return "footnote"
    if (misplaced or VALUE not in kinds) and is_remark(row) and not any(map(is_remark, above)):
        return "footnote"
    if kinds.count(WORD) > 1 or VALUE not in kinds:
        return None
    lacks_words = any(kind_of(cell) == WORD != k for cell, k in zip(above[0], kinds, strict=True))
    if misplaced or lacks_words:
        is_total = _TOTAL.fullmatch(label) or _STATISTIC.fullmatch(label)
    else:  # here "average" may be a category, and so may a "total" that does not lead its row
        is_total = _TOTAL.fullmatch(label) if VALUE not in kinds[:at] else None
    return "totals row" if is_total else None
