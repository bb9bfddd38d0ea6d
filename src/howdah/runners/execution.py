"""One attempt in this process, with a thread that reports its progress."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager

from howdah.conf import keys
from howdah.plan import MapTask, Step, Task, TaskResult
from howdah.runners.phases import Phase
from howdah.shuffle.runs import runs_of_partition
from howdah.tasks import Attempt, run_map_task, run_reduce_task
from howdah.tasks.ticking import every

_REPORT_SECONDS = 0.2


def execute(phase: Phase, task: Task, attempt: Attempt, report: Callable[[float], None]) -> TaskResult:
    with reporting(attempt, report):
        if isinstance(task, MapTask):
            return run_map_task(phase.step, task, attempt)
        return run_reduce_task(phase.step, task, attempt, lambda: runs_of_partition(phase.spills, task.number))


def reporting(
    attempt: Attempt, report: Callable[[float], None], seconds: float = _REPORT_SECONDS
) -> AbstractContextManager[None]:
    return every(seconds, lambda: report(attempt.progress()))


def configure_logging(step: Step) -> None:
    """For a process that is Howdah's own. A job that has set up logging for itself keeps that."""
    logging.basicConfig(level=step.conf[keys.LOG_LEVEL].upper(), format="%(levelname)s %(name)s: %(message)s")
