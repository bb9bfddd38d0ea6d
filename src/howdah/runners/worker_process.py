"""The driver's end of a worker. Messages are pickles, on the worker's standard input and output."""

from __future__ import annotations

import codecs
import contextlib
import pickle
import queue
import threading
import time
from typing import Any, TypeAlias

from howdah.plan import Task
from howdah.runners.breakpoints import PROMPT_MARK
from howdah.units import KIB
from howdah.worker_start import start_worker

Event: TypeAlias = tuple[Any, ...]
"""("progress", fraction), ("result", result), ("log", attempt id, text) or ("exited",).

A debugger adds ("breakpoint",), which asks for a turn at the terminal, ("prompt", text) and ("quit",).
"""

LOG_MARK = "\0attempt "
"""Starts the line by which a worker says whose printing follows."""


class WorkerProcess:
    def __init__(self, events: queue.SimpleQueue[tuple[WorkerProcess, Event]], *, is_roomy: bool) -> None:
        self._events = events
        self._briefing: object = None
        self._process = start_worker(is_roomy=is_roomy)
        self._threads = [threading.Thread(target=read, daemon=True) for read in (self._read_events, self._read_log)]
        for thread in self._threads:
            thread.start()

    def assign(self, briefing: object, task: Task, attempt: int, attempt_id: str) -> None:
        """The briefing, which the tasks of a phase share, is sent only once."""
        is_new, self._briefing = briefing is not self._briefing, briefing
        self.send((briefing if is_new else None, task, attempt, attempt_id))

    def send(self, request: object) -> None:
        """An assignment, or a string for the worker's debugger."""
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # It has died, and an event will say so.
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()

    def stop(self, *, kill: bool) -> None:
        """An idle worker exits when its input closes. A busy one is killed, with whatever its job started."""
        if (kill or self._briefing is None) and self._process.poll() is None:
            import psutil

            with contextlib.suppress(psutil.Error):
                worker = psutil.Process(self._process.pid)
                for process in [worker, *worker.children(recursive=True)]:
                    with contextlib.suppress(psutil.Error):
                        process.kill()
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def wait(self) -> int:
        self.stop(kill=False)
        status = self._process.wait()
        for thread in self._threads:
            thread.join(0.2)  # A process that the job left behind may still hold the pipes.
        return status

    def _read_events(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._events.put((self, pickle.load(stream)))
        self._events.put((self, ("exited",)))

    def _read_log(self) -> None:
        assert self._process.stderr is not None
        decoder, attempt_id = codecs.getincrementaldecoder("utf-8")("replace"), ""
        with self._process.stderr as stream:
            while data := stream.readline(64 * KIB):
                text, marked, following = decoder.decode(data).partition(LOG_MARK)
                if text.endswith(PROMPT_MARK):
                    self._events.put((self, ("prompt", text.removesuffix(PROMPT_MARK))))
                elif text:
                    self._events.put((self, ("log", attempt_id, text)))
                if marked:
                    attempt_id = following.strip()
                while self._events.qsize() > 10_000:  # A job may print faster than the terminal can show it.
                    time.sleep(0.01)
