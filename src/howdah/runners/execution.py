"""One attempt in this process, with a thread that reports its progress."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from howdah.conf import keys
from howdah.plan import MapTask, Step, Task, TaskResult
from howdah.runners.phases import Phase
from howdah.shuffle.runs import runs_of_partition
from howdah.tasks import Attempt, run_map_task, run_reduce_task

_REPORT_SECONDS = 0.2


def execute(phase: Phase, task: Task, attempt: Attempt, report: Callable[[float], None]) -> TaskResult:
    with reporting(attempt, report):
        if isinstance(task, MapTask):
            return run_map_task(phase.step, task, attempt)
        return run_reduce_task(phase.step, task, attempt, lambda: runs_of_partition(phase.spills, task.number))


@contextmanager
def reporting(attempt: Attempt, report: Callable[[float], None], seconds: float = _REPORT_SECONDS) -> Iterator[None]:
    def watch() -> None:
        while not finished.wait(seconds):
            report(attempt.progress())

    finished = threading.Event()
    watcher = threading.Thread(target=watch, name="howdah progress", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def configure_logging(step: Step) -> None:
    """For a process that is Howdah's own. A job that has set up logging for itself keeps that."""
    logging.basicConfig(level=step.conf[keys.LOG_LEVEL].upper(), format="%(levelname)s %(name)s: %(message)s")
