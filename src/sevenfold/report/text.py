"""Numbers and users' names as people read them, in the terminal and in reports."""

import math
import re
from collections.abc import Sequence

# Control characters, line separators, direction overrides and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text with every character that could steer a display spelled out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shorten(value: object, limit: int = 40) -> str:
    """A name of bounded length. The middle goes, since long names often differ at the end."""
    text = printable(str(value))
    if len(text) <= limit:
        return text
    tail = limit // 3
    return f"{text[: limit - tail - 3]}...{text[-tail:]}"


def number(value: float, digits: int = 3) -> str:
    """About `digits` significant digits, with an exponent only for the very small or large."""
    if math.isnan(value):
        return "unknown"
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def percent(share: float) -> str:
    """A share such as 0.123 as "12.3%"."""
    return "unknown" if math.isnan(share) else f"{share:.1%}"


def listing(names: Sequence[object], most: int = 6) -> str:
    """Names as in a sentence: a, b and c; or the first few and how many more."""
    shown = [shorten(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
