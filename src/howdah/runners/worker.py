"""A worker process: it runs the tasks that its driver sends, and exits as soon as the driver is gone."""

from __future__ import annotations

import ctypes
import gc
import os
import pickle
import queue
import signal
import sys
import threading
import time
from typing import Any, BinaryIO

from howdah.errors import is_debugger_quit
from howdah.lazy import np, pl
from howdah.plan import Failure, Task, TaskResult, shipping
from howdah.runners import breakpoints
from howdah.runners.execution import configure_logging, execute
from howdah.runners.phases import Phase
from howdah.runners.worker_process import LOG_MARK
from howdah.tasks import Attempt
from howdah.tasks.failure import summary, user_traceback

_PR_SET_PDEATHSIG = 1


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Take input and output for a protocol. From then on, whatever a job prints goes to standard error."""
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, replies


def load_libraries() -> None:
    """Import what every task needs, and spare the collector from ever looking at it."""
    gc.disable()
    _ = np.ndarray, pl.Series
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    gc.enable()


def serve() -> None:
    requests, replies = claim_standard_streams()
    assignments: queue.SimpleQueue[tuple[Any, Task, int, str]] = queue.SimpleQueue()
    answers: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                request = pickle.load(requests)
                answers.put(request) if isinstance(request, str) else assignments.put(request)
        finally:
            os._exit(0)

    def send(*event: object) -> None:
        try:
            replies.write(pickle.dumps(event))
            replies.flush()
        except OSError:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    breakpoints.install(lambda: send("breakpoint"), answers.get)
    load_libraries()
    if sys.platform == "linux":  # The listener cannot run while a job is stuck in C code that holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    briefing = None
    while True:
        new_briefing, task, attempt, attempt_id = assignments.get()
        briefing = new_briefing or briefing
        print(LOG_MARK + attempt_id, file=sys.__stderr__)
        try:
            send("result", _run(briefing, task, attempt, attempt_id, send))
        except BaseException as error:
            if not is_debugger_quit(error):
                raise
            send("quit")


def _run(briefing: Any, task: Task, attempt: int, attempt_id: str, send: Any) -> TaskResult:
    search_path, packed, rest = briefing
    sys.path[:] = map(os.path.abspath, search_path)
    try:
        phase = Phase(shipping.unpack(packed), *rest)
    except (Exception, SystemExit) as error:
        failure = Failure("", attempt_id, "loading the job", summary(error), user_traceback(error))
        return TaskResult(attempt_id, task.phase, task.number, time.time(), time.time(), failure=failure)
    configure_logging(phase.step)
    return execute(phase, task, Attempt(attempt, phase.scratch, phase.side_folder), lambda done: send("progress", done))
