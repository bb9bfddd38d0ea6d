"""What the driver and a runner ask of each other."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from howdah.errors import HowdahError
from howdah.formats import InputFile
from howdah.fs import Storage, Uri
from howdah.plan import JobSpec, MapTask, Step, Task, TaskResult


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

    def debugger_started(self) -> None:
        """A debugger needs the terminal, so nothing may be drawn on it from now on."""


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
    is_roomy: bool = False
    """Whether a task's process can afford to keep the memory that it frees."""


class Runner(Protocol):
    """Made from a RunSetup, for one run. If it cannot work, it says so then."""

    capacity: Capacity

    def sample(self, step: Step, task: MapTask) -> TaskResult:
        """Run the task that finds a total order's boundaries. Its failure is returned, not raised."""

    def run_step(self, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]:
        """One successful result for each task: maps, then reduces, in order. Raises JobFailed if a task fails."""

    def close(self) -> None:
        """Stop whatever is still running, at once."""


class ClusterRunner(ABC):
    """A runner whose tasks are on other machines."""

    capacity: Capacity
    folder: Uri
    """Where attempts write. It differs from the setup's if the nodes cannot reach that."""

    @abstractmethod
    def prepare(self, specs: Sequence[JobSpec], files: Sequence[InputFile]) -> None:
        """Before each step, with all the run's jobs and that step's input. It sets the capacity."""

    @abstractmethod
    def sample(self, step: Step, task: MapTask) -> TaskResult: ...

    @abstractmethod
    def run_step(self, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]: ...

    @abstractmethod
    def close(self) -> None: ...


class LeftRunning(HowdahError):
    """This process is done with the run, but its cluster is not. Nothing may be stopped or removed."""

    leaves_running = True


class Detached(LeftRunning):
    """As the caller asked."""

    exit_status = 0

    def __init__(self, message: str, run_id: str = "") -> None:
        super().__init__(message)
        self.run_id = run_id


class JobKilled(HowdahError):
    """From outside this process."""

    was_killed = True
