"""Ending a study early, on Ctrl-C or a time limit, without losing what is complete."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Stop:
    """Tells the study when to start no more work."""

    def __init__(self, max_seconds: float | None) -> None:
        self.max_seconds = max_seconds
        self.started = time.monotonic()
        self.interrupted = False

    def due(self, share_for_search: float) -> bool:
        """Whether to stop a search that may use this share of the time."""
        if self.interrupted or self.max_seconds is None:
            return self.interrupted
        return time.monotonic() - self.started > share_for_search * self.max_seconds

    @property
    def cause(self) -> str:
        return "Ctrl-C" if self.interrupted else f"the limit of {self.max_seconds:g} s"

    @contextmanager
    def on_ctrl_c(self) -> Iterator[None]:
        """Turn the first Ctrl-C into a request to stop; a second one interrupts as usual."""
        in_main_thread = threading.current_thread() is threading.main_thread()
        if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return

        def ask_to_stop(*_: Any) -> None:
            self.interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, ask_to_stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
