"""Dates as people write them, and the numbers that a model can use of a date."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from sevenfold.core.types import Array
from sevenfold.tables.cells import Cells, as_objects, by_shape, characters
from sevenfold.tables.readings import Readings

DAY = 86_400.0
_YEAR = 365.2425 * DAY
_MONTH_NAMES = (
    "jan january januar janv janvier ene enero",
    "feb february februar févr février febrero",
    "mar march mär märz mrz mars marzo",
    "apr april avr avril abr abril",
    "may mai mayo",
    "jun june juni juin junio",
    "jul july juli juil juillet julio",
    "aug august août ago agosto",
    "sep sept september septembre septiembre",
    "oct october okt oktober octobre octubre",
    "nov november novembre noviembre",
    "dec december dez dezember déc décembre dic diciembre",
)
MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_NAME = rf"(?P<name>{'|'.join(MONTHS)})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY_NUMBER = r"(?P<day>99?)(?:st|nd|rd|th|\.)?"
_TIME = (
    r"(?:(?:t|,? +| at )(?P<hour>99?):(?P<minute>99)(?::(?P<second>99)(?:[.,](?P<part>9+))?)?"
    r" ?(?P<half>[ap])?(?:\.?m\.?)? ?(?:z|utc|gmt)?"
    r"(?:(?P<side>[-+])(?P<zone_hour>99):?(?P<zone_minute>99)?)?)?"
)
_PATTERNS = [
    re.compile(_WEEKDAY + date + _TIME)
    for date in (
        r"(?P<year>9999)(?P<mark>[-/.]) ?(?P<month>99?)(?P=mark) ?(?P<day>99?)\.?",
        r"(?P<day>99?)(?P<swap>[-/])(?P<month>99?)(?P=swap)(?P<year>9999)",
        r"(?P<day>99?)(?P<swap>/)(?P<month>99?)/(?P<year>99)",
        r"(?P<day>99)(?P<swap>-)(?P<month>99)-(?P<year>99)",
        r"(?P<day>99?)\. ?(?P<month>99?)\. ?(?P<year>9999)",
        r"(?P<day>99)\.(?P<month>99)\.(?P<year>99)",  # 1.2.10 is a version
        rf"{_DAY_NUMBER}(?:[-/ ]| of | de )?{_NAME}(?:[-/ ]|, | de )?(?P<year>9999|99)",
        rf"{_NAME}[-/ ]{_DAY_NUMBER}(?:[-/ ]|, ?)(?P<year>9999|99)",
        rf"(?P<year>9999)[-/ ]{_NAME}(?:[-/ ]{_DAY_NUMBER})?",
        rf"{_NAME},?[-/ ](?P<year>9999)",
        r"(?P<year>9999)[-/](?P<month>99)",
        r"(?P<month>99?)/(?P<year>9999)",
        r"(?P<year>9999)[- ]?q(?P<quarter>9)",
        r"q(?P<quarter>9)[-/ ](?P<year>9999)",
        r"(?P<year>9999)[年년] ?(?P<month>99?)[月월] ?(?P<day>99?)[日일]",
        r"(?P<year>9999)(?P<month>99)(?P<day>99)(?=t| )",
    )
]
_LONGEST_DATE = 64
_FIRST_YEAR = 1500  # anything earlier is more likely a code than a date
_SPREADSHEET_EPOCH = 25_569  # 1970-01-01 as a spreadsheet's serial number


@lru_cache(maxsize=4096)
def _match(shape: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(shape) for pattern in _PATTERNS)), None)


def is_date_shape(shape: str) -> bool:
    """Whether a lower-case text whose digits are nines is laid out like a date."""
    return len(shape) <= _LONGEST_DATE and "99" in shape and _match(shape) is not None


@dataclass
class DateReadings(Readings):
    """Seconds since 1970, read day first (`first`) and month first (`second`)."""

    option = "dates"
    choices = ("dmy", "mdy")

    def both(self, index: int) -> str:
        first, second = as_datetimes(np.array([self.first[index], self.second[index]]))
        return (
            f"is {first.astype('M8[D]')} with the day first and {second.astype('M8[D]')} with the "
            "month first; choose with --dates dmy or --dates mdy (dates= in read_table)"
        )


def midnight(year: Array, month: Array, day: Array) -> Array:
    """Seconds since 1970; NaN where there is no such day."""
    months = (year - 1970) * 12 + month - 1
    start, end = (m.astype("M8[M]").astype("M8[D]").astype(np.int64) for m in (months, months + 1))
    exists = (year >= _FIRST_YEAR) & (month >= 1) & (month <= 12) & (day >= 1)
    return np.where(exists & (day <= end - start), (start + day - 1) * DAY, np.nan)


def _seconds(match: re.Match[str], text: Array) -> tuple[Array, Array]:
    """Both readings of texts that share the shape of `match`."""
    found = {name: value for name, value in match.groupdict().items() if value}

    def field(name: str, default: int = 0) -> Array:
        if name not in found:
            return np.full(len(text), default)
        digits = text[:, slice(*match.span(name))][:, :9].astype(np.int64) - ord("0")
        return digits @ 10 ** np.arange(digits.shape[1])[::-1]

    year, day = field("year"), field("day", 1)
    if len(found["year"]) == 2:
        year += np.where(year < 69, 2000, 1900)
    month = field("month", MONTHS.get(found.get("name", ""), 0))
    if "quarter" in found:
        month = 3 * field("quarter") - 2
    clock: Array | float = 0.0
    if "hour" in found:
        hour, minute, second = field("hour"), field("minute"), field("second")
        valid = (hour <= 24) & (minute < 60) & (second <= 60)
        if "half" in found:
            hour = hour % 12 + 12 * (found["half"] == "p")
        zone = (60 * field("zone_hour") + field("zone_minute")) * 60
        part = field("part") / 10 ** len(found.get("part", "")[:9])
        clock = np.where(valid, 3600 * hour + 60 * minute + second + part, np.nan)
        clock += zone if found.get("side") == "-" else -zone
    as_written = midnight(year, month, day) + clock
    return as_written, midnight(year, day, month) + clock if "swap" in found else as_written


def read_dates(cells: Cells) -> DateReadings:
    """Read the distinct values of a column as dates. Times with a zone become UTC."""
    seconds = np.full((2, len(cells.values)), np.nan)
    texts = as_objects(cells.folded)
    for shape, where in by_shape(cells.folded):
        if is_date_shape(shape) and (match := _match(shape)):
            seconds[:, where] = _seconds(match, characters(texts[where]))
    return DateReadings(seconds[0], seconds[1])


def seconds_of_numbers(numbers: Array) -> Array:
    """Numbers that stand where dates belong: 20240131, or a spreadsheet's serial number."""
    compact = np.where((numbers >= 1e7) & (numbers < 1e8), numbers, 0).astype(np.int64)
    serial = (numbers >= 10_000) & (numbers < 100_000)
    written_out = midnight(compact // 10_000, compact // 100 % 100, compact % 100)
    return np.where(serial, np.round((numbers - _SPREADSHEET_EPOCH) * DAY), written_out)


def seconds_of_datetimes(column: pd.Series) -> Array:
    """Seconds since 1970 in UTC, with NaN for gaps."""
    moments = column.to_numpy(dtype="M8[us]")
    return np.where(np.isnat(moments), np.nan, moments.view(np.int64) / 1e6)


def as_datetimes(seconds: Array) -> Array:
    """The inverse of `seconds_of_datetimes`."""
    known = np.nan_to_num(seconds)
    whole = np.floor(known)
    micro = whole.astype(np.int64) * 10**6 + np.round((known - whole) * 1e6).astype(np.int64)
    return np.where(np.isnan(seconds), np.datetime64("NaT", "us"), micro.view("M8[us]"))


DATE_PARTS = {
    "days": lambda seconds: seconds / DAY,
    "season sine": lambda seconds: np.sin(2 * np.pi * seconds / _YEAR),
    "season cosine": lambda seconds: np.cos(2 * np.pi * seconds / _YEAR),
    "weekday": lambda seconds: (seconds // DAY + 3) % 7,
    "hour": lambda seconds: seconds % DAY / 3600,
}


def useful_parts(seconds: Array) -> tuple[str, ...]:
    """The parts that vary among these dates, and whose cycle they go through more than once."""
    moments = np.unique(seconds[~np.isnan(seconds)])
    if len(moments) < 2:
        return ("days",)
    span, step = moments[-1] - moments[0], np.diff(moments).min()
    parts = ["days"]
    if span > 1.5 * _YEAR and step < _YEAR / 2:
        parts += ["season sine", "season cosine"]
    for part, cycle, longest_step in (("weekday", 7 * DAY, 27 * DAY), ("hour", DAY, np.inf)):
        if span > 1.5 * cycle and step < longest_step and np.ptp(DATE_PARTS[part](moments)) > 0:
            parts.append(part)
    return tuple(parts)
