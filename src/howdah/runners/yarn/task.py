"""What Streaming runs in a container: one attempt of one task, through the same functions as on every runner."""

from __future__ import annotations

import base64
import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import tempfile
import time
from typing import BinaryIO, NamedTuple, NoReturn

from howdah.conf import Configuration
from howdah.errors import HowdahError
from howdah.fs import Storage, Uri
from howdah.plan import Failure, MapTask, ReduceTask, Step, Task, TaskResult, shipping
from howdah.plan.step import task_id
from howdah.runners.execution import configure_logging, reporting
from howdah.runners.side_files import localise
from howdah.runners.worker import claim_standard_streams, load_libraries
from howdah.runners.yarn import transport
from howdah.runners.yarn.mailbox import AttemptKey, Mailbox, Outcome
from howdah.tasks import Attempt, run_map_task, run_reduce_task
from howdah.tasks.failure import summary, user_traceback
from howdah.units import KIB

PLAN = "howdah-plan"
LOG = "python"
"""In the container's log folder."""
ENVIRONMENT = {"PYTHONBREAKPOINT": "0", "MALLOC_ARENA_MAX": "2", "TOKIO_WORKER_THREADS": "2"}

_LOG_TAIL_BYTES = 64 * KIB
# A process of its own, since a slow call into C can hold up every thread of this one. It ends when its input does.
_HEARTBEAT = "while read -t 1; [ $? -gt 128 ]; do echo reporter:status:running >&2; done"


class Plan(NamedTuple):
    """The step is packed apart, so that a task which cannot load the job can still say so."""

    conf: Configuration
    mailbox: Uri
    step_number: int
    step: bytes


def manifest_line(task: MapTask) -> bytes:
    """All of a map's Streaming input. The task reads its files itself."""
    return base64.b64encode(pickle.dumps(task)) + b"\n"


def main() -> NoReturn:
    source, sink = claim_standard_streams()
    heartbeat = subprocess.Popen(["bash", "-c", _HEARTBEAT], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    log = _divert_output()
    load_libraries()
    if sys.argv[1] == "map":
        task = pickle.loads(base64.b64decode(source.read().split()[-1]))
    else:
        task = ReduceTask(int(os.environ["mapreduce_task_partition"]))  # noqa: SIM112
    number = int(os.environ["mapreduce_task_attempt_id"].rpartition("_")[2])  # noqa: SIM112
    with open(PLAN, "rb") as file:
        plan: Plan = pickle.load(file)
    if plan.conf.get("hadoop.security.authentication", "simple") == "simple":
        os.environ["HADOOP_USER_NAME"] = os.environ["USER"]  # The process itself may run as the NodeManager.
    run = RemoteAttempt(plan, task, number, source, sink)
    outcome = run.outcome()
    outcome.result.host = os.environ.get("NM_HOST", "")
    outcome.log = log_tail(log)
    if outcome.result.failure:
        print(outcome.result.failure, file=sys.stderr, flush=True)
    run.mailbox.finish(run.key, outcome)
    heartbeat.kill()
    os._exit(1 if outcome.result.failure else 0)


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


def _divert_output() -> str:
    """To a log of its own, where Streaming cannot take a line of it for a report."""
    path = os.path.join(os.environ["LOG_DIRS"].split(",")[0], LOG)
    with open(path, "ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    faulthandler.enable()
    return path


def log_tail(path: str) -> str:
    with open(path, "rb") as log:
        left_out = log.seek(max(0, os.path.getsize(path) - _LOG_TAIL_BYTES))
        text = log.read().decode(errors="replace")
    return f"[The first {left_out:,} bytes are only in the container's log, {LOG}.]\n{text}" if left_out else text
