"""The process that a relay starts: one attempt of one task, as in a YARN container."""

from __future__ import annotations

import base64
import contextlib
import faulthandler
import itertools
import os
import pickle
import platform
import sys
import threading
import time
from typing import NoReturn

from howdah.fs import Storage
from howdah.plan import ReduceTask, Task
from howdah.runners.remote.task import Plan, RemoteAttempt, log_tail
from howdah.runners.spark import relay
from howdah.runners.worker import claim_standard_streams, load_libraries

NOT_SHARED = "The executor cannot see the run's folder."
_SECONDS_FOR_CANCEL = 60


def main() -> NoReturn:
    source, sink = claim_standard_streams()
    faulthandler.enable()
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    load_libraries()
    with open(relay.PLAN, "rb") as file:
        plan: Plan = pickle.load(file)
    # A reduce's relay may yet fail to fetch its input, and then there has been no attempt.
    source.peek()  # type: ignore[attr-defined]
    task = pickle.loads(base64.b64decode(source.read())) if sys.argv[1] == "map" else ReduceTask(int(sys.argv[2]))
    log = os.path.abspath(relay.LOG)
    run = RemoteAttempt(plan, task, _claim_number(plan, task), source, sink)
    outcome = run.outcome()
    outcome.result.host = platform.node()
    outcome.log = log_tail(log)
    run.mailbox.finish(run.key, outcome)
    if outcome.result.failure and not outcome.may_pass_again:
        time.sleep(_SECONDS_FOR_CANCEL)  # Spark would run it again at once. The client cancels the job instead.
    os._exit(1 if outcome.result.failure else 0)


def _claim_number(plan: Plan, task: Task) -> int:
    """Spark's own starts again from 0 when it recomputes a stage, and two attempts must never share a folder."""
    storage = Storage(plan.conf)
    if not storage.status(plan.mailbox):
        sys.exit(NOT_SHARED)
    for number in itertools.count():
        with contextlib.suppress(FileExistsError):
            storage.write_bytes(plan.mailbox / f"{task.phase}-{task.number}-{number}.claim", b"")
            break
    return number


def _end_with(parent: int) -> None:
    """Spark cancels a task by killing the relay."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
