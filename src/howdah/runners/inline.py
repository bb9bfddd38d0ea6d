"""The inline runner: one task after another in this process, where breakpoints hit."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Sequence
from functools import partial

from howdah.conf import keys
from howdah.plan import JobFailed, MapTask, Step, Task, TaskResult
from howdah.runners import terminal
from howdah.runners.execution import configure_logging, execute
from howdah.runners.memory import local_capacity
from howdah.runners.phases import Phase, must_succeed, run_phases
from howdah.runners.runner import RunSetup
from howdah.tasks import Attempt

# A task may change the working folder and the job's class attributes, which all threads share.
_one_task_at_a_time = threading.RLock()


class InlineRunner:
    def __init__(self, setup: RunSetup) -> None:
        self.capacity = local_capacity(setup.storage.conf, in_process=True)
        self._setup = setup
        self._cleanup = contextlib.ExitStack()

    def sample(self, step: Step, task: MapTask) -> TaskResult:
        return self.run_step(step, [task])[0]

    def run_step(self, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]:
        if not self._setup.may_share_process:
            configure_logging(step)
        self._cleanup.enter_context(terminal.in_place_of_used_input(maps))
        return run_phases(self._setup, step, maps, lambda phase, tasks: [self._run(phase, task) for task in tasks])

    def close(self) -> None:
        self._cleanup.close()

    def _run(self, phase: Phase, task: Task) -> TaskResult:
        observer, attempt = self._setup.observer, Attempt(0, phase.scratch, phase.side_folder)
        observer.attempt_started(task, phase.step.attempt_id(task, attempt.number))
        with _one_task_at_a_time:
            result = execute(phase, task, attempt, partial(observer.progressed, task))
        observer.attempt_finished(task, result)
        if result.failure and must_succeed(task):
            if phase.step.conf.flag(keys.PDB) and attempt.error:
                from howdah.runners.debugger import post_mortem

                with contextlib.chdir(phase.side_folder or "."):
                    post_mortem(result.failure, attempt.error)
            raise JobFailed(result.failure) from attempt.error
        return result
