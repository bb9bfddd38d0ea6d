"""What the driver and a runner ask of each other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from howdah.fs import Storage, Uri
from howdah.plan import MapTask, Step, Task, TaskResult


class Observer:
    """Hears how a step is going. Calls come one at a time, though not always from one thread."""

    def step_started(self, step: Step, maps: Sequence[MapTask]) -> None:
        pass

    def attempt_started(self, task: Task, attempt_id: str) -> None:
        pass

    def progressed(self, task: Task, fraction: float) -> None:
        pass

    def attempt_finished(self, task: Task, result: TaskResult) -> None:
        """For every attempt, failed ones included. An error raised here stops the step."""

    def logged(self, attempt_id: str, text: str) -> None:
        """What a job printed."""

    def notice(self, text: str) -> None:
        """Something that the user should know, such as what the run is waiting for."""


class RunSetup(NamedTuple):
    run_id: str
    storage: Storage
    """Its configuration is the run's."""
    folder: Uri
    """Hidden beside the output, and removed with the run."""
    scratch: str
    """Local, private, and removed with the run."""
    observer: Observer
    may_share_process: bool
    """Whether a small job may run in the caller's process, to save starting another."""


class Capacity(NamedTuple):
    slots: int
    """Tasks that can run at once."""
    buffer_bytes: int
    """Each task's shuffle buffer."""
    split_bytes: int = 0
    """If set, files are cut at multiples of this size, so that a split can lie on one node."""


class Runner(Protocol):
    """Made from a RunSetup, for one run. If it cannot work, it says so then."""

    capacity: Capacity

    def sample(self, step: Step, task: MapTask) -> TaskResult:
        """Run the task that finds a total order's boundaries. Its failure is returned, not raised."""

    def run_step(self, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]:
        """One successful result for each task: maps, then reduces, in order. Raises JobFailed if a task fails."""

    def close(self) -> None:
        """Stop whatever is still running, at once."""
