"""What a column's name suggests. A hint moves the bar for evidence; it never decides alone."""

import re
from functools import lru_cache
from typing import Literal

Hint = Literal["subject", "identifier", "time", "birth", "category", "none"]


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NUMBERED = re.compile(r"[a-zA-Z]\d+$")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SUBJECTS = _words(
    "animal athlete author borrower child client cow cust customer dog donor employee household "
    "individual mare member mouse participant patient person pig player pupil rat rater "
    "respondent speaker student subj subject user volunteer worker writer"
)
_IDENTIFIERS = _words(
    "account barcode case guid id ident identifier idx index key no nr num number obs record ref "
    "reference row rowname rownames serial unnamed uuid"
)
_TIMES = _words(
    "clock created cycle date datetime day dt elapsed epoch hour minute month period qtr quarter "
    "sec second step t tick time timestamp timestep trend ts week wk year yr"
)
_TIME_UNITS = _words("days h hours local min minutes ms ns s seconds stamp us utc")
_QUANTITIES = _words("age average avg count mean median pct per percent rate ratio share sum total")
_MEASURES = _words("age depth distance dose height length size speed temp temperature weight")
_BIRTHS = _words("birth birthdate birthday born built dob founded")
_CATEGORIES = _words(
    "area branch brand cat category city class color colour country county department district "
    "genre industry item job kind language location make manufacturer model neighborhood "
    "neighbourhood occupation postal postcode product province region sector segment shop "
    "species state store town type variety zip zipcode zone"
)


def name_hint(name: str) -> Hint:
    """The kind of column that such a name usually stands for.

    >>> [name_hint(name) for name in ("PatientID", "patient_age", "order no", "store_id")]
    ['subject', 'none', 'identifier', 'category']
    """
    if _NUMBERED.search(name):
        return "none"  # "day3" or "child2" is one of a set of measurements
    return _hint(name.rstrip("0123456789"))  # the columns of a wide table share a stem


def names_a_measure(name: str) -> bool:
    """Whether the name starts or ends as that of a quantity which tables go through in steps."""
    words = name_words(name)
    return name_hint(name) == "none" and not _MEASURES.isdisjoint(words[:1] + words[-1:])


def name_words(name: str) -> list[str]:
    """The Latin words of a name in lower case, however they are joined."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=1024)
def _hint(name: str) -> Hint:
    words = name_words(name)
    if not words:
        return "none"
    if _QUANTITIES.intersection(words) and not words[-1].endswith("id"):
        return "none"  # "income_per_person" is no person, and "hours_per_week" no time
    if words[-1].removesuffix("id") in _SUBJECTS or words == ["id"]:
        return "subject"
    if _BIRTHS.intersection(words):
        return "birth"
    numbered = words[-1] in _IDENTIFIERS or words[-1] in ("code", "name")
    if len(words) > 1 and words[-2] in _TIMES and words[-1] in _TIME_UNITS:
        return "time"
    noun = words[-2] if numbered and len(words) > 1 else words[-1]
    if noun in _SUBJECTS:
        return "subject"
    if noun in _TIMES or words[0] in ("date", "timestamp"):
        return "time"
    if noun in _CATEGORIES:
        return "category"
    if words[-1] == "index" and noun not in _IDENTIFIERS:
        return "none"  # "price_index"
    return "identifier" if words[-1] in _IDENTIFIERS or words[0] == "id" else "none"
