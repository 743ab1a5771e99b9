"""Numbers as people write them: 1,234.5 and 1.234,5, (12), 5 %, $3, 7 kg and 13:45."""

import csv
import io
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from sevenfold.core.types import Array
from sevenfold.tables.cells import Cells, as_objects, by_shape, characters
from sevenfold.tables.readings import Readings

_MINUS = r"\-\u2212\u2013"
_CURRENCY = r"(?:(?:us|[acr])?\$|[¢£¤¥\u20a0-\u20bf]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud)"
_NUMBER = re.compile(
    rf"""(?P<open>\()?\ ?(?P<sign>[+{_MINUS}])?\ ?(?P<before>{_CURRENCY})?\ ?
    (?P<inner_open>\()?(?P<inner_sign>[+{_MINUS}])?
    (?P<digits>[.,]?9(?:[9.,'\u2019]|\ (?=99))*)(?P<exponent>e[-+]?9+)?
    (?P<trailing>[{_MINUS}])?
    (?:\ ?(?P<percent>%)|\ ?(?P<after>{_CURRENCY})
      |(?P<unit>\ ?(?:°[cf]?|[^\W\d_]{{2,12}})|\ [^\W\d_])(?P<per>/[^\W\d_]{{1,6}})?\.?)?
    \ ?(?P<close>\))?""",
    re.VERBOSE,
)
_INFINITY = re.compile(rf"(?P<sign>[+{_MINUS}])?(?:inf|infinity|∞)")
_CLOCK = re.compile(r"(9{1,3}):(99)(?::(99(?:\.9+)?))?(?: ?([ap])\.?m\.?)?")
CLOCK_UNITS = "h:m", "h:m:s"
# Digits come in threes, or in India in twos before the last three.
_GROUPED = r"9{1,3}(?P<mark>[GROUP '\u2019])(?:999(?P=mark))*999|9{1,2}(?:GROUP99)+GROUP999"
_DIGITS_WITH = {
    decimal: re.compile(rf"(?:9*|{_GROUPED.replace('GROUP', group)})(?:[{decimal}]9*)?")
    for decimal, group in ((".", ","), (",", r"\."))
}
_LONGEST_NUMBER = 400
_EXACT_DIGITS = 15
#: The commonest gaps among numbers, which pandas' parser is told of.
PLAIN_GAPS = ("", "NA", "NaN", "nan", "?", "N/A", "n/a", "null", "NULL", "None", "#N/A", "-", ".")


class _Form(NamedTuple):
    """How to read every text of one shape."""

    start: int
    end: int
    places: tuple[list[int] | None, ...]  # the characters that count, for each decimal mark
    sign: float
    unit: str


@lru_cache(maxsize=4096)
def _form(shape: str) -> _Form | None:
    match = _NUMBER.fullmatch(shape)
    if match is None:
        return None
    bracket = match["open"] or match["inner_open"]
    signs = [sign for sign in match.group("sign", "inner_sign", "trailing") if sign]
    if bool(bracket) != bool(match["close"]) or len(signs) + bool(bracket) > 1:
        return None
    start, end = match.span("digits")
    exponent = list(range(*match.span("exponent")))
    places = tuple(
        [place for place in range(start, end) if shape[place] in ("9", decimal)] + exponent
        if pattern.fullmatch(match["digits"])
        else None
        for decimal, pattern in _DIGITS_WITH.items()
    )
    unit = match["percent"] or match["before"] or match["after"] or match["unit"] or ""
    unit = re.sub(r"(?<=\w{3})s$", "", unit.strip()) + (match["per"] or "")
    negative = bracket or (signs and signs[0] != "+")
    return _Form(start, end, places, -1.0 if negative else 1.0, unit) if any(places) else None


def is_currency(unit: str) -> bool:
    """Whether a unit is a currency sign or code."""
    return re.fullmatch(_CURRENCY, unit) is not None


def is_number_shape(shape: str) -> bool:
    """Whether a lower-case text whose digits are nines is a number."""
    return len(shape) <= _LONGEST_NUMBER and _form(shape) is not None


@dataclass
class NumberReadings(Readings):
    """Values read with a decimal point (`first`) and with a decimal comma (`second`)."""

    units: Array  # "kg", "$", "%" or ""
    zero_padded: Array  # digits only, such as 007
    too_long: Array  # digits only, and more of them than a float holds
    commas: Array
    grouped_by: str | None = None  # the decimal mark, if the style of the column gives it away

    option = "decimal"
    choices = (".", ",")

    def evidence(self) -> set[str]:
        return super().evidence() or ({self.grouped_by} if self.grouped_by else set())

    def both(self, index: int) -> str:
        return (
            f"is {self.first[index]:.15g} with a decimal point and {self.second[index]:.15g} with "
            "a decimal comma; choose with --decimal . or --decimal , (decimal= in read_table)"
        )

    def only_points_in_doubt(self) -> bool:
        """Whether every ambiguous value is like 1.234, which most of the world reads one way."""
        return not (self.ambiguous & self.commas).any()


