"""One attempt of one task on another machine, through the same functions as on every runner."""

from __future__ import annotations

import base64
import contextlib
import os
import pickle
import tempfile
import time
from typing import BinaryIO, NamedTuple

from howdah.conf import Configuration
from howdah.errors import HowdahError
from howdah.fs import Storage, Uri
from howdah.plan import Failure, MapTask, Step, Task, TaskResult, shipping
from howdah.plan.step import task_id
from howdah.runners.execution import configure_logging, reporting
from howdah.runners.remote import transport
from howdah.runners.remote.mailbox import AttemptKey, Mailbox, Outcome
from howdah.runners.side_files import localise
from howdah.tasks import Attempt, run_map_task, run_reduce_task
from howdah.tasks.failure import summary, user_traceback
from howdah.units import KIB

ENVIRONMENT = {"PYTHONBREAKPOINT": "0", "MALLOC_ARENA_MAX": "2", "TOKIO_WORKER_THREADS": "2"}

_LOG_TAIL_BYTES = 64 * KIB


class Plan(NamedTuple):
    """The step is packed apart, so that a task which cannot load the job can still say so."""

    conf: Configuration
    mailbox: Uri
    step_number: int
    step: bytes


def manifest_line(task: MapTask) -> bytes:
    """All that the cluster gives a map. The task reads its files itself."""
    return base64.b64encode(pickle.dumps(task)) + b"\n"


class RemoteAttempt:
    def __init__(self, plan: Plan, task: Task, number: int, source: BinaryIO, sink: BinaryIO) -> None:
        self._plan, self._task, self._source, self._sink = plan, task, source, sink
        self.key = AttemptKey(task.phase, task.number, number)
        self.mailbox = Mailbox(Storage(plan.conf), plan.mailbox)
        self.mailbox.start(self.key)
        self._started = self._reported_at = time.time()
        self._percent = 0

    def outcome(self) -> Outcome:
        scratch = os.path.abspath(tempfile.mkdtemp(prefix="howdah-", dir="."))
        try:
            step = shipping.unship(self._plan.step)
        except (Exception, SystemExit) as error:
            return Outcome(self._failed("loading the job", error))
        configure_logging(step)
        try:
            side_folder = localise(step.spec.side_files, Storage(step.conf), scratch)
        except (OSError, HowdahError) as error:
            return Outcome(self._failed("fetching side files", error), may_pass_again=isinstance(error, OSError))
        return self._run(step, Attempt(self.key.attempt, scratch, side_folder))

    def _run(self, step: Step, attempt: Attempt) -> Outcome:
        task, map_attempts = self._task, dict[int, int]()
        with reporting(attempt, self._report, seconds=0.5):
            if isinstance(task, MapTask):
                result = run_map_task(step, task, attempt)
            else:
                spool = os.path.join(attempt.scratch, "partition")
                result = run_reduce_task(
                    step, task, attempt, lambda: transport.receive(self._source, spool, map_attempts)
                )
        if isinstance(task, MapTask) and step.reducers and not result.failure:
            transport.send(self._sink, result.spills, step.reducers, task.number, attempt.number)
        # What the job's own code raises, it would raise again, unless that was for want of a network or of memory.
        in_job = result.failure is not None and result.failure.activity.isidentifier()
        passing = (ConnectionError, TimeoutError, MemoryError) if in_job else (OSError, MemoryError)
        return Outcome(result, may_pass_again=isinstance(attempt.error, passing), map_attempts=map_attempts)

    def _report(self, fraction: float) -> None:
        """Less often as the task goes on, to spare the NameNode."""
        percent, now = int(100 * fraction), time.time()
        if percent > self._percent and now - self._reported_at >= min(30, max(0.9, (now - self._started) / 20)):
            with contextlib.suppress(OSError):
                self.mailbox.advance(self.key, self._percent, percent)
                self._percent, self._reported_at = percent, now

    def _failed(self, activity: str, error: BaseException) -> TaskResult:
        attempt_id = f"{self._plan.step_number}_{task_id(self._task)}_{self.key.attempt}"
        failure = Failure("", attempt_id, activity, summary(error), user_traceback(error))
        return TaskResult(attempt_id, self.key.phase, self.key.task, self._started, time.time(), failure=failure)


def log_tail(path: str) -> str:
    with open(path, "rb") as log:
        left_out = log.seek(max(0, os.path.getsize(path) - _LOG_TAIL_BYTES))
        text = log.read().decode(errors="replace")
    return (
        f"[The first {left_out:,} bytes are only in the task's own log, {os.path.basename(path)}.]\n{text}"
        if left_out
        else text
    )
