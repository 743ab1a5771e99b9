"""Libraries that only an optional extra installs."""

from importlib import import_module
from typing import Any

from sevenfold.core.errors import InputError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import `module`, or say in one line that `purpose` needs `extra` and how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{purpose} needs an extra: pip install 'sevenfold[{extra}]'") from error
