"""Overhearing what a task prints in its driver's own process, where no pipe carries it to the run's log."""

from __future__ import annotations

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

listener: ContextVar[Callable[[str, str], None] | None] = ContextVar("listener", default=None)
"""Takes an attempt's id and text. A driver sets it, so it is never set in a worker or a container."""


@contextmanager
def overheard(attempt_id: str) -> Iterator[None]:
    """The text still goes where it would have gone, so a debugger's prompt and a notebook work as ever."""
    hear = listener.get()
    places: list[tuple[object, str]] = [(sys, "stdout"), (sys, "stderr")]
    places += [(handler, "stream") for handler in logging.root.handlers if type(handler) is logging.StreamHandler]
    tees = [
        (owner, name, _Tee(getattr(owner, name), attempt_id, hear))
        for owner, name in places
        if hear and getattr(owner, name) is not None
    ]
    for owner, name, tee in tees:
        setattr(owner, name, tee)
    try:
        yield
    finally:
        for owner, name, tee in tees:
            tee.thread = None
            if getattr(owner, name) is tee:
                setattr(owner, name, tee.stream)


def is_overheard() -> bool:
    """Whether a task is running in this process."""
    return isinstance(sys.stderr, _Tee) and sys.stderr.thread is not None


class _Tee:
    def __init__(self, stream: Any, attempt_id: str, hear: Callable[[str, str], None]) -> None:
        self.stream = stream
        self.thread: int | None = threading.get_ident()
        self._attempt_id = attempt_id
        self._hear = hear

    def write(self, text: str) -> Any:
        written = self.stream.write(text)
        if threading.get_ident() == self.thread and isinstance(text, str):
            self._hear(self._attempt_id, text)
        return written

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)
