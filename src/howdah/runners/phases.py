"""A step on one machine: all its maps, then all its reduces, which read the maps' spill files in place."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from howdah.plan import MapTask, ReduceTask, Step, Task, TaskResult
from howdah.runners.runner import RunSetup
from howdah.runners.side_files import localise


class Phase(NamedTuple):
    """What the tasks of one phase have in common."""

    step: Step
    scratch: str
    side_folder: str | None
    spills: Sequence[str] = ()


RunTasks: TypeAlias = Callable[[Phase, Sequence[Task]], list[TaskResult]]


def run_phases(setup: RunSetup, step: Step, maps: Sequence[MapTask], run_tasks: RunTasks) -> list[TaskResult]:
    scratch = tempfile.mkdtemp(prefix=f"step-{step.number}-", dir=setup.scratch)
    phase = Phase(step, scratch, localise(step.spec.side_files, setup.storage, scratch))
    results = run_tasks(phase, maps)
    if step.reducers and not maps[0].is_sample:
        spills = [spill for result in results for spill in result.spills]
        results += run_tasks(phase._replace(spills=spills), [ReduceTask(number) for number in range(step.reducers)])
    shutil.rmtree(scratch, ignore_errors=os.name == "nt")
    return results


def must_succeed(task: Task) -> bool:
    return not (isinstance(task, MapTask) and task.is_sample)
