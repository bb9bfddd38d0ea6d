"""Those who follow a run."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

from howdah import counters
from howdah.conf import keys
from howdah.counters import Counters
from howdah.driver.request import RunInfo
from howdah.errors import JobError
from howdah.plan import Failure, JobFailed, MapTask, Step, Task, TaskResult
from howdah.runners import Observer
from howdah.shuffle.key_types import KeyTypes


class RunObserver(Observer):
    def run_started(self, run: RunInfo) -> None:
        pass

    def step_finished(self, step: Step, totals: Counters) -> None:
        pass

    def run_finished(self, totals: Counters, error: BaseException | None) -> None:
        pass


class Broadcast(RunObserver):
    """Passes every call to each of several observers."""

    def __init__(self, observers: Sequence[RunObserver]) -> None:
        lock = threading.RLock()

        def to_all(name: str) -> Callable[..., None]:
            def call(*arguments: Any) -> None:
                with lock:
                    for observer in observers:
                        getattr(observer, name)(*arguments)

            return call

        for name in dir(RunObserver):
            if not name.startswith("_"):
                setattr(self, name, to_all(name))


class StepRules(RunObserver):
    """Holds a step to what no single task can see, and counts its attempts."""

    def step_started(self, step: Step, maps: Sequence[MapTask]) -> None:
        self.counters = Counters()
        self._step = step
        self._key_types = KeyTypes()
        self._skipped: dict[int, int] = {}

    def attempt_finished(self, task: Task, result: TaskResult) -> None:
        is_map = isinstance(task, MapTask)
        if isinstance(task, MapTask) and task.is_sample:
            return
        self.counters.add(counters.LAUNCHED_MAPS if is_map else counters.LAUNCHED_REDUCES)
        milliseconds = round((result.finished - result.started) * 1000)
        self.counters.add(counters.MILLIS_MAPS if is_map else counters.MILLIS_REDUCES, milliseconds)
        if result.failure:
            self.counters.add(counters.FAILED_MAPS if is_map else counters.FAILED_REDUCES)
        elif is_map:
            try:
                self._key_types.merge(result.key_types)
                self._check_bad_records(result)
            except JobError as error:
                raise JobFailed(Failure(self._step.spec.name, result.attempt_id, "map", str(error))) from None

    def _check_bad_records(self, result: TaskResult) -> None:
        if skipped := result.counters.value(counters.MAP_SKIPPED_RECORDS):
            from howdah.tasks.bad_records import too_many

            self._skipped[result.number] = skipped
            limit = self._step.conf.integer(keys.MAX_BAD_RECORDS)
            if sum(self._skipped.values()) > limit:
                raise JobError(too_many(limit))