def _to_floats(text: Array, percent: bool) -> Array:
    """Rows of digits with a decimal mark and an exponent, correctly rounded."""
    text = np.where(text == ord(","), np.uint8(ord(".")), text)
    shift = percent and ord("e") not in text[0]
    if shift:  # 7.3e-2 is the float nearest to 0.073, and 7.3 / 100 is not
        text = np.hstack([text, np.tile(np.frombuffer(b"e-2", np.uint8), (len(text), 1))])
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(text).view(f"S{text.shape[1]}")[:, 0].astype(np.float64)
    return values / 100 if percent and not shift else values


def _clock_seconds(clock: re.Match[str], text: Array) -> Array:
    """Times of day or durations of one shape, in seconds."""
    hours, minutes, seconds = (
        _to_floats(text[:, slice(*clock.span(field))], False) if clock[field] else 0.0
        for field in (1, 2, 3)
    )
    if clock[4]:
        hours = hours % 12 + 12 * (clock[4] == "p")
    return np.where((minutes < 60) & (seconds < 60), 3600 * hours + 60 * minutes + seconds, np.nan)


def read_numbers(cells: Cells) -> NumberReadings:
    """Read the distinct values of a column as numbers."""
    size = len(cells.values)
    values = np.full((2, size), np.nan)
    values[:, cells.is_number] = cells.values[cells.is_number].astype(np.float64)
    units = np.full(size, "", dtype=object)
    zero_padded, too_long, commas, ends_in_zero, hundreds = np.zeros((5, size), dtype=bool)
    texts = as_objects(cells.folded)
    for shape, where in by_shape(cells.folded):
        if infinity := _INFINITY.fullmatch(shape):
            values[:, where] = np.inf if infinity["sign"] in (None, "+") else -np.inf
        if clock := _CLOCK.fullmatch(shape):
            values[:, where] = _clock_seconds(clock, characters(texts[where]))
            units[where] = CLOCK_UNITS[bool(clock[3])]  # beside 1:02:03, 59:10 means minutes
        form = _form(shape) if len(shape) <= _LONGEST_NUMBER else None
        if form is None:
            continue
        text, digits = characters(texts[where]), shape[form.start : form.end]
        leading_zero = text[:, form.start] == ord("0")
        for reading, decimal in enumerate(NumberReadings.choices):
            if reading and form.places[0] == form.places[1]:
                values[1, where] = values[0, where]
            elif (places := form.places[reading]) is not None:
                number = form.sign * _to_floats(text[:, places], form.unit == "%")
                if digits.strip("9") not in ("", decimal):  # nobody groups digits as 0,123
                    number[leading_zero] = np.nan
                values[reading, where] = number
        units[where], commas[where], hundreds[where] = form.unit, "," in digits, digits == "999"
        ends_in_zero[where] = text[:, form.end - 1] == ord("0")
        if not shape.strip("9"):
            zero_padded[where] = leading_zero & (len(shape) > 1)
            too_long[where] = len(shape) > _EXACT_DIGITS
    readings = NumberReadings(values[0], values[1], units, zero_padded, too_long, commas)
    readings.grouped_by = _mark_from_style(readings, ends_in_zero, hundreds)
    return readings


def read_plain_numbers(cells: Array, decimal: str | None) -> Array | None:
    """Many texts at the speed of pandas' parser; None unless all are plain numbers or gaps.

    Where the `decimal` mark is not known, only whole numbers are plain.
    """
    try:
        text = "\n".join([*cells.tolist(), ""]).encode("ascii")
        if any(sign in text for sign in b"\0\r|"):
            return None
        column = pd.read_csv(
            io.BytesIO(text),
            sep="|",
            names=[0],
            dtype=np.float64,
            decimal=decimal or "\r",
            quoting=csv.QUOTE_NONE,
            na_values=PLAIN_GAPS,
            keep_default_na=False,
            skip_blank_lines=False,
        )[0]
    except (TypeError, ValueError):
        return None
    return column.to_numpy() if len(column) == len(cells) else None


def _mark_from_style(readings: NumberReadings, ends_in_zero: Array, hundreds: Array) -> str | None:
    """Settle 1,250: pounds and dollars take a decimal point, and nobody pads it beside 850."""
    in_doubt = readings.ambiguous & readings.commas
    if not in_doubt.any():
        return None
    padded = (in_doubt & ends_in_zero).any() and hundreds.any()
    return "." if padded or set(readings.units[in_doubt]) <= {"$", "£"} else None
