"""One running attempt, as both the task and the job see it."""

from __future__ import annotations

import inspect
import operator
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from howdah.columns import Pairs
from howdah.counters import Counters
from howdah.errors import JobError, brief
from howdah.fs import Storage
from howdah.plan import Step, Task, TaskResult
from howdah.plan.step import task_id
from howdah.shuffle.order import KeyOrder
from howdah.tasks.capture import Capture
from howdah.tasks.outputs import Outputs
from howdah.tasks.position import KeyPosition, Position, RecordPosition
from howdah.tasks.vectorised import FramePosition

MAX_COUNTERS = 100_000


class TaskInfo:
    """`self.task` in a job."""

    def __init__(self, context: TaskContext, task: Task, attempt: int) -> None:
        self.id = task_id(task)
        self.number = task.number
        self.attempt = attempt
        self._context = context

    @property
    def input_file(self) -> str:
        """The file that the current record came from."""
        position = self._context.position
        if not isinstance(position, RecordPosition | FramePosition):
            raise JobError(
                f"self.task.input_file is only known in map, not in {position.activity}: a task may read many files. "
                "Read it in map, and yield it if the reducer needs it."
            )
        return position.split.file.name

    def __repr__(self) -> str:
        return f"<task {self.id}, attempt {self.attempt}>"


class Previous(NamedTuple):
    """`self.previous` in a job: the earlier steps of a chain."""

    counters: Counters


class TaskContext:
    def __init__(self, step: Step, task: Task, attempt: int, scratch: str, job: Any, result: TaskResult) -> None:
        self.step = step
        self.job = job
        self.result = result
        self.counters = result.counters
        self.info = TaskInfo(self, task, attempt)
        self.previous = Previous(Counters(step.previous))
        self.storage = Storage(step.conf, self.counters)
        self.position = Position("starting")
        self.progress: Callable[[], float] = float
        self._scratch = os.path.join(scratch, result.attempt_id)
        self.outputs = Outputs(step, task, self.storage, result, self.scratch)
        self._counts: dict[tuple[str, str], int] = {}
        job._context = self
        job.conf = step.conf

    def scratch(self) -> str:
        os.makedirs(self._scratch, exist_ok=True)
        return self._scratch

    def count(self, group: str, name: str, amount: int) -> None:
        try:
            self._counts[group, name] += operator.index(amount)
        except (KeyError, TypeError):
            if not (isinstance(group, str) and isinstance(name, str) and hasattr(amount, "__index__")):
                raise JobError(
                    f"self.count takes two strings and a whole number, not {brief((group, name, amount))}."
                ) from None
            if len(self._counts) == MAX_COUNTERS:
                raise JobError(
                    f"A task can have {MAX_COUNTERS:,} counters. To count more things, yield them."
                ) from None
            self._counts[group, name] = operator.index(amount)

    def write(self, name: str, key: object, value: object) -> None:
        if self.position.activity == "combine":
            raise JobError("combine cannot call self.write, because it may run any number of times. Write in reduce.")
        self.outputs.write_named(name, key, value)

    def finish(self) -> None:
        self.position = Position("writing the output")
        self.outputs.finish()
        for name, amount in self._counts.items():
            self.counters.add(name, amount)

    @contextmanager
    def doing(self, activity: str) -> Iterator[None]:
        """Interrupt the job's records. After an error the position stays, for the report."""
        interrupted, self.position = self.position, Position(activity)
        yield
        self.position = interrupted

    def between_hooks(self, phase: str, chunks: Iterator[Pairs], capture: Capture) -> Iterator[Pairs]:
        """All that a phase yields: its setup's pairs, the chunks, and its cleanup's."""
        yield from self._hook_pairs(f"{phase}_setup", capture)
        yield from chunks
        yield from self._hook_pairs(f"{phase}_cleanup", capture)

    def method(self, name: str) -> Callable[..., Iterable[Any]] | None:
        """One of the job's methods that yield."""
        found = getattr(self.job, name, None)
        return None if found is None else as_generator(found, name)

    def key_function(self, name: str) -> Callable[..., Any] | None:
        """One of the job's methods that return something about a key or a value."""
        function = getattr(self.job, name, None)
        if function is None:
            return None

        def call(item: object, *more: object) -> Any:
            try:
                return function(item, *more)
            except BaseException:
                self.position = KeyPosition(name, item)
                raise

        return call

    def key_order(self) -> KeyOrder:
        return KeyOrder(self.step.spec.descending, self.key_function("sort_key"))

    def _hook_pairs(self, name: str, capture: Capture) -> Iterator[Pairs]:
        if hook := self.method(name):
            self.position = Position(name)
            yield from capture.chunks(hook())


def as_generator(function: Callable[..., Any], name: str) -> Callable[..., Iterable[Any]]:
    """A plain function may return nothing, or a list of pairs. As a generator, its StopIteration is not swallowed."""
    if inspect.isgeneratorfunction(function):
        return function

    def generate(*arguments: object) -> Iterator[Any]:
        returned = function(*arguments)
        if returned is not None:
            if isinstance(returned, tuple | str | bytes | dict) or not isinstance(returned, Iterable):
                raise JobError(f"{name} returned {brief(returned)}. Use `yield key, value` in place of `return`.")
            yield from returned

    return generate
