"""The local runner: tasks in worker processes, one for each core."""

from __future__ import annotations

import contextlib
import queue
import signal
import sys
import time
from collections import deque
from collections.abc import Sequence

from howdah.conf import keys
from howdah.plan import Failure, JobFailed, MapTask, Step, Task, TaskResult, shipping
from howdah.runners import terminal
from howdah.runners.memory import local_capacity
from howdah.runners.phases import Phase, must_succeed, run_phases
from howdah.runners.runner import RunSetup
from howdah.runners.worker_process import Event, WorkerProcess
from howdah.units import MIB
from howdah.worker_start import stop_spare_workers

# Below this, starting a worker takes longer than the job.
_SMALL_STEP_BYTES = 2 * MIB


class LocalRunner:
    def __init__(self, setup: RunSetup) -> None:
        self.capacity = local_capacity(setup.storage.conf, in_process=False)
        self._setup = setup
        self._cleanup = contextlib.ExitStack()
        self._events: queue.SimpleQueue[tuple[WorkerProcess, Event]] = queue.SimpleQueue()
        self._idle: list[WorkerProcess] = []
        self._busy: dict[WorkerProcess, tuple[Task, int, float]] = {}
        self._debugging: WorkerProcess | None = None
        """Has the terminal, from its first breakpoint until its task ends."""
        self._held: list[tuple[WorkerProcess, Event]] = []
        self._released: deque[tuple[WorkerProcess, Event]] = deque()
        if not setup.may_share_process:
            self._start_workers(1)

    def sample(self, step: Step, task: MapTask) -> TaskResult:
        return self.run_step(step, [task])[0]

    def run_step(self, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]:
        is_small = len(maps) == 1 and _file_bytes(maps[0]) <= _SMALL_STEP_BYTES
        if is_small and self._setup.may_share_process and keys.WORKERS not in step.conf:
            from howdah.runners.inline import InlineRunner

            return self._cleanup.enter_context(contextlib.closing(InlineRunner(self._setup))).run_step(step, maps)
        self._start_workers(1 if is_small else self.capacity.slots if maps[0].is_sample else len(maps))
        stop_spare_workers()
        packed = shipping.pack(step)
        self._cleanup.enter_context(terminal.in_place_of_used_input(maps))
        return run_phases(self._setup, step, maps, lambda phase, tasks: self._run_tasks(packed, phase, tasks))

    def close(self) -> None:
        self._cleanup.close()
        workers = [*self._idle, *self._busy]
        for worker in workers:
            worker.stop(kill=worker in self._busy)
        for worker in workers:
            worker.wait()
        while not self._events.empty():  # What the job printed just before the end.
            _, (kind, *details) = self._events.get()
            if kind == "log":
                self._setup.observer.logged(*details)

    def _start_workers(self, count: int) -> None:
        while len(self._idle) + len(self._busy) < min(count, self.capacity.slots):
            self._idle.append(WorkerProcess(self._events, is_roomy=self.capacity.is_roomy))

    def _run_tasks(self, packed: shipping.PackedStep, phase: Phase, tasks: Sequence[Task]) -> list[TaskResult]:
        observer, step = self._setup.observer, phase.step
        briefing = sys.path, packed, phase[1:]
        waiting = deque((task, 0) for task in tasks)
        results: dict[int, TaskResult] = {}
        while waiting or self._busy:
            self._start_workers(len(waiting) + len(self._busy))
            while waiting and self._idle:
                worker, (task, attempt) = self._idle.pop(0), waiting.popleft()
                self._busy[worker] = task, attempt, time.time()
                observer.attempt_started(task, step.attempt_id(task, attempt))
                worker.assign(briefing, task, attempt, step.attempt_id(task, attempt))
            worker, (kind, *details) = self._next_event()
            if kind == "log":
                observer.logged(*details)
            elif kind == "progress":
                observer.progressed(self._busy[worker][0], *details)
            elif kind in ("breakpoint", "prompt", "quit"):
                self._serve_debugger(worker, kind, *details)
            elif kind == "result":
                task, result = self._busy.pop(worker)[0], details[0]
                self._idle.append(worker)
                observer.attempt_finished(task, result)
                if result.failure and must_succeed(task):
                    result.failure.job = step.spec.name
                    raise JobFailed(result.failure)
                results[task.number] = result
            elif worker in self._busy:
                waiting.appendleft(self._retry(worker, step))
            else:
                self._idle.remove(worker)
                worker.wait()
        return [results[task.number] for task in tasks]

    def _next_event(self) -> tuple[WorkerProcess, Event]:
        """While one worker is being debugged, the others' events wait."""
        if self._debugging not in self._busy:
            self._debugging = None
            self._released.extendleft(reversed(self._held))
            self._held.clear()
        while True:
            try:
                # On Windows, a wait without a limit ignores Ctrl-C.
                worker, event = self._released.popleft() if self._released else self._events.get(timeout=0.25)
            except queue.Empty:
                continue
            if self._debugging in (None, worker):
                return worker, event
            self._held.append((worker, event))

    def _serve_debugger(self, worker: WorkerProcess, kind: str, prompt: str = "") -> None:
        if kind == "quit":
            raise terminal.DebuggerQuit
        self._debugging = worker
        self._setup.observer.debugger_started()
        worker.send(terminal.read_command(prompt) if kind == "prompt" else "")

    def _retry(self, worker: WorkerProcess, step: Step) -> tuple[Task, int]:
        """A job's own exception would only happen again, but a worker may have been killed from outside."""
        task, attempt, started = self._busy.pop(worker)
        attempt_id, how = step.attempt_id(task, attempt), _how_it_ended(worker.wait())
        failure = Failure(step.spec.name, attempt_id, task.phase, f"The worker process {how}.")
        result = TaskResult(attempt_id, task.phase, task.number, started, time.time(), failure=failure)
        self._setup.observer.attempt_finished(task, result)
        if attempt + 1 >= step.conf.integer(keys.max_attempts(task.phase), minimum=1):
            failure.error += (
                f" That was attempt {attempt + 1}, the last. If the machine ran out of memory, lower --workers or hold "
                "less in the job. If a library crashed, --runner inline shows where."
            )
            raise JobFailed(failure)
        self._setup.observer.notice(f"The worker for {task.phase} task {task.number} {how}. Trying the task again.")
        return task, attempt + 1


def _file_bytes(task: MapTask) -> int:
    return sum(file.size for file in {split.file for split in task.splits})


def _how_it_ended(status: int) -> str:
    return f"was ended by a signal ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
