"""What map and reduce attempts share: a private job, counters, outputs, and the account of a failure."""

from __future__ import annotations

import contextlib
import os
import platform
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from howdah import counters
from howdah.conf import keys
from howdah.errors import is_debugger_quit
from howdah.plan import Step, Task, TaskResult
from howdah.tasks.context import TaskContext
from howdah.tasks.failure import describe_failure
from howdah.tasks.printing import overheard


@dataclass
class Attempt:
    """What a runner provides for one try at a task."""

    number: int
    scratch: str
    """A local folder, in which the attempt makes one of its own."""
    side_folder: str | None = None
    """Holds the side files, and is the working folder while the attempt runs."""
    progress: Callable[[], float] = float
    """From 0 to 1. The task sets it, and the runner may call it from another thread."""
    error: BaseException | None = None
    """What made the attempt fail, for a debugger in this process."""


def run_attempt(step: Step, task: Task, attempt: Attempt, work: Callable[[TaskContext], None]) -> TaskResult:
    """A failure comes back in the result. Only an interrupt, or quitting the debugger, is raised."""
    result = TaskResult(step.attempt_id(task, attempt.number), task.phase, task.number, time.time(), 0.0)
    result.host = platform.node()
    cpu_before = _cpu_seconds()
    with contextlib.ExitStack() as stack:
        job = stack.enter_context(step.spec.state.private_copy())
        context = TaskContext(step, task, attempt.number, attempt.scratch, job, result)
        attempt.progress = lambda: context.progress()
        try:
            if attempt.side_folder:
                stack.enter_context(contextlib.chdir(attempt.side_folder))
            stack.enter_context(overheard(result.attempt_id))
            if step.conf.flag(keys.PROFILE):
                from howdah.tasks.profiling import profiled

                stack.enter_context(profiled(context, sys._getframe()))
            work(context)
            context.finish()
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) or is_debugger_quit(error):
                raise
            result.failure = describe_failure(error, context)
            attempt.error = error
    attempt.progress = float
    result.finished = time.time()
    result.counters.add(counters.CPU_MILLISECONDS, round((_cpu_seconds() - cpu_before) * 1000))
    _count_memory(result)
    return result


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _count_memory(result: TaskResult) -> None:
    physical, peak_physical, virtual, peak_virtual = _memory_bytes()
    result.counters.add(counters.PHYSICAL_MEMORY_BYTES, physical)
    result.counters.add(counters.VIRTUAL_MEMORY_BYTES, virtual)
    result.counters.add(counters.peak_memory(result.phase, "physical"), peak_physical)
    result.counters.add(counters.peak_memory(result.phase, "virtual"), peak_virtual)


def _memory_bytes() -> tuple[int, ...]:
    """Physical memory now and at its peak, then virtual. psutil has no peaks on Linux, and is slow to import."""
    if sys.platform == "linux":
        with open("/proc/self/status", "rb") as status:
            sizes = {line.split(b":")[0]: int(line.split()[1]) * 1024 for line in status if line.startswith(b"Vm")}
        return tuple(sizes.get(name, 0) for name in (b"VmRSS", b"VmHWM", b"VmSize", b"VmPeak"))
    import psutil

    now = psutil.Process().memory_info()
    return now.rss, getattr(now, "peak_wset", now.rss), now.vms, getattr(now, "peak_pagefile", now.vms)
