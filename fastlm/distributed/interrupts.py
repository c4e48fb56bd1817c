"""Python drops a Ctrl-C that lands in a finaliser, and each of Dask's many futures has one."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_missed = threading.local()  # only the main thread is ever interrupted


@contextmanager
def noting_interrupts() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = sys.unraisablehook

    def note(unraisable: Any) -> None:
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            _missed.interrupt = True
        else:
            usual(unraisable)

    sys.unraisablehook = note
    try:
        yield
    finally:
        sys.unraisablehook = usual
        raise_missed_interrupt()


def raise_missed_interrupt() -> None:
    if vars(_missed).pop("interrupt", False):
        raise KeyboardInterrupt
