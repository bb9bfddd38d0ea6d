"""A job, one step of a run of it, and that step's tasks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from howdah.conf import Configuration
from howdah.counters import Counters
from howdah.formats import InputFormat, OutputFormat, Split
from howdah.fs import Uri
from howdah.plan.job_state import JobState
from howdah.shuffle.order import Descending


class Source(NamedTuple):
    """How one of a job's inputs is read and mapped."""

    format: InputFormat
    mapper: str | Callable[..., Any] | None
    """The name of a method, a plain function, or None for the identity."""


class SideFile(NamedTuple):
    uri: Uri
    name: str
    """What the job opens."""
    is_archive: bool = False


@dataclass(frozen=True)
class JobSpec:
    """What a job declares, checked and in one form."""

    name: str
    state: JobState
    conf: Configuration
    options: Mapping[str, object]
    sources: Mapping[str, Source]
    """By input name; a job without `inputs` has the one name ""."""
    output_format: OutputFormat
    reducers: int | Literal["auto"]
    """Zero for a map-only job."""
    descending: Descending
    values_descending: Descending | None
    """None if values stay in input order."""
    total_order: bool
    side_files: tuple[SideFile, ...]


@dataclass(frozen=True)
class Step:
    """All that a task needs, apart from its own share of the input."""

    spec: JobSpec
    run_id: str
    number: int
    """From 1."""
    conf: Configuration
    reducers: int
    part_format: OutputFormat
    """The job's own format in the last step, and records before it."""
    folder: Uri
    """Each attempt writes in a folder of its own under this one."""
    buffer_bytes: int
    previous: Counters
    boundaries: tuple[bytes, ...] = ()
    """For a total order: the encoded first key of each partition but the first."""
    companions: tuple[type, ...] = ()
    """The other steps' jobs, whose classes of values may arrive in this step."""

    def attempt_id(self, task: Task, attempt: int) -> str:
        return f"{self.number}_{task_id(task)}_{attempt}"


@dataclass(frozen=True)
class MapTask:
    number: int
    splits: tuple[Split, ...]
    is_sample: bool = False
    """It only finds the boundaries of a total order."""

    phase = "map"

    @property
    def input_bytes(self) -> int:
        return sum(split.length for split in self.splits)


@dataclass(frozen=True)
class ReduceTask:
    number: int

    phase = "reduce"


Task: TypeAlias = MapTask | ReduceTask


def task_id(task: Task) -> str:
    kind = "sample" if isinstance(task, MapTask) and task.is_sample else task.phase[0]
    return f"{kind}_{task.number:06}"
