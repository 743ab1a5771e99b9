"""The warning that a fit stopped short, and a way to mute it that is safe among threads."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sklearn.exceptions import ConvergenceWarning

_muted = ContextVar("muted", default=False)


def warn_unconverged(message: str) -> None:
    if not _muted.get():
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


@contextmanager
def unconverged_allowed() -> Iterator[None]:
    """Mute this caller's fits; `warnings.catch_warnings` would change the whole process."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)
