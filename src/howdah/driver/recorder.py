"""Writing a run into the history, from a thread, so that a history which cannot be written never holds up a job."""

from __future__ import annotations

import dataclasses
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from howdah.conf.secrets import MASK, is_secret, mask_text
from howdah.counters import Counters
from howdah.driver.ledger import Ledger
from howdah.driver.request import STANDARD_STREAM, RunInfo
from howdah.errors import HowdahError, brief
from howdah.history import AttemptRecord, History, StepRecord
from howdah.history.log_buffer import LogBuffer
from howdah.history.masking import Masker
from howdah.plan import Failure, JobFailed, JobSpec, Task, TaskResult
from howdah.tasks import printing

DAYS = "howdah.history.days"
_DEFAULT_DAYS = 30
_SECONDS_BETWEEN_WRITES = 0.5
_SECONDS_BETWEEN_HEARTBEATS = 60
# The longest that a run waits for the history, at its start and again at its end.
_PATIENCE_SECONDS = 2
_ERROR_CHARACTERS = 500


class Recorder(Ledger):
    def __init__(self, notice: Callable[[str], None]) -> None:
        super().__init__()
        self._notice = notice
        self._unsaved: dict[str, Counters] = {}
        self._saved_steps: list[StepRecord] | None = None
        self._saved_at = 0.0
        self._logs = LogBuffer(lambda text: self._mask(text))
        self._tried = threading.Event()
        self._ended = threading.Event()
        self._problem: str | None = "it is locked by another process, or its disk does not answer"

    def run_started(self, run: RunInfo) -> None:
        super().run_started(run)
        self._days = run.request.conf.integer(DAYS, _DEFAULT_DAYS, minimum=1)
        self._mask = Masker(run.request.steps)
        self.record.output = "" if run.request.output in (None, STANDARD_STREAM) else mask_text(str(run.output))
        self.record.plan = self._plan(run)
        self.record.stop_signal = _stop_signal(run.request.owns_process)
        self._outer_listener = printing.listener.get()
        printing.listener.set(self.logged)
        self._writer = threading.Thread(target=self._keep_writing, name="howdah history", daemon=True)
        self._writer.start()
        self._tried.wait(_PATIENCE_SECONDS)

    def attempt_started(self, task: Task, attempt_id: str) -> None:
        with self.lock:
            super().attempt_started(task, attempt_id)
            self._unsaved[attempt_id] = Counters()

    def attempt_finished(self, task: Task, result: TaskResult) -> None:
        with self.lock:
            super().attempt_finished(task, result)
            self._unsaved[result.attempt_id] = Counters(result.counters)

    def logged(self, attempt_id: str, text: str) -> None:
        with self.lock:
            self._logs.add(attempt_id, text)

    def notice(self, text: str) -> None:
        if hasattr(self, "record"):
            self.logged("", text + "\n")

    def run_finished(self, totals: Counters, error: BaseException | None) -> None:
        printing.listener.set(self._outer_listener)
        with self.lock:
            self._logs.end_lines()
            self.record.state, self.record.failure = self._outcome(error)
        self._ended.set()
        self._writer.join(_PATIENCE_SECONDS)
        if self._writer.is_alive() or self._problem:
            self._notice(f"This run may be missing from the history: {self._problem or 'it is locked'}")

    def _outcome(self, error: BaseException | None) -> tuple[str, Failure | None]:
        if getattr(error, "leaves_running", False):
            return "detached", None
        if isinstance(error, JobFailed):
            return "failed", self._mask.failure(error.failure)
        if isinstance(error, Exception) and not getattr(error, "was_killed", False):
            return "failed", Failure(self.record.name, "", "running the job", self._mask(str(error)))
        return "killed" if error else "succeeded", None

    def _keep_writing(self) -> None:
        while True:
            is_last = self._ended.is_set()
            try:
                if is_last or self._has_news():
                    with History() as history, history.transaction():
                        self._write(history, is_last)
                    self._problem = None
            except (OSError, HowdahError) as error:
                self._problem, self._saved_steps = str(error), None
            self._tried.set()
            if is_last:
                return
            self._ended.wait(_SECONDS_BETWEEN_WRITES)

    def _has_news(self) -> bool:
        with self.lock:
            is_due = time.time() - self._saved_at > _SECONDS_BETWEEN_HEARTBEATS
            return bool(is_due or self._unsaved or self._logs or self._steps() != self._saved_steps)

    def _write(self, history: History, is_last: bool) -> None:
        run = self.record
        if self._saved_steps is None:
            self._earlier_steps = history.start(dataclasses.replace(run, state="running", steps=[], failure=None))
        with self.lock:
            steps, logs = self._steps(), self._logs.take()
            unsaved, self._unsaved = self._unsaved, {}
            attempts = [(self._masked(self.attempts[name]), counters) for name, counters in unsaved.items()]
        # A run that another process began has steps which this one never saw.
        known = {step.number: step for step in [*self._earlier_steps, *steps]}
        history.save_steps(run.id, list(known.values()))
        history.save_attempts(run.id, attempts)
        history.add_logs(run.id, *logs)
        self._saved_steps, self._saved_at = steps, time.time()
        if not is_last:
            return
        if profile := self.profile():
            history.attach(run.id, "profile", [line._replace(source=self._mask(line.source)) for line in profile])
        if run.state == "detached":
            history.detach(run.id)
        else:
            history.finish(run.id, run.state, run.failure)
        history.expire(self._days)

    def _steps(self) -> list[StepRecord]:
        """Masked copies, which the run will not change."""
        return [
            dataclasses.replace(
                step,
                progress=dict(step.progress),
                counters=Counters(step.counters),
                largest_groups=[(self._mask(key), count, reducer) for key, count, reducer in step.largest_groups],
            )
            for step in self.record.steps
        ]

    def _masked(self, attempt: AttemptRecord) -> AttemptRecord:
        return attempt._replace(error=self._mask(attempt.error)[:_ERROR_CHARACTERS]) if attempt.error else attempt

    def _plan(self, run: RunInfo) -> dict[str, Any]:
        return {
            "inputs": {name: list(map(mask_text, paths)) for name, paths in run.request.inputs.items()},
            "input_files": len(run.files),
            "input_bytes": sum(file.size for file in run.files),
            "runner_reason": run.runner.reason,
            "steps": list(map(self._describe, run.request.steps)),
        }

    def _describe(self, spec: JobSpec) -> dict[str, Any]:
        kind, options = type(spec.state.job), spec.options.items()
        return {
            "name": spec.name,
            "class": f"{kind.__module__}:{kind.__qualname__}",
            "file": getattr(sys.modules.get(kind.__module__), "__file__", None),
            "reducers": spec.reducers,
            "options": {name: MASK if is_secret(name) else self._mask(brief(value)) for name, value in options},
            "conf": {key: self._mask(spec.conf.masked(key)) for key in spec.conf},
        }


def _stop_signal(owns_process: bool) -> int:
    """A caller's program gets a KeyboardInterrupt, which only its main thread can, and on Windows none."""
    if owns_process:
        return signal.SIGTERM
    is_interruptible = signal.getsignal(signal.SIGINT) is signal.default_int_handler and sys.platform != "win32"
    return signal.SIGINT if is_interruptible and threading.current_thread() is threading.main_thread() else 0
