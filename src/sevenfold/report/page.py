"""HTML pages from the templates beside this file. Everything that is not `Markup` is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sevenfold import __version__
from sevenfold.core.wording import counted
from sevenfold.report import text


def render(template: str, **context: Any) -> str:
    """A whole page that needs no other file and no network."""
    return _environment().get_template(template).render(version=__version__, **context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("sevenfold.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else text.printable(str(value)),
    )
    for function in (text.listing, text.number, text.percent, text.shorten):
        environment.filters[function.__name__] = function
    environment.filters["count"] = counted
    return environment
