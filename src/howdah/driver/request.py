"""What a caller asks for, and what the driver makes of it before any work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from howdah.conf import Configuration
from howdah.counters import Counters
from howdah.formats import InputFile
from howdah.fs import Uri
from howdah.plan import JobSpec, MapTask, Step

STANDARD_STREAM = "-"


@dataclass(frozen=True)
class RunRequest:
    name: str
    steps: Sequence[JobSpec]
    inputs: Mapping[str, Sequence[str]]
    """Paths and patterns, by the name of the first step's input."""
    output: str | None
    """None for a temporary folder that lasts as long as the result."""
    conf: Configuration
    """Of the run as a whole."""
    overwrite: bool = False
    owns_process: bool = False
    """True on the command line, where no caller's program shares the process."""


class RunnerChoice(NamedTuple):
    name: str
    reason: str


class RunInfo(NamedTuple):
    id: str
    request: RunRequest
    runner: RunnerChoice
    output: Uri
    files: Sequence[InputFile]


@dataclass
class RunState:
    """How far a run has come."""

    files: Sequence[InputFile] = ()
    """The current step's input."""
    step_counters: list[Counters] = field(default_factory=list)
    """Of the steps that have finished."""
    committed: dict[str, Uri] = field(default_factory=dict)
    """Their files, by their names in the output."""
    submitted: tuple[Step, Sequence[MapTask]] | None = None
    """The current step, if an earlier process left it on a cluster."""
    submission: object = None
    """What that process's runner knew of it."""
