"""Doing something at intervals while a task runs."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def every(seconds: float, action: Callable[[], None]) -> Iterator[None]:
    def repeat() -> None:
        while not finished.wait(seconds):
            action()

    finished = threading.Event()
    thread = threading.Thread(target=repeat, name="howdah ticker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
