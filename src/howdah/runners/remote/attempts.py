"""The driver's view of a submitted step's attempts."""

from __future__ import annotations

import time
from collections.abc import Sequence

from howdah.plan import Failure, MapTask, ReduceTask, Step, Task, TaskResult
from howdah.runners.remote.mailbox import AttemptKey, Mailbox, Outcome
from howdah.runners.runner import LeftRunning, Observer


class Attempts:
    """Tells the observer what is new in the mailbox, and takes one result for each task."""

    def __init__(self, step: Step, maps: Sequence[MapTask], mailbox: Mailbox, observer: Observer) -> None:
        self._step, self._maps, self._mailbox, self._observer = step, maps, mailbox, observer
        self.running: dict[AttemptKey, float] = {}
        """When each was first seen. One that was killed says nothing, and so stays here."""
        self._outcomes: dict[AttemptKey, Outcome] = {}
        self._winners: dict[tuple[str, int], Outcome] = {}
        self._failures: dict[tuple[str, int], Outcome] = {}

    @property
    def are_complete(self) -> bool:
        return len(self._winners) == len(self._maps) + self._step.reducers

    def poll(self) -> None:
        try:
            self._poll()
        except (FileNotFoundError, PermissionError):
            raise
        except OSError as error:  # The client's network is no reason to end the job.
            raise LeftRunning(f"The job may still be running, but this client has lost HDFS: {error}") from None

    def failure(self, *, is_final: bool) -> Failure | None:
        """Of a task that has not succeeded. Until the job ends, only one that would just happen again."""
        found = (outcome for outcome in self._failures.values() if is_final or not outcome.may_pass_again)
        return next((outcome.result.failure for outcome in found), None)

    def results(self) -> list[TaskResult]:
        """Once they are complete. A map's is that of the attempt whose output was reduced."""
        for key, started in self.running.items():
            task = self._task(key)
            attempt_id = self._step.attempt_id(task, key.attempt)
            failure = Failure(self._step.spec.name, attempt_id, key.phase, "It was killed, or a twin finished first.")
            lost = TaskResult(attempt_id, key.phase, key.task, started, started, failure=failure)
            self._observer.attempt_finished(task, lost)
        for task_number, attempt in self._winners["reduce", 0].map_attempts.items() if self._step.reducers else ():
            self._winners["map", task_number] = self._outcomes[AttemptKey("map", task_number, attempt)]
        return [self._winners[task].result for task in sorted(self._winners)]

    def _poll(self) -> None:
        for key, progress in self._mailbox.attempts():
            if key in self._outcomes:
                continue
            task = self._task(key)
            if key not in self.running:
                self.running[key] = time.time()
                self._observer.attempt_started(task, self._step.attempt_id(task, key.attempt))
            if progress is None:
                self._finished(key, self._mailbox.outcome(key))
            elif progress:
                self._observer.progressed(task, progress)

    def _finished(self, key: AttemptKey, outcome: Outcome) -> None:
        del self.running[key]
        self._outcomes[key] = outcome
        result, task = outcome.result, key[:2]
        if outcome.log:
            self._observer.logged(result.attempt_id, outcome.log)
            outcome.log = ""
        if not result.failure:
            self._winners.setdefault(task, outcome)
            self._failures.pop(task, None)
        elif task not in self._winners:
            result.failure.job = self._step.spec.name
            self._failures[task] = outcome
            if outcome.may_pass_again:
                self._observer.notice(f"An attempt at {key.phase} task {key.task} failed: {result.failure.error}")
        self._observer.attempt_finished(self._task(key), result)

    def _task(self, key: AttemptKey) -> Task:
        return self._maps[key.task] if key.phase == "map" else ReduceTask(key.task)
